/* SPDX-License-Identifier: MIT */
#include "record/job/readings.h"

#include "base/log.h"
#include "trace/merge/align.h"

#include <math.h>
#include <time.h>

#define SCRIPT "src/record/job/clock.sh"
#define CUE "/tracerec-cue"
#define MAX_READINGS 64
#define MAX_FAILURES 2
#define MIN_PAUSE_US G_USEC_PER_SEC
#define MAX_PAUSE_US (30 * G_USEC_PER_SEC)
#define NS_PER_S INT64_C(1000000000)
/* tracefs prints microseconds, and /proc/uptime hundredths of a second. */
#define RESOLUTION_NS 1000
#define UPTIME_STEP_NS 10100000

struct tr_readings {
	tr_session *session;
	const tr_plan *plan;
	tr_journal *journal;
	char *clock; /* NULL if the buffer has whichever the kernel chose */
	char *script;
	struct tr_timed_script timed;
	bool attached;
	int failures;
	int64_t first_us, due_us;
};

static char *clock_new(const tr_plan *plan)
{
	const char *asked = tr_request_get_string(plan->request, "clock");

	if (plan->clock || plan->recorder->clocks)
		return g_strdup(plan->clock ?: plan->recorder->clocks[0]);
	return asked ? g_ascii_strdown(asked, -1) : NULL;
}

tr_readings *tr_readings_new(tr_session *session, const tr_plan *plan, tr_journal *journal)
{
	tr_readings *readings = g_new0(tr_readings, 1);

	readings->session = session;
	readings->plan = plan;
	readings->journal = journal;
	readings->clock = clock_new(plan);
	readings->timed.out = g_string_new(NULL);
	return readings;
}

void tr_readings_free(tr_readings *readings)
{
	if (!readings)
		return;

	tr_session_attach(readings->session, NULL);
	g_string_free(readings->timed.out, true);
	g_free(readings->script);
	g_free(readings->clock);
	g_free(readings);
}

static void prepare(tr_readings *readings, const char *cue)
{
	const tr_plan *plan = readings->plan;
	g_autofree char *call =
		tr_script_new("tr_tell_time %s %s", cue ?: "", readings->clock ?: "");

	tr_session_load(readings->session, SCRIPT);
	g_free(readings->script);
	/* A recorder that can take any clock has a buffer of ftrace. */
	readings->script =
		g_strjoin(" ", call, plan->recorder->clocks ? NULL : plan->marker_file, NULL);
	readings->timed =
		(struct tr_timed_script){ .script = readings->script,
					  .mark = "now ",
					  .cue = cue,
					  .out = g_string_truncate(readings->timed.out, 0) };
}

static int64_t get_time_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static struct tr_clock_readings *get_stored(tr_readings *readings, const char *clock)
{
	tr_manifest *manifest = readings->journal->manifest;
	g_autofree char *boot_id = NULL;

	if (manifest->clock_readings)
		return manifest->clock_readings;

	if (g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot_id, NULL, NULL))
		g_strchomp(boot_id);
	manifest->clock_readings = g_new(struct tr_clock_readings, 1);
	*manifest->clock_readings = (struct tr_clock_readings){
		.clock = g_strdup(clock),
		.host_boot_id = g_steal_pointer(&boot_id),
		.host_wall_offset_ns =
			get_time_ns(CLOCK_REALTIME) - get_time_ns(CLOCK_MONOTONIC_RAW),
		.resolution_ns = RESOLUTION_NS,
		.readings = g_ptr_array_new(),
	};
	return manifest->clock_readings;
}

/* A clock that counts ticks has no decimal point, and is of no use. */
static bool parse_time(const char *text, struct tr_clock_reading *reading)
{
	if (g_str_has_prefix(text, "now at ")) {
		reading->board_ns = g_ascii_strtoll(text + strlen("now at "), NULL, 10);
		return reading->board_ns > 0;
	}
	/* It had shown that time for up to a step. */
	if (g_str_has_prefix(text, "now up "))
		reading->sent_ns -= UPTIME_STEP_NS;
	else if (!g_str_has_prefix(text, "now ts:"))
		return false;
	return memchr(text, '.', strcspn(text, "\n")) &&
	       tr_draft_parse_seconds(text + strlen("now ts:"), &reading->board_ns);
}

static bool parse(tr_readings *readings, struct tr_clock_reading *reading)
{
	const struct tr_timed_script *timed = &readings->timed;
	const char *text = strstr(timed->out->str, timed->mark);
	const char *name = text ? strchr(text, '[') : NULL;
	g_autofree char *clock = name ? g_strndup(name + 1, MIN(strcspn(name + 1, "]"), 32)) : NULL;

	*reading = (struct tr_clock_reading){ NULL, timed->sent_ns, 0, timed->received_ns };
	if (!clock || !timed->received_ns || !parse_time(text, reading) ||
	    (readings->clock &&
	     !tr_clocks_are_same(readings->clock, clock, readings->plan->board->arch)))
		return false;
	/* The top-level buffer gets its old clock back when the recording is over. */
	return g_str_equal(get_stored(readings, clock)->clock, clock);
}

static int64_t round_trip_ns(const struct tr_clock_reading *reading)
{
	return reading->received_ns - reading->sent_ns;
}

/* Drops the worse of two neighbours. Recent ones stay denser, as a full buffer has only the end. */
static void thin_out(GPtrArray *list)
{
	struct tr_clock_reading **all = (struct tr_clock_reading **)list->pdata;
	double closest = INFINITY;
	size_t drop = 1;

	for (size_t i = 1; i + 2 < list->len; i++) {
		double age_ns = (double)(all[list->len - 1]->received_ns - all[i]->received_ns);
		double gap = (double)(all[i + 1]->received_ns - all[i]->received_ns) /
			     (age_ns + 60.0 * NS_PER_S);

		if (gap < closest) {
			closest = gap;
			drop = i + (round_trip_ns(all[i + 1]) > round_trip_ns(all[i]));
		}
	}
	g_free(g_ptr_array_steal_index(list, drop));
}

static void keep(tr_readings *readings, const struct tr_clock_reading *reading)
{
	GPtrArray *list = readings->journal->manifest->clock_readings->readings;

	g_ptr_array_add(list, g_memdup2(reading, sizeof(*reading)));
	if (list->len > MAX_READINGS)
		thin_out(list);
}

static void schedule(tr_readings *readings)
{
	int64_t now_us = g_get_monotonic_time();

	readings->first_us = readings->first_us ?: now_us;
	readings->due_us = now_us + CLAMP(now_us - readings->first_us, MIN_PAUSE_US, MAX_PAUSE_US);
}

bool tr_readings_is_due(const tr_readings *readings)
{
	return readings->failures < MAX_FAILURES && g_get_monotonic_time() >= readings->due_us;
}

bool tr_readings_is_empty(const tr_readings *readings)
{
	return !readings->journal->manifest->clock_readings;
}

/* For `recover`. If the disk is full, the copy finds that out and says what to do. */
static void save(tr_readings *readings)
{
	g_autoptr(GError) error = NULL;

	if (!tr_journal_save(readings->journal, &error))
		tr_log("the clock's readings are not saved yet: %s", error->message);
}

static void collect(tr_readings *readings)
{
	struct tr_clock_reading reading;

	if (!readings->attached || !readings->timed.done)
		return;

	readings->attached = false;
	schedule(readings);
	if (!parse(readings, &reading)) {
		readings->failures++;
		return;
	}
	keep(readings, &reading);
	save(readings);
}

void tr_readings_follow(tr_readings *readings, bool ending)
{
	collect(readings);
	/* From now on, the time that a reading takes would be added to the job's. */
	if (ending && !tr_readings_is_empty(readings)) {
		tr_session_attach(readings->session, NULL);
		readings->attached = false;
	} else if (!readings->attached && tr_readings_is_due(readings)) {
		prepare(readings, NULL);
		tr_session_attach(readings->session, &readings->timed);
		readings->attached = true;
	}
}

void tr_readings_finish(tr_readings *readings)
{
	tr_session_attach(readings->session, NULL);
	collect(readings);
}

/* The quickest way there bounds the offset on one side, and the quickest way back on the other. */
bool tr_readings_take(tr_readings *readings, int count, const struct tr_wait *wait, GError **error)
{
	struct tr_clock_reading there = { 0 }, back = { 0 }, now;
	bool first = tr_readings_is_empty(readings);

	for (int i = 0; i < count; i++) {
		prepare(readings, CUE);
		if (!tr_wait_check(wait, error) ||
		    !tr_session_run_timed(readings->session, &readings->timed, error))
			return false;
		if (!parse(readings, &now))
			break;
		if (!there.received_ns ||
		    now.board_ns - now.sent_ns < there.board_ns - there.sent_ns)
			there = now;
		if (!back.received_ns ||
		    now.received_ns - now.board_ns < back.received_ns - back.board_ns)
			back = now;
	}
	schedule(readings);
	if (!there.received_ns)
		return true;

	keep(readings, there.sent_ns < back.sent_ns ? &there : &back);
	if (there.sent_ns != back.sent_ns)
		keep(readings, there.sent_ns < back.sent_ns ? &back : &there);
	/* Without any, `recover` could not join the board with the others. */
	if (first)
		return tr_journal_save(readings->journal, error);
	save(readings);
	return true;
}

void tr_readings_add_turns(tr_session *session, tr_plan *plan)
{
	tr_session_load(session, SCRIPT);
	tr_plan_add_line(plan, TR_STAGE_SETUP, "tr_await_turn start");
	g_ptr_array_insert(plan->stages[TR_STAGE_COLLECT], 0, g_strdup("tr_await_turn collect"));
}
