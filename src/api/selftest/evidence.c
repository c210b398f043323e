#include "api/selftest/evidence.h"

#include "base/file.h"
#include "trace/trace.h"

#define MAX_OUTPUT_BYTES ((size_t)2 << 20)

void tr_evidence_clear(struct tr_evidence *evidence)
{
	g_free(evidence->output);
}

static bool starts_with(struct tr_str text, const char *prefix)
{
	return tr_str_len(text) >= strlen(prefix) && !memcmp(text.data, prefix, strlen(prefix));
}

static void count_marker(struct tr_evidence *evidence, struct tr_str text)
{
	g_autofree char *line = NULL;

	if (!starts_with(text, evidence->name))
		return;

	line = g_strndup(text.data, tr_str_len(text));
	evidence->markers++;
	if (g_ascii_strtoull(line + strlen(evidence->name), NULL, 10) ==
	    evidence->markers_in_order + 1)
		evidence->markers_in_order++;
}

static void count_entry(struct tr_evidence *evidence, const char *symbol)
{
	evidence->entries++;
	if (!symbol)
		evidence->unknown_entries++;
	else if (strstr(symbol, TR_SELFTEST_FUNCTION))
		evidence->wanted_entries++;
}

/* The plain function tracer's events have no kind of their own. */
static uint64_t traced_address(tr_cursor *cursor, const struct tr_event *event)
{
	const struct tr_field *fields;
	size_t count = tr_cursor_get_fields(cursor, event, &fields);

	for (size_t i = 0; i < count; i++) {
		if (g_str_equal(fields[i].name, "ip"))
			return fields[i].u;
	}
	return 0;
}

static bool has_frames(tr_cursor *cursor, const struct tr_event *event)
{
	const struct tr_frame *frames;

	return tr_cursor_get_frames(cursor, event, &frames) > 0;
}

static bool mentions(tr_cursor *cursor, const struct tr_event *event, const char *word)
{
	g_autoptr(GString) fields = g_string_new(NULL);

	tr_cursor_append_fields(cursor, event, fields);
	return strstr(fields->str, word);
}

static void count(struct tr_evidence *evidence, const tr_trace *trace, tr_cursor *cursor,
		  const struct tr_event *event)
{
	switch (event->kind) {
	case TR_EVENT_FORK:
		/* A recorder may add task_newtask, which tells of the same fork. */
		if (!g_str_equal(event->type->name, "sched_process_fork"))
			break;
		evidence->forks++;
		evidence->named_forks += starts_with(event->task.name, evidence->name);
		break;
	case TR_EVENT_SWITCH:
		evidence->switches++;
		evidence->named_switches += starts_with(event->sw.next_name, evidence->name);
		break;
	case TR_EVENT_WAKEUP:
		evidence->named_wakeups += starts_with(event->task.name, evidence->name);
		break;
	case TR_EVENT_FUNC_ENTRY:
		count_entry(evidence, tr_trace_get_symbol(trace, event->func.address));
		break;
	case TR_EVENT_FUNC_EXIT:
		evidence->exits++;
		break;
	case TR_EVENT_STACK:
		evidence->stacks += has_frames(cursor, event);
		break;
	case TR_EVENT_SAMPLE:
		if (event->sample.off_cpu)
			evidence->off_cpu_samples += has_frames(cursor, event);
		else
			evidence->samples += has_frames(cursor, event);
		break;
	case TR_EVENT_MARKER:
		count_marker(evidence, event->marker.text);
		break;
	case TR_EVENT_USER:
		evidence->library_events += mentions(cursor, event, "liblttng-ust");
		break;
	default:
		evidence->timer_samples += g_str_equal(event->type->name, "timerlat");
		evidence->irq_noises += g_str_equal(event->type->name, "irq_noise");
		if (g_str_equal(event->type->name, "function"))
			count_entry(evidence,
				    tr_trace_get_symbol(trace, traced_address(cursor, event)));
		break;
	}
}

bool tr_evidence_gather(struct tr_evidence *evidence, const struct tr_wait *wait, GError **error)
{
	const char *folder = evidence->manifest->folder;
	g_autofree char *log = g_build_filename(folder, "program.log", NULL);
	g_autofree char *output = tr_file_read_text(log, MAX_OUTPUT_BYTES, NULL);
	g_autoptr(tr_trace) trace = tr_trace_open(folder, 0, wait, error);
	g_autoptr(tr_cursor) cursor = trace ? tr_cursor_new(trace, 0, wait, error) : NULL;
	struct tr_batch batch;

	evidence->output = g_strstrip(g_strdup(output ? output : ""));
	do {
		if (!cursor || !tr_cursor_next(cursor, &batch, error))
			return false;
		for (size_t i = 0; i < batch.count; i++)
			count(evidence, trace, cursor, &batch.events[i]);
	} while (batch.count);
	return true;
}
