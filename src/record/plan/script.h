/* A plan as shell text, for job.sh to run and for people to read. */
#pragma once

#include "record/recorder.h"

/* Sets the variables that name a job's places on the board. */
char *tr_script_variables_new(const char *id, const char *scratch);

/* Seconds as sleep takes them, with no fraction unless it is needed. */
char *tr_script_seconds_new(int64_t ns);

/* The commands in the order in which they run; each is in the job's script as it stands here. */
GPtrArray *tr_script_commands_new(const tr_plan *plan);

/* Defines the stages and launches the job. A failed step is reported by its index in the list. */
char *tr_script_job_new(const tr_plan *plan, const struct tr_facts *facts);
