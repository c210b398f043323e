#include "record/ftrace/filters.h"

#include "base/suggest.h"
#include "base/text.h"
#include "record/ftrace/params.h"
#include "trace/ftrace/tep.h"

#include <stdlib.h>
#include <string.h>
#include <tracefs.h>

typedef struct tep_handle tep_handle;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tep_handle, tep_free)

/* Parsed from the board's text, since libtracefs's own directory would be the host's. */
static struct tep_event *read_format(tep_handle *tep, const char *event, tr_session *session,
				     const struct tr_wait *wait, GError **error)
{
	g_autofree char *script =
		tr_ftrace_command_new("cat \"$TR_TRACEFS\"/events/", event, "/format", NULL);
	g_autofree char *text = tr_session_check(session, script, wait, error);
	struct tep_event *format;

	if (!text)
		return NULL;

	format = ftrace_tep_add_fields(tep, text);
	if (!format)
		tr_fail(error, TR_ERROR_REFUSED, "cannot understand the board's format of %s",
			event);
	return format;
}

static GPtrArray *field_names(const struct tep_event *format)
{
	GPtrArray *names = g_ptr_array_new();

	for (struct tep_format_field *field = format->format.fields; field; field = field->next)
		g_ptr_array_add(names, field->name);
	g_ptr_array_add(names, "common_pid");
	return names;
}

static bool offer_fields(const struct tep_event *format, const char *wrong, GError **error)
{
	g_autoptr(GPtrArray) names = field_names(format);
	g_autofree char *all = tr_strings_join_new(names, ", ");
	g_autofree char *near =
		wrong && !tr_strings_contain(names, wrong) ?
			tr_suggest_new(wrong, (const char *const *)names->pdata, names->len) :
			g_strdup("");

	return tr_remedy(error, "the fields of %s are %s%s", format->name, all, near);
}

static char *value_new(const struct tr_ftrace_condition *condition, GError **error)
{
	const char *text = condition->value;

	if (condition->is_number)
		return g_strdup(text);
	/* The kernel's filter language has no escapes. */
	if (text && !strpbrk(text, "\"\n\\") && strlen(text) < 256)
		return g_strconcat("\"", text, "\"", NULL);
	tr_fail(error, TR_ERROR_USAGE,
		"a condition's value must be a whole number, or a short string without \" or \\");
	return NULL;
}

static bool add_condition(tr_ftrace_choice *choice, const char *event,
			  const struct tr_ftrace_condition *condition, struct tep_event *format,
			  GError **error)
{
	static const char *const operators[] = {
		[TRACEFS_COMPARE_EQ] = "==", [TRACEFS_COMPARE_NE] = "!=",
		[TRACEFS_COMPARE_GT] = ">",  [TRACEFS_COMPARE_GE] = ">=",
		[TRACEFS_COMPARE_LT] = "<",  [TRACEFS_COMPARE_LE] = "<=",
		[TRACEFS_COMPARE_RE] = "~",  [TRACEFS_COMPARE_AND] = "&",
	};
	const char *field = condition->field;
	const char *op = condition->op;
	g_autofree char *value = value_new(condition, error);
	size_t compare = 0;
	char *filter = NULL;

	if (!value)
		return false;

	while (compare + 1 < G_N_ELEMENTS(operators) && !g_str_equal(operators[compare], op))
		compare++;
	if (tracefs_filter_string_append(format, &filter, TRACEFS_FILTER_COMPARE, field, compare,
					 value) < 0) {
		tr_fail(error, TR_ERROR_REFUSED, "the condition %.80s %s %s does not fit %s", field,
			op, value, event);
		return offer_fields(format, field, error);
	}
	tr_kernel_filters_add(choice->filters, event, filter);
	free(filter);
	return true;
}

bool tr_ftrace_add_conditions(tr_ftrace_choice *choice, const tr_request *request,
			      tr_session *session, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GArray) conditions = tr_ftrace_conditions_new(request);

	for (size_t i = 0; i < conditions->len; i++) {
		const struct tr_ftrace_condition *condition =
			&g_array_index(conditions, struct tr_ftrace_condition, i);
		g_autoptr(GPtrArray) events =
			tr_events_among(choice->events, condition->event, "a condition", error);

		if (!events)
			return false;
		for (size_t j = 0; j < events->len; j++) {
			g_autoptr(tep_handle) tep = tep_alloc();
			struct tep_event *format =
				read_format(tep, events->pdata[j], session, wait, error);

			if (!format ||
			    !add_condition(choice, events->pdata[j], condition, format, error))
				return false;
		}
	}
	return true;
}

/* The name that ends at or before the column to which the kernel's caret points. */
static char *word_at_new(const char *expression, size_t column)
{
	size_t end = MIN(column + 1, strlen(expression));
	size_t start;

	while (end && !g_ascii_isalnum(expression[end - 1]))
		end--;
	for (start = end;
	     start && (g_ascii_isalnum(expression[start - 1]) || expression[start - 1] == '_');)
		start--;
	return g_strndup(expression + start, end - start);
}

/* The kernel answers with the filter, a line with a caret, and "parse_error: WHY". */
static bool explain(const char *event, const char *expression, const char *said,
		    tr_session *session, const struct tr_wait *wait, GError **error)
{
	g_auto(GStrv) lines = g_strsplit(said, "\n", 4);
	bool placed = g_strv_length(lines) >= 3 && strchr(lines[1], '^');
	size_t column = placed ? strcspn(lines[1], "^") : 0;
	const char *why =
		placed && strchr(lines[2], ' ') ? strchr(lines[2], ' ') + 1 : "it is invalid";
	g_autofree char *word = word_at_new(expression, column);
	g_autoptr(tep_handle) tep = tep_alloc();
	struct tep_event *format = read_format(tep, event, session, wait, NULL);

	tr_fail(error, TR_ERROR_REFUSED,
		"the board's kernel refuses the filter on %s: %.200s\n  %s\n  %*s", event, why,
		expression, (int)MIN(column, strlen(expression)) + 1, "^");
	return format && offer_fields(format, strstr(why, "not found") ? word : NULL, error);
}

bool tr_ftrace_check_filters(GHashTable *filters, tr_session *session, const struct tr_wait *wait,
			     GError **error)
{
	g_autoptr(GList) events = g_list_sort(g_hash_table_get_keys(filters), (GCompareFunc)strcmp);

	for (GList *event = events; event; event = event->next) {
		const char *expression = g_hash_table_lookup(filters, event->data);
		g_autofree char *script =
			tr_ftrace_command_new("tr_try_filter ", event->data, "", expression);
		g_autoptr(GString) said = g_string_new(NULL);
		int valid = tr_ftrace_try(session, script, said, wait, error);

		if (valid <= 0)
			return !valid &&
			       explain(event->data, expression, said->str, session, wait, error);
	}
	return true;
}
