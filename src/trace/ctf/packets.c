#include "trace/ctf/packets.h"

#include "base/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/sendfile.h>

#define MAGIC 0xc1fc1fc1u
#define INDEX_MAGIC 0xc1f1dcc1u
#define INDEX_HEADER_BYTES 16
#define COPY_BYTES (8u << 20)

struct header {
	uint8_t data[88];
	bool big_endian;
	size_t content_at; /* then come packet_size, packet_seq_num and events_discarded */
};

static uint64_t get(const uint8_t *data, size_t size, bool big_endian)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 | data[big_endian ? i : size - 1 - i];
	return value;
}

bool tr_ctf_is_stream(const uint8_t *head, size_t size)
{
	return size >= 4 && (get(head, 4, false) == MAGIC || get(head, 4, true) == MAGIC);
}

static bool read_header(struct header *header, int fd, uint64_t at,
			const struct tr_ctf_metadata *metadata)
{
	/* The sequence number and the stream instance came together, and cpu_id is last. */
	size_t size = (metadata->has_sequence ? 72 : 56) + metadata->long_bytes + 4;

	*header = (struct header){ .content_at = metadata->has_sequence ? 48 : 40 };
	if (pread(fd, header->data, size, (off_t)at) != (ssize_t)size)
		return false;
	header->big_endian = get(header->data, 4, true) == MAGIC;
	return true;
}

static uint64_t header_word(const struct header *header, size_t index, size_t size)
{
	return get(header->data + header->content_at + 8 * index, size, header->big_endian);
}

/* The two timestamps come just before the sizes. */
static uint64_t span_ns(const struct header *header)
{
	uint64_t begin = get(header->data + header->content_at - 16, 8, header->big_endian);
	uint64_t end = get(header->data + header->content_at - 8, 8, header->big_endian);

	return end > begin ? end - begin : 0;
}

/* The number of packets in LTTng's index of the file; 0 without one. */
static uint64_t count_indexed(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *index = g_strdup_printf("%s/index/%s.idx", folder, name);
	uint64_t size = 0;
	g_auto(tr_fd) fd = tr_file_open_sized(index, &size, NULL);
	uint8_t head[INDEX_HEADER_BYTES];

	if (fd < 0 || read(fd, head, sizeof(head)) != sizeof(head) ||
	    get(head, 4, true) != INDEX_MAGIC || !get(head + 12, 4, true))
		return 0;
	return (size - sizeof(head)) / get(head + 12, 4, true);
}

bool tr_ctf_packets_scan(struct tr_ctf_packets *packets, const char *path,
			 const struct tr_ctf_metadata *metadata, const struct tr_wait *wait,
			 GError **error)
{
	uint64_t count = 0, size = 0;
	g_auto(tr_fd) fd = tr_file_open_sized(path, &size, error);

	*packets = (struct tr_ctf_packets){ 0 };
	if (fd < 0)
		return false;
	for (uint64_t at = 0; at < size; at = packets->whole_bytes, count++) {
		struct header header;
		uint64_t bytes;

		if (!tr_wait_check(wait, error))
			return false;
		if (!read_header(&header, fd, at, metadata))
			return tr_fail(error, TR_ERROR_TRUNCATED,
				       "%s is cut short, inside the header of a packet", path);
		bytes = header_word(&header, 1, 8) / 8;
		if (!tr_ctf_is_stream(header.data, 4) || bytes < header.content_at + 16 ||
		    header_word(&header, 0, 8) / 8 > bytes)
			return tr_fail(error, TR_ERROR_DAMAGED,
				       "%s is damaged: there is no packet at byte %" PRIu64, path,
				       at);
		if (!at && metadata->has_sequence) {
			packets->first_span_ns = span_ns(&header);
			packets->first_sequence = header_word(&header, 2, 8);
			packets->first_discarded = header_word(&header, 3, metadata->long_bytes);
		}
		if (bytes > size - at) {
			packets->cut_bytes = size - at;
			return tr_fail(error, TR_ERROR_TRUNCATED,
				       "%s is cut short: its last packet lacks %" PRIu64 " bytes",
				       path, bytes - (size - at));
		}
		packets->whole_bytes += bytes;
	}
	if (count < count_indexed(path))
		return tr_fail(error, TR_ERROR_TRUNCATED,
			       "%s is cut short: it has %" PRIu64 " of the %" PRIu64
			       " packets in its index",
			       path, count, count_indexed(path));
	return true;
}

static bool shorten_packet(int fd, uint64_t at, uint64_t bytes,
			   const struct tr_ctf_metadata *metadata)
{
	struct header header;
	uint64_t bits[2];

	if (!read_header(&header, fd, at, metadata))
		return false;
	bits[0] = MIN(header_word(&header, 0, 8), bytes * 8);
	bits[1] = bytes * 8;
	for (size_t i = 0; i < 2; i++)
		bits[i] = header.big_endian ? GUINT64_TO_BE(bits[i]) : GUINT64_TO_LE(bits[i]);
	return pwrite(fd, bits, sizeof(bits), (off_t)(at + header.content_at)) == sizeof(bits);
}

bool tr_ctf_packets_salvage(const struct tr_ctf_packets *packets, const char *from, const char *to,
			    const struct tr_ctf_metadata *metadata, const struct tr_wait *wait,
			    GError **error)
{
	g_auto(tr_fd) in = tr_file_open_regular(from, error);
	g_auto(tr_fd) out = -1;

	if (in < 0)
		return false;
	out = open(to, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (out < 0)
		return tr_fail_errno(error, TR_ERROR_IO, "cannot create %s", to);
	for (uint64_t left = packets->whole_bytes + packets->cut_bytes; left;) {
		ssize_t copied = sendfile(out, in, NULL, MIN(left, COPY_BYTES));

		if (copied <= 0)
			return tr_fail_errno(error, TR_ERROR_IO, "cannot copy %s to %s", from, to);
		if (!tr_wait_check(wait, error))
			return false;
		left -= copied;
	}
	if (packets->cut_bytes &&
	    !shorten_packet(out, packets->whole_bytes, packets->cut_bytes, metadata))
		return tr_fail_errno(error, TR_ERROR_IO, "cannot write %s", to);
	return true;
}
