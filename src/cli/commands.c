#include "cli/commands.h"

#include "base/registry.h"

#include <string.h>

/* So many stand in the option's own column of the help. */
#define FEW_CHOICES 3

const struct tr_param tr_common_options[] = {
	{ "json", TR_TYPE_BOOL, .help = "print the result, or the error, as JSON" },
	{ "quiet", TR_TYPE_BOOL, .help = "show no progress, only warnings and errors",
	  .short_option = 'q' },
	{ "verbose", TR_TYPE_BOOL, .help = "log each exchange with a board, on stderr" },
	{ "help", TR_TYPE_BOOL, .help = "show a command's options and examples",
	  .short_option = 'h' },
	{ 0 },
};

/* Help follows the order of the work; commands that are not named here come last. */
static size_t rank(const struct tr_op *op)
{
	static const char *const order[] = { "record",	"diagnose", "mark",    "stop", "fetch",
					     "recover", "recipes",  "board",   "list", "verify",
					     "report",	"view",	    "events",  "why",  "sql",
					     "export",	"merge",    "compare", "lab",  "serve",
					     "mcp" };
	size_t length = strcspn(op->command, " ");

	for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
		if (strlen(order[i]) == length && strncmp(order[i], op->command, length) == 0)
			return i;
	}
	return G_N_ELEMENTS(order);
}

static int compare_commands(const void *left, const void *right)
{
	const struct tr_op *a = *(const struct tr_op *const *)left;
	const struct tr_op *b = *(const struct tr_op *const *)right;

	return rank(a) != rank(b) ? (int)rank(a) - (int)rank(b) : strcmp(a->command, b->command);
}

GPtrArray *tr_commands_new(const char *group)
{
	g_autofree char *prefix = group ? g_strconcat(group, " ", NULL) : g_strdup("");
	GPtrArray *commands = g_ptr_array_new();

	for (const struct tr_op *const *op = tr_ops; *op; op++) {
		if ((*op)->command && g_str_has_prefix((*op)->command, prefix))
			g_ptr_array_add(commands, (void *)*op);
	}
	g_ptr_array_sort(commands, compare_commands);
	return commands;
}

const struct tr_op *tr_command_find(char *const *words, size_t *used)
{
	const struct tr_op *best = NULL;

	*used = 0;
	for (const struct tr_op *const *op = tr_ops; *op; op++) {
		g_auto(GStrv) parts = g_strsplit((*op)->command ? (*op)->command : "", " ", -1);
		size_t count = 0;

		while (parts[count] && words[count] && g_str_equal(parts[count], words[count]))
			count++;
		if (!parts[count] && count > *used) {
			best = *op;
			*used = count;
		}
	}
	return best;
}

GPtrArray *tr_command_params_new(const struct tr_op *op)
{
	GPtrArray *params = tr_params_flatten(op->params);

	for (guint i = params->len; i-- > 0;) {
		if (((const struct tr_param *)params->pdata[i])->flags & TR_PARAM_RPC_ONLY)
			g_ptr_array_remove_index(params, i);
	}
	return params;
}

char *tr_option_name_new(const struct tr_param *param)
{
	return g_strdelimit(g_strconcat("--", param->option ? param->option : param->name, NULL),
			    "_", '-');
}

static char *last_word_new(const struct tr_param *param)
{
	const char *name = param->option ? param->option : param->name;

	return g_ascii_strup(strrchr(name, '_') ? strrchr(name, '_') + 1 : name, -1);
}

char *tr_option_metavar_new(const struct tr_param *param)
{
	if (param->metavar)
		return g_strdup(param->metavar);
	if (param->flags & (TR_PARAM_POSITIONAL | TR_PARAM_TRAILING))
		return g_ascii_strup(param->name, -1);

	switch (param->type) {
	case TR_TYPE_INT:
	case TR_TYPE_NUMBER:
		return g_strdup("N");
	case TR_TYPE_DURATION:
		return g_strdup("TIME");
	case TR_TYPE_SIZE:
		return g_strdup("SIZE");
	case TR_TYPE_OBJECT:
		return g_strdup("JSON");
	case TR_TYPE_CHOICE:
		return g_strv_length((char **)param->choices) <= FEW_CHOICES ?
			       g_strjoinv("|", (char **)param->choices) :
			       last_word_new(param);
	default:
		return last_word_new(param);
	}
}

static const struct tr_param *find_long(const GPtrArray *params, const char *name)
{
	for (size_t i = 0; i < params->len; i++) {
		const struct tr_param *param = params->pdata[i];
		g_autofree char *option = tr_option_name_new(param);

		if (!(param->flags & TR_PARAM_TRAILING) && g_str_equal(option + 2, name))
			return param;
	}
	return NULL;
}

const struct tr_param *tr_option_find(const GPtrArray *params, const char *word, bool *negated)
{
	g_autofree char *name = NULL;
	const struct tr_param *param;

	*negated = false;
	if (!g_str_has_prefix(word, "--")) {
		for (size_t i = 0; word[0] == '-' && word[1] && i < params->len; i++) {
			param = params->pdata[i];
			if (param->short_option == word[1])
				return param;
		}
		return NULL;
	}

	name = g_strdelimit(g_strndup(word + 2, strcspn(word + 2, "=")), "_", '-');
	param = find_long(params, name);
	if (param || !g_str_has_prefix(name, "no-"))
		return param;

	param = find_long(params, name + strlen("no-"));
	*negated = true;
	return param && param->type == TR_TYPE_BOOL ? param : NULL;
}

const char *tr_option_get_attached(const char *word)
{
	const char *equals = strchr(word, '=');

	if (word[1] == '-')
		return equals ? equals + 1 : NULL;
	return word[1] && word[2] ? word + 2 + (word[2] == '=') : NULL;
}
