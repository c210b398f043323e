/* The metadata of CTF 2: a sequence of JSON objects, each after a separator. */
#pragma once

#include "trace/ctf/metadata.h"

#define TR_CTF2_SEPARATOR 0x1e

/*
 * Fills in the rest of `metadata` from its text. Text in the form of the specification's drafts is
 * rewritten. Whatever is wrong with it is left for libbabeltrace2 to say.
 */
void tr_ctf_fragments_read(struct tr_ctf_metadata *metadata);
