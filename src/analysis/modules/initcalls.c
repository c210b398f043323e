/* SPDX-License-Identifier: MIT */
/* The functions that start the kernel's parts and its modules, and the levels of the boot. */
#include "analysis/module.h"
#include "trace/trace.h"

#define LAST_LEVEL "late"
#define UNNAMED_MODULE "(a module)"
/* A level's initcalls follow each other at once, so after such a pause it has ended. */
#define MAX_PAUSE_NS 100000000

const struct tr_track_type tr_track_type_initcall = {
	.name = "initcall",
	.title = "Initcalls",
	.short_title = "Initcalls",
	.singular = "initcall",
	.subject = "Function",
	.row_title = "initcalls",
	.options = "--events initcall,module_load",
	.flags = TR_TRACK_LATENCY | TR_TRACK_ADDRESS | TR_TRACK_CODE | TR_TRACK_RESULT,
};

const struct tr_track_type tr_track_type_boot_level = {
	.name = "boot_level",
	.title = "Boot: the levels of initcalls",
	.short_title = "Boot levels",
	.singular = "level",
	.subject = "Level",
	.row_title = "boot levels",
	.flags = TR_TRACK_LATENCY | TR_TRACK_SEQUENCE,
};

enum { FUNC, RET };

struct boot {
	struct tr_span level; /* it has a name while it is open, and ends with its last initcall */
	bool in_initcall;     /* of the level */
	bool has_symbols;
	GHashTable *loading; /* from a thread to the name of the module that it has just loaded */
};

static void end_level(struct tr_pass *pass, bool cut)
{
	struct boot *boot = pass->state;

	boot->level.cut = cut;
	if (boot->level.name && boot->level.track)
		tr_pass_deliver(pass, &tr_track_type_boot_level, boot->level);
	boot->level.name = NULL;
	boot->in_initcall = false;
}

static void on_level(struct tr_pass *pass, const struct tr_field *args)
{
	const struct tr_track_type *type = &tr_track_type_boot_level;
	struct boot *boot = pass->state;

	end_level(pass, boot->in_initcall);
	if (args->type != TR_FIELD_STRING || tr_pass_is_in_gap(pass, TR_NO_CPU))
		return;
	boot->level = (struct tr_span){
		.start_ns = pass->event->ts_ns,
		.end_ns = pass->event->ts_ns,
		.track = tr_pass_get_track(pass, type, TR_NO_TID, "boot"),
		.name = tr_pass_intern(pass, type, tr_str_of(args->s)),
		.cpu = pass->event->cpu,
	};
}

static void on_module_load(struct tr_pass *pass, const struct tr_field *args)
{
	struct boot *boot = pass->state;
	g_autofree char *name = NULL;

	if (args->type != TR_FIELD_STRING || !pass->thread)
		return;
	name = g_strdup_printf("module %.64s", args->s);
	g_hash_table_insert(boot->loading, (void *)pass->thread,
			    (void *)tr_pass_intern(pass, &tr_track_type_initcall, tr_str_of(name)));
}

/*
 * The kernel frees a module's initcall and forgets its name, so any symbol at its address is
 * another's. Only threads 0 and 1 run the kernel's own, but 1 goes on to load modules too.
 */
static bool is_built_in(struct tr_pass *pass, const struct tr_field *func)
{
	struct boot *boot = pass->state;
	const char *symbol;

	if (pass->thread->tid > 1)
		return false;
	if (func->type == TR_FIELD_STRING)
		return true;

	symbol = tr_trace_get_symbol(pass->trace, func->u);
	if (!symbol)
		return !boot->has_symbols;
	boot->has_symbols = true;
	/* By pointer, since neighbours may have one name. */
	return symbol != tr_trace_get_symbol(pass->trace, func->u - 1);
}

static uint64_t key_of(struct tr_pass *pass, const struct tr_field *func)
{
	return func->type == TR_FIELD_STRING ? g_str_hash(func->s) : func->u;
}

static void on_start(struct tr_pass *pass, const struct tr_field *args)
{
	const struct tr_track_type *type = &tr_track_type_initcall;
	struct boot *boot = pass->state;
	struct tr_span span = { .name = g_hash_table_lookup(boot->loading, pass->thread) };
	bool built_in;

	if (!pass->thread || !args[FUNC].name)
		return;

	g_hash_table_remove(boot->loading, pass->thread);
	built_in = !span.name && is_built_in(pass, &args[FUNC]);
	/* The kernel's text has the function's name, or else its address. */
	if (!span.name && args[FUNC].type == TR_FIELD_STRING)
		span.name = tr_pass_intern(pass, type, tr_str_of(args[FUNC].s));
	else if (built_in)
		span.id = args[FUNC].i;
	else if (!span.name)
		span.name = UNNAMED_MODULE;

	boot->in_initcall |= built_in;
	tr_slice_drop(pass, tr_slice_get_innermost(pass, type, pass->thread));
	tr_slice_begin(pass, type, key_of(pass, &args[FUNC]), span);
}

static void on_finish(struct tr_pass *pass, const struct tr_field *args)
{
	struct boot *boot = pass->state;
	struct tr_slice *slice = tr_slice_find(pass, &tr_track_type_initcall, pass->thread,
					       key_of(pass, &args[FUNC]));

	if (!slice)
		return;
	if (boot->in_initcall && pass->thread->tid <= 1) {
		boot->level.end_ns = pass->event->ts_ns;
		boot->in_initcall = false;
	}
	slice->span.has_ret = args[RET].name;
	slice->span.ret = args[RET].i;
	tr_slice_end(pass, slice);
}

static void start(struct tr_pass *pass)
{
	((struct boot *)pass->state)->loading = g_hash_table_new(NULL, NULL);
}

/* No event ends the last level, so the end of the trace does, which cuts every CPU. */
static void cut(struct tr_pass *pass, int cpu, uint64_t ts_ns)
{
	struct boot *boot = pass->state;
	bool ended = ts_ns - boot->level.end_ns > MAX_PAUSE_NS ||
		     (!g_strcmp0(boot->level.name, LAST_LEVEL) && cpu == TR_NO_CPU);

	end_level(pass, boot->in_initcall || !ended);
	g_hash_table_remove_all(boot->loading);
}

static void clear(struct tr_pass *pass)
{
	g_hash_table_unref(((struct boot *)pass->state)->loading);
}

const struct tr_module tr_module_initcalls = {
	.wants =
		(const struct tr_want[]){
			{ "initcall_level", { "level" }, .handle = on_level },
			{ "initcall_start", { "func" }, .handle = on_start },
			{ "initcall_finish", { "func", "ret" }, .handle = on_finish },
			{ "module_load", { "name" }, .handle = on_module_load },
			{ 0 },
		},
	.state_size = sizeof(struct boot),
	.start = start,
	.cut = cut,
	.clear = clear,
};
