/* SPDX-License-Identifier: MIT */
/*
 * manifest.json of a recording, as schemas/recording.schema.json describes it. A member whose key
 * is absent is NULL or zero: a recording that is under way lacks many, and so may a manifest that
 * another program wrote. base/mapping.h explains `source`.
 */
#pragma once

#include "base/mapping.h"
#include "trace/loss.h"

struct tr_disk {
	json_object *source;
	char *name, *device; /* never NULL: "mmcblk0", "179:0" */
};

typedef struct tr_board_identity {
	json_object *source;
	char *name, *address, *hostname, *kernel, *version, *arch;
	int64_t cpus;
	GPtrArray *disks; /* of struct tr_disk; block events have only their numbers */
} tr_board_identity;

struct tr_manifest_program {
	json_object *source;
	int64_t exit_status;
	bool terminated;
};

struct tr_manifest_thread {
	json_object *source;
	int64_t id;
	char *name, *owner;
};

/* A recorder that ran beside the manifest's "tool". */
struct tr_manifest_companion {
	json_object *source;
	char *tool; /* never NULL */
	json_object *settings;
};

struct tr_manifest_file {
	json_object *source;
	char *path; /* never NULL, but not checked to stay inside the folder */
	struct tr_optional_int bytes;
	char *sha256; /* never NULL */
};

/* A function that `record --probe` timed. */
struct tr_manifest_probe {
	json_object *source;
	char *name;  /* of its rows in a report */
	char *event; /* its two events are called this, with __entry and __return */
	/* Of a user's function: the board's file, and the places in it. */
	char *file, *build_id;
	char *symbols; /* "board" or "sysroot" */
	GArray *offsets;
	struct tr_optional_int entries, returns, missed;
};

struct tr_manifest_part {
	json_object *source;
	char *name;
	int64_t ns;
};

/* What timerlat or osnoise measured beyond the limit. */
struct tr_manifest_sample {
	json_object *source;
	char *kind;
	int64_t cpu, from_ns, to_ns;
	struct tr_optional_int irq_latency_ns;
	GPtrArray *parts; /* of struct tr_manifest_part */
	/* Of one that the host found. */
	char *name;
	int64_t tid;
	struct tr_optional_bool unfinished;
};

/* The spike that `record --until` waited for. */
struct tr_manifest_until {
	json_object *source;
	char *condition;
	int64_t wakeup_ns; /* the limit, if the spike is a slow wakeup */
	GPtrArray *events; /* if it is an event */
	char *kind;	   /* of latency, if timerlat or osnoise measures it */
	int64_t limit_ns;
	struct tr_optional_bool by_host; /* it watched for the spike, and not the kernel */
	struct tr_manifest_sample *sample;
	struct tr_optional_int overwritten;
	struct tr_optional_bool caught;
	char *inconclusive; /* why a spike that was not caught may have come all the same */
	json_object *why;
};

/* The board's clock showed board_ns at some moment between the two times of the host. */
struct tr_clock_reading {
	json_object *source;
	int64_t sent_ns, board_ns, received_ns;
};

struct tr_clock_readings {
	json_object *source;
	char *clock;		     /* the board's, by ftrace's name; never NULL */
	char *host_boot_id;	     /* the host's times are of that boot's CLOCK_MONOTONIC_RAW */
	int64_t host_wall_offset_ns; /* added to those, gives the host's idea of UTC */
	int64_t resolution_ns;	     /* of board_ns */
	GPtrArray *readings;	     /* of struct tr_clock_reading, in their order; never NULL */
};

/* One of the traces that a recording of several boards, or a merged one, is made of. */
struct tr_manifest_trace {
	json_object *source;
	char *machine; /* never NULL */
	char *path;    /* inside the folder; NULL if it is missing */
	char *origin;  /* the path that was merged, or the board as it was given */
	char *failure; /* why it is missing */
	char *aligned_by;
	/* The whole trace's time less its own, at its first event; and how fast that grows. */
	struct tr_optional_int offset_ns, drift_ppb;
	struct tr_optional_int error_ns, round_trip_ns;
};

/* The recording of several boards that a board's belongs to. It is in the folder above. */
struct tr_manifest_whole {
	json_object *source;
	char *id;	   /* never NULL */
	GPtrArray *traces; /* of struct tr_manifest_trace, as they were planned; never NULL */
};

typedef struct tr_manifest {
	json_object *source;
	char *schema, *status, *id, *started, *tracerec, *scratch, *tool, *reason;
	tr_board_identity *board;
	json_object *request, *settings; /* their keys depend on the recorder, which reads them */
	GPtrArray *companions;		 /* of struct tr_manifest_companion */
	char *clock;			 /* that they share with it */
	GPtrArray *commands, *warnings;
	char *folder, *ended_by;
	struct tr_manifest_program *program;
	struct tr_loss *loss;
	struct tr_optional_int event_bytes, events;
	GPtrArray *own_threads; /* of struct tr_manifest_thread */
	struct tr_optional_bool own_threads_complete;
	int64_t program_pid;
	struct tr_optional_int oom_kills;
	struct tr_manifest_until *until;
	GPtrArray *probes; /* of struct tr_manifest_probe; NULL if there were none */
	char *boot_id;
	struct tr_clock_readings *clock_readings;
	GPtrArray *traces; /* of struct tr_manifest_trace; NULL unless it joins several */
	struct tr_manifest_whole *part_of;
	GPtrArray *files; /* of struct tr_manifest_file */
} tr_manifest;

/* For the documents that contain these. */
extern const struct tr_mapping tr_manifest_mapping, tr_manifest_until_mapping,
	tr_manifest_probe_mapping, tr_manifest_sample_mapping, tr_board_identity_mapping;

tr_manifest *tr_manifest_from_json(json_object *document, GError **error) TR_MUST_CHECK;
/* NULL gives NULL. */
json_object *tr_manifest_to_json(const tr_manifest *manifest);
/* Shares nothing with the original, so it may go to another thread. */
tr_manifest *tr_manifest_copy(const tr_manifest *manifest);
void tr_manifest_free(tr_manifest *manifest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_manifest, tr_manifest_free)

/* For events of another boot than the job's: removes its id and the readings of its clock. */
void tr_manifest_forget_boot(tr_manifest *manifest);

/* NULL gives NULL. */
struct tr_manifest_whole *tr_manifest_whole_copy(const struct tr_manifest_whole *whole);

void tr_board_identity_free(tr_board_identity *board);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_board_identity, tr_board_identity_free)

/* These two copy what they are given. */
void tr_manifest_set_loss(tr_manifest *manifest, const struct tr_loss *loss);
void tr_manifest_warn(tr_manifest *manifest, const char *text);

/* Each makes that list an empty one, and lends it. */
GPtrArray *tr_manifest_reset_own_threads(tr_manifest *manifest);
GPtrArray *tr_manifest_reset_files(tr_manifest *manifest);
GPtrArray *tr_manifest_reset_traces(tr_manifest *manifest);

/* "tracefs", or with companions "tracefs, perf and kmsg"; "" if it names no tool. */
char *tr_manifest_tools_new(const tr_manifest *manifest);
/* "none", "lost" or "unknown". */
const char *tr_manifest_get_loss_status(const tr_manifest *manifest);
size_t tr_manifest_count_files(const tr_manifest *manifest);
const struct tr_manifest_file *tr_manifest_get_file(const tr_manifest *manifest, size_t index);
/* NULL if none has that path, or the path leads out of the folder. */
const struct tr_manifest_file *tr_manifest_find_file(const tr_manifest *manifest,
						     const char *relative);
/* Of all its files. */
int64_t tr_manifest_count_bytes(const tr_manifest *manifest);
