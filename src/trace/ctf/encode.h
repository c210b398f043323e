/* In the decoding process: libbabeltrace2's classes and events, written as wire.h says. */
#pragma once

#include "base/json.h"
#include "trace/ctf/wire.h"

#include <babeltrace2/babeltrace.h>

/* Output to descriptor 1. It exits when the parent has gone. */
void tr_ctf_put(struct tr_ctf_record record, const void *data, size_t size);
void tr_ctf_put_event(struct tr_ctf_record record, const bt_event *event);
/* Writes the whole records so far. Safe in a signal handler. */
void tr_ctf_flush(void);

/* Numbers the trace's event classes, which tr_ctf_put_event() needs, and describes the trace. */
json_object *tr_ctf_describe_trace(const bt_trace *trace);

/* The CPU in a packet's context, or -1. */
int tr_ctf_packet_cpu(const bt_packet *packet);
