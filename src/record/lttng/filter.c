#include "record/lttng/filter.h"

#include "base/suggest.h"
#include "base/text.h"

#include <string.h>

#define WORD G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

GHashTable *tr_lttng_fields_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void tr_lttng_fields_add(GHashTable *fields, const char *name, enum tr_lttng_type type)
{
	g_hash_table_insert(fields, g_strdup(name), GINT_TO_POINTER(type));
}

static enum tr_lttng_type type_of(GHashTable *fields, const char *name)
{
	return GPOINTER_TO_INT(g_hash_table_lookup(fields, name));
}

/* Such as "integer { ...; encoding = UTF8; } _comm[16]", without its semicolon. */
static void add_declaration(GHashTable *fields, char *declaration)
{
	char *array = g_str_has_suffix(declaration, "]") ? strrchr(declaration, '[') : NULL;
	enum tr_lttng_type type = TR_LTTNG_OTHER;

	if (array)
		*array = '\0';

	const char *name = g_strrstr(g_strstrip(declaration), " _");

	if (g_str_has_prefix(declaration, "string") ||
	    (array && g_str_has_prefix(declaration, "integer") && strstr(declaration, "UTF8")))
		type = TR_LTTNG_TEXT;
	else if (!array && (g_str_has_prefix(declaration, "integer") ||
			    g_str_has_prefix(declaration, "enum")))
		type = TR_LTTNG_NUMBER;
	/* A second underscore marks the length of a sequence, which filters cannot name. */
	if (name && name[2] != '_')
		tr_lttng_fields_add(fields, name + 2, type);
}

GHashTable *tr_lttng_fields_from_metadata(const char *metadata, const char *event)
{
	static const char opening[] = "fields := struct {";
	g_autofree char *heading = g_strdup_printf("event {\n\tname = \"%s\";", event);
	const char *start = strstr(metadata, heading);

	start = start ? strstr(start, opening) : NULL;
	if (!start)
		return NULL;

	GHashTable *fields = tr_lttng_fields_new();
	int depth = 0;

	start += strlen(opening);
	for (const char *c = start; *c && depth >= 0; c++) {
		depth += (*c == '{') - (*c == '}');
		if (*c != ';' || depth)
			continue;

		g_autofree char *declaration = g_strndup(start, c - start);

		add_declaration(fields, declaration);
		start = c + 1;
	}
	return fields;
}

struct translation {
	const char *expression;
	const char *at;
	GHashTable *fields;
	bool kernel;
	GString *out;
	int depth;
	bool glob; /* the next operand follows ftrace's ~ */
	/* The operand that has just been read, and the one that it is compared with. */
	enum tr_lttng_type last, left;
};

static bool refuse_at(const struct translation *t, const char *cause, GError **error)
{
	return tr_fail(error, TR_ERROR_REFUSED, "%s\n  %s\n  %*s^", cause, t->expression,
		       (int)(t->at - t->expression), "");
}

static bool add_operand(struct translation *t, const char *text, enum tr_lttng_type type,
			GError **error)
{
	if ((t->left == TR_LTTNG_TEXT && type == TR_LTTNG_NUMBER) ||
	    (t->left == TR_LTTNG_NUMBER && type == TR_LTTNG_TEXT))
		return refuse_at(t, "text is compared with a number", error);

	g_string_append(t->out, text);
	t->glob = false;
	t->last = type;
	t->left = TR_LTTNG_NO_FIELD;
	return true;
}

static bool add_context(struct translation *t, const char *word, GError **error)
{
	static const char *const shared[] = { "procname", "cpu_id", "vpid", "vtid",
					      "vuid",	  "vgid",   NULL };
	static const char *const user[] = { "pthread_id", "ip", NULL };
	static const char *const kernel[] = {
		"pid", "tid", "ppid", "vppid", "prio",	   "nice",
		"uid", "gid", "euid", "egid",  "hostname", NULL,
	};
	const char *name = word + strlen("$ctx.");
	const char *const *own = t->kernel ? kernel : user;

	if (!g_str_has_prefix(word, "$ctx.") ||
	    (!g_strv_contains(shared, name) && !g_strv_contains(own, name))) {
		g_autofree char *first = g_strjoinv(", ", (char **)shared);
		g_autofree char *second = g_strjoinv(", ", (char **)own);

		refuse_at(t, "there is no such context", error);
		return tr_remedy(error, "after $ctx. write one of %s, %s", first, second);
	}
	return add_operand(t, word,
			   g_str_has_suffix(word, "name") ? TR_LTTNG_TEXT : TR_LTTNG_NUMBER, error);
}

static bool refuse_field(const struct translation *t, const char *name, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	GHashTableIter each;
	void *key;

	g_hash_table_iter_init(&each, t->fields);
	while (g_hash_table_iter_next(&each, &key, NULL))
		g_ptr_array_add(names, key);
	tr_strings_sort(names);

	g_autofree char *near = tr_suggest_new(name, (const char *const *)names->pdata, names->len);
	g_autofree char *cause = g_strdup_printf("there is no field '%s'%s", name, near);
	g_autofree char *list = tr_strings_join_new(names, ", ");

	refuse_at(t, cause, error);
	return tr_remedy(error, "its fields are: %s; text goes in double quotes",
			 *list ? list : "none");
}

static bool add_field(struct translation *t, const char *word, GError **error)
{
	static const char *const contexts[][2] = {
		{ "common_pid", "$ctx.vtid" },	 { "comm", "$ctx.procname" },
		{ "COMM", "$ctx.procname" },	 { "cpu", "$ctx.cpu_id" },
		{ "common_cpu", "$ctx.cpu_id" }, { "CPU", "$ctx.cpu_id" },
	};
	g_autofree char *name = g_strdup(word);

	if (!t->fields)
		return add_operand(t, word, TR_LTTNG_OTHER, error);

	/* What ftrace calls a pid is a thread's id. */
	if (!type_of(t->fields, name) && t->kernel && g_str_has_suffix(name, "pid"))
		name[strlen(name) - 3] = 't';
	if (type_of(t->fields, name))
		return add_operand(t, name, type_of(t->fields, name), error);

	for (size_t i = 0; i < G_N_ELEMENTS(contexts); i++) {
		if (g_str_equal(word, contexts[i][0]))
			return add_context(t, contexts[i][1], error);
	}
	return refuse_field(t, word, error);
}

/* The size of the quoted text at c; 0 if it does not end. */
static size_t quoted_size(const char *c)
{
	size_t size = 1;

	while (c[size] && c[size] != *c)
		size += c[size] == '\\' && c[size + 1] ? 2 : 1;
	return c[size] ? size + 1 : 0;
}

static size_t token_size(const char *c)
{
	if (*c == '"' || *c == '\'')
		return quoted_size(c);
	if (*c == '$' || g_ascii_isdigit(*c))
		return 1 + strspn(c + 1, WORD ".");
	if (strchr(WORD, *c))
		return strspn(c, WORD);
	return strchr("=!<>", *c) && c[1] == '=' ? 2 : 1;
}

static bool add_punctuation(struct translation *t, const char *token, GError **error)
{
	static const char *const comparisons[] = { "==", "!=", "<", ">", "<=", ">=", NULL };

	if (*token == '~' && t->last) {
		token = "=="; /* LTTng's equality knows * too */
		t->glob = true;
	}

	t->depth += (*token == '(') - (*token == ')');
	if (t->depth < 0)
		return refuse_at(t, "this parenthesis closes nothing", error);

	g_string_append(t->out, token);
	if (*token == ' ')
		return true;
	if (*token != '-')
		t->left = g_strv_contains(comparisons, token) ? t->last : TR_LTTNG_NO_FIELD;
	t->last = TR_LTTNG_NO_FIELD;
	return true;
}

static bool add_token(struct translation *t, char *token, GError **error)
{
	if (*token == '"' || *token == '\'') {
		token[0] = token[strlen(token) - 1] = '"';
		if (quoted_size(token) != strlen(token))
			return refuse_at(t, "a double quote within text needs a backslash", error);
		if (t->glob && strpbrk(token, "?["))
			return refuse_at(
				t,
				"LTTng's only wildcard is *; for a plain ? or [, compare with ==",
				error);
		return add_operand(t, token, TR_LTTNG_TEXT, error);
	}
	if (*token == '$')
		return add_context(t, token, error);
	if (g_ascii_isdigit(*token))
		return add_operand(t, token, TR_LTTNG_NUMBER, error);
	if (strchr(WORD, *token))
		return add_field(t, token, error);
	return add_punctuation(t, token, error);
}

char *tr_lttng_filter_new(const char *expression, GHashTable *fields, bool kernel, GError **error)
{
	g_autoptr(GString) out = g_string_new(NULL);
	struct translation t = {
		.expression = expression,
		.at = expression,
		.fields = fields,
		.kernel = kernel,
		.out = out,
	};

	while (*t.at) {
		size_t size = token_size(t.at);
		g_autofree char *token = g_strndup(t.at, size);

		if (!(size ? add_token(&t, token, error) :
			     refuse_at(&t, "this text has no end", error)))
			return NULL;
		t.at += size;
	}
	if (t.depth) {
		refuse_at(&t, "a parenthesis is not closed", error);
		return NULL;
	}
	return g_string_free(g_steal_pointer(&out), false);
}
