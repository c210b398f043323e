#include "record/deliver/clean.h"

#include "base/json.h"
#include "base/text.h"
#include "record/deliver/journal.h"
#include "record/recorders.h"

static void add_item(json_object *result, const char *state, const char *kind, const char *path)
{
	json_object *item = tr_json_push_object(tr_json_get(result, "items"));

	tr_json_set_string(item, "state", state);
	tr_json_set_string(item, "kind", kind);
	tr_json_set_string(item, "path", path);
}

/* Each recording may have had a scratch folder of its own. */
static char *script_new(tr_session *session, const GPtrArray *journals, bool dry_run)
{
	g_autoptr(GPtrArray) words = g_ptr_array_new();

	g_ptr_array_add(words, "tr_clean");
	g_ptr_array_add(words, dry_run ? "" : "remove");
	g_ptr_array_add(words, (void *)tr_session_get_facts(session)->scratch);
	for (size_t i = 0; i < journals->len; i++) {
		const tr_journal *journal = journals->pdata[i];

		if (!tr_strings_contain(words, journal->scratch))
			g_ptr_array_add(words, (void *)journal->scratch);
	}
	g_ptr_array_add(words, NULL);
	return tr_shell_join_new((const char *const *)words->pdata);
}

json_object *tr_clean(tr_session *session, bool dry_run, const struct tr_wait *wait, GError **error)
{
	static const char *const states[] = { "running", "left", "removed", "stuck", NULL };
	static const char *const kinds[] = { "job", "instance", "probes", "lock", NULL };
	const char *board = tr_board_get_name(tr_session_get_board(session));
	g_autoptr(GPtrArray) journals = tr_journal_find(board);
	g_autofree char *script = script_new(session, journals, dry_run);
	g_autofree char *said = NULL;
	g_auto(GStrv) lines = NULL;
	json_object *result;

	tr_recorders_load(session, NULL);
	tr_session_load(session, "src/record/deliver/clean.sh");
	said = tr_session_check(session, script, wait, error);
	if (!said)
		return NULL;

	result = tr_json_document_new("clean/1");
	tr_json_set_string(result, "board", board);
	tr_json_set_array(result, "items");
	lines = g_strsplit(said, "\n", -1);
	for (char **line = lines; *line; line++) {
		g_auto(GStrv) words = g_strsplit(*line, " ", 3);

		if (g_strv_length(words) == 3 && g_strv_contains(states, words[0]) &&
		    g_strv_contains(kinds, words[1]))
			add_item(result, words[0], words[1], words[2]);
	}
	for (size_t i = 0; i < journals->len; i++) {
		tr_journal *journal = journals->pdata[i];

		add_item(result, dry_run ? "left" : "removed", "host_copy", journal->staging);
		if (!dry_run)
			tr_journal_remove(journal);
	}
	return result;
}
