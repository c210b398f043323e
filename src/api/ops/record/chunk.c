/* recording.read: a recording's files, for a client on another machine. */
#include "api/op.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/json.h"
#include "store/recording.h"

#include <inttypes.h>
#include <sys/stat.h>

#define DEFAULT_BYTES (1 << 20)
#define MAX_BYTES (8 << 20)

static const struct tr_param params[] = {
	{ "dir", TR_TYPE_STRING, TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_READS,
	  .help = "the recording's folder" },
	{ "file", TR_TYPE_STRING, TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL,
	  .help = "a path from the manifest's files, or manifest.json, or SHA256SUMS" },
	{ "offset", TR_TYPE_INT, .help = "where to start (default 0)", .max = INT64_MAX },
	{ "length", TR_TYPE_INT, .help = "the most bytes to give (default 1048576)", .min = 1,
	  .max = MAX_BYTES },
	{ 0 }
};

/* The two files that describe the others have no entry in the manifest. */
static bool describe_own(const char *path, int64_t *total, char **sha256,
			 const struct tr_wait *wait, GError **error)
{
	struct tr_digest digest;
	uint64_t bytes;

	if (!tr_digest_of_file(path, &digest, &bytes, wait, error))
		return false;

	*total = (int64_t)bytes;
	*sha256 = g_strdup(digest.hex);
	return true;
}

static bool describe(const char *folder, const char *file, const char *path, int64_t *total,
		     char **sha256, const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_manifest) manifest = tr_recording_read_manifest(folder, error);
	const struct tr_manifest_file *entry;

	if (!manifest)
		return false;
	if (tr_recording_is_own_file(file))
		return describe_own(path, total, sha256, wait, error);

	entry = tr_manifest_find_file(manifest, file);
	if (!entry)
		return tr_fail(error, TR_ERROR_NOT_FOUND,
			       "the manifest of %s lists no file '%.200s'", folder, file);

	*total = entry->bytes.value;
	*sha256 = g_strdup(entry->sha256);
	return true;
}

static bool read_range(const char *path, int64_t total, int64_t offset, GByteArray *data,
		       GError **error)
{
	g_auto(tr_fd) fd = tr_file_open_regular(path, error);
	struct stat status;

	if (fd < 0)
		return false;
	if (fstat(fd, &status) < 0 || status.st_size != total)
		return tr_fail(error, TR_ERROR_CHECKSUM,
			       "%s does not have the %" PRId64 " bytes that were recorded", path,
			       total);

	for (size_t done = 0; done < data->len;) {
		ssize_t got = pread(fd, data->data + done, data->len - done, offset + (off_t)done);

		if (got <= 0)
			return tr_fail(error, TR_ERROR_IO, "cannot read all of %s", path);
		done += got;
	}
	return true;
}

/* The last chunk is withheld from a damaged file, so even a careless client gets no whole copy. */
static bool check_whole(const char *path, const char *sha256, const struct tr_wait *wait,
			GError **error)
{
	struct tr_digest digest;

	if (!tr_digest_of_file(path, &digest, NULL, wait, error))
		return false;
	if (g_ascii_strcasecmp(digest.hex, sha256) != 0)
		return tr_fail(error, TR_ERROR_CHECKSUM, "%s has changed since it was recorded",
			       path);
	return true;
}

static json_object *run(struct tr_call *call, GError **error)
{
	const char *folder = tr_json_get_string(call->params, "dir", "");
	const char *file = tr_json_get_string(call->params, "file", "");
	int64_t offset = tr_json_get_int(call->params, "offset", 0);
	int64_t length = tr_json_get_int(call->params, "length", DEFAULT_BYTES);
	g_autofree char *path = g_build_filename(folder, file, NULL);
	g_autofree char *sha256 = NULL;
	int64_t total = 0;
	g_autoptr(GByteArray) data = g_byte_array_sized_new(1);
	g_autofree char *base64 = NULL;
	json_object *chunk;

	if (!describe(folder, file, path, &total, &sha256, &call->wait, error))
		return NULL;
	if (offset > total) {
		tr_fail(error, TR_ERROR_USAGE, "offset: %s has only %" PRId64 " bytes", file,
			total);
		return NULL;
	}

	g_byte_array_set_size(data, MIN(length, total - offset));
	if (!read_range(path, total, offset, data, error) ||
	    (offset + data->len == total && !check_whole(path, sha256, &call->wait, error)))
		return NULL;

	base64 = g_base64_encode(data->data, data->len);
	chunk = tr_json_document_new("chunk/1");
	tr_json_set_string(chunk, "file", file);
	tr_json_set_int(chunk, "file_bytes", total);
	tr_json_set_string(chunk, "file_sha256", sha256);
	tr_json_set_int(chunk, "offset", offset);
	tr_json_set_int(chunk, "bytes", data->len);
	tr_json_set_bool(chunk, "last", offset + data->len == total);
	tr_json_set_string(chunk, "sha256", tr_digest_of(data->data, data->len).hex);
	tr_json_set_string(chunk, "base64", base64);
	return chunk;
}

const struct tr_op tr_op_recording_read = {
	.name = "recording.read",
	.summary = "give a part of a recording's file, with checksums",
	.description = "Each chunk has a SHA-256 of its own, and that of the whole file from the "
		       "manifest. The last chunk is refused if the file no longer matches it.",
	.params = params,
	.result_schema = "chunk",
	.run = run,
};
