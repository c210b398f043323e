#include "api/selftest/workload.h"

#include "base/embedded.h"
#include "base/text.h"

#define MAX_SAID_BYTES 65536

struct tr_bystander {
	tr_link *link;
	tr_channel *channel;
	int pid;
};

GStrv tr_workload_argv_new(const char *function, const char *name, const char *tracefs)
{
	g_autoptr(GRegex) padding = g_regex_new("^\\s*(#.*\\n)?", G_REGEX_MULTILINE, 0, NULL);
	g_autofree char *script = g_regex_replace_literal(
		padding, tr_embedded_get("src/api/selftest/workload.sh"), -1, 0, "", 0, NULL);
	const char *argv[] = { "sh", "-c", script, "sh", function, name, tracefs, NULL };

	return g_strdupv((char **)argv);
}

/* The next line that matches pattern; a login script may print others. */
static char *await_line(tr_bystander *bystander, const char *pattern, const struct tr_wait *wait,
			GError **error)
{
	g_autoptr(GString) out = g_string_new(NULL);
	g_autoptr(GString) err = g_string_new(NULL);
	enum tr_read got = TR_READ_DATA;

	while (got == TR_READ_DATA && out->len + err->len < MAX_SAID_BYTES) {
		g_auto(GStrv) parts =
			g_regex_split_simple(pattern, out->str, G_REGEX_MULTILINE | G_REGEX_RAW, 0);

		if (parts[0] && parts[1])
			return g_strdup(parts[1]);
		got = tr_channel_read(bystander->channel, out, err, -1, wait, error);
	}
	if (got != TR_READ_ERROR)
		tr_fail(error, TR_ERROR_RECORD, "the workload failed: %.300s",
			g_strstrip(err->len ? err->str : out->str));
	return NULL;
}

tr_bystander *tr_bystander_new(tr_link *link, const char *const *argv, const struct tr_wait *wait,
			       GError **error)
{
	g_autoptr(tr_bystander) bystander = g_new0(tr_bystander, 1);
	g_autofree char *words = tr_shell_join_new(argv);
	g_autofree char *command = g_strconcat("exec ", words, NULL);
	g_autofree char *pid = NULL;

	bystander->link = link;
	bystander->channel = tr_link_spawn(link, command, wait, error);
	pid = bystander->channel ? await_line(bystander, "^(\\d{1,7})\\n", wait, error) : NULL;
	if (!pid)
		return NULL;

	bystander->pid = (int)g_ascii_strtoll(pid, NULL, 10);
	return g_steal_pointer(&bystander);
}

void tr_bystander_free(tr_bystander *bystander)
{
	if (bystander)
		tr_channel_free(bystander->channel);
	g_free(bystander);
}

int tr_bystander_get_pid(const tr_bystander *bystander)
{
	return bystander->pid;
}

bool tr_bystander_plant(tr_bystander *bystander, const struct tr_wait *wait, GError **error)
{
	g_auto(tr_output) output = { 0 };
	g_autofree char *line = NULL;

	if (!tr_channel_write(bystander->channel, "\n", 1, wait, error))
		return false;

	line = await_line(bystander, "^(planted)\\n", wait, error);
	/* A fork that a recording of the bystander alone must leave out. */
	return line && tr_link_run(bystander->link, "(:) & wait", NULL, &output, wait, error);
}
