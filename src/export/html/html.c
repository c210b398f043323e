/* Fills in page/page.html. */
#include "export/html/html.h"

#include "base/embedded.h"
#include "base/text.h"
#include "export/html/page.h"

#include <zlib.h>

#define FOLDER "src/export/html/page/"

static char *hash_new(const char *text)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	uint8_t digest[32];
	gsize size = sizeof(digest);

	g_checksum_update(checksum, (const uint8_t *)text, -1);
	g_checksum_get_digest(checksum, digest, &size);
	return g_base64_encode(digest, size);
}

/* Compressed and in base64, so nothing from the trace can be taken for markup. */
static char *pack_new(json_object *data, GError **error)
{
	const char *text = tr_json_get_text(data, false);
	size_t length = text ? strlen(text) : 0;
	uLongf size = compressBound(length);
	g_autofree uint8_t *packed = g_try_malloc(size);

	if (text && packed && compress2(packed, &size, (const uint8_t *)text, length, 5) == Z_OK)
		return g_base64_encode(packed, size);
	tr_fail(error, TR_ERROR_FAILED, "there is not enough memory to make the page");
	return NULL;
}

static char *markup_new(const char *text)
{
	g_autofree char *printable = tr_text_printable_new(text);

	return g_markup_escape_text(printable, -1);
}

/* `values` is pairs of a name, which the template has as {{name}}, and its text. */
static void fill_in(FILE *out, const char *template, const char *const *values)
{
	for (const char *open; (open = strstr(template, "{{")); template = strstr(open, "}}") + 2) {
		fwrite(template, 1, open - template, out);
		for (const char *const *value = values; *value; value += 2) {
			if (g_str_has_prefix(open + 2, value[0]))
				fputs(value[1], out);
		}
	}
	fputs(template, out);
}

static char *parent_link_new(const struct tr_html_context *context)
{
	g_autofree char *link = context ? markup_new(context->parent_link) : NULL;
	g_autofree char *title = context ? markup_new(context->parent_title) : NULL;

	return context ? g_strdup_printf("<a id=\"parent\" href=\"%s\">‹ %s</a>", link, title) :
			 g_strdup("");
}

static void write_template(FILE *out, const char *path, const struct tr_html_context *context,
			   const char *source, const char *data)
{
	const char *script = tr_embedded_get("generated/page.js");
	g_autofree char *hash = hash_new(script);
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *title = markup_new(context ? context->title : name);
	g_autofree char *view = markup_new(context && context->view ? context->view : "");
	g_autofree char *parent = parent_link_new(context);
	const char *style = tr_embedded_get(FOLDER "page.css");
	const char *connect = g_str_equal(source, "server") ? "self" : "none";
	const char *const values[] = { "title",	 title,	   "style",   style,	"data",
				       data,	 "hash",   hash,      "script", script,
				       "source", source,   "connect", connect,	"view",
				       view,	 "parent", parent,    NULL };

	fill_in(out, tr_embedded_get(FOLDER "page.html"), values);
}

static bool write_page(const tr_index *index, const tr_report *report,
		       const tr_diagnosis *diagnosis, const struct tr_html_context *context,
		       FILE *out, const struct tr_wait *wait, GError **error)
{
	g_autoptr(json_object) data = tr_html_data_new(index, report, diagnosis, wait, error);
	g_autofree char *packed = data ? pack_new(data, error) : NULL;

	if (packed)
		write_template(out, report->info.path, context, "file", packed);
	return packed != NULL;
}

bool tr_html_write_viewer(const char *title, json_object *settings, FILE *out, GError **error)
{
	g_autofree char *packed = pack_new(settings, error);

	if (packed)
		write_template(out, title, NULL, "server", packed);
	return packed != NULL;
}

bool tr_html_write(const struct tr_index *index, const tr_report *report, FILE *out,
		   const struct tr_wait *wait, GError **error)
{
	return write_page(index, report, NULL, NULL, out, wait, error);
}

bool tr_html_write_within(const struct tr_index *index, const tr_report *report,
			  const struct tr_html_context *context, FILE *out,
			  const struct tr_wait *wait, GError **error)
{
	return write_page(index, report, NULL, context, out, wait, error);
}

bool tr_html_write_diagnosis(const tr_diagnosis *diagnosis, FILE *out, const struct tr_wait *wait,
			     GError **error)
{
	struct tr_report_query query = TR_REPORT_QUERY_INIT;
	g_autoptr(tr_report) report = NULL;

	query.index = diagnosis->index;
	query.top = TR_REPORT_MIN_ROWS;
	query.sort = TR_SORT_MAX;
	report = tr_report_new(diagnosis->index->whole, &query, wait, error);
	return report && write_page(diagnosis->index, report, diagnosis, NULL, out, wait, error);
}
