/* Perfetto's protobuf traces, as a format. */
#include "trace/perfetto/items.h"
#include "trace/perfetto/tracks.h"

#include "base/file.h"

static bool recognise(const char *path, const uint8_t *head, size_t size)
{
	return head && tr_pf_file_recognise(head, size);
}

static void close_reader(void *data)
{
	struct tr_pf_reader *reader = data;

	if (reader->file.fd >= 0)
		close(reader->file.fd);
	tr_clock_clear(&reader->ftrace_clock);
	tr_pf_clocks_free(reader->clocks);
	tr_pf_tracks_free(reader->tracks);
	g_array_unref(reader->sums);
	g_array_unref(reader->first_events);
	g_hash_table_unref(reader->labels);
	g_array_unref(reader->blocks);
	g_array_unref(reader->gaps);
	tr_pf_interned_free(reader->interned);
	tr_pf_types_free(reader->types);
	g_hash_table_unref(reader->thread_names);
	g_clear_pointer(&reader->gpu_counters, g_hash_table_unref);
	g_free(reader);
}

static void *open_reader(struct tr_trace *trace, struct tr_trace_info *info,
			 const struct tr_wait *wait, GError **error)
{
	struct tr_pf_reader *reader = g_new0(struct tr_pf_reader, 1);

	reader->trace = trace;
	reader->blocks = g_array_new(false, false, sizeof(struct tr_pf_block));
	reader->gaps = g_array_new(false, false, sizeof(struct tr_pf_gap));
	reader->sums = g_array_new(false, false, sizeof(struct tr_pf_sum));
	reader->first_events = g_array_new(false, false, sizeof(struct tr_event));
	reader->labels = g_hash_table_new(NULL, NULL);
	reader->clocks = tr_pf_clocks_new();
	reader->tracks = tr_pf_tracks_new();
	reader->interned = tr_pf_interned_new(trace);
	reader->types = tr_pf_types_new(trace);
	reader->thread_names = g_hash_table_new(NULL, NULL);
	reader->file.fd = tr_file_open_sized(info->path, &reader->file.size, error);
	if (reader->file.fd >= 0 && tr_pf_survey(reader, info, wait, error))
		return reader;

	g_prefix_error(error, "%s: ", info->path);
	close_reader(reader);
	return NULL;
}

/* Compact events get the fields that the kernel wrote, as far as they are known. */
static void add_switch_fields(const struct tr_switch *sw, struct tr_fields *fields)
{
	if (sw->prev_tid != TR_NO_TID) {
		tr_fields_add_str(fields, "prev_comm", sw->prev_name);
		tr_fields_add_int(fields, "prev_pid", sw->prev_tid);
		tr_fields_add_int(fields, "prev_prio", sw->prev_prio);
	}
	tr_fields_add_int(fields, "prev_state", sw->prev_state_raw);
	tr_fields_add_str(fields, "next_comm", sw->next_name);
	tr_fields_add_int(fields, "next_pid", sw->next_tid);
	tr_fields_add_int(fields, "next_prio", sw->next_prio);
}

static void add_waking_fields(const struct tr_task *task, struct tr_fields *fields)
{
	tr_fields_add_str(fields, "comm", task->name);
	tr_fields_add_int(fields, "pid", task->tid);
	tr_fields_add_int(fields, "prio", task->prio);
	tr_fields_add_int(fields, "target_cpu", task->target_cpu);
}

static void add_counter_fields(const struct tr_event *event, struct tr_fields *fields)
{
	tr_fields_add_str(fields, "name", tr_str_of(event->counter.name));
	tr_fields_add(fields,
		      (struct tr_field){ "value", TR_FIELD_DOUBLE, .d = event->counter.value });
	if (event->counter.unit)
		tr_fields_add_str(fields, "unit", tr_str_of(event->counter.unit));
	if (event->counter.pid != TR_NO_TID)
		tr_fields_add_int(fields, "pid", event->counter.pid);
	if (event->counter.cpu != TR_NO_CPU)
		tr_fields_add_int(fields, "cpu", event->counter.cpu);
}

static void add_fields(void *stream, const struct tr_event *event, struct tr_fields *fields)
{
	if (event->kind == TR_EVENT_SAMPLE)
		tr_fields_add_uint(fields, "period", event->sample.period);
	else if (event->kind == TR_EVENT_COUNTER)
		add_counter_fields(event, fields);
	else if (event->raw_size == TR_PF_RAW_ITEM)
		tr_pf_item_add_fields(tr_pf_merge_get_reader(stream), event, fields);
	else if (event->raw)
		tr_pf_record_add_fields(tr_pf_merge_get_reader(stream), event, fields);
	else if (event->kind == TR_EVENT_SWITCH)
		add_switch_fields(&event->sw, fields);
	else
		add_waking_fields(&event->task, fields);
}

static bool read_bound(void *stream, const struct tr_event *event, struct tr_binding *binding,
		       struct tr_field *values)
{
	if (event->kind == TR_EVENT_SAMPLE || event->kind == TR_EVENT_COUNTER || !event->raw ||
	    event->raw_size == TR_PF_RAW_ITEM)
		return false;

	tr_pf_record_read_bound(tr_pf_merge_get_reader(stream), event->raw, binding, values);
	return true;
}

static void add_frames(void *stream, const struct tr_event *event, GArray *frames)
{
	const struct tr_pf_stack *stack = event->raw;

	if (event->kind == TR_EVENT_SAMPLE && stack)
		g_array_append_vals(frames, stack->frames, stack->count);
}

static const char *get_symbol(void *data, uint64_t address)
{
	const struct tr_pf_reader *reader = data;

	return tr_pf_interned_get_symbol(reader->interned, address);
}

static const char *get_thread_name(void *data, int32_t tid)
{
	const struct tr_pf_reader *reader = data;

	return g_hash_table_lookup(reader->thread_names, GINT_TO_POINTER(tid));
}

const struct tr_format tr_format_perfetto = {
	.name = "perfetto",
	.file_name = "trace.pftrace",
	.weak_magic = true,
	.recognise = recognise,
	.open = open_reader,
	.close = close_reader,
	.start = tr_pf_merge_start,
	.read = tr_pf_merge_read,
	.stop = tr_pf_merge_stop,
	.fields = add_fields,
	.read_bound = read_bound,
	.frames = add_frames,
	.symbol = get_symbol,
	.thread_name = get_thread_name,
};
