/* SPDX-License-Identifier: MIT */
#include "web/site.h"

#include "api/remote.h"
#include "base/child.h"
#include "base/registry.h"
#include "export/html/html.h"
#include "rpc/message.h"
#include "service/job-trace.h"
#include "web/http.h"

#define WATCH_MS 100

/* They only read, and name no file but their "trace". */
static const char *const methods[] = { "trace.cpu_usage", "trace.diagnose", "trace.events",
				       "trace.hotspots",  "trace.info",	    "trace.overview",
				       "trace.periodic",  "trace.search",   "trace.slice",
				       "trace.sql",	  "trace.stacks",   "trace.syscalls",
				       "trace.timeline",  "trace.why",	    NULL };

const struct tr_param tr_site_params[] = {
	{ "port", TR_TYPE_INT, .min = 0, .max = UINT16_MAX,
	  .help = "listen on this port of 127.0.0.1 (default: any that is free)" },
	{ "no_open", TR_TYPE_BOOL, .help = "only print the address, and open no browser" },
	{ 0 },
};

void tr_site_copy_param(const struct tr_call *call, const char *name, json_object *to)
{
	if (tr_json_get(call->params, name))
		tr_json_set(to, name, tr_json_copy(tr_json_get(call->params, name)));
}

static const struct tr_op *find_op(const char *method)
{
	for (const struct tr_op *const *op = tr_ops; *op && g_strv_contains(methods, method);
	     op++) {
		if (g_str_equal((*op)->name, method))
			return *op;
	}
	return NULL;
}

/* Whatever an operation comes to take, the page names no other file and runs no program. */
static bool check_powers(const struct tr_op *op, json_object *params, GError **error)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(op->params);

	for (unsigned int i = 0; i < entries->len; i++) {
		const struct tr_param *param = entries->pdata[i];

		if (param->flags &
			    (TR_PARAM_READS | TR_PARAM_WRITES | TR_PARAM_RUNS | TR_PARAM_OWNER) &&
		    !g_str_equal(param->name, "trace") && tr_json_get(params, param->name))
			return tr_fail(error, TR_ERROR_FORBIDDEN, "the viewer may not give '%s'",
				       param->name);
	}
	return true;
}

static bool takes(const struct tr_op *op, const char *name)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(op->params);

	for (unsigned int i = 0; i < entries->len; i++) {
		if (g_str_equal(((const struct tr_param *)entries->pdata[i])->name, name))
			return true;
	}
	return false;
}

static bool is_part_of_job(const struct tr_site *site, const char *name)
{
	return site->job_trace && g_str_has_prefix(name, site->job_trace) &&
	       tr_job_trace_is_meant(name);
}

/* The names are looked at after the check, which accepts them in several spellings. */
static json_object *params_new(const struct tr_site *site, const struct tr_op *op,
			       json_object *given, GError **error)
{
	g_autoptr(json_object) params = tr_remote_check_params(op->params, given, error);
	const char *name = tr_json_get_string(params, "trace", "");
	g_autofree char *part = is_part_of_job(site, name) ? g_strdup(name) : NULL;
	json_object *trace = tr_json_get(site->traces, part ? "main" : name);

	if (!params || !check_powers(op, params, error))
		return NULL;
	if (!trace) {
		tr_fail(error, TR_ERROR_FORBIDDEN, "the viewer was given no trace called '%.80s'",
			name);
		tr_remedy(error, "say \"main\", or \"baseline\" for the trace of --baseline");
		return NULL;
	}

	json_object_object_del(params, "partial");
	json_object_object_del(params, "define_sections");
	json_object_object_foreach(trace, key, value) {
		if (takes(op, key))
			tr_json_set(params, key, tr_json_copy(value));
	}
	if (part)
		tr_json_set_string(params, "trace", part);
	return g_steal_pointer(&params);
}

static json_object *call_method(const struct tr_site *site, const struct tr_message *message,
				const struct tr_wait *wait, GError **error)
{
	struct tr_call call = { .context = site->context,
				.params = tr_json_get(message->body, "params"),
				.wait = *wait };
	const struct tr_op *op = find_op(message->method);
	g_autoptr(json_object) params = NULL;

	if (!op)
		return site->answer ? site->answer(site->data, message->method, &call, error) :
				      NULL;
	call.params = params = params_new(site, op, call.params, error);
	return params ? tr_remote_run(op, &call, error) : NULL;
}

static char *answer(void *site, const char *body, size_t size, const struct tr_wait *wait)
{
	const struct tr_rpc_frame frame = { TR_FRAME_MESSAGE, body, size, false };
	bool is_batch;
	g_autoptr(GPtrArray) messages = tr_messages_parse(&frame, &is_batch);
	const struct tr_message *message = messages->pdata[0];
	g_autoptr(json_object) result = NULL, fault = NULL;
	g_autoptr(GError) error = NULL;

	if (message->kind == TR_MESSAGE_INVALID)
		return tr_rpc_reply_new(message->id, NULL, message->body);
	if (is_batch || message->kind != TR_MESSAGE_REQUEST)
		fault = tr_rpc_fault_printf(TR_RPC_INVALID_REQUEST, "send one request, with an id");
	else
		result = call_method(site, message, wait, &error);

	if (error)
		fault = tr_rpc_fault_new(error);
	else if (!result && !fault)
		fault = tr_rpc_fault_printf(TR_RPC_NO_METHOD, "the viewer has no method '%.80s'",
					    message->method);
	return tr_rpc_reply_new(message->id, result, fault);
}

/* To be freed with free(). */
static char *page_new(const struct tr_site *site, GError **error)
{
	char *page = NULL;
	size_t size;
	FILE *out = open_memstream(&page, &size);
	bool is_written = out && tr_html_write_viewer(site->title, site->settings, out, error);

	if (!out || (fclose(out) && is_written))
		is_written = tr_fail_errno(error, TR_ERROR_FAILED, "cannot hold the page");
	if (!is_written)
		g_clear_pointer(&page, free);
	return page;
}

static void open_browser(tr_http *http, const struct tr_call *call)
{
	static const int fds[] = { TR_CHILD_NULL, TR_CHILD_NULL, TR_CHILD_NULL };
	g_autofree char *address = tr_http_invitation_new(http);
	const struct tr_child child = { (const char *const[]){ "xdg-open", address, NULL },
					.fds = fds, .n_fds = G_N_ELEMENTS(fds) };
	g_autoptr(GError) error = NULL;
	pid_t pid = tr_child_start(&child, TR_ERROR_FAILED, &error);

	if (pid < 0)
		tr_notify(call->observer, TR_NOTICE_WARNING, "open the address yourself: %s",
			  error->message);
	else
		tr_child_release(pid);
}

static void announce(tr_http *http, struct tr_call *call)
{
	g_autofree char *address = tr_http_address_new(http);
	unsigned int port = tr_http_get_port(http);

	fprintf(call->out, "%s\n", address);
	fflush(call->out);
	call->printed = true;
	tr_notify(call->observer, TR_NOTICE_INFO, "serving until Ctrl-C");
	if (!g_getenv("DISPLAY") && !g_getenv("WAYLAND_DISPLAY") && !g_getenv("BROWSER"))
		tr_notify(call->observer, TR_NOTICE_INFO,
			  "from another machine, first run: ssh -N -L %u:127.0.0.1:%u %s", port,
			  port, g_get_host_name());
	else if (!tr_json_get_bool(call->params, "no_open", false))
		open_browser(http, call);
}

bool tr_site_serve(const struct tr_site *site, struct tr_call *call, GError **error)
{
	g_autofree char *page = page_new(site, error);
	const struct tr_http_setup setup = { tr_json_get_int(call->params, "port", 0), page, answer,
					     (void *)site };
	g_autoptr(tr_http) http = page ? tr_http_start(&setup, error) : NULL;
	struct pollfd stop = { tr_cancel_get_fd(call->stop), POLLIN, 0 };

	if (!http)
		return false;

	announce(http, call);
	while (tr_wait_poll(&call->wait, &stop, 1, WATCH_MS, NULL) == 0)
		tr_http_cancel_abandoned(http);
	return true;
}
