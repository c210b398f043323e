/* SPDX-License-Identifier: MIT */
#include "trace/ftrace/tep.h"

#include "trace/ftrace/ftrace.h"

#include <event-parse.h>
#include <pthread.h>
#include <stdio.h>

/* libtraceevent's parser keeps its state in globals. */
static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

static void append_declaration(GString *text, const struct ftrace_field *field)
{
	char item[8];

	snprintf(item, sizeof(item), field->is_text ? "char" : "u%d", field->item_size * 8);
	g_string_append(text, "\tfield:");
	if (field->place != FTRACE_IN_PLACE)
		g_string_append_printf(text, "%s %s[] %s",
				       field->place == FTRACE_REL_LOC ? "__rel_loc" : "__data_loc",
				       item, field->name);
	else if (field->item_size)
		g_string_append_printf(text, "%s %s[%u]", item, field->name,
				       field->size / field->item_size);
	else
		g_string_append_printf(text, "%s %s", field->is_pointer ? "void *" : "int",
				       field->name);
	g_string_append_printf(text, ";\toffset:%u;\tsize:%u;\tsigned:%d;\n", field->offset,
			       field->size, field->is_signed);
}

struct tep_event *ftrace_tep_add_format(struct tep_handle *tep, const char *name,
					const struct ftrace_format *format)
{
	g_autofree char *word =
		g_strcanon(g_strdup(name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
	g_autoptr(GString) text = g_string_new(NULL);
	struct tep_event *event = NULL;
	enum tep_errno status;

	g_string_printf(text, "name: %s\nID: %u\nformat:\n", word, format->id);
	for (size_t i = 0; i < format->fields->len; i++) {
		append_declaration(text, &g_array_index(format->fields, struct ftrace_field, i));
		if (i + 1 == format->common_count)
			g_string_append_c(text, '\n');
	}
	g_string_append_printf(text, "\nprint fmt: %s\n", format->print);

	pthread_mutex_lock(&parser_lock);
	status = tep_parse_format(tep, &event, text->str, text->len, "any");
	pthread_mutex_unlock(&parser_lock);
	return status == 0 && event && !(event->flags & TEP_EVENT_FL_FAILED) ? event : NULL;
}

struct tep_event *ftrace_tep_add_fields(struct tep_handle *tep, const char *text)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1024);
	g_autoptr(GArray) fields = g_array_new(false, false, sizeof(struct ftrace_field));
	g_autofree char *copy = g_strdup(text);
	/* The size of a long matters only for the items of an array, which no caller reads. */
	struct ftrace ftrace = { .strings = strings, .long_size = 8 };
	struct ftrace_format format = { .fields = fields };
	const char *name = ftrace_parse_format(&ftrace, copy, &format);

	format.print = "\"\"";
	return name && format.common_count ? ftrace_tep_add_format(tep, name, &format) : NULL;
}
