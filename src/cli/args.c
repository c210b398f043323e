#include "cli/args.h"

#include "base/json-file.h"
#include "base/suggest.h"
#include "base/text.h"
#include "cli/commands.h"

#include <string.h>

#define LIST_FLAGS (TR_PARAM_LIST | TR_PARAM_COMMAS | TR_PARAM_TRAILING)

struct parser {
	struct tr_args *args;
	GPtrArray *params;
	json_object *given; /* by parameter name, not yet checked */
	char *const *next;
};

void tr_args_clear(struct tr_args *args)
{
	g_free(args->group);
	g_free(args->repeated);
	json_object_put(args->params);
}

static bool is_option(const char *word)
{
	return word[0] == '-' && word[1] && !g_ascii_isdigit(word[1]);
}

static bool take_common(struct tr_args *args, const char *word)
{
	if (g_str_equal(word, "--json"))
		args->json = true;
	else if (g_str_equal(word, "--quiet") || g_str_equal(word, "-q"))
		args->quiet = true;
	else if (g_str_equal(word, "--verbose"))
		args->verbose = true;
	else if (g_str_equal(word, "--help") || g_str_equal(word, "-h"))
		args->help = true;
	else if (g_str_equal(word, "--version") || g_str_equal(word, "-V"))
		args->version = true;
	else
		return false;
	return true;
}

/* How messages name a parameter. */
static char *label_new(const struct tr_param *param)
{
	return param->flags & (TR_PARAM_POSITIONAL | TR_PARAM_TRAILING) ?
		       tr_option_metavar_new(param) :
		       tr_option_name_new(param);
}

/* Takes the value. Saying the same twice changes nothing, as with any other option. */
static void add_another(struct parser *parser, const char *key, const char *label,
			json_object *value)
{
	json_object *given = parser->given;
	g_autoptr(json_object) before = json_object_get(tr_json_get(given, key));

	if (json_object_equal(before, value)) {
		tr_string_replace(&parser->args->repeated, label);
		json_object_put(value);
		return;
	}
	if (!tr_json_length(before))
		tr_json_push(tr_json_set_array(given, key), json_object_get(before));
	tr_json_push(tr_json_get(given, key), value);
}

static bool store(struct parser *parser, const struct tr_param *param, const char *text,
		  GError **error)
{
	json_object *before = tr_json_get(parser->given, param->name);
	g_autofree char *label = label_new(param);
	json_object *value;

	if (before && !(param->flags & (LIST_FLAGS | TR_PARAM_SEVERAL)) &&
	    param->type != TR_TYPE_BOOL && !g_str_equal(json_object_get_string(before), text))
		return tr_fail(error, TR_ERROR_USAGE, "%s is given twice: '%.80s' and '%.80s'",
			       label, json_object_get_string(before), text);

	/* Not tr_json_string_new(): a file name need not be UTF-8. */
	value = param->type == TR_TYPE_OBJECT ? tr_json_file_parse(label, text, error) :
						json_object_new_string(text);
	if (!value)
		return false;

	if (param->flags & TR_PARAM_SEVERAL && before)
		add_another(parser, param->name, label, value);
	else if (!(param->flags & LIST_FLAGS))
		tr_json_set(parser->given, param->name, value);
	else
		tr_json_push(before ? before : tr_json_set_array(parser->given, param->name),
			     value);
	return true;
}

static bool refuse_option(const struct parser *parser, const char *word, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *name = g_strndup(word, MIN(strcspn(word, "="), 80));
	g_autofree char *near = NULL;

	for (const struct tr_param *common = tr_common_options; common->name; common++)
		g_ptr_array_add(names, tr_option_name_new(common));
	for (size_t i = 0; i < parser->params->len; i++) {
		const struct tr_param *param = parser->params->pdata[i];

		if (!(param->flags & TR_PARAM_TRAILING))
			g_ptr_array_add(names, tr_option_name_new(param));
	}
	near = tr_suggest_new(name, (const char *const *)names->pdata, names->len);
	return tr_fail(error, TR_ERROR_USAGE, "unknown option '%s'%s", name, near);
}

static bool take_option(struct parser *parser, const char *word, GError **error)
{
	bool negated;
	const struct tr_param *param = tr_option_find(parser->params, word, &negated);
	const char *value = tr_option_get_attached(word);

	if (!param)
		return take_common(parser->args, word) || refuse_option(parser, word, error);
	if (negated && value)
		return tr_fail(error, TR_ERROR_USAGE, "'%.80s': this option takes no value", word);
	if (!value && param->type == TR_TYPE_BOOL)
		value = negated ? "false" : "true";
	if (!value && *parser->next && !g_str_has_prefix(*parser->next, "--"))
		value = *parser->next++;
	if (!value)
		return tr_fail(error, TR_ERROR_USAGE, "%s needs a value: %s", word, param->help);
	return store(parser, param, value, error);
}

static const struct tr_param *find_trailing(const struct parser *parser)
{
	for (size_t i = 0; i < parser->params->len; i++) {
		const struct tr_param *param = parser->params->pdata[i];

		if (param->flags & TR_PARAM_TRAILING)
			return param;
	}
	return NULL;
}

static bool awaits_word(const struct parser *parser, const struct tr_param *param)
{
	return param->flags & TR_PARAM_POSITIONAL && !tr_json_get(parser->given, param->name);
}

/* left counts this word too. An optional argument gets none that a later, required one needs. */
static bool take_positional(struct parser *parser, const char *word, size_t left, GError **error)
{
	size_t needed = 0;

	for (size_t i = 0; i < parser->params->len; i++) {
		const struct tr_param *param = parser->params->pdata[i];

		needed += awaits_word(parser, param) && param->flags & TR_PARAM_REQUIRED;
	}
	for (size_t i = 0; i < parser->params->len; i++) {
		const struct tr_param *param = parser->params->pdata[i];
		bool list = param->flags & TR_PARAM_POSITIONAL && param->flags & LIST_FLAGS;

		if (list || (awaits_word(parser, param) &&
			     (param->flags & TR_PARAM_REQUIRED || left > needed)))
			return store(parser, param, word, error);
	}

	tr_fail(error, TR_ERROR_USAGE, "unexpected argument '%.80s'", word);
	if (find_trailing(parser))
		tr_remedy(error, "a program to run goes after --");
	return false;
}

static bool take_words(struct parser *parser, GError **error)
{
	const struct tr_param *trailing = find_trailing(parser);
	g_autoptr(GPtrArray) positionals = g_ptr_array_new();
	bool past_options = false;

	while (*parser->next) {
		char *word = *parser->next++;

		if (!past_options && g_str_equal(word, "--")) {
			past_options = true;
		} else if (!past_options && is_option(word)) {
			if (!take_option(parser, word, error))
				return false;
		} else if (past_options && trailing) {
			if (!store(parser, trailing, word, error))
				return false;
		} else {
			g_ptr_array_add(positionals, word);
		}
	}
	for (size_t i = 0; i < positionals->len; i++) {
		if (!take_positional(parser, positionals->pdata[i], positionals->len - i, error))
			return false;
	}
	return true;
}

/* Checks one value under its name on the command line, so that messages use that name. */
static bool check_one(const struct parser *parser, const struct tr_param *param, json_object *out,
		      GError **error)
{
	json_object *value = tr_json_get(parser->given, param->name);
	g_autofree char *label = label_new(param);
	struct tr_param table[2] = { *param };
	g_autoptr(json_object) given = json_object_new_object();
	g_autoptr(json_object) checked = NULL;

	if (!value && param->flags & TR_PARAM_REQUIRED)
		return tr_fail(error, TR_ERROR_USAGE, "%s is missing: %s", label, param->help);
	if (!value)
		return true;

	table[0].name = label;
	tr_json_set(given, label, json_object_get(value));
	checked = tr_params_check(table, given, error);
	if (checked)
		tr_json_set(out, param->name, json_object_get(tr_json_get(checked, label)));
	return checked;
}

static bool parse_params(struct tr_args *args, char *const *words, GError **error)
{
	g_autoptr(GPtrArray) params = tr_command_params_new(args->op);
	g_autoptr(json_object) given = json_object_new_object();
	g_autoptr(json_object) checked = json_object_new_object();
	struct parser parser = { args, params, given, words };

	if (!take_words(&parser, error))
		return false;
	if (args->help || args->version)
		return true;

	for (size_t i = 0; i < params->len; i++) {
		if (!check_one(&parser, params->pdata[i], checked, error))
			return false;
	}
	args->params = g_steal_pointer(&checked);
	return true;
}

static bool refuse_command(const char *group, const char *word, GError **error)
{
	g_autoptr(GPtrArray) commands = tr_commands_new(group);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *near = NULL;

	for (size_t i = 0; i < commands->len; i++) {
		const char *command = ((const struct tr_op *)commands->pdata[i])->command;
		const char *space = strchr(command, ' ');
		g_autofree char *first = g_strndup(command, strcspn(command, " "));

		if (group || (space && g_str_equal(space + 1, word)))
			g_ptr_array_add(names, g_strdup(group ? space + 1 : command));
		else if (!tr_strings_contain(names, first))
			g_ptr_array_add(names, g_steal_pointer(&first));
	}
	near = tr_suggest_new(word, (const char *const *)names->pdata, names->len);
	if (is_option(word))
		return tr_fail(error, TR_ERROR_USAGE, "a command must come before '%.80s'", word);
	return tr_fail(error, TR_ERROR_USAGE, "unknown command '%s%s%.80s'%s", group ? group : "",
		       group ? " " : "", word, near);
}

static char *const *skip_common(struct tr_args *args, char *const *words)
{
	while (*words && take_common(args, *words))
		words++;
	return words;
}

static bool parse_group(struct tr_args *args, char *const *words, GError **error)
{
	g_autoptr(GPtrArray) members = tr_commands_new(*words);

	if (*words && members->len) {
		args->group = g_strdup(*words);
		words = skip_common(args, words + 1);
	}
	return !*words || refuse_command(args->group, *words, error);
}

bool tr_args_parse(struct tr_args *args, char *const *words, GError **error)
{
	size_t used;

	/* These two hold even when an earlier word is wrong. */
	for (char *const *word = words; *word && !g_str_equal(*word, "--"); word++) {
		args->json |= g_str_equal(*word, "--json");
		args->help |= g_str_equal(*word, "--help");
	}

	words = skip_common(args, words);
	if (*words && g_str_equal(*words, "help")) {
		args->help = true;
		words++;
	}

	args->op = tr_command_find(words, &used);
	if (args->version || (args->op && args->help))
		return true;
	if (args->op ? parse_params(args, words + used, error) : parse_group(args, words, error))
		return true;

	if (args->op || args->group)
		return tr_remedy(error, "see 'tracerec %s --help'",
				 args->op ? args->op->command : args->group);
	return tr_remedy(error, "see 'tracerec --help'");
}
