#include "base/unpack.h"

#include "base/file.h"
#include "base/temp-folder.h"
#include "base/units.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <zlib.h>

#define DEFAULT_MAX_BYTES ((uint64_t)16 << 30)
#define MAX_ENTRIES 100000
#define MAX_DEPTH 32
#define BLOCK_BYTES (128 << 10)
#define MAX_UNWRITTEN_MS 2000

/*
 * libarchive checks no gzip checksum, so it would pass a damaged trace as sound. It therefore gets
 * a gzipped file's bytes from zlib.
 */
typedef struct source {
	struct archive *archive;
	gzFile gzip; /* NULL for any other file */
	const struct tr_wait *wait;
	locale_t utf8, before; /* libarchive drops a name that the locale cannot spell */
	bool opened;
	uint8_t input[BLOCK_BYTES], output[BLOCK_BYTES];
} source;

static la_ssize_t read_gzip(struct archive *archive, void *data, const void **block)
{
	source *from = data;
	int got = gzread(from->gzip, from->input, BLOCK_BYTES);

	*block = from->input;
	return tr_wait_check(from->wait, NULL) ? MAX(got, 0) : ARCHIVE_FATAL;
}

static source *source_new(int fd, const struct tr_wait *wait)
{
	source *from = g_new0(source, 1);
	struct archive *archive = from->archive = archive_read_new();

	from->wait = wait;
	from->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	from->before = uselocale(from->utf8);
	archive_read_support_filter_bzip2(archive);
	archive_read_support_filter_lz4(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_zstd(archive);
	archive_read_support_format_tar(archive);
	archive_read_support_format_zip(archive);
	archive_read_support_format_raw(archive);
	archive_read_support_format_empty(archive);

	lseek(fd, 0, SEEK_SET);
	from->gzip = gzdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "rb");
	if (from->gzip && !gzdirect(from->gzip)) {
		from->opened =
			archive_read_open(archive, from, NULL, read_gzip, NULL) == ARCHIVE_OK;
	} else {
		g_clear_pointer(&from->gzip, gzclose);
		lseek(fd, 0, SEEK_SET);
		from->opened = archive_read_open_fd(archive, fd, BLOCK_BYTES) == ARCHIVE_OK;
	}
	return from;
}

static void source_free(source *from)
{
	archive_read_free(from->archive);
	g_clear_pointer(&from->gzip, gzclose);
	uselocale(from->before);
	if (from->utf8)
		freelocale(from->utf8);
	g_free(from);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(source, source_free)

static bool is_archive(const source *from)
{
	int format = archive_format(from->archive) & ARCHIVE_FORMAT_BASE_MASK;

	return format == ARCHIVE_FORMAT_TAR || format == ARCHIVE_FORMAT_ZIP;
}

static const char *get_compression(const source *from)
{
	if (from->gzip)
		return "gzip";
	if (archive_filter_count(from->archive) > 1)
		return g_intern_string(archive_filter_name(from->archive, 0));
	return archive_format(from->archive) == ARCHIVE_FORMAT_ZIP ? "zip" : NULL;
}

/* PowerShell writes it when output is redirected. */
static bool is_utf16(int fd)
{
	uint16_t mark;

	return pread(fd, &mark, sizeof(mark), 0) == sizeof(mark) &&
	       (mark == 0xfeff || mark == 0xfffe);
}

bool tr_unpack_recognise(int fd)
{
	g_autoptr(source) from = source_new(fd, NULL);
	struct archive_entry *entry;

	/* Only a decompressor fails this early. To the tar reader, any zeros are an empty archive.
	 */
	return is_utf16(fd) || !from->opened || get_compression(from) ||
	       (archive_read_next_header(from->archive, &entry) != ARCHIVE_EOF && is_archive(from));
}

bool tr_unpack_init(struct tr_unpack *unpack, const struct tr_wait *wait, GError **error)
{
	const char *text = g_getenv(TR_UNPACK_LIMIT_VARIABLE);

	*unpack = (struct tr_unpack){ .wait = wait, .max_bytes = DEFAULT_MAX_BYTES };
	if (!text || !*text || tr_size_parse(text, &unpack->max_bytes, error))
		return true;
	g_prefix_error(error, "%s: ", TR_UNPACK_LIMIT_VARIABLE);
	return false;
}

static bool check_room(const struct tr_unpack *unpack, uint64_t bytes, const char *name,
		       GError **error)
{
	if (bytes <= unpack->max_bytes - unpack->bytes)
		return tr_wait_check(unpack->wait, error);

	tr_fail(error, TR_ERROR_UNSUPPORTED, "%s holds more than the limit of %s", name,
		tr_size_text(unpack->max_bytes).s);
	return tr_remedy(error, "give the trace as a plain file, or raise %s",
			 TR_UNPACK_LIMIT_VARIABLE);
}

static bool put(struct tr_unpack *unpack, int fd, const void *data, size_t size, const char *name,
		GError **error)
{
	if (!check_room(unpack, size, name, error))
		return false;
	unpack->bytes += size;
	return tr_write_all(fd, data, size, tr_temp_get_parent(), error) ||
	       tr_remedy(error, "set TMPDIR to a folder with room for all that %s holds", name);
}

static bool check_gzip(const source *from, const char *name, GError **error)
{
	int status = Z_OK;

	if (from->gzip)
		gzerror(from->gzip, &status);
	if (status == Z_BUF_ERROR)
		return tr_fail(error, TR_ERROR_TRUNCATED, "%s: the gzip data is cut off", name);
	return status == Z_OK ||
	       tr_fail(error, TR_ERROR_DAMAGED, "%s: the gzip data is damaged", name);
}

static bool fail_reading(const source *from, const char *name, GError **error)
{
	if (!tr_wait_check(from->wait, error) || !check_gzip(from, name, error))
		return false;
	return tr_fail(error, TR_ERROR_DAMAGED, "%s is damaged or cut off: %s", name,
		       archive_error_string(from->archive) ?: "it cannot be unpacked");
}

static int create(const char *path, GError **error)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		tr_fail_errno(error, TR_ERROR_IO, "cannot unpack %s", path);
	return fd;
}

static bool write_data(struct tr_unpack *unpack, source *from, const char *path, const char *name,
		       GError **error)
{
	g_auto(tr_fd) fd = create(path, error);
	la_ssize_t got;

	if (fd < 0)
		return false;
	while ((got = archive_read_data(from->archive, from->output, BLOCK_BYTES)) > 0) {
		if (!put(unpack, fd, from->output, got, name, error))
			return false;
	}
	return !got || fail_reading(from, name, error);
}

/* As tar does, this takes an absolute name as a relative one. */
static char *place_new(const char *folder, const char *member, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(member ?: "", "/", MAX_DEPTH + 1);

	if (!member)
		tr_fail(error, TR_ERROR_UNSUPPORTED, "%s holds a name that cannot be read", folder);
	else if (g_strv_length(parts) > MAX_DEPTH)
		tr_fail(error, TR_ERROR_UNSUPPORTED,
			"%s holds a name beyond the limit of %d levels", folder, MAX_DEPTH);
	else if (g_strv_contains((const char *const *)parts, ".."))
		tr_fail(error, TR_ERROR_UNSUPPORTED, "%s holds '%.200s', which leads out of it",
			folder, member);
	else
		return g_build_filename(folder, member, NULL);
	tr_remedy(error, "unpack it yourself, and give the trace");
	return NULL;
}

static bool write_member(struct tr_unpack *unpack, source *from, struct archive_entry *entry,
			 const char *folder, GError **error)
{
	const char *member = archive_entry_pathname(entry), *twin = archive_entry_hardlink(entry);
	g_autofree char *path = place_new(folder, member, error);
	g_autofree char *parent = NULL, *target = NULL;

	if (!path || !check_room(unpack, MAX(archive_entry_size(entry), 0), folder, error))
		return false;
	if (++unpack->entries > MAX_ENTRIES)
		return tr_fail(error, TR_ERROR_UNSUPPORTED,
			       "%s holds more than the limit of %d files", folder, MAX_ENTRIES);
	if (archive_entry_is_encrypted(entry)) {
		tr_fail(error, TR_ERROR_UNSUPPORTED, "%s needs a password", folder);
		return tr_remedy(error, "unpack it yourself, and give the trace");
	}
	if (archive_entry_filetype(entry) == AE_IFDIR)
		return true;

	parent = g_path_get_dirname(path);
	if (!tr_make_dirs(parent, 0700, error) ||
	    (twin && !(target = place_new(folder, twin, error))))
		return false;
	/* tar links a file to itself if it was named twice. */
	if (!g_strcmp0(target, path))
		return true;

	unlink(path); /* of two members with one name, the later counts */
	if (!twin && archive_entry_filetype(entry) == AE_IFREG)
		return write_data(unpack, from, path, folder, error);
	if ((!twin || link(target, path)) && !unpack->skipped++)
		g_strlcpy(unpack->first_skipped, member, sizeof(unpack->first_skipped));
	return true;
}

/* The checksum lies behind the padding at an archive's end. */
static bool finish_gzip(const struct tr_unpack *unpack, source *from, const char *name,
			GError **error)
{
	uint64_t rest = 0;
	int got;

	while (from->gzip && (got = gzread(from->gzip, from->input, BLOCK_BYTES)) > 0) {
		if (!check_room(unpack, rest += got, name, error))
			return false;
	}
	return check_gzip(from, name, error);
}

/* Half of a surrogate pair becomes U+FFFD, and half of a character at the end is left out. */
static bool convert_utf16(struct tr_unpack *unpack, GIConv converter, int fd, const char *to,
			  GError **error)
{
	g_autofree char *input = g_malloc(BLOCK_BYTES), *output = g_malloc((size_t)2 * BLOCK_BYTES);
	g_auto(tr_fd) out = create(to, error);

	for (off_t offset = 0; out >= 0;) {
		ssize_t got = pread(fd, input, BLOCK_BYTES, offset);
		size_t left = MAX(got, 0), room = (size_t)2 * BLOCK_BYTES;
		char *in = input, *end = output;

		if (got < 0)
			return tr_fail_errno(error, TR_ERROR_IO, "cannot read %s", to);
		while (g_iconv(converter, &in, &left, &end, &room) == (size_t)-1 &&
		       errno == EILSEQ) {
			end = mempcpy(end, "\ufffd", 3);
			room -= 3;
			in += 2;
			left -= 2;
		}
		if (in == input)
			return true;
		if (!put(unpack, out, output, end - output, to, error))
			return false;
		offset += in - input;
	}
	return false;
}

static bool unpack_utf16(struct tr_unpack *unpack, int fd, const char *to, GError **error)
{
	GIConv converter = g_iconv_open("UTF-8", "UTF-16");
	bool converted;

	if ((intptr_t)converter == -1)
		return tr_fail_errno(error, TR_ERROR_UNSUPPORTED, "cannot convert %s from UTF-16",
				     to);

	converted = convert_utf16(unpack, converter, fd, to, error);
	g_iconv_close(converter);
	return converted;
}

bool tr_unpack_file(struct tr_unpack *unpack, int fd, const char *to, GError **error)
{
	g_autoptr(source) from = source_new(fd, unpack->wait);
	struct archive_entry *entry;
	int status;

	if (is_utf16(fd))
		return unpack_utf16(unpack, fd, to, error);
	if (!from->opened)
		return fail_reading(from, to, error);
	while ((status = archive_read_next_header(from->archive, &entry)) != ARCHIVE_EOF) {
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			return fail_reading(from, to, error);
		unpack->compression = unpack->compression ?: get_compression(from);
		if (is_archive(from) ? !write_member(unpack, from, entry, to, error) :
				       !write_data(unpack, from, to, to, error))
			return false;
	}
	return finish_gzip(unpack, from, to, error) &&
	       (!access(to, F_OK) || tr_make_dirs(to, 0700, error));
}

bool tr_unpack_save(struct tr_unpack *unpack, int fd, const char *to, GError **error)
{
	g_autofree uint8_t *block = g_malloc(BLOCK_BYTES);
	g_auto(tr_fd) out = create(to, error);
	/* A named pipe without a writer never gets ready, but reads as empty. */
	int patience_ms = fcntl(fd, F_GETFL) & O_NONBLOCK ? MAX_UNWRITTEN_MS : -1;

	while (out >= 0) {
		struct pollfd input = { .fd = fd, .events = POLLIN };
		int ready = tr_wait_poll(unpack->wait, &input, 1, patience_ms, error);
		ssize_t got;

		if (ready < 0)
			return false;
		got = read(fd, block, BLOCK_BYTES);
		if (!got)
			return ready || tr_fail(error, TR_ERROR_USAGE,
						"%s is a pipe that nothing wrote to", to);
		if (got < 0 && errno != EAGAIN && errno != EINTR)
			return tr_fail_errno(error, TR_ERROR_IO, "cannot read %s", to);
		if (got > 0 && !put(unpack, out, block, got, to, error))
			return false;
	}
	return false;
}
