/* The life of a service: its clients, what it keeps warm, and how it ends. */
#pragma once

#include "rpc/peer.h"
#include "service/context.h"

/* The options that all services share. */
extern const struct tr_param tr_service_params[];

/*
 * Serves stdio, or the socket at socket_path, until stdin ends or call is stopped (jobs are
 * stopped and kept) or cancelled (so are the jobs). context is filled in for that time.
 */
bool tr_service_run(struct tr_call *call, const char *socket_path,
		    const struct tr_protocol *protocol, void *data, struct tr_context *context,
		    GError **error) TR_MUST_CHECK;
