#include "record/recover.h"

#include "record/journal.h"
#include "record/recorders.h"

static void add_item(json_object *result, const char *state, const char *kind, const char *path)
{
	json_object *item = tr_json_push_object(tr_json_get(result, "items"));

	tr_json_set_string(item, "state", state);
	tr_json_set_string(item, "kind", kind);
	tr_json_set_string(item, "path", path);
}

json_object *tr_clean(tr_session *session, bool dry_run, const struct tr_wait *wait, GError **error)
{
	static const char *const states[] = { "running", "left", "removed", "stuck", NULL };
	static const char *const kinds[] = { "job", "instance", "lock", NULL };
	const char *board = tr_board_get_name(tr_session_get_board(session));
	g_autoptr(GPtrArray) journals = tr_journal_find(board);
	g_autofree char *said = NULL;
	g_auto(GStrv) lines = NULL;
	json_object *result;

	tr_recorders_load(session, NULL);
	tr_session_load(session, "src/record/clean.sh");
	said = tr_session_check(session, dry_run ? "tr_clean" : "tr_clean remove", wait, error);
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
