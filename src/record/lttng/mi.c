#include "record/lttng/mi.h"

#include <string.h>

#define MAX_DEPTH 32
#define LAST_TAG "</command>"

static tr_mi *node_new(const char *name)
{
	tr_mi *node = g_new(tr_mi, 1);

	node->name = g_strdup(name);
	node->text = g_string_new(NULL);
	node->children = g_ptr_array_new_with_free_func((GDestroyNotify)tr_mi_free);
	return node;
}

void tr_mi_free(tr_mi *node)
{
	if (!node)
		return;
	g_free(node->name);
	g_string_free(node->text, true);
	g_ptr_array_unref(node->children);
	g_free(node);
}

static void on_start(GMarkupParseContext *context, const char *name, const char **attributes,
		     const char **values, void *open, GError **error)
{
	if (g_queue_get_length(open) > MAX_DEPTH) {
		tr_fail(error, TR_ERROR_RECORD, "elements are nested over %d deep", MAX_DEPTH);
		return;
	}

	tr_mi *parent = g_queue_peek_tail(open);
	tr_mi *node = node_new(name);

	g_ptr_array_add(parent->children, node);
	g_queue_push_tail(open, node);
}

static void on_end(GMarkupParseContext *context, const char *name, void *open, GError **error)
{
	g_queue_pop_tail(open);
}

static void on_text(GMarkupParseContext *context, const char *text, size_t size, void *open,
		    GError **error)
{
	tr_mi *node = g_queue_peek_tail(open);

	g_string_append_len(node->text, text, (gssize)size);
}

tr_mi *tr_mi_parse(const char *output, GError **error)
{
	static const GMarkupParser parser = { on_start, on_end, on_text, NULL, NULL };
	const char *start = strstr(output, "<command");
	const char *end = start ? strstr(start, LAST_TAG) : NULL;

	if (!end && strchr(output, '<')) {
		tr_fail(error, TR_ERROR_RECORD, "lttng's answer is cut short");
		return NULL;
	}
	if (!end) {
		tr_fail(error, TR_ERROR_RECORD, "lttng did not answer in XML: %.200s", output);
		return NULL;
	}

	/* A program's name, for one, may hold any bytes. */
	g_autofree char *xml = g_utf8_make_valid(start, end + strlen(LAST_TAG) - start);
	g_autoptr(tr_mi) root = node_new("");
	g_autoptr(GQueue) open = g_queue_new();
	g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, open, NULL);
	g_autoptr(GError) cause = NULL;

	g_queue_push_tail(open, root);
	if (!g_markup_parse_context_parse(context, xml, -1, &cause) ||
	    !g_markup_parse_context_end_parse(context, &cause)) {
		tr_fail(error, TR_ERROR_RECORD, "cannot read lttng's XML: %s", cause->message);
		return NULL;
	}
	return g_steal_pointer(&root);
}

static void collect(const tr_mi *node, const char *name, GPtrArray *found)
{
	for (size_t i = 0; i < node->children->len; i++) {
		tr_mi *child = node->children->pdata[i];

		if (g_str_equal(child->name, name))
			g_ptr_array_add(found, child);
		else
			collect(child, name, found);
	}
}

GPtrArray *tr_mi_find_all(const tr_mi *node, const char *name)
{
	GPtrArray *found = g_ptr_array_new();

	collect(node, name, found);
	return found;
}

const char *tr_mi_get_text(const tr_mi *node, const char *name)
{
	for (size_t i = 0; i < node->children->len; i++) {
		const tr_mi *child = node->children->pdata[i];

		if (g_str_equal(child->name, name))
			return child->text->str;
	}
	return "";
}
