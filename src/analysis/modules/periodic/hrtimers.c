/* SPDX-License-Identifier: MIT */
#include "analysis/modules/periodic/hrtimers.h"

#include "trace/origin.h"

#define MAX_TIMERS 65536
/* A hard timer can interrupt a soft one. */
#define MAX_NESTED 2
#define MAX_SILENT 256
#define FIRST_ADDRESS (1 << 24)

struct cpu {
	struct tr_expiry expiries[MAX_NESTED];
	unsigned int depth;
	/* The kernel reads the clock once for all the timers that it expires in one go. */
	struct reading {
		uint64_t now_ns, ts_ns;
	} readings[MAX_NESTED];
};

enum function { DRIVERS = 1, UNNAMED, PROGRAMS, SLEEP, TIMERFD, THROTTLE };

struct tr_hrtimers {
	struct tr_pass *pass;
	GHashTable *by_address; /* a set of struct tr_hrtimer */
	GHashTable *functions;	/* enum function by address */
	GPtrArray *cpus;	/* struct cpu, or NULL */
	/* The latest anonymous timers that can expire without waking anyone. */
	uint64_t silent[MAX_SILENT];
	size_t n_silent;
};

struct tr_hrtimers *tr_hrtimers_new(struct tr_pass *pass)
{
	struct tr_hrtimers *timers = g_new0(struct tr_hrtimers, 1);

	timers->pass = pass;
	timers->by_address = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	timers->functions = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	timers->cpus = g_ptr_array_new_with_free_func(g_free);
	return timers;
}

void tr_hrtimers_free(struct tr_hrtimers *timers)
{
	if (!timers)
		return;

	g_hash_table_unref(timers->by_address);
	g_hash_table_unref(timers->functions);
	g_ptr_array_unref(timers->cpus);
	g_free(timers);
}

void tr_hrtimers_cut(struct tr_hrtimers *timers)
{
	g_hash_table_remove_all(timers->by_address);
	g_ptr_array_set_size(timers->cpus, 0);
}

struct tr_hrtimer *tr_hrtimers_find(const struct tr_hrtimers *timers, uint64_t address)
{
	return g_hash_table_lookup(timers->by_address, &address);
}

/* A compiler may have added to the name, as in "hrtimer_wakeup.cfi_jt". */
static enum function classify_name(const char *name)
{
	static const struct {
		const char *name;
		enum function kind;
	} functions[] = {
		{ "hrtimer_wakeup", SLEEP },
		{ "timerfd_tmrproc", TIMERFD },
		{ "dl_task_timer", THROTTLE },
		{ "posix_timer_fn", PROGRAMS },
		{ "it_real_fn", PROGRAMS },
		{ "alarmtimer_fired", PROGRAMS },
		{ "io_timeout_fn", PROGRAMS },
		{ "io_link_timeout_fn", PROGRAMS },
		{ "io_cqring_timer_wakeup", PROGRAMS },
		{ "io_cqring_min_timer_wakeup", PROGRAMS },
	};
	size_t length = strcspn(name, ".$");

	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		if (!strncmp(name, functions[i].name, length) && !functions[i].name[length])
			return functions[i].kind;
	}
	return DRIVERS;
}

static enum function classify(struct tr_hrtimers *timers, uint64_t address)
{
	enum function known = GPOINTER_TO_INT(g_hash_table_lookup(timers->functions, &address));
	const char *name;

	if (known)
		return known;

	name = tr_trace_get_symbol(timers->pass->trace, address);
	known = name ? classify_name(name) : UNNAMED;
	if (g_hash_table_size(timers->functions) < MAX_TIMERS)
		g_hash_table_insert(timers->functions, g_memdup2(&address, sizeof(address)),
				    GINT_TO_POINTER(known));
	return known;
}

static bool is_anonymous(const struct tr_hrtimers *timers, uint64_t address)
{
	const struct tr_pass *pass = timers->pass;

	return address < FIRST_ADDRESS &&
	       g_str_equal(tr_cursor_get_format(pass->cursor, pass->event), "perfetto");
}

/* A function without a name has a number that changes too. */
static uint64_t stand_in(struct tr_hrtimers *timers, uint64_t function,
			 const struct tr_thread *owner)
{
	return (uint64_t)owner->index << 32 |
	       (classify(timers, function) == UNNAMED ? 0 : (uint32_t)function);
}

uint64_t tr_hrtimers_identify(struct tr_hrtimers *timers, uint64_t address, uint64_t function,
			      const struct tr_thread *owner)
{
	enum function kind;

	if (!is_anonymous(timers, address))
		return address;
	if (!owner)
		return 0;

	address = stand_in(timers, function, owner);
	kind = classify(timers, function);
	if (kind != TIMERFD && (kind != THROTTLE || owner->prio != TR_DEADLINE_PRIO))
		return address;
	for (size_t i = 0; i < MIN(timers->n_silent, MAX_SILENT); i++) {
		if (timers->silent[i] == address)
			return address;
	}
	timers->silent[timers->n_silent++ % MAX_SILENT] = address;
	return address;
}

static int compare_starts(const void *left, const void *right)
{
	const struct tr_hrtimer *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->armed_ns > b->armed_ns) - (a->armed_ns < b->armed_ns);
}

/* Timers are freed unseen, and a sleep's lies on its thread's stack. The older half goes. */
static void make_room(struct tr_hrtimers *timers)
{
	unsigned int count;
	g_autofree void **all = g_hash_table_get_keys_as_array(timers->by_address, &count);

	qsort(all, count, sizeof(*all), compare_starts);
	for (unsigned int i = 0; i < count / 2; i++)
		g_hash_table_remove(timers->by_address, all[i]);
}

struct tr_hrtimer *tr_hrtimers_start(struct tr_hrtimers *timers, uint64_t address,
				     uint64_t function, uint64_t clock_ns, bool relative)
{
	struct tr_hrtimer *timer = tr_hrtimers_find(timers, address);
	enum function kind = classify(timers, function);

	if (!timer) {
		if (g_hash_table_size(timers->by_address) == MAX_TIMERS)
			make_room(timers);
		timer = g_new0(struct tr_hrtimer, 1);
		timer->address = address;
		g_hash_table_add(timers->by_address, timer);
	}
	*timer = (struct tr_hrtimer){
		.address = address,
		.function = function,
		/* The kernel may shift its stack for each call, and with it a sleep's timer. */
		.source = (kind == SLEEP || kind == UNNAMED ? function : address) << 1 | relative,
		.armed_ns = timers->pass->event->ts_ns ?: 1,
		.clock_ns = clock_ns,
		.last_woken = timer->function == function ? timer->last_woken : NULL,
		.relative = relative,
		.is_sleep = kind == SLEEP,
		.is_timerfd = kind == TIMERFD,
		.is_drivers = kind == DRIVERS,
		.is_unnamed = kind == UNNAMED,
	};
	return timer;
}

static struct cpu *find_cpu(const struct tr_hrtimers *timers, int number)
{
	return (unsigned int)number < timers->cpus->len ? timers->cpus->pdata[number] : NULL;
}

static struct cpu *need_cpu(struct tr_hrtimers *timers, int number)
{
	if ((unsigned int)number >= timers->cpus->len)
		g_ptr_array_set_size(timers->cpus, number + 1);
	if (!timers->cpus->pdata[number])
		timers->cpus->pdata[number] = g_new0(struct cpu, 1);
	return timers->cpus->pdata[number];
}

/* When the timers' clock showed `now_ns`: before the first callback that was given that time. */
static uint64_t date_reading(struct cpu *cpu, bool soft, uint64_t now_ns, uint64_t ts_ns)
{
	struct reading *reading = &cpu->readings[soft];

	if (reading->now_ns != now_ns)
		*reading = (struct reading){ now_ns, ts_ns };
	return reading->ts_ns;
}

/* A timer never expires early or twice, so otherwise this start was not the latest. */
static bool can_expire(const struct tr_expiry *expiry, const struct tr_hrtimer *timer)
{
	return timer && !timer->due_ns && expiry->now_ns >= timer->clock_ns &&
	       expiry->now_ns - timer->clock_ns < expiry->read_ns;
}

static void match(struct tr_expiry *expiry, struct tr_hrtimer *timer)
{
	if (!can_expire(expiry, timer))
		return;
	timer->due_ns = expiry->read_ns - (expiry->now_ns - timer->clock_ns);
	expiry->timer = *timer;
}

void tr_hrtimers_enter(struct tr_hrtimers *timers, uint64_t address, uint64_t now_ns)
{
	const struct tr_event *event = timers->pass->event;
	struct tr_expiry *expiry;
	struct tr_waker context;
	struct cpu *cpu;

	if (event->cpu < 0)
		return;

	cpu = need_cpu(timers, event->cpu);
	tr_handler_describe(timers->pass, &context);
	/* Any other callback that is still open has lost its exit. */
	cpu->depth =
		cpu->depth && context.level == TR_IN_IRQ && cpu->expiries[0].context != TR_IN_IRQ;
	expiry = &cpu->expiries[cpu->depth++];
	*expiry = (struct tr_expiry){ .timer.function = event->func.address,
				      .entry_ns = event->ts_ns,
				      .interrupted = timers->pass->thread,
				      .context = context.level };

	expiry->now_ns = now_ns;
	expiry->read_ns = date_reading(cpu, context.level != TR_IN_IRQ, now_ns, event->ts_ns);
	expiry->anonymous = is_anonymous(timers, address);
	if (!expiry->anonymous)
		match(expiry, tr_hrtimers_find(timers, address));
}

void tr_hrtimers_match_woken(struct tr_hrtimers *timers, struct tr_expiry *expiry,
			     const struct tr_thread *thread, uint32_t waits)
{
	struct tr_hrtimer *timer;

	if (!expiry->anonymous)
		return;

	/* Without a name it must be the sleep for that timer, with a preemption at most before. */
	timer = tr_hrtimers_find(timers, stand_in(timers, expiry->timer.function, thread));
	if (timer &&
	    (classify(timers, timer->function) != UNNAMED || waits - timer->owner_waits <= 2))
		match(expiry, timer);
}

void tr_hrtimers_match_silent(struct tr_hrtimers *timers, struct tr_expiry *expiry)
{
	struct tr_hrtimer *latest = NULL;

	if (!expiry->anonymous || classify(timers, expiry->timer.function) < TIMERFD)
		return;

	for (size_t i = 0; i < MIN(timers->n_silent, MAX_SILENT); i++) {
		struct tr_hrtimer *timer = tr_hrtimers_find(timers, timers->silent[i]);

		if (can_expire(expiry, timer) && timer->function == expiry->timer.function &&
		    (!latest || timer->clock_ns > latest->clock_ns))
			latest = timer;
	}
	match(expiry, latest);
}

struct tr_expiry *tr_hrtimers_get_expiry(const struct tr_hrtimers *timers,
					 const struct tr_event *event,
					 const struct tr_thread *writer)
{
	struct cpu *cpu = find_cpu(timers, event->cpu);
	struct tr_expiry *expiry = cpu && cpu->depth ? &cpu->expiries[cpu->depth - 1] : NULL;
	struct tr_waker context;

	/* On a real-time kernel a soft callback can be preempted, and any can be interrupted. */
	if (!expiry || expiry->interrupted != writer)
		return NULL;
	if (expiry->context == TR_IN_IRQ || event->kind == TR_EVENT_TIMER_EXIT)
		return expiry;
	tr_handler_describe(timers->pass, &context);
	return context.level == expiry->context ? expiry : NULL;
}

/* On a real-time kernel the thread can preempt the callback, and start the timer again. */
void tr_hrtimers_note_woken(struct tr_hrtimers *timers, const struct tr_expiry *expiry)
{
	struct tr_hrtimer *timer = tr_hrtimers_find(timers, expiry->timer.address);

	if (!timer)
		return;
	timer->last_woken = expiry->woken;
	timer->woke |= timer->armed_ns == expiry->timer.armed_ns;
}

void tr_hrtimers_leave(struct tr_hrtimers *timers)
{
	find_cpu(timers, timers->pass->event->cpu)->depth--;
}
