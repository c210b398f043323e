#include "record/ftrace/lzop.h"

#include <stdint.h>
#include <string.h>
#include <zlib.h>

#define MAGIC "\x89LZO\0\r\n\x1a\n"
#define FIRST_VERSION 0x0940 /* older headers lack three fields */

enum {
	FLAG_ADLER32 = 0x1,
	FLAG_PACKED_ADLER32 = 0x2,
	FLAG_EXTRA_FIELD = 0x40,
	FLAG_CRC32 = 0x100,
	FLAG_PACKED_CRC32 = 0x200,
	FLAG_FILTER = 0x800,
};

/* Reading past the end gives zeros, and sets overrun. */
struct input {
	const uint8_t *at, *end;
	bool overrun;
};

struct output {
	uint8_t *start, *at, *end;
};

static const uint8_t *take(struct input *in, size_t bytes)
{
	const uint8_t *taken = in->at;

	in->overrun |= bytes > (size_t)(in->end - in->at);
	if (in->overrun)
		return NULL;
	in->at += bytes;
	return taken;
}

static uint32_t take_big_endian(struct input *in, size_t bytes)
{
	const uint8_t *taken = take(in, bytes);
	uint32_t value = 0;

	for (size_t i = 0; taken && i < bytes; i++)
		value = value << 8 | taken[i];
	return value;
}

static size_t take_byte(struct input *in)
{
	return take_big_endian(in, 1);
}

/* A length of 0 in an instruction's bits goes on in the bytes that follow. */
static size_t take_length(struct input *in, size_t instruction, size_t mask)
{
	size_t length = mask;
	size_t byte;

	if (instruction & mask)
		return instruction & mask;
	while (!(byte = take_byte(in)) && !in->overrun)
		length += 255;
	return length + byte;
}

static bool copy_literals(struct input *in, struct output *out, size_t count)
{
	const uint8_t *literals = take(in, count);

	if (!literals || count > (size_t)(out->end - out->at))
		return false;
	out->at = mempcpy(out->at, literals, count);
	return true;
}

static bool copy_match(struct output *out, size_t distance, size_t length)
{
	if (distance > (size_t)(out->at - out->start) || length > (size_t)(out->end - out->at))
		return false;
	/* A match may overlap what it writes. */
	for (; length; length--, out->at++)
		*out->at = *(out->at - distance);
	return true;
}

struct match {
	size_t distance; /* 0 ends the stream */
	size_t length;
	size_t literals; /* that follow it */
};

/* literals is how many the previous instruction copied. */
static struct match take_match(struct input *in, size_t instruction, size_t literals)
{
	size_t length, word;

	if (instruction >= 64)
		return (struct match){ (take_byte(in) << 3) + (instruction >> 2 & 7) + 1,
				       (instruction >> 5) + 1, instruction & 3 };
	if (instruction < 16)
		return (struct match){ (take_byte(in) << 2) + (instruction >> 2) +
					       (literals > 3 ? 2049 : 1),
				       literals > 3 ? 3 : 2, instruction & 3 };

	length = take_length(in, instruction, instruction >= 32 ? 31 : 7) + 2;
	word = take_byte(in);
	word |= take_byte(in) << 8;
	if (instruction >= 32)
		return (struct match){ (word >> 2) + 1, length, word & 3 };

	word |= (instruction & 8) << 13;
	return (struct match){ word >> 2 ? (word >> 2) + 16384 : 0, length, word & 3 };
}

static bool decode(struct input *in, struct output *out)
{
	size_t literals = *in->at > 17 ? take_byte(in) - 17 : 0;

	while (copy_literals(in, out, literals)) {
		size_t instruction = take_byte(in);
		struct match match;

		if (instruction < 16 && !literals) {
			literals = take_length(in, instruction, 15) + 3;
			continue;
		}
		match = take_match(in, instruction, literals);
		if (!match.distance)
			return !in->overrun && in->at == in->end && out->at == out->end;
		if (!copy_match(out, match.distance, match.length))
			return false;
		literals = match.literals;
	}
	return false;
}

static bool take_header(struct input *in, uint32_t *flags)
{
	const uint8_t *magic = take(in, sizeof(MAGIC) - 1);

	if (!magic || memcmp(magic, MAGIC, sizeof(MAGIC) - 1) != 0 ||
	    take_big_endian(in, 2) < FIRST_VERSION)
		return false;

	take(in, 6); /* two more versions, method and level */
	*flags = take_big_endian(in, 4);
	take(in, 12);		     /* mode and time */
	take(in, take_byte(in) + 4); /* name, and the header's checksum */
	return *flags & (FLAG_ADLER32 | FLAG_CRC32) && !(*flags & (FLAG_EXTRA_FIELD | FLAG_FILTER));
}

static bool take_block(struct input *in, uint32_t flags, uint8_t *to, uint32_t bytes)
{
	uint32_t packed_bytes = take_big_endian(in, 4);
	uint32_t adler = take_big_endian(in, flags & FLAG_ADLER32 ? 4 : 0);
	uint32_t crc = take_big_endian(in, flags & FLAG_CRC32 ? 4 : 0);
	struct output out = { to, to, to + bytes };
	struct input packed = { 0 };

	if (packed_bytes < bytes)
		take(in,
		     (flags & FLAG_PACKED_ADLER32 ? 4 : 0) + (flags & FLAG_PACKED_CRC32 ? 4 : 0));
	packed.at = take(in, packed_bytes);
	if (!packed.at || !packed_bytes || packed_bytes > bytes)
		return false;

	packed.end = packed.at + packed_bytes;
	return (packed_bytes == bytes ? copy_literals(&packed, &out, bytes) :
					decode(&packed, &out)) &&
	       (!(flags & FLAG_ADLER32) || adler32(1, to, bytes) == adler) &&
	       (!(flags & FLAG_CRC32) || crc32(0, to, bytes) == crc);
}

GBytes *tr_lzop_unpack(GBytes *file, size_t max_bytes, GError **error)
{
	g_autoptr(GByteArray) unpacked = g_byte_array_new();
	size_t size;
	const uint8_t *data = g_bytes_get_data(file, &size);
	struct input in = { data, size ? data + size : data, false };
	uint32_t flags, bytes;
	bool ok = take_header(&in, &flags);

	while (ok && (bytes = take_big_endian(&in, 4))) {
		unsigned int had = unpacked->len;

		ok = bytes <= MIN(max_bytes, G_MAXINT) - had &&
		     take_block(&in, flags,
				g_byte_array_set_size(unpacked, had + bytes)->data + had, bytes);
	}
	if (ok && !in.overrun && in.at == in.end)
		return g_byte_array_free_to_bytes(g_steal_pointer(&unpacked));

	tr_fail(error, TR_ERROR_DAMAGED, "what the board's lzop packed cannot be unpacked");
	return NULL;
}
