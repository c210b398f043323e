/* SPDX-License-Identifier: MIT */
/* A cursor over a live source of two machines. The format here is the smallest that works. */
#include "trace/format.h"

/* What the source has been given. */
static struct {
	uint64_t waiting_ns; /* the time of its one unread event, or 0 */
	uint64_t complete_ns;
	bool ended;
	const struct tr_event_type *tick;
	int second_machine;
} source;

static void *live_open(struct tr_trace *trace, struct tr_trace_info *info,
		       const struct tr_wait *wait, GError **error)
{
	g_autofree char *name = g_strdup("camera");

	memset(&source, 0, sizeof(source));
	info->hostname = g_strdup("gateway");
	info->arch = g_strdup("aarch64");
	info->cpus = 4;
	source.tick = tr_trace_add_type(trace, "demo", "tick", TR_EVENT_OTHER, NULL);
	source.second_machine = tr_trace_add_machine(
		trace, (struct tr_machine){ .name = name, .clock = "mono", .cpus = 1 });
	return &source;
}

static void *live_start(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error)
{
	return reader;
}

static int live_read(void *stream, struct tr_event *events, int capacity, GError **error)
{
	if (!source.waiting_ns)
		return source.ended ? 0 : TR_READ_NOT_YET;

	tr_event_init_derived(events, TR_EVENT_OTHER, source.waiting_ns, 0);
	events->type = source.tick;
	events->machine = source.second_machine;
	source.waiting_ns = 0;
	return 1;
}

static uint64_t live_complete_ns(void *stream)
{
	return source.complete_ns;
}

static void live_fields(void *stream, const struct tr_event *event, struct tr_fields *fields)
{
	tr_fields_add_str(fields, "word", tr_str_of("tock"));
	tr_fields_add_uint(fields, "at", event->ts_ns);
}

static void release(void *data)
{
}

static const struct tr_format live = {
	.name = "live",
	.open = live_open,
	.close = release,
	.start = live_start,
	.read = live_read,
	.complete_ns = live_complete_ns,
	.stop = release,
	.fields = live_fields,
};

static struct tr_cursor *follow(uint64_t from_ns)
{
	g_autoptr(tr_trace) trace = tr_trace_open_as(&live, "live", 0, NULL, NULL);

	return tr_cursor_new(trace, from_ns, NULL, NULL);
}

static struct tr_batch next(struct tr_cursor *cursor)
{
	struct tr_batch batch;

	g_assert_true(tr_cursor_next(cursor, &batch, NULL));
	return batch;
}

static void assert_not_yet(struct tr_cursor *cursor, uint64_t complete_ns)
{
	struct tr_batch batch = next(cursor);

	g_assert_true(batch.not_yet);
	g_assert_cmpuint(batch.count, ==, 0);
	g_assert_cmpuint(batch.complete_ns, ==, complete_ns);
}

static void test_nothing_yet_is_not_the_end(void)
{
	g_autoptr(tr_cursor) cursor = follow(0);
	struct tr_batch batch;

	assert_not_yet(cursor, 0);
	source.waiting_ns = 100;
	batch = next(cursor);
	g_assert_false(batch.not_yet);
	g_assert_cmpuint(batch.count, ==, 1);
	g_assert_cmpuint(batch.events->ts_ns, ==, 100);

	source.ended = true;
	batch = next(cursor);
	g_assert_false(batch.not_yet);
	g_assert_cmpuint(batch.count, ==, 0);
}

static void test_the_complete_time_never_goes_back(void)
{
	g_autoptr(tr_cursor) cursor = follow(0);

	source.waiting_ns = 100;
	next(cursor);
	assert_not_yet(cursor, 100);
	source.complete_ns = 500;
	assert_not_yet(cursor, 500);
	source.complete_ns = 400;
	assert_not_yet(cursor, 500);
}

static void test_events_before_the_start_give_nothing_yet(void)
{
	g_autoptr(tr_cursor) cursor = follow(200);

	source.waiting_ns = 100;
	assert_not_yet(cursor, 100);
}

static void test_an_event_names_its_machine(void)
{
	g_autoptr(tr_trace) trace = tr_trace_open_as(&live, "live", 0, NULL, NULL);
	g_autoptr(tr_cursor) cursor = tr_cursor_new(trace, 0, NULL, NULL);
	const GArray *table = tr_trace_get_info(trace)->machines;
	const struct tr_machine *machines = (const void *)table->data;

	g_assert_cmpuint(table->len, ==, 2);
	g_assert_cmpstr(machines[0].name, ==, "gateway");
	g_assert_cmpstr(machines[0].arch, ==, "aarch64");
	g_assert_cmpuint(machines[0].cpus, ==, 4);
	g_assert_null(machines[1].kernel);

	source.waiting_ns = 100;
	g_assert_cmpstr(machines[next(cursor).events->machine].name, ==, "camera");
}

static void test_a_format_without_the_hook_can_be_bound(void)
{
	static const char *const names[] = { "at", "missing", "word", NULL };
	g_autoptr(tr_cursor) cursor = follow(0);
	g_autoptr(tr_binding) binding = tr_binding_new(cursor, source.tick, names);
	struct tr_field values[3];

	source.waiting_ns = 100;
	tr_binding_read(binding, cursor, next(cursor).events, values);
	g_assert_cmpstr(source.tick->kernel_name, ==, "tick");
	g_assert_cmpuint(values[0].u, ==, 100);
	g_assert_null(values[1].name);
	g_assert_cmpuint(values[1].u, ==, 0);
	g_assert_cmpstr(values[2].s, ==, "tock");
}

static void test_a_gap_on_all_cpus_forgets_who_ran(void)
{
	const struct tr_event later = { .kind = TR_EVENT_OTHER, .cpu = 1, .tid = TR_NO_TID };
	struct tr_event gap = { .kind = TR_EVENT_GAP, .cpu = TR_NO_CPU, .tid = TR_NO_TID };
	int32_t running[TR_MAX_CPUS] = { [1] = 7 };

	gap.gap.cause = "user_discarded";
	tr_event_follow_cpu(&gap, running);
	g_assert_cmpint(tr_event_follow_cpu(&later, running), ==, 7);
	gap.gap.cause = "discarded";
	tr_event_follow_cpu(&gap, running);
	g_assert_cmpint(tr_event_follow_cpu(&later, running), ==, TR_NO_TID);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/cursor/not-yet", test_nothing_yet_is_not_the_end);
	g_test_add_func("/cursor/complete-time", test_the_complete_time_never_goes_back);
	g_test_add_func("/cursor/late-start", test_events_before_the_start_give_nothing_yet);
	g_test_add_func("/cursor/machines", test_an_event_names_its_machine);
	g_test_add_func("/cursor/binding", test_a_format_without_the_hook_can_be_bound);
	g_test_add_func("/cursor/gap-on-all", test_a_gap_on_all_cpus_forgets_who_ran);
	return g_test_run();
}
