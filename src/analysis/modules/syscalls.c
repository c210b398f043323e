/* SPDX-License-Identifier: MIT */
/* System calls. A trace can have each twice: by number from raw_syscalls, and by name. */
#include "analysis/module.h"

const struct tr_track_type tr_track_type_syscall = {
	.name = "syscall",
	.compared = true,
	.title = "System calls",
	.short_title = "System calls",
	.singular = "call",
	.subject = "Call",
	.row_title = "system calls",
	.prefix = "sys_",
	.sleep_prefix = "",
	.options = "--events raw_syscalls",
	.flags = TR_TRACK_LATENCY | TR_TRACK_SUMS | TR_TRACK_RESULT,
	.order = 12,
};

struct call {
	const char *name;
	int32_t number;
};

struct calls {
	GHashTable *by_number, *by_name;
};

/* NULL for an event with neither a name nor a number. */
static const struct call *find_call(struct tr_pass *pass)
{
	const struct calls *calls = pass->state;
	const char *name = pass->event->syscall.name;
	int32_t number = pass->event->syscall.number;
	GHashTable *table = name ? calls->by_name : calls->by_number;
	void *key = name ? (void *)name : GINT_TO_POINTER(number);
	struct call *call = g_hash_table_lookup(table, key);
	char made_up[32];

	if (call || (!name && number < 0))
		return call;

	if (!name)
		name = tr_trace_get_syscall(pass->trace, number);
	else if (number < 0)
		number = tr_syscall_number(tr_trace_get_info(pass->trace)->arch, name);
	if (!name) {
		g_snprintf(made_up, sizeof(made_up), "syscall_%d", number);
		name = made_up;
	}
	call = g_new(struct call, 1);
	*call = (struct call){ tr_trace_intern(pass->trace, tr_str_of(name)), number };
	g_hash_table_insert(table, key, call);
	return call;
}

/* The key of a slice is whether its entry had a name. */
static uint64_t key_of(const struct tr_event *event)
{
	return event->syscall.name != NULL;
}

static void on_entry(struct tr_pass *pass, const struct tr_field *args)
{
	struct tr_slice *open = tr_slice_get_innermost(pass, &tr_track_type_syscall, pass->thread);
	const struct call *call = find_call(pass);

	/* With both kinds of event on, the second entry is the same call. */
	if (open && call && open->key != key_of(pass->event) &&
	    (call->name == open->span.name || call->number == open->span.id || call->number < 0 ||
	     open->span.id < 0))
		return;

	tr_slice_drop(pass, open);
	if (call && pass->thread && pass->thread->tid)
		tr_slice_begin(pass, &tr_track_type_syscall, key_of(pass->event),
			       (struct tr_span){ .id = call->number, .name = call->name });
}

static void on_return(struct tr_pass *pass, const struct tr_field *args)
{
	struct tr_slice *open = tr_slice_get_innermost(pass, &tr_track_type_syscall, pass->thread);
	const struct tr_event *event = pass->event;
	const struct call *call = find_call(pass);

	if (!open)
		return;

	/* Numbers and names can spell one call differently, so only like is compared. */
	if (call && open->key == key_of(event) && call->name != open->span.name &&
	    !g_str_has_prefix(call->name, "exec")) {
		tr_slice_drop(pass, open);
		return;
	}
	open->span.has_ret = event->syscall.has_ret;
	open->span.ret = event->syscall.has_ret ? event->syscall.ret : 0;
	tr_slice_end(pass, open);
}

static void start(struct tr_pass *pass)
{
	struct calls *calls = pass->state;

	calls->by_number = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	calls->by_name = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static void clear(struct tr_pass *pass)
{
	struct calls *calls = pass->state;

	g_hash_table_unref(calls->by_number);
	g_hash_table_unref(calls->by_name);
}

const struct tr_module tr_module_syscalls = {
	.wants =
		(const struct tr_want[]){
			{ .kind = TR_EVENT_SYSCALL_ENTRY, .handle = on_entry },
			{ .kind = TR_EVENT_SYSCALL_EXIT, .handle = on_return },
			{ 0 },
		},
	.state_size = sizeof(struct calls),
	.start = start,
	.clear = clear,
};
