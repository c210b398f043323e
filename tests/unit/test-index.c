/* SPDX-License-Identifier: MIT */
/* The parts of an index against plain models, and a whole index against the tracker. */
#include "index/moments.h"
#include "index/names.h"
#include "index/spans.h"

#include <inttypes.h>
#include <unistd.h>

#define CHUNK 4
#define PAGE (CHUNK * TR_PAGE_CHUNKS)
#define FIELDS TR_MAX_RECORD_FIELDS

struct fixture {
	int fd;
	tr_index_writer *writer;
	GMappedFile *mapping;
	GRand *dice;
};

static void set_up(struct fixture *f, const void *data)
{
	g_autofree char *path = NULL;

	f->fd = g_file_open_tmp(NULL, &path, NULL);
	unlink(path);
	f->writer = tr_index_writer_new(f->fd);
	f->dice = g_rand_new_with_seed(1);
}

static void tear_down(struct fixture *f, const void *data)
{
	g_clear_pointer(&f->mapping, g_mapped_file_unref);
	tr_index_writer_free(f->writer);
	g_rand_free(f->dice);
	close(f->fd);
}

static const uint8_t *finish(struct fixture *f)
{
	tr_index_write_bytes(f->writer, "layout", 6);
	tr_index_writer_finish(f->writer);
	g_assert_true(tr_index_file_is_sound(f->fd, NULL));
	f->mapping = g_mapped_file_new_from_fd(f->fd, false, NULL);
	return (const uint8_t *)g_mapped_file_get_contents(f->mapping);
}

static int roll(struct fixture *f, int sides)
{
	return g_rand_int_range(f->dice, 0, sides);
}

/* At the edge of some length, of either sign. */
static int64_t roll_extreme(struct fixture *f)
{
	uint64_t number = ((uint64_t)1 << roll(f, 64)) + roll(f, 3) - 1;

	return roll(f, 2) ? 0 : (int64_t)(roll(f, 2) ? number : -number);
}

struct entry {
	int64_t record[FIELDS];
	struct tr_weight weight;
};

static void check_searches(struct tr_sequence_view view, const struct entry *model, size_t count)
{
	uint64_t chunks = tr_sequence_count_chunks(view);
	struct tr_sequence_scan scan;

	for (size_t i = 0; i < count * 3; i++) {
		int64_t ts_ns = model[i / 3].record[0] + (int)(i % 3) - 1;
		size_t first = 0;

		while (first < count && model[first].record[0] < ts_ns)
			first++;
		g_assert_cmpint(tr_sequence_find(&scan, view, ts_ns), ==, first < count);
		if (first < count)
			g_assert_cmpmem(scan.record, sizeof(scan.record), model[first].record,
					sizeof(scan.record));
	}
	for (size_t i = 0; i < count; i++) {
		size_t from = i / CHUNK, found = from * CHUNK;
		int64_t peak = model[i * 7 % count].weight.peak;

		while (found < count && model[found].weight.peak < peak)
			found++;
		g_assert_cmpuint(tr_sequence_find_peak(view, from, peak), ==,
				 found < count ? found / CHUNK : chunks);
	}
}

static void check_weights(struct tr_sequence_view view, const struct entry *model, size_t count)
{
	uint64_t chunks = tr_sequence_count_chunks(view);

	for (uint64_t first = 0; first < chunks; first++) {
		struct tr_weight sum = TR_NO_WEIGHT;

		for (uint64_t last = first + 1; last <= chunks; last++) {
			struct tr_weight got = tr_sequence_weigh(view, first, last);

			for (size_t i = (last - 1) * CHUNK; i < MIN(last * CHUNK, count); i++)
				tr_weight_add(&sum, model[i].weight);
			g_assert_cmpmem(&got, sizeof(got), &sum, sizeof(sum));
		}
	}
}

static void test_sequence(struct fixture *f, const void *data)
{
	static const struct tr_record_format format = { FIELDS, CHUNK };
	size_t count = GPOINTER_TO_SIZE(data);
	g_autofree struct entry *model = g_new(struct entry, count);
	tr_sequence_writer *writer = tr_sequence_writer_new(f->writer, &format, 0);
	struct tr_sequence sequence;
	struct tr_sequence_view view = { NULL, &sequence, &format };
	struct tr_sequence_scan scan;
	int64_t now_ns = 0;

	for (size_t i = 0; i < count; i++) {
		now_ns += i == count / 2 ? INT64_MAX - 1000000 : roll(f, 3) * roll(f, 3);
		model[i].record[0] = now_ns;
		for (int field = 1; field < FIELDS; field++)
			model[i].record[field] = roll_extreme(f);
		model[i].weight = (struct tr_weight){ roll(f, 9), roll(f, 300) - 150, i };
		tr_sequence_append(writer, model[i].record, &model[i].weight);
	}
	sequence = tr_sequence_finish(&writer);
	view.file = finish(f);

	tr_sequence_seek(&scan, view, 0);
	for (size_t i = 0; i < count; i++) {
		g_assert_true(tr_sequence_next(&scan));
		g_assert_cmpmem(scan.record, sizeof(scan.record), model[i].record,
				sizeof(scan.record));
	}
	g_assert_false(tr_sequence_next(&scan));
	g_assert_false(tr_sequence_find(&scan, view, INT64_MAX));
	check_searches(view, model, count);
	check_weights(view, model, count);
}

static char *interval_text_new(struct tr_interval in)
{
	return g_strdup_printf("%" PRId64 "-%" PRId64 " %u %u %u %d %d %u", in.start_ns, in.end_ns,
			       in.actor, in.stack, in.call, in.cpu, in.prio, in.activity);
}

/* Some are empty, some leave a hole, and some step back into what the lane covers. */
static void fill_lane(struct fixture *f, struct tr_lane_writer *writer, int64_t end_ns,
		      GArray *model)
{
	while (model->len < 2500) {
		int64_t start_ns = end_ns + (roll(f, 4) ? 0 : roll(f, 60) - 30);
		struct tr_interval in = { start_ns,
					  start_ns + roll(f, 100),
					  .actor = g_rand_int(f->dice),
					  .stack = roll(f, 2) ? UINT32_MAX : 0,
					  .call = roll(f, 3),
					  .cpu = roll(f, TR_MAX_CPUS + 1) - 1,
					  .prio = roll(f, 4) ? roll(f, 5) - 1 : TR_NO_PRIO,
					  .activity = roll(f, TR_N_ACTIVITIES) };
		struct tr_interval hole = { end_ns, start_ns, .cpu = TR_NO_CPU, .prio = TR_NO_PRIO,
					    .activity = TR_ACTIVITY_UNKNOWN };

		tr_lane_append(writer, f->writer, in, TR_ACTIVITY_UNKNOWN);
		in.start_ns = model->len ? MAX(start_ns, end_ns) : start_ns;
		if (in.end_ns <= in.start_ns)
			continue;
		if (model->len && start_ns > end_ns)
			g_array_append_val(model, hole);
		g_array_append_val(model, in);
		end_ns = in.end_ns;
	}
}

static void check_range(tr_lane_reader *reader, const struct tr_lane *lane, const GArray *model,
			int64_t from_ns, int64_t to_ns)
{
	struct tr_lane_summary want = { 0 }, got;
	int64_t busy_ns = 0, longest_ns = 0;
	uint64_t first = 0, last = 0;
	struct tr_interval at;
	bool is_held = false;

	for (unsigned int i = 0; i < model->len; i++) {
		struct tr_interval in = g_array_index(model, struct tr_interval, i);
		int64_t ns = in.end_ns - in.start_ns;

		first += in.end_ns <= from_ns;
		last += in.end_ns <= to_ns;
		is_held |= in.start_ns <= from_ns && from_ns < in.end_ns;
		if (in.activity == TR_ACTIVITY_RUNNING)
			busy_ns += MAX(MIN(in.end_ns, to_ns) - MAX(in.start_ns, from_ns), 0);
		if (in.end_ns <= from_ns || in.end_ns > to_ns)
			continue;
		want.busy_ns += in.activity == TR_ACTIVITY_RUNNING ? ns : 0;
		if (in.activity != TR_ACTIVITY_NOTHING && ns > longest_ns) {
			want = (struct tr_lane_summary){ want.busy_ns, ns, in.activity, in.actor };
			longest_ns = ns;
		}
	}
	g_assert_cmpuint(tr_lane_find(reader, lane, from_ns), ==, first);
	g_assert_cmpint(tr_lane_get_at(reader, lane, from_ns, &at), ==, is_held);
	g_assert_cmpint(tr_lane_get_busy_ns(reader, lane, from_ns, to_ns), ==, busy_ns);
	got = tr_lane_summarise(reader, lane, first, last);
	g_assert_cmpmem(&got, sizeof(got), &want, sizeof(want));
}

static void test_lane(struct fixture *f, const void *data)
{
	g_autoptr(GArray) model = g_array_new(false, false, sizeof(struct tr_interval));
	int64_t start_ns = data ? INT64_MAX / 2 - 200000 : 100;
	g_autoptr(tr_lane_reader) reader = NULL;
	struct tr_lane_writer writer = { 0 };
	struct tr_lane lane, empty = { 0 };

	fill_lane(f, &writer, start_ns, model);
	lane = tr_lane_finish(&writer);
	reader = tr_lane_reader_new(finish(f));

	g_assert_cmpuint(tr_lane_count(&lane), ==, model->len);
	for (unsigned int i = 0; i < model->len; i++) {
		struct tr_interval in = g_array_index(model, struct tr_interval, i);
		g_autofree char *want = interval_text_new(in);
		g_autofree char *got = interval_text_new(tr_lane_get(reader, &lane, i));

		g_assert_cmpstr(got, ==, want);
		check_range(reader, &lane, model, in.end_ns - roll(f, 2),
			    in.end_ns + roll(f, 1 << roll(f, 19)));
	}
	check_range(reader, &lane, model, 0, INT64_MAX / 2);
	check_range(reader, &empty, g_array_set_size(model, 0), 0, INT64_MAX / 2);
}

static void test_wakeups(struct fixture *f, const void *data)
{
	enum { COUNT = 5000, PERIOD = 100 };
	g_autofree int *lengths = g_new(int, COUNT);
	tr_sequence_writer *writer = NULL;
	struct tr_actor thread;
	tr_index index;

	for (int64_t i = 0; i < COUNT; i++) {
		lengths[i] = 1 + roll(f, PERIOD);
		tr_wakeups_append(&writer, f->writer, i * PERIOD, i * PERIOD + lengths[i]);
	}
	thread.wakeups = tr_sequence_finish(&writer);
	index.file = finish(f);

	for (int64_t end = 0; end <= COUNT; end++) {
		int64_t to_ns = end * PERIOD + roll(f, 2) * roll(f, PERIOD);
		int64_t from_ns = MAX(to_ns - roll(f, 1 << roll(f, 21)), 0);
		struct tr_wakeups want = { 0 };
		struct tr_wakeups got = tr_index_sum_wakeups(&index, &thread, from_ns, to_ns);

		for (int64_t i = 0; i < COUNT; i++) {
			if (i * PERIOD < from_ns || i * PERIOD + lengths[i] > to_ns)
				continue;
			want.count++;
			if (lengths[i] > want.to_ns - want.from_ns)
				want = (struct tr_wakeups){ want.count, i * PERIOD,
							    i * PERIOD + lengths[i] };
		}
		g_assert_cmpmem(&got, sizeof(got), &want, sizeof(want));
	}
}

static uint32_t add_stack(struct tr_names *names, uint32_t inner, const char *symbol)
{
	return tr_names_add_stack(names, inner,
				  &(struct tr_frame){ .symbol = symbol, .kernel = true }, 1);
}

static void test_stacks(struct fixture *f, const void *data)
{
	g_autofree char *inner = g_strnfill(2048, 'x'), *both = g_strconcat(inner, "\nmain", NULL);
	struct tr_names names;
	uint32_t whole, other;

	tr_names_init(&names, f->writer);
	whole = add_stack(&names, add_stack(&names, 0, inner), "main");
	g_assert_cmpuint(tr_names_add_text(&names, both), ==, whole);

	names.stacks = TR_MAX_STACKS;
	other = add_stack(&names, 0, "late");
	g_assert_cmpuint(tr_names_add_text(&names, TR_OTHER_STACKS), ==, other);
	g_assert_cmpuint(add_stack(&names, other, "main"), ==, other);
	g_assert_cmpuint(add_stack(&names, add_stack(&names, 0, inner), "main"), ==, whole);
	tr_names_clear(&names);
}

struct noted_span {
	uint64_t start_ns, end_ns;
	char *text;
};

static int64_t number_of(const struct tr_thread *thread)
{
	return thread ? (int64_t)thread->index : -1;
}

static char *span_text_new(const struct tr_span *span)
{
	const struct tr_track_type *type = tr_span_get_type(span);
	const struct tr_waker *waker = span->waker;
	GString *text = g_string_new(type->name);

	g_string_append_printf(text, " %" PRIu64 "-%" PRIu64 " %" PRId64 " %" PRId64 " %s",
			       span->start_ns, span->end_ns, number_of(span->thread), span->id,
			       span->name ?: "-");
	g_string_append_printf(text, " %d %d %u %u %u %d%d%d%d", span->cpu, span->prio, span->depth,
			       span->row, span->state, span->cut, span->has_ret, span->in_interrupt,
			       span->from_waking);
	if (span->track)
		g_string_append_printf(text, " on %s %s %u %d %d", span->track->name,
				       span->track->unit ?: "-", span->track->index,
				       span->track->pid, span->track->cpu);
	if (type->flags & TR_TRACK_WAITING)
		g_string_append_printf(text, " for %" PRId64, number_of(span->other));
	else if (type->flags & TR_TRACK_PACED)
		g_string_append_printf(text, " by %s", span->paced_by ?: "-");
	else if (span->kind > TR_SPAN_WAKEUP)
		g_string_append_printf(text, " = %" PRId64, span->ret);
	else if (span->kind != TR_SPAN_CPU && waker)
		g_string_append_printf(text, " by %" PRId64 " %s %" PRIu64 " %d %d %d %u %d",
				       number_of(waker->thread), waker->irq_name ?: "-",
				       waker->timer, waker->irq, waker->softirq, waker->cpu,
				       waker->level, waker->fork);
	for (unsigned int i = 0; i < tr_track_type_count_args(type); i++)
		g_string_append_printf(text, " %" PRId64, span->args ? span->args[i] : -1);
	return g_string_free(text, false);
}

static void note_span(void *spans, const struct tr_span *span)
{
	struct noted_span noted = { span->start_ns, span->end_ns, span_text_new(span) };

	g_array_append_val((GArray *)spans, noted);
}

static void check_scan(const tr_index *index, const GArray *spans, uint64_t from_ns, uint64_t to_ns)
{
	g_autoptr(tr_span_scan) scan = tr_span_scan_new(index, TR_ALL_KINDS, from_ns, to_ns);

	for (unsigned int i = 0; i < spans->len; i++) {
		const struct noted_span *want = &g_array_index(spans, struct noted_span, i);
		g_autofree char *got = NULL;
		const struct tr_span *span;

		if (want->end_ns < from_ns || want->start_ns > to_ns)
			continue;
		span = tr_span_scan_next(scan);
		got = span ? span_text_new(span) : NULL;
		g_assert_cmpstr(got, ==, want->text);
	}
	g_assert_null(tr_span_scan_next(scan));
}

static void test_spans(const void *path)
{
	g_autoptr(GArray) spans = g_array_new(false, false, sizeof(struct noted_span));
	const struct tr_sink sink = { spans, TR_ALL_KINDS, true, .span = note_span };
	g_autoptr(tr_trace) trace = tr_trace_open(path, 0, NULL, NULL);
	g_autoptr(tr_index) index = tr_index_open_machines(trace, NULL, NULL);
	g_autoptr(tr_cursor) cursor = tr_cursor_new(trace, 0, NULL, NULL);
	g_autoptr(tr_tracker) tracker = tr_tracker_new(trace, &sink);
	const struct noted_span *all;

	g_assert_true(tr_tracker_run(tracker, cursor, NULL));
	all = (const void *)spans->data;
	check_scan(index, spans, 0, UINT64_MAX);
	for (unsigned int i = 0; i < spans->len; i += spans->len / 40 + 1) {
		check_scan(index, spans, all[i].start_ns, all[i].start_ns);
		check_scan(index, spans, all[i].end_ns, all[i].end_ns + 1000000);
	}
	for (unsigned int i = 0; i < spans->len; i++)
		g_free(all[i].text);
	for (unsigned int kind = 0; tr_kinds[kind]; kind++)
		g_test_message("kind %s %" PRIu64, tr_kinds[kind]->name,
			       tr_index_count_spans(index, kind));
}

static void add_test(const char *name, void (*test)(struct fixture *, const void *), size_t number)
{
	g_autofree char *path = g_strdup_printf("/index/%s/%zu", name, number);

	g_test_add(path, struct fixture, GSIZE_TO_POINTER(number), set_up, test, tear_down);
}

/* The arguments are more traces to check, which tests/cli/index/test_index.py makes. */
int main(int argc, char **argv)
{
	static const size_t counts[] = { 0,    1,	 CHUNK,	   CHUNK + 1,	    PAGE - 1,
					 PAGE, PAGE + 1, 2 * PAGE, 3 * PAGE + CHUNK };

	g_autofree char *recorded = g_build_filename(g_getenv("G_TEST_SRCDIR") ?: ".",
						     "tests/data/dat/sched-irq.dat", NULL);

	g_setenv("TRACEREC_INDEX_CACHE_SIZE", "0", true);
	g_test_init(&argc, &argv, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
		add_test("sequence", test_sequence, counts[i]);
	add_test("lane", test_lane, 0);
	add_test("lane", test_lane, 1);
	add_test("wakeups", test_wakeups, 0);
	add_test("stacks", test_stacks, 0);
	g_test_add_data_func("/index/spans/recorded", recorded, test_spans);
	for (int i = 1; i < argc; i++) {
		g_autofree char *name = g_strdup_printf("/index/spans/%d", i);

		g_test_add_data_func(name, argv[i], test_spans);
	}
	return g_test_run();
}
