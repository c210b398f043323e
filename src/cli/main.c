#include "base/json.h"
#include "config.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/args.h"
#include "cli/console.h"
#include "cli/detach.h"
#include "cli/help.h"
#include "cli/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define EXIT_USAGE 2

/* A file opened later must not take the number of a closed stream. Using these stand-ins fails. */
static void occupy_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", fd ? O_RDONLY : O_WRONLY) != fd)
			exit(EXIT_FAILURE);
	}
}

static void print_json(json_object *document)
{
	tr_json_print(stdout, document);
}

static int report_error(const GError *error, bool json)
{
	g_autofree char *text = tr_text_printable_lines_new(error->message);

	fflush(stdout);
	fprintf(stderr, "tracerec: %s\n", text);
	if (json) {
		g_autoptr(json_object) document = tr_json_document_new("error/1");

		tr_json_set(document, "error", tr_json_error_new(error));
		tr_json_set_int(document, "exit_status", tr_error_exit_status(error));
		print_json(document);
	}
	return tr_error_exit_status(error);
}

static void *run_observed(const struct tr_args *args, struct tr_call *call, GError **error)
{
	g_autoptr(tr_console) console = tr_console_new(call, args->quiet);
	void *result;

	call->observer = tr_console_get_observer(console);
	if (args->repeated)
		tr_notify(call->observer, TR_NOTICE_WARNING,
			  "%s is given the same value twice, which counts as one", args->repeated);
	result = args->op->run ? args->op->run(call, error) : args->op->make(call, error);
	call->observer = call->wait.observer = NULL;
	return result;
}

static void print_log(const char *lines)
{
	fputs(lines, stderr);
}

/* Takes the result. */
static void print_struct(const struct tr_result_type *type, const struct tr_call *call,
			 void *result)
{
	if (call->json && !type->prints_json) {
		g_autoptr(json_object) document = type->to_json(call, result);

		print_json(document);
	} else {
		type->print(call, result);
	}
	type->free(result);
}

/* Takes the document. */
static void print_document(const struct tr_op *op, const struct tr_call *call,
			   json_object *document)
{
	if (!call->printed && (call->json || !op->print))
		print_json(document);
	else if (!call->printed)
		op->print(call, document);
	json_object_put(document);
}

static unsigned int flags_of(const struct tr_args *args)
{
	const struct tr_op *op = args->op;

	if (op && op->only_reads_with && tr_json_get(args->params, op->only_reads_with))
		return op->flags & ~(TR_OP_CHANGES | TR_OP_STOPPABLE);
	return op ? op->flags : 0;
}

static int run(const struct tr_args *args, struct tr_call *call)
{
	g_autoptr(GError) error = NULL;
	void *result = run_observed(args, call, &error);

	if (error && tr_signals_reader_has_gone() &&
	    (g_error_matches(error, TR_ERROR, TR_ERROR_CANCELLED) ||
	     g_error_matches(error, TR_ERROR, TR_ERROR_IO)))
		return flags_of(args) & TR_OP_CHANGES ? tr_error_exit_status(error) : 0;
	if (error)
		return report_error(error, args->json && !call->printed);

	if (args->op->result_type)
		print_struct(args->op->result_type, call, result);
	else
		print_document(args->op, call, result);
	return call->exit_status;
}

static int print_version(bool json)
{
	g_autoptr(json_object) document = tr_json_document_new("version/1");

	tr_json_set_string(document, "version", PACKAGE_VERSION);
	if (json)
		print_json(document);
	else
		puts(PACKAGE_STRING);
	return 0;
}

static int dispatch(char *const *words)
{
	const char *no_colour = getenv("NO_COLOR");
	g_auto(tr_args) args = { 0 };
	g_autoptr(GError) error = NULL;
	bool parsed = tr_args_parse(&args, words, &error);
	struct tr_call call = {
		.params = args.params,
		.out = stdout,
		.json = args.json,
		.colour = tr_terminal_is_capable(STDOUT_FILENO) && !(no_colour && *no_colour),
		.columns = tr_terminal_columns(STDOUT_FILENO),
	};

	if (parsed && tr_json_get_bool(args.params, "detach", false)) {
		parsed = tr_detach_begin(&error);
		call.detach = tr_detach_leave;
	}
	tr_signals_watch(&call, flags_of(&args));
	if (!parsed)
		return report_error(error, args.json);
	if (args.version)
		return print_version(args.json);
	if (!args.op) {
		tr_help_print_commands(args.help ? stdout : stderr, args.group, call.columns);
		return args.help ? 0 : EXIT_USAGE;
	}
	if (args.help) {
		tr_help_print_command(stdout, args.op, call.columns);
		return 0;
	}
	if (args.verbose)
		tr_log_set_sink(print_log);
	tr_log("%s: %s", PACKAGE_STRING, args.op->command);
	return run(&args, &call);
}

/* A result that did not reach its file is a failure, however well the rest went. */
static int finish_output(int status)
{
	int cause = fflush(stdout) == 0 ? EIO : errno;

	if (!ferror(stdout) || tr_signals_reader_has_gone())
		return status;

	fprintf(stderr, "tracerec: cannot write the output: %s\n", g_strerror(cause));
	return status ? status : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	occupy_closed_streams();
	return finish_output(dispatch(argv + (argc > 0)));
}
