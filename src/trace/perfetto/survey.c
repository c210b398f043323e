/* The one pass over the file that opening a trace takes. */
#include "trace/perfetto/reader.h"

#include <inttypes.h>

/* Decoding such a packet takes many times its size. Real ones stay far below. */
#define MAX_LIST_PACKET ((size_t)8 << 20)

struct survey {
	struct tr_pf_reader *reader;
	struct tr_trace_info *info;
	struct tr_pf_audit *audit;
	struct tr_pf_block block; /* the current one */
	uint64_t ordinal;
	uint64_t latest[TR_PF_CLOCKS];
	uint64_t started_ns, disabled_ns;
	uint64_t unread_packets;
	uint64_t ftrace_clock;
};

struct span {
	uint64_t first, last;
};

uint64_t tr_pf_to_boot_ns(const struct tr_pf_reader *reader, uint32_t clock, uint64_t reading)
{
	return tr_clock_convert(&reader->clocks[clock < TR_PF_CLOCKS ? clock : PF_BOOTTIME],
				MIN(reading, INT64_MAX));
}

static void add_snapshot(struct tr_pf_reader *reader, uint64_t clock, uint64_t reading,
			 uint64_t boot_ns)
{
	struct tr_clock_snapshot snapshot = { .reading = MIN(reading, INT64_MAX) };

	snapshot.offset_ns = (int64_t)MIN(boot_ns, INT64_MAX) - (int64_t)snapshot.reading;
	tr_clock_add_snapshot(&reader->clocks[clock], snapshot);
}

static void read_snapshot(struct tr_pf_reader *reader, struct tr_pb snapshot)
{
	uint64_t readings[TR_PF_CLOCKS] = { 0 };
	struct tr_pb_field clock;

	while (tr_pb_next_of(&snapshot, PF_SNAPSHOT_CLOCK, &clock)) {
		uint64_t id = tr_pb_get(clock.bytes, PF_CLOCK_ID).value;

		if (id < TR_PF_CLOCKS)
			readings[id] = tr_pb_get(clock.bytes, PF_CLOCK_TIMESTAMP).value;
	}
	for (int id = 1; readings[PF_BOOTTIME] && id < PF_BOOTTIME; id++) {
		if (readings[id])
			add_snapshot(reader, id, readings[id], readings[PF_BOOTTIME]);
	}
}

static void set_text(char **to, const struct tr_pb_field *field)
{
	if (!*to && tr_pb_size(field->bytes))
		*to = g_strndup((const char *)field->bytes.at, MIN(tr_pb_size(field->bytes), 256));
}

static void read_system_info(struct tr_trace_info *info, struct tr_pb pb)
{
	struct tr_pb_field system[PF_SYSTEM_CPUS + 1], uts[PF_UTS_MACHINE + 1];

	TR_PB_UNPACK(pb, system);
	TR_PB_UNPACK(system[PF_SYSTEM_UTSNAME].bytes, uts);
	set_text(&info->kernel, &uts[PF_UTS_RELEASE]);
	set_text(&info->arch, &uts[PF_UTS_MACHINE]);
	set_text(&info->tracer, &system[PF_SYSTEM_VERSION]);
	if (system[PF_SYSTEM_CPUS].value <= TR_MAX_CPUS)
		info->cpus = MAX(info->cpus, system[PF_SYSTEM_CPUS].value);
}

static void read_thread_names(struct tr_pf_reader *reader, struct tr_pb tree)
{
	struct tr_pb_field entry, name;

	while (tr_pb_next(&tree, &entry)) {
		void *tid = GINT_TO_POINTER((int32_t)tr_pb_get(entry.bytes, 1).value);
		bool thread = entry.number == PF_TREE_THREAD;
		const char *text;

		if (!tr_pb_next_of(&entry.bytes,
				   thread ? PF_TREE_THREAD_NAME : PF_TREE_PROCESS_CMDLINE, &name))
			continue;
		text = tr_trace_intern(reader->trace, tr_pb_str(name.bytes));
		if (!thread && *text == '/')
			text = strrchr(text, '/') + 1;
		if (*text && (thread || !g_hash_table_contains(reader->thread_names, tid)))
			g_hash_table_insert(reader->thread_names, tid, (void *)text);
	}
}

static void extend(struct span *span, uint64_t time)
{
	time = MIN(time, INT64_MAX);
	span->last = span->first == TR_PF_NO_TIME ? time : MAX(span->last, time);
	span->first = MIN(span->first, time);
}

static void note_time(struct survey *survey, uint32_t clock, uint64_t time)
{
	survey->block.earliest[clock] = MIN(survey->block.earliest[clock], MIN(time, INT64_MAX));
	survey->latest[clock] = MAX(survey->latest[clock], time);
}

static size_t count_numbers(struct tr_pb compact, uint32_t number)
{
	struct tr_pb_numbers numbers = { .message = compact, .number = number };
	size_t count = 0;
	uint64_t value;

	while (tr_pb_numbers_next(&numbers, &value))
		count++;
	return count;
}

/* False if the columns, a list that ends with 0, are not all as long as the first. */
static bool survey_columns(struct survey *survey, struct tr_pb compact, const uint32_t *columns,
			   uint32_t event, struct span *span)
{
	struct tr_pb_numbers deltas = { .message = compact, .number = columns[0] };
	uint64_t time = 0, delta;
	size_t count = 0;

	for (; tr_pb_numbers_next(&deltas, &delta); count++) {
		if (__builtin_add_overflow(time, delta, &time))
			return false;
		extend(span, time);
	}
	while (*++columns) {
		if (count_numbers(compact, *columns) != count)
			return false;
	}
	return !count || tr_pf_types_declare(survey->reader->types,
					     &(struct tr_pf_record){ .number = event });
}

static bool survey_compact(struct survey *survey, struct tr_pb compact, struct span *span)
{
	static const uint32_t switches[] = { PF_COMPACT_SWITCH_TIMESTAMP, PF_COMPACT_PREV_STATE,
					     PF_COMPACT_NEXT_PID,	  PF_COMPACT_NEXT_PRIO,
					     PF_COMPACT_NEXT_NAME,	  0 };
	static const uint32_t wakings[] = { PF_COMPACT_WAKING_TIMESTAMP, PF_COMPACT_WAKING_PID,
					    PF_COMPACT_WAKING_CPU,	 PF_COMPACT_WAKING_PRIO,
					    PF_COMPACT_WAKING_NAME,	 0 };
	struct tr_pb_field none[1];

	return TR_PB_UNPACK(compact, none) &&
	       survey_columns(survey, compact, switches, PF_FTRACE_SCHED_SWITCH, span) &&
	       survey_columns(survey, compact, wakings, PF_FTRACE_SCHED_WAKING, span);
}

static bool survey_events(struct tr_pf_types *types, struct tr_pb bundle, struct span *span)
{
	struct tr_pb_field field, none[1];
	struct tr_pf_record record;

	for (struct tr_pb pb = bundle; tr_pb_next_of(&pb, PF_BUNDLE_DESCRIPTORS, &field);) {
		if (!tr_pf_types_describe(types, field.bytes))
			return false;
	}
	while (tr_pb_next_of(&bundle, PF_BUNDLE_EVENT, &field)) {
		if (!tr_pf_record_parse(field.bytes, &record) ||
		    !TR_PB_UNPACK(record.payload, none))
			return false;
		if (record.number && !tr_pf_types_declare(types, &record))
			return false;
		extend(span, record.timestamp);
	}
	return true;
}

static bool survey_bundle(struct survey *survey, struct tr_pb pb)
{
	struct tr_pb_field bundle[PF_BUNDLE_DESCRIPTORS + 1];
	struct span span = { TR_PF_NO_TIME, TR_PF_NO_TIME };
	struct tr_pf_reader *reader = survey->reader;

	if (!TR_PB_UNPACK(pb, bundle) || bundle[PF_BUNDLE_CPU].value >= TR_MAX_CPUS ||
	    !survey_events(reader->types, pb, &span) ||
	    !survey_compact(survey, bundle[PF_BUNDLE_COMPACT_SCHED].bytes, &span))
		return false;

	survey->info->cpus = MAX(survey->info->cpus, bundle[PF_BUNDLE_CPU].value + 1);
	if (bundle[PF_BUNDLE_CLOCK].value) {
		survey->ftrace_clock = bundle[PF_BUNDLE_CLOCK].value;
		/* One offset for all: a drifting one could reorder a CPU's events. */
		if (bundle[PF_BUNDLE_BOOT_TIMESTAMP].value &&
		    !reader->clocks[TR_PF_FTRACE_CLOCK].snapshots)
			add_snapshot(reader, TR_PF_FTRACE_CLOCK,
				     bundle[PF_BUNDLE_FTRACE_TIMESTAMP].value,
				     bundle[PF_BUNDLE_BOOT_TIMESTAMP].value);
	}
	if (span.first != TR_PF_NO_TIME) {
		note_time(survey, TR_PF_FTRACE_CLOCK, span.first);
		note_time(survey, TR_PF_FTRACE_CLOCK, span.last);
	}
	tr_pf_audit_bundle(survey->audit, bundle, span.first, span.last);
	return true;
}

static void declare(struct survey *survey, const struct tr_event_type **type, const char *name,
		    enum tr_kind kind)
{
	if (!*type)
		*type = tr_trace_add_type(survey->reader->trace, "", name, kind, NULL);
}

static void survey_timed(struct survey *survey, const struct tr_pf_packet *packet)
{
	struct tr_pf_reader *reader = survey->reader;
	const struct tr_pf_scope *scope =
		tr_pf_interned_get_scope(reader->interned, packet->sequence, survey->ordinal);
	uint32_t clock = packet->clock ?: scope->clock;

	if (packet->timestamp)
		note_time(survey, clock && clock < TR_PF_CLOCKS ? clock : PF_BOOTTIME,
			  packet->timestamp);
	else
		survey->block.start_ns = 0; /* it is delivered at the start */

	if (packet->kind == PF_PACKET_PROCESS_TREE)
		read_thread_names(reader, packet->payload);
	else if (packet->kind == PF_PACKET_PERF_SAMPLE)
		declare(survey, &reader->sample_type, "perf_sample", TR_EVENT_SAMPLE);
	else if (packet->kind == PF_PACKET_SYS_STATS)
		declare(survey, &reader->sys_stats_type, "sys_stats", TR_EVENT_COUNTER);
	else if (packet->kind == PF_PACKET_GPU_COUNTERS)
		declare(survey, &reader->gpu_counter_type, "gpu_counter", TR_EVENT_COUNTER);
	else
		declare(survey, &reader->process_stats_type, "process_stats", TR_EVENT_COUNTER);
}

/* False if it is damaged. */
static bool survey_packet(struct survey *survey, const struct tr_pf_packet *packet)
{
	tr_pf_audit_packet(survey->audit, packet);
	switch (packet->kind) {
	case PF_PACKET_FTRACE_EVENTS:
		return survey_bundle(survey, packet->payload);
	case PF_PACKET_CLOCK_SNAPSHOT:
		read_snapshot(survey->reader, packet->payload);
		break;
	case PF_PACKET_SYSTEM_INFO:
		read_system_info(survey->info, packet->payload);
		break;
	case PF_PACKET_SERVICE_EVENT:
		if (tr_pb_get(packet->payload, PF_SERVICE_STARTED).value && !survey->started_ns)
			survey->started_ns = MIN(packet->timestamp, INT64_MAX);
		if (tr_pb_get(packet->payload, PF_SERVICE_DISABLED).value)
			survey->disabled_ns = MIN(packet->timestamp, INT64_MAX);
		break;
	case PF_PACKET_TRACK_EVENT:
	case PF_PACKET_ANDROID_LOG:
	case PF_PACKET_FRAME_TIMELINE:
		survey->unread_packets++;
		break;
	default:
		if (packet->kind == PF_PACKET_GPU_COUNTERS &&
		    !tr_pf_gpu_counters_describe(survey->reader, packet->payload))
			return false;
		if (!tr_pf_packet_has_events(packet))
			break;
		if (tr_pb_size(packet->payload) > MAX_LIST_PACKET)
			return false;
		survey_timed(survey, packet);
	}
	return true;
}

static bool survey_block(struct survey *survey, uint64_t offset, struct tr_pb pb, GError **error)
{
	struct tr_pf_block *block = &survey->block;
	struct tr_pf_packet packet;
	struct tr_pb_field field;
	bool ok = true;

	*block = (struct tr_pf_block){ .offset = offset,
				       .first_packet = survey->ordinal,
				       .start_ns = TR_PF_NO_TIME };
	memset(block->earliest, 0xff, sizeof(block->earliest));
	while (ok && tr_pb_next(&pb, &field)) {
		tr_pf_packet_parse(field.bytes, &packet);
		ok = tr_pf_interned_add(survey->reader->interned, &packet, survey->ordinal,
					error) &&
		     (survey_packet(survey, &packet) ||
		      tr_fail(error, TR_ERROR_DAMAGED,
			      "packet %" PRIu64 ", after byte %" PRIu64 ", is damaged",
			      survey->ordinal + 1, offset));
		survey->ordinal += ok;
	}
	g_array_append_val(survey->reader->blocks, *block);
	return ok;
}

static bool survey_file(struct survey *survey, const struct tr_wait *wait, GError **error)
{
	const struct tr_pf_file *file = &survey->reader->file;
	const char *compression = NULL;
	g_auto(tr_pb_out) bytes = { 0 };
	bool ok = true;

	for (uint64_t offset = 0, next = 0; ok && offset < file->size; offset = next)
		ok = tr_wait_check(wait, error) &&
		     tr_pf_file_read_block(file, offset, &bytes, &next, &compression, error) &&
		     survey_block(survey, offset, tr_pb_of(bytes.data, bytes.size), error);
	survey->info->compression = g_strdup(compression);
	survey->reader->packet_count = survey->ordinal;
	return ok || tr_trace_tolerate(survey->reader->trace, error);
}

static int by_start(const void *one, const void *other)
{
	const struct tr_pf_block *a = one, *b = other;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* Finds where each block and the trace start, and returns where the trace ends. */
static uint64_t place_in_time(struct survey *survey)
{
	struct tr_pf_reader *reader = survey->reader;
	uint64_t start_ns = TR_PF_NO_TIME, end_ns = 0;

	for (uint32_t clock = 0; clock < TR_PF_CLOCKS; clock++) {
		tr_clock_sort(&reader->clocks[clock]);
		for (size_t i = 0; i < reader->blocks->len; i++) {
			struct tr_pf_block *block =
				&g_array_index(reader->blocks, struct tr_pf_block, i);
			uint64_t ns;

			if (block->earliest[clock] == TR_PF_NO_TIME)
				continue;
			ns = tr_pf_to_boot_ns(reader, clock, block->earliest[clock]);
			if (clock == TR_PF_FTRACE_CLOCK)
				ns = MAX(ns, reader->stale_before_ns);
			block->start_ns = MIN(block->start_ns, ns);
			start_ns = MIN(start_ns, ns);
			end_ns =
				MAX(end_ns, tr_pf_to_boot_ns(reader, clock, survey->latest[clock]));
		}
	}
	g_array_sort(reader->blocks, by_start);
	reader->start_ns = start_ns == TR_PF_NO_TIME ? survey->started_ns : start_ns;
	return MAX(MAX(end_ns, survey->disabled_ns), reader->start_ns);
}

bool tr_pf_survey(struct tr_pf_reader *reader, struct tr_trace_info *info,
		  const struct tr_wait *wait, GError **error)
{
	struct survey survey = { .reader = reader, .info = info, .audit = tr_pf_audit_new() };
	bool on_boot_clock;

	if (!survey_file(&survey, wait, error)) {
		tr_pf_audit_free(survey.audit);
		return false;
	}

	on_boot_clock = !survey.ftrace_clock || reader->clocks[TR_PF_FTRACE_CLOCK].snapshots;
	if (!on_boot_clock)
		tr_trace_warn(
			reader->trace,
			"ftrace ran on a clock that the trace does not relate to the other sources' clock");
	else if (!tr_pf_audit_keeps_stale(survey.audit))
		reader->stale_before_ns = survey.started_ns;
	if (survey.unread_packets)
		tr_trace_warn(
			reader->trace,
			"%" PRIu64
			" packets of track events, logs or frame times are not read; the Perfetto UI shows them",
			survey.unread_packets);

	tr_pf_audit_finish(survey.audit, reader, place_in_time(&survey), &info->loss);
	tr_pf_audit_free(survey.audit);
	reader->linux_version = tr_linux_version(info->kernel);
	info->clock = g_strdup(on_boot_clock ? "boot" : "unknown");
	info->start_ns = reader->start_ns;
	if (on_boot_clock && reader->clocks[PF_REALTIME].snapshots) {
		const GArray *snapshots = reader->clocks[PF_REALTIME].snapshots;

		info->has_wall_offset = true;
		info->wall_offset_ns =
			-g_array_index(snapshots, struct tr_clock_snapshot, 0).offset_ns;
	}
	return true;
}
