/* A CTF metadata file, as far as it must be understood before libbabeltrace2 gets it. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct tr_ctf_metadata {
	GString *text; /* plain TSDL, or the JSON of CTF 2, that libbabeltrace2 accepts */
	bool is_version_2;
	bool patched; /* it would refuse the file itself */
	char *uuid;   /* of the trace; NULL if it has none */
	bool phoenix;
	/* The packets have LTTng's header; the members below say which form of it. */
	bool lttng;
	bool has_sequence;
	unsigned int long_bytes;
};

/* `head` is the first bytes of a file. */
bool tr_ctf_metadata_recognise(const uint8_t *head, size_t size);

bool tr_ctf_metadata_read(struct tr_ctf_metadata *metadata, const char *path,
			  GError **error) TR_MUST_CHECK;
/*
 * libbabeltrace2 decodes an array of characters one at a time, and thread names are much of a
 * kernel trace. This declares each as two words instead. Returns whether there were any.
 */
bool tr_ctf_metadata_speed_up(struct tr_ctf_metadata *metadata);
void tr_ctf_metadata_clear(struct tr_ctf_metadata *metadata);
