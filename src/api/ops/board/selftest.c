/* tracerec board selftest, and the file that it writes for a bug report. */
#include "config.h"

#include "api/board-argument.h"
#include "api/op.h"
#include "api/print.h"
#include "api/selftest/selftest.h"
#include "base/file.h"
#include "base/log.h"
#include "base/secrets.h"
#include "base/text.h"
#include "service/context.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#define EXIT_CHECK_FAILED 4
#define MAX_NAMESAKES 100
#define INDENT "                "

/* Text from a board may hold a secret or unprintable bytes. */
static char *harmless_new(const char *text)
{
	g_autoptr(GString) hidden = tr_secrets_hide_new(text, strlen(text));

	return tr_text_printable_lines_new(hidden->str);
}

static void append_indented(GString *out, const char *label, const char *text)
{
	g_autoptr(GString) lines = g_string_new(text);

	g_string_replace(lines, "\n", "\n" INDENT, 0);
	g_string_append_printf(out, "%s%s\n", label, lines->str);
}

static char *row_text_new(json_object *row)
{
	const char *status = tr_json_get_string(row, "status", "");
	json_object *error = tr_json_get(row, "error");
	const char *remedy = tr_json_get_string(error, "remedy", NULL);
	g_auto(GStrv) warnings = tr_json_get_strv_new(row, "warnings");
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "%-15s %s", tr_json_get_string(row, "name", ""),
			g_str_equal(status, "unavailable") ? "not available" :
			g_str_equal(status, "not_run")	   ? "not run" :
							     status);
	append_indented(text, error ? ": " : "", tr_json_get_string(error, "message", ""));
	if (remedy)
		append_indented(text, INDENT "remedy: ", remedy);
	for (char **warning = warnings; *warning; warning++)
		append_indented(text, INDENT "warning: ", *warning);
	return harmless_new(text->str);
}

static void show_row(void *data, json_object *row)
{
	const struct tr_call *call = data;
	g_autofree char *text = row_text_new(row);

	if (call->json) {
		tr_notify(call->observer, TR_NOTICE_INFO, "%s", g_strchomp(text));
	} else {
		fputs(text, call->out);
		fflush(call->out);
	}
}

static unsigned int count_rows(json_object *result, const char *status)
{
	json_object *rows = tr_json_get(result, "checks");
	unsigned int count = 0;

	for (size_t i = 0; i < tr_json_length(rows); i++)
		count += g_str_equal(tr_json_get_string(tr_json_at(rows, i), "status", ""), status);
	return count;
}

static void append_harmless(GString *out, const char *title, const char *text)
{
	g_autofree char *harmless = harmless_new(text);

	g_string_append_printf(out, "%s%s\n", title, harmless);
}

static GString *file_text_new(json_object *result, const GError *failure, const GString *log)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *date = g_date_time_format(now, "%FT%TZ");
	json_object *rows = tr_json_get(result, "checks");
	GString *text = g_string_new(NULL);
	struct utsname host = { 0 };

	uname(&host);
	g_string_printf(text, PACKAGE_STRING " selftest, %s\nHost: %s %s, %s\n", date, host.sysname,
			host.release, host.machine);
	append_harmless(text, "Board: ", tr_json_get_string(result, "board", ""));
	g_string_append(text, "\n== Results\n");
	for (size_t i = 0; i < tr_json_length(rows); i++) {
		g_autofree char *row = row_text_new(tr_json_at(rows, i));

		g_string_append(text, row);
	}
	if (failure)
		append_harmless(text, "The selftest did not finish: ", failure->message);
	if (tr_json_get(result, "probe"))
		append_harmless(text, "\n== Probe\n",
				tr_json_get_text(tr_json_get(result, "probe"), true));
	g_string_append_printf(text, "\n== Log\n%s", log->str);
	return text;
}

static bool refuse_existing(const char *path, GError **error)
{
	tr_fail(error, TR_ERROR_USAGE, "%s exists already", path);
	return tr_remedy(error, "remove it, or choose another name with -o");
}

/* Writing to a terminal or to /dev/null replaces nothing. */
static bool is_device(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISCHR(status.st_mode);
}

static bool check_output(const char *path, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(path ? path : "");
	struct stat status;

	if (path && is_device(path))
		return true;
	if (path && lstat(path, &status) == 0)
		return refuse_existing(path, error);
	if ((path && !*path) || g_str_has_suffix(path ? path : "", "/"))
		return tr_fail(error, TR_ERROR_USAGE, "the output '%s' is no name for a file",
			       path);
	if (access(folder, W_OK | X_OK) == 0)
		return true;

	tr_fail_errno(error, TR_ERROR_IO, "cannot write in the folder %s", folder);
	return tr_remedy(error, "choose another place with -o");
}

/* Should the name be taken by now, a number is added: the work is done, and is worth keeping. */
static char *write_file(const char *given, const GString *text, GError **error)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *usual = g_date_time_format(now, "tracerec-selftest-%Y%m%d-%H%M%S.txt");
	const char *wanted = given ? given : usual;
	int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY | (is_device(wanted) ? 0 : O_CREAT | O_EXCL);
	g_autofree char *path = g_strdup(wanted);
	g_auto(tr_fd) fd = -1;

	for (int i = 1; (fd = open(path, flags, 0666)) < 0; i++) {
		if (errno != EEXIST || i == MAX_NAMESAKES) {
			tr_fail_errno(error, TR_ERROR_IO, "cannot create %s", path);
			return NULL;
		}
		g_free(path);
		path = g_strdup_printf("%s.%d", wanted, i);
	}
	if (!tr_write_all(fd, text->str, text->len, path, error))
		return NULL;
	return g_canonicalize_filename(path, NULL);
}

/* Returns whether there is anything to report: a mistake in the command is no matter for a file. */
static bool test_board(struct tr_call *call, json_object *result, GError **error)
{
	g_autoptr(tr_board_lease) lease = tr_call_open_board(call, error);

	if (!lease)
		return tr_error_exit_status(*error) == 3 || tr_error_exit_status(*error) == 4;
	if (!tr_selftest_run(lease->board, result, show_row, call, &call->wait, error))
		tr_log("%s", (*error)->message);
	return true;
}

static json_object *run(struct tr_call *call, GError **error)
{
	const char *output = tr_json_get_string(call->params, "output", NULL);
	g_autoptr(json_object) result = tr_json_document_new("selftest/1");
	g_autoptr(GString) log = g_string_new(NULL);
	g_autoptr(GString) text = NULL;
	g_autoptr(GError) failure = NULL;
	g_autofree char *path = NULL;
	bool worth_a_file;

	if (!check_output(output, error))
		return NULL;

	tr_json_set_string(result, "tracerec", PACKAGE_VERSION);
	tr_json_set_string(result, "board", tr_json_get_string(call->params, "board", ""));
	tr_log_capture(log);
	worth_a_file = test_board(call, result, &failure);
	tr_log_capture(NULL);
	if (worth_a_file) {
		text = file_text_new(result, failure, log);
		path = write_file(output, text, failure ? NULL : error);
	}
	if (failure && path)
		tr_remedy(&failure, "what happened up to here is in %s", path);
	if (failure)
		g_propagate_error(error, g_steal_pointer(&failure));
	if (*error)
		return NULL;

	tr_json_set_string(result, "file", path);
	tr_json_set_int(result, "failed", count_rows(result, "failed"));
	call->exit_status = count_rows(result, "failed") ? EXIT_CHECK_FAILED : 0;
	return g_steal_pointer(&result);
}

static void print(const struct tr_call *call, json_object *result)
{
	tr_print(call, "\n%u working, %u not available, %u failed", count_rows(result, "works"),
		 count_rows(result, "unavailable"), count_rows(result, "failed"));
	if (count_rows(result, "not_run"))
		tr_print(call, ", %u not run", count_rows(result, "not_run"));
	tr_print(call, ".\nFor a bug report, attach %s\n", tr_json_get_string(result, "file", ""));
}

const struct tr_op tr_op_board_selftest = {
	.name = "board.selftest",
	.command = "board selftest",
	.summary = "try every recorder and feature on a board",
	.description =
		"Makes a tiny recording with each, looks in the trace for what it planted, and checks that the board is clean again. Keeps no recording, and writes one file to attach to a bug report. What the board lacks is no failure; a failed check exits with 4.",
	.examples = "tracerec board selftest qemu-armhf\n"
		    "tracerec board selftest root@192.0.2.7 -o imx8.txt\n",
	.params =
		(const struct tr_param[]){
			TR_BOARD_ARGUMENT,
			{ .name = "output",
			  .flags = TR_PARAM_WRITES,
			  .short_option = 'o',
			  .metavar = "FILE",
			  .help = "the file to create (default: tracerec-selftest-DATE-TIME.txt)" },
			TR_PARAMS_INCLUDE(tr_board_params),
			{ 0 },
		},
	.result_schema = "selftest",
	.flags = TR_OP_CHANGES,
	.run = run,
	.print = print,
};
