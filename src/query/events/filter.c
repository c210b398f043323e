#include "query/events/filter.h"

#include "base/suggest.h"

#include <errno.h>
#include <fnmatch.h>

#define MAX_TEXT_BYTES 4096
#define MAX_DEPTH 32

/* Longer symbols come before their prefixes. */
enum operation {
	OP_EQ,
	OP_NE,
	OP_LE,
	OP_GE,
	OP_LT,
	OP_GT,
	OP_GLOB,
	OP_BITS,
	OP_AND,
	OP_OR,
	OP_NOT
};
static const char *const comparisons[] = { "==", "!=", "<=", ">=", "<", ">", "~", "&" };

struct node {
	enum operation operation;
	struct node *left, *right;
	char *field, *text;
	struct tr_field number; /* the text as a number; of type string if it is none */
	bool names_state;	/* it asks for prev_state by the letter that is printed */
	bool fitted, misfitted; /* it has met a field of its value's type, and one of the other */
};

struct tr_filter {
	GPtrArray *nodes;
	struct node *root;
	GHashTable *types, *fields; /* those of the events tried */
	const char *text, *at;	    /* while parsing */
	int depth;
};

/* The event at hand. The kernel's names for what all events have come after its own fields. */
struct subject {
	const struct tr_field *fields;
	size_t count;
	struct tr_field common[6];
	const char *state; /* the letter of a switch's prev_state; else NULL */
};

static void node_free(void *data)
{
	struct node *node = data;

	g_free(node->field);
	g_free(node->text);
	g_free(node);
}

static struct node *add_node(struct tr_filter *filter, enum operation operation, struct node *left,
			     struct node *right)
{
	struct node *node = g_new(struct node, 1);

	*node = (struct node){ .operation = operation, .left = left, .right = right };
	g_ptr_array_add(filter->nodes, node);
	return node;
}

static struct node *expected(const struct tr_filter *filter, const char *what, GError **error)
{
	if (*filter->at)
		tr_fail(error, TR_ERROR_USAGE, "the filter needs %s at column %td, before '%.20s'",
			what, filter->at - filter->text + 1, filter->at);
	else
		tr_fail(error, TR_ERROR_USAGE, "the filter needs %s at its end", what);
	tr_remedy(error, "write it like: next_pid > 0 && (prev_comm ~ \"kworker*\" || cpu == 1)");
	return NULL;
}

static bool accept(struct tr_filter *filter, const char *token)
{
	filter->at += strspn(filter->at, " \t\r\n");
	if (!g_str_has_prefix(filter->at, token))
		return false;

	filter->at += strlen(token);
	filter->at += strspn(filter->at, " \t\r\n");
	return true;
}

static char *take(struct tr_filter *filter, size_t length)
{
	filter->at += length;
	return length ? g_strndup(filter->at - length, length) : NULL;
}

static char *take_value(struct tr_filter *filter)
{
	char quote = *filter->at;
	const char *end;
	char *value;

	if (quote != '"' && quote != '\'')
		return take(filter, strcspn(filter->at, " \t\r\n()&|=<>!~\"'"));

	end = strchr(filter->at + 1, quote);
	if (!end)
		return NULL;

	value = g_strndup(filter->at + 1, end - filter->at - 1);
	filter->at = end + 1;
	return value;
}

static struct tr_field parse_number(const char *text)
{
	int base = g_ascii_strncasecmp(text + (*text == '-'), "0x", 2) ? 10 : 16;
	struct tr_field number = { .type = *text == '-' ? TR_FIELD_INT : TR_FIELD_UINT };
	char *end;

	errno = 0;
	if (*text == '-')
		number.i = g_ascii_strtoll(text, &end, base);
	else
		number.u = g_ascii_strtoull(text, &end, base);
	if (*end || errno)
		number = (struct tr_field){ .type = TR_FIELD_DOUBLE,
					    .d = g_ascii_strtod(text, &end) };
	if (*end || !g_ascii_isdigit(text[*text == '-']))
		number.type = TR_FIELD_STRING;
	return number;
}

static bool names_state(const struct node *node)
{
	if (!g_str_equal(node->field, "prev_state"))
		return false;

	for (enum tr_state state = TR_STATE_RUNNABLE; state < TR_N_STATES; state++)
		if (node->operation == OP_GLOB ? !fnmatch(node->text, tr_state_letter(state), 0) :
						 g_str_equal(node->text, tr_state_letter(state)))
			return true;
	return false;
}

static struct node *parse_comparison(struct tr_filter *filter, GError **error)
{
	struct node *node = add_node(filter, OP_EQ, NULL, NULL);

	node->field =
		take(filter, strspn(filter->at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_."));
	if (!node->field)
		return expected(filter, "a field's name", error);

	while (!accept(filter, comparisons[node->operation]))
		if (++node->operation == G_N_ELEMENTS(comparisons))
			return expected(filter, "one of == != < <= > >= & ~", error);

	node->text = take_value(filter);
	if (!node->text)
		return expected(filter, "a number, a word or text in matching quotes", error);

	node->number = parse_number(node->text);
	node->names_state = names_state(node);
	if (node->operation != OP_EQ && node->operation != OP_NE && node->operation != OP_GLOB &&
	    (node->number.type == TR_FIELD_STRING ||
	     (node->operation == OP_BITS && node->number.type == TR_FIELD_DOUBLE))) {
		tr_fail(error, TR_ERROR_USAGE, "the filter's %s needs a number, not '%s'",
			comparisons[node->operation], node->text);
		return NULL;
	}
	return node;
}

static struct node *parse_chain(struct tr_filter *filter, enum operation operation, GError **error);

static struct node *parse_term(struct tr_filter *filter, GError **error)
{
	struct node *node;

	if (filter->depth++ > MAX_DEPTH) {
		tr_fail(error, TR_ERROR_USAGE, "the filter nests deeper than %d levels", MAX_DEPTH);
		return NULL;
	}

	if (accept(filter, "!")) {
		node = parse_term(filter, error);
		node = node ? add_node(filter, OP_NOT, node, NULL) : NULL;
	} else if (accept(filter, "(")) {
		node = parse_chain(filter, OP_OR, error);
		if (node && !accept(filter, ")"))
			node = expected(filter, "')'", error);
	} else {
		node = parse_comparison(filter, error);
	}
	filter->depth--;
	return node;
}

static struct node *parse_chain(struct tr_filter *filter, enum operation operation, GError **error)
{
	struct node *chain = NULL;

	do {
		struct node *next = operation == OP_OR ? parse_chain(filter, OP_AND, error) :
							 parse_term(filter, error);

		if (!next)
			return NULL;
		chain = chain ? add_node(filter, operation, chain, next) : next;
	} while (accept(filter, operation == OP_OR ? "||" : "&&"));
	return chain;
}

struct tr_filter *tr_filter_new(const char *text, GError **error)
{
	g_autoptr(tr_filter) filter = g_new0(struct tr_filter, 1);

	filter->nodes = g_ptr_array_new_with_free_func(node_free);
	filter->types = g_hash_table_new(NULL, NULL);
	filter->fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	filter->text = filter->at = text;
	if (strlen(text) > MAX_TEXT_BYTES) {
		tr_fail(error, TR_ERROR_USAGE, "the filter is longer than %d bytes",
			MAX_TEXT_BYTES);
		return NULL;
	}

	filter->root = parse_chain(filter, OP_OR, error);
	if (filter->root && *filter->at)
		filter->root = expected(filter, "&& or ||", error);
	return filter->root ? g_steal_pointer(&filter) : NULL;
}

void tr_filter_free(struct tr_filter *filter)
{
	if (!filter)
		return;

	g_ptr_array_unref(filter->nodes);
	g_hash_table_unref(filter->types);
	g_hash_table_unref(filter->fields);
	g_free(filter);
}

static double as_double(const struct tr_field *number)
{
	if (number->type == TR_FIELD_DOUBLE)
		return number->d;
	return number->type == TR_FIELD_INT ? (double)number->i : (double)number->u;
}

static int compare_numbers(const struct tr_field *a, const struct tr_field *b)
{
	bool a_negative = a->type == TR_FIELD_INT && a->i < 0;
	bool b_negative = b->type == TR_FIELD_INT && b->i < 0;

	if (a->type == TR_FIELD_DOUBLE || b->type == TR_FIELD_DOUBLE)
		return (as_double(a) > as_double(b)) - (as_double(a) < as_double(b));
	if (a_negative != b_negative)
		return a_negative ? -1 : 1;
	return (a->u > b->u) - (a->u < b->u);
}

static bool compare_text(const struct node *node, const struct tr_field *field)
{
	g_autoptr(GString) text = g_string_new(NULL);

	/* A marker ends with a newline that nobody would think to match. */
	tr_field_append_value(field, text);
	if (text->len && text->str[text->len - 1] == '\n')
		g_string_truncate(text, text->len - 1);

	if (node->operation == OP_GLOB)
		return fnmatch(node->text, text->str, 0) == 0;
	return node->operation == (g_str_equal(node->text, text->str) ? OP_EQ : OP_NE);
}

/* A number is neither equal nor unequal to a word, and text has no order and no bits. */
static bool fits(const struct node *node, const struct tr_field *field)
{
	if (node->operation == OP_GLOB)
		return true;
	if (field->type == TR_FIELD_STRING)
		return node->operation == OP_EQ || node->operation == OP_NE;
	return node->number.type != TR_FIELD_STRING;
}

static bool compare(struct node *node, const struct tr_field *field)
{
	int order;

	if (!fits(node, field)) {
		node->misfitted = true;
		return false;
	}
	node->fitted = true;
	if (field->type == TR_FIELD_STRING || node->operation == OP_GLOB)
		return compare_text(node, field);

	order = compare_numbers(field, &node->number);
	switch (node->operation) {
	case OP_EQ:
		return order == 0;
	case OP_NE:
		return order != 0;
	case OP_LE:
		return order <= 0;
	case OP_GE:
		return order >= 0;
	case OP_LT:
		return order < 0;
	case OP_GT:
		return order > 0;
	default:
		return field->type != TR_FIELD_DOUBLE && (field->u & node->number.u);
	}
}

static const struct tr_field *field_at(const struct subject *subject, size_t index)
{
	if (index < subject->count)
		return &subject->fields[index];

	index -= subject->count;
	return index < G_N_ELEMENTS(subject->common) ? &subject->common[index] : NULL;
}

static bool evaluate(struct node *node, const struct subject *subject)
{
	const struct tr_field *field;

	if (node->operation == OP_AND)
		return evaluate(node->left, subject) && evaluate(node->right, subject);
	if (node->operation == OP_OR)
		return evaluate(node->left, subject) || evaluate(node->right, subject);
	if (node->operation == OP_NOT)
		return !evaluate(node->left, subject);
	if (node->names_state && subject->state)
		return compare(node,
			       &(struct tr_field){ .type = TR_FIELD_STRING, .s = subject->state });

	for (size_t i = 0; (field = field_at(subject, i)); i++)
		if (g_str_equal(field->name, node->field))
			return compare(node, field);
	return false;
}

bool tr_filter_matches(struct tr_filter *filter, struct tr_cursor *cursor,
		       const struct tr_event *event, const char *thread)
{
	struct subject subject = { .common = {
					   { "common_pid", TR_FIELD_INT, .i = event->tid },
					   { "common_cpu", TR_FIELD_INT, .i = event->cpu },
					   { "cpu", TR_FIELD_INT, .i = event->cpu },
					   { "CPU", TR_FIELD_INT, .i = event->cpu },
					   { "comm", TR_FIELD_STRING, .s = thread },
					   { "COMM", TR_FIELD_STRING, .s = thread },
				   } };
	bool is_new = !g_hash_table_contains(filter->types, event->type);
	const struct tr_field *field;
	bool matches;

	subject.count = tr_cursor_get_fields(cursor, event, &subject.fields);
	if (event->kind == TR_EVENT_SWITCH)
		subject.state = tr_state_letter(event->sw.prev_state);
	matches = evaluate(filter->root, &subject);

	/* Some formats leave fields out, so a type's first event may not show them all. */
	if (is_new || matches) {
		g_hash_table_add(filter->types, (void *)event->type);
		for (size_t i = 0; (field = field_at(&subject, i)); i++)
			if (!g_hash_table_contains(filter->fields, field->name))
				g_hash_table_add(filter->fields, g_strdup(field->name));
	}
	return matches;
}

static bool fail_misfit(const struct node *node, GError **error)
{
	if (node->number.type != TR_FIELD_STRING)
		return tr_fail(error, TR_ERROR_USAGE,
			       "the field '%s' is text, which takes ==, != or ~, not %s",
			       node->field, comparisons[node->operation]);

	tr_fail(error, TR_ERROR_USAGE, "the field '%s' is a number, so it is never '%s'",
		node->field, node->text);
	return tr_remedy(error, "--format jsonl shows the values of the fields");
}

bool tr_filter_check_fields(const struct tr_filter *filter, GError **error)
{
	unsigned int count;
	g_autofree const char **names =
		(const char **)g_hash_table_get_keys_as_array(filter->fields, &count);

	for (size_t i = 0; count && i < filter->nodes->len; i++) {
		const struct node *node = filter->nodes->pdata[i];
		g_autofree char *near = NULL;

		if (node->misfitted && !node->fitted)
			return fail_misfit(node, error);
		if (!node->field || g_hash_table_contains(filter->fields, node->field))
			continue;

		near = tr_suggest_new(node->field, names, count);
		return tr_fail(error, TR_ERROR_USAGE,
			       "none of the events searched has a field '%s'%s", node->field, near);
	}
	return true;
}

bool tr_filter_uses_thread(const struct tr_filter *filter)
{
	for (size_t i = 0; i < filter->nodes->len; i++) {
		const struct node *node = filter->nodes->pdata[i];

		if (node->field && g_ascii_strcasecmp(node->field, "comm") == 0)
			return true;
	}
	return false;
}
