/*
 * A line of the tables is "TABLE KEY NAME", or "event NUMBER GROUP NAME" and its fields.
 * A field is its number, its type (i, u, d or s) and its name, as one word.
 */
#include "trace/perfetto/schema.h"

#include "base/embedded.h"
#include "trace/perfetto/numbers.h"

#include <stdlib.h>

#define MAX_MEMBERS 256
#define MAX_NAME 256

struct tables {
	GHashTable *by_number, *by_name, *counters;
};

static char *name_new(struct tr_str text)
{
	return g_strndup(text.size ? text.data : "", MIN(text.size, MAX_NAME));
}

struct tr_pf_layout *tr_pf_layout_new(uint32_t number, struct tr_str group, struct tr_str name)
{
	struct tr_pf_layout *layout = g_new(struct tr_pf_layout, 1);

	*layout = (struct tr_pf_layout){ number, name_new(group), name_new(name),
					 g_array_new(false, false, sizeof(struct tr_pf_member)) };
	return layout;
}

void tr_pf_layout_free(struct tr_pf_layout *layout)
{
	if (!layout)
		return;
	for (size_t i = 0; i < layout->members->len; i++)
		g_free(g_array_index(layout->members, struct tr_pf_member, i).name);
	g_array_unref(layout->members);
	g_free(layout->group);
	g_free(layout->name);
	g_free(layout);
}

static void add_member(struct tr_pf_layout *layout, uint32_t number, char letter,
		       struct tr_str name)
{
	struct tr_pf_member member = { number, TR_FIELD_UINT, name_new(name) };

	if (letter == 'i')
		member.type = TR_FIELD_INT;
	else if (letter == 's')
		member.type = TR_FIELD_STRING;
	else if (letter == 'd')
		member.type = TR_FIELD_DOUBLE;
	g_array_append_val(layout->members, member);
}

struct tr_pf_layout *tr_pf_layout_parse(struct tr_pb described)
{
	static const char letters[] = "uddiuiuuus"; /* by FieldDescriptorProto.Type */
	struct tr_pb_field outer[PF_DESCRIBED_GROUP + 1], member[PF_DESCRIPTOR_TYPE + 1], field;
	struct tr_pf_layout *layout;
	struct tr_pb descriptor;

	TR_PB_UNPACK(described, outer);
	descriptor = outer[PF_DESCRIBED_DESCRIPTOR].bytes;
	layout = tr_pf_layout_new((uint32_t)outer[PF_DESCRIBED_NUMBER].value,
				  tr_pb_str(outer[PF_DESCRIBED_GROUP].bytes),
				  tr_pb_str(tr_pb_get(descriptor, PF_DESCRIPTOR_NAME).bytes));
	while (layout->members->len < MAX_MEMBERS &&
	       tr_pb_next_of(&descriptor, PF_DESCRIPTOR_FIELD, &field)) {
		uint64_t type;

		TR_PB_UNPACK(field.bytes, member);
		type = member[PF_DESCRIPTOR_TYPE].value;
		add_member(layout, (uint32_t)member[PF_DESCRIPTOR_NUMBER].value,
			   letters[type < strlen(letters) ? type : 0],
			   tr_pb_str(member[PF_DESCRIPTOR_NAME].bytes));
	}
	return layout;
}

static void add_event(struct tables *tables, char **words)
{
	struct tr_pf_layout *layout = tr_pf_layout_new((uint32_t)strtoul(words[1], NULL, 10),
						       tr_str_of(words[2]), tr_str_of(words[3]));

	for (char **word = words + 4; *word; word++) {
		char *rest;
		uint32_t number = (uint32_t)strtoul(*word, &rest, 10);

		add_member(layout, number, *rest, tr_str_of(rest + 1));
	}
	g_hash_table_insert(tables->by_number, GUINT_TO_POINTER(layout->number), layout);
	g_hash_table_insert(tables->by_name, layout->name, layout);
}

static void add_lines(struct tables *tables, const char *path)
{
	g_auto(GStrv) lines = g_strsplit(tr_embedded_get(path), "\n", -1);

	for (char **line = lines; *line; line++) {
		g_auto(GStrv) words = g_strsplit(*line, " ", -1);

		if (!words[0] || words[0][0] == '#')
			continue;
		if (g_str_equal(words[0], "event"))
			add_event(tables, words);
		else
			g_hash_table_insert(tables->counters, g_strconcat(words[0], words[1], NULL),
					    g_strconcat(words[0], ".", words[2], NULL));
	}
}

static void *load_tables(void *unused)
{
	struct tables *tables = g_new(struct tables, 1);

	tables->by_number = g_hash_table_new(NULL, NULL);
	tables->by_name = g_hash_table_new(g_str_hash, g_str_equal);
	tables->counters = g_hash_table_new(g_str_hash, g_str_equal);
	add_lines(tables, "src/trace/perfetto/schema.txt");
	add_lines(tables, "src/trace/perfetto/schema-newer.txt");
	return tables;
}

/* Constant once loaded, and kept for the life of the process. */
static const struct tables *get_tables(void)
{
	static GOnce once = G_ONCE_INIT;

	return g_once(&once, load_tables, NULL);
}

const struct tr_pf_layout *tr_pf_layout_by_number(uint32_t number)
{
	return g_hash_table_lookup(get_tables()->by_number, GUINT_TO_POINTER(number));
}

const struct tr_pf_layout *tr_pf_layout_by_name(const char *name)
{
	return g_hash_table_lookup(get_tables()->by_name, name);
}

const struct tr_pf_member *tr_pf_layout_get_member(const struct tr_pf_layout *layout,
						   uint32_t number)
{
	for (size_t i = 0; i < layout->members->len; i++) {
		const struct tr_pf_member *member =
			&g_array_index(layout->members, struct tr_pf_member, i);

		if (member->number == number)
			return member;
	}
	return NULL;
}

const char *tr_pf_counter_name(const char *table, uint64_t key)
{
	char name[48];

	g_snprintf(name, sizeof(name), "%s%" G_GUINT64_FORMAT, table, key);
	return g_hash_table_lookup(get_tables()->counters, name);
}

const char *tr_pf_number_name(const char *table, uint64_t key)
{
	const char *name = tr_pf_counter_name(table, key);

	return name ? name + strlen(table) + 1 : NULL;
}
