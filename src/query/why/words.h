/* SPDX-License-Identifier: MIT */
/* What people call the things in an index. All text is printable. */
#pragma once

#include "index/index.h"

/* Returned by value, for use within one expression. */
struct tr_words {
	char s[256];
};

/* What an interrupt, a softirq or a timer stands for, where its name gives that away. */
enum tr_wake_source { TR_SOURCE_OTHER, TR_SOURCE_TIMER, TR_SOURCE_NETWORK, TR_SOURCE_STORAGE };

/* `call` is what the thread that it woke was waiting in, or NULL. */
enum tr_wake_source tr_actor_get_source(const struct tr_actor *actor, const char *call);

/* "wget (12243)", "IRQ 33 (eth0)", "the NET_RX softirq"; of several boards, "wget (12) on cam". */
struct tr_words tr_words_actor(const struct tr_actor *actor);
/* The same, or for a device "the disk mmcblk0". */
struct tr_words tr_words_culprit(const tr_index *index, uint32_t culprit);
/* TR_NO_PRIO for normal priority, which goes without saying; else `prio`. */
int tr_words_notable_priority(const tr_index *index, int prio);
/* "hog (77, real-time priority 80)". */
struct tr_words tr_words_ranked(const tr_index *index, const struct tr_actor *actor, int prio);
/* " in read()", " on lock x", " in pipe_read"; "" if neither the call nor the stack is known. */
struct tr_words tr_words_place(const tr_index *index, uint32_t call, uint32_t stack);
/* The lines of a stack that follow the kernel's; NULL if it has not both. */
const char *tr_words_get_user_frames(const tr_index *index, uint32_t stack);
/* The innermost of those, as "read < load < main"; "" if there are none. */
struct tr_words tr_words_user_stack(const tr_index *index, uint32_t stack);
/* The innermost function; "" without a stack. */
struct tr_words tr_words_function(const tr_index *index, uint32_t stack);
/* "97%"; never "100%" or "0%" unless that is exact. */
struct tr_words tr_words_share(int64_t part, int64_t whole);
