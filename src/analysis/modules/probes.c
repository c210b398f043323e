/* SPDX-License-Identifier: MIT */
/*
 * Calls that a pair of probes timed: the events NAME__entry and NAME__return of `record --probe`,
 * or NAME__entry and NAME__exit of the kernel's function probes. Where both have the field "sp", a
 * return belongs to the entry with its stack pointer. Recursion then pairs rightly even if the
 * kernel missed some returns, or longjmp() skipped them.
 */
#include "analysis/module.h"
#include "trace/manifest.h"

const struct tr_track_type tr_track_type_probe = {
	.name = "probe",
	.title = "Probed functions",
	.short_title = "Probes",
	.singular = "call",
	.subject = "Function",
	.row_title = "probes",
	.options = "--probe FUNCTION",
	.flags = TR_TRACK_LATENCY | TR_TRACK_NESTS | TR_TRACK_SELF_TIME | TR_TRACK_SUMS,
};

/* On x86 a return has popped its address, and perhaps a hidden argument. */
#define MAX_POPPED_BYTES 8

enum { SP, PLACE, POPPED = PLACE };

struct probe {
	const char *name;
	uint64_t serial;
};

struct probes {
	GHashTable *by_stem; /* from "SYSTEM/NAME"; owns them */
	GPtrArray *by_type;
};

/* An event's name cannot hold every function's, so a recording's manifest has that too. */
static const char *function_name(const struct tr_pass *pass, const char *stem)
{
	const tr_manifest *manifest = tr_trace_get_info(pass->trace)->manifest;

	for (size_t i = 0; manifest && manifest->probes && i < manifest->probes->len; i++) {
		const struct tr_manifest_probe *probe = manifest->probes->pdata[i];

		if (g_str_equal(probe->event, stem))
			return probe->name;
	}
	return stem;
}

static const struct probe *get_probe(struct tr_pass *pass)
{
	const struct tr_event_type *type = pass->event->type;
	struct probes *probes = pass->state;
	g_autofree char *stem = NULL;
	struct probe *probe;
	char *key;

	if (type->index >= probes->by_type->len)
		g_ptr_array_set_size(probes->by_type, (int)type->index + 1);
	if (probes->by_type->pdata[type->index])
		return probes->by_type->pdata[type->index];

	stem = g_strndup(type->kernel_name,
			 (g_strrstr(type->kernel_name, "__") ?: type->kernel_name) -
				 type->kernel_name);
	key = g_strconcat(type->system, "/", stem, NULL);
	probe = g_hash_table_lookup(probes->by_stem, key);
	if (probe) {
		g_free(key);
	} else {
		probe = g_new(struct probe, 1);
		probe->name = tr_pass_intern(pass, &tr_track_type_probe,
					     tr_str_of(function_name(pass, stem)));
		probe->serial = g_hash_table_size(probes->by_stem);
		g_hash_table_insert(probes->by_stem, key, probe);
	}
	return probes->by_type->pdata[type->index] = probe;
}

static struct tr_slice *find(struct tr_pass *pass, const struct probe *probe, uint64_t sp)
{
	return tr_slice_find(pass, &tr_track_type_probe, pass->thread, probe->serial << 48 ^ sp);
}

static void on_entry(struct tr_pass *pass, const struct tr_field *args)
{
	const struct probe *probe = args[PLACE].name ? get_probe(pass) : NULL;

	if (!probe)
		return;
	/* A call whose frame is used again has ended unseen. */
	if (args[SP].name)
		tr_slice_drop(pass, find(pass, probe, args[SP].u));
	tr_slice_begin(pass, &tr_track_type_probe, probe->serial << 48 ^ args[SP].u,
		       (struct tr_span){ .name = probe->name });
}

static void on_return(struct tr_pass *pass, const struct tr_field *args)
{
	const struct probe *probe = get_probe(pass);
	const char *arch = tr_trace_get_info(pass->trace)->arch;
	bool pops = args[SP].name && (!arch || strstr(arch, "86"));
	/* A probe on the instruction that returns says what that is yet to pop. */
	struct tr_slice *call = find(pass, probe, args[SP].u + args[POPPED].u);

	for (unsigned int popped = 4; pops && !call && popped <= MAX_POPPED_BYTES; popped += 4)
		call = find(pass, probe, args[SP].u - popped);
	if (call)
		call->span.in_interrupt = pass->event->context > TR_IN_TASK;
	tr_slice_end(pass, call);
}

static void start(struct tr_pass *pass)
{
	struct probes *probes = pass->state;

	probes->by_stem = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	probes->by_type = g_ptr_array_new();
}

static void clear(struct tr_pass *pass)
{
	struct probes *probes = pass->state;

	g_hash_table_unref(probes->by_stem);
	g_ptr_array_unref(probes->by_type);
}

const struct tr_module tr_module_probes = {
	.wants =
		(const struct tr_want[]){
			{ "*__entry", { "sp", "__probe_ip" }, .handle = on_entry },
			{ "*__return", { "sp", "sp_popped" }, .handle = on_return },
			{ "*__exit", { "sp", "sp_popped" }, .handle = on_return },
			{ 0 },
		},
	.state_size = sizeof(struct probes),
	.start = start,
	.clear = clear,
};
