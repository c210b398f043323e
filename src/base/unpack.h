/* Unpacking archives and compressed files that nobody vouches for. */
#pragma once

#include "base/wait.h"

#define TR_UNPACK_LIMIT_VARIABLE "TRACEREC_UNPACK_SIZE"

/* What several calls have written together. Start with tr_unpack_init(). */
struct tr_unpack {
	const struct tr_wait *wait;
	uint64_t max_bytes, bytes;
	unsigned int entries;
	const char *compression; /* of the first packed file: "gzip", "zip", ...; or NULL */
	unsigned int skipped;	 /* symbolic links, devices and the like */
	char first_skipped[200];
};

bool tr_unpack_init(struct tr_unpack *unpack, const struct tr_wait *wait,
		    GError **error) TR_MUST_CHECK;

/* Whether a regular file is compressed, an archive, or text in UTF-16. */
bool tr_unpack_recognise(int fd);

/*
 * Makes `to`: a file from a compressed one, UTF-8 from UTF-16, or a folder from an archive. It
 * holds only regular files and folders. After TR_ERROR_DAMAGED or _TRUNCATED it has what came
 * before the damage. Errors call the packed file `to` as well.
 */
bool tr_unpack_file(struct tr_unpack *unpack, int fd, const char *to, GError **error) TR_MUST_CHECK;

/* Saves all that a pipe delivers as the file `to`, within the same limit. */
bool tr_unpack_save(struct tr_unpack *unpack, int fd, const char *to, GError **error) TR_MUST_CHECK;
