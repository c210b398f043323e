#include "base/digest.h"

#include "base/file.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <string.h>
#include <unistd.h>

#define BLOCK_BYTES ((size_t)256 * 1024)

struct tr_hasher {
	EVP_MD_CTX *context;
};

static void require(bool ok)
{
	if (!ok)
		g_error("OpenSSL cannot provide SHA-256 or random bytes");
}

static void to_hex(const unsigned char *bytes, size_t digits, char *hex)
{
	for (size_t i = 0; i < digits; i++)
		hex[i] = "0123456789abcdef"[(bytes[i / 2] >> (i % 2 ? 0 : 4)) & 15];
	hex[digits] = '\0';
}

tr_hasher *tr_hasher_new(void)
{
	tr_hasher *hasher = g_new0(tr_hasher, 1);

	hasher->context = EVP_MD_CTX_new();
	require(hasher->context && EVP_DigestInit_ex(hasher->context, EVP_sha256(), NULL));
	return hasher;
}

void tr_hasher_free(tr_hasher *hasher)
{
	if (hasher)
		EVP_MD_CTX_free(hasher->context);
	g_free(hasher);
}

void tr_hasher_add(tr_hasher *hasher, const void *data, size_t size)
{
	require(EVP_DigestUpdate(hasher->context, data, size));
}

struct tr_digest tr_hasher_digest(const tr_hasher *hasher)
{
	EVP_MD_CTX *copy = EVP_MD_CTX_new();
	unsigned char bytes[EVP_MAX_MD_SIZE] = { 0 };
	struct tr_digest digest;

	require(copy && EVP_MD_CTX_copy_ex(copy, hasher->context) &&
		EVP_DigestFinal_ex(copy, bytes, NULL));
	EVP_MD_CTX_free(copy);
	to_hex(bytes, sizeof(digest.hex) - 1, digest.hex);
	return digest;
}

struct tr_digest tr_digest_of(const void *data, size_t size)
{
	g_autoptr(tr_hasher) hasher = tr_hasher_new();

	tr_hasher_add(hasher, data, size);
	return tr_hasher_digest(hasher);
}

bool tr_digest_of_file(const char *path, struct tr_digest *digest, uint64_t *bytes,
		       const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_hasher) hasher = tr_hasher_new();
	g_autofree char *block = g_malloc(BLOCK_BYTES);
	g_auto(tr_fd) fd = tr_file_open_regular(path, error);
	uint64_t total = 0;
	ssize_t got;

	if (fd < 0)
		return false;

	while ((got = TEMP_FAILURE_RETRY(read(fd, block, BLOCK_BYTES))) > 0) {
		if (!tr_wait_check(wait, error))
			return false;
		tr_hasher_add(hasher, block, got);
		total += got;
	}
	if (got < 0)
		return tr_fail_errno(error, TR_ERROR_IO, "cannot read %s", path);

	*digest = tr_hasher_digest(hasher);
	if (bytes)
		*bytes = total;
	return true;
}

bool tr_digest_parse(const char *text, struct tr_digest *digest)
{
	size_t digits = sizeof(digest->hex) - 1;

	if (strspn(text, "0123456789abcdefABCDEF") != digits)
		return false;

	for (size_t i = 0; i < digits; i++)
		digest->hex[i] = g_ascii_tolower(text[i]);
	digest->hex[digits] = '\0';
	return true;
}

bool tr_digest_equal(const struct tr_digest *a, const struct tr_digest *b)
{
	return strcmp(a->hex, b->hex) == 0;
}

char *tr_random_hex_new(size_t digits)
{
	size_t count = digits / 2 + 1;
	g_autofree unsigned char *bytes = g_malloc0(count);
	char *hex = g_malloc(digits + 1);

	require(RAND_bytes(bytes, (int)count) == 1);
	to_hex(bytes, digits, hex);
	return hex;
}
