/* SPDX-License-Identifier: MIT */
/*
 * The tracker and the helpers of modules. The events are a list in memory, and the only module is
 * the one here, which does what each event tells it to.
 */
#include "analysis/module.h"
#include "trace/format.h"
#include "trace/user-loss.h"

#include <inttypes.h>

extern const struct tr_track_type tr_track_type_section, tr_track_type_workqueue;

#define NESTED (&tr_track_type_section)
#define FLAT (&tr_track_type_workqueue)

enum action { BEGIN, END, CUT, DROP };

struct order {
	enum action action;
	const struct tr_track_type *type;
	const char *name;
	uint64_t key;
	const char *track; /* NULL for the thread's */
};

static struct {
	GArray *events;
	size_t read, batch_size;
	GPtrArray *orders;
	const struct tr_event_type *type;
	unsigned int starts, cuts, clears, refused;
} scene;

static void on_order(struct tr_pass *pass, const struct tr_field *args)
{
	static void (*const closers[])(struct tr_pass *, struct tr_slice *) = {
		[END] = tr_slice_end, [CUT] = tr_slice_cut, [DROP] = tr_slice_drop
	};
	const struct order *order = pass->event->raw;
	struct tr_span span = { .name = order->name };

	if (order->track)
		span.track = tr_pass_get_track(pass, order->type, TR_NO_TID, order->track);
	if (order->action == BEGIN)
		scene.refused += !tr_slice_begin(pass, order->type, order->key, span);
	else if (order->track)
		closers[order->action](pass, tr_slice_find_on(pass, span.track, order->key));
	else
		closers[order->action](pass,
				       tr_slice_find(pass, order->type, pass->thread, order->key));
}

static void on_start(struct tr_pass *pass)
{
	scene.starts++;
}

static void on_cut(struct tr_pass *pass, int cpu, uint64_t ts_ns)
{
	scene.cuts++;
}

static void on_clear(struct tr_pass *pass)
{
	scene.clears++;
}

static const struct tr_module obedient = {
	.wants = (const struct tr_want[]){ { .kind = TR_EVENT_USER, .handle = on_order }, { 0 } },
	.start = on_start,
	.cut = on_cut,
	.clear = on_clear,
};

/* The linker takes this in place of the library's table. */
extern const struct tr_module *const tr_modules[];
const struct tr_module *const tr_modules[] = { &obedient, NULL };

static void *scene_open(struct tr_trace *trace, struct tr_trace_info *info,
			const struct tr_wait *wait, GError **error)
{
	scene.type = tr_trace_add_type(trace, "test", "event", TR_EVENT_OTHER, NULL);
	return &scene;
}

static void *scene_start(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error)
{
	return reader;
}

static int scene_read(void *stream, struct tr_event *events, int capacity, GError **error)
{
	size_t count = MIN(scene.events->len - scene.read, MIN(scene.batch_size, (size_t)capacity));

	for (size_t i = 0; i < count; i++)
		events[i] = g_array_index(scene.events, struct tr_event, scene.read++);
	return (int)count;
}

static void release(void *data)
{
}

static const struct tr_format scene_format = {
	.name = "scene",
	.open = scene_open,
	.close = release,
	.start = scene_start,
	.read = scene_read,
	.stop = release,
};

struct fixture {
	struct tr_trace *trace;
	struct tr_cursor *cursor;
	struct tr_tracker *tracker;
	GString *log;
};

static void set_up(struct fixture *f, const void *data)
{
	memset(&scene, 0, sizeof(scene));
	scene.events = g_array_new(false, false, sizeof(struct tr_event));
	scene.orders = g_ptr_array_new_with_free_func(g_free);
	scene.batch_size = SIZE_MAX;
	f->trace = tr_trace_open_as(&scene_format, "scene", 0, NULL, NULL);
	f->cursor = tr_cursor_new(f->trace, 0, NULL, NULL);
	f->tracker = tr_tracker_new(f->trace, NULL);
	f->log = g_string_new(NULL);
}

static void tear_down(struct fixture *f, const void *data)
{
	tr_tracker_free(f->tracker);
	g_assert_cmpuint(scene.clears, ==, scene.starts);
	tr_cursor_free(f->cursor);
	tr_trace_unref(f->trace);
	g_string_free(f->log, true);
	g_ptr_array_unref(scene.orders);
	g_array_unref(scene.events);
}

static struct tr_event *add(enum tr_kind kind, uint64_t ts_ns, int cpu, int32_t tid)
{
	struct tr_event event;

	tr_event_init_derived(&event, kind, ts_ns, cpu);
	event.type = kind == TR_EVENT_GAP ? &tr_type_derived : scene.type;
	event.tid = tid;
	g_array_append_val(scene.events, event);
	return &g_array_index(scene.events, struct tr_event, scene.events->len - 1);
}

static void add_switch(uint64_t ts_ns, int cpu, int32_t prev, int32_t next)
{
	add(TR_EVENT_SWITCH, ts_ns, cpu, prev)->sw = (struct tr_switch){
		.prev_tid = prev, .next_tid = next, .prev_state = TR_STATE_SLEEPING
	};
}

static void add_gap(uint64_t from_ns, uint64_t to_ns, int cpu, const char *cause)
{
	add(TR_EVENT_GAP, from_ns, cpu, TR_NO_TID)->gap = (struct tr_gap){ to_ns, 1, cause };
}

/* Thread 7 runs on CPU 0, and the others on CPU 1. */
static void add_order(uint64_t ts_ns, int32_t tid, struct order order)
{
	struct order *kept = g_memdup2(&order, sizeof(order));

	g_ptr_array_add(scene.orders, kept);
	add(TR_EVENT_USER, ts_ns, tid != 7, tid)->raw = kept;
}

#define ORDER(ts_ns, tid, ...) add_order(ts_ns, tid, (struct order){ .action = __VA_ARGS__ })

/* "name 1-5 row 1 self 2 cut; ", without what is 0 or says nothing. */
static void log_span(void *log, const struct tr_span *span)
{
	if (span->kind == TR_SPAN_CPU)
		g_string_append_printf(log, "thread%d", span->thread->tid);
	else
		g_string_append(log, span->name);
	g_string_append_printf(log, " %" PRIu64 "-%" PRIu64, span->start_ns, span->end_ns);
	if (span->row)
		g_string_append_printf(log, " row %u", span->row);
	if (tr_span_get_type(span) == NESTED && !span->cut &&
	    span->self_ns != span->end_ns - span->start_ns)
		g_string_append_printf(log, " self %" PRIu64, span->self_ns);
	g_string_append(log, span->cut ? " cut; " : "; ");
}

static void log_begin(void *log, const struct tr_span *span)
{
	g_string_append_printf(log, "begin %s; ", span->name);
}

static void log_event(void *log, struct tr_cursor *cursor, const struct tr_event *event,
		      const struct tr_thread *thread)
{
	g_string_append_printf(log, "event of %d; ", thread->tid);
}

static struct tr_sink slice_sink(GString *log)
{
	return (struct tr_sink){ .data = log,
				 .spans = TR_BIT(tr_track_type_get_kind(NESTED)) |
					  TR_BIT(tr_track_type_get_kind(FLAT)),
				 .all_cut_spans = true,
				 .span = log_span };
}

static const char *run_with(struct fixture *f, struct tr_sink sink)
{
	tr_tracker_add_sink(f->tracker, &sink);
	g_assert_true(tr_tracker_run(f->tracker, f->cursor, NULL));
	return f->log->str;
}

static const char *run(struct fixture *f)
{
	return run_with(f, slice_sink(f->log));
}

static void feed_one_batch(struct fixture *f)
{
	struct tr_batch batch;

	g_assert_true(tr_cursor_next(f->cursor, &batch, NULL));
	g_assert_true(tr_tracker_feed(f->tracker, f->cursor, &batch, NULL));
}

static void test_a_span_comes_with_the_batch_that_ends_it(struct fixture *f, const void *data)
{
	struct tr_sink sink = slice_sink(f->log);

	ORDER(1, 7, BEGIN, NESTED, "a");
	ORDER(4, 7, END, NESTED);
	scene.batch_size = 1;
	tr_tracker_add_sink(f->tracker, &sink);
	feed_one_batch(f);
	g_assert_cmpstr(f->log->str, ==, "");
	feed_one_batch(f);
	g_assert_cmpstr(f->log->str, ==, "a 1-4; ");
	tr_tracker_finish(f->tracker, f->cursor);
	g_assert_cmpstr(f->log->str, ==, "a 1-4; ");
	g_assert_cmpuint(tr_tracker_get_facts(f->tracker)->events, ==, 2);
}

static void test_a_flush_leaves_everything_open(struct fixture *f, const void *data)
{
	g_autoptr(GString) shown = g_string_new(NULL);
	struct tr_sink sink = slice_sink(f->log);

	ORDER(1, 7, BEGIN, NESTED, "a");
	ORDER(2, 7, BEGIN, FLAT, "b", .track = "disk");
	add(TR_EVENT_OTHER, 3, 0, 7);
	ORDER(8, 7, END, NESTED);
	ORDER(9, 8, END, FLAT, .track = "disk");
	scene.batch_size = 3;
	tr_tracker_add_sink(f->tracker, &sink);
	feed_one_batch(f);
	tr_tracker_flush(f->tracker, log_span, shown);
	g_assert_cmpstr(shown->str, ==, "a 1-3 cut; b 2-3 cut; ");
	feed_one_batch(f);
	g_assert_cmpstr(f->log->str, ==, "a 1-8; b 2-9; ");
}

static void test_each_sink_gets_what_it_asks_for(struct fixture *f, const void *data)
{
	g_autoptr(GString) cpus = g_string_new(NULL), whole = g_string_new(NULL);
	struct tr_sink only_whole = slice_sink(whole), all = slice_sink(f->log);

	add_switch(1, 0, 0, 7);
	ORDER(2, 7, BEGIN, NESTED, "a");
	ORDER(3, 7, END, NESTED);
	ORDER(4, 7, BEGIN, NESTED, "b");
	add_switch(5, 0, 7, 8);
	add(TR_EVENT_OTHER, 6, 0, 8);
	only_whole.all_cut_spans = false;
	tr_tracker_add_sink(f->tracker, &only_whole);
	tr_tracker_add_sink(
		f->tracker,
		&(struct tr_sink){ .data = cpus, .spans = TR_BIT(TR_SPAN_CPU), .span = log_span });
	all.begin = log_begin;
	g_assert_cmpstr(run_with(f, all), ==, "begin a; a 2-3; begin b; b 4-6 cut; ");
	g_assert_cmpstr(whole->str, ==, "a 2-3; ");
	g_assert_cmpstr(cpus->str, ==, "thread7 1-5; thread8 5-6 cut; ");
}

static void test_an_event_follows_the_spans_that_it_ends(struct fixture *f, const void *data)
{
	struct tr_sink sink = slice_sink(f->log);

	add_switch(1, 1, 0, 8);
	ORDER(2, TR_NO_TID, BEGIN, NESTED, "a");
	ORDER(3, TR_NO_TID, END, NESTED);
	sink.events = TR_BIT(TR_EVENT_USER);
	sink.event = log_event;
	g_assert_cmpstr(run_with(f, sink), ==, "event of 8; a 2-3; event of 8; ");
}

static bool until_5(void *data, struct tr_cursor *cursor, const struct tr_batch *batch)
{
	return batch->events->ts_ns < 5;
}

static void test_a_sink_can_end_the_pass(struct fixture *f, const void *data)
{
	struct tr_sink sink = slice_sink(f->log);

	ORDER(1, 7, BEGIN, NESTED, "a");
	add(TR_EVENT_OTHER, 4, 0, 7);
	ORDER(9, 7, END, NESTED);
	scene.batch_size = 1;
	sink.batch = until_5;
	g_assert_cmpstr(run_with(f, sink), ==, "a 1-4 cut; ");
}

static void test_a_module_without_events_is_never_called(struct fixture *f, const void *data)
{
	add_switch(1, 0, 0, 7);
	add_gap(2, 3, 0, "overwritten");
	add_switch(4, 0, 7, 0);
	g_assert_cmpstr(run(f), ==, "");
	g_assert_cmpuint(scene.starts + scene.cuts, ==, 0);
}

static void test_nested_slices_have_self_time(struct fixture *f, const void *data)
{
	ORDER(1, 7, BEGIN, NESTED, "a", 1);
	ORDER(2, 7, BEGIN, NESTED, "b", 2);
	ORDER(3, 8, BEGIN, NESTED, "elsewhere", 2);
	ORDER(5, 7, END, NESTED, .key = 2);
	ORDER(6, 8, END, NESTED, .key = 2);
	ORDER(7, 7, BEGIN, NESTED, "c", 3);
	ORDER(9, 7, END, NESTED, .key = 1);
	g_assert_cmpstr(run(f), ==, "b 2-5 row 1; elsewhere 3-6; c 7-9 row 1 cut; a 1-9 self 3; ");
}

static void test_too_deep_a_nest_is_cut(struct fixture *f, const void *data)
{
	struct tr_sink sink = slice_sink(f->log);

	for (uint64_t depth = 0; depth <= TR_MAX_DEPTH; depth++)
		ORDER(1 + depth, 7, BEGIN, NESTED, depth < TR_MAX_DEPTH ? "old" : "new");
	ORDER(2000, 7, END, NESTED);
	ORDER(2001, 7, END, NESTED);
	sink.all_cut_spans = false;
	g_assert_cmpstr(run_with(f, sink), ==, "new 1025-2000; ");
}

static void test_slices_that_overlap_get_rows(struct fixture *f, const void *track)
{
	ORDER(1, 7, BEGIN, FLAT, "a", 1, track);
	ORDER(2, 7, BEGIN, FLAT, "b", 2, track);
	ORDER(3, 7, END, FLAT, NULL, 1, track);
	ORDER(4, 7, BEGIN, FLAT, "c", 3, track);
	ORDER(5, 7, END, FLAT, NULL, 99, track);
	ORDER(6, 7, END, FLAT, NULL, 2, track);
	ORDER(7, 7, END, FLAT, NULL, 3, track);
	g_assert_cmpstr(run(f), ==, "a 1-3; b 2-6 row 1; c 4-7; ");
}

static void test_only_a_sink_of_begins_hears_of_a_drop(struct fixture *f, const void *data)
{
	g_autoptr(GString) plain = g_string_new(NULL);
	struct tr_sink without = slice_sink(plain), with = slice_sink(f->log);

	ORDER(1, 7, BEGIN, FLAT, "dropped");
	ORDER(2, 7, DROP, FLAT);
	ORDER(3, 7, BEGIN, FLAT, "replaced", .track = "disk");
	ORDER(4, 7, BEGIN, FLAT, "short", .track = "disk");
	ORDER(5, 7, CUT, FLAT, .track = "disk");
	tr_tracker_add_sink(f->tracker, &without);
	with.begin = log_begin;
	g_assert_cmpstr(
		run_with(f, with), ==,
		"begin dropped; dropped 1-1 cut; begin replaced; replaced 3-3 cut; begin short; short 4-5 cut; ");
	g_assert_cmpstr(plain->str, ==, "short 4-5 cut; ");
}

static void test_too_many_open_slices_are_a_fact(struct fixture *f, const void *data)
{
	for (uint64_t key = 0; key <= TR_MAX_OPEN_SLICES; key++)
		ORDER(1, 7, BEGIN, FLAT, "a", key, "disk");
	run_with(f, (struct tr_sink){ 0 });
	g_assert_cmpuint(scene.refused, ==, 1);
	g_assert_cmpuint(tr_tracker_get_facts(f->tracker)->over_limit, ==,
			 TR_BIT(tr_track_type_get_kind(FLAT)));
}

static void test_a_gap_spares_only_a_thread_on_a_sound_cpu(struct fixture *f, const void *data)
{
	add_switch(1, 0, 0, 7);
	add_switch(1, 1, 0, 9);
	ORDER(2, 9, BEGIN, NESTED, "asleep");
	add_switch(3, 1, 9, 8);
	ORDER(4, 7, BEGIN, NESTED, "blind");
	ORDER(4, 8, BEGIN, NESTED, "sound");
	ORDER(4, 8, BEGIN, FLAT, "shared", .track = "disk");
	add_gap(5, 10, 0, "overwritten");
	ORDER(11, 7, END, NESTED);
	ORDER(12, 8, END, NESTED);
	ORDER(13, 8, END, FLAT, .track = "disk");
	ORDER(14, 9, END, NESTED);
	run(f);
	g_assert_nonnull(strstr(f->log->str, "asleep 2-5 cut; "));
	g_assert_nonnull(strstr(f->log->str, "blind 4-5 cut; "));
	g_assert_nonnull(strstr(f->log->str, "shared 4-5 cut; "));
	g_assert_true(g_str_has_suffix(f->log->str, " cut; sound 4-12; "));
}

static void test_nothing_begins_where_its_end_could_be_lost(struct fixture *f, const void *data)
{
	add_switch(1, 1, 0, 8);
	add_gap(2, 10, 0, "overwritten");
	ORDER(3, 8, BEGIN, FLAT, "shared", .track = "disk");
	ORDER(4, 8, BEGIN, NESTED, "leaves");
	add_switch(5, 1, 8, 0);
	add_switch(11, 1, 0, 8);
	ORDER(12, 8, END, NESTED);
	ORDER(13, 8, END, FLAT, .track = "disk");
	g_assert_cmpstr(run(f), ==, "leaves 4-5 cut; ");
	g_assert_cmpuint(scene.refused, ==, 1);
}

static void test_lost_user_events_cut_only_their_kinds(struct fixture *f, const void *data)
{
	ORDER(1, 7, BEGIN, NESTED, "user");
	ORDER(1, 7, BEGIN, FLAT, "kernel");
	add_gap(2, 5, 0, TR_USER_CAUSE "discarded");
	ORDER(3, 7, BEGIN, NESTED, "inside");
	ORDER(6, 7, END, NESTED);
	ORDER(7, 7, END, FLAT);
	g_assert_cmpstr(run(f), ==, "user 1-2 cut; kernel 1-7; ");
}

static void add_test(const char *name, void (*test)(struct fixture *f, const void *data),
		     const void *data)
{
	g_autofree char *path = g_strdelimit(g_strconcat("/tracker/", name, NULL), "_", '-');

	g_test_add(path, struct fixture, data, set_up, test, tear_down);
}

#define ADD(name) add_test(#name, test_##name, NULL)

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	ADD(a_span_comes_with_the_batch_that_ends_it);
	ADD(a_flush_leaves_everything_open);
	ADD(each_sink_gets_what_it_asks_for);
	ADD(an_event_follows_the_spans_that_it_ends);
	ADD(a_sink_can_end_the_pass);
	ADD(a_module_without_events_is_never_called);
	ADD(nested_slices_have_self_time);
	ADD(too_deep_a_nest_is_cut);
	ADD(slices_that_overlap_get_rows);
	add_test("so-do-those-of-a-named-track", test_slices_that_overlap_get_rows, "disk");
	ADD(only_a_sink_of_begins_hears_of_a_drop);
	ADD(too_many_open_slices_are_a_fact);
	ADD(a_gap_spares_only_a_thread_on_a_sound_cpu);
	ADD(nothing_begins_where_its_end_could_be_lost);
	ADD(lost_user_events_cut_only_their_kinds);
	return g_test_run();
}
