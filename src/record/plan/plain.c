#include "record/plan/plain.h"

#include "base/embedded.h"
#include "base/registry.h"
#include "base/text.h"
#include "record/plan/script.h"
#include "record/recorders.h"

#include <string.h>

#define UNLESS_CANCELLED "[ \"$TR_END\" = cancel ] || "

struct script {
	GPtrArray *lines;
	GPtrArray *undo; /* in the order of the changes */
};

/* The words as they are written, quotes and all, but with $TR_NAME as $NAME. */
static GPtrArray *words_new(const char *command)
{
	GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) word = g_string_new(NULL);
	char quote = '\0';

	for (const char *at = command;; at++) {
		if (!*at || (*at == ' ' && !quote)) {
			if (word->len)
				g_ptr_array_add(words, g_strdup(word->str));
			if (!*at)
				return words;
			g_string_truncate(word, 0);
			continue;
		}

		g_string_append_c(word, *at);
		if (*at == quote)
			quote = '\0';
		else if (!quote && (*at == '\'' || *at == '"'))
			quote = *at;
		else if (quote != '\'' && *at == '\\' && at[1])
			g_string_append_c(word, *++at);
		else if (quote != '\'' && g_str_has_prefix(at, "$TR_"))
			at += strlen("TR_");
	}
}

/* The comment lines right above the function, as one text; NULL if no such file defines it. */
static char *comment_new(const char *const *paths, const char *function)
{
	g_autofree char *definition = g_strdup_printf("\n%s() ", function);

	for (; paths && *paths; paths++) {
		const char *text = tr_embedded_get(*paths);
		const char *end = strstr(text, definition);
		const char *start = end;

		for (const char *line;
		     start && (line = memrchr(text, '\n', start - text)) && line[1] == '#';)
			start = line;
		if (end)
			return g_strndup(start, end - start);
	}
	return NULL;
}

static GStrv find_comment(const char *function)
{
	static const char *const session[] = { "src/board/session.sh", NULL };
	g_autofree char *text =
		comment_new(session, function) ?: comment_new(tr_job_scripts, function);

	for (const struct tr_recorder *const *each = tr_recorders; !text && *each; each++)
		text = comment_new((*each)->scripts, function);
	return g_strsplit(text ?: "", "\n", -1);
}

static char *join_new(const GPtrArray *words, size_t from)
{
	GString *line = g_string_new(NULL);

	for (size_t i = from; i < words->len; i++)
		g_string_append_printf(line, "%s%s", i > from ? " " : "", (char *)words->pdata[i]);
	return g_string_free(line, false);
}

/* words[0] is the function's name. */
static char *fill_new(const char *form, const GPtrArray *words, size_t each)
{
	GString *line = g_string_new(NULL);

	for (const char *at = form; *at; at++) {
		size_t number = *at == '{' && g_ascii_isdigit(at[1]) ? at[1] - '0' : 0;
		g_autofree char *rest = NULL;

		if (g_str_has_prefix(at, "{each}"))
			number = each;
		if (!number) {
			g_string_append_c(line, *at);
			continue;
		}
		if (at[2] == '.')
			g_string_append(line, rest = join_new(words, number));
		else if (number < words->len)
			g_string_append(line, words->pdata[number]);
		at = strchr(at, '}');
	}
	return g_strchomp(g_string_free(line, false));
}

static void add_filled(GPtrArray *lines, const char *form, const GPtrArray *words)
{
	size_t count = strstr(form, "{each}") ? words->len - 1 : 1;

	for (size_t each = 1; each <= count; each++)
		g_ptr_array_add(lines, fill_new(form, words, each));
}

static void add_command(struct script *script, const char *command)
{
	bool conditional = g_str_has_prefix(command, UNLESS_CANCELLED);
	g_autoptr(GPtrArray) words =
		words_new(command + (conditional ? strlen(UNLESS_CANCELLED) : 0));
	GPtrArray *lines = script->lines;
	g_auto(GStrv) comment = NULL;
	bool described = false;

	if (words->len > 1 && g_str_equal(words->pdata[0], "tr_undo")) {
		g_ptr_array_remove_index(words, 0);
		lines = script->undo;
	}
	comment = find_comment(words->pdata[0]);
	for (char **line = comment; *line; line++) {
		bool does = g_str_has_prefix(*line, "#> ");

		if (does || g_str_has_prefix(*line, "#< ")) {
			add_filled(does ? lines : script->undo, *line + strlen("#> "), words);
			described = true;
		}
	}
	if (!described)
		g_ptr_array_add(lines, join_new(words, 0));
}

static void add(GPtrArray *lines, const char *line)
{
	g_ptr_array_add(lines, g_strdup(line));
}

static void add_heading(struct script *script, const char *heading)
{
	add(script->lines, "");
	g_ptr_array_add(script->lines, g_strconcat("# ", heading, NULL));
}

/* With a NULL heading, it goes on under the one before. */
static void add_stage(struct script *script, const tr_plan *plan, enum tr_stage stage,
		      const char *heading)
{
	if (heading && plan->stages[stage]->len)
		add_heading(script, heading);
	for (size_t i = 0; i < plan->stages[stage]->len; i++)
		add_command(script, plan->stages[stage]->pdata[i]);
}

static void add_preparation(struct script *script, const tr_request *request,
			    const struct tr_facts *facts)
{
	add(script->lines, "# Set up. ID stands for a random name.");
	g_ptr_array_add(script->lines, tr_script_new("DIR=%s/tracerec-job-ID", facts->scratch));
	add(script->lines, "OUT=$DIR/out");
	add(script->lines, "mkdir -m 700 \"$DIR\" \"$OUT\"");
	add(script->undo, "rm -r \"$DIR\"");
	if (*facts->tracefs)
		g_ptr_array_add(script->lines, tr_script_new("TRACEFS=%s", facts->tracefs));
	if (facts->mounts_tracefs) {
		add(script->lines, "mount -t tracefs tracerec \"$TRACEFS\"");
		add(script->undo, "umount \"$TRACEFS\"");
	}
	if (request->pid)
		g_ptr_array_add(
			script->lines,
			g_strdup_printf("PID=%d  # and its threads and children", request->pid));
	else if (request->program_only)
		add(script->lines, "# PID is the program's, which waits just before its exec");
}

static void add_recording(struct script *script, const tr_plan *plan)
{
	const char *const *words = (const char *const *)plan->request->program;
	g_autofree char *program = tr_shell_join_new(words);
	g_autofree char *seconds = tr_script_seconds_new(plan->duration_ns);
	bool timed = plan->duration_ns;

	add_heading(script, *program || timed ? "Record." : "Record, until it is stopped.");
	if (*program)
		g_ptr_array_add(script->lines,
				g_strdup_printf("%s%s%s%s </dev/null >\"$OUT/program.log\" 2>&1",
						timed ? "timeout " : "", timed ? seconds : "",
						timed ? " " : "", program));
	else if (timed)
		g_ptr_array_add(script->lines, g_strconcat("sleep ", seconds, NULL));
}

static void add_undoing(struct script *script)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

	add_heading(script, "Undo. The board does this by itself, however the recording ends.");
	for (size_t i = script->undo->len; i-- > 0;) {
		if (g_hash_table_add(seen, script->undo->pdata[i]))
			add(script->lines, script->undo->pdata[i]);
	}
}

GPtrArray *tr_plain_script_new(const tr_plan *plan, const struct tr_facts *facts)
{
	g_autoptr(GPtrArray) undo = g_ptr_array_new_with_free_func(g_free);
	struct script script = { g_ptr_array_new_with_free_func(g_free), undo };

	add_preparation(&script, plan->request, facts);
	add_stage(&script, plan, TR_STAGE_SETUP, NULL);
	add_stage(&script, plan, TR_STAGE_START, "Start.");
	add_stage(&script, plan, TR_STAGE_BEGUN, NULL);
	/* A plan with nothing to stop only collects what is there. */
	if (plan->stages[TR_STAGE_HALT]->len || plan->stages[TR_STAGE_STOP]->len)
		add_recording(&script, plan);
	add_stage(&script, plan, TR_STAGE_DRAIN, "Meanwhile, whenever a buffer is filling up:");
	add_stage(&script, plan, TR_STAGE_HALT, "Stop.");
	add_stage(&script, plan, TR_STAGE_STOP, plan->stages[TR_STAGE_HALT]->len ? NULL : "Stop.");
	add_heading(&script, "Collect. The host copies what is in $OUT, and checks its SHA-256.");
	add_stage(&script, plan, TR_STAGE_COLLECT, NULL);
	add_undoing(&script);
	return script.lines;
}
