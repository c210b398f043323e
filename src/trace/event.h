/*
 * One event, as every reader delivers it. Readers translate their tracer's names and encodings
 * into these kinds, so that an analysis is written once for all formats.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define TR_MAX_CPUS 4096 /* an event's CPU is below this, or TR_NO_CPU */
#define TR_MAX_MACHINES 256
#define TR_NO_CPU (-1)
#define TR_NO_TID (-1) /* also for process ids; 0 is each CPU's idle task */
#define TR_NO_PRIO INT16_MIN
#define TR_COUNT_UNKNOWN (-1)

/*
 * Borrowed, untrusted bytes. The text ends at the first NUL or after `size` bytes, so a reader can
 * point at a fixed array without scanning it. Absent text is { NULL, 0 }.
 */
struct tr_str {
	const char *data;
	uint32_t size;
};

static inline size_t tr_str_len(struct tr_str str)
{
	return str.data ? strnlen(str.data, str.size) : 0;
}

static inline struct tr_str tr_str_of(const char *text)
{
	return (struct tr_str){ text, text ? (uint32_t)strlen(text) : 0 };
}

/* The comment names the member of struct tr_event that holds the payload. */
enum tr_kind {
	TR_EVENT_OTHER, /* none: only generic fields */
	TR_EVENT_GAP,	/* gap */

	TR_EVENT_SWITCH,     /* sw */
	TR_EVENT_WAKING,     /* task, in the waker's context; target_cpu */
	TR_EVENT_WAKEUP,     /* task, now runnable, possibly on its own CPU; target_cpu */
	TR_EVENT_WAKEUP_NEW, /* task; target_cpu */
	TR_EVENT_FORK,	     /* task is the child; parent_tid. Can come twice (fork, newtask). */
	TR_EVENT_EXEC,	     /* task; name is the program's path; parent_tid is the id before */
	TR_EVENT_RENAME,     /* task, with its new name */
	TR_EVENT_EXIT,	     /* task; it still runs until its last switch */
	TR_EVENT_FREE,	     /* task; its id may be reused from here on */
	TR_EVENT_THREAD,     /* task: whatever is known of a thread (state dump, process list) */
	TR_EVENT_PROCESS,    /* task: the name of process `pid`, where it is not its leader's */
	TR_EVENT_PRIORITY,   /* task; prio is the new priority */
	TR_EVENT_MIGRATE,    /* task; target_cpu */

	TR_EVENT_IRQ_ENTRY,	  /* irq: the line and the handler's name */
	TR_EVENT_IRQ_EXIT,	  /* irq */
	TR_EVENT_SOFTIRQ_RAISE,	  /* irq: the vector; see tr_softirq_name() */
	TR_EVENT_SOFTIRQ_ENTRY,	  /* irq */
	TR_EVENT_SOFTIRQ_EXIT,	  /* irq */
	TR_EVENT_IPI_ENTRY,	  /* irq: name is the reason; also x86's interrupt vectors */
	TR_EVENT_IPI_EXIT,	  /* irq */
	TR_EVENT_TIMER_ENTRY,	  /* func: the callback of an expiring hrtimer */
	TR_EVENT_TIMER_EXIT,	  /* none */
	TR_EVENT_SCHEDULER_ENTRY, /* none: the scheduler itself runs on this CPU (Phoenix-RTOS) */
	TR_EVENT_SCHEDULER_EXIT,  /* none */

	TR_EVENT_FUNC_ENTRY,	/* func */
	TR_EVENT_FUNC_EXIT,	/* func */
	TR_EVENT_SYSCALL_ENTRY, /* syscall. Can come twice, by number and by name. */
	TR_EVENT_SYSCALL_EXIT,	/* syscall */

	TR_EVENT_FREQUENCY, /* power: value is kHz */
	TR_EVENT_IDLE,	    /* power: value is the idle state entered, or -1 on leaving it */
	TR_EVENT_MARKER,    /* marker: text written to trace_marker, perhaps with its newline */
	TR_EVENT_USER,	    /* none: a user-space tracepoint; see its type and fields */
	TR_EVENT_STACK,	  /* none: the stack at this CPU's previous event; tr_cursor_get_frames() */
	TR_EVENT_SAMPLE,  /* sample; tr_cursor_get_frames() */
	TR_EVENT_COUNTER, /* counter */

	TR_EVENT_LOCK_NAME,	/* lock */
	TR_EVENT_LOCK_WAIT,	/* lock: thread `tid` starts an attempt */
	TR_EVENT_LOCK_WAIT_END, /* lock: the attempt ends, with or without the lock */
	TR_EVENT_LOCK_ACQUIRE,	/* lock */
	TR_EVENT_LOCK_RELEASE,	/* lock */

	TR_N_KINDS
};

/* The state in which a thread leaves a CPU, or in which a state dump found it. */
enum tr_state {
	TR_STATE_UNKNOWN,
	TR_STATE_RUNNABLE,  /* R */
	TR_STATE_PREEMPTED, /* R+ */
	TR_STATE_SLEEPING,  /* S */
	TR_STATE_BLOCKED,   /* D */
	TR_STATE_STOPPED,   /* T */
	TR_STATE_TRACED,    /* t */
	TR_STATE_DEAD,	    /* X */
	TR_STATE_ZOMBIE,    /* Z */
	TR_STATE_PARKED,    /* P */
	TR_STATE_IDLE,	    /* I: a kernel thread with no work */
	TR_N_STATES
};

/* What the CPU was running when it wrote the event. */
enum tr_context_level {
	TR_IN_UNKNOWN, /* the format does not say: follow the entries and exits */
	TR_IN_TASK,
	TR_IN_SOFTIRQ,
	TR_IN_IRQ,
	TR_IN_NMI,
};

/* Lives as long as its trace. */
struct tr_event_type {
	uint32_t index;	    /* small and dense, for flat arrays; see tr_trace_get_type_count() */
	enum tr_kind kind;  /* what its events usually are; each event's own kind decides */
	const char *system; /* "sched"; "" if the format has no such thing */
	const char *name;   /* as the tracer's own reader prints it */
	/* As ftrace calls it: "hrtimer_start" for LTTng's "timer_hrtimer_start". Else `name`. */
	const char *kernel_name;
};

/* The fields of a trace_printk() are only addresses and packed words; its text has the message. */
static inline bool tr_type_is_printk(const struct tr_event_type *type)
{
	return strcmp(type->system, "ftrace") == 0 &&
	       (strcmp(type->name, "bprint") == 0 || strcmp(type->name, "bputs") == 0);
}

/* A message of the kernel's log. Its fields are "msg", "level" and "facility". */
#define TR_LOG_EVENT "kernel_log"
/* A program's message. Its fields are "tag", "msg" and "priority", on Android's scale. */
#define TR_APP_LOG_EVENT "android_log"

/*
 * The type (index 0) of events that a reader adds to those the tracer wrote: gaps, thread
 * information, the second meaning of one record. They are neither counted nor listed.
 */
extern const struct tr_event_type tr_type_derived;

/*
 * Priorities are on the Linux kernel's scale, where lower is more urgent: -1 deadline, 0 to 99
 * real time, 120 normal. Other systems keep their own numbers.
 */
struct tr_switch {
	struct tr_str prev_name, next_name;
	int32_t prev_tid, next_tid; /* prev_tid may be TR_NO_TID at the start or after a gap */
	int16_t prev_prio, next_prio;
	enum tr_state prev_state;
	uint32_t prev_state_raw; /* as the kernel wrote it */
};

/* The thread that an event is about. Start from TR_TASK_INIT, in which all is unknown. */
struct tr_task {
	struct tr_str name;
	int32_t tid, pid; /* pid is the thread group */
	int32_t parent_tid;
	int32_t target_cpu;
	int16_t prio;
	enum tr_state state;
};

#define TR_TASK_INIT                                \
	((struct tr_task){ .tid = TR_NO_TID,        \
			   .pid = TR_NO_TID,        \
			   .parent_tid = TR_NO_TID, \
			   .target_cpu = TR_NO_CPU, \
			   .prio = TR_NO_PRIO })

/*
 * Events of the event's CPU (TR_NO_CPU: of any) are missing between ts_ns and end_ns. A gap is
 * delivered at its START, so that other CPUs' events inside it are known to lie inside it. Events
 * overwritten before a CPU's first one make a gap that starts with the trace.
 */
struct tr_gap {
	uint64_t end_ns;
	int64_t count;	   /* or TR_COUNT_UNKNOWN */
	const char *cause; /* a static or interned word or two: "overwritten", "damaged" */
};

/* The one cause with a count of 0: nothing is lost, but times in and around it do not compare. */
#define TR_CAUSE_CLOCK_STEP "clock_step"

static inline bool tr_gap_is_clock_step(const struct tr_gap *gap)
{
	return gap->cause && strcmp(gap->cause, TR_CAUSE_CLOCK_STEP) == 0;
}

/* Whatever an event points at is valid until the next tr_cursor_next(), unless noted. */
struct tr_event {
	uint64_t ts_ns;			  /* on the trace's clock; never decreases along a cursor */
	const struct tr_event_type *type; /* never NULL */
	const void *raw;	/* the reader's own, to find fields, text and frames later */
	uint32_t raw_size : 24; /* likewise */
	uint32_t machine : 8;	/* of its ids and CPU: an index of tr_trace_info.machines */
	int32_t tid;		/* the thread that was running, or TR_NO_TID */
	int32_t pid;		/* its process, where the event itself says; else TR_NO_TID */
	int16_t cpu;
	uint8_t kind;	 /* enum tr_kind */
	uint8_t context; /* enum tr_context_level */
	union {
		struct tr_gap gap;
		struct tr_switch sw;
		struct tr_task task;
		struct {
			struct tr_str name;
			int32_t number;
		} irq;
		struct {
			uint64_t address; /* name it with tr_trace_get_symbol() */
			int32_t depth;	  /* -1 if unknown */
		} func;
		struct {
			/* Without "sys_"; lives as long as the trace. See tr_trace_get_syscall().
			 */
			const char *name; /* NULL if the event has only a number */
			int64_t ret;
			int32_t number; /* -1 if the event has only a name, or an exit has neither
					 */
			bool has_ret;
		} syscall;
		struct {
			int64_t value;
			int32_t cpu; /* the CPU concerned, which need not be the event's */
		} power;
		struct {
			struct tr_str text;
			/* What the text stands for, if the format says it apart; else NULL. */
			const struct tr_marker *parts;
		} marker;
		struct {
			uint64_t period; /* what the sample stands for (ns, cycles), or 0 */
			bool off_cpu;	 /* taken as the thread left the CPU, not by a timer */
		} sample;
		struct {
			const char *name; /* lives as long as the trace: "mem.rss", "MemFree" */
			const char *unit; /* likewise: "bytes", "%"; NULL if it has none */
			double value;
			int32_t pid; /* the process concerned; TR_NO_TID for the system */
			int32_t cpu; /* the CPU concerned, or TR_NO_CPU */
		} counter;
		struct {
			struct tr_str name;
			uint64_t id;
		} lock;
	};
};

static inline bool tr_event_is_derived(const struct tr_event *event)
{
	return event->type == &tr_type_derived;
}

/* The thread that wrote the event, or failing that, that its CPU last switched to. */
int32_t tr_event_follow_cpu(const struct tr_event *event, int32_t running[TR_MAX_CPUS]);

enum tr_field_type {
	TR_FIELD_INT,	  /* i */
	TR_FIELD_UINT,	  /* u */
	TR_FIELD_ADDRESS, /* u, best shown in hexadecimal */
	TR_FIELD_DOUBLE,  /* d */
	TR_FIELD_STRING,  /* s: NUL-terminated, any bytes; also arrays and structures, as text */
};

/* A field under the tracer's own name, with the tracer's own value. */
struct tr_field {
	const char *name;
	enum tr_field_type type;
	union {
		int64_t i;
		uint64_t u;
		double d;
		const char *s;
	};
};

/* The strings live as long as the trace. */
struct tr_frame {
	uint64_t address;
	const char *symbol; /* NULL if unknown */
	const char *module; /* the library or program; NULL if unknown */
	bool kernel;
};

/* "switch", "irq_entry" and so on. */
const char *tr_kind_name(enum tr_kind kind);

/* "R", "R+", "S", "D" and so on; "?" if unknown. */
const char *tr_state_letter(enum tr_state state);

#define TR_LINUX(major, minor) ((unsigned int)(major) << 16 | (unsigned int)(minor))

/* TR_LINUX() of a release such as "6.12.1-rt"; 0 if it is NULL or not one. */
unsigned int tr_linux_version(const char *release);

/* Decodes sched_switch's prev_state as that kernel writes it. Version 0 means a current one. */
enum tr_state tr_state_from_linux(uint64_t raw, unsigned int version);

/* Decodes ftrace's common_flags. */
static inline enum tr_context_level tr_context_from_ftrace(unsigned int flags)
{
	if (flags & 0x40)
		return TR_IN_NMI;
	if (flags & 0x08)
		return TR_IN_IRQ;
	return flags & 0x10 ? TR_IN_SOFTIRQ : TR_IN_TASK;
}

/* "TIMER", "NET_RX" and so on; NULL for a vector that Linux does not have. */
const char *tr_softirq_name(int32_t vector);

/* "emerg" for 0 to "debug" for 7, as dmesg names them; "?" for others. */
const char *tr_log_level_name(uint64_t level);

/* `arch` is as `uname -m` prints it. NULL if it is NULL, or it or the number is unknown. */
const char *tr_syscall_name(const char *arch, int32_t number);

/* The reverse; -1 if unknown. Both are too slow to call for each event. */
int32_t tr_syscall_number(const char *arch, const char *name);
