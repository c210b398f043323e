/* SPDX-License-Identifier: MIT */
/*
 * Each kind has a sequence, in the order of delivery. That is by the end, so a span's peak is its
 * start, negated: a search for those that start early enough passes over most chunks.
 */
#include "index/spans.h"

#include "index/layout.h"
#include "index/names.h"

/* A new member needs a field here, and a new pointer in the union needs a flag. */
G_STATIC_ASSERT(sizeof(void *) != 8 || sizeof(struct tr_span) == 80);
G_STATIC_ASSERT(sizeof(void *) != 8 || sizeof(struct tr_waker) == 40);

/* Those that change most come first, where their bits fit the first byte of a record. */
enum {
	DELIVERED,
	LENGTH,
	THREAD,
	STATE_AND_CPU,
	NAME,
	DETAIL,
	RANK, /* among the spans of all kinds that were delivered at that time */
	ID,
	PRIO,
	ROW_AND_DEPTH,
	TRACK,
	DELAY, /* from its end to its delivery */
	ARGS,
	N_FIELDS = ARGS + TR_MAX_SPAN_ARGS,

	/* The scheduler's kinds have a waker, and no name, track or arguments. */
	WAKER_THREAD = NAME,
	WAKER_CONTEXT = DETAIL,
	WAKER_IRQ_NAME = ARGS,
	WAKER_IRQ,
	WAKER_TIMER,

	/* A softirq has no arguments. */
	AWAY = ARGS,
};

G_STATIC_ASSERT(N_FIELDS <= TR_MAX_RECORD_FIELDS && WAKER_TIMER < N_FIELDS);

/* Below the CPU. */
enum { STATE_MASK = 15, CPU_SHIFT = 4 };
/* Below the priority. */
enum { CUT = 1, HAS_RET = 2, IN_INTERRUPT = 4, FROM_WAKING = 8, PRIO_SHIFT = 4 };
/* Below the waker's CPU, and above that its vector. */
enum { LEVEL_MASK = 7, FORK = 8, WAKER_CPU_SHIFT = 4, SOFTIRQ_SHIFT = 20 };

G_STATIC_ASSERT(TR_N_THREAD_STATES <= STATE_MASK + 1);

static const struct tr_record_format format = { N_FIELDS, 256 };

struct source {
	struct tr_sequence_scan scan;
	unsigned int kind;
	uint64_t id;
	int64_t from_ns;
};

struct tr_span_scan {
	const tr_index *index;
	int64_t to_ns;
	struct tr_span span;
	struct tr_waker waker;
	int64_t id;
	struct source *taken; /* its record has been returned */
	size_t count;
	struct source sources[];
};

/* Spans keep every time that SQL can hold, which is more than lanes do. */
static int64_t time_of(uint64_t ts_ns)
{
	return (int64_t)MIN(ts_ns, INT64_MAX);
}

static bool has_waker(unsigned int kind)
{
	return kind == TR_SPAN_STATE || kind == TR_SPAN_WAKEUP;
}

/* Its id is then mostly its thread's, and is stored as the difference. */
static int64_t get_id_base(unsigned int kind, const struct tr_thread *thread)
{
	return thread && (kind <= TR_SPAN_WAKEUP || tr_kind_has(kind, TR_TRACK_BY_THREAD)) ?
		       thread->tid :
		       0;
}

static int64_t number_of(const struct tr_thread *thread)
{
	return thread ? thread->index + 1 : 0;
}

static void put_waker(int64_t *record, struct tr_names *names, const struct tr_waker *waker)
{
	record[WAKER_THREAD] = number_of(waker->thread);
	record[WAKER_CONTEXT] = waker->level | (waker->fork ? FORK : 0) |
				(int64_t)(uint16_t)(waker->cpu + 1) << WAKER_CPU_SHIFT |
				(int64_t)(uint16_t)(waker->softirq + 1) << SOFTIRQ_SHIFT;
	record[WAKER_IRQ_NAME] = waker->irq_name ? tr_names_add_name(names, waker->irq_name) : 0;
	record[WAKER_IRQ] = (int64_t)waker->irq + 1;
	record[WAKER_TIMER] = (int64_t)waker->timer;
}

static void put_details(int64_t *record, struct tr_names *names, const struct tr_span *span)
{
	const struct tr_track_type *type = tr_span_get_type(span);

	if (type->shape == TR_INSTANTS && span->name)
		record[NAME] = (int64_t)tr_index_write_bytes(names->file, span->name,
							     strlen(span->name) + 1);
	else
		record[NAME] = tr_names_add_name(names, span->name);
	if (type->flags & TR_TRACK_WAITING)
		record[DETAIL] = number_of(span->other);
	else if (type->flags & TR_TRACK_PACED)
		record[DETAIL] = tr_names_add_name(names, span->paced_by);
	else
		record[DETAIL] = span->ret;
	record[TRACK] = span->track ? tr_names_add_track(names, span->track) + 1 : 0;
	for (unsigned int i = 0; i < TR_MAX_SPAN_ARGS && type->args[i].name; i++)
		record[ARGS + i] = span->args ? span->args[i] : -1;
	if (span->kind == TR_SPAN_SOFTIRQ)
		record[AWAY] = (int64_t)span->away_ns;
}

/* A kind leaves out the last fields if it has no use for them. */
static tr_sequence_writer *writer_new(tr_index_writer *file, unsigned int kind)
{
	struct tr_record_format own = format;

	own.fields =
		has_waker(kind) ? WAKER_TIMER + 1 : ARGS + tr_track_type_count_args(tr_kinds[kind]);
	if (kind == TR_SPAN_SOFTIRQ)
		own.fields = AWAY + 1;
	return tr_sequence_writer_new(file, &own, 0);
}

/* Each field is set by itself, which is much faster than clearing the record first. */
void tr_spans_append(struct tr_span_writer *writer, struct tr_names *names,
		     const struct tr_span *span, uint64_t event_ns)
{
	int64_t start_ns = time_of(span->start_ns), end_ns = time_of(span->end_ns);
	int64_t now_ns = MAX(time_of(event_ns), end_ns);
	int64_t record[N_FIELDS];

	writer->rank = now_ns > writer->now_ns ? 0 : writer->rank + 1;
	writer->now_ns = MAX(writer->now_ns, now_ns);
	record[DELIVERED] = writer->now_ns;
	record[LENGTH] = end_ns - start_ns;
	record[THREAD] = number_of(span->thread);
	record[STATE_AND_CPU] = span->state | (span->cpu - TR_NO_CPU) << CPU_SHIFT;
	record[RANK] = writer->rank;
	record[ID] = span->id ^ get_id_base(span->kind, span->thread);
	record[PRIO] = (span->cut ? CUT : 0) | (span->has_ret ? HAS_RET : 0) |
		       (span->in_interrupt ? IN_INTERRUPT : 0) |
		       (span->from_waking ? FROM_WAKING : 0) | (uint16_t)span->prio << PRIO_SHIFT;
	record[ROW_AND_DEPTH] = (int64_t)span->row << 16 | span->depth;
	record[DELAY] = writer->now_ns - end_ns;
	record[NAME] = record[DETAIL] = record[TRACK] = 0;
	record[WAKER_IRQ_NAME] = record[WAKER_IRQ] = record[WAKER_TIMER] = 0;
	if (span->kind > TR_SPAN_WAKEUP)
		put_details(record, names, span);
	else if (has_waker(span->kind) && span->waker)
		put_waker(record, names, span->waker);

	if (!writer->kinds[span->kind])
		writer->kinds[span->kind] = writer_new(names->file, span->kind);
	tr_sequence_append(writer->kinds[span->kind], record,
			   &(struct tr_weight){ .peak = -start_ns });
}

uint64_t tr_index_count_spans(const tr_index *index, unsigned int kind)
{
	return index->layout->spans[kind].count;
}

/* Moves to the next record that touches the range. */
static bool advance(const tr_span_scan *scan, struct source *source)
{
	struct tr_sequence_scan *records = &source->scan;
	const int64_t *record = records->record;

	for (;;) {
		int64_t end_ns;

		if (!records->left) {
			tr_sequence_seek(records, records->view,
					 tr_sequence_find_peak(records->view, records->chunk + 1,
							       -scan->to_ns));
			source->id = records->chunk * format.chunk_records;
		}
		if (!tr_sequence_next(records))
			return false;
		source->id++;
		end_ns = record[DELIVERED] - record[DELAY];
		if (end_ns >= source->from_ns && end_ns - record[LENGTH] <= scan->to_ns)
			return true;
	}
}

static tr_span_scan *scan_new(const tr_index *index, uint64_t kinds, uint64_t whole_kinds,
			      uint64_t from_ns, uint64_t to_ns)
{
	tr_span_scan *scan =
		g_malloc(sizeof(*scan) + __builtin_popcountll(kinds) * sizeof(struct source));

	*scan = (tr_span_scan){ index, time_of(to_ns), .count = 0 };
	for (; kinds; kinds &= kinds - 1) {
		struct source *source = &scan->sources[scan->count];
		unsigned int kind = __builtin_ctzll(kinds);
		struct tr_sequence_view view = { index->file, &index->layout->spans[kind],
						 &format };

		source->kind = kind;
		source->from_ns = whole_kinds & TR_BIT(kind) ? 0 : time_of(from_ns);
		tr_sequence_seek(&source->scan, view,
				 tr_sequence_find_chunk(view, source->from_ns - 1));
		source->id = source->scan.chunk * format.chunk_records;
		scan->count += advance(scan, source);
	}
	return scan;
}

tr_span_scan *tr_span_scan_new(const tr_index *index, uint64_t kinds, uint64_t from_ns,
			       uint64_t to_ns)
{
	return scan_new(index, kinds, 0, from_ns, to_ns);
}

tr_span_scan *tr_span_scan_new_with_counters(const tr_index *index, uint64_t kinds,
					     uint64_t from_ns, uint64_t to_ns)
{
	return scan_new(index, kinds, tr_kinds_of_shape(TR_COUNTER), from_ns, to_ns);
}

void tr_span_scan_free(tr_span_scan *scan)
{
	g_free(scan);
}

static const struct tr_thread *thread_of(const tr_span_scan *scan, int64_t number)
{
	return number ? tr_threads_get(scan->index->facts.threads, number - 1) : NULL;
}

static void take_waker(tr_span_scan *scan, const int64_t *record)
{
	int64_t context = record[WAKER_CONTEXT];

	scan->waker = (struct tr_waker){
		.thread = thread_of(scan, record[WAKER_THREAD]),
		.irq_name = tr_index_get_string(scan->index, record[WAKER_IRQ_NAME]),
		.timer = record[WAKER_TIMER],
		.irq = (int32_t)(record[WAKER_IRQ] - 1),
		.softirq = (int16_t)((context >> SOFTIRQ_SHIFT) - 1),
		.cpu = (int16_t)((context >> WAKER_CPU_SHIFT) - 1),
		.level = context & LEVEL_MASK,
		.fork = context & FORK,
	};
	scan->span.waker = &scan->waker;
}

static void take_details(tr_span_scan *scan, const int64_t *record)
{
	struct tr_span *span = &scan->span;
	const struct tr_track_type *type = tr_span_get_type(span);

	if (type->shape == TR_INSTANTS && record[NAME])
		span->name = (const char *)scan->index->file + record[NAME];
	else
		span->name = tr_index_get_string(scan->index, record[NAME]);
	if (type->flags & TR_TRACK_WAITING)
		span->other = thread_of(scan, record[DETAIL]);
	else if (type->flags & TR_TRACK_PACED)
		span->paced_by = tr_index_get_string(scan->index, record[DETAIL]);
	else
		span->ret = record[DETAIL];
	span->track = record[TRACK] ? &scan->index->tracks[record[TRACK] - 1] : NULL;
	if (span->kind == TR_SPAN_SOFTIRQ)
		span->away_ns = record[AWAY];
	else
		span->args = record + ARGS;
}

static const struct tr_span *take(tr_span_scan *scan, struct source *source)
{
	const int64_t *record = source->scan.record;
	const struct tr_thread *thread = thread_of(scan, record[THREAD]);
	int64_t end_ns = record[DELIVERED] - record[DELAY];

	scan->span = (struct tr_span){
		.start_ns = end_ns - record[LENGTH],
		.end_ns = end_ns,
		.thread = thread,
		.id = record[ID] ^ get_id_base(source->kind, thread),
		.cpu = (int16_t)((record[STATE_AND_CPU] >> CPU_SHIFT) + TR_NO_CPU),
		.prio = (int16_t)(record[PRIO] >> PRIO_SHIFT),
		.depth = (uint16_t)record[ROW_AND_DEPTH],
		.row = record[ROW_AND_DEPTH] >> 16,
		.kind = source->kind,
		.state = record[STATE_AND_CPU] & STATE_MASK,
		.cut = record[PRIO] & CUT,
		.has_ret = record[PRIO] & HAS_RET,
		.in_interrupt = record[PRIO] & IN_INTERRUPT,
		.from_waking = record[PRIO] & FROM_WAKING,
	};
	if (source->kind > TR_SPAN_WAKEUP)
		take_details(scan, record);
	else if (record[WAKER_CONTEXT])
		take_waker(scan, record);
	scan->id = (int64_t)source->id * TR_MAX_TRACK_TYPES + source->kind;
	scan->taken = source;
	return &scan->span;
}

static bool is_earlier(const struct source *a, const struct source *b)
{
	const int64_t *x = a->scan.record, *y = b->scan.record;

	return x[DELIVERED] != y[DELIVERED] ? x[DELIVERED] < y[DELIVERED] : x[RANK] < y[RANK];
}

const struct tr_span *tr_span_scan_next_until(tr_span_scan *scan, uint64_t ts_ns)
{
	struct source *taken = g_steal_pointer(&scan->taken), *first = scan->sources;

	if (taken && !advance(scan, taken))
		*taken = scan->sources[--scan->count];
	if (!scan->count)
		return NULL;

	for (size_t i = 1; i < scan->count; i++) {
		if (is_earlier(&scan->sources[i], first))
			first = &scan->sources[i];
	}
	return (uint64_t)first->scan.record[DELIVERED] <= ts_ns ? take(scan, first) : NULL;
}

const struct tr_span *tr_span_scan_next(tr_span_scan *scan)
{
	return tr_span_scan_next_until(scan, UINT64_MAX);
}

int64_t tr_span_scan_get_id(const tr_span_scan *scan)
{
	return scan->id;
}
