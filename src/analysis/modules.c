/* SPDX-License-Identifier: MIT */
/* Hands each event to the modules that want it. */
#include "analysis/tracker-private.h"

#include "base/registry.h"
#include "trace/defined-sections.h"

#define MAX_NAME_BYTES 1024
#define MAX_NOTES 100

struct tr_module_pass {
	struct tr_pass pass;
	const struct tr_module *module; /* NULL after the last */
	const struct tr_want *wants;
	bool started;
};

struct tr_route {
	struct tr_module_pass *owner;
	const struct tr_want *want;
	struct tr_binding *binding; /* NULL if it wants no fields */
	const char *noted;
	struct tr_route *next;
};

/* Stands for an event type that has had no event yet. */
static struct tr_route unbound;

static void add_route(struct tr_route **list, struct tr_route route)
{
	while (*list)
		list = &(*list)->next;
	*list = g_memdup2(&route, sizeof(route));
}

static void free_routes(struct tr_route *route)
{
	while (route && route != &unbound) {
		struct tr_route *next = route->next;

		g_clear_pointer(&route->binding, tr_binding_free);
		g_free(route);
		route = next;
	}
}

void tr_modules_init(struct tr_tracker *tracker)
{
	size_t count = 0;

	while (tr_modules[count])
		count++;
	tracker->modules = g_new0(struct tr_module_pass, count + 1);
	tracker->facts.notes = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < count; i++) {
		struct tr_module_pass *owner = &tracker->modules[i];

		owner->module = tr_modules[i];
		owner->pass = (struct tr_pass){ .tracker = tracker, .trace = tracker->trace };
		owner->wants = owner->module->wants ?: owner->module->wants_new(tracker->trace);
		for (const struct tr_want *want = owner->wants; want->handle; want++) {
			if (!want->event)
				add_route(&tracker->by_kind[want->kind],
					  (struct tr_route){ .owner = owner, .want = want });
		}
	}
}

void tr_modules_clear(struct tr_tracker *tracker)
{
	for (struct tr_module_pass *owner = tracker->modules; owner->module; owner++) {
		if (owner->started && owner->module->clear)
			owner->module->clear(&owner->pass);
		g_clear_pointer(&owner->pass.names, g_hash_table_unref);
		g_free(owner->pass.state);
		if (!owner->module->wants)
			g_free((void *)owner->wants);
	}
	for (size_t kind = 0; kind < TR_N_KINDS; kind++)
		free_routes(tracker->by_kind[kind]);
	for (uint32_t i = 0; i < tracker->n_types; i++)
		free_routes(tracker->by_type[i]);
	g_free(tracker->by_type);
	g_free(tracker->modules);
	g_ptr_array_unref(tracker->facts.notes);
}

static struct tr_route *routes_new(struct tr_tracker *tracker, struct tr_cursor *cursor,
				   const struct tr_event_type *type)
{
	struct tr_route *routes = NULL;

	for (struct tr_module_pass *owner = tracker->modules; owner->module; owner++) {
		for (const struct tr_want *want = owner->wants; want->handle; want++) {
			struct tr_route route = { .owner = owner, .want = want };

			if (!want->event || !tr_event_type_matches(type, want->event))
				continue;
			if (want->fields[0])
				route.binding = tr_binding_new(cursor, type, want->fields);
			add_route(&routes, route);
		}
	}
	return routes;
}

static struct tr_route *get_routes(struct tr_tracker *tracker, struct tr_cursor *cursor,
				   const struct tr_event_type *type)
{
	if (type->index >= tracker->n_types) {
		tracker->by_type = g_renew(struct tr_route *, tracker->by_type, type->index + 1);
		while (tracker->n_types <= type->index)
			tracker->by_type[tracker->n_types++] = &unbound;
	}
	if (tracker->by_type[type->index] == &unbound)
		tracker->by_type[type->index] = routes_new(tracker, cursor, type);
	return tracker->by_type[type->index];
}

static void start(struct tr_module_pass *owner)
{
	owner->started = true;
	owner->pass.state = g_malloc0(owner->module->state_size);
	if (owner->module->start)
		owner->module->start(&owner->pass);
}

void tr_modules_start(struct tr_tracker *tracker)
{
	for (struct tr_module_pass *owner = tracker->modules; owner->module; owner++) {
		if (owner->module->starts_at_once && !owner->started)
			start(owner);
	}
}

static void follow(struct tr_route *route, struct tr_cursor *cursor, const struct tr_event *event,
		   const struct tr_thread *thread)
{
	struct tr_field args[TR_MAX_BOUND_FIELDS];

	for (; route; route = route->next) {
		struct tr_module_pass *owner = route->owner;

		owner->pass.cursor = cursor;
		owner->pass.event = event;
		owner->pass.thread = thread;
		owner->pass.want = route->want;
		owner->pass.noted = &route->noted;
		if (G_UNLIKELY(!owner->started))
			start(owner);
		if (route->binding)
			tr_binding_read(route->binding, cursor, event, args);
		route->want->handle(&owner->pass, args);
	}
}

void tr_modules_handle(struct tr_tracker *tracker, struct tr_cursor *cursor,
		       const struct tr_event *event)
{
	const struct tr_thread *thread = (struct tr_thread *)tr_tracker_get_writer(tracker, event);

	follow(tracker->by_kind[event->kind], cursor, event, thread);
	follow(get_routes(tracker, cursor, event->type), cursor, event, thread);
}

void tr_modules_cut(struct tr_tracker *tracker, int cpu, uint64_t ts_ns)
{
	for (struct tr_module_pass *owner = tracker->modules; owner->module; owner++) {
		if (owner->started && owner->module->cut)
			owner->module->cut(&owner->pass, cpu, ts_ns);
	}
}

const char *tr_pass_intern(struct tr_pass *pass, const struct tr_track_type *type,
			   struct tr_str name)
{
	size_t length = MIN(tr_str_len(name), MAX_NAME_BYTES);
	char text[MAX_NAME_BYTES + 1];
	const char *known;

	memcpy(text, length ? name.data : "", length);
	text[length] = '\0';
	if (!pass->names)
		pass->names = g_hash_table_new(g_str_hash, g_str_equal);
	known = g_hash_table_lookup(pass->names, text);
	if (known)
		return known;

	if (g_hash_table_size(pass->names) == TR_MAX_NAMES) {
		tr_pass_note_limit(pass, type);
		return TR_OTHER_NAMES;
	}
	known = tr_trace_intern(pass->trace, tr_str_of(text));
	g_hash_table_add(pass->names, (void *)known);
	return known;
}

void tr_pass_note(struct tr_pass *pass, const char *format, ...)
{
	GPtrArray *notes = pass->tracker->facts.notes;
	g_autofree char *text = NULL;
	va_list args;

	/* Every event of a type can have the same fault, and formatting each would be slow. */
	if ((pass->noted && *pass->noted == format) || notes->len == MAX_NOTES)
		return;
	if (pass->noted)
		*pass->noted = format;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	if (!g_ptr_array_find_with_equal_func(notes, text, g_str_equal, NULL))
		g_ptr_array_add(notes, g_steal_pointer(&text));
}

bool tr_pass_is_in_gap(const struct tr_pass *pass, int cpu)
{
	const struct tr_cpu *state = tr_tracker_get_cpu(pass->tracker, cpu);

	return pass->event->ts_ns < (state ? state->blind_ns : pass->tracker->blind_ns);
}

bool tr_pass_is_wanted(const struct tr_pass *pass, const struct tr_track_type *type)
{
	return pass->tracker->span_sinks[false][tr_track_type_get_kind(type)];
}

void tr_pass_deliver(struct tr_pass *pass, const struct tr_track_type *type, struct tr_span span)
{
	static const int64_t unknown[TR_MAX_SPAN_ARGS] = TR_UNKNOWN_ARGS;

	span.kind = tr_track_type_get_kind(type);
	span.args = span.args ?: unknown;
	span.prio = span.thread ? span.thread->prio : TR_NO_PRIO;
	tr_tracker_get_cpu(pass->tracker, span.cpu);
	tr_tracker_deliver(pass->tracker, pass->tracker->span_sinks[span.cut][span.kind], &span);
}

void tr_pass_deliver_past(struct tr_pass *pass, const struct tr_track_type *type,
			  struct tr_span span)
{
	uint64_t blind_ns = pass->tracker->blind_ns;

	if (span.start_ns < blind_ns) {
		if (span.end_ns <= blind_ns)
			return;
		span.start_ns = blind_ns;
		span.cut = true;
		if (type->flags & TR_TRACK_NESTS)
			span.self_ns = MIN(span.self_ns, span.end_ns - span.start_ns);
	}
	tr_pass_deliver(pass, type, span);
}

void tr_pass_note_limit(struct tr_pass *pass, const struct tr_track_type *type)
{
	pass->tracker->facts.over_limit |= TR_BIT(tr_track_type_get_kind(type));
}

void tr_pass_watch(struct tr_pass *pass, const struct tr_thread *thread)
{
	((struct tr_tracked *)thread)->watch_sinks = pass->tracker->watch_sinks;
}

void tr_pass_note_yield(struct tr_pass *pass, const struct tr_thread *thread)
{
	((struct tr_tracked *)thread)->yielded = true;
}
