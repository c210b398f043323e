/* Giving the request's filters to the chosen events, once the board has vouched for each. */
#include "record/lttng/events.h"

#include "base/file.h"
#include "base/text.h"
#include "record/lttng/filter.h"
#include "trace/ctf/metadata.h"

#include <string.h>
#include <sys/mman.h>

#define NEVER "0 == 1"

struct checker {
	tr_lttng_events *events;
	tr_plan *plan;
	tr_session *session;
	const struct tr_wait *wait;
	const char *metadata;
};

static bool applies(const struct tr_kernel_filter *filter, const struct tr_lttng_event *event)
{
	return event->chosen && tr_lttng_event_matches(event, filter->event);
}

static bool has_filter(const tr_request *request, const struct tr_lttng_event *event)
{
	for (size_t i = 0; i < request->filters->len; i++) {
		if (applies(&g_array_index(request->filters, struct tr_kernel_filter, i), event))
			return true;
	}
	return false;
}

/* The CTF reader knows how to take metadata out of its packets. */
static bool unpack_metadata(const GString *bytes, struct tr_ctf_metadata *metadata, GError **error)
{
	g_auto(tr_fd) fd = memfd_create("metadata", MFD_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	if (fd < 0)
		return tr_fail_errno(error, TR_ERROR_IO, "cannot make a temporary file");
	return tr_write_all(fd, bytes->str, bytes->len, "LTTng's metadata", error) &&
	       tr_ctf_metadata_read(metadata, path, error);
}

/* Enables the filtered events of one kind, so that the metadata describes them. */
static void append_declaration(GString *script, const struct checker *checker,
			       enum tr_lttng_kind kind)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (size_t i = 0; i < checker->events->all->len; i++) {
		struct tr_lttng_event *event = checker->events->all->pdata[i];

		if (event->kind == kind && has_filter(checker->plan->request, event))
			g_ptr_array_add(names, event->name);
	}
	if (!names->len)
		return;

	g_autofree char *list = tr_strings_join_new(names, ",");

	g_string_append_printf(script,
			       "tr_lttng enable-event --channel=check --filter='" NEVER "' %s ",
			       tr_lttng_kind_get_options(kind));
	tr_shell_append(script, list);
	g_string_append(script, " >/dev/null && ");
}

/* Leaves metadata empty if no kernel event has a filter. */
static bool fetch_metadata(const struct checker *checker, struct tr_ctf_metadata *metadata,
			   GError **error)
{
	g_autoptr(GString) script = g_string_new(NULL);

	append_declaration(script, checker, TR_LTTNG_TRACEPOINT);
	append_declaration(script, checker, TR_LTTNG_SYSCALL);
	if (!script->len)
		return true;

	g_string_prepend(script,
			 "tr_lttng enable-channel --kernel --subbuf-size=64k check >/dev/null && ");
	g_string_append(script, ":");

	g_autofree char *said =
		tr_session_check(checker->session, script->str, checker->wait, error);
	g_autoptr(GString) bytes = g_string_new(NULL);
	int status = said ? tr_session_run(checker->session, "tr_lttng_dump_metadata", bytes,
					   checker->wait, error) :
			    -1;

	if (status > 0)
		return tr_session_explain(status, bytes->str, error);
	return status == 0 && unpack_metadata(bytes, metadata, error);
}

static char *translate_declared(const struct checker *checker, const char *prefix,
				const struct tr_lttng_event *event, const char *expression,
				GError **error)
{
	g_autofree char *name = g_strconcat(prefix, event->name, NULL);
	g_autoptr(GHashTable) fields = tr_lttng_fields_from_metadata(checker->metadata, name);

	if (!fields) {
		tr_fail(error, TR_ERROR_REFUSED, "LTTng does not describe %s", name);
		return NULL;
	}
	return tr_lttng_filter_new(expression, fields, true, error);
}

/* LTTng has one filter for both halves of a system call, and drops a half that it does not fit. */
static char *translate_syscall(const struct checker *checker, const struct tr_lttng_event *event,
			       const char *expression, const char **dropped, GError **error)
{
	g_autofree char *exit =
		translate_declared(checker, "syscall_exit_", event, expression, NULL);
	char *entry = translate_declared(checker, "syscall_entry_", event, expression,
					 exit ? NULL : error);

	if (!entry || !exit)
		*dropped = entry ? "exits" : "entries";
	return entry ? entry : g_steal_pointer(&exit);
}

/* The fields that all registered events under a user pattern must have are checked one by one. */
static char *translate_user(const struct checker *checker, const struct tr_lttng_event *event,
			    const char *expression, GError **error)
{
	g_autofree char *filter = NULL;

	for (size_t i = 0; i < checker->events->all->len; i++) {
		const struct tr_lttng_event *known = checker->events->all->pdata[i];

		if (!known->fields || !g_pattern_match_simple(event->name, known->name))
			continue;
		g_free(filter);
		filter = tr_lttng_filter_new(expression, known->fields, false, error);
		if (!filter)
			return NULL;
	}
	if (filter)
		return g_steal_pointer(&filter);

	tr_plan_warn(checker->plan,
		     "the fields in the filter for %s cannot be checked before its program runs",
		     event->name);
	return tr_lttng_filter_new(expression, NULL, false, error);
}

/*
 * The client parses a filter before it turns to the daemon. With a session that does not exist,
 * nothing is enabled, and only a bad filter is called invalid: as a "filter" up to LTTng 2.13, and
 * as a "parameter" since.
 */
static bool check_syntax(const struct checker *checker, const char *filter, GError **error)
{
	g_autofree char *option = g_strconcat("--filter=", filter, NULL);
	g_autofree char *script = tr_script_new(
		"tr_lttng_client enable-event --session=\"$TR_LTTNG-none\" --userspace %s any",
		option);
	g_autoptr(GString) output = g_string_new(NULL);

	if (tr_session_run(checker->session, script, output, checker->wait, error) < 0)
		return false;
	if (!strstr(output->str, "Invalid filter") && !strstr(output->str, "Invalid parameter"))
		return true;
	return tr_fail(error, TR_ERROR_REFUSED, "LTTng says \"%.*s\" of\n  %s",
		       (int)strcspn(output->str, "\n"), output->str, filter);
}

static void add_condition(struct tr_lttng_event *event, const char *condition)
{
	g_autofree char *before = event->filter;

	event->filter =
		g_strdup_printf("%s%s(%s)", before ? before : "", before ? " && " : "", condition);
}

static char *translate(const struct checker *checker, const struct tr_lttng_event *event,
		       const char *expression, const char **dropped, GError **error)
{
	if (event->kind == TR_LTTNG_USER)
		return translate_user(checker, event, expression, error);
	if (event->kind == TR_LTTNG_SYSCALL)
		return translate_syscall(checker, event, expression, dropped, error);
	return translate_declared(checker, "", event, expression, error);
}

static bool apply(const struct checker *checker, const struct tr_kernel_filter *filter,
		  GError **error)
{
	const char *dropped = NULL;
	bool used = false;

	for (size_t i = 0; i < checker->events->all->len; i++) {
		struct tr_lttng_event *event = checker->events->all->pdata[i];

		if (!applies(filter, event))
			continue;

		g_autofree char *condition =
			translate(checker, event, filter->expression, &dropped, error);

		if (!condition || (!used && !check_syntax(checker, condition, error))) {
			g_prefix_error(error, "bad filter for %s: ", event->name);
			return false;
		}
		add_condition(event, condition);
		used = true;
	}
	if (dropped)
		tr_plan_warn(
			checker->plan,
			"the %s of %s lack a field of its filter, so LTTng records none of them",
			dropped, filter->event);
	if (used)
		return true;
	tr_fail(error, TR_ERROR_REFUSED,
		"the filter for '%s' names no event that is being recorded", filter->event);
	return tr_remedy(error, "name it in --events, --syscalls or --user-events in the same way");
}

bool tr_lttng_events_filter(tr_lttng_events *events, tr_plan *plan, tr_session *session,
			    const struct tr_wait *wait, GError **error)
{
	struct checker checker = { events, plan, session, wait, NULL };
	struct tr_ctf_metadata metadata = { 0 };
	GArray *filters = plan->request->filters;
	bool good = fetch_metadata(&checker, &metadata, error);

	checker.metadata = metadata.text ? metadata.text->str : "";
	for (size_t i = 0; good && i < filters->len; i++)
		good = apply(&checker, &g_array_index(filters, struct tr_kernel_filter, i), error);
	tr_ctf_metadata_clear(&metadata);
	return good;
}
