/* The framing of a Perfetto trace: packets one after another, some of them compressed. */
#pragma once

#include "base/wait.h"
#include "trace/perfetto/protobuf.h"

#define TR_PF_MAX_PACKET ((size_t)256 << 20) /* Perfetto's own limit; also once inflated */
#define TR_PF_MAX_GUNZIPPED ((uint64_t)16 << 30)

struct tr_pf_file {
	int fd;
	uint64_t size;
	const char *compression; /* of the whole file, or NULL */
};

bool tr_pf_file_recognise(const uint8_t *head, size_t size);

/*
 * A gzipped file is unpacked into a temporary one. If that is damaged, the error is set and
 * file->fd holds what came before; after any other failure it is -1.
 */
bool tr_pf_file_open(struct tr_pf_file *file, const char *path, const struct tr_wait *wait,
		     GError **error) TR_MUST_CHECK;

/*
 * Replaces the content of `out` with the block at `offset`: a few whole packets, or the packets
 * inside one compressed packet. Sets `next` to the offset of the block after it, and
 * `compression` (which may be NULL) if the block had any.
 */
bool tr_pf_file_read_block(const struct tr_pf_file *file, uint64_t offset, struct tr_pb_out *out,
			   uint64_t *next, const char **compression, GError **error) TR_MUST_CHECK;
