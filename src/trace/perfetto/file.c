#include "trace/perfetto/file.h"

#include "trace/perfetto/numbers.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#define BLOCK_BYTES ((size_t)64 << 10)
#define HEAD_BYTES 4096
#define PACKET_TAG (PF_TRACE_PACKET << 3 | TR_PB_BYTES)

/* Steps over a packet's tag and length. */
static bool read_header(struct tr_pb *pb, uint64_t *size)
{
	uint64_t tag;

	return tr_pb_varint(pb, &tag) && tag == PACKET_TAG && tr_pb_varint(pb, size);
}

static bool is_message(struct tr_pb pb)
{
	struct tr_pb_field none[1];

	return TR_PB_UNPACK(pb, none);
}

/* There is no magic number, and the first byte is a newline, so text has to be told apart. */
bool tr_pf_file_recognise(const uint8_t *head, size_t size)
{
	struct tr_pb pb = tr_pb_of(head, size);
	size_t whole_bytes = 0;
	bool binary = false;
	uint64_t length;

	for (size_t i = 0; i < size; i++)
		binary |= head[i] < '\t';

	for (int count = 0; count < 4 && tr_pb_size(pb) > 2; count++) {
		if (!read_header(&pb, &length) || length > TR_PF_MAX_PACKET)
			return false;
		if (length > tr_pb_size(pb))
			return binary && (whole_bytes || (size == HEAD_BYTES && length >= 0x80));
		if (!is_message(tr_pb_of(pb.at, length)))
			return false;
		pb.at += length;
		whole_bytes += length;
	}
	return binary && whole_bytes;
}

/* Reads on until `out` holds `size` bytes from `offset`. */
static bool fill(const struct tr_pf_file *file, uint64_t offset, struct tr_pb_out *out, size_t size,
		 GError **error)
{
	if (size > out->size)
		tr_pb_out_grow(out, size - out->size);
	while (out->size < size) {
		ssize_t got = pread(file->fd, out->data + out->size, size - out->size,
				    (off_t)(offset + out->size));

		if (got > 0)
			out->size += got;
		else if (!got)
			return tr_fail(error, TR_ERROR_TRUNCATED,
				       "the file shrank while it was read");
		else if (errno != EINTR)
			return tr_fail_errno(error, TR_ERROR_IO, "cannot read the trace");
	}
	return true;
}

static bool inflate_zlib(struct tr_pb from, struct tr_pb_out *out)
{
	z_stream z = { .next_in = from.at, .avail_in = (uInt)tr_pb_size(from) };
	int status = inflateInit(&z);

	while (status == Z_OK && out->size <= TR_PF_MAX_PACKET) {
		tr_pb_out_grow(out, BLOCK_BYTES);
		z.next_out = out->data + out->size;
		z.avail_out = BLOCK_BYTES;
		status = inflate(&z, Z_NO_FLUSH);
		out->size += BLOCK_BYTES - z.avail_out;
	}
	inflateEnd(&z);
	return status == Z_STREAM_END;
}

static bool inflate_zstd(struct tr_pb from, struct tr_pb_out *out)
{
	ZSTD_inBuffer in = { from.at, tr_pb_size(from), 0 };
	ZSTD_DCtx *context = ZSTD_createDCtx();
	bool more = context;
	size_t left = 1;

	while (more && out->size <= TR_PF_MAX_PACKET) {
		ZSTD_outBuffer to = { .size = BLOCK_BYTES };

		tr_pb_out_grow(out, BLOCK_BYTES);
		to.dst = out->data + out->size;
		left = ZSTD_decompressStream(context, &to, &in);
		out->size += to.pos;
		more = !ZSTD_isError(left) && (in.pos < in.size || (left && to.pos == to.size));
	}
	ZSTD_freeDCtx(context);
	return !left && in.pos == in.size;
}

static bool find_compressed(struct tr_pb packet, struct tr_pb_field *field)
{
	while (tr_pb_next(&packet, field)) {
		if (field->number == PF_PACKET_COMPRESSED ||
		    field->number == PF_PACKET_ZSTD_COMPRESSED)
			return true;
	}
	return false;
}

/* The bytes that plain, whole packets take at the start. */
static size_t measure_plain(struct tr_pb pb)
{
	const uint8_t *start = pb.at, *end = pb.at;
	struct tr_pb_field packet, field;

	while (tr_pb_next(&pb, &packet) && packet.number == PF_TRACE_PACKET &&
	       packet.wire == TR_PB_BYTES && is_message(packet.bytes) &&
	       !find_compressed(packet.bytes, &field))
		end = pb.at;
	return end - start;
}

static bool replace_by_inflated(struct tr_pb_out *out, const struct tr_pb_field *field,
				const char **compression)
{
	G_GNUC_UNUSED g_auto(tr_pb_out) packed = *out; /* `field` points into it */
	bool zstd = field->number == PF_PACKET_ZSTD_COMPRESSED;

	*out = (struct tr_pb_out){ 0 };
	if (compression)
		*compression = zstd ? "zstd" : "deflate";
	return (zstd ? inflate_zstd : inflate_zlib)(field->bytes, out) &&
	       measure_plain(tr_pb_of(out->data, out->size)) == out->size;
}

bool tr_pf_file_read_block(const struct tr_pf_file *file, uint64_t offset, struct tr_pb_out *out,
			   uint64_t *next, const char **compression, GError **error)
{
	uint64_t left = file->size - offset, length = 0;
	struct tr_pb_field field;
	size_t header, plain;
	struct tr_pb pb;
	bool whole;

	out->size = 0;
	if (!fill(file, offset, out, MIN(left, BLOCK_BYTES), error))
		return false;

	pb = tr_pb_of(out->data, out->size);
	whole = read_header(&pb, &length);
	header = pb.at - out->data;
	if (out->data[0] != PACKET_TAG || (!whole && left > TR_PB_MAX_VARINT))
		return tr_fail(error, TR_ERROR_DAMAGED, "there is no packet at byte %" PRIu64,
			       offset);
	if (length > TR_PF_MAX_PACKET)
		return tr_fail(error, TR_ERROR_DAMAGED,
			       "the packet at byte %" PRIu64
			       " claims more than the limit of %zu MiB",
			       offset, TR_PF_MAX_PACKET >> 20);
	if (!whole || header + length > left)
		return tr_fail(error, TR_ERROR_TRUNCATED,
			       "the file is cut off inside the packet at byte %" PRIu64, offset);
	if (!fill(file, offset, out, header + length, error))
		return false;

	plain = measure_plain(tr_pb_of(out->data, out->size));
	if (plain) {
		out->size = plain;
		*next = offset + plain;
		return true;
	}

	*next = offset + header + length;
	if (!find_compressed(tr_pb_of(out->data + header, length), &field))
		return tr_fail(error, TR_ERROR_DAMAGED, "the packet at byte %" PRIu64 " is damaged",
			       offset);
	return replace_by_inflated(out, &field, compression) ||
	       tr_fail(error, TR_ERROR_DAMAGED,
		       "the compressed packet at byte %" PRIu64
		       " is damaged, or holds over 256 MiB",
		       offset);
}
