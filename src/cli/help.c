#include "cli/help.h"

#include "cli/commands.h"

#include <string.h>

#define OPTION_COLUMN 28
#define COMMAND_COLUMN 21
#define MAX_COLUMNS 100

static const char *const headings[] = {
	[TR_GROUP_NONE] = "Other options",
	[TR_GROUP_COMMON] = "Common options",
	[TR_GROUP_SOURCES] = "More to record",
	[TR_GROUP_SCOPE] = "Recording less",
	[TR_GROUP_SPIKES] = "Catching a spike",
	[TR_GROUP_SCRIPTS] = "For scripts",
	[TR_GROUP_RECORDER] = "The recorder and its buffers",
	[TR_GROUP_CONNECTION] = "Reaching the board",
};

/* Continues a line that has reached indent, and ends it. The text's own line ends are kept. */
static void print_wrapped(FILE *out, const char *text, int indent, int columns)
{
	int at = indent;

	while (*text) {
		int spaces = (int)strspn(text, " ");
		int length = (int)strcspn(text + spaces, " \n");

		if (at > indent && at + spaces + length >= MIN(columns, MAX_COLUMNS)) {
			at = fprintf(out, "\n%*s", indent, "") - 1;
			text += spaces;
			spaces = 0;
		}
		at += (int)fwrite(text, 1, spaces + length, out);
		text += spaces + length;
		if (*text == '\n' && *++text)
			at = fprintf(out, "\n%*s", indent, "") - 1;
	}
	fputc('\n', out);
}

static void print_row(FILE *out, const char *term, const char *text, int indent, int columns)
{
	if ((int)strlen(term) + 4 > indent)
		fprintf(out, "  %s\n%*s", term, indent, "");
	else
		fprintf(out, "  %-*s", indent - 2, term);
	print_wrapped(out, text, indent, columns);
}

static bool is_argument(const struct tr_param *param)
{
	return param->flags & (TR_PARAM_POSITIONAL | TR_PARAM_TRAILING);
}

static char *term_new(const struct tr_param *param)
{
	g_autofree char *option = tr_option_name_new(param);
	g_autofree char *metavar = tr_option_metavar_new(param);
	char letter[] = { '-', param->short_option, ',', '\0' };
	bool flag = param->type == TR_TYPE_BOOL;

	if (is_argument(param))
		return g_steal_pointer(&metavar);
	return g_strdup_printf("%3s %s%s%s", param->short_option ? letter : "", option,
			       flag ? "" : " ", flag ? "" : metavar);
}

static void print_common_options(FILE *out, bool json, int indent, int columns)
{
	for (const struct tr_param *common = tr_common_options; common->name; common++) {
		g_autofree char *term = term_new(common);

		if (json || !g_str_equal(common->name, "json"))
			print_row(out, term, common->help, indent, columns);
	}
}

void tr_help_print_commands(FILE *out, const char *group, int columns)
{
	g_autoptr(GPtrArray) commands = tr_commands_new(group);

	fprintf(out, "Usage: tracerec %s%sCOMMAND [OPTIONS]\n\n", group ? group : "",
		group ? " " : "");
	if (!group)
		fputs("Record kernel traces on remote Linux boards, and say what is in them.\n\n",
		      out);

	fputs("Commands:\n", out);
	for (size_t i = 0; i < commands->len; i++) {
		const struct tr_op *op = commands->pdata[i];

		print_row(out, op->command, op->summary, COMMAND_COLUMN, columns);
	}
	fputs("\nOptions:\n", out);
	print_common_options(out, true, COMMAND_COLUMN, columns);
	if (group)
		return;

	print_row(out, "-V, --version", "print the version", COMMAND_COLUMN, columns);
	fputs("\nExamples:\n"
	      "  tracerec diagnose --board root@192.0.2.7 --duration 10s -o lag\n"
	      "  tracerec record --board qemu-arm64 --events sched,irq --duration 5s -o first\n"
	      "  tracerec report first\n",
	      out);
}

static void print_usage(FILE *out, const struct tr_op *op, const GPtrArray *params)
{
	g_autoptr(GString) last = g_string_new(NULL);

	fprintf(out, "Usage: tracerec %s", op->command);
	for (size_t i = 0; i < params->len; i++) {
		const struct tr_param *param = params->pdata[i];
		g_autofree char *option = tr_option_name_new(param);
		g_autofree char *metavar = tr_option_metavar_new(param);
		bool required = param->flags & TR_PARAM_REQUIRED;
		bool many = param->flags & (TR_PARAM_LIST | TR_PARAM_TRAILING);
		const char *more = many && !strstr(metavar, "...") ? "..." : "";

		if (param->flags & TR_PARAM_TRAILING)
			g_string_printf(last, required ? " -- %s%s" : " [-- %s%s]", metavar, more);
		else if (param->flags & TR_PARAM_POSITIONAL)
			fprintf(out, required ? " %s%s" : " [%s%s]", metavar, more);
		else if (required)
			fprintf(out, " %s %s", option, metavar);
	}
	fprintf(out, " [OPTIONS]%s\n\n", last->str);
}

static void print_param(FILE *out, const struct tr_param *param, int columns)
{
	g_autofree char *term = term_new(param);
	g_autoptr(GString) text = g_string_new(param->help);

	if (param->choices && !strchr(term, '|')) {
		g_autofree char *choices = g_strjoinv(", ", (char **)param->choices);

		g_string_append_printf(text, " (%s)", choices);
	}
	if (param->flags & TR_PARAM_LIST && term[strspn(term, " ")] == '-' &&
	    !strstr(text->str, "repeat"))
		g_string_append(text, "; may be repeated");
	print_row(out, term, text->str, OPTION_COLUMN, columns);
}

static void print_arguments(FILE *out, const GPtrArray *params, int columns)
{
	const char *heading = "\nArguments:\n";

	for (size_t i = 0; i < params->len; i++) {
		if (!is_argument(params->pdata[i]))
			continue;
		fputs(heading, out);
		heading = "";
		print_param(out, params->pdata[i], columns);
	}
}

static bool is_in_group(const struct tr_param *param, enum tr_group group)
{
	bool source = !param->group && param->flags & TR_PARAM_SOURCE;

	return !is_argument(param) && group == (source ? TR_GROUP_SOURCES : param->group);
}

static bool has_group(const GPtrArray *params, enum tr_group group)
{
	for (size_t i = 0; i < params->len; i++) {
		if (is_in_group(params->pdata[i], group))
			return true;
	}
	return false;
}

static void print_group(FILE *out, const GPtrArray *params, enum tr_group group,
			const char *heading, int columns)
{
	fprintf(out, "\n%s:\n", heading);
	for (size_t i = 0; i < params->len; i++) {
		if (is_in_group(params->pdata[i], group))
			print_param(out, params->pdata[i], columns);
	}
}

/* Where no options are singled out as the common ones, those without a group come first. */
static void print_options(FILE *out, const struct tr_op *op, const GPtrArray *params, int columns)
{
	bool has_common = has_group(params, TR_GROUP_COMMON);

	for (size_t i = 0; i < G_N_ELEMENTS(headings); i++) {
		enum tr_group group = (i + has_common) % G_N_ELEMENTS(headings);

		if (group == TR_GROUP_NONE) {
			print_group(out, params, group, has_common ? headings[group] : "Options",
				    columns);
			print_common_options(out, op->result_schema, OPTION_COLUMN, columns);
		} else if (has_group(params, group)) {
			print_group(out, params, group, headings[group], columns);
		}
	}
}

void tr_help_print_command(FILE *out, const struct tr_op *op, int columns)
{
	g_autoptr(GPtrArray) params = tr_command_params_new(op);
	g_auto(GStrv) examples = g_strsplit(op->examples ? op->examples : "", "\n", -1);
	g_autofree char *summary = g_strconcat(op->summary, ".", NULL);

	print_usage(out, op, params);
	summary[0] = g_ascii_toupper(summary[0]);
	print_wrapped(out, summary, 0, columns);
	if (op->description) {
		fputc('\n', out);
		print_wrapped(out, op->description, 0, columns);
	}

	print_arguments(out, params, columns);
	print_options(out, op, params, columns);

	if (*examples)
		fputs("\nExamples:\n", out);
	for (char **example = examples; *example; example++) {
		if (**example)
			fprintf(out, "  %s\n", *example);
	}
}
