/* SPDX-License-Identifier: MIT */
/* What a thread enters and leaves: functions, system calls and locks. */
#include "analysis/tracker-private.h"

/* During a gap, only a thread that is seen to stay on a sound CPU has all its events. */
static bool is_in_sight(const struct tr_tracker *tracker, const struct tr_tracked *task,
			const struct tr_event *event)
{
	if (event->ts_ns >= tracker->blind_ns)
		return true;
	if (!task->thread.tid)
		return event->cpu >= 0 && event->ts_ns >= tracker->cpus[event->cpu]->blind_ns;
	return tr_tracker_get_running(tracker, event->cpu) == &task->thread;
}

/* The span's kind, start and own members are the caller's. */
static void deliver(struct tr_tracker *tracker, struct tr_span *span, const struct tr_tracked *task,
		    int cpu, uint64_t ts_ns, bool cut)
{
	if (!tr_tracker_wants(tracker, span->kind, cut))
		return;

	span->end_ns = ts_ns;
	span->thread = &task->thread;
	span->cpu = (int16_t)cpu;
	span->prio = task->thread.prio;
	span->cut = cut;
	tracker->sink.span(tracker->sink.data, span);
}

/* `exit` is NULL for a call that is cut. */
static void end_function(struct tr_tracker *tracker, const struct tr_tracked *task,
			 struct tr_call_stack *stack, int cpu, uint64_t ts_ns,
			 const struct tr_event *exit)
{
	const struct tr_open_call *call = &stack->calls[--stack->depth];
	uint64_t ns = ts_ns - call->start_ns;
	struct tr_span span = { .kind = TR_SPAN_FUNCTION,
				.start_ns = call->start_ns,
				.id = (int64_t)call->address,
				.self_ns = ns - MIN(ns, call->inner_ns),
				.depth = stack->depth,
				.in_interrupt = exit && exit->context > TR_IN_TASK };

	if (stack->depth)
		stack->calls[stack->depth - 1].inner_ns += ns;
	deliver(tracker, &span, task, cpu, ts_ns, !exit);
}

static void cut_functions(struct tr_tracker *tracker, const struct tr_tracked *task,
			  struct tr_call_stack *stack, uint32_t depth, int cpu, uint64_t ts_ns)
{
	while (stack->depth > depth)
		end_function(tracker, task, stack, cpu, ts_ns, NULL);
}

void tr_track_function(struct tr_tracker *tracker, const struct tr_event *event)
{
	struct tr_tracked *task = tr_tracker_get_writer(tracker, event);
	struct tr_call_stack *stack;

	if (!task || (!task->thread.tid && event->cpu < 0))
		return;
	stack = task->thread.tid ? &task->stack : &tracker->cpus[event->cpu]->idle_stack;

	if (event->kind == TR_EVENT_FUNC_EXIT) {
		uint32_t depth = stack->depth;

		while (depth && stack->calls[depth - 1].address != event->func.address)
			depth--;
		if (depth) {
			cut_functions(tracker, task, stack, depth, event->cpu, event->ts_ns);
			end_function(tracker, task, stack, event->cpu, event->ts_ns, event);
		}
		return;
	}

	if (!is_in_sight(tracker, task, event))
		return;
	if (stack->depth == TR_MAX_CALL_DEPTH)
		cut_functions(tracker, task, stack, 0, event->cpu, event->ts_ns);
	if (stack->depth == stack->capacity) {
		stack->capacity = MAX(16, stack->capacity * 2);
		stack->calls = g_renew(struct tr_open_call, stack->calls, stack->capacity);
	}
	stack->calls[stack->depth++] =
		(struct tr_open_call){ .start_ns = event->ts_ns, .address = event->func.address };
	if (task->thread.tid)
		tr_tracker_list(tracker, task);
}

/* NULL for an event with neither a name nor a number. */
static const struct tr_syscall *find_syscall(struct tr_tracker *tracker,
					     const struct tr_event *event)
{
	const char *name = event->syscall.name;
	int32_t number = event->syscall.number;
	GHashTable *table = name ? tracker->syscalls_by_name : tracker->syscalls_by_number;
	void *key = name ? (void *)name : GINT_TO_POINTER(number);
	struct tr_syscall *syscall = g_hash_table_lookup(table, key);
	char made_up[32];

	if (syscall || (!name && number < 0))
		return syscall;

	if (!name)
		name = tr_trace_get_syscall(tracker->trace, number);
	else if (number < 0)
		number = tr_syscall_number(tr_trace_get_info(tracker->trace)->arch, name);
	if (!name) {
		g_snprintf(made_up, sizeof(made_up), "syscall_%d", number);
		name = made_up;
	}
	syscall = g_new(struct tr_syscall, 1);
	*syscall = (struct tr_syscall){ tr_trace_intern(tracker->trace, tr_str_of(name)), number };
	g_hash_table_insert(table, key, syscall);
	return syscall;
}

/* `exit` is NULL for a call that is cut. */
static void end_syscall(struct tr_tracker *tracker, struct tr_tracked *task,
			const struct tr_event *exit, uint64_t ts_ns)
{
	struct tr_span span = { .kind = TR_SPAN_SYSCALL,
				.start_ns = task->syscall_ns,
				.id = task->syscall->number,
				.name = task->syscall->name,
				.has_ret = exit && exit->syscall.has_ret,
				.ret = exit && exit->syscall.has_ret ? exit->syscall.ret : 0 };

	task->syscall = NULL;
	deliver(tracker, &span, task, exit ? exit->cpu : task->cpu, ts_ns, !exit);
}

void tr_track_syscall(struct tr_tracker *tracker, const struct tr_event *event)
{
	struct tr_tracked *task = tr_tracker_get_writer(tracker, event);
	const struct tr_syscall *syscall = find_syscall(tracker, event);
	bool named = event->syscall.name;

	if (!task || !task->thread.tid)
		return;

	if (event->kind == TR_EVENT_SYSCALL_EXIT) {
		/* Numbers and names can spell one call differently, so only like is compared. */
		if (task->syscall && syscall && named == task->syscall_named &&
		    syscall->name != task->syscall->name &&
		    !g_str_has_prefix(syscall->name, "exec"))
			task->syscall = NULL;
		if (task->syscall)
			end_syscall(tracker, task, event, event->ts_ns);
		return;
	}

	/* With both kinds of event on, the second entry is the same call. */
	if (task->syscall && syscall && named != task->syscall_named &&
	    (syscall->name == task->syscall->name || syscall->number == task->syscall->number ||
	     syscall->number < 0 || task->syscall->number < 0))
		return;

	/* Otherwise an open call returned at a time that the trace does not have. */
	task->syscall = is_in_sight(tracker, task, event) ? syscall : NULL;
	task->syscall_ns = event->ts_ns;
	task->syscall_named = named;
	tr_tracker_list(tracker, task);
}

static void end_wait(struct tr_tracker *tracker, struct tr_tracked *task, int cpu, uint64_t ts_ns,
		     bool cut)
{
	struct tr_span span = { .kind = TR_SPAN_LOCK_WAIT,
				.start_ns = task->awaited_ns,
				.id = (int64_t)task->awaited->id,
				.name = task->awaited->name,
				.owner = task->awaited_owner };

	task->awaited = NULL;
	deliver(tracker, &span, task, cpu, ts_ns, cut);
}

static void end_hold(struct tr_tracker *tracker, struct tr_held_lock *lock, int cpu, uint64_t ts_ns,
		     bool cut)
{
	struct tr_tracked *holder = lock->holder;
	struct tr_span span = { .kind = TR_SPAN_LOCK_HOLD,
				.start_ns = lock->since_ns,
				.id = (int64_t)lock->id,
				.name = lock->name };

	lock->holder = NULL;
	g_ptr_array_remove(holder->held, lock);
	deliver(tracker, &span, holder, cpu, ts_ns, cut);
}

static struct tr_held_lock *need_lock(struct tr_tracker *tracker, const struct tr_event *event)
{
	struct tr_held_lock *lock = g_hash_table_lookup(tracker->locks, &event->lock.id);

	if (!lock) {
		lock = g_new0(struct tr_held_lock, 1);
		lock->id = event->lock.id;
		g_hash_table_insert(tracker->locks, &lock->id, lock);
	}
	if (tr_str_len(event->lock.name) && (!lock->name || event->kind == TR_EVENT_LOCK_NAME))
		lock->name = tr_trace_intern(tracker->trace, event->lock.name);
	return lock;
}

static void acquire(struct tr_tracker *tracker, struct tr_tracked *task, struct tr_held_lock *lock,
		    const struct tr_event *event)
{
	/* It is shared or recursive, or its release is missing: the first hold has no known end. */
	if (lock->holder)
		end_hold(tracker, lock, event->cpu, event->ts_ns, true);
	if (!task->held)
		task->held = g_ptr_array_new();
	if (task->held->len == TR_MAX_HELD_LOCKS)
		end_hold(tracker, task->held->pdata[0], event->cpu, event->ts_ns, true);
	if (!is_in_sight(tracker, task, event))
		return;

	lock->holder = task;
	lock->since_ns = event->ts_ns;
	g_ptr_array_add(task->held, lock);
	tr_tracker_list(tracker, task);
}

void tr_track_lock(struct tr_tracker *tracker, const struct tr_event *event)
{
	struct tr_held_lock *lock = need_lock(tracker, event);
	struct tr_tracked *task = tr_tracker_get_writer(tracker, event);

	if (!task || !task->thread.tid || event->kind == TR_EVENT_LOCK_NAME)
		return;

	if (event->kind == TR_EVENT_LOCK_RELEASE) {
		if (lock->holder == task)
			end_hold(tracker, lock, event->cpu, event->ts_ns, false);
	} else if (event->kind == TR_EVENT_LOCK_WAIT) {
		/* Linux reports a mutex twice: as it spins, and as it goes to sleep. */
		if (task->awaited == lock || !is_in_sight(tracker, task, event))
			return;
		task->awaited = lock;
		task->awaited_ns = event->ts_ns;
		task->awaited_owner = (struct tr_thread *)lock->holder;
		tr_tracker_list(tracker, task);
	} else {
		if (task->awaited == lock)
			end_wait(tracker, task, event->cpu, event->ts_ns, false);
		if (event->kind == TR_EVENT_LOCK_ACQUIRE)
			acquire(tracker, task, lock, event);
	}
}

void tr_cut_calls(struct tr_tracker *tracker, struct tr_tracked *task, uint64_t ts_ns)
{
	cut_functions(tracker, task, &task->stack, 0, task->cpu, ts_ns);
	if (task->awaited)
		end_wait(tracker, task, task->cpu, ts_ns, true);
	while (task->held && task->held->len)
		end_hold(tracker, task->held->pdata[task->held->len - 1], task->cpu, ts_ns, true);
	if (task->syscall)
		end_syscall(tracker, task, NULL, ts_ns);
}

void tr_cut_idle_calls(struct tr_tracker *tracker, struct tr_cpu *cpu, uint64_t ts_ns)
{
	cut_functions(tracker, tracker->threads.all->pdata[0], &cpu->idle_stack, 0, cpu->number,
		      ts_ns);
}
