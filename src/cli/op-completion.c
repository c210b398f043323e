/* tracerec completion: the shells' scripts, and the answers that those scripts ask for. */
#include "base/embedded.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/values.h"

#include <string.h>

/* Names from boards and traces end up on a command line, so only plain ones are offered. */
#define PLAIN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.:/+@"

/* The words before the one that is being completed. */
struct line {
	GPtrArray *params;
	const struct tr_param *awaited; /* the last word is this option, without its value */
	json_object *given;
	bool past_options;
};

static void offer(FILE *out, const char *head, const char *word, const char *prefix,
		  const char *help)
{
	if (*word && g_str_has_prefix(word, prefix) && !word[strspn(word, PLAIN_CHARACTERS)])
		fprintf(out, "%s%s%s%s\n", head, word, help ? "\t" : "", help ? help : "");
}

static void offer_commands(FILE *out, const char *group, const char *prefix)
{
	g_autoptr(GPtrArray) commands = tr_commands_new(group);
	g_autoptr(GPtrArray) seen = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < commands->len; i++) {
		const struct tr_op *op = commands->pdata[i];
		const char *rest = op->command + (group ? strlen(group) + 1 : 0);
		char *word = g_strndup(rest, strcspn(rest, " "));

		if (!tr_strings_contain(seen, word))
			offer(out, "", word, prefix, strchr(rest, ' ') ? "..." : op->summary);
		g_ptr_array_add(seen, word);
	}
}

static void offer_options(FILE *out, const GPtrArray *params, const char *prefix)
{
	for (size_t i = 0; params && i < params->len; i++) {
		const struct tr_param *param = params->pdata[i];
		g_autofree char *option = tr_option_name_new(param);
		g_autofree char *negated = g_strconcat("--no-", option + 2, NULL);

		if (param->flags & (TR_PARAM_POSITIONAL | TR_PARAM_TRAILING))
			continue;
		offer(out, "", option, prefix, param->help);
		if (param->type == TR_TYPE_BOOL && g_str_has_prefix(prefix, "--no"))
			offer(out, "", negated, prefix, NULL);
	}
	for (const struct tr_param *common = tr_common_options; common->name; common++) {
		g_autofree char *option = tr_option_name_new(common);

		offer(out, "", option, prefix, common->help);
	}
}

/* skip is the length of the "--option=" that word starts with. */
static void offer_values(FILE *out, const struct line *line, const struct tr_param *param,
			 const char *word, size_t skip)
{
	const char *comma = param->flags & TR_PARAM_COMMAS ? strrchr(word + skip, ',') : NULL;
	const struct tr_value_query query = {
		.param = param,
		.board = tr_json_get_string(line->given, "board", NULL),
		.trace = tr_json_get_string(line->given, "trace", NULL),
		.prefix = comma ? comma + 1 : word + skip,
	};
	g_autofree char *head = g_strndup(word, query.prefix - word);
	g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);

	tr_values_collect(&query, values);
	if (param->flags & (TR_PARAM_READS | TR_PARAM_WRITES) &&
	    (!values->len || strpbrk(query.prefix, "/.~")))
		fputs(":files\n", out);

	tr_strings_sort(values);
	for (size_t i = 0; i < values->len; i++) {
		if (!i || !g_str_equal(values->pdata[i], values->pdata[i - 1]))
			offer(out, head, values->pdata[i], query.prefix, NULL);
	}
}

static const struct tr_param *next_positional(const struct line *line)
{
	for (size_t i = 0; i < line->params->len; i++) {
		const struct tr_param *param = line->params->pdata[i];

		if (param->flags & TR_PARAM_POSITIONAL &&
		    (param->flags & TR_PARAM_LIST || !tr_json_get(line->given, param->name)))
			return param;
	}
	return NULL;
}

static void read_word(struct line *line, const char *word)
{
	const struct tr_param *param = g_steal_pointer(&line->awaited);
	const char *value = word;
	bool negated;

	if (!param && *word == '-') {
		line->past_options |= g_str_equal(word, "--");
		param = tr_option_find(line->params, word, &negated);
		value = tr_option_get_attached(word);
		if (param && !value && param->type != TR_TYPE_BOOL)
			line->awaited = param;
	} else if (!param) {
		param = next_positional(line);
	}
	if (param && value)
		tr_json_set_string(line->given, param->name, value);
}

static void complete_arguments(FILE *out, const struct tr_op *op, char *const *before,
			       const char *word)
{
	g_autoptr(GPtrArray) params = tr_command_params_new(op);
	g_autoptr(json_object) given = json_object_new_object();
	struct line line = { .params = params, .given = given };
	const struct tr_param *param;
	size_t skip = 0;
	bool negated;

	for (; *before; before++)
		read_word(&line, *before);
	if (line.past_options)
		return;

	param = line.awaited;
	if (!param && *word != '-') {
		param = next_positional(&line);
	} else if (!param && strchr(word, '=')) {
		param = tr_option_find(params, word, &negated);
		skip = strcspn(word, "=") + 1;
	}
	if (param)
		offer_values(out, &line, param, word, skip);
	else
		offer_options(out, params, word);
}

static void complete(FILE *out, GStrv words)
{
	g_autofree char *word = g_steal_pointer(&words[g_strv_length(words) - 1]);
	const struct tr_op *op;
	size_t used;

	while (*words && (**words == '-' || g_str_equal(*words, "help")))
		words++;

	op = tr_command_find(words, &used);
	if (op)
		complete_arguments(out, op, words + used, word);
	else if (*word == '-')
		offer_options(out, NULL, word);
	else if (!words[0] || !words[1])
		offer_commands(out, words[0], word);
}

static json_object *run(struct tr_call *call, GError **error)
{
	g_auto(GStrv) words = tr_json_get_strv_new(call->params, "words");
	bool bash = g_str_equal(tr_json_get_string(call->params, "shell", ""), "bash");

	if (*words)
		complete(call->out, words);
	else
		fputs(tr_embedded_get(bash ? "src/cli/completion/tracerec.bash" :
					     "src/cli/completion/_tracerec"),
		      call->out);
	call->printed = true;
	return NULL;
}

static const char *const shells[] = { "bash", "zsh", NULL };

static const struct tr_param params[] = {
	{ "shell", TR_TYPE_CHOICE, TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL,
	  .help = "the shell to print a script for", .choices = shells },
	{ "words", TR_TYPE_STRING, TR_PARAM_TRAILING,
	  .help = "used by the scripts: list what the last of these arguments could be" },
	{ 0 }
};

const struct tr_op tr_op_completion = {
	.name = "completion",
	.command = "completion",
	.summary = "print a shell's completion script",
	.description = "It completes commands, options, boards, recipes and events, and never "
		       "connects to a board. make install puts the scripts where the shells look.",
	.examples = "source <(tracerec completion bash)\n"
		    "source <(tracerec completion zsh)",
	.params = params,
	.flags = TR_OP_NO_RPC,
	.run = run,
};
