/* Running the functions of workload.sh: as a recording's program, or beside a recording. */
#pragma once

#include "link/link.h"

/* The words of a command that runs function. tracefs may be empty. */
GStrv tr_workload_argv_new(const char *function, const char *name, const char *tracefs);

/* A process on the board that waits for tr_bystander_plant(), and ends when it is freed. */
typedef struct tr_bystander tr_bystander;

tr_bystander *tr_bystander_new(tr_link *link, const char *const *argv, const struct tr_wait *wait,
			       GError **error) TR_MUST_CHECK;
void tr_bystander_free(tr_bystander *bystander);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_bystander, tr_bystander_free)

int tr_bystander_get_pid(const tr_bystander *bystander);
/* Returns once it has done its work, and another process has done something too. */
bool tr_bystander_plant(tr_bystander *bystander, const struct tr_wait *wait,
			GError **error) TR_MUST_CHECK;
