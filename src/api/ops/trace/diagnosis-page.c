/* SPDX-License-Identifier: MIT */
#include "api/ops/trace/diagnosis-page.h"

#include "api/ops/trace/output.h"
#include "base/json.h"
#include "base/staged.h"
#include "export/html/html.h"

const struct tr_param tr_diagnosis_page_params[] = {
	{ "page", TR_TYPE_STRING, TR_PARAM_WRITES, .metavar = "FILE",
	  .help = "write the web page here (default without --json: NAME.diagnosis.html)" },
	{ "no_page", TR_TYPE_BOOL, TR_PARAM_CLI_ONLY, .help = "write no page" },
	{ 0 },
};

static char *default_path_new(const struct tr_trace *trace)
{
	const char *given = tr_trace_get_name(trace);
	g_autofree char *absolute =
		g_canonicalize_filename(strcmp(given, "-") ? given : "stdin", NULL);
	g_autofree char *name = g_path_get_basename(absolute);

	return g_strconcat(name, ".diagnosis.html", NULL);
}

static bool write_page(const tr_diagnosis *diagnosis, const char *path, const struct tr_wait *wait,
		       GError **error)
{
	g_autoptr(tr_staged) file = tr_output_path_check(path, diagnosis->index->whole, error) ?
					    tr_staged_new(path, 0666, error) :
					    NULL;

	return file &&
	       tr_html_write_diagnosis(diagnosis, tr_staged_get_stream(file), wait, error) &&
	       tr_staged_publish(file, error);
}

json_object *tr_diagnosis_deliver(const tr_diagnosis *diagnosis, const struct tr_call *call,
				  GError **error)
{
	const char *given = tr_json_get_string(call->params, "page", NULL);
	bool is_wanted =
		(given || !call->json) && !tr_json_get_bool(call->params, "no_page", false);
	g_autofree char *path = given ? g_strdup(given) : default_path_new(diagnosis->index->trace);
	g_autoptr(GError) cause = NULL;
	json_object *result;

	if (is_wanted && !write_page(diagnosis, path, &call->wait, &cause)) {
		if (given || !tr_wait_check(&call->wait, NULL)) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return NULL;
		}
		tr_notify(call->observer, TR_NOTICE_WARNING, "no page was written: %s",
			  cause->message);
	}
	result = tr_diagnosis_to_json(diagnosis);
	tr_json_set_string(result, "page", is_wanted && !cause ? path : NULL);
	return result;
}
