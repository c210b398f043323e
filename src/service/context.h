/*
 * Boards and traces, as an operation leases them. In a service they outlive the call, in its
 * context; on the command line (call->context is NULL) they are closed with the lease.
 *
 *	g_autoptr(tr_board_lease) lease = tr_call_open_board(call, error);
 *
 *	if (!lease)
 *		return NULL;
 *	return probe(lease->board, &call->wait, error);
 */
#pragma once

#include "base/json.h"
#include "service/call.h"

typedef struct tr_board_lease {
	struct tr_board *board; /* the holder's alone until the lease ends */
} tr_board_lease;

/*
 * Takes "board" and the values of tr_board_params from call->params. A warm connection is checked
 * first. While a new one is being made, call->stop cancels.
 */
tr_board_lease *tr_call_open_board(struct tr_call *call, GError **error) TR_MUST_CHECK;
/* Free the link's channels first. */
void tr_board_lease_free(tr_board_lease *held);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_board_lease, tr_board_lease_free)

/* Closes the service's idle connections to a board, which would count as using it. */
void tr_call_release_board(struct tr_call *call, const char *name);

typedef struct tr_trace_lease {
	struct tr_trace *trace; /* other calls may be reading it too */
	struct tr_trace *whole; /* the same, unless "board" chose one of several */
} tr_trace_lease;

/* From its "trace", "partial", "define_sections" and "board". A changed file is opened afresh. */
tr_trace_lease *tr_call_open_trace(struct tr_call *call, GError **error) TR_MUST_CHECK;
void tr_trace_lease_free(tr_trace_lease *held);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_trace_lease, tr_trace_lease_free)

/* Lent until the lease ends. The first refuses a trace of several machines. */
const struct tr_index *tr_trace_lease_get_index(tr_trace_lease *held, GError **error) TR_MUST_CHECK;
const struct tr_index *tr_trace_lease_get_machines(tr_trace_lease *held,
						   GError **error) TR_MUST_CHECK;
/* To follow waits between boards: undoes the choice of one, and gives its name or NULL. */
const struct tr_index *tr_trace_lease_get_whole_index(tr_trace_lease *held, const char **board,
						      GError **error) TR_MUST_CHECK;

/* The value must not keep call, or its wait, beyond this function. */
typedef void *(*tr_derive_fn)(struct tr_trace *trace, struct tr_call *call, GError **error);

/*
 * Data made from a trace, such as a report, built once for each key and lent until the lease ends.
 * The key must spell out every parameter that build() reads. Threads share the value, so it must
 * not change; of a json_object, hand out only what tr_json_copy() makes.
 */
void *tr_trace_lease_derive(tr_trace_lease *held, const char *key, tr_derive_fn build,
			    GDestroyNotify destroy, GError **error) TR_MUST_CHECK;

/* The rest is for services. */

struct tr_context {
	struct tr_board_pool *boards;
	struct tr_cache *traces;
	struct tr_jobs *jobs;
	const struct tr_limits *limits; /* NULL when the client is the owner */
	bool has_indexes; /* so a report of a range of time may as well read only that */
	bool keeps_pipes; /* a trace from a pipe or "-" is read once, and its client is our user */
};

struct tr_board_pool *tr_board_pool_new(void);
void tr_board_pool_free(struct tr_board_pool *pool);
/* Closes the connections that have been idle too long. May block. */
void tr_board_pool_expire(struct tr_board_pool *pool);

struct tr_cache *tr_trace_cache_new(void);
