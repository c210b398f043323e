/* SPDX-License-Identifier: MIT */
/* The causes of time that a thread spent on a CPU or waiting for one. */
#include "query/why/causes.h"

#include "analysis/labels.h"
#include "index/moments.h"
#include "index/spans.h"

#define MS ((int64_t)1000 * 1000)
/* The kernel's entry and return lie outside the function that is timed as a page fault. */
#define FAULT_OVERHEAD_FACTOR 3
#define MAX_FAULT_OVERHEAD_NS (MS / 2)
#define MIN_THROTTLE_NS (2 * MS)
/* How soon after its share is renewed a throttled thread runs: up to a tick, or another's turn. */
#define UNTHROTTLE_NS (6 * MS)

/* In the kernel's frames, and not in the middle of a word: audio_schedule is no io_schedule. */
static bool mentions(const char *text, const char *const *words)
{
	const char *of_program = text ? strstr(text, "\n\n") : NULL;

	for (; text && *words; words++) {
		for (const char *at = text;
		     (at = strstr(at, *words)) && (!of_program || at < of_program); at++) {
			if (at == text || !g_ascii_isalpha(at[-1]))
				return true;
		}
	}
	return false;
}

enum tr_cause tr_cause_of_stack(const tr_index *index, uint32_t stack)
{
	/* The first that fits counts: a fault can wait for the disk, or reclaim memory. */
	static const struct {
		enum tr_cause cause;
		const char *functions[8];
	} signs[] = {
		{ TR_CAUSE_RECLAIM,
		  { "try_to_free_pages", "try_to_free_mem_cgroup_pages", "try_to_compact_pages",
		    "direct_reclaim", "reclaim_throttle", "mem_cgroup_handle_over_high" } },
		{ TR_CAUSE_DISK,
		  { "io_schedule", "balance_dirty_pages", "wait_for_completion_io" } },
		{ TR_CAUSE_GPU,
		  { "dma_fence_wait", "dma_fence_default_wait", "drm_wait_one_vblank",
		    "drm_wait_vblank", "wait_for_vblanks", "wait_for_flip_done" } },
		{ TR_CAUSE_STOPPED, { "do_freezer_trap", "__refrigerator", "do_signal_stop" } },
		{ TR_CAUSE_SLEEPING, { "do_nanosleep", "msleep", "usleep_range" } },
		{ TR_CAUSE_PAGE_FAULTS,
		  { "handle_mm_fault", "do_page_fault", "exc_page_fault", "do_mem_abort",
		    "do_DataAbort", "el0_da\n", "__dabt_usr" } },
	};
	const char *frames = tr_index_get_string(index, stack);

	for (size_t i = 0; frames && i < G_N_ELEMENTS(signs); i++) {
		if (mentions(frames, signs[i].functions))
			return signs[i].cause;
	}
	return TR_CAUSE_UNKNOWN;
}

static const struct tr_row *find_row(const tr_index *index, enum tr_place place, uint32_t owner,
				     enum tr_cause cause)
{
	uint64_t kinds = tr_cause_get_kinds(cause);
	const struct tr_row *rows;
	size_t count = tr_index_get_rows(index, place, owner, &rows);

	for (size_t i = 0; i < count; i++) {
		if (kinds & TR_BIT(rows[i].kind) && !rows[i].row)
			return &rows[i];
	}
	return NULL;
}

/* Takes that much from the start of the piece. Where in it the time lay does not matter. */
static void take(struct tr_node *thread, enum tr_cause cause, struct tr_piece *piece, int64_t ns)
{
	struct tr_piece part = *piece;

	part.to_ns = piece->from_ns = MIN(piece->from_ns + ns, piece->to_ns);
	tr_blame_add(thread, TR_COST_RUNNING, cause, thread->actor, part);
}

static int64_t sum_faults(const tr_path *path, const struct tr_lane *lane, struct tr_piece piece)
{
	uint64_t place = tr_lane_find(path->reader, lane, piece.from_ns);
	int64_t total_ns = 0, fault_ns = 0;

	for (place -= place > 0; place < tr_lane_count(lane); place++) {
		struct tr_interval part = tr_lane_get(path->reader, lane, place);
		int64_t ns = part.end_ns - part.start_ns;

		if (part.start_ns >= piece.to_ns)
			break;
		if (part.activity == TR_ACTIVITY_RUNNING)
			fault_ns = ns;
		if (ns <= fault_ns ||
		    ns <= MIN(fault_ns * FAULT_OVERHEAD_FACTOR, MAX_FAULT_OVERHEAD_NS))
			total_ns += MAX(MIN(part.end_ns, piece.to_ns) -
						MAX(part.start_ns, piece.from_ns),
					0);
	}
	return total_ns;
}

/* Whether a thread's time goes to a cause is shown by the samples in or next to a piece. */
static int64_t estimate(const tr_path *path, const struct tr_actor *thread, enum tr_cause cause,
			struct tr_piece piece)
{
	struct tr_sequence_scan scan;
	bool more = tr_samples_start(&scan, path->index, thread, piece.from_ns - MS);
	int64_t all = 0, fitting = 0;

	for (; more &&
	       tr_samples_get(&scan).ts_ns <= MIN(piece.to_ns + (all ? 0 : 4 * MS), path->to_ns);
	     more = tr_sequence_next(&scan)) {
		fitting += tr_cause_of_stack(path->index, tr_samples_get(&scan).stack) == cause;
		all++;
	}
	return all ? (piece.to_ns - piece.from_ns) / all * fitting : 0;
}

/* The part of the time that the CPU's highest frequency would have saved. */
static int64_t sum_slowness(const tr_path *path, struct tr_piece piece)
{
	const struct tr_row *row = find_row(path->index, TR_ON_CPU, piece.cpu, TR_CAUSE_SLOW_CLOCK);
	double total_ns = 0;

	if (!row || !row->highest_level)
		return 0;
	for (uint64_t i = tr_lane_find(path->reader, &row->lane, piece.from_ns);
	     i < tr_lane_count(&row->lane); i++) {
		struct tr_interval part = tr_lane_get(path->reader, &row->lane, i);

		if (part.start_ns >= piece.to_ns)
			break;
		if (part.activity == TR_ACTIVITY_RUNNING && part.level)
			total_ns += (double)(MIN(part.end_ns, piece.to_ns) -
					     MAX(part.start_ns, piece.from_ns)) *
				    (1 - (double)part.level / row->highest_level);
	}
	return (int64_t)total_ns;
}

void tr_blame_running(const tr_path *path, struct tr_node *thread, struct tr_piece piece)
{
	const struct tr_actor *actor = tr_path_get_actor(path, thread->actor);
	const struct tr_row *reclaim =
		find_row(path->index, TR_ON_THREAD, thread->actor, TR_CAUSE_RECLAIM);
	const struct tr_row *faults =
		find_row(path->index, TR_ON_THREAD, thread->actor, TR_CAUSE_PAGE_FAULTS);
	int64_t whole_ns = piece.to_ns - piece.from_ns, slow_ns = sum_slowness(path, piece);
	int64_t reclaim_ns = reclaim ? tr_lane_get_busy_ns(path->reader, &reclaim->lane,
							   piece.from_ns, piece.to_ns) :
				       estimate(path, actor, TR_CAUSE_RECLAIM, piece);
	/* Reclaim that a fault starts lies inside it. */
	int64_t fault_ns = faults ? sum_faults(path, &faults->lane, piece) - reclaim_ns :
				    estimate(path, actor, TR_CAUSE_PAGE_FAULTS, piece);

	take(thread, TR_CAUSE_RECLAIM, &piece, reclaim_ns);
	take(thread, TR_CAUSE_PAGE_FAULTS, &piece, MAX(fault_ns, 0));
	take(thread, TR_CAUSE_SLOW_CLOCK, &piece,
	     (int64_t)((double)slow_ns / (double)whole_ns * (double)(piece.to_ns - piece.from_ns)));
	take(thread, TR_CAUSE_COMPUTING, &piece, whole_ns);
}

/* The scheduler gave the CPU to the idle task, or took it from a real-time thread for a lesser. */
static bool was_passed_over(const tr_path *path, const struct tr_lane *tasks,
			    const struct tr_interval *wait)
{
	bool was_running = wait->activity == TR_ACTIVITY_PREEMPTED;

	for (uint64_t i = tr_lane_find(path->reader, tasks, wait->start_ns);
	     i < tr_lane_count(tasks); i++) {
		struct tr_interval holder = tr_lane_get(path->reader, tasks, i);
		/* A woken thread reaches its queue a little after the wait's start. */
		bool was_chosen = holder.start_ns >= wait->start_ns + (was_running ? 0 : MS);
		bool is_lesser = holder.activity == TR_ACTIVITY_RUNNING &&
				 tr_path_is_realtime(path, wait->prio) &&
				 !tr_path_is_realtime(path, holder.prio) &&
				 holder.prio != TR_NO_PRIO;

		if (holder.start_ns >= wait->end_ns)
			break;
		if (was_chosen &&
		    MIN(holder.end_ns, wait->end_ns) - holder.start_ns >= MIN_THROTTLE_NS &&
		    (holder.activity == TR_ACTIVITY_NOTHING || is_lesser))
			return true;
	}
	return false;
}

static bool was_outranked(const tr_path *path, const struct tr_lane *tasks,
			  const struct tr_interval *wait)
{
	struct tr_interval holder;

	return tr_lane_get_at(path->reader, tasks,
			      wait->start_ns + (wait->end_ns - wait->start_ns) / 2, &holder) &&
	       holder.activity == TR_ACTIVITY_RUNNING && holder.prio != TR_NO_PRIO &&
	       tr_path_is_realtime(path, holder.prio) && holder.prio <= wait->prio;
}

/* The wait ends just after the timer that renews the share of a cgroup or a scheduling class. */
static bool ends_with_period(const tr_path *path, const struct tr_interval *wait)
{
	static const char *const of_normal[] = { "sched_cfs_period_timer", NULL };
	static const char *const of_realtime[] = { "sched_rt_period_timer", NULL };
	static const char *const of_deadline[] = { "dl_task_timer", NULL };
	const char *const *timers = wait->prio < 0			  ? of_deadline :
				    tr_path_is_realtime(path, wait->prio) ? of_realtime :
									    of_normal;
	int64_t within_ns = MIN(UNTHROTTLE_NS, (wait->end_ns - wait->start_ns) / 4);
	g_autoptr(tr_span_scan) scan =
		tr_span_scan_new(path->index, tr_kinds_with(TR_TRACK_CALLBACK),
				 wait->end_ns - within_ns, wait->end_ns);
	const struct tr_span *timer;

	while ((timer = tr_span_scan_next(scan))) {
		if (mentions(tr_span_get_name(path->index->trace, timer->kind, timer->id,
					      timer->name),
			     timers))
			return true;
	}
	return false;
}

bool tr_wait_is_throttled(const tr_path *path, const struct tr_interval *wait)
{
	const struct tr_cpu_lanes *cpu = tr_index_get_cpu(path->index, wait->cpu);

	if (!cpu || wait->end_ns - wait->start_ns < MIN_THROTTLE_NS || wait->prio == TR_NO_PRIO ||
	    tr_trace_get_info(path->index->trace)->os || path->index->facts.unmatched_switches)
		return false;
	return was_passed_over(path, &cpu->tasks, wait) ||
	       (!was_outranked(path, &cpu->tasks, wait) && ends_with_period(path, wait));
}

void tr_blame_idle_cpu(const tr_path *path, struct tr_node *thread, struct tr_piece piece)
{
	const struct tr_row *row = find_row(path->index, TR_ON_CPU, piece.cpu, TR_CAUSE_IDLE_EXIT);
	struct tr_piece asleep = piece;

	asleep.to_ns = piece.from_ns + (row ? tr_lane_get_busy_ns(path->reader, &row->lane,
								  piece.from_ns, piece.to_ns) :
					      0);
	piece.from_ns = asleep.to_ns;
	tr_blame_add(thread, TR_COST_WAITING, TR_CAUSE_IDLE_EXIT, TR_IDLE, asleep);
	tr_blame_add(thread, TR_COST_WAITING, TR_CAUSE_UNKNOWN, TR_IDLE, piece);
}
