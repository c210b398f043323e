/* SPDX-License-Identifier: MIT */
#include "analysis/labels.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>

#define COMM_LENGTH 15 /* Linux cuts a thread's name to this, and people type it in full */

const char *tr_thread_state_name(unsigned int state)
{
	static const char *const names[TR_N_THREAD_STATES] = {
		[TR_STATE_UNKNOWN] = "unknown",	    [TR_STATE_RUNNABLE] = "runnable",
		[TR_STATE_PREEMPTED] = "preempted", [TR_STATE_SLEEPING] = "sleeping",
		[TR_STATE_BLOCKED] = "blocked",	    [TR_STATE_STOPPED] = "stopped",
		[TR_STATE_TRACED] = "traced",	    [TR_STATE_DEAD] = "dead",
		[TR_STATE_ZOMBIE] = "zombie",	    [TR_STATE_PARKED] = "parked",
		[TR_STATE_IDLE] = "idle",	    [TR_STATE_RUNNING] = "running",
	};

	return names[state < TR_N_THREAD_STATES ? state : TR_STATE_UNKNOWN];
}

const char *tr_owner_name(enum tr_owner owner)
{
	return owner == TR_OWNER_TRACEREC ? "tracerec" : owner == TR_OWNER_SSH ? "ssh" : NULL;
}

bool tr_name_is(const char *wanted, const char *name)
{
	return g_str_equal(wanted, name) ||
	       (strlen(name) == COMM_LENGTH && g_str_has_prefix(wanted, name));
}

bool tr_name_matches(const char *pattern, const char *name)
{
	return tr_name_is(pattern, name) || fnmatch(pattern, name, 0) == 0;
}

const char *tr_span_get_name(const struct tr_trace *trace, unsigned int kind, int64_t id,
			     const char *name)
{
	if (!name && tr_kind_has(kind, TR_TRACK_CODE))
		name = tr_trace_get_symbol(trace, (uint64_t)id);
	for (int bit = 0; !name && tr_kinds[kind]->reasons && tr_kinds[kind]->reasons[bit]; bit++)
		name = id == (int64_t)TR_BIT(bit) ? tr_kinds[kind]->reasons[bit] : NULL;
	return name && *name ? name : NULL;
}

struct tr_short_text tr_span_id_text(unsigned int kind, int64_t id)
{
	const struct tr_track_type *type = tr_kinds[kind];
	struct tr_short_text text;

	if (type->flags & TR_TRACK_ADDRESS)
		g_snprintf(text.s, sizeof(text.s), "0x%" PRIx64, (uint64_t)id);
	else if (!g_strcmp0(type->unit, "kHz"))
		g_snprintf(text.s, sizeof(text.s), "%" PRId64 " MHz", id / 1000);
	else
		g_snprintf(text.s, sizeof(text.s), "%s_%" PRId64, type->name, id);
	return text;
}

const struct tr_thread *tr_track_get_process(const struct tr_track *track,
					     const struct tr_threads *threads,
					     const struct tr_thread *writer, uint64_t ts_ns)
{
	const struct tr_thread *named;

	if (track->pid <= 0)
		return NULL;
	/* The id that a program gives for its process can be that of a namespace. */
	if (writer && writer->pid > 0)
		return writer->leader;
	named = tr_threads_find_at(threads, track->pid, ts_ns);
	return named ? named->leader : NULL;
}

struct tr_short_text tr_value_text(double value)
{
	bool whole = value == floor(value) && fabs(value) < 0x1p63;
	struct tr_short_text text;

	g_ascii_formatd(text.s, sizeof(text.s), whole ? "%.0f" : "%.15g", value);
	if (g_ascii_strtod(text.s, NULL) != value)
		g_ascii_formatd(text.s, sizeof(text.s), "%.17g", value);
	return text;
}

void tr_frame_append_name(GString *out, const struct tr_frame *frame)
{
	const char *slash = frame->module ? strrchr(frame->module, '/') : NULL;

	if (frame->symbol)
		g_string_append(out, frame->symbol);
	else if (!frame->module)
		g_string_append_printf(out, "0x%" PRIx64, frame->address);
	else if (frame->module[0] == '[')
		g_string_append(out, frame->module);
	else
		g_string_append_printf(out, "[%s]", slash ? slash + 1 : frame->module);
}

bool tr_symbol_is_tracers(const char *symbol)
{
	static const char *const prefixes[] = { "trace_event_",	     "__traceiter_",
						"perf_trace_",	     "lttng_",
						"__event_probe__",   "event_triggers_",
						"stacktrace_trigger" };

	for (size_t i = 0; symbol && i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(symbol, prefixes[i]))
			return true;
	return false;
}
