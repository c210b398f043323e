/* SPDX-License-Identifier: MIT */
#include "query/why/command.h"

#include "base/json.h"
#include "base/text.h"
#include "trace/manifest.h"

static void append_word(GString *command, const char *text)
{
	g_autofree char *printable = tr_text_printable_new(text);

	g_string_append_c(command, ' ');
	tr_shell_append(command, printable);
}

GString *tr_command_new(const tr_index *index, const char *verb)
{
	GString *command = g_string_new(NULL);

	g_string_printf(command, "tracerec %s", verb);
	for (unsigned int i = 0; i < index->n_machines; i++) {
		const tr_manifest *manifest =
			tr_trace_get_info(index->machines[i]->trace)->manifest;
		const char *board = manifest && manifest->board ? manifest->board->name : NULL;

		g_string_append(command, " --board");
		append_word(command, board ?: index->machines[i]->board ?: "BOARD");
	}
	return command;
}

char *tr_command_finish(GString *command, const tr_index *index, unsigned int factor)
{
	const tr_manifest *manifest = tr_trace_get_info(index->machines[0]->trace)->manifest;
	json_object *request = manifest ? manifest->request : NULL;
	g_auto(GStrv) pushed = tr_json_get_strv_new(request, "push");
	g_auto(GStrv) program = tr_json_get_strv_new(request, "program");
	int64_t seconds = (index->end_ns - index->start_ns) / 1000000000 + 1;

	for (char **file = pushed; *file; file++) {
		g_string_append(command, " --push");
		append_word(command, *file);
	}
	/* A program that ended the recording by itself will do so again. */
	if (!*program || tr_json_get(request, "duration"))
		g_string_append_printf(command, " --duration %" G_GINT64_FORMAT "s",
				       seconds * factor);
	g_string_append(command, *program ? " --" : "");
	for (char **word = program; *word; word++)
		append_word(command, *word);
	return g_string_free(command, false);
}
