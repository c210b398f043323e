/* The tracepoints of lttng-demo. LTTng reads this file several times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER demo
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "board/qemu/addon-lttng-demo.h"

#if !defined(DEMO_TRACEPOINTS) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define DEMO_TRACEPOINTS

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(demo, start,
	LTTNG_UST_TP_ARGS(long, frames),
	LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(long, frames, frames)))

LTTNG_UST_TRACEPOINT_EVENT(demo, frame,
	LTTNG_UST_TP_ARGS(long, number, const char *, kind),
	LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(long, number, number)
			    lttng_ust_field_string(kind, kind)))

LTTNG_UST_TRACEPOINT_EVENT(demo, error,
	LTTNG_UST_TP_ARGS(const char *, message),
	LTTNG_UST_TP_FIELDS(lttng_ust_field_string(message, message)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
