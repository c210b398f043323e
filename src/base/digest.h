/* SHA-256, as lower-case hex. */
#pragma once

#include "base/wait.h"

struct tr_digest {
	char hex[65];
};

typedef struct tr_hasher tr_hasher;

tr_hasher *tr_hasher_new(void);
void tr_hasher_free(tr_hasher *hasher);
void tr_hasher_add(tr_hasher *hasher, const void *data, size_t size);
/* The digest of everything added so far; more may be added afterwards. */
struct tr_digest tr_hasher_digest(const tr_hasher *hasher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_hasher, tr_hasher_free)

struct tr_digest tr_digest_of(const void *data, size_t size);
bool tr_digest_of_file(const char *path, struct tr_digest *digest, uint64_t *bytes,
		       const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
/* Reads the 64 hex digits that text starts with. */
bool tr_digest_parse(const char *text, struct tr_digest *digest) TR_MUST_CHECK;
bool tr_digest_equal(const struct tr_digest *a, const struct tr_digest *b);

/* Unguessable hex digits, for ids. */
char *tr_random_hex_new(size_t digits);
