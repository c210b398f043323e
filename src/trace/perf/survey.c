#include "trace/perf/perf.h"

#include <inttypes.h>

#define MAX_GAPS (1u << 20)
#define KERNEL_MAP "[kernel.kallsyms]"

struct survey {
	struct perf *perf;
	uint64_t latest_ns[TR_MAX_CPUS]; /* of each CPU's buffer */
	int64_t lost_in_buffers;	 /* by the kernel's notes between the samples */
	int64_t lost_in_total;		 /* the same, as perf read it from the kernel at the end */
	int64_t lost_in_hardware;
	uint64_t throttles;
	bool has_hardware_trace;
};

/* Counts come from the file, so they are kept far from overflowing. */
static int64_t add_count(int64_t *sum, struct perf_bytes *body)
{
	uint64_t given = perf_take_uint(body, 8);
	int64_t count = (int64_t)MIN(given, (uint64_t)1 << 40);

	*sum = MIN(*sum + count, INT64_MAX / 4);
	return count;
}

/* Beyond the limit the last gap grows to cover the rest, so that nothing is timed across them. */
static void add_gap(GArray *gaps, struct perf_gap gap)
{
	struct perf_gap *last;

	if (gaps->len < MAX_GAPS) {
		g_array_append_val(gaps, gap);
		return;
	}

	last = &g_array_index(gaps, struct perf_gap, gaps->len - 1);
	last->from_ns = MIN(last->from_ns, gap.from_ns);
	last->to_ns = MAX(last->to_ns, gap.to_ns);
	last->count = MIN(last->count + gap.count, INT64_MAX / 4);
	if (last->cpu != gap.cpu)
		last->cpu = TR_NO_CPU;
}

/* The kernel writes its note once there is room again, so the gap is the time before it. */
static void note_gap(struct survey *survey, const struct perf_record *record)
{
	struct perf_gap gap = { .to_ns = record->ts_ns, .cpu = record->cpu, .cause = "lost" };
	struct perf_bytes body = record->body;

	perf_take(&body, 8);
	gap.count = add_count(&survey->lost_in_buffers, &body);
	if (gap.cpu != TR_NO_CPU)
		gap.from_ns = MIN(survey->latest_ns[gap.cpu], gap.to_ns);
	if (gap.count)
		add_gap(survey->perf->gaps, gap);
}

static void note_mapping(struct perf *perf, const struct perf_record *record)
{
	struct perf_mapping mapping = perf_parse_mapping(record);
	struct perf_object *object = perf_add_object(perf, mapping.path, mapping.build_id);

	if (g_str_has_prefix(object->path, KERNEL_MAP))
		perf->kernel_anchor = mapping.offset;
}

static void note_name(struct perf *perf, struct perf_bytes body)
{
	int32_t tid;

	perf_take(&body, 4);
	tid = (int32_t)perf_take_uint(&body, 4);
	g_hash_table_insert(perf->thread_names, GINT_TO_POINTER(tid),
			    (void *)perf_keep(perf, perf_rest(&body)));
}

static void note_time(struct survey *survey, const struct perf_record *record)
{
	struct perf *perf = survey->perf;
	uint64_t *floor;

	if (perf->records++ % PERF_BLOCK_RECORDS == 0)
		g_array_append_val(perf->floors, (uint64_t){ UINT64_MAX });
	if (!record->ts_ns)
		return;

	floor = &g_array_index(perf->floors, uint64_t, perf->floors->len - 1);
	*floor = MIN(*floor, record->ts_ns);
	perf->end_ns = MAX(perf->end_ns, record->ts_ns);
	if (record->cpu != TR_NO_CPU)
		survey->latest_ns[record->cpu] = record->ts_ns;
}

static void note(struct survey *survey, const struct perf_record *record)
{
	struct perf *perf = survey->perf;
	struct perf_bytes body = record->body;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		perf->system_wide |= record->tid == 0;
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		note_mapping(perf, record);
		break;
	case PERF_RECORD_COMM:
		note_name(perf, body);
		break;
	case PERF_RECORD_LOST:
		note_gap(survey, record);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		/* Those that a BPF filter dropped on purpose have the top bit set. */
		if (!(record->misc >> 15))
			add_count(record->ts_ns ? &survey->lost_in_hardware :
						  &survey->lost_in_total,
				  &body);
		break;
	case PERF_RECORD_THROTTLE:
		survey->throttles++;
		break;
	case PERF_USER_THREAD_MAP:
		perf_take(&body, 8);
		perf->system_wide |= (int32_t)perf_take_uint(&body, 8) == -1;
		break;
	case PERF_USER_AUXTRACE:
		survey->has_hardware_trace = true;
		break;
	default:
		break;
	}
	note_time(survey, record);
}

static bool scan(struct survey *survey, const struct tr_wait *wait, GError **error)
{
	struct perf *perf = survey->perf;
	g_autoptr(perf_input) input = perf_input_new(perf);
	struct perf_record record;
	struct perf_bytes bytes;

	while (perf_input_next(input, &bytes, error)) {
		uint64_t offset = perf_input_get_offset(input);

		if (!bytes.left && perf->unfinished)
			return tr_fail(
				error, TR_ERROR_TRUNCATED,
				"%s was never finished: perf was killed, or is still running",
				perf->file.path);
		if (!bytes.left)
			return true;
		if (!perf_parse(perf, bytes, &record))
			return tr_infile_damaged(
				&perf->file, offset, error,
				"a record of type %u does not fit the declared events",
				record.type);
		/* A later declaration would change how the records before it are read. */
		if (record.type == PERF_USER_ATTR && perf->end_ns)
			return tr_infile_damaged(
				&perf->file, offset, error,
				"an event is declared after the samples have begun");
		if (!perf_take_header_record(perf, &record, offset, error) ||
		    (perf->records % PERF_BLOCK_RECORDS == 0 && !tr_wait_check(wait, error)))
			return false;
		note(survey, &record);
	}
	return false;
}

static int compare_gaps(const void *a, const void *b)
{
	const struct perf_gap *left = a, *right = b;

	return (left->from_ns > right->from_ns) - (left->from_ns < right->from_ns);
}

static void settle_times(struct perf *perf)
{
	uint64_t floor = UINT64_MAX;

	for (size_t i = perf->floors->len; i--;) {
		uint64_t *own = &g_array_index(perf->floors, uint64_t, i);

		*own = floor = MIN(floor, *own);
	}
	perf->start_ns = MIN(floor, perf->end_ns);

	for (size_t i = 0; i < perf->gaps->len; i++) {
		struct perf_gap *gap = &g_array_index(perf->gaps, struct perf_gap, i);

		gap->from_ns = MAX(gap->from_ns, perf->start_ns);
		gap->to_ns = MAX(gap->to_ns, gap->from_ns);
	}
	g_array_sort(perf->gaps, compare_gaps);
}

static void state_loss(const struct survey *survey, bool whole, struct tr_loss *loss)
{
	const GPtrArray *attrs = survey->perf->attrs;

	loss->known = whole;
	for (size_t i = 0; i < attrs->len; i++)
		loss->known &= !((struct perf_attr *)attrs->pdata[i])->write_backward;

	/* What is lost after a buffer's last record shows only in the total, which Linux 6.0 added.
	 */
	loss->lower_bound = survey->lost_in_buffers && !survey->lost_in_total;
	tr_loss_add(loss, "lost", TR_LOSS_UNKNOWN,
		    MAX(survey->lost_in_buffers, survey->lost_in_total));
	tr_loss_add(loss, "dropped", TR_LOSS_UNKNOWN, survey->lost_in_hardware);
}

bool perf_survey(struct perf *perf, struct tr_trace *trace, struct tr_trace_info *info,
		 const struct tr_wait *wait, GError **error)
{
	g_autofree struct survey *survey = g_new0(struct survey, 1);
	bool whole, certain;

	survey->perf = perf;
	whole = scan(survey, wait, error);
	if (!whole && !tr_trace_tolerate(trace, error))
		return false;

	certain = perf_add_hotplug_gaps(perf, survey->latest_ns, trace);
	settle_times(perf);
	state_loss(survey, whole && certain, &info->loss);
	if (survey->throttles)
		tr_trace_warn(
			trace,
			"the kernel paused sampling %" PRIu64
			" times, each until its next tick, to keep within perf_event_max_sample_rate",
			survey->throttles);
	if (survey->has_hardware_trace)
		tr_trace_warn(trace, "the hardware trace in the file is not decoded");
	return true;
}
