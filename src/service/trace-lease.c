#include "base/file.h"
#include "index/index.h"
#include "service/cache.h"
#include "service/context.h"
#include "service/job-trace.h"
#include "trace/machines.h"
#include "trace/packed.h"

#include <inttypes.h>

#define MAX_OPEN_TRACES 4
#define MAX_DERIVED 8

struct open_trace {
	struct tr_trace *trace;
	tr_cache *derived;
};

struct lease {
	tr_trace_lease held;
	struct tr_call *call;
	const char *path;		/* only while opening */
	struct tr_open_options options; /* likewise */
	const tr_job_trace *job;	/* likewise, and only for a running job */
	struct open_trace *open;
	tr_cached *cached; /* NULL when the lease itself owns open */
	GPtrArray *derived;
};

struct derivation {
	const struct lease *lease;
	tr_derive_fn build;
};

tr_cache *tr_trace_cache_new(void)
{
	return tr_cache_new(MAX_OPEN_TRACES);
}

static struct tr_trace *open_source(const struct lease *lease, GError **error)
{
	const struct tr_wait *wait = &lease->call->wait;
	struct tr_snapshot_query query = { .name = lease->path, .options = lease->options };

	if (!lease->job)
		return tr_trace_open_with(lease->path, &lease->options, wait, error);

	query.from_ns = lease->job->from_ns;
	query.to_ns = lease->job->to_ns;
	return tr_live_open_snapshot(lease->job->live, &query, wait, error);
}

static void *open_trace_new(void *data, GError **error)
{
	struct tr_trace *trace = open_source(data, error);
	struct open_trace *open;

	if (!trace)
		return NULL;

	open = g_new0(struct open_trace, 1);
	open->trace = trace;
	open->derived = tr_cache_new(MAX_DERIVED);
	return open;
}

static void open_trace_free(void *data)
{
	struct open_trace *open = data;

	tr_cache_free(open->derived);
	tr_trace_unref(open->trace);
	g_free(open);
}

static void open_cached(struct lease *lease, tr_cache *cache, GError **error)
{
	const struct tr_cache_maker maker = { open_trace_new, open_trace_free, lease };
	const struct tr_context *context = lease->call->context;
	g_autoptr(GString) key = g_string_new(NULL);
	g_autofree char *file = tr_packed_file_new(lease->path);

	g_string_printf(key, "%u %zu %s", lease->options.flags, strlen(lease->path), lease->path);
	for (const char *const *text = lease->options.define_sections; *text; text++)
		g_string_append_printf(key, "\n%zu %s", strlen(*text), *text);
	if (lease->job)
		g_string_append_printf(key, "\n%" PRIu64, lease->job->to_ns);
	else if (!(context && context->keeps_pipes && tr_packed_is_pipe(file)))
		tr_path_append_identity(key, file);
	lease->cached = tr_cache_open(cache, key->str, &maker, &lease->call->wait, error);
	lease->open = lease->cached ? tr_cached_get(lease->cached) : NULL;
}

static void widen(tr_trace_lease *held)
{
	held->trace = tr_trace_count_machines(held->whole) > 1 ?
			      held->whole :
			      tr_trace_get_machine(held->whole, 0);
}

/* Takes the lease. */
static tr_trace_lease *narrow(tr_trace_lease *held, const char *board, GError **error)
{
	unsigned int machine;

	widen(held);
	if (!board)
		return held;
	if (!tr_trace_find_machine(held->whole, board, &machine, error)) {
		tr_trace_lease_free(held);
		return NULL;
	}
	held->trace = tr_trace_get_machine(held->whole, machine);
	return held;
}

static void open_job(struct lease *lease, GError **error)
{
	const char *name = lease->path;

	/* The second turn is for a job that ends just as its snapshot is asked for. */
	for (int turn = 0; turn < 2 && !lease->open; turn++) {
		g_auto(tr_job_trace) found = { 0 };
		g_autoptr(GError) cause = NULL;

		if (!tr_job_trace_find(lease->call, name, &found, error))
			return;

		lease->job = found.live ? &found : NULL;
		lease->path = found.folder ?: name;
		open_cached(lease, lease->call->context->traces, &cause);
		lease->job = NULL;
		if (cause && (turn || !g_error_matches(cause, TR_ERROR, TR_ERROR_NOT_FOUND))) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return;
		}
	}
}

tr_trace_lease *tr_call_open_trace(struct tr_call *call, GError **error)
{
	g_auto(GStrv) definitions = tr_json_get_strv_new(call->params, "define_sections");
	struct lease lease = {
		.call = call,
		.path = tr_json_get_string(call->params, "trace", ""),
		.options.define_sections = (const char *const *)definitions,
		.options.flags =
			tr_json_get_bool(call->params, "partial", false) ? TR_OPEN_PARTIAL : 0,
	};

	call->wait.observer = call->observer;
	if (call->context && call->context->jobs && tr_job_trace_is_meant(lease.path))
		open_job(&lease, error);
	else if (call->context)
		open_cached(&lease, call->context->traces, error);
	else
		lease.open = open_trace_new(&lease, error);
	if (!lease.open)
		return NULL;

	lease.held.whole = lease.open->trace;
	lease.derived = g_ptr_array_new_with_free_func((GDestroyNotify)tr_cached_unref);
	return narrow(g_memdup2(&lease, sizeof(lease)),
		      tr_json_get_string(call->params, "board", NULL), error);
}

void tr_trace_lease_free(tr_trace_lease *held)
{
	struct lease *lease = (struct lease *)held;

	if (!lease)
		return;

	g_ptr_array_unref(lease->derived);
	if (lease->cached)
		tr_cached_unref(lease->cached);
	else
		open_trace_free(lease->open);
	g_free(lease);
}

static void *derive(void *data, GError **error)
{
	const struct derivation *derivation = data;

	return derivation->build(derivation->lease->held.trace, derivation->lease->call, error);
}

void *tr_trace_lease_derive(tr_trace_lease *held, const char *key, tr_derive_fn build,
			    GDestroyNotify destroy, GError **error)
{
	struct lease *lease = (struct lease *)held;
	struct derivation derivation = { lease, build };
	const struct tr_cache_maker maker = { derive, destroy, &derivation };
	g_autofree char *own_key =
		g_strconcat(key, "\n", tr_trace_get_own_board(held->trace), NULL);
	tr_cached *cached =
		tr_cache_open(lease->open->derived, own_key, &maker, &lease->call->wait, error);

	if (!cached)
		return NULL;

	g_ptr_array_add(lease->derived, cached);
	return tr_cached_get(cached);
}

static void *open_index(struct tr_trace *trace, struct tr_call *call, GError **error)
{
	return tr_index_open_machines(trace, &call->wait, error);
}

const struct tr_index *tr_trace_lease_get_index(tr_trace_lease *held, GError **error)
{
	return tr_trace_check_one_machine(held->trace, error) ?
		       tr_trace_lease_get_machines(held, error) :
		       NULL;
}

const struct tr_index *tr_trace_lease_get_machines(tr_trace_lease *held, GError **error)
{
	return tr_trace_lease_derive(held, "index", open_index, (GDestroyNotify)tr_index_close,
				     error);
}

const struct tr_index *tr_trace_lease_get_whole_index(tr_trace_lease *held, const char **board,
						      GError **error)
{
	*board = tr_trace_count_machines(held->whole) > 1 ? tr_trace_get_own_board(held->trace) :
							    NULL;
	widen(held);
	return tr_trace_lease_get_machines(held, error);
}
