#include "trace/ctf/metadata.h"

#include "config.h"

#include "base/file.h"
#include "base/text.h"
#include "trace/ctf/fragments.h"
#include "trace/ctf/wire.h"

#include <babeltrace2/babeltrace.h>
#include <inttypes.h>

#define MAX_BYTES (64u << 20)
#define MAGIC 0x75d11d57u
#define SIGNATURE "/* CTF 1.8"

/* The header of a metadata packet. */
enum { CONTENT_BITS_AT = 24, PACKET_BITS_AT = 28, MAJOR_AT = 35, HEADER_BYTES = 37 };

static uint32_t get32(const uint8_t *data, bool swap)
{
	uint32_t value;

	memcpy(&value, data, sizeof(value));
	return swap ? GUINT32_SWAP_LE_BE(value) : value;
}

static bool is_packet(const uint8_t *data, size_t size)
{
	return size >= 4 && (get32(data, false) == MAGIC || get32(data, true) == MAGIC);
}

static bool is_version_2(const uint8_t *data, size_t size)
{
	if (is_packet(data, size))
		return size >= HEADER_BYTES && data[MAJOR_AT] == 2;
	return size >= 2 && data[0] == TR_CTF2_SEPARATOR &&
	       (data[1] == '{' || g_ascii_isspace(data[1]));
}

bool tr_ctf_metadata_recognise(const uint8_t *head, size_t size)
{
	g_autofree char *text = NULL;

	if (is_packet(head, size) || is_version_2(head, size))
		return true;
	text = tr_text_decode(head, size);
	return text && g_regex_match_simple("^/\\* CTF 1|^\\s*(typealias\\s+integer|trace)\\s*{",
					    text, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static bool unpack(GString *text, const uint8_t *data, size_t size, const char *path,
		   GError **error)
{
	bool swap = get32(data, false) != MAGIC;

	for (size_t at = 0, packet; at < size; at += MIN(packet, size - at)) {
		size_t content;

		if (size - at < HEADER_BYTES)
			return tr_fail(error, TR_ERROR_TRUNCATED, "%s is cut short", path);
		content = get32(data + at + CONTENT_BITS_AT, swap) / 8;
		packet = get32(data + at + PACKET_BITS_AT, swap) / 8;
		if (get32(data + at, swap) != MAGIC || content < HEADER_BYTES || packet < content)
			return tr_fail(error, TR_ERROR_DAMAGED, "%s is damaged at byte %zu", path,
				       at);
		if (content > size - at)
			return tr_fail(error, TR_ERROR_TRUNCATED, "%s is cut short", path);
		g_string_append_len(text, (const char *)data + at + HEADER_BYTES,
				    (gssize)(content - HEADER_BYTES));
	}
	return true;
}

/* The first group of the first match, or NULL. */
static char *find_new(const char *text, const char *pattern)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static int64_t find_number(const char *text, const char *pattern, int64_t fallback)
{
	g_autofree char *found = find_new(text, pattern);

	return found ? g_ascii_strtoll(found, NULL, 10) : fallback;
}

/*
 * LTTng writes a negative offset when the wall clock is behind the monotonic one, but only
 * offset_s may be negative. So whole seconds move there, and offset keeps a positive rest.
 */
static gboolean rewrite_clock(const GMatchInfo *match, GString *out, void *data)
{
	g_autoptr(GRegex) offsets =
		g_regex_new("\\boffset(_s)?\\s*=\\s*-?\\d+\\s*;", G_REGEX_RAW, 0, NULL);
	g_autofree char *clock = g_match_info_fetch(match, 0);
	g_autofree char *rest = g_regex_replace_literal(offsets, clock, -1, 0, "", 0, NULL);
	int64_t frequency = MAX(find_number(clock, "\\bfreq\\s*=\\s*(\\d+)", 1000000000), 1);
	int64_t cycles = find_number(clock, "\\boffset\\s*=\\s*(-\\d{1,18})\\s*;", 0);
	int64_t seconds = find_number(clock, "\\boffset_s\\s*=\\s*(-?\\d{1,18})\\s*;", 0);

	if (!cycles) {
		g_string_append(out, clock);
		return false;
	}
	seconds += cycles / frequency - (cycles % frequency != 0);
	cycles = cycles % frequency ? cycles % frequency + frequency : 0;
	g_string_append_printf(out, "%s offset_s = %" PRId64 "; offset = %" PRId64 "; ", rest,
			       seconds, cycles);
	*(bool *)data = true;
	return false;
}

static void patch_clocks(struct tr_ctf_metadata *metadata)
{
	g_autoptr(GRegex) clock = g_regex_new("\\bclock\\s*{[^}]*", G_REGEX_RAW, 0, NULL);
	g_autofree char *text = g_regex_replace_eval(clock, metadata->text->str, -1, 0, 0,
						     rewrite_clock, &metadata->patched, NULL);

	if (text)
		g_string_assign(metadata->text, text);
}

/*
 * libbabeltrace2 2.1 aborts on a stream that has a clock but no timestamp_begin. All that
 * Phoenix-RTOS puts in front is the CPU's byte, so its top bit, which is 0, stands in for one.
 */
static void patch_packet_start(struct tr_ctf_metadata *metadata)
{
	static const char fields[] =
		"\\1 integer { size = 7; align = 8; byte_order = le; } cpu; integer { size = 1; align = 1; byte_order = le; } timestamp_begin; }";
	g_autoptr(GRegex) context = g_regex_new(
		"(\\bpacket[._]context\\b[^{;]*{)\\s*(?:integer\\s*{[^}]*}|\\w+)\\s*cpu\\s*;\\s*}",
		G_REGEX_RAW, 0, NULL);
	g_autofree char *text =
		g_regex_replace(context, metadata->text->str, -1, 0, fields, 0, NULL);

	if (!text || g_str_equal(text, metadata->text->str))
		return;
	g_string_assign(metadata->text, text);
	metadata->patched = true;
}

static void classify(struct tr_ctf_metadata *metadata)
{
	const char *text = metadata->text->str;
	g_autofree char *context = find_new(
		text, "struct packet_context {\\s*\\w+ timestamp_begin;\\s*\\w+ timestamp_end;"
		      "\\s*uint64_t content_size;\\s*uint64_t packet_size;([^}]*)}");

	metadata->uuid = find_new(text, "\\btrace\\s*{[^{}]*\\buuid\\s*=\\s*\"([^\"]*)\"");
	metadata->phoenix = strstr(text, "thread_scheduling") && strstr(text, "thread_enqueued");
	metadata->has_sequence = context && strstr(context, "packet_seq_num");
	metadata->lttng = context && strstr(text, "tracer_name = \"lttng-") &&
			  metadata->has_sequence == !!strstr(text, "stream_instance_id");
	metadata->long_bytes =
		find_number(text, "size = (32|64);[^}]*} := unsigned long;", 64) == 32 ? 4 : 8;
}

static bool load(struct tr_ctf_metadata *metadata, const uint8_t *data, size_t size,
		 const char *path, GError **error)
{
	g_autofree char *text = NULL;

	metadata->is_version_2 = is_version_2(data, size);
	if (is_packet(data, size))
		return unpack(metadata->text, data, size, path, error);
	if (metadata->is_version_2)
		return g_string_append_len(metadata->text, (const char *)data, (gssize)size);
	text = tr_text_decode(data, size);
	if (!text || !*text)
		return tr_fail(error, TR_ERROR_DAMAGED, "%s is %s", path,
			       size ? "not CTF metadata" : "empty");
	g_string_assign(metadata->text, text);
	metadata->patched = size != metadata->text->len || !g_str_has_prefix(text, SIGNATURE);
	return true;
}

static bool check_version_2(const char *path, GError **error)
{
#ifdef HAVE_CTF2
	return true;
#else
	tr_fail(error, TR_ERROR_UNSUPPORTED,
		"%s is CTF 2, which needs Babeltrace 2.1 or later, and this tracerec was built with 2.0",
		path);
	return tr_remedy(
		error,
		"build tracerec with libbabeltrace2 2.1, as on Debian 13, or record with 'lttng create --trace-format=ctf-1.8'");
#endif
}

bool tr_ctf_metadata_read(struct tr_ctf_metadata *metadata, const char *path, GError **error)
{
	g_autoptr(GBytes) bytes = tr_file_read(path, MAX_BYTES, error);

	*metadata = (struct tr_ctf_metadata){ .text = g_string_new(NULL) };
	if (!bytes ||
	    !load(metadata, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), path, error))
		return false;
	if (metadata->is_version_2) {
		tr_ctf_fragments_read(metadata);
		return check_version_2(path, error);
	}
	/* On the same line, so that the library's line numbers stay right. */
	if (!g_str_has_prefix(metadata->text->str, SIGNATURE))
		g_string_prepend(metadata->text, SIGNATURE " */ ");
	patch_clocks(metadata);
	classify(metadata);
	if (metadata->phoenix && bt_version_get_minor() >= 1)
		patch_packet_start(metadata);
	return true;
}

bool tr_ctf_metadata_speed_up(struct tr_ctf_metadata *metadata)
{
	static const char words[] =
		"struct { integer { size = 64; align = 8; byte_order = le; } " TR_CTF_PACKED_TEXT
		"; integer { size = 64; align = 8; byte_order = le; } rest; } \\1;";
	g_autoptr(GRegex) name = g_regex_new(
		"integer { size = 8; align = 8; signed = [01]; encoding = UTF8; base = 10; } (\\w+)\\[16\\];",
		G_REGEX_RAW, 0, NULL);
	g_autofree char *text = g_regex_replace(name, metadata->text->str, -1, 0, words, 0, NULL);

	if (!text || g_str_equal(text, metadata->text->str))
		return false;
	g_string_assign(metadata->text, text);
	return true;
}

void tr_ctf_metadata_clear(struct tr_ctf_metadata *metadata)
{
	if (metadata->text)
		g_string_free(metadata->text, true);
	g_free(metadata->uuid);
	*metadata = (struct tr_ctf_metadata){ 0 };
}
