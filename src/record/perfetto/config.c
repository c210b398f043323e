/* The tree, and its binary form. */
#include "record/perfetto/config.h"

#include "base/text.h"
#include "trace/perfetto/protobuf.h"

#include <inttypes.h>

struct known {
	const char *parent, *name;
	uint32_t number;
	enum tr_pfc_kind kind;
};

static const struct known known_fields[] = {
	{ "", "buffers", 1, TR_PFC_MESSAGE },
	{ "", "data_sources", 2, TR_PFC_MESSAGE },
	{ "", "duration_ms", 3, TR_PFC_WORD },
	{ "", "lockdown_mode", 5, TR_PFC_WORD },
	{ "", "write_into_file", 8, TR_PFC_WORD },
	{ "", "file_write_period_ms", 9, TR_PFC_WORD },
	{ "", "deferred_start", 12, TR_PFC_WORD },
	{ "", "flush_timeout_ms", 14, TR_PFC_WORD },
	{ "", "trigger_config", 17, TR_PFC_MESSAGE },
	{ "", "output_path", 29, TR_PFC_STRING },
	{ "buffers", "size_kb", 1, TR_PFC_WORD },
	{ "buffers", "optimize_for", 3, TR_PFC_WORD },
	{ "buffers", "fill_policy", 4, TR_PFC_WORD },
	{ "data_sources", "config", 1, TR_PFC_MESSAGE },
	{ "config", "name", 1, TR_PFC_STRING },
	{ "config", "target_buffer", 2, TR_PFC_WORD },
	{ "config", "ftrace_config", 100, TR_PFC_MESSAGE },
	{ "ftrace_config", "ftrace_events", 1, TR_PFC_STRING },
	{ "ftrace_config", "atrace_categories", 2, TR_PFC_STRING },
	{ "ftrace_config", "atrace_apps", 3, TR_PFC_STRING },
	{ "ftrace_config", "buffer_size_kb", 10, TR_PFC_WORD },
	{ "ftrace_config", "symbolize_ksyms", 13, TR_PFC_WORD },
	{ "ftrace_config", "preserve_ftrace_buffer", 23, TR_PFC_WORD },
	{ "ftrace_config", "instance_name", 25, TR_PFC_STRING },
};

/* By name, or by number if `name` is NULL. */
static const struct known *find_known(const tr_pfc_node *parent, const char *name, uint32_t number)
{
	for (size_t i = 0; i < G_N_ELEMENTS(known_fields); i++) {
		const struct known *known = &known_fields[i];

		if (g_str_equal(known->parent, parent->name) &&
		    (name ? g_str_equal(known->name, name) : known->number == number))
			return known;
	}
	return NULL;
}

GPtrArray *tr_pfc_known_names(const tr_pfc_node *message)
{
	GPtrArray *names = g_ptr_array_new();

	for (size_t i = 0; i < G_N_ELEMENTS(known_fields); i++) {
		if (g_str_equal(known_fields[i].parent, message->name))
			g_ptr_array_add(names, (void *)known_fields[i].name);
	}
	return names;
}

tr_pfc_node *tr_pfc_add_value(tr_pfc_node *parent, const char *name, enum tr_pfc_kind kind,
			      const char *value)
{
	tr_pfc_node *node = g_new(tr_pfc_node, 1);

	*node = (tr_pfc_node){ .kind = kind,
			       .name = g_strdup(name),
			       .value = g_string_new(value),
			       .children = g_ptr_array_new(),
			       .parent = parent };
	if (parent)
		g_ptr_array_add(parent->children, node);
	return node;
}

tr_pfc_node *tr_pfc_add(tr_pfc_node *parent, const char *name)
{
	return tr_pfc_add_value(parent, name, TR_PFC_MESSAGE, "");
}

void tr_pfc_set_number(tr_pfc_node *parent, const char *name, uint64_t value)
{
	tr_pfc_free(tr_pfc_find(parent, name));
	g_string_printf(tr_pfc_add_value(parent, name, TR_PFC_WORD, "")->value, "%" PRIu64, value);
}

void tr_pfc_free(tr_pfc_node *node)
{
	if (!node)
		return;

	if (node->parent)
		g_ptr_array_remove(node->parent->children, node);
	for (size_t i = 0; i < node->children->len; i++) {
		tr_pfc_node *child = node->children->pdata[i];

		child->parent = NULL;
		tr_pfc_free(child);
	}
	g_ptr_array_unref(node->children);
	g_string_free(node->value, true);
	g_free(node->name);
	g_free(node);
}

static void select_into(const tr_pfc_node *node, const char *path, GPtrArray *found)
{
	size_t length = strcspn(path, ".");

	for (size_t i = 0; i < node->children->len; i++) {
		tr_pfc_node *child = node->children->pdata[i];

		if (strncmp(child->name, path, length) != 0 || child->name[length])
			continue;
		if (path[length])
			select_into(child, path + length + 1, found);
		else
			g_ptr_array_add(found, child);
	}
}

GPtrArray *tr_pfc_select(const tr_pfc_node *node, const char *path)
{
	GPtrArray *found = g_ptr_array_new();

	select_into(node, path, found);
	return found;
}

tr_pfc_node *tr_pfc_find(const tr_pfc_node *node, const char *path)
{
	g_autoptr(GPtrArray) found = tr_pfc_select(node, path);

	return found->len ? found->pdata[0] : NULL;
}

static uint64_t number_of(const tr_pfc_node *node)
{
	return g_str_equal(node->value->str, "true") ? 1 :
						       g_ascii_strtoull(node->value->str, NULL, 10);
}

uint64_t tr_pfc_get_number(const tr_pfc_node *node, const char *path)
{
	const tr_pfc_node *field = tr_pfc_find(node, path);

	return field ? number_of(field) : 0;
}

/* The table has no cycle, so it bounds the depth. */
static bool decode(tr_pfc_node *message, struct tr_pb pb)
{
	struct tr_pb_field field;

	for (const uint8_t *start = pb.at; tr_pb_next(&pb, &field); start = pb.at) {
		const struct known *known = find_known(message, NULL, field.number);
		tr_pfc_node *node = tr_pfc_add_value(message, known ? known->name : "",
						     known ? known->kind : TR_PFC_OPAQUE, "");

		if (!known)
			g_string_append_len(node->value, (const char *)start, pb.at - start);
		else if (field.wire != (known->kind == TR_PFC_WORD ? TR_PB_VARINT : TR_PB_BYTES))
			return false;
		else if (known->kind == TR_PFC_WORD)
			g_string_printf(node->value, "%" PRIu64, field.value);
		else if (known->kind == TR_PFC_STRING)
			g_string_append_len(node->value, (const char *)field.bytes.at,
					    (gssize)tr_pb_size(field.bytes));
		if (node->kind == TR_PFC_MESSAGE && !decode(node, field.bytes))
			return false;
	}
	return !tr_pb_size(pb);
}

static void encode(const tr_pfc_node *message, struct tr_pb_out *out)
{
	for (size_t i = 0; i < message->children->len; i++) {
		const tr_pfc_node *node = message->children->pdata[i];
		const struct known *known = find_known(message, node->name, 0);

		if (!known) {
			g_assert(node->kind == TR_PFC_OPAQUE);
			tr_pb_put_raw(out, node->value->str, node->value->len);
		} else if (node->kind == TR_PFC_WORD) {
			tr_pb_put(out, known->number, number_of(node));
		} else if (node->kind == TR_PFC_STRING) {
			tr_pb_put_bytes(out, known->number, node->value->str, node->value->len);
		} else {
			size_t start = tr_pb_begin(out, known->number);

			encode(node, out);
			tr_pb_end(out, start);
		}
	}
}

/* The tags of a config's first fields are control characters that text does not have. */
static bool has_control_bytes(const uint8_t *data, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (data[i] < ' ' && !g_ascii_isspace(data[i]))
			return true;
	}
	return false;
}

tr_pfc_node *tr_pfc_parse(const char *name, const void *data, size_t size, GError **error)
{
	g_autoptr(tr_pfc_node) root = tr_pfc_add(NULL, "");
	g_autofree char *text = NULL;

	root->binary = true;
	if (has_control_bytes(data, size) && decode(root, tr_pb_of(data, size)))
		return g_steal_pointer(&root);

	text = tr_text_decode(data, size);
	if (text && !has_control_bytes((const uint8_t *)text, strlen(text)))
		return tr_pfc_parse_text(name, text, error);
	tr_fail(error, TR_ERROR_USAGE, "%s is neither text nor a whole binary TraceConfig", name);
	return NULL;
}

GString *tr_pfc_print(const tr_pfc_node *root, GPtrArray *lines)
{
	g_auto(tr_pb_out) bytes = { 0 };
	GString *out = g_string_new(NULL);

	if (!root->binary) {
		tr_pfc_print_text(root, out, lines);
		return out;
	}
	encode(root, &bytes);
	return bytes.size ? g_string_append_len(out, (char *)bytes.data, (gssize)bytes.size) : out;
}
