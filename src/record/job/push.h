/* Copying the files of --push into the folder of a job that waits for them. */
#pragma once

#include "record/deliver/remote.h"

/* Ends early once stop is set. The job then checks what has arrived against the plan's hashes. */
bool tr_push_send(tr_remote *remote, const tr_request *request, const char *id, tr_cancel *stop,
		  const struct tr_observer *observer, const struct tr_wait *wait,
		  GError **error) TR_MUST_CHECK;
