/* Reads every common form of protobuf's text format, and writes the strict one of Perfetto. */
#include "record/perfetto/config.h"

#include <inttypes.h>
#include <string.h>

#define NAME_CHARS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
#define MAX_NAME_BYTES 200 /* each value of a list gets a copy of its field's name */
#define MAX_VALUES 50000

struct parser {
	const char *name, *at;
	unsigned int line;
	GError **error;
	unsigned int values;
};

static bool fail(const struct parser *parser, const char *expected)
{
	g_autofree char *found = g_utf8_make_valid(parser->at, MIN(strcspn(parser->at, "\n"), 40));

	if (!*parser->at)
		return tr_fail(parser->error, TR_ERROR_USAGE, "%s:%u: expected %s before the end",
			       parser->name, parser->line, expected);
	return tr_fail(parser->error, TR_ERROR_USAGE, "%s:%u: expected %s at '%s'", parser->name,
		       parser->line, expected, found);
}

/* Steps over blanks, comments and Markdown's fences, and returns the next character. */
static char peek(struct parser *parser)
{
	for (;;) {
		const char *at = parser->at;

		if (*at == '#' || !strncmp(at, "//", 2) || !strncmp(at, "```", 3))
			parser->at += strcspn(at, "\n");
		else if (!strncmp(at, "\u00a0", 2))
			parser->at += 2;
		else if (g_ascii_isspace(*at))
			parser->line += *parser->at++ == '\n';
		else
			return *at;
	}
}

static bool take(struct parser *parser, char wanted)
{
	if (peek(parser) != wanted)
		return false;
	parser->at++;
	return true;
}

static bool read_escape(struct parser *parser, GString *value)
{
	static const char letters[] = "abfnrtv\\'\"?", values[] = "\a\b\f\n\r\t\v\\'\"?";
	const char *letter = *parser->at ? strchr(letters, *parser->at) : NULL;
	bool hex = *parser->at == 'x';
	int base = hex ? 16 : 8, sum = 0, digits = 0, digit;

	if (letter) {
		g_string_append_c(value, values[letter - letters]);
		parser->at++;
		return true;
	}
	parser->at += hex;
	for (; digits < 3 - hex && (digit = g_ascii_xdigit_value(*parser->at)) >= 0 && digit < base;
	     digits++, parser->at++)
		sum = sum * base + digit;
	g_string_append_c(value, (char)sum);
	return digits || fail(parser, "an escape such as \\n or \\012");
}

static bool is_quote(char c)
{
	return c == '"' || c == '\'';
}

/* Adjacent strings are joined. */
static bool read_string(struct parser *parser, GString *value)
{
	while (is_quote(peek(parser))) {
		char quote = *parser->at++;

		while (*parser->at != quote) {
			if (!*parser->at || *parser->at == '\n')
				return tr_fail(parser->error, TR_ERROR_USAGE,
					       "%s:%u: the string has no closing quote",
					       parser->name, parser->line);
			if (*parser->at++ != '\\')
				g_string_append_c(value, parser->at[-1]);
			else if (!read_escape(parser, value))
				return false;
		}
		parser->at++;
	}
	return true;
}

static bool read_word(struct parser *parser, GString *value)
{
	size_t length = strspn(parser->at, NAME_CHARS ".+-");
	guint64 number;

	if (!length)
		return fail(parser, "a value (a string needs straight quotes)");
	g_string_append_len(value, parser->at, (gssize)length);
	parser->at += length;

	if (!g_ascii_strncasecmp(value->str, "0x", 2) &&
	    g_ascii_string_to_unsigned(value->str + 2, 16, 0, UINT64_MAX, &number, NULL))
		g_string_printf(value, "%" PRIu64, (uint64_t)number);
	else if (!g_ascii_strcasecmp(value->str, "true") ||
		 !g_ascii_strcasecmp(value->str, "false"))
		g_string_ascii_down(value);
	return true;
}

static bool read_fields(struct parser *parser, tr_pfc_node *message, char closer, int depth);

static bool read_value(struct parser *parser, tr_pfc_node *message, const char *name, int depth)
{
	char first = peek(parser);
	tr_pfc_node *node = tr_pfc_add(message, name);

	if (++parser->values > MAX_VALUES)
		return tr_fail(parser->error, TR_ERROR_USAGE,
			       "%s:%u: more than the limit of %d values", parser->name,
			       parser->line, MAX_VALUES);
	node->line = parser->line;
	if (take(parser, '{') || take(parser, '<'))
		return read_fields(parser, node, first == '{' ? '}' : '>', depth + 1);
	node->kind = is_quote(first) ? TR_PFC_STRING : TR_PFC_WORD;
	return (is_quote(first) ? read_string : read_word)(parser, node->value);
}

static bool read_field(struct parser *parser, tr_pfc_node *message, int depth)
{
	bool extension = *parser->at == '[';
	size_t length = strspn(parser->at + extension, extension ? NAME_CHARS "." : NAME_CHARS);
	g_autofree char *name = NULL;

	if (!length || g_ascii_isdigit(*parser->at) || (extension && parser->at[length + 1] != ']'))
		return fail(parser, "the name of a field");
	if (length > MAX_NAME_BYTES)
		return fail(parser, "a name of at most " G_STRINGIFY(MAX_NAME_BYTES) " bytes");
	/* TraceConfig's own fields are all in lower case. */
	name = extension ? g_strndup(parser->at, length + 2) :
			   g_ascii_strdown(parser->at, (gssize)length);
	parser->at += strlen(name);

	take(parser, ':');
	if (!take(parser, '['))
		return read_value(parser, message, name, depth);
	while (!take(parser, ']')) {
		if (!read_value(parser, message, name, depth))
			return false;
		if (!take(parser, ',') && peek(parser) != ']')
			return fail(parser, "',' or ']'");
	}
	return true;
}

static bool read_fields(struct parser *parser, tr_pfc_node *message, char closer, int depth)
{
	if (depth > TR_PFC_MAX_DEPTH)
		return tr_fail(parser->error, TR_ERROR_USAGE,
			       "%s:%u: messages are nested more than %d deep", parser->name,
			       parser->line, TR_PFC_MAX_DEPTH);

	while (peek(parser) != closer) {
		if (!*parser->at)
			return tr_fail(parser->error, TR_ERROR_USAGE, "%s:%u: '%s' is never closed",
				       parser->name, message->line, message->name);
		if (!read_field(parser, message, depth))
			return false;
		if (!take(parser, ';'))
			take(parser, ',');
	}
	parser->at += closer != '\0';
	return true;
}

/* The word after a << that is in no string and no comment, or NULL. */
static char *find_delimiter_new(const char *line)
{
	bool quoted = false;

	for (; *line && (quoted || (*line != '#' && strncmp(line, "//", 2) != 0)); line++) {
		if (!quoted && !strncmp(line, "<<", 2)) {
			line += strspn(line, "<- \t'\"\\");
			return strspn(line, NAME_CHARS) ?
				       g_strndup(line, strspn(line, NAME_CHARS)) :
				       NULL;
		}
		if (*line == '\\' && line[1])
			line++;
		else
			quoted ^= *line == '"';
	}
	return NULL;
}

/* Empties the lines outside a here-document, so that the others keep their numbers. */
static char *unwrap_new(const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	g_autofree char *delimiter = NULL;
	bool ended = false;
	size_t first = 0;

	while (lines[first] && !delimiter)
		delimiter = find_delimiter_new(lines[first++]);
	for (size_t i = 0; delimiter && lines[i]; i++) {
		ended |= i >= first && g_str_equal(g_strstrip(lines[i]), delimiter);
		if (i < first || ended)
			*lines[i] = '\0';
	}
	return g_strjoinv("\n", lines);
}

tr_pfc_node *tr_pfc_parse_text(const char *name, const char *text, GError **error)
{
	g_autofree char *body = unwrap_new(text);
	struct parser parser = { name, body, 1, error, 0 };
	g_autoptr(tr_pfc_node) root = tr_pfc_add(NULL, "");

	return read_fields(&parser, root, '\0', 0) ? g_steal_pointer(&root) : NULL;
}

static void print_string(const GString *value, GString *out)
{
	g_string_append_c(out, '"');
	for (size_t i = 0; i < value->len; i++) {
		char c = value->str[i];

		if (c == '"' || c == '\\')
			g_string_append_printf(out, "\\%c", c);
		else if (g_ascii_isprint(c))
			g_string_append_c(out, c);
		else
			g_string_append_printf(out, "\\%03o", (unsigned char)c);
	}
	g_string_append_c(out, '"');
}

static void end_line(const tr_pfc_node *node, GString *out, GPtrArray *lines)
{
	g_string_append_c(out, '\n');
	if (lines)
		g_ptr_array_add(lines, (void *)node);
}

static void print_fields(const tr_pfc_node *message, int indent, GString *out, GPtrArray *lines)
{
	for (size_t i = 0; i < message->children->len; i++) {
		const tr_pfc_node *node = message->children->pdata[i];

		g_string_append_printf(out, "%*s%s%s", indent, "", node->name,
				       node->kind == TR_PFC_MESSAGE ? " {" : ": ");
		if (node->kind == TR_PFC_STRING) {
			print_string(node->value, out);
		} else if (node->kind == TR_PFC_WORD) {
			g_string_append(out, node->value->str);
		} else {
			end_line(node, out, lines);
			print_fields(node, indent + 2, out, lines);
			g_string_append_printf(out, "%*s}", indent, "");
		}
		end_line(node, out, lines);
	}
}

void tr_pfc_print_text(const tr_pfc_node *root, GString *out, GPtrArray *lines)
{
	print_fields(root, 0, out, lines);
}
