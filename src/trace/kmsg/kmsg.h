/* SPDX-License-Identifier: MIT */
/*
 * The kernel's log as /dev/kmsg gives it: a line "PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;TEXT" for
 * each message, perhaps followed by lines that start with a space.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TR_KMSG_FILE "kernel.log"
/* A recording's file starts with this and the sequence number of the last message before it. */
#define TR_KMSG_HEADING "# /dev/kmsg after message "

struct tr_kmsg_record {
	uint64_t sequence, ts_ns;
	unsigned int priority; /* the facility times 8, plus the level */
	const char *text;      /* up to the end of the line, with the kernel's escapes */
};

/* False if the line, which ends at a newline or a NUL, does not start a message. */
bool tr_kmsg_parse(const char *line, struct tr_kmsg_record *record);
