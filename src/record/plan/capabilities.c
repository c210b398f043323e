#include "record/plan/capabilities.h"

#include "base/json.h"
#include "base/text.h"
#include "record/recorders.h"

static const struct feature {
	const char *name;
	const char *file; /* in tracefs, there exactly when the feature is; probe.sh looks for it */
	const char *options;
} features[] = {
	{ "instances", "instances", "a version of 3.10 or later" },
	{ "functions", "set_ftrace_filter", "CONFIG_FUNCTION_TRACER and CONFIG_DYNAMIC_FTRACE" },
	{ "function_graph", "set_graph_function", "CONFIG_FUNCTION_GRAPH_TRACER" },
	{ "syscalls", "events/syscalls", "CONFIG_FTRACE_SYSCALLS" },
	{ "block_io", "events/block", "CONFIG_BLOCK" },
	{ "stacks", "options/stacktrace", "CONFIG_STACKTRACE" },
	{ "pid_filter", "options/event-fork", "a version of 4.7 or later" },
	{ "wakeup_trigger", "events/sched/sched_switch/hist", "CONFIG_HIST_TRIGGERS" },
};

static void add_recorders(json_object *rows, const struct tr_facts *facts)
{
	g_autoptr(GPtrArray) ranked = tr_recorders_ranked();

	for (size_t i = 0; i < ranked->len; i++) {
		const struct tr_recorder *recorder = ranked->pdata[i];
		g_autoptr(GError) error = NULL;
		g_autofree char *cause = NULL;
		json_object *row;

		if (!recorder->keys)
			continue;
		row = tr_json_push_object(rows);
		tr_json_set_string(row, "name", recorder->name);
		tr_json_set_bool(row, "available",
				 recorder->available(facts, &error) &&
					 tr_recorders_check_basics(facts, &error));
		if (!error)
			continue;
		cause = tr_error_cause_new(error);
		tr_json_set_string(row, "problem", cause);
		tr_json_set_string(row, "remedy", tr_error_get_remedy(error));
	}
}

static void add_persistent_buffer(json_object *rows, const struct tr_facts *facts)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) names = tr_facts_persistent_buffers_new(facts, &error);
	json_object *row = tr_json_push_object(rows);

	tr_json_set_string(row, "name", "persistent");
	tr_json_set_bool(row, "available", names);
	if (!names)
		tr_json_set_string(row, "remedy", tr_error_get_remedy(error));
}

static void add_features(json_object *rows, const struct tr_facts *facts)
{
	/* An account that cannot look into tracefs cannot tell. */
	for (size_t i = 0; facts->events->len && i < G_N_ELEMENTS(features); i++) {
		bool there = tr_strings_contain(facts->tracefs_files, features[i].file);
		g_autofree char *remedy =
			g_strconcat("build the kernel with ", features[i].options, NULL);
		json_object *row = tr_json_push_object(rows);

		tr_json_set_string(row, "name", features[i].name);
		tr_json_set_bool(row, "available", there);
		if (!there)
			tr_json_set_string(row, "remedy", remedy);
	}
	if (facts->events->len)
		add_persistent_buffer(rows, facts);
}

json_object *tr_capabilities_probe(tr_session *session, const struct tr_wait *wait, GError **error)
{
	static const char *const access[] = {
		[TR_ACCESS_NONE] = "none",
		[TR_ACCESS_ROOT] = "root",
		[TR_ACCESS_SUDO] = "sudo",
		[TR_ACCESS_GROUP] = "group",
	};
	const struct tr_facts *facts = tr_session_get_facts(session);
	g_autoptr(json_object) result = tr_json_document_new("probe/1");
	tr_board *board = tr_session_get_board(session);
	g_autoptr(tr_board_identity) identity =
		tr_board_identity_new(facts, tr_board_get_name(board), tr_board_get_address(board));

	tr_json_set(result, "board", tr_mapping_write(&tr_board_identity_mapping, identity));
	tr_json_set_string(result, "user", facts->user);
	tr_json_set_string(result, "access", access[facts->access]);
	tr_json_set_int(result, "memory_bytes", (int64_t)facts->memory_bytes);
	tr_json_set_int(result, "available_bytes", (int64_t)facts->available_bytes);
	tr_json_set_string(result, "tracefs",
			   *facts->tracefs && !facts->mounts_tracefs ? facts->tracefs : NULL);
	tr_json_set_bool(result, "mounts_tracefs", facts->mounts_tracefs);
	tr_json_set_string(result, "scratch", facts->scratch);
	tr_json_set_int(result, "events", facts->events->len);
	tr_json_set(result, "tracers", tr_json_strings_new(facts->tracers));
	tr_json_set(result, "clocks", tr_json_strings_new(facts->clocks));
	tr_json_set(result, "leftovers", tr_json_strings_new(facts->leftovers));
	add_recorders(tr_json_set_array(result, "recorders"), facts);
	add_features(tr_json_set_array(result, "features"), facts);
	return g_steal_pointer(&result);
}
