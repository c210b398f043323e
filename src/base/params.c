#include "base/params.h"

#include "base/json-file.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define MAX_TEXT_BYTES 65536
#define MAX_ITEMS 10000
#define LIST_FLAGS (TR_PARAM_LIST | TR_PARAM_COMMAS | TR_PARAM_TRAILING)

static void flatten_into(const struct tr_param *table, GPtrArray *entries)
{
	for (; table && table->name; table++) {
		if (table->type == TR_TYPE_INCLUDE)
			flatten_into(table->get_members ? table->get_members() : table->members,
				     entries);
		else
			g_ptr_array_add(entries, (void *)table);
	}
}

GPtrArray *tr_params_flatten(const struct tr_param *table)
{
	GPtrArray *entries = g_ptr_array_new();

	flatten_into(table, entries);
	return entries;
}

/* Whether two words differ only in letter case and separators: bufferSize is buffer-size. */
static bool same_word(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, "-_ ");
		b += strspn(b, "-_ ");
		if (!*a || g_ascii_tolower(*a) != g_ascii_tolower(*b))
			return !*a && !*b;
	}
}

static json_object *refuse(GError **error, const char *text, const char *expected)
{
	tr_fail(error, TR_ERROR_USAGE, "'%.80s' is not %s", text, expected);
	return NULL;
}

static bool in_range(const struct tr_param *param, double value)
{
	return (!param->min && !param->max) ||
	       (value >= (double)param->min && value <= (double)param->max);
}

static json_object *refuse_range(GError **error, const char *text, const char *min, const char *max)
{
	g_autofree char *range = g_strdup_printf("between %s and %s", min, max);

	return refuse(error, text, range);
}

static json_object *check_bool(const char *text, GError **error)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "0", "1" };

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
		if (g_ascii_strcasecmp(text, words[i]) == 0)
			return json_object_new_boolean(i % 2);
	}
	return refuse(error, text, "true or false");
}

static json_object *check_number(const struct tr_param *param, const char *text, GError **error)
{
	char *end;
	double value = g_ascii_strtod(text, &end);
	gint64 whole = 0;

	if (end == text || *end || !isfinite(value))
		return refuse(error, text, "a number");
	if (!in_range(param, value)) {
		g_autofree char *min = g_strdup_printf("%" PRId64, param->min);
		g_autofree char *max = g_strdup_printf("%" PRId64, param->max);

		return refuse_range(error, text, min, max);
	}
	if (param->type == TR_TYPE_NUMBER)
		return json_object_new_double_s(value, g_ascii_dtostr((char[40]){ 0 }, 40, value));

	if (g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &whole, NULL))
		return json_object_new_int64(whole);
	if (ABS(value) < 1e15 && value == (double)(int64_t)value)
		return json_object_new_int64((int64_t)value);
	return refuse(error, text, "a whole number");
}

static json_object *check_amount(const struct tr_param *param, const char *text, GError **error)
{
	bool size = param->type == TR_TYPE_SIZE;
	uint64_t bytes = 0;
	int64_t ns = 0;

	if (size ? !tr_size_parse(text, &bytes, error) : !tr_duration_parse(text, &ns, error))
		return NULL;
	if (in_range(param, size ? (double)bytes : (double)ns))
		return tr_json_string_new(text);
	if (size)
		return refuse_range(error, text, tr_size_text(param->min).s,
				    tr_size_text(param->max).s);
	return refuse_range(error, text, tr_duration_text(param->min).s,
			    tr_duration_text(param->max).s);
}

static json_object *check_choice(const struct tr_param *param, const char *text, GError **error)
{
	g_autofree char *all = g_strjoinv(", ", (char **)param->choices);
	g_autofree char *expected = g_strconcat("one of ", all, NULL);

	for (const char *const *choice = param->choices; *choice; choice++) {
		if (same_word(*choice, text))
			return json_object_new_string(*choice);
	}
	return refuse(error, text, expected);
}

static json_object *check_scalar(const struct tr_param *param, json_object *value, GError **error)
{
	json_type type = json_object_get_type(value);
	const char *text = value ? json_object_get_string(value) : "null";
	char digits[G_ASCII_DTOSTR_BUF_SIZE];
	g_autofree char *trimmed = NULL;

	if (type == json_type_null || type == json_type_array || type == json_type_object)
		return refuse(error, text, "a single value");
	if (type == json_type_string && strlen(text) != (size_t)json_object_get_string_len(value))
		return refuse(error, text, "text: it holds a NUL");
	if (strlen(text) > MAX_TEXT_BYTES)
		return refuse(error, text, "within the limit of 64 KiB");

	/* Programs write a small number of seconds with an exponent. */
	if (param->type == TR_TYPE_DURATION && type == json_type_double && strpbrk(text, "eE"))
		text = g_ascii_formatd(digits, sizeof(digits), "%.15f",
				       json_object_get_double(value));
	trimmed = g_strstrip(g_strdup(text));
	switch (param->type) {
	case TR_TYPE_BOOL:
		return check_bool(trimmed, error);
	case TR_TYPE_INT:
	case TR_TYPE_NUMBER:
		return check_number(param, trimmed, error);
	case TR_TYPE_DURATION:
	case TR_TYPE_SIZE:
		return check_amount(param, trimmed, error);
	case TR_TYPE_CHOICE:
		return check_choice(param, trimmed, error);
	default:
		/* Among a program's arguments and other lists, people leave numbers unquoted. */
		if (type == json_type_string || param->flags & LIST_FLAGS)
			return json_object_new_string(text);
		return refuse(error, text, "a string");
	}
}

/* where names the key, and starts every message that a nested object has not placed itself. */
static json_object *check_value(const struct tr_param *param, json_object *value, const char *where,
				GError **error)
{
	json_object *checked;

	if (param->type == TR_TYPE_ANY && value)
		return json_object_get(value);
	if (param->type != TR_TYPE_OBJECT)
		checked = check_scalar(param, value, error);
	else if (!json_object_is_type(value, json_type_object))
		checked = refuse(error, tr_json_get_text(value, false), "an object");
	else
		return param->members ? tr_params_check(param->members, value, error) :
					json_object_get(value);

	if (!checked)
		g_prefix_error(error, "%s", where);
	return checked;
}

static void push_split(json_object *items, json_object *value, bool commas)
{
	g_auto(GStrv) parts = NULL;

	if (!commas || !json_object_is_type(value, json_type_string) ||
	    !strchr(json_object_get_string(value), ',')) {
		tr_json_push(items, json_object_get(value));
		return;
	}

	parts = g_strsplit(json_object_get_string(value), ",", MAX_ITEMS + 1);
	for (char **part = parts; *part; part++) {
		if (*g_strstrip(*part))
			tr_json_push(items, json_object_new_string(*part));
	}
}

static bool is_range(const struct tr_param *param, json_object *item)
{
	const char *text =
		json_object_is_type(item, json_type_string) ? json_object_get_string(item) : "";

	return param->flags & TR_PARAM_RANGES && *text && strchr(text + 1, '-');
}

static bool push_range(const struct tr_param *param, const char *text, const char *where,
		       json_object *checked, GError **error)
{
	uint64_t first, last;

	if (!tr_range_parse(text, param->max, &first, &last) || (int64_t)first < param->min)
		return tr_fail(error, TR_ERROR_USAGE,
			       "%s'%.80s' is not a rising range between %" PRId64 " and %" PRId64
			       ", such as 0-3",
			       where, text, param->min, param->max);

	for (; first <= last && tr_json_length(checked) <= MAX_ITEMS; first++)
		tr_json_push(checked, json_object_new_int64((int64_t)first));
	return true;
}

static bool push_checked(const struct tr_param *param, json_object *item, const char *where,
			 json_object *checked, GError **error)
{
	if (is_range(param, item))
		return push_range(param, json_object_get_string(item), where, checked, error);

	item = check_value(param, item, where, error);
	if (item)
		tr_json_push(checked, item);
	return item;
}

static bool check_length(json_object *items, const char *where, GError **error)
{
	return tr_json_length(items) <= MAX_ITEMS ||
	       tr_fail(error, TR_ERROR_USAGE, "%smore than the limit of %d items", where,
		       MAX_ITEMS);
}

static json_object *check_list(const struct tr_param *param, json_object *value, const char *where,
			       GError **error)
{
	g_autoptr(json_object) items = json_object_new_array();
	g_autoptr(json_object) checked = json_object_new_array();

	if (!json_object_is_type(value, json_type_array))
		push_split(items, value, param->flags & TR_PARAM_COMMAS);
	for (size_t i = 0; i < tr_json_length(value) && tr_json_length(items) <= MAX_ITEMS; i++)
		push_split(items, tr_json_at(value, i), param->flags & TR_PARAM_COMMAS);
	if (!check_length(items, where, error))
		return NULL;

	for (size_t i = 0; i < tr_json_length(items); i++) {
		if (!push_checked(param, tr_json_at(items, i), where, checked, error))
			return NULL;
	}
	return check_length(checked, where, error) ? g_steal_pointer(&checked) : NULL;
}

static const struct tr_param *find_param(const GPtrArray *entries, const char *key,
					 const char *place, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autofree char *near = NULL;
	g_autofree char *all = NULL;

	for (size_t i = 0; i < entries->len; i++) {
		const struct tr_param *param = entries->pdata[i];

		if (same_word(param->name, key))
			return param;
		g_ptr_array_add(names, (void *)param->name);
	}

	near = tr_suggest_new(key, (const char *const *)names->pdata, names->len);
	all = tr_strings_join_new(names, ", ");
	tr_fail(error, TR_ERROR_USAGE, "%sunknown key '%.80s'%s", place, key, near);
	if (!*near && *all)
		tr_remedy(error, "the keys are %s", all);
	return NULL;
}

static bool check_member(const GPtrArray *entries, json_object *given, const char *key,
			 json_object *out, GError **error)
{
	const char *place = tr_json_where(given, key);
	const struct tr_param *param = find_param(entries, key, place, error);
	json_object *value = tr_json_get(given, key);
	g_autofree char *where = g_strdup_printf("%s%s: ", place, key);

	if (!param)
		return false;
	if (!value)
		return true;
	if (tr_json_get(out, param->name))
		return tr_fail(error, TR_ERROR_USAGE, "%sthe key is given twice", where);

	if (param->flags & TR_PARAM_SEVERAL && tr_json_length(value) == 1)
		value = tr_json_at(value, 0);
	if (param->flags & LIST_FLAGS || (param->flags & TR_PARAM_SEVERAL && tr_json_length(value)))
		value = check_list(param, value, where, error);
	else
		value = check_value(param, value, where, error);
	if (!value)
		return false;
	tr_json_set(out, param->name, value);
	tr_json_set_where(out, param->name, place);
	return true;
}

json_object *tr_params_check(const struct tr_param *table, json_object *given, GError **error)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(table);
	g_autoptr(json_object) out = json_object_new_object();
	const char *place = tr_json_where(given, NULL);

	if (given && !json_object_is_type(given, json_type_object))
		return refuse(error, tr_json_get_text(given, false), "an object of named values");

	for (struct lh_entry *entry = given ? lh_table_head(json_object_get_object(given)) : NULL;
	     entry; entry = lh_entry_next(entry)) {
		const char *key = lh_entry_k(entry);

		/* Editors use "$schema" to find their completions. */
		if (!g_str_equal(key, "$schema") && !check_member(entries, given, key, out, error))
			return NULL;
	}
	for (size_t i = 0; i < entries->len; i++) {
		const struct tr_param *param = entries->pdata[i];

		if (param->flags & TR_PARAM_REQUIRED && !tr_json_get(out, param->name)) {
			tr_fail(error, TR_ERROR_USAGE, "%s'%s' is missing: %s", place, param->name,
				param->help);
			return NULL;
		}
	}
	tr_json_set_where(out, NULL, place);
	return g_steal_pointer(&out);
}

int64_t tr_params_get_ns(json_object *params, const char *key, int64_t fallback)
{
	int64_t ns;

	return tr_duration_parse(tr_json_get_string(params, key, ""), &ns, NULL) ? ns : fallback;
}

uint64_t tr_params_get_bytes(json_object *params, const char *key, uint64_t fallback)
{
	uint64_t bytes;

	return tr_size_parse(tr_json_get_string(params, key, ""), &bytes, NULL) ? bytes : fallback;
}
