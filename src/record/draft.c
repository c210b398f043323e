#include "record/draft.h"

#include "base/file.h"

#include <string.h>

#define MAX_TEXT_BYTES ((size_t)256 << 20)

struct tr_draft tr_draft_of(const char *dir, tr_manifest *manifest, const struct tr_wait *wait)
{
	return (struct tr_draft){
		.dir = dir,
		.manifest = manifest,
		.oom_kills_before = -1,
		.wait = wait,
		.event_bytes = -1,
	};
}

bool tr_draft_is_damage(const GError *error)
{
	return g_error_matches(error, TR_ERROR, TR_ERROR_DAMAGED) ||
	       g_error_matches(error, TR_ERROR, TR_ERROR_TRUNCATED);
}

void tr_draft_warn(struct tr_draft *draft, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	tr_manifest_warn(draft->manifest, text);
}

char *tr_draft_path_new(const struct tr_draft *draft, const char *name)
{
	return g_build_filename(draft->dir, name, NULL);
}

bool tr_draft_has(const struct tr_draft *draft, const char *name)
{
	g_autofree char *path = tr_draft_path_new(draft, name);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

char *tr_draft_read(const struct tr_draft *draft, const char *name, GError **error)
{
	g_autofree char *path = tr_draft_path_new(draft, name);
	GBytes *bytes = tr_file_read(path, MAX_TEXT_BYTES, error);

	return bytes ? g_bytes_unref_to_data(bytes, &(gsize){ 0 }) : NULL;
}

bool tr_draft_parse_seconds(const char *text, int64_t *ns)
{
	const char *seconds = text + strspn(text, " ");
	size_t digits = strspn(seconds, G_CSET_DIGITS);
	const char *fraction = seconds + digits + 1;
	int64_t whole = g_ascii_strtoll(seconds, NULL, 10);

	if (!digits || seconds[digits] != '.' || strspn(fraction, G_CSET_DIGITS) != 6 ||
	    whole > UINT32_MAX)
		return false;
	*ns = whole * 1000000000 + g_ascii_strtoll(fraction, NULL, 10) * 1000;
	return true;
}
