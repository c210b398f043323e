/* The kind of LTTng session that a request needs, and buffers for it that fit the board. */
#pragma once

#include "record/recorder.h"

struct tr_lttng_shape {
	bool kernel, user;
	bool snapshot;
	bool overwrite;
	bool follows;
	const char *format; /* an option for "create", or nothing */
	uint64_t subbuffer_bytes;
	uint64_t subbuffers;
};

/* From the request alone. */
bool tr_lttng_shape_read(const tr_request *request, struct tr_lttng_shape *shape,
			 GError **error) TR_MUST_CHECK;
/* Chooses the size of the sub-buffers, or checks the given one, against memory and scratch space.
 */
bool tr_lttng_shape_fit(const tr_request *request, struct tr_lttng_shape *shape,
			tr_session *session, const struct tr_wait *wait,
			GError **error) TR_MUST_CHECK;
uint64_t tr_lttng_shape_bytes_per_cpu(const struct tr_lttng_shape *shape);
