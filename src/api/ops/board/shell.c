#include "api/board-argument.h"
#include "api/op.h"
#include "base/text.h"
#include "board/board.h"
#include "service/context.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#define MAX_RESULT_BYTES ((size_t)1 << 20)
#define SIGNAL_STATUS 128

static const struct tr_param params[] = {
	TR_BOARD_ARGUMENT,
	{ "command", TR_TYPE_STRING, TR_PARAM_TRAILING | TR_PARAM_RUNS,
	  "a program and its arguments, or one word of shell text", .metavar = "COMMAND" },
	{ "terminal", TR_TYPE_BOOL, TR_PARAM_CLI_ONLY,
	  "give the command a terminal, as top or vi needs", .short_option = 't' },
	{ "timeout", TR_TYPE_DURATION, .help = "give up after this long" },
	TR_PARAMS_INCLUDE(tr_board_params),
	{ 0 },
};

static char *command_new(json_object *given)
{
	g_auto(GStrv) words = tr_json_get_strv_new(given, "command");

	return words[0] && words[1] ? tr_shell_join_new((const char *const *)words) :
				      g_strdup(words[0]);
}

/* The status that a shell would give. */
static bool pass_on(struct tr_call *call, struct tr_exit exit, GError **error)
{
	if (exit.how == TR_EXIT_UNKNOWN)
		return tr_wait_check(&call->wait, error) &&
		       tr_fail(error, TR_ERROR_LINK, "the command ended without an exit status");

	call->exit_status = exit.how == TR_EXIT_EXITED ? exit.status : SIGNAL_STATUS;
	if (call->exit_status < 0 || call->exit_status > UINT8_MAX)
		call->exit_status = UINT8_MAX;
	for (int number = 1; exit.how == TR_EXIT_SIGNALLED && number < SIGRTMIN; number++) {
		if (g_strcmp0(sigabbrev_np(number), exit.signal) == 0)
			call->exit_status += number;
	}
	return true;
}

static void set_output(json_object *result, const char *key, const GString *bytes)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t i = 0; i < MIN(bytes->len, MAX_RESULT_BYTES); i++) {
		if (bytes->str[i])
			g_string_append_c(text, bytes->str[i]);
		else
			g_string_append(text, "\\x00");
	}
	tr_json_set_string(result, key, text->str);
}

static json_object *collect(struct tr_call *call, tr_link *link, const char *command,
			    GError **error)
{
	g_auto(tr_output) output = { 0 };
	json_object *result;

	if (!tr_link_run(link, command, NULL, &output, &call->wait, error) ||
	    !pass_on(call, output.exit, error))
		return NULL;

	result = tr_json_document_new("shell/1");
	tr_json_set_int(result, "exit_status", call->exit_status);
	tr_json_set_string(result, "signal", *output.exit.signal ? output.exit.signal : NULL);
	set_output(result, "stdout", output.out);
	set_output(result, "stderr", output.err);
	tr_json_set_bool(result, "truncated",
			 MAX(output.out->len, output.err->len) > MAX_RESULT_BYTES);
	return result;
}

static json_object *run(struct tr_call *call, GError **error)
{
	static const int streams[3] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };
	g_autofree char *command = command_new(call->params);
	int64_t timeout_ns = tr_params_get_ns(call->params, "timeout", 0);
	bool terminal =
		tr_json_get_bool(call->params, "terminal", !command && isatty(STDIN_FILENO));
	bool streaming = !call->json;
	g_autoptr(tr_board_lease) lease = NULL;
	struct tr_exit exit;
	tr_link *link;

	if (!streaming && !command) {
		tr_fail(error, TR_ERROR_USAGE, "a result in JSON needs a command to run");
		return NULL;
	}
	if (terminal && (!streaming || !isatty(STDIN_FILENO))) {
		tr_fail(error, TR_ERROR_USAGE,
			"--terminal needs a terminal on stdin, and no --json");
		return NULL;
	}
	if (timeout_ns)
		call->wait = tr_wait_within(&call->wait, timeout_ns / 1000000);
	lease = tr_call_open_board(call, error);
	if (!lease)
		return NULL;

	link = tr_board_get_link(lease->board);
	if (!streaming)
		return collect(call, link, command, error);
	if (terminal ? tr_link_interact(link, command, &exit, &call->wait, error) :
		       tr_link_attach(link, command ? command : "exec sh", streams, &exit,
				      &call->wait, error))
		call->printed = pass_on(call, exit, error);
	return NULL;
}

const struct tr_op tr_op_board_shell = {
	.name = "board.shell",
	.command = "board shell",
	.summary = "run a command on a board, or open a shell there",
	.description =
		"Several words are a program and its arguments, and arrive unchanged. One word is shell text. Input, output and the exit status are the command's own. Without a command, a terminal gets a login shell.",
	.examples = "tracerec board shell qemu-arm64 -- uname -a\n"
		    "tracerec board shell qemu-arm64 -- 'dmesg | tail -n 3'\n"
		    "tracerec board shell qemu-arm64\n",
	.params = params,
	.result_schema = "shell",
	.flags = TR_OP_CHANGES,
	.run = run,
};
