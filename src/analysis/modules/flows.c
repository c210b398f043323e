/* SPDX-License-Identifier: MIT */
/* Flows: the time from a slice that hands work over, as by posting a task, to one that takes it. */
#include "analysis/modules/sections.h"
#include "trace/marker.h"

#define MAX_FLOWS (1 << 20)
#define MAX_NAME_BYTES 500

const struct tr_track_type tr_track_type_flow = {
	.name = "flow",
	.title = "Flows, from one slice to the next",
	.short_title = "Flows",
	.singular = "flow",
	.subject = "Flow",
	.table = "flows",
	.flags = TR_TRACK_LATENCY | TR_TRACK_FLOW,
};

struct origin {
	uint64_t id; /* first, as the key */
	uint64_t ts_ns;
	const char *name;
	bool has_arrived;
};

struct flows {
	GHashTable *origins;
};

/* An end has no name of its own. This module gets each event before the one that pairs them. */
static struct tr_str get_name(struct tr_pass *pass, const struct tr_marker *marker)
{
	const struct tr_slice *open =
		marker->form == 'E' ?
			tr_slice_find(pass, &tr_track_type_section, pass->thread, marker->cookie) :
			NULL;

	if (open)
		return tr_str_of(open->span.name);
	return marker->name.size ? marker->name : marker->track;
}

static void arrive(struct tr_pass *pass, struct origin *origin, const char *name)
{
	struct tr_span span = tr_pass_get_moment(pass);
	char both[2 * MAX_NAME_BYTES + 8];

	g_snprintf(both, sizeof(both), "%.*s -> %.*s", MAX_NAME_BYTES, origin->name, MAX_NAME_BYTES,
		   name);
	span.name = origin->name == name ?
			    name :
			    tr_pass_intern(pass, &tr_track_type_flow, tr_str_of(both));
	span.start_ns = origin->ts_ns;
	origin->has_arrived = true;
	tr_pass_deliver_past(pass, &tr_track_type_flow, span);
}

static gboolean has_arrived(void *origin, void *value, void *data)
{
	return ((struct origin *)origin)->has_arrived;
}

/* Most programs never end a flow, so those that have arrived once make room for new ones. */
static struct origin *add_origin(struct tr_pass *pass, GHashTable *origins, uint64_t id)
{
	struct origin *origin = g_new(struct origin, 1);

	if (g_hash_table_size(origins) == MAX_FLOWS &&
	    g_hash_table_foreach_remove(origins, has_arrived, NULL) < MAX_FLOWS / 4) {
		tr_pass_note_limit(pass, &tr_track_type_flow);
		g_hash_table_remove_all(origins);
	}
	origin->id = id;
	g_hash_table_add(origins, origin);
	return origin;
}

static void on_marker(struct tr_pass *pass, const struct tr_field *args)
{
	const struct tr_marker *marker = pass->event->marker.parts;
	GHashTable *origins = ((struct flows *)pass->state)->origins;
	const char *name;

	if (!marker || !marker->flow_count)
		return;

	name = tr_pass_intern(pass, &tr_track_type_flow, get_name(pass, marker));
	for (size_t i = 0; i < marker->flow_count; i++) {
		const struct tr_flow *flow = &marker->flows[i];
		struct origin *origin = g_hash_table_lookup(origins, &flow->id);

		if (origin && flow->roles & TR_FLOW_ARRIVES &&
		    origin->ts_ns >= marker->lost_until_ns)
			arrive(pass, origin, name);
		if (flow->roles & TR_FLOW_ENDS)
			g_hash_table_remove(origins, &flow->id);
		else if (flow->roles & TR_FLOW_LEAVES && (origin || flow->roles & TR_FLOW_STARTS))
			*(origin ?: add_origin(pass, origins, flow->id)) =
				(struct origin){ flow->id, pass->event->ts_ns, name, false };
	}
}

static void start(struct tr_pass *pass)
{
	((struct flows *)pass->state)->origins =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static void clear(struct tr_pass *pass)
{
	g_hash_table_unref(((struct flows *)pass->state)->origins);
}

const struct tr_module tr_module_flows = {
	.wants =
		(const struct tr_want[]){ { .kind = TR_EVENT_MARKER, .handle = on_marker }, { 0 } },
	.state_size = sizeof(struct flows),
	.start = start,
	.clear = clear,
};
