/* SPDX-License-Identifier: MIT */
#include "api/ops/record/boards.h"

#include "api/ops/record/diagnose.h"
#include "board/inventory.h"
#include "record/job/boards.h"
#include "service/context.h"

struct tr_board_set {
	GStrv names;
	size_t count;
	tr_board_lease *leases[TR_MAX_BOARDS];
	struct tr_board_job jobs[TR_MAX_BOARDS];
};

bool tr_call_has_several_boards(const struct tr_call *call)
{
	return tr_json_length(tr_json_get(call->params, "board"));
}

static bool check_names(const tr_board_set *set, const tr_request *request, GError **error)
{
	if (g_strv_length(set->names) > TR_MAX_BOARDS)
		return tr_fail(error, TR_ERROR_USAGE, "one recording takes at most %d boards",
			       TR_MAX_BOARDS);
	if (tr_request_has(request, "live"))
		return tr_fail(error, TR_ERROR_USAGE, "--live shows only one board");
	if (request->persistent) {
		tr_fail(error, TR_ERROR_USAGE, "--persistent takes only one board");
		return tr_remedy(error, "run one 'tracerec record --persistent' for each");
	}

	for (size_t i = 0; set->names[i]; i++) {
		for (size_t earlier = 0; earlier < i; earlier++) {
			if (tr_board_is_same(set->names[earlier], set->names[i]))
				return tr_fail(error, TR_ERROR_USAGE, "the board %s is given twice",
					       set->names[i]);
		}
	}
	return true;
}

static bool connect_to(tr_board_set *set, size_t index, const struct tr_call *call,
		       const tr_request *request, GError **error)
{
	g_autoptr(json_object) params = tr_json_copy(call->params);
	struct tr_call own = *call;

	tr_json_set(params, "board", json_object_new_string(set->names[index]));
	own.params = params;
	set->leases[index] = tr_call_open_board(&own, error);
	if (set->leases[index])
		set->jobs[index].session =
			tr_job_open_session(set->leases[index]->board, request, &call->wait, error);
	return set->jobs[index].session;
}

/* Two addresses of one board, or a container and its host, have one kernel and so one trace. */
static bool check_is_another(const tr_board_set *set, size_t index, GError **error)
{
	const char *boot_id = tr_session_get_facts(set->jobs[index].session)->boot_id;

	for (size_t i = 0; i < index && *boot_id; i++) {
		if (g_str_equal(set->jobs[i].plan->boot_id, boot_id)) {
			tr_fail(error, TR_ERROR_USAGE, "it runs the very kernel that %s does",
				set->names[i]);
			return tr_remedy(error, "give only one of them, which shows both");
		}
	}
	return true;
}

static bool plan_on(tr_board_set *set, size_t index, struct tr_call *call, tr_request *request,
		    GPtrArray *left_out, GError **error)
{
	g_autoptr(GPtrArray) own = g_ptr_array_new_with_free_func(g_free);
	struct tr_board_job *job = &set->jobs[index];

	tr_notify(call->observer, TR_NOTICE_INFO, "board %zu of %zu: %s", index + 1, set->count,
		  set->names[index]);
	if (!connect_to(set, index, call, request, error) || !check_is_another(set, index, error))
		return false;

	job->plan = left_out ?
			    tr_call_diagnostic_plan_new(call, job->session, request, own, error) :
			    tr_plan_new(job->session, request, call->observer, &call->wait, error);
	for (size_t i = 0; i < own->len; i++)
		g_ptr_array_add(left_out, g_strdup_printf("%s: %s", set->names[index],
							  (char *)own->pdata[i]));
	return job->plan;
}

/* A name may be an address with a password in it, which is refused without being repeated. */
static void name_board(const tr_board_set *set, size_t index, GError **error)
{
	if (set->leases[index] || !g_error_matches(*error, TR_ERROR, TR_ERROR_USAGE))
		g_prefix_error(error, "%s: ", set->names[index]);
}

tr_board_set *tr_board_set_new(struct tr_call *call, tr_request *request, GPtrArray *left_out,
			       GError **error)
{
	g_autoptr(tr_board_set) set = g_new0(tr_board_set, 1);

	set->names = tr_json_get_strv_new(call->params, "board");
	if (!check_names(set, request, error))
		return NULL;

	set->count = g_strv_length(set->names);
	for (size_t i = 0; i < set->count; i++) {
		/* Each job runs in a thread, which can share no JSON with another. */
		g_autoptr(tr_request) own =
			i ? tr_boards_request_new(request, error) : tr_request_ref(request);

		if (!own || !plan_on(set, i, call, own, left_out, error)) {
			name_board(set, i, error);
			return NULL;
		}
	}
	return g_steal_pointer(&set);
}

void tr_board_set_disconnect(tr_board_set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		g_clear_pointer(&set->jobs[i].session, tr_session_free);
		g_clear_pointer(&set->leases[i], tr_board_lease_free);
	}
}

void tr_board_set_free(tr_board_set *set)
{
	if (!set)
		return;

	tr_board_set_disconnect(set);
	for (size_t i = 0; i < set->count; i++)
		tr_plan_free(set->jobs[i].plan);
	g_strfreev(set->names);
	g_free(set);
}

const tr_plan *tr_board_set_get_first_plan(const tr_board_set *set)
{
	return set->jobs[0].plan;
}

json_object *tr_board_set_to_json(const tr_board_set *set)
{
	json_object *document = tr_plan_to_json(set->jobs[0].plan);
	json_object *others = tr_json_set_array(document, "other_boards");

	for (size_t i = 1; i < set->count; i++)
		tr_json_push(others, tr_plan_to_json(set->jobs[i].plan));
	return document;
}

tr_manifest *tr_board_set_run(tr_board_set *set, struct tr_call *call,
			      const struct tr_job_options *options, GError **error)
{
	tr_manifest *manifest = NULL;
	bool ok = true;

	for (size_t i = 0; ok && i < set->count; i++) {
		ok = set->jobs[i].session ||
		     connect_to(set, i, call, set->jobs[i].plan->request, error);
		if (!ok)
			name_board(set, i, error);
	}
	if (ok)
		manifest = tr_boards_run(set->jobs, set->count, options, error);
	tr_board_set_disconnect(set);
	return manifest;
}
