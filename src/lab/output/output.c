/* SPDX-License-Identifier: MIT */
#include "lab/output/output.h"

#include "base/staged.h"

static bool flush(const tr_lab_folder *folder, const char *name, GString *text, GError **error)
{
	g_autofree char *path = g_build_filename(folder->path, name, NULL);
	bool ok = tr_file_write(path, text->str, text->len, 0666, error);

	g_string_truncate(text, 0);
	return ok;
}

bool tr_lab_write_outputs(const tr_lab_folder *folder, const tr_lab_summary *summary,
			  GError **error)
{
	g_autofree char *path = g_build_filename(folder->path, "summary.json", NULL);
	g_autoptr(GString) text = g_string_new(NULL);

	tr_lab_append_junit(text, summary);
	if (!flush(folder, "junit.xml", text, error))
		return false;
	tr_lab_append_lava(text, summary, false);
	if (!flush(folder, "lava.txt", text, error))
		return false;
	tr_lab_append_markdown(text, summary);
	if (!flush(folder, "summary.md", text, error))
		return false;
	tr_lab_append_index(text, folder, summary);
	if (!flush(folder, "index.html", text, error))
		return false;
	return tr_lab_summary_write(summary, path, error);
}
