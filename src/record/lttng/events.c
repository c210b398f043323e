#include "record/lttng/events.h"

#include "base/suggest.h"
#include "base/text.h"
#include "board/catalog.h"
#include "record/lttng/filter.h"
#include "record/lttng/mi.h"

#include <string.h>

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_:"
#define MAX_NAME 255

static void event_free(void *data)
{
	struct tr_lttng_event *event = data;

	g_free(event->name);
	g_ptr_array_unref(event->aliases);
	g_clear_pointer(&event->fields, g_hash_table_unref);
	g_free(event->filter);
	g_free(event);
}

void tr_lttng_events_free(tr_lttng_events *events)
{
	if (!events)
		return;
	g_ptr_array_unref(events->all);
	g_array_unref(events->expected);
	g_free(events);
}

const char *tr_lttng_kind_get_options(enum tr_lttng_kind kind)
{
	static const char *const options[] = { "--kernel", "--kernel --syscall", "--userspace" };

	return options[kind];
}

bool tr_lttng_wants_kernel(const tr_request *request)
{
	return request->events[0] || request->optional_events[0] ||
	       tr_request_has(request, "syscalls");
}

bool tr_lttng_event_matches(const struct tr_lttng_event *event, const char *pattern)
{
	for (size_t i = 0; i < event->aliases->len; i++) {
		if (tr_catalog_matches(pattern, event->aliases->pdata[i]))
			return true;
	}
	return false;
}

/* LTTng puts the system before a name that does not start with it: irq_softirq_entry. */
static void add_aliases(struct tr_lttng_event *event)
{
	static const char *const syscall_prefixes[] = {
		"", "sys_enter_", "sys_exit_", "syscall_entry_", "syscall_exit_",
	};
	const char *name = event->name;
	int system = (int)strcspn(name, "_");

	if (event->kind == TR_LTTNG_USER) {
		g_ptr_array_add(event->aliases, g_strdup(name));
	} else if (event->kind == TR_LTTNG_SYSCALL) {
		for (size_t i = 0; i < G_N_ELEMENTS(syscall_prefixes); i++)
			g_ptr_array_add(event->aliases,
					g_strconcat("syscalls:", syscall_prefixes[i], name, NULL));
		g_ptr_array_add(event->aliases, g_strdup("raw_syscalls:sys_enter"));
		g_ptr_array_add(event->aliases, g_strdup("raw_syscalls:sys_exit"));
	} else {
		g_ptr_array_add(event->aliases, g_strdup_printf("%.*s:%s", system, name, name));
		if (name[system])
			g_ptr_array_add(event->aliases, g_strdup_printf("%.*s:%s", system, name,
									name + system + 1));
		if (g_str_equal(name, "lttng_logger"))
			g_ptr_array_add(event->aliases, g_strdup("ftrace:print"));
	}
}

static struct tr_lttng_event *add_event(tr_lttng_events *events, enum tr_lttng_kind kind,
					const char *name)
{
	struct tr_lttng_event *event;

	for (size_t i = 0; i < events->all->len; i++) {
		event = events->all->pdata[i];
		if (event->kind == kind && g_str_equal(event->name, name))
			return event;
	}
	event = g_new0(struct tr_lttng_event, 1);
	event->kind = kind;
	event->name = g_strdup(name);
	event->aliases = g_ptr_array_new_with_free_func(g_free);
	add_aliases(event);
	g_ptr_array_add(events->all, event);
	return event;
}

static GHashTable *user_fields_new(const tr_mi *event)
{
	g_autoptr(GPtrArray) listed = tr_mi_find_all(event, "event_field");
	GHashTable *fields = tr_lttng_fields_new();

	/* LTTng lists arrays and sequences of numbers as strings too. */
	for (size_t i = 0; i < listed->len; i++) {
		const char *type = tr_mi_get_text(listed->pdata[i], "type");
		bool number = g_str_equal(type, "INTEGER") || g_str_equal(type, "FLOAT");

		tr_lttng_fields_add(fields, tr_mi_get_text(listed->pdata[i], "name"),
				    g_str_equal(type, "STRING") ? TR_LTTNG_TEXT :
				    number			? TR_LTTNG_NUMBER :
								  TR_LTTNG_OTHER);
	}
	return fields;
}

static bool is_name(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)] && strlen(text) <= MAX_NAME;
}

static bool list_events(tr_lttng_events *events, enum tr_lttng_kind kind, tr_session *session,
			const struct tr_wait *wait, GError **error)
{
	static const char *const commands[] = {
		"tr_lttng_list_kernel",
		"tr_lttng_list_kernel --syscall",
		"tr_lttng_await_programs && tr_lttng_list --userspace --fields",
	};
	g_autofree char *output = tr_session_check(session, commands[kind], wait, error);
	g_autoptr(tr_mi) root = output ? tr_mi_parse(output, error) : NULL;

	if (!root)
		return false;

	g_autoptr(GPtrArray) listed = tr_mi_find_all(root, "event");

	for (size_t i = 0; i < listed->len; i++) {
		const char *name = tr_mi_get_text(listed->pdata[i], "name");

		if (!is_name(name, NAME_CHARACTERS))
			continue;

		struct tr_lttng_event *event = add_event(events, kind, name);

		if (kind == TR_LTTNG_USER && !event->fields)
			event->fields = user_fields_new(listed->pdata[i]);
	}
	return true;
}

static void add_glob(GPtrArray *globs, const struct tr_lttng_event *event)
{
	g_ptr_array_add(globs, g_strconcat(event->kind == TR_LTTNG_SYSCALL ? "*syscall_e*_" : "",
					   event->name, NULL));
}

/* Chooses what pattern names among the user events or the kernel's, and returns their globs. */
static GPtrArray *choose(tr_lttng_events *events, const char *pattern, bool user)
{
	GPtrArray *globs = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < events->all->len; i++) {
		struct tr_lttng_event *event = events->all->pdata[i];

		if ((event->kind == TR_LTTNG_USER) != user ||
		    !tr_lttng_event_matches(event, pattern))
			continue;
		event->chosen = true;
		add_glob(globs, event);
	}
	return globs;
}

/* Returns whether anything matched. asked is the request's own spelling. */
static bool require(tr_lttng_events *events, const char *asked, const char *pattern, bool user)
{
	g_autoptr(GPtrArray) globs = choose(events, pattern, user);

	if (!globs->len)
		return false;
	tr_lttng_expect(events->expected, asked, g_steal_pointer(&globs));
	return true;
}

static void complain(GString *complaints, const tr_lttng_events *events, enum tr_lttng_kind kind,
		     const char *cause, const char *asked)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (size_t i = 0; i < events->all->len; i++) {
		const struct tr_lttng_event *event = events->all->pdata[i];

		if (event->kind == kind)
			g_ptr_array_add(names, kind == TR_LTTNG_SYSCALL ? event->name :
									  event->aliases->pdata[0]);
	}

	g_autofree char *near =
		tr_suggest_new(asked, (const char *const *)names->pdata, names->len);

	g_string_append_printf(complaints, "%s%s '%.300s'%s", complaints->len ? "\n" : "", cause,
			       asked, near);
}

static bool choose_kernel(tr_lttng_events *events, tr_plan *plan, const struct tr_facts *facts,
			  GError **error)
{
	struct tr_lttng_settings *settings = plan->settings;
	const tr_request *request = plan->request;
	g_autoptr(GPtrArray) skipped = g_ptr_array_new();
	g_auto(GStrv) syscalls = tr_request_get_strv_new(request, "syscalls");
	g_autoptr(GString) complaints = g_string_new(NULL);
	g_autoptr(GPtrArray) in_ftrace = g_ptr_array_new_with_free_func(g_free);
	size_t optional = 0;

	for (char **asked = request->events; *asked; asked++) {
		if (require(events, *asked, *asked, false))
			continue;
		tr_catalog_select(facts->events, *asked, in_ftrace);
		complain(complaints, events, TR_LTTNG_TRACEPOINT, "the board's LTTng has no event",
			 *asked);
	}
	for (char **asked = syscalls; *asked; asked++) {
		g_autofree char *pattern =
			g_strconcat("syscalls:sys_enter_",
				    g_ascii_strcasecmp(*asked, "all") ? *asked : "*", NULL);

		if (!require(events, *asked, pattern, false))
			complain(complaints, events, TR_LTTNG_SYSCALL,
				 "the board's LTTng has no system call", *asked);
	}
	for (char **asked = request->optional_events; *asked; asked++) {
		g_autoptr(GPtrArray) globs = choose(events, *asked, false);

		optional += globs->len;
		if (!globs->len)
			g_ptr_array_add(skipped, *asked);
	}
	if (skipped->len)
		settings->skipped_events = tr_strings_copy(skipped);

	if (!complaints->len && !optional && !events->expected->len)
		g_string_append(complaints, "the board's LTTng has none of the optional events");
	if (!complaints->len)
		return true;
	tr_fail(error, TR_ERROR_REFUSED, "%s", complaints->str);
	if (in_ftrace->len)
		tr_remedy(
			error,
			"the kernel has %s, but lttng-modules has no probe for it; use --tool tracefs",
			(const char *)in_ftrace->pdata[0]);
	return false;
}

/* "provider" is short for "provider:*". */
static char *user_pattern_new(const char *asked)
{
	return g_strconcat(asked, strpbrk(asked, ":*") ? "" : ":*", NULL);
}

/* The pattern itself is enabled, so that it also catches what programs register later. */
static void choose_pending(tr_lttng_events *events, const char *asked, const char *pattern)
{
	struct tr_lttng_event *event = add_event(events, TR_LTTNG_USER, pattern);
	GPtrArray *globs = g_ptr_array_new_with_free_func(g_free);

	event->chosen = true;
	add_glob(globs, event);
	tr_lttng_expect(events->expected, asked, globs);
}

static bool choose_user(tr_lttng_events *events, const tr_request *request, tr_session *session,
			const struct tr_wait *wait, GError **error)
{
	g_auto(GStrv) patterns = tr_request_get_strv_new(request, "user_events");
	bool pending = tr_request_has(request, "allow_pending_events");
	g_autoptr(GString) complaints = g_string_new(NULL);

	if (!list_events(events, TR_LTTNG_USER, session, wait, error))
		return false;

	for (char **asked = patterns; *asked; asked++) {
		g_autofree char *pattern = user_pattern_new(*asked);

		if (!is_name(pattern, NAME_CHARACTERS "*"))
			return tr_fail(
				error, TR_ERROR_USAGE,
				"the user event '%.300s' is not PROVIDER:NAME, with * as the only wildcard",
				*asked);
		if (pending)
			choose_pending(events, *asked, pattern);
		else if (!require(events, *asked, pattern, true))
			complain(complaints, events, TR_LTTNG_USER,
				 "no running program has the user event", *asked);
	}
	if (!complaints->len)
		return true;
	tr_fail(error, TR_ERROR_REFUSED, "%s", complaints->str);
	return tr_remedy(error,
			 "for a program that has not started yet, add --allow-pending-events");
}

tr_lttng_events *tr_lttng_events_choose(tr_plan *plan, tr_session *session,
					const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_lttng_events) events = g_new(tr_lttng_events, 1);
	const tr_request *request = plan->request;

	events->all = g_ptr_array_new_with_free_func(event_free);
	events->expected = tr_lttng_expected_new();

	if (tr_lttng_wants_kernel(request) &&
	    !list_events(events, TR_LTTNG_TRACEPOINT, session, wait, error)) {
		/* Without lttng-modules it can still record the user events. */
		plan->may_accompany = tr_request_has(request, "user_events");
		return NULL;
	}
	if (tr_lttng_wants_kernel(request) &&
	    (!list_events(events, TR_LTTNG_SYSCALL, session, wait, error) ||
	     !choose_kernel(events, plan, tr_session_get_facts(session), error)))
		return NULL;
	if (tr_request_has(request, "user_events") &&
	    !choose_user(events, request, session, wait, error))
		return NULL;
	return g_steal_pointer(&events);
}
