#include "record/request.h"

#include "base/json-file.h"
#include "base/units.h"
#include "board/session.h"
#include "record/recipe.h"
#include "record/recorder.h"

#include <string.h>

#define DEFAULT_DURATION_NS INT64_C(5000000000)
#define MAX_CPU 8191
/* A filter must reach the kernel in one write, and a shell's printf may buffer only 1 KiB. */
#define MAX_FILTER_BYTES 1000

static enum tr_type type_of(const char *key)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(tr_request_params);

	for (size_t i = 0; i < entries->len; i++) {
		const struct tr_param *entry = entries->pdata[i];

		if (g_str_equal(entry->name, key))
			return entry->type;
	}
	g_error("a request has no option '%s'", key);
}

static json_object *find(const tr_request *request, const char *key)
{
	type_of(key);
	return tr_json_get(request->json, key);
}

bool tr_request_gives(const tr_request *request, const char *key)
{
	return find(request, key);
}

const char *tr_request_get_string(const tr_request *request, const char *key)
{
	g_assert(type_of(key) == TR_TYPE_STRING || type_of(key) == TR_TYPE_CHOICE);
	return tr_json_get_string(request->json, key, NULL);
}

GStrv tr_request_get_strv_new(const tr_request *request, const char *key)
{
	g_assert(type_of(key) == TR_TYPE_STRING);
	return tr_json_get_strv_new(request->json, key);
}

int64_t tr_request_get_int(const tr_request *request, const char *key, int64_t by_default)
{
	g_assert(type_of(key) == TR_TYPE_INT);
	return tr_json_get_int(request->json, key, by_default);
}

int64_t tr_request_get_ns(const tr_request *request, const char *key, int64_t by_default)
{
	g_assert(type_of(key) == TR_TYPE_DURATION);
	return tr_params_get_ns(request->json, key, by_default);
}

uint64_t tr_request_get_bytes(const tr_request *request, const char *key, uint64_t by_default)
{
	g_assert(type_of(key) == TR_TYPE_SIZE);
	return tr_params_get_bytes(request->json, key, by_default);
}

bool tr_request_has(const tr_request *request, const char *key)
{
	json_object *value = find(request, key);

	if (json_object_is_type(value, json_type_array))
		return tr_json_length(value);
	return value && tr_json_get_bool(request->json, key, true);
}

static void copy_keys(json_object *to, json_object *from)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(tr_request_params);

	for (size_t i = 0; i < entries->len; i++) {
		const char *key = ((const struct tr_param *)entries->pdata[i])->name;

		if (!tr_json_get(from, key))
			continue;
		tr_json_set(to, key, tr_json_copy(tr_json_get(from, key)));
		tr_json_set_where(to, key, tr_json_where(from, key));
	}
}

static bool merge(json_object *merged, json_object *params, GError **error)
{
	const char *name = tr_json_get_string(params, "recipe", NULL);
	g_autoptr(json_object) recipe = name ? tr_recipe_load(name, error) : NULL;

	if (name && !recipe)
		return false;

	if (recipe && tr_json_get(params, "events"))
		json_object_object_del(recipe, "optional_events");
	copy_keys(merged, recipe);
	copy_keys(merged, params);
	return true;
}

bool tr_kernel_filter_parse(const char *text, struct tr_kernel_filter *filter, GError **error)
{
	static const char name[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-*?/";
	const char *start = text + strspn(text, " ");
	const char *end = start + strspn(start, name);
	const char *colon;

	/* In "sched:sched_switch:EXPR" the first colon is part of the event. */
	if (*end == ':' && end[1 + strspn(end + 1, name)] == ':')
		end += 1 + strspn(end + 1, name);
	colon = end + strspn(end, " ");
	if (end == start || *colon != ':' || !colon[1 + strspn(colon + 1, " 0")]) {
		tr_fail(error, TR_ERROR_USAGE, "the filter '%.200s' is not EVENT:EXPRESSION", text);
		return tr_remedy(error, "write it like 'sched_switch:prev_prio < 100'");
	}
	if (strlen(colon + 1) > MAX_FILTER_BYTES)
		return tr_fail(error, TR_ERROR_USAGE,
			       "a filter is longer than the limit of %d bytes", MAX_FILTER_BYTES);

	filter->event = g_strndup(start, end - start);
	filter->expression = g_strstrip(g_strdelimit(g_strdup(colon + 1), "\r\n\t", ' '));
	return true;
}

static bool parse_filters(tr_request *request, GError **error)
{
	g_auto(GStrv) texts = tr_json_get_strv_new(request->json, "filter");

	for (char **text = texts; *text; text++) {
		struct tr_kernel_filter filter;

		if (!tr_kernel_filter_parse(*text, &filter, error)) {
			g_prefix_error(error, "%s", tr_json_where(request->json, "filter"));
			return false;
		}
		g_array_append_val(request->filters, filter);
	}
	return true;
}

static bool parse_cpus(tr_request *request, GError **error)
{
	g_auto(GStrv) ranges = tr_json_get_strv_new(request->json, "cpus");
	bool chosen[MAX_CPU + 1] = { 0 };

	for (char **range = ranges; *range; range++) {
		uint64_t first, last;

		if (!tr_range_parse(*range, MAX_CPU, &first, &last))
			return tr_fail(error, TR_ERROR_USAGE,
				       "%scpus: '%.80s' is not a CPU number or a range such as 2-3",
				       tr_json_where(request->json, "cpus"), *range);
		memset(chosen + first, true, last - first + 1);
	}
	for (unsigned int cpu = 0; cpu <= MAX_CPU; cpu++) {
		if (chosen[cpu])
			g_array_append_val(request->cpus, cpu);
	}
	return true;
}

static bool check_sense(const tr_request *request, GError **error)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(tr_recipe_params);
	const struct tr_recorder *named = tr_recorder_find(request->tool);

	if (request->program_only && !request->program[0])
		return tr_fail(error, TR_ERROR_USAGE, "--program-only needs a program, after --");
	if (request->push[0] && !request->program[0])
		return tr_fail(error, TR_ERROR_USAGE, "--push needs a program, after --");
	if (tr_request_has(request, "until_thread") && !tr_request_has(request, "until"))
		return tr_fail(error, TR_ERROR_USAGE,
			       "--until-thread needs --until 'wakeup > TIME'");
	if (request->program_only && request->pid)
		return tr_fail(error, TR_ERROR_USAGE, "give --pid or --program-only, not both");

	for (size_t i = 0; i < entries->len; i++) {
		const struct tr_param *entry = entries->pdata[i];

		if (entry->flags & TR_PARAM_SOURCE && tr_request_has(request, entry->name))
			return true;
	}
	if (named && named->has_default_source)
		return true;
	tr_fail(error, TR_ERROR_USAGE, "nothing to record%s",
		tr_request_has(request, "kernel_log") ? ": --kernel-log only adds to a trace" : "");
	return tr_remedy(error, "add --events sched, or --recipe with one of 'tracerec recipes'");
}

void tr_kernel_filter_clear(void *data)
{
	struct tr_kernel_filter *filter = data;

	g_free(filter->event);
	g_free(filter->expression);
}

/* The program starts in the folder of the pushed files. */
static void name_pushed_files(tr_request *request)
{
	for (char **word = request->program; *word; word++) {
		g_autofree char *name = NULL;

		if (!strchr(*word, '/') || !g_strv_contains((const char **)request->push, *word))
			continue;
		name = g_path_get_basename(*word);
		g_free(*word);
		*word = g_strconcat("./", name, NULL);
	}
}

static bool is_open_ended(const tr_request *request)
{
	return request->persistent || request->program[0] || tr_request_has(request, "until") ||
	       tr_request_has(request, "live");
}

static tr_request *parse(json_object *json, GError **error)
{
	g_autoptr(tr_request) request = g_atomic_rc_box_new0(tr_request);

	request->json = json_object_get(json);
	request->filters = g_array_new(false, false, sizeof(struct tr_kernel_filter));
	g_array_set_clear_func(request->filters, tr_kernel_filter_clear);
	request->cpus = g_array_new(false, false, sizeof(unsigned int));
	if (!parse_filters(request, error) || !parse_cpus(request, error))
		return NULL;

	request->tool = tr_json_get_string(json, "tool", "auto");
	request->events = tr_json_get_strv_new(json, "events");
	request->optional_events = tr_json_get_strv_new(json, "optional_events");
	request->stacks = tr_json_get_strv_new(json, "stacks");
	request->pid = (int)tr_json_get_int(json, "pid", 0);
	request->program = tr_json_get_strv_new(json, "program");
	request->push = tr_json_get_strv_new(json, "push");
	name_pushed_files(request);
	request->program_only = tr_json_get_bool(json, "program_only", false);
	request->follows = request->pid || request->program_only;
	request->persistent = tr_json_get_bool(json, "persistent", false);
	request->duration_ns = tr_params_get_ns(json, "duration",
						is_open_ended(request) ? 0 : DEFAULT_DURATION_NS);
	request->buffer_bytes = tr_params_get_bytes(json, "buffer_size", 0);
	request->overwrite = tr_json_get_bool(json, "overwrite", true);
	request->timeout_ms = tr_params_get_ns(json, "timeout", 0) / 1000000;
	request->link_timeout_ms = (int)(tr_params_get_ns(json, "link_timeout",
							  TR_LINK_TIMEOUT_MS * INT64_C(1000000)) /
					 1000000);
	request->keeps_on_lost_link =
		g_str_equal(tr_json_get_string(json, "on_lost_link", "keep"), "keep");
	request->fail_on_loss = tr_json_get_bool(json, "fail_on_loss", false);
	return g_steal_pointer(&request);
}

tr_request *tr_request_new(json_object *params, GError **error)
{
	g_autoptr(json_object) merged = json_object_new_object();
	g_autoptr(tr_request) request = merge(merged, params, error) ? parse(merged, error) : NULL;

	return request && check_sense(request, error) ? g_steal_pointer(&request) : NULL;
}

tr_request *tr_request_from_json(json_object *stored, GError **error)
{
	g_autoptr(json_object) known = json_object_new_object();
	g_autoptr(json_object) checked = NULL;

	copy_keys(known, stored);
	checked = tr_params_check(tr_request_params, known, error);
	return checked ? parse(checked, error) : NULL;
}

tr_request *tr_request_narrow(const tr_request *request,
			      bool (*keep)(const void *data, const char *key), const void *data)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(tr_recipe_params);
	g_autoptr(json_object) json = json_object_new_object();
	tr_request *narrowed;

	copy_keys(json, request->json);
	for (size_t i = 0; i < entries->len; i++) {
		const char *key = ((const struct tr_param *)entries->pdata[i])->name;

		if (!keep(data, key))
			json_object_object_del(json, key);
	}
	narrowed = parse(json, NULL);
	g_assert(narrowed);
	return narrowed;
}

tr_request *tr_request_new_endless(const tr_request *request, bool (*keep)(const char *key),
				   GError **error)
{
	g_autoptr(json_object) json = json_object_new_object();

	json_object_object_foreach(request->json, key, value) {
		if (keep(key))
			tr_json_set(json, key, tr_json_copy(value));
	}
	tr_json_set_string(json, "duration", "0");
	return parse(json, error);
}

struct tr_wait tr_request_limit(const tr_request *request, const struct tr_wait *wait)
{
	if (request->timeout_ms)
		return tr_wait_within(wait, request->timeout_ms);
	return wait ? *wait : (struct tr_wait){ 0 };
}

tr_request *tr_request_ref(tr_request *request)
{
	return g_atomic_rc_box_acquire(request);
}

static void request_clear(void *data)
{
	tr_request *request = data;

	json_object_put(request->json);
	g_strfreev(request->events);
	g_strfreev(request->optional_events);
	g_strfreev(request->stacks);
	g_strfreev(request->program);
	g_strfreev(request->push);
	g_array_unref(request->filters);
	g_array_unref(request->cpus);
}

void tr_request_unref(tr_request *request)
{
	if (request)
		g_atomic_rc_box_release_full(request, request_clear);
}
