/* SPDX-License-Identifier: MIT */
/*
 * A trace of several machines, which users call boards. Ids, CPUs, symbols and loss mean something
 * only within one machine, so an analysis opens each as a trace of its own, and joins the results.
 */
#pragma once

#include "base/params.h"
#include "trace/clock.h"
#include "trace/trace.h"

/* "board", which narrows a command to one machine. */
extern const struct tr_param tr_machine_params[];

static inline unsigned int tr_trace_count_machines(const struct tr_trace *trace)
{
	return tr_trace_get_info(trace)->machines->len;
}

/* Printable, and unique in the trace. NULL if the trace has only one machine. */
const char *tr_trace_get_board(const struct tr_trace *trace, unsigned int machine);
/* Of a trace that tr_trace_get_machine() gave, its name in the whole; else NULL. */
const char *tr_trace_get_own_board(const struct tr_trace *trace);
/* By that name. A trace's only machine answers to its board's name and to its host name. */
bool tr_trace_find_machine(const struct tr_trace *trace, const char *name, unsigned int *machine,
			   GError **error) TR_MUST_CHECK;
/* Fails, and names the boards to choose from, if the trace has several. */
bool tr_trace_check_one_machine(const struct tr_trace *trace, GError **error) TR_MUST_CHECK;

/*
 * Lends one machine alone, with its own manifest, loss and symbols, but on the whole trace's clock.
 * For a trace of one machine, that is the trace itself.
 */
struct tr_trace *tr_trace_get_machine(struct tr_trace *trace, unsigned int machine);

/*
 * Two machines' events that lie closer than this may have happened in either order. It is
 * TR_CLOCK_ERROR_UNKNOWN where nothing bounds the error.
 */
uint64_t tr_trace_get_clock_error_ns(const struct tr_trace *trace);
/* The same for one pair, but an offset that the user gave is taken to be right within this: */
#define TR_GIVEN_OFFSET_ERROR_NS ((uint64_t)1000 * 1000)
uint64_t tr_trace_get_error_between(const struct tr_trace *trace, unsigned int a, unsigned int b);
/* Sets "clock_error_ns" to the bound, or null. */
void tr_trace_describe_clocks(const struct tr_trace *trace, json_object *object);
/* A sentence that states it. */
char *tr_trace_clock_text_new(const struct tr_trace *trace);

/* Adds a board's failure to *sum, which keeps the code and remedy of the first. Frees `cause`. */
void tr_error_add_board(GError **sum, const char *board, GError *cause);
/* "On BOARD: TEXT", or without a board the text alone; printable. */
char *tr_board_sentence_new(const char *board, const char *text);
