/* board probe, events and functions. */
#include "api/board-argument.h"
#include "api/op.h"
#include "api/print.h"
#include "base/text.h"
#include "base/units.h"
#include "board/catalog.h"
#include "record/plan/capabilities.h"
#include "service/context.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#define SERVICE_LIMIT 200

static json_object *with_session(struct tr_call *call,
				 json_object *(*look)(struct tr_call *, tr_session *, GError **),
				 GError **error)
{
	g_autoptr(tr_board_lease) lease = tr_call_open_board(call, error);
	g_autoptr(tr_session) session =
		lease ? tr_session_open(lease->board, TR_LINK_TIMEOUT_MS, &call->wait, error) :
			NULL;

	return session ? look(call, session, error) : NULL;
}

static json_object *look_probe(struct tr_call *call, tr_session *session, GError **error)
{
	return tr_capabilities_probe(session, &call->wait, error);
}

static json_object *run_probe(struct tr_call *call, GError **error)
{
	return with_session(call, look_probe, error);
}

static void print_abilities(const struct tr_call *call, const char *title, json_object *rows)
{
	tr_print(call, "\n%s\n", title);
	for (size_t i = 0; i < tr_json_length(rows); i++) {
		json_object *row = tr_json_at(rows, i);
		const char *remedy = tr_json_get_string(row, "remedy", NULL);
		const char *problem = tr_json_get_string(row, "problem", NULL);

		tr_print(call, "  %-16s %s%s%s\n", tr_json_get_string(row, "name", ""),
			 tr_json_get_bool(row, "available", false) ? "yes" : "no",
			 problem ? ": " : "", problem ? problem : "");
		if (remedy)
			tr_print(call, "  %-16s -> %s\n", "", remedy);
	}
}

static void print_probe(const struct tr_call *call, json_object *result)
{
	json_object *board = tr_json_get(result, "board");
	g_auto(GStrv) clocks = tr_json_get_strv_new(result, "clocks");
	g_auto(GStrv) leftovers = tr_json_get_strv_new(result, "leftovers");
	g_autofree char *clock_list = g_strjoinv(" ", clocks);

	tr_print(call, "Board    %s (%s), named %s\n", tr_json_get_string(board, "name", ""),
		 tr_json_get_string(board, "address", ""),
		 tr_json_get_string(board, "hostname", ""));
	tr_print(call, "Kernel   Linux %s, %s, %" PRId64 " CPUs, %s of %s free\n",
		 tr_json_get_string(board, "kernel", ""), tr_json_get_string(board, "arch", ""),
		 tr_json_get_int(board, "cpus", 0),
		 tr_size_text(tr_json_get_int(result, "available_bytes", 0)).s,
		 tr_size_text(tr_json_get_int(result, "memory_bytes", 0)).s);
	tr_print(call, "Access   %s, as %s; scratch folder %s\n",
		 tr_json_get_string(result, "access", ""), tr_json_get_string(result, "user", ""),
		 tr_json_get_string(result, "scratch", ""));
	tr_print(call, "tracefs  %s, %" PRId64 " events\nClocks   %s\n",
		 tr_json_get_string(result, "tracefs",
				    tr_json_get_bool(result, "mounts_tracefs", false) ?
					    "not mounted; tracerec mounts it while it records" :
					    "not mounted"),
		 tr_json_get_int(result, "events", 0), clock_list);
	for (char **path = leftovers; *path; path++)
		tr_print(call, "Kept     %s, for 'tracerec recover' or 'tracerec board clean'\n",
			 *path);
	print_abilities(call, "Recorders", tr_json_get(result, "recorders"));
	print_abilities(call, "Kernel features", tr_json_get(result, "features"));
}

const struct tr_op tr_op_board_probe = {
	.name = "board.probe",
	.command = "board probe",
	.summary = "say what a board can record, and what it lacks",
	.description =
		"Shows the board's kernel, the recorders and kernel features that it has, and what to add to its image for the others. It changes nothing.",
	.examples = "tracerec board probe qemu-arm64\n"
		    "tracerec board probe root@192.0.2.7 --json\n",
	.params =
		(const struct tr_param[]){
			TR_BOARD_ARGUMENT,
			TR_PARAMS_INCLUDE(tr_board_params),
			{ 0 },
		},
	.result_schema = "probe",
	.flags = TR_OP_MCP,
	.run = run_probe,
	.print = print_probe,
};

static const struct tr_param search_params[] = {
	TR_BOARD_ARGUMENT,
	{ .name = "pattern",
	  .flags = TR_PARAM_POSITIONAL,
	  .metavar = "WORD|GLOB",
	  .help = "list only names that hold this word, or match this glob" },
	{ .name = "limit",
	  .type = TR_TYPE_INT,
	  .min = 1,
	  .max = 1000000,
	  .help = "list at most this many (default: all; in a service, 200)" },
	TR_PARAMS_INCLUDE(tr_board_params),
	{ 0 },
};

static bool is_hit(const char *pattern, const char *name)
{
	g_autofree char *word = g_strdelimit(g_strdup(pattern), "/", ':');

	return strcasestr(name, word) || tr_catalog_matches(pattern, name);
}

static json_object *search(const struct tr_call *call, const GPtrArray *names, const char *schema,
			   const char *key)
{
	const char *pattern = tr_json_get_string(call->params, "pattern", "");
	int64_t limit = tr_call_get_limit(call, SERVICE_LIMIT, INT64_MAX);
	json_object *result = tr_json_document_new(schema);
	json_object *found = tr_json_set_array(result, key);
	int64_t total = 0;

	for (size_t i = 0; i < names->len; i++) {
		if (is_hit(pattern, names->pdata[i]) && total++ < limit)
			tr_json_push_string(found, names->pdata[i]);
	}
	tr_json_set_int(result, "total", total);
	if (!total)
		tr_notify(call->observer, TR_NOTICE_INFO, "none of the board's %u %s matches '%s'",
			  names->len, key, pattern);
	return result;
}

static void print_names(const struct tr_call *call, json_object *result)
{
	g_auto(GStrv) names = tr_json_get_strv_new(
		result, tr_json_get(result, "events") ? "events" : "functions");

	for (char **name = names; *name; name++)
		tr_print(call, "%s\n", *name);
}

static json_object *look_events(struct tr_call *call, tr_session *session, GError **error)
{
	const struct tr_facts *facts = tr_session_get_facts(session);

	if (!facts->events->len && !tr_facts_check_tracefs(facts, error))
		return NULL;
	return search(call, facts->events, "board-events/1", "events");
}

static json_object *run_events(struct tr_call *call, GError **error)
{
	return with_session(call, look_events, error);
}

const struct tr_op tr_op_board_events = {
	.name = "board.events",
	.command = "board events",
	.summary = "list or search a board's trace events",
	.description = "Lists the kernel's events as system:name, the form that --events takes.",
	.examples = "tracerec board events qemu-arm64 wake\n"
		    "tracerec board events qemu-arm64 'irq:*_entry'\n",
	.params = search_params,
	.result_schema = "board-events",
	.flags = TR_OP_MCP,
	.run = run_events,
	.print = print_names,
};

static json_object *look_functions(struct tr_call *call, tr_session *session, GError **error)
{
	g_autoptr(GPtrArray) names = tr_facts_check_tracefs(tr_session_get_facts(session), error) ?
					     tr_catalog_functions(session, &call->wait, error) :
					     NULL;

	return names ? search(call, names, "board-functions/1", "functions") : NULL;
}

static json_object *run_functions(struct tr_call *call, GError **error)
{
	return with_session(call, look_functions, error);
}

const struct tr_op tr_op_board_functions = {
	.name = "board.functions",
	.command = "board functions",
	.summary = "list or search the kernel functions that a board can trace",
	.description = "Lists the names that --functions and --graph-roots take.",
	.examples = "tracerec board functions qemu-arm64 'vfs_*'\n",
	.params = search_params,
	.result_schema = "board-functions",
	.run = run_functions,
	.print = print_names,
};
