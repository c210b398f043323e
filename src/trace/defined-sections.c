#include "trace/defined-sections.h"

#include "base/text.h"

#include <fnmatch.h>

#define MAX_SENTENCE_BYTES 1024

const struct tr_param tr_defined_section_params[] = {
	{ "define_sections", TR_TYPE_STRING, TR_PARAM_LIST, .option = "define-section",
	  .metavar = "DEFINITION",
	  .help = "measure a section: 'NAME from EVENT to marker TEXT [by FIELD]'" },
	{ 0 },
};

static void point_clear(struct tr_section_point *point)
{
	g_free(point->event);
	g_free(point->marker);
	g_free(point->key);
	for (size_t i = 0; point->fields[i]; i++) {
		g_free(point->fields[i]);
		g_free(point->values[i]);
	}
}

static void section_free(void *data)
{
	struct tr_defined_section *section = data;

	g_free(section->name);
	point_clear(&section->begin);
	point_clear(&section->end);
	g_free(section);
}

static bool take_word(char ***words, const char *word)
{
	bool found = !g_strcmp0(**words, word);

	*words += found;
	return found;
}

/* The parsers return what is wrong, or NULL. */
static const char *parse_conditions(char ***words, struct tr_section_point *point)
{
	for (size_t i = 0; **words && strchr(**words, '='); i++, (*words)++) {
		const char *word = **words, *equals = strchr(word, '=');

		if (i == TR_MAX_SECTION_CONDITIONS)
			return "an event takes at most " G_STRINGIFY(
				TR_MAX_SECTION_CONDITIONS) " conditions";
		if (equals == word || strchr("!<>=", equals[-1]) || equals[1] == '=')
			return "a condition is FIELD=VALUE";
		point->fields[i] = g_strndup(word, equals - word);
		point->values[i] = g_strdup(equals + 1);
	}
	return NULL;
}

static const char *parse_point(char ***words, struct tr_section_point *point)
{
	bool is_marker = take_word(words, "marker");
	const char *fault;

	if (!**words || !***words)
		return is_marker ? "'marker' needs a text" : "an event or a marker is missing";
	*(is_marker ? &point->marker : &point->event) = g_strdup(*(*words)++);
	fault = is_marker ? NULL : parse_conditions(words, point);
	if (fault || !take_word(words, "by"))
		return fault;
	if (!**words || !***words)
		return "'by' needs a field";
	point->key = g_strdup(*(*words)++);
	return NULL;
}

static bool lacks_star(const struct tr_section_point *point)
{
	return !g_strcmp0(point->key, "*") && !(point->marker && strchr(point->marker, '*'));
}

static const char *parse_words(char **words, struct tr_defined_section *section)
{
	const char *fault;

	section->name = g_strdup(*words++);
	if (!*section->name || !take_word(&words, "from"))
		return "it must start with a name and 'from'";
	fault = parse_point(&words, &section->begin);
	if (fault)
		return fault;
	if (!take_word(&words, "to"))
		return "'to' must follow the begin";
	fault = parse_point(&words, &section->end);
	if (fault)
		return fault;
	if (*words)
		return "it has words after the end";

	if (section->begin.key && !section->end.key)
		return "the begin has a key, so the end needs one";
	if (!section->begin.key)
		section->begin.key = g_strdup(section->end.key);
	if (lacks_star(&section->begin) || lacks_star(&section->end))
		return "'by *' needs a marker with a * in its text";
	return NULL;
}

static const char *parse(const char *sentence, struct tr_defined_section *section)
{
	g_auto(GStrv) words = NULL;

	if (strlen(sentence) > MAX_SENTENCE_BYTES)
		return "it is longer than " G_STRINGIFY(MAX_SENTENCE_BYTES) " bytes";
	if (strchr(sentence, '\n'))
		return "it must be one line";
	if (!g_shell_parse_argv(sentence, NULL, &words, NULL))
		return "it is empty, or a quote is not closed";
	return parse_words(words, section);
}

static int by_name(const void *left, const void *right)
{
	const struct tr_defined_section *a = *(void *const *)left, *b = *(void *const *)right;

	return strcmp(a->name, b->name);
}

static bool add_section(GPtrArray *sections, const char *sentence, GError **error)
{
	struct tr_defined_section *section = g_new0(struct tr_defined_section, 1);
	const char *fault = parse(sentence, section);
	g_autofree char *shown = NULL;

	for (unsigned int i = 0; !fault && i < sections->len; i++) {
		if (!by_name(&section, &sections->pdata[i]))
			fault = "another definition has that name";
	}
	g_ptr_array_add(sections, section);
	if (!fault)
		return true;

	shown = tr_text_printable_new(sentence);
	tr_fail(error, TR_ERROR_USAGE, "cannot define the section '%.200s': %s", shown, fault);
	return tr_remedy(
		error,
		"write NAME from BEGIN to END [by FIELD], where each is an event or the word marker and a text, with quotes around text that has spaces");
}

GPtrArray *tr_defined_sections_new(const char *const *sentences, GError **error)
{
	g_autoptr(GPtrArray) sections = g_ptr_array_new_with_free_func(section_free);

	for (; sentences && *sentences; sentences++) {
		if (sections->len == TR_MAX_DEFINED_SECTIONS) {
			tr_fail(error, TR_ERROR_USAGE, "at most %d sections can be defined",
				TR_MAX_DEFINED_SECTIONS);
			return NULL;
		}
		if (!add_section(sections, *sentences, error))
			return NULL;
	}
	g_ptr_array_sort(sections, by_name);
	return g_steal_pointer(&sections);
}

/* Double quotes, so that the whole sentence reads well inside a shell's single ones. */
static void append_word(GString *out, const char *before, const char *word)
{
	bool plain = *word && !strpbrk(word, " \t\"'\\#");

	g_string_append(out, before);
	g_string_append(out, plain ? "" : "\"");
	for (; *word; word++) {
		if (!plain && strchr("\"\\`$", *word))
			g_string_append_c(out, '\\');
		g_string_append_c(out, *word);
	}
	g_string_append(out, plain ? "" : "\"");
}

static void append_point(GString *out, const struct tr_section_point *point, bool with_key)
{
	append_word(out, point->marker ? " marker " : " ", point->marker ?: point->event);
	for (size_t i = 0; point->fields[i]; i++) {
		append_word(out, " ", point->fields[i]);
		append_word(out, "=", point->values[i]);
	}
	if (with_key)
		append_word(out, " by ", point->key);
}

/* Its sentence, in one spelling for all that mean the same. */
static void append_sentence(GString *out, const struct tr_defined_section *section)
{
	append_word(out, "", section->name);
	g_string_append(out, " from");
	append_point(out, &section->begin, g_strcmp0(section->begin.key, section->end.key));
	g_string_append(out, " to");
	append_point(out, &section->end, section->end.key);
}

char *tr_defined_sections_text_new(const GPtrArray *sections)
{
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < sections->len; i++) {
		append_sentence(text, sections->pdata[i]);
		g_string_append_c(text, '\n');
	}
	return g_string_free(text, false);
}

static bool has_name(const struct tr_event_type *type, const char *pattern)
{
	return !fnmatch(pattern, type->kernel_name, 0) || !fnmatch(pattern, type->name, 0);
}

bool tr_event_type_matches(const struct tr_event_type *type, const char *pattern)
{
	const char *colon = strchr(pattern, ':');
	g_autofree char *system = colon ? g_strndup(pattern, colon - pattern) : NULL;

	if (type == &tr_type_derived)
		return false;
	if (has_name(type, pattern))
		return true;
	if (!colon || !has_name(type, colon + 1))
		return false;
	/* LTTng's kernel events have no system, so there the name alone must tell. */
	return *type->system ? !fnmatch(system, type->system, 0) : !strpbrk(colon, "*?[");
}
