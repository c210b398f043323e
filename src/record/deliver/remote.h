/* The host's view of the job that job.sh runs on the board. */
#pragma once

#include "base/digest.h"
#include "record/recorder.h"

struct tr_remote_file {
	char *path; /* below $TR_OUT, and checked to stay there */
	uint64_t bytes;
	struct tr_digest digest;
};

typedef struct tr_offer {
	GArray *files; /* struct tr_remote_file */
	enum { TR_OFFER_LIVE, TR_OFFER_MORE, TR_OFFER_LAST } kind;
	bool sound; /* every file has a safe name, a hash, and a size if it needs one */
	bool small; /* so no sizes are given */
	size_t sizes, digests;
} tr_offer;

void tr_offer_free(tr_offer *offer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_offer, tr_offer_free)

typedef struct tr_remote {
	tr_session *session;
	char *variables;
	GPtrArray *commands; /* to name a failed step */
	const char *salvage; /* lent, or NULL; see tr_recorder.salvage_new */
	bool launched, told_to_close;
	bool draining;	     /* it owes us an offer */
	unsigned int serial; /* of the last offer asked for; older ones are dropped */
	tr_offer *partial;

	/* What the job has said. */
	int64_t heard_us;
	bool ready, recording, collected, settled, gone, closed;
	bool waits_to_start, waits_to_collect; /* for the other boards; see job/clock.sh */
	bool wants_files;		       /* those of --push */
	char *ended;			       /* as the manifest's "ended_by" */
	int program_status;		       /* -1 until known */
	bool program_ended_by_us, program_lingers;
	GString *said;
	bool no_room;
	GError *failure;
	char *dirty; /* what could not be restored */
	tr_offer *offer;
} tr_remote;

tr_remote *tr_remote_new(tr_session *session, const char *id, const char *scratch,
			 const tr_request *request);
void tr_remote_free(tr_remote *remote);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_remote, tr_remote_free)

bool tr_remote_launch(tr_remote *remote, const tr_plan *plan, const struct tr_wait *wait,
		      GError **error) TR_MUST_CHECK;

/* Takes over the job after a lost link or its death; its last offer is there on return. */
bool tr_remote_resume(tr_remote *remote, const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* Fails with TR_ERROR_RECORD if the job is dead. */
bool tr_remote_tell(tr_remote *remote, const char *message, const struct tr_wait *wait,
		    GError **error) TR_MUST_CHECK;
/* The same for a message that ends the recording, which then ends even while the job is busy. */
bool tr_remote_tell_to_stop(tr_remote *remote, const char *message, const struct tr_wait *wait,
			    GError **error) TR_MUST_CHECK;
/* Does not wait for the board, and so does not find out whether the job lives. */
bool tr_remote_post(tr_remote *remote, const char *message, const struct tr_wait *wait,
		    GError **error) TR_MUST_CHECK;
/* Asks for an offer, and waits until remote->offer is the answer. */
bool tr_remote_await_offer(tr_remote *remote, const struct tr_wait *wait,
			   GError **error) TR_MUST_CHECK;

/* Takes in what the job has said, waiting up to idle_ms for the first line. */
bool tr_remote_listen(tr_remote *remote, int idle_ms, const struct tr_wait *wait,
		      GError **error) TR_MUST_CHECK;

/* After the last offer. It does not wait: tr_remote_close() tells how that went. */
void tr_remote_begin_closing(tr_remote *remote);
/* Ends the job wherever it is, waits until the board is restored, and removes its files. */
bool tr_remote_close(tr_remote *remote, const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
