/* The framing of a Perfetto trace: packets one after another, some of them compressed. */
#pragma once

#include "base/error.h"
#include "trace/perfetto/protobuf.h"

#define TR_PF_MAX_PACKET ((size_t)256 << 20) /* Perfetto's own limit; also once inflated */

struct tr_pf_file {
	int fd;
	uint64_t size;
};

bool tr_pf_file_recognise(const uint8_t *head, size_t size);

/*
 * Replaces the content of `out` with the block at `offset`: a few whole packets, or the packets
 * inside one compressed packet. Sets `next` to the offset of the block after it, and
 * `compression` (which may be NULL) if the block had any.
 */
bool tr_pf_file_read_block(const struct tr_pf_file *file, uint64_t offset, struct tr_pb_out *out,
			   uint64_t *next, const char **compression, GError **error) TR_MUST_CHECK;
