/*
 * A step forward looks like a time in which nothing happened on any CPU. It counts as a step only
 * where the events on either side speak against such a silence.
 */
#include "trace/dat/lane.h"
#include "trace/dat/steps.h"

#include "base/heap.h"
#include "base/units.h"
#include "trace/ftrace/decode.h"

#define MS UINT64_C(1000000)
#define SILENCE_WHILE_SETTING_NS (100 * MS)
#define SILENCE_WHILE_RUNNING_NS (1000 * MS)
#define SILENCE_IN_ANY_CASE_NS (3600 * (1000 * MS))
#define MAX_STEPS 1000

struct watch {
	struct dat_lane lane;
	struct tr_event next;
	int32_t running; /* as far as the CPU's last event shows */
	int32_t call;	 /* the system call that this event entered, by number, or -1 */
	const char *call_name;
};

struct search {
	struct dat *dat;
	struct ftrace_decoder decoder;
	GPtrArray *heap; /* of struct watch, the earliest first */
	bool has_switches;
};

static bool is_before(const void *a, const void *b)
{
	return ((const struct watch *)a)->lane.ts_ns < ((const struct watch *)b)->lane.ts_ns;
}

/* Damage ends the CPU's part in the search: it is for the cursor to report. */
static bool load(struct search *search, struct watch *watch)
{
	struct dat_lane *lane = &watch->lane;

	return dat_lane_step(lane, true, NULL) == DAT_STEP_RECORD &&
	       ftrace_decode(&search->decoder, lane->record, lane->size, 0, &watch->next);
}

static void pass(struct search *search, struct watch *watch)
{
	const struct tr_event *event = &watch->next;
	bool enters = event->kind == TR_EVENT_SYSCALL_ENTRY;

	search->has_switches |= event->kind == TR_EVENT_SWITCH;
	watch->running = event->kind == TR_EVENT_SWITCH ? event->sw.next_tid : event->tid;
	watch->call = enters ? event->syscall.number : -1;
	watch->call_name = enters ? event->syscall.name : NULL;
}

static bool is_setting_clock(const struct search *search, const struct watch *watch)
{
	const char *name =
		watch->call_name ?: tr_syscall_name(search->dat->info->arch, watch->call);

	return name && (strstr(name, "clock_settime") || strstr(name, "clock_adjtime") ||
			g_str_equal(name, "settimeofday") || g_str_equal(name, "adjtimex"));
}

/* The thread that sets the clock holds its CPU throughout. */
static bool is_step(const struct search *search, uint64_t silence_ns)
{
	for (unsigned int i = 0; i < search->heap->len; i++) {
		const struct watch *watch = search->heap->pdata[i];

		if (is_setting_clock(search, watch) ||
		    (silence_ns >= SILENCE_WHILE_RUNNING_NS && search->has_switches &&
		     watch->running > 0 && watch->running == watch->next.tid))
			return true;
	}
	return silence_ns >= SILENCE_IN_ANY_CASE_NS;
}

static void note_step(struct dat *dat, uint64_t from_ns, uint64_t to_ns)
{
	struct tr_clock_step step = { from_ns, (int64_t)(to_ns - from_ns) };

	g_array_append_val(dat->info->clock_steps, step);
	dat_add_step_gap(dat, TR_NO_CPU, from_ns, to_ns);
	tr_trace_warn(
		dat->trace,
		"the clock seems to have stepped forward by up to %s at %s, where no CPU has an event; nothing is measured across the step",
		tr_duration_text(step.by_ns).s, tr_timestamp_text((int64_t)from_ns).s);
}

static bool merge(struct search *search, const struct tr_wait *wait, GError **error)
{
	GPtrArray *heap = search->heap;
	uint64_t last_ns = 0;

	for (uint64_t count = 0; heap->len && search->dat->info->clock_steps->len < MAX_STEPS;
	     count++) {
		struct watch *watch = heap->pdata[0];
		uint64_t ts_ns = watch->lane.ts_ns;

		if (count && ts_ns - last_ns >= SILENCE_WHILE_SETTING_NS &&
		    is_step(search, ts_ns - last_ns))
			note_step(search->dat, last_ns, ts_ns);
		last_ns = ts_ns;

		pass(search, watch);
		if (load(search, watch))
			tr_heap_sink(heap->pdata, heap->len, 0, is_before);
		else
			tr_heap_pop(heap, is_before);
		if (count % 65536 == 0 && !tr_wait_check(wait, error))
			return false;
	}
	return true;
}

bool dat_find_steps_forward(struct dat *dat, const struct tr_wait *wait, GError **error)
{
	g_autofree struct watch *watches = g_new0(struct watch, dat->sources->len + 1);
	g_autoptr(GPtrArray) heap = g_ptr_array_new();
	struct search search = { .dat = dat, .heap = heap };
	struct tr_inflater inflater = { 0 };
	bool ok;

	ftrace_decoder_init(&search.decoder, &dat->ftrace, dat->info->kernel);
	for (size_t i = 0; i < dat->sources->len; i++) {
		watches[i].call = -1;
		dat_lane_init(&watches[i].lane, dat, dat_source_at(dat, i), &inflater);
		if (load(&search, &watches[i]))
			tr_heap_push(heap, &watches[i], is_before);
	}
	ok = merge(&search, wait, error);

	for (size_t i = 0; i < dat->sources->len; i++)
		dat_lane_clear(&watches[i].lane);
	tr_inflater_clear(&inflater);
	ftrace_decoder_clear(&search.decoder);
	return ok;
}
