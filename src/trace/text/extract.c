/* SPDX-License-Identifier: MIT */
/* What is not plain ftrace text: the output of `atrace -z`, and the other data of a page. */
#include "base/file.h"
#include "trace/extraction.h"
#include "trace/text/text.h"

#define BLOCK_BYTES 65536
#define HEAD_BYTES 4096
#define ATRACE_START "TRACE:"
/* Marks the block in which systrace describes itself, on the clock of the host. */
#define OF_CONTROLLER "\"clock-domain\": \"SYSTRACE\""

size_t text_find_atrace_stream(const uint8_t *head, size_t size, unsigned int *returns)
{
	const uint8_t *at = memmem(head, size, ATRACE_START, strlen(ATRACE_START));
	const uint8_t *end = head + size;

	if (!at)
		return 0;
	for (*returns = 0, at += strlen(ATRACE_START); at < end && *at == '\r'; at++)
		++*returns;
	/* A zlib stream starts with its method, and a check that makes a multiple of 31. */
	if (end - at < 3 || at[0] != '\n' || at[1] != 0x78 || (at[1] << 8 | at[2]) % 31)
		return 0;
	return (size_t)(at + 1 - head);
}

/* An old `adb shell` puts one or two returns before each line end, even in binary output. */
static void extract_atrace(struct tr_extraction *to, FILE *file, unsigned int returns)
{
	g_autoptr(GByteArray) block = g_byte_array_new();
	int c;

	while ((c = getc_unlocked(file)) != EOF) {
		uint8_t byte = (uint8_t)c;

		for (unsigned int i = 0; c == '\n' && i < returns; i++) {
			if (block->len && block->data[block->len - 1] == '\r')
				block->len--;
		}
		g_byte_array_append(block, &byte, 1);
		if (block->len >= BLOCK_BYTES && (c != '\r' || block->len > 2 * BLOCK_BYTES)) {
			tr_extraction_inflate(to, block->data, block->len);
			block->len = 0;
			if (!tr_extraction_goes_on(to))
				return;
		}
	}
	tr_extraction_inflate(to, block->data, block->len);
}

struct page {
	struct tr_extraction *to;
	enum { OUTSIDE, STARTING, IN_TEXT, IN_JSON, IN_BASE64 } place;
	int base64_state;
	unsigned int base64_rest;
};

static void add_base64(struct page *page, const char *text, size_t size)
{
	g_autofree uint8_t *bytes = g_malloc(size / 4 * 3 + 3);

	tr_extraction_inflate(
		page->to, bytes,
		g_base64_decode_step(text, size, bytes, &page->base64_state, &page->base64_rest));
}

/* A piece is a line, or a part of a long one that does not end inside a tag. */
static void add_piece(struct page *page, const char *piece)
{
	const char *end, *start;

	if (page->place == OUTSIDE) {
		if (!text_starts_html_data(piece))
			return;
		*page = (struct page){ .to = page->to,
				       .place = text_starts_html_base64(piece) ? IN_BASE64 :
										 STARTING };
		piece = strchr(strstr(piece, "<script") ?: "", '>') ?: ">";
		piece++;
	}
	end = strstr(piece, "</script>");
	start = piece + strspn(piece, " \t\r\n");
	if (page->place == STARTING && *start && start != end) {
		page->place = (*start == '{' || *start == '[') && !strstr(start, OF_CONTROLLER) ?
				      IN_JSON :
				      IN_TEXT;
		if (*start != '{' && *start != '[')
			tr_extraction_keep_file(page->to, TR_CONTENT_TEXT);
	}
	if (page->place == IN_JSON)
		tr_extraction_write(page->to, TR_CONTENT_JSON, piece,
				    end ? (size_t)(end - piece) : strlen(piece));
	else if (page->place == IN_BASE64)
		add_base64(page, piece, end ? (size_t)(end - piece) : strlen(piece));
	if (end) {
		tr_extraction_end_stream(page->to);
		page->place = OUTSIDE;
	}
}

static void extract_page(struct tr_extraction *to, FILE *file)
{
	const size_t tag_bytes = strlen("</script>");
	g_autofree char *piece = g_malloc(BLOCK_BYTES + tag_bytes);
	struct page page = { .to = to };

	while (fgets(piece, BLOCK_BYTES, file) && tr_extraction_goes_on(to)) {
		size_t size = strlen(piece);

		if (size == BLOCK_BYTES - 1 && piece[size - 1] != '\n' &&
		    memchr(piece + size - tag_bytes, '<', tag_bytes) &&
		    !fgets(piece + size, (int)tag_bytes, file))
			piece[size] = '\0';
		add_piece(&page, piece);
	}
}

void text_extract(struct tr_extraction *to, const char *path)
{
	g_autoptr(FILE) file = fopen(path, "re");
	char head[HEAD_BYTES + 1] = "";
	size_t size = file ? fread(head, 1, HEAD_BYTES, file) : 0;
	unsigned int returns;
	size_t stream = text_find_atrace_stream((const uint8_t *)head, size, &returns);

	if (!file || fseek(file, (long)stream, SEEK_SET))
		return;
	if (stream)
		extract_atrace(to, file, returns);
	else if (strcasestr(head, "<html") || strcasestr(head, "<!DOCTYPE html"))
		extract_page(to, file);
}
