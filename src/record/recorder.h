/*
 * What a recorder supplies to the one job life cycle; "const struct tr_recorder tr_recorder_NAME
 * = {" adds one. The life cycle does the rest: PID and program checks, running the program, the
 * duration, stop, cancel, a lost link, hashing, copying, recovery, the manifest and clean-up.
 * job.sh, processes.sh, remarks.sh and board/session.sh describe what a recorder's commands can
 * use.
 */
#pragma once

#include "board/session.h"
#include "record/draft.h"
#include "record/live.h"
#include "record/request.h"

/* A stage is a list of shell commands that run in order in the job's shell, until one fails. */
enum tr_stage {
	TR_STAGE_SETUP, /* calls tr_undo before each change; $TR_PID is the process to follow */
	TR_STAGE_START, /* returns once events are being recorded */
	TR_STAGE_BEGUN, /* optional: what need not delay the start; then the guard does not either
			 */
	TR_STAGE_DRAIN, /* only when tick() asks; files put in $TR_OUT are delivered at once */
	TR_STAGE_HALT,	/* optional: stops the tracing with builtins alone; may run twice at once */
	TR_STAGE_STOP,	/* after any start, even a failed one; $TR_END says why, e.g. cancel */
	TR_STAGE_COLLECT, /* leaves the result in $TR_OUT; status 75 delivers it and runs again */
	TR_STAGE_COUNT,
};

/* The room that a recorder needs in order to stop. It is memory if the scratch folder is in RAM. */
struct tr_stop_cost {
	uint64_t bytes; /* that it still writes, at most */
	uint64_t
		buffered_bytes; /* the most that it gathers in its own memory, to write only then */
	bool copies_trace;	/* it makes a copy of all that it has written */
};

/* About the size of /proc/kallsyms, for a recorder that copies it. */
#define TR_KALLSYMS_BYTES ((uint64_t)8 << 20)

typedef struct tr_plan {
	tr_request *request;
	const struct tr_recorder *recorder;
	char *reason;	       /* why this recorder */
	GPtrArray *companions; /* the plans of the recorders that run beside it; never NULL */
	bool is_companion;
	const char
		*clock; /* by ftrace's name: the one to use; NULL for a recorder that runs alone */
	/* Set by a plan() that refuses: auto may try the next choice, in which it is a companion.
	 */
	bool may_accompany;
	bool has_processes; /* preset from the recorder */
	tr_board_identity *board;
	char *boot_id;
	const char *folder_hook; /* NULL, or TR_FOLDER_HOOK of job.sh */
	GPtrArray *stages[TR_STAGE_COUNT];
	void *settings;	     /* the recorder's struct, zeroed; see tr_recorder.settings */
	GPtrArray *warnings; /* sentences */
	GPtrArray *plain;    /* the stages in ordinary shell terms; see plan/plain.h */
	/* The file that takes markers, as a word in the session; NULL if none would be kept. */
	const char *marker_file;
	int64_t duration_ns; /* from the request; a recorder may change it */
	bool ends_itself;    /* a spawned process that exits with 0 ends the recording well */
	bool needs_program;  /* to stop, the recorder needs answers from the traced programs */
	bool irreplaceable;  /* it cannot be recorded again, so even a cancel keeps the data */
	struct tr_stop_cost stop_cost;
} tr_plan;

/* Adds one command. In format each %s is quoted as one word; see tr_script_new(). */
void tr_plan_add(tr_plan *plan, enum tr_stage stage, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Adds a command that is already shell text, built with tr_shell_append(). */
void tr_plan_add_line(tr_plan *plan, enum tr_stage stage, const char *line);
void tr_plan_warn(tr_plan *plan, const char *format, ...) G_GNUC_PRINTF(2, 3);

/*
 * The events of available ("system:name") that the request names. Refuses all unknown ones at
 * once, with near names; optional ones that are absent go to *skipped, if there are any.
 */
GPtrArray *tr_plan_choose_events(const tr_plan *plan, const GPtrArray *available,
				 GPtrArray **skipped, GError **error) TR_MUST_CHECK;

/* The optional part of that alone: adds to chosen, and returns the absent ones, or NULL. */
GPtrArray *tr_plan_choose_optional(const tr_plan *plan, const GPtrArray *available,
				   GPtrArray *chosen);
/* A table from each of chosen that has filters to their conjunction. Refuses an idle filter. */
GHashTable *tr_plan_choose_filters(const tr_plan *plan, const GPtrArray *chosen,
				   GError **error) TR_MUST_CHECK;

void tr_kernel_filters_add(GHashTable *filters, const char *event, const char *expression);

/* Those of chosen that pattern names. If none, refuses what, such as "a filter". */
GPtrArray *tr_events_among(const GPtrArray *chosen, const char *pattern, const char *what,
			   GError **error) TR_MUST_CHECK;

/* The request's buffer size for each CPU, checked against memory, or a default that fits. */
bool tr_plan_choose_buffer(const tr_plan *plan, const struct tr_facts *facts, uint64_t *bytes,
			   GError **error) TR_MUST_CHECK;

/* The memory that must stay free on a board whose scratch folder is in RAM. */
uint64_t tr_plan_get_reserve_bytes(const tr_plan *plan);

/* A look at a running recording. */
struct tr_tick {
	const tr_plan *plan;
	tr_session *session; /* has the recorder's scripts, $TR_DIR and $TR_INSTANCE */
	const struct tr_wait *wait;
	const struct tr_observer *observer;
	const char *dir;	     /* the host's copy so far */
	const tr_manifest *manifest; /* so far */
	tr_live *live;
	void *state; /* the recorder's struct of tick_state_bytes, zeroed before the first tick */
	/* Set by the recorder. */
	int next_ms;  /* preset to a second */
	char *drain;  /* words for the drain stage, which gets them in $TR_DRAIN */
	bool done;    /* the recording has reached its goal */
	int64_t lost; /* events, so far */
};

/*
 * How a recorder runs beside another that lacks what it records. A companion has no begun, drain or
 * halt stage, and puts nothing that still grows in $TR_OUT. See plan/companions.c.
 */
struct tr_companion_role {
	const char *const *sources; /* the keys that bring it in; NULL if it is never a companion */
	const char *const *options; /* the other keys that it then honours */
	const char *loss_prefix;    /* tells the causes of its loss from the others' */
};

struct tr_recorder {
	const char *name;
	const char *file_name; /* of the trace that it leaves: "trace.dat" */
	int rank;	       /* auto takes the lowest that fits the request and the board */
	const char *merit;     /* why auto likes it: "it needs only busybox" */
	const char *addon;     /* asked of the board's provider when available() fails */
	/* Embedded .sh files that only define functions; loaded before plan(). NULL ends it. */
	const char *const *scripts;
	const struct tr_param *params; /* its own options, which join tr_recipe_params */
	/* The keys of tr_recipe_params that it honours, beyond tool, duration and program. */
	const char *const *keys; /* NULL if it is only ever a companion */
	struct tr_companion_role companion;
	const char *const *clocks; /* that it can share with others, by ftrace's names; NULL: any */
	/*
	 * The struct in which plan() notes what it chose. The later hooks get it back, through the
	 * journal if need be, and the manifest shows it as "settings".
	 */
	const struct tr_mapping *settings;
	size_t tick_state_bytes;
	bool has_default_source; /* --tool alone gives it something to record */
	bool has_processes;	 /* it runs programs of its own while it records */
	bool slow_checks; /* plan() starts daemons or large programs, and may be silent meanwhile */

	/* Optional. Finds the mistakes in a request that need no board to be found. */
	bool (*check)(const tr_request *request, GError **error);
	/* From the facts alone. The error's remedy says what to add to the board's image. */
	bool (*available)(const struct tr_facts *facts, GError **error);
	/*
	 * Checks the request on the board and fills the plan. What it changes to do so it
	 * registers with tr_undo, which runs right after. The commands hold nothing random.
	 */
	bool (*plan)(tr_plan *plan, tr_session *session, const struct tr_observer *observer,
		     const struct tr_wait *wait, GError **error);
	/* Optional, before the job is launched: may attach a source to tick->live. It has no state.
	 */
	bool (*start_live)(struct tr_tick *tick, GError **error);
	/* Optional. */
	bool (*tick)(struct tr_tick *tick, GError **error);
	/*
	 * Optional, once everything has arrived and while the board is still there: may append to
	 * script commands that put more in $TR_OUT, such as the programs that were sampled.
	 */
	bool (*follow_up)(struct tr_draft *draft, GString *script, GError **error);
	/* Optional, at the same time: asks the board, by tr_fetch_output(), what the events need.
	 */
	bool (*look_up)(struct tr_draft *draft, tr_session *session, GError **error);
	/*
	 * Optional, for `recover`: a command that puts in $TR_OUT what outlives the job and a reset
	 * of the board, or NULL. Of jobs that give the same command, only the newest gets it run.
	 */
	char *(*salvage_new)(const struct tr_draft *draft);
	/* Optional. Whether finish() can use the files of a job that was not collected. */
	bool (*salvages)(const struct tr_draft *draft);
	/* Optional. Without the board: leaves the tracer's native file in dir. May run twice. */
	bool (*finish)(struct tr_draft *draft, GError **error);
	/* Optional. Warns of, or fails for, what was asked for and did not arrive. */
	bool (*review)(struct tr_draft *draft, GError **error);
};

const struct tr_recorder *tr_recorder_find(const char *name);
