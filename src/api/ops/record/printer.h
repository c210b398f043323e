/*
 * Prints a live recording's events. A thread of its own does the writing, so that a slow reader
 * never holds up the job; what does not fit its queue is left out, and a line says so.
 */
#pragma once

#include "record/live.h"
#include "service/call.h"

typedef struct tr_printer tr_printer;

/* Writes to the call's `out`. If that fails, it sets the call's `stop`. */
tr_printer *tr_printer_new(const struct tr_call *call, bool json, GError **error) TR_MUST_CHECK;

const struct tr_live_listener *tr_printer_get_listener(const tr_printer *printer);
/* Passes notices on to the call's observer, which may be as stalled as the events' reader. */
const struct tr_observer *tr_printer_get_observer(const tr_printer *printer);

/* Waits until all is written or the call is cancelled, and frees it. Fails if a write did. */
bool tr_printer_finish(tr_printer *printer, GError **error);
