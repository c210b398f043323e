/* Counts what the reader passes over, so that each kind of it is named in a warning. */
#pragma once

#include "trace/format.h"

/* The comment says what the number is. */
enum tr_pf_unread {
	TR_PF_UNREAD_PACKET,	 /* its payload's field */
	TR_PF_UNREAD_STATISTIC,	 /* a field of SysStats */
	TR_PF_UNREAD_ARGUMENT,	 /* a field of TrackEvent */
	TR_PF_UNREAD_PHASE,	 /* a legacy event's letter, or the type of another */
	TR_PF_UNREAD_DRAWN,	 /* 0: see PF_DRAWN_SEQUENCE */
	TR_PF_UNREAD_NO_STATE,	 /* 0 */
	TR_PF_UNREAD_NO_TIME,	 /* 0 */
	TR_PF_UNREAD_NO_COUNTER, /* 0 */
	TR_PF_N_UNREAD
};

GHashTable *tr_pf_unread_new(void);
/* Does nothing if `unread` is NULL. */
void tr_pf_unread_add(GHashTable *unread, enum tr_pf_unread what, uint32_t number, uint64_t count);
void tr_pf_unread_tell(GHashTable *unread, struct tr_trace *trace, struct tr_trace_info *info);
