/* The tracks that track events lie on, and the threads and processes that descriptors name. */
#pragma once

#include "trace/perfetto/items.h"

struct tr_pf_track {
	uint64_t uuid, parent;
	const char *name; /* without a descriptor's, that of its first event; or NULL */
	int32_t pid, tid; /* of its owner, or TR_NO_TID; an ancestor's once the survey is over */
	bool is_described;
	bool is_thread; /* it is the thread's own, and not a track under it */
	bool is_apart;	/* its slices do not nest with the thread's markers */

	bool is_counter;
	uint64_t incremental_from; /* the packet from which on its values are steps, or 0 */
	const char *unit;
	double multiplier;
	uint64_t value_count;
};

struct tr_pf_tracks *tr_pf_tracks_new(void);
void tr_pf_tracks_free(struct tr_pf_tracks *tracks);
bool tr_pf_tracks_check_limit(const struct tr_pf_tracks *tracks, GError **error) TR_MUST_CHECK;
/* For the survey, which may meet a track's events before its descriptor. */
struct tr_pf_track *tr_pf_tracks_need(struct tr_pf_tracks *tracks, uint64_t uuid);
/* Gives tracks their owners and counters distinct names, and fills in reader->first_events. */
void tr_pf_tracks_finish(struct tr_pf_reader *reader, bool has_ftrace, GHashTable *unread);
/* Never NULL. */
const struct tr_pf_track *tr_pf_tracks_get(const struct tr_pf_tracks *tracks, uint64_t uuid);
/* A thread whose id another process has too, as in a sandbox, gets one of its own. */
int32_t tr_pf_tracks_get_tid(const struct tr_pf_tracks *tracks, int64_t pid, int64_t tid);

/* These are for the survey. */
void tr_pf_name_thread(struct tr_pf_reader *reader, int32_t tid, struct tr_str name);
void tr_pf_name_process(struct tr_pf_reader *reader, int32_t pid, struct tr_str name);

static inline int32_t tr_pf_valid_id(int64_t id)
{
	return id > 0 && id <= INT32_MAX ? (int32_t)id : TR_NO_TID;
}
