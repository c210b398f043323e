/* Checks a TraceConfig against a board, since Perfetto ignores whatever it cannot find. */
#pragma once

#include "record/perfetto/config.h"
#include "record/recorder.h"

#define TR_PFC_SOURCES "data_sources.config"
#define TR_PFC_FTRACE TR_PFC_SOURCES ".ftrace_config"

struct tr_pfc_check {
	tr_plan *plan;
	tr_session *session;
	const struct tr_wait *wait;
	const char *file;	  /* for messages; NULL if there is none */
	const GPtrArray *sources; /* the names that the board offers; NULL if unknown */
};

/* Gives the names of 2018 their present form. */
void tr_pfc_modernise(tr_pfc_node *config, tr_plan *plan);

/* Sets *known to whether the board's Perfetto takes this one line as a text config. */
bool tr_pfc_ask_if_known(const struct tr_pfc_check *check, const char *line, bool *known,
			 GError **error) TR_MUST_CHECK;

/*
 * Refuses all mistakes at once, or with drop_unavailable takes out those that can be. What is left
 * names each event once, as "group/name".
 */
bool tr_pfc_check(tr_pfc_node *config, const struct tr_pfc_check *check,
		  GError **error) TR_MUST_CHECK;
