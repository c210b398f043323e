/* The text of one CPU's "stats" file in tracefs. */
#pragma once

#include "trace/loss.h"

/* What follows `label`, such as "overrun:", at the start of a line; NULL if no line has it. */
const char *ftrace_stats_find(const char *stats, const char *label);
/* Adds the causes of loss in it; false if it is no such text. */
bool tr_loss_add_ftrace_stats(struct tr_loss *loss, int cpu, const char *stats);
/* Whether its times, on the clock of that name, are ticks and no nanoseconds. Accepts NULL. */
bool ftrace_clock_counts_ticks(const char *clock);
