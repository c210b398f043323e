/*
 * One shell on the board, kept open for a whole probe or recording, since starting a command is
 * slow on small boards. It has the functions of session.sh, mounts.sh and probe.sh, and becomes
 * root through sudo if the account cannot trace by itself.
 */
#pragma once

#include "board/board.h"
#include "board/facts.h"
#include "board/script.h"

#define TR_LINK_TIMEOUT_MS 30000

typedef struct tr_session tr_session;

/* A board that says nothing for silence_ms while an answer is due counts as a dead link. */
tr_session *tr_session_open(tr_board *board, int silence_ms, const struct tr_wait *wait,
			    GError **error) TR_MUST_CHECK;

/* What the session will be used for, so that its first exchange brings no more and no less. */
struct tr_session_purpose {
	const char *const *files; /* embedded, to load on demand */
	const char *script; /* what this needs of them is sent while the board is being probed */
	const GPtrArray *systems; /* if there are any, the facts list only their events */
};

tr_session *tr_session_open_for(tr_board *board, const struct tr_session_purpose *purpose,
				int silence_ms, const struct tr_wait *wait,
				GError **error) TR_MUST_CHECK;
/* The shell sees the end of its input, and undoes whatever it still has to. */
void tr_session_free(tr_session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_session, tr_session_free)

/* Replaces a dead link and its shell. Functions that were loaded must be loaded again. */
bool tr_session_reconnect(tr_session *session, const struct tr_wait *wait,
			  GError **error) TR_MUST_CHECK;

tr_board *tr_session_get_board(tr_session *session);
const struct tr_facts *tr_session_get_facts(const tr_session *session);
/* Takes the facts again, with all events; pointers into the old ones die. */
bool tr_session_probe(tr_session *session, const struct tr_wait *wait,
		      GError **error) TR_MUST_CHECK;
int tr_session_get_silence(const tr_session *session);
/* Returns the limit that held before. */
int tr_session_set_silence(tr_session *session, int silence_ms);

/* Sends an embedded .sh file ahead of the next script, once. */
void tr_session_load(tr_session *session, const char *embedded_path);
/* Sends each of its functions ahead of the first script that needs it; see library.h. */
void tr_session_load_on_demand(tr_session *session, const char *embedded_path);

/*
 * Runs script in the shell itself, with no stdin, and appends its stdout and stderr to out (at
 * most 64 MiB). Returns its status, or -1 with error set if the link or the wait failed.
 */
int tr_session_run(tr_session *session, const char *script, GString *out,
		   const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* Sends a script and does not wait for it. Its output and status are dropped. */
bool tr_session_post(tr_session *session, const char *script, const struct tr_wait *wait,
		     GError **error) TR_MUST_CHECK;

/*
 * Keeps a script to run ahead of the next one, which fails with it. That saves a round trip, and
 * the script itself if no other follows: tr_session_drop_deferred() is then true.
 */
void tr_session_defer(tr_session *session, const char *script);
bool tr_session_drop_deferred(tr_session *session);

/* A script that reads the board's clock, and the host's times around that. */
struct tr_timed_script {
	const char *script;
	const char *mark; /* what it prints as soon as it has read the clock */
	/* Optional. Once it has printed this, it waits for the line "#now" on its input. */
	const char *cue;
	int64_t sent_ns, received_ns; /* on CLOCK_MONOTONIC_RAW; the second is 0 without the mark */
	GString *out;
	bool done;
};

/*
 * Sends it together with the next script that is answered, and so costs no round trip. It is
 * borrowed until it is done, or another is attached; NULL withdraws it. A reconnection drops it.
 */
void tr_session_attach(tr_session *session, struct tr_timed_script *timed);
/* Runs it now. Only a silent link ends the wait. */
bool tr_session_run_timed(tr_session *session, struct tr_timed_script *timed,
			  GError **error) TR_MUST_CHECK;

/* The output of a script that must succeed; see tr_session_explain() for one that does not. */
char *tr_session_check(tr_session *session, const char *script, const struct tr_wait *wait,
		       GError **error) TR_MUST_CHECK;

/*
 * Board-side functions print why they fail and return 2 (refused), 3 (busy) or anything else
 * (failed). A last line "remedy: ..." is the remedy. Sets the matching error and returns false.
 */
bool tr_session_explain(int status, const char *output, GError **error);

/* Runs script in a second shell with the same rights, and gives the channel to that. */
tr_channel *tr_session_spawn(tr_session *session, const char *script, const struct tr_wait *wait,
			     GError **error) TR_MUST_CHECK;

/* The next line that a background job wrote to descriptor 4; NULL, and no error, after idle_ms. */
char *tr_session_next_line(tr_session *session, int idle_ms, const struct tr_wait *wait,
			   GError **error) TR_MUST_CHECK;
