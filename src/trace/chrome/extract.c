/* SPDX-License-Identifier: MIT */
/* The kernel's text, which Chrome keeps as one string in the member systemTraceEvents. */
#include "base/file.h"
#include "trace/chrome/chrome.h"
#include "trace/extraction.h"

#define BLOCK_BYTES 65536

/* Leaves the file just after the next occurrence of the key. */
static bool find_key(struct tr_extraction *to, FILE *file)
{
	const size_t key_bytes = strlen(CHROME_SYSTEM_KEY);
	g_autofree char *block = g_malloc(BLOCK_BYTES);
	size_t size;

	while ((size = fread(block, 1, BLOCK_BYTES, file)) >= key_bytes &&
	       tr_extraction_goes_on(to)) {
		const char *key = memmem(block, size, CHROME_SYSTEM_KEY, key_bytes);
		size_t back = key ? (size_t)(block + size - key) - key_bytes : key_bytes - 1;

		if (fseeko(file, -(off_t)back, SEEK_CUR) || key)
			return key;
	}
	return false;
}

static bool take_token(FILE *file, char token)
{
	int c;

	while ((c = getc_unlocked(file)) != EOF && g_ascii_isspace(c))
		;
	return c == token;
}

static void append_escape(GString *text, FILE *file)
{
	static const char letters[] = "nrtbf", meanings[] = "\n\r\t\b\f";
	int c = getc_unlocked(file);
	char digits[5] = "";

	if (c == 'u' && fread(digits, 1, 4, file) == 4) {
		gunichar code = (gunichar)g_ascii_strtoull(digits, NULL, 16);

		g_string_append_unichar(text, code && g_unichar_validate(code) ? code : 0xfffd);
	} else if (c > 0) {
		const char *letter = strchr(letters, c);

		g_string_append_c(text, letter ? meanings[letter - letters] : c);
	}
}

void chrome_extract(struct tr_extraction *to, const char *path)
{
	g_autoptr(FILE) file = fopen(path, "re");
	g_autoptr(GString) text = g_string_new(NULL);
	bool found = false, is_ftrace = false;
	int c = 0;

	while (file && !found && find_key(to, file))
		found = take_token(file, ':') && take_token(file, '"');

	while (found && c != '"' && c != EOF && tr_extraction_goes_on(to)) {
		while (text->len < BLOCK_BYTES && (c = getc_unlocked(file)) != '"' && c != EOF) {
			if (c == '\\')
				append_escape(text, file);
			else
				g_string_append_c(text, c);
		}
		is_ftrace = is_ftrace || strstr(text->str, "# tracer:") ||
			    g_regex_match_simple("\\[\\d+\\].* \\d+\\.\\d+: ", text->str,
						 G_REGEX_RAW, 0);
		if (!is_ftrace)
			return;
		tr_extraction_keep_file(to, TR_CONTENT_JSON);
		tr_extraction_write(to, TR_CONTENT_TEXT, text->str, text->len);
		g_string_truncate(text, 0);
	}
}
