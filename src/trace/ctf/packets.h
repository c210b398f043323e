/* What the packet headers of an LTTng stream file say, and libbabeltrace2 keeps to itself. */
#pragma once

#include "base/wait.h"
#include "trace/ctf/metadata.h"

struct tr_ctf_packets {
	uint64_t first_sequence;  /* above 0, earlier packets were overwritten */
	uint64_t first_discarded; /* the counter in the first packet */
	uint64_t first_span_ns;	  /* the time that the first packet covers */
	uint64_t whole_bytes;	  /* the length of the sound packets at the start */
	uint64_t cut_bytes;	  /* what is there of the next packet, if that holds its header */
};

bool tr_ctf_is_stream(const uint8_t *head, size_t size);

/* Fails with TR_ERROR_TRUNCATED or _DAMAGED, having filled in `packets` all the same. */
bool tr_ctf_packets_scan(struct tr_ctf_packets *packets, const char *path,
			 const struct tr_ctf_metadata *metadata, const struct tr_wait *wait,
			 GError **error) TR_MUST_CHECK;

/* Copies what can be read of such a file, shortening the last packet to what is there. */
bool tr_ctf_packets_salvage(const struct tr_ctf_packets *packets, const char *from, const char *to,
			    const struct tr_ctf_metadata *metadata, const struct tr_wait *wait,
			    GError **error) TR_MUST_CHECK;
