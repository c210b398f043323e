#include "trace/ftrace/vet.h"

#define MAX_DEPTH 48
#define MAX_OPERANDS 4096
#define MAX_WIDTH_DIGITS 3

/* What is known of an expression's value. */
struct value {
	enum { NUMBER, ARRAY, TEXT } shape;
	bool constant;
	bool small; /* a dynamic array's length, or less */
	bool cast;  /* which may have cut it down to zero, so it is not fit to divide by */
	uint64_t number;
	const struct ftrace_field *field; /* it is just this field */
};

struct parser {
	const char *at;
	const struct ftrace_format *format;
	GArray *guards;
	int depth, operands;
};

static bool parse_expression(struct parser *parser, struct value *value);
static bool parse_unary(struct parser *parser, struct value *value);

static char peek(struct parser *parser)
{
	parser->at += strspn(parser->at, " \t");
	return *parser->at;
}

static bool accept(struct parser *parser, const char *token)
{
	if (peek(parser) != *token || !g_str_has_prefix(parser->at, token))
		return false;

	parser->at += strlen(token);
	return true;
}

static bool take_word(struct parser *parser, char word[TR_NAME_BYTES])
{
	size_t length = 0;

	if (!g_ascii_isalpha(peek(parser)) && peek(parser) != '_')
		return false;

	while (g_ascii_isalnum(*parser->at) || *parser->at == '_') {
		if (length == TR_NAME_BYTES - 1)
			return false;
		word[length++] = *parser->at++;
	}
	word[length] = '\0';
	return true;
}

/* Adjacent literals are one string. `text` may be NULL. */
static bool take_strings(struct parser *parser, GString *text)
{
	if (peek(parser) != '"')
		return false;

	while (accept(parser, "\"")) {
		const char *start = parser->at;

		for (; *parser->at != '"'; parser->at++) {
			parser->at += *parser->at == '\\';
			if (!*parser->at)
				return false;
		}
		if (text)
			g_string_append_len(text, start, parser->at - start);
		parser->at++;
	}
	return true;
}

static const struct ftrace_field *take_field(struct parser *parser)
{
	char name[TR_NAME_BYTES];

	return take_word(parser, name) ? ftrace_find_field(parser->format, name) : NULL;
}

static bool require_range(struct parser *parser, struct value value, uint64_t min, uint64_t max)
{
	struct ftrace_guard guard = { value.field, min, max };

	if (value.cast && min)
		return false;
	if (value.constant)
		return value.number >= min && value.number <= max;
	if (!value.field)
		return value.small && !min;

	g_array_append_val(parser->guards, guard);
	return true;
}

static bool parse_number(struct parser *parser, struct value *value)
{
	return parse_expression(parser, value) && value->shape == NUMBER;
}

static bool parse_count(struct parser *parser, uint64_t max)
{
	struct value count;

	return parse_number(parser, &count) && require_range(parser, count, 0, max);
}

/* The rest of __print_flags() and __print_symbolic(): , { VALUE, "NAME" }... */
static bool parse_names(struct parser *parser)
{
	struct value value;

	do {
		if (!accept(parser, ",") || !accept(parser, "{") || !parse_number(parser, &value) ||
		    value.field || !accept(parser, ",") || !parse_expression(parser, &value) ||
		    (value.shape != TEXT && !value.constant) || !accept(parser, "}"))
			return false;
	} while (peek(parser) == ',');
	return true;
}

/* Words and stars up to a closing parenthesis. */
static bool take_type(struct parser *parser)
{
	char word[TR_NAME_BYTES];

	if (!take_word(parser, word) || g_str_equal(word, "REC"))
		return false;
	while (take_word(parser, word))
		;
	while (accept(parser, "*"))
		;
	return peek(parser) == ')';
}

static bool parse_arguments(struct parser *parser, const char *name, struct value *value)
{
	static const char *const getters[] = { "str",		"bitmask",	     "cpumask",
					       "dynamic_array", "dynamic_array_len", NULL };
	struct value first;

	if (g_str_has_prefix(name, "__get_")) {
		const struct ftrace_field *field = take_field(parser);

		name += strlen(g_str_has_prefix(name, "__get_rel_") ? "__get_rel_" : "__get_");
		value->small = g_str_has_suffix(name, "_len");
		if (!value->small)
			value->shape = g_str_equal(name, "dynamic_array") ? ARRAY : TEXT;
		return g_strv_contains(getters, name) && field && field->place != FTRACE_IN_PLACE &&
		       (!g_str_has_suffix(name, "mask") ||
			require_range(parser, (struct value){ .field = field }, 1,
				      FTRACE_MAX_PRINT_COUNT));
	}
	if (g_str_equal(name, "sizeof")) {
		*value = (struct value){ .constant = true, .number = 8 };
		return !accept(parser, "struct") && take_type(parser);
	}

	if (!parse_expression(parser, &first) ||
	    first.shape != (strstr(name, "_hex") || strstr(name, "_array") ? ARRAY : NUMBER) ||
	    (first.shape == ARRAY && first.cast))
		return false;

	value->shape = g_str_has_prefix(name, "__print_") ? TEXT : NUMBER;
	if (g_str_equal(name, "__print_flags"))
		return accept(parser, ",") && take_strings(parser, NULL) && parse_names(parser);
	if (g_str_equal(name, "__print_symbolic"))
		return parse_names(parser);
	if (g_str_equal(name, "__print_hex") || g_str_equal(name, "__print_hex_str"))
		return accept(parser, ",") && parse_count(parser, FTRACE_MAX_PRINT_COUNT);
	if (g_str_equal(name, "__print_array"))
		return accept(parser, ",") && parse_count(parser, FTRACE_MAX_PRINT_COUNT) &&
		       accept(parser, ",") && parse_expression(parser, &first) && first.constant &&
		       first.number - 1 < 8;
	return g_str_equal(name, "__builtin_expect") && accept(parser, ",") &&
	       parse_expression(parser, &first);
}

static bool parse_parentheses(struct parser *parser, struct value *value)
{
	const char *start = parser->at;

	/* A lone word that an operator follows is an enumerator, not a type. */
	if (take_type(parser) && accept(parser, ")") &&
	    (g_ascii_isalnum(peek(parser)) || (peek(parser) && strchr("_(~-", peek(parser))))) {
		bool ok = parse_unary(parser, value);

		value->cast = true;
		return ok;
	}

	parser->at = start;
	return parse_expression(parser, value) && accept(parser, ")");
}

static bool parse_primary(struct parser *parser, struct value *value)
{
	char word[TR_NAME_BYTES];
	char *end;

	if (accept(parser, "("))
		return parse_parentheses(parser, value);
	if (peek(parser) == '"') {
		value->shape = TEXT;
		return take_strings(parser, NULL);
	}
	if (accept(parser, "'")) {
		if (!g_ascii_isprint(*parser->at) || strchr("'\\", *parser->at))
			return false;
		parser->at++;
		return *parser->at == '\'' && accept(parser, "'");
	}
	if (g_ascii_isdigit(peek(parser))) {
		value->constant = true;
		value->number = g_ascii_strtoull(parser->at, &end, 0);
		parser->at = end + strspn(end, "uUlL");
		return true;
	}

	if (!take_word(parser, word))
		return false;
	if (g_str_equal(word, "REC")) {
		value->field = accept(parser, "->") ? take_field(parser) : NULL;
		value->shape = value->field && value->field->item_size ? ARRAY : NUMBER;
		return value->field && value->field->place == FTRACE_IN_PLACE;
	}
	return !accept(parser, "(") ||
	       (parse_arguments(parser, word, value) && accept(parser, ")"));
}

static bool parse_indexed(struct parser *parser, struct value *value)
{
	if (!parse_primary(parser, value))
		return false;
	if (!accept(parser, "["))
		return true;
	if (value->shape != ARRAY)
		return false;

	*value = (struct value){ 0 };
	return parse_count(parser, FTRACE_MAX_PRINT_COUNT) && accept(parser, "]");
}

static bool parse_unary(struct parser *parser, struct value *value)
{
	struct value operand;
	bool ok;

	*value = (struct value){ 0 };
	if (++parser->depth > MAX_DEPTH || ++parser->operands > MAX_OPERANDS)
		return false;

	if (accept(parser, "-") || accept(parser, "~") || accept(parser, "!"))
		ok = parse_unary(parser, &operand) && operand.shape == NUMBER;
	else
		ok = parse_indexed(parser, value);
	parser->depth--;
	return ok;
}

static const char *take_operator(struct parser *parser)
{
	static const char *const operators[] = { "<<", ">>", "<=", ">=", "==", "!=",
						 "&&", "||", "+",  "-",	 "*",  "/",
						 "%",  "&",  "|",  "^",	 "<",  ">" };

	for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
		if (accept(parser, operators[i]))
			return operators[i];
	return NULL;
}

/* Only what kernels write as a divisor or a count; the order of these does not matter. */
static struct value combine(struct value left, const char *symbol, struct value right)
{
	bool tame = left.constant && right.constant && !left.cast && !right.cast &&
		    left.number <= UINT32_MAX && right.number <= UINT32_MAX;

	if (tame && g_str_equal(symbol, "*"))
		return (struct value){ .constant = true, .number = left.number * right.number };
	if (tame && g_str_equal(symbol, "<<") && right.number < 32)
		return (struct value){ .constant = true, .number = left.number << right.number };
	return (struct value){ .small = left.small && *symbol == '/' };
}

static bool parse_expression(struct parser *parser, struct value *value)
{
	struct value right, other;
	const char *symbol;
	bool ok;

	if (!parse_unary(parser, value))
		return false;

	while ((symbol = take_operator(parser))) {
		if (value->shape != NUMBER || !parse_unary(parser, &right) ||
		    right.shape != NUMBER ||
		    (strchr("/%", *symbol) && !require_range(parser, right, 1, INT64_MAX)))
			return false;
		*value = combine(*value, symbol, right);
	}
	if (!accept(parser, "?"))
		return true;
	if (value->shape != NUMBER)
		return false;

	parser->depth++;
	ok = parse_expression(parser, &right) && accept(parser, ":") &&
	     parse_expression(parser, &other);
	parser->depth--;
	*value = (struct value){ .shape = ok && right.shape == NUMBER && other.shape == NUMBER ?
						  NUMBER :
						  TEXT };
	return ok;
}

/*
 * Calls `argument` for each value that the conversions take, saying if it is a width. Widths are
 * limited, since one can ask for gigabytes.
 */
static bool walk_conversions(const char *text, bool (*argument)(void *data, bool is_width),
			     void *data)
{
	while ((text = strchr(text, '%'))) {
		if (*++text == '%') {
			text++;
			continue;
		}

		for (int digits = 0; *text && strchr("0123456789#+-. *hlLzZ", *text); text++) {
			digits = g_ascii_isdigit(*text) ? digits + 1 : 0;
			if (digits > MAX_WIDTH_DIGITS || (*text == '*' && !argument(data, true)))
				return false;
		}
		if (!*text || !strchr("diuxXocsp", *text) || !argument(data, false))
			return false;
	}
	return true;
}

static bool parse_argument(void *data, bool is_width)
{
	struct value value;

	return accept(data, ",") && (is_width ? parse_count(data, FTRACE_MAX_PRINT_COUNT) :
						parse_expression(data, &value));
}

bool ftrace_vet_print(const struct ftrace_format *format, GArray *guards)
{
	struct parser parser = { format->print, format, guards, 0, 0 };
	g_autoptr(GString) text = g_string_new(NULL);

	if (!format->print || !take_strings(&parser, text) ||
	    !walk_conversions(text->str, parse_argument, &parser))
		return false;

	while (peek(&parser))
		if (!parse_argument(&parser, false))
			return false;
	return true;
}
