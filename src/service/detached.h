/*
 * Recordings that go on in a process of their own. Each has a file in the state folder, as
 * schemas/detached.schema.json, which gets its result and stays until that has been collected.
 */
#pragma once

#include "base/json-type.h"
#include "base/wait.h"

typedef struct tr_detached tr_detached;

/* For the process that records. The job counts as running until this is freed. */
tr_detached *tr_detached_new(const char *id, GError **error) TR_MUST_CHECK;
void tr_detached_free(tr_detached *detached);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_detached, tr_detached_free)

/* Makes the job known to others, and lends its document. */
json_object *tr_detached_announce(tr_detached *detached, const char *board, const char *folder,
				  GError **error) TR_MUST_CHECK;
/* Keeps the manifest, or else the failure, of a job that has been announced. */
void tr_detached_finish(tr_detached *detached, json_object *recording, const GError *failure);

/* The ids of those that run, or whose result waits. */
GPtrArray *tr_detached_ids_new(void);
/* The id of the job that is meant when none is named. Refuses to guess between several. */
char *tr_detached_choose(GError **error) TR_MUST_CHECK;
bool tr_detached_check_known(const char *id, GError **error) TR_MUST_CHECK;
/* Waits for the job's end, gives its manifest or its failure, and forgets it. */
json_object *tr_detached_collect(const char *id, const struct tr_wait *wait,
				 GError **error) TR_MUST_CHECK;
