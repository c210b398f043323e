/* The one pass over the file that opening a trace takes. */
#include "trace/perfetto/items.h"
#include "trace/perfetto/tracks.h"

#include <inttypes.h>

/* The earliest reading of one clock in one block. */
struct block_start {
	const struct tr_pf_clock *clock;
	size_t block;
	uint64_t reading;
};

struct survey {
	struct tr_pf_reader *reader;
	struct tr_trace_info *info;
	struct tr_pf_audit *audit;
	struct tr_pf_splitting split;
	struct tr_pf_block block; /* the current one */
	GArray *starts;		  /* struct block_start */
	uint64_t ordinal;
	uint64_t last_ftrace, started_ns, disabled_ns;
	uint64_t ftrace_clock;
	bool has_ftrace;
	uint32_t ftrace_machine;
};

struct span {
	uint64_t first, last;
};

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

static void extend(struct span *span, uint64_t time)
{
	time = MIN(time, INT64_MAX);
	span->last = span->first == TR_PF_NO_TIME ? time : MAX(span->last, time);
	span->first = MIN(span->first, time);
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
		if (bundle[PF_BUNDLE_BOOT_TIMESTAMP].value && !reader->ftrace_clock.snapshots)
			tr_pf_add_offset(&reader->ftrace_clock,
					 bundle[PF_BUNDLE_FTRACE_TIMESTAMP].value,
					 bundle[PF_BUNDLE_BOOT_TIMESTAMP].value);
	}
	if (span.first != TR_PF_NO_TIME) {
		survey->block.first_ftrace = MIN(survey->block.first_ftrace, span.first);
		survey->last_ftrace = MAX(survey->last_ftrace, span.last);
		survey->has_ftrace = true;
	}
	tr_pf_audit_bundle(survey->audit, bundle, span.first, span.last);
	return true;
}

static void note_item(struct survey *survey, const struct tr_pf_item *item)
{
	struct tr_pf_clock *clock = item->clock;
	struct block_start start = { clock, survey->reader->blocks->len, item->ts_ns }, *known;

	if (!clock) {
		survey->block.start_ns = 0; /* it is delivered at the start */
		return;
	}

	known = clock->uses++ ? &g_array_index(survey->starts, struct block_start, clock->start) :
				NULL;
	clock->latest = MAX(clock->latest, item->ts_ns);
	if (known && known->block == start.block) {
		known->reading = MIN(known->reading, start.reading);
	} else {
		clock->start = survey->starts->len;
		g_array_append_val(survey->starts, start);
	}
}

static bool survey_items(struct survey *survey, const struct tr_pf_packet *packet)
{
	struct tr_pf_splitting *split = &survey->split;

	g_array_set_size(split->items, 0);
	g_array_set_size(split->values, 0);
	if (!tr_pf_survey_items(survey->reader, split, packet, survey->ordinal))
		return false;
	for (size_t i = 0; i < split->items->len; i++)
		note_item(survey, &g_array_index(split->items, struct tr_pf_item, i));
	return true;
}

/* False if it is damaged. */
static bool survey_packet(struct survey *survey, const struct tr_pf_packet *packet)
{
	tr_pf_audit_packet(survey->audit, packet);
	if (packet->kind == PF_PACKET_CLOCK_SNAPSHOT)
		tr_pf_clocks_add(survey->reader->clocks, packet, survey->ordinal);
	if (!survey_items(survey, packet))
		return false;

	switch (packet->kind) {
	case PF_PACKET_FTRACE_EVENTS:
		return survey_bundle(survey, packet->payload);
	case PF_PACKET_SYSTEM_INFO:
		read_system_info(survey->info, packet->payload);
		break;
	case PF_PACKET_SERVICE_EVENT:
		if (tr_pb_get(packet->payload, PF_SERVICE_STARTED).value && !survey->started_ns)
			survey->started_ns = MIN(packet->timestamp, INT64_MAX);
		if (tr_pb_get(packet->payload, PF_SERVICE_DISABLED).value)
			survey->disabled_ns = MIN(packet->timestamp, INT64_MAX);
		break;
	default:
		break;
	}
	return true;
}

/* Two kernels' switches on one set of CPUs would give figures that are true of neither. */
static bool check_machine(struct survey *survey, const struct tr_pf_packet *packet, GError **error)
{
	if (packet->kind != PF_PACKET_FTRACE_EVENTS)
		return true;
	if (!survey->has_ftrace)
		survey->ftrace_machine = packet->machine;
	if (packet->machine == survey->ftrace_machine)
		return true;

	tr_fail(error, TR_ERROR_UNSUPPORTED, "it holds the kernel events of several machines");
	return tr_remedy(
		error,
		"open the recording that it was exported from, or give `tracerec merge` a trace of each machine");
}

static bool survey_block(struct survey *survey, uint64_t offset, struct tr_pb pb, GError **error)
{
	struct tr_pf_block *block = &survey->block;
	struct tr_pf_packet packet;
	struct tr_pb_field field;
	bool ok = true;

	*block = (struct tr_pf_block){ .offset = offset,
				       .first_packet = survey->ordinal,
				       .start_ns = TR_PF_NO_TIME,
				       .first_ftrace = TR_PF_NO_TIME,
				       .first_sum = survey->reader->sums->len };
	survey->split.block++;
	while (ok && tr_pb_next(&pb, &field)) {
		tr_pf_packet_parse(field.bytes, &packet);
		ok = tr_pf_interned_add(survey->reader->interned, &packet, survey->ordinal,
					error) &&
		     tr_pf_tracks_check_limit(survey->reader->tracks, error) &&
		     check_machine(survey, &packet, error) &&
		     (survey_packet(survey, &packet) ||
		      tr_fail(error, TR_ERROR_DAMAGED,
			      "packet %" PRIu64 ", after byte %" PRIu64 ", is damaged",
			      survey->ordinal + 1, offset));
		survey->ordinal += ok;
	}
	block->sum_count = survey->reader->sums->len - block->first_sum;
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
	struct tr_pf_block *blocks = (void *)reader->blocks->data;

	for (size_t i = 0; i < reader->blocks->len; i++) {
		uint64_t ns = MAX(tr_pf_convert_ftrace(reader, blocks[i].first_ftrace),
				  reader->stale_before_ns);

		if (blocks[i].first_ftrace == TR_PF_NO_TIME)
			continue;
		blocks[i].start_ns = MIN(blocks[i].start_ns, ns);
		start_ns = MIN(start_ns, ns);
		end_ns = tr_pf_convert_ftrace(reader, survey->last_ftrace);
	}
	for (size_t i = 0; i < survey->starts->len; i++) {
		const struct block_start *start =
			&g_array_index(survey->starts, struct block_start, i);
		uint64_t ns = tr_pf_clock_convert(start->clock, start->reading);

		if (!start->clock->is_usable)
			continue;
		blocks[start->block].start_ns = MIN(blocks[start->block].start_ns, ns);
		start_ns = MIN(start_ns, ns);
		end_ns = MAX(end_ns, tr_pf_clock_convert(start->clock, start->clock->latest));
	}
	g_array_sort(reader->blocks, by_start);
	reader->start_ns = start_ns == TR_PF_NO_TIME ? survey->started_ns : start_ns;
	return MAX(MAX(end_ns, survey->disabled_ns), reader->start_ns);
}

static void finish(struct survey *survey)
{
	struct tr_pf_reader *reader = survey->reader;
	struct tr_trace_info *info = survey->info;
	const char *clock = tr_pf_clocks_relate(reader->clocks, survey->has_ftrace, reader->trace,
						survey->split.unread);

	if (survey->ftrace_clock && !reader->ftrace_clock.snapshots) {
		clock = "unknown";
		tr_trace_warn(
			reader->trace,
			"ftrace ran on a clock that the trace does not relate to the other sources' clock");
	} else if (!tr_pf_audit_keeps_stale(survey->audit)) {
		reader->stale_before_ns = survey->started_ns;
	}
	tr_pf_tracks_finish(reader, survey->has_ftrace, survey->split.unread);
	tr_pf_audit_finish(survey->audit, reader, place_in_time(survey), &info->loss);
	tr_pf_unread_tell(survey->split.unread, reader->trace, info);
	reader->linux_version = tr_linux_version(info->kernel);
	info->clock = g_strdup(clock);
	info->start_ns = reader->start_ns;
	info->has_wall_offset = !g_str_equal(clock, "unknown") &&
				tr_pf_clocks_get_wall_offset(reader->clocks, &info->wall_offset_ns);
	if (survey->has_ftrace && reader->start_ns < reader->stale_before_ns)
		info->recorded_from_ns = reader->stale_before_ns;
}

bool tr_pf_survey(struct tr_pf_reader *reader, struct tr_trace_info *info,
		  const struct tr_wait *wait, GError **error)
{
	g_autoptr(GArray) starts = g_array_new(false, false, sizeof(struct block_start));
	g_autoptr(GHashTable) unread = tr_pf_unread_new();
	struct survey survey = {
		.reader = reader, .info = info, .audit = tr_pf_audit_new(), .starts = starts
	};
	bool ok;

	tr_pf_splitting_init(&survey.split, reader, NULL);
	survey.split.first_sums = reader->sums;
	survey.split.unread = unread;
	ok = survey_file(&survey, wait, error);
	if (ok)
		finish(&survey);
	tr_pf_splitting_clear(&survey.split);
	tr_pf_audit_free(survey.audit);
	return ok;
}
