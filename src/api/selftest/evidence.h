/* What a selftest's recording holds of the things that its workload planted. */
#pragma once

#include "base/json.h"
#include "base/wait.h"
#include "trace/manifest.h"

#define TR_SELFTEST_FUNCTION "vfs_read"

/* "Named" means by the workload's name. */
struct tr_evidence {
	const tr_manifest *manifest; /* lent */
	const char *name;	     /* lent */
	char *output;		     /* of the workload; never NULL */
	unsigned int forks, named_forks;
	unsigned int switches, named_switches, named_wakeups;
	unsigned int entries, exits;		       /* of any function */
	unsigned int wanted_entries;		       /* of TR_SELFTEST_FUNCTION */
	unsigned int unknown_entries;		       /* of a function without a symbol */
	unsigned int stacks, samples, off_cpu_samples; /* those that have frames */
	unsigned int timer_samples, irq_noises;
	unsigned int markers;
	unsigned int markers_in_order; /* "NAME 1", "NAME 2" and so on, up to the first gap */
	unsigned int library_events;   /* in which lttng-ust names itself */
};

typedef struct tr_evidence tr_evidence;
void tr_evidence_clear(struct tr_evidence *evidence);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tr_evidence, tr_evidence_clear)

/* Fills in the rest from manifest and name, by reading the recording. */
bool tr_evidence_gather(struct tr_evidence *evidence, const struct tr_wait *wait,
			GError **error) TR_MUST_CHECK;
