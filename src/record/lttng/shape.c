#include "record/lttng/shape.h"

#include "base/units.h"
#include "record/lttng/events.h"
#include "record/lttng/outcome.h"

#define DEFAULT_BUFFER_BYTES (4 << 20)
#define DEFAULT_SUBBUFFERS 8
#define MIN_SUBBUFFER_BYTES 4096
#define MIN_DEFAULT_SUBBUFFER_BYTES (16 << 10)

static bool is_power_of_two(uint64_t number)
{
	return number && !(number & (number - 1));
}

/* LTTng would round these up without a word. */
bool tr_lttng_shape_read(const tr_request *request, struct tr_lttng_shape *shape, GError **error)
{
	*shape = (struct tr_lttng_shape){
		.kernel = tr_lttng_wants_kernel(request),
		.user = tr_request_has(request, "user_events"),
		.snapshot = tr_request_has(request, "snapshot"),
		.overwrite =
			tr_request_has(request, "snapshot") || tr_request_has(request, "overwrite"),
		.follows = request->follows,
		.subbuffer_bytes = tr_request_get_bytes(request, "subbuffer_size", 0),
		.subbuffers = tr_request_get_int(request, "subbuffers", DEFAULT_SUBBUFFERS),
	};

	if (shape->snapshot && !request->overwrite)
		return tr_fail(error, TR_ERROR_USAGE,
			       "a snapshot always overwrites its oldest events");
	if (shape->subbuffers < 2 || !is_power_of_two(shape->subbuffers))
		return tr_fail(error, TR_ERROR_USAGE,
			       "--subbuffers must be a power of two, 2 or more");
	if (!tr_request_gives(request, "subbuffer_size"))
		return true;
	if (shape->subbuffer_bytes < MIN_SUBBUFFER_BYTES ||
	    !is_power_of_two(shape->subbuffer_bytes))
		return tr_fail(error, TR_ERROR_USAGE,
			       "--subbuffer-size must be a power of two, 4K or more");
	if (request->buffer_bytes)
		return tr_fail(error, TR_ERROR_USAGE,
			       "give --buffer-size or --subbuffer-size, not both");
	return true;
}

/* Each domain has buffers of its own, with a spare sub-buffer if they are overwritten. */
uint64_t tr_lttng_shape_bytes_per_cpu(const struct tr_lttng_shape *shape)
{
	uint64_t count = (shape->subbuffers + shape->overwrite) * (shape->kernel + shape->user);
	guint64 bytes;

	return g_uint64_checked_mul(&bytes, count, shape->subbuffer_bytes) ? bytes : UINT64_MAX;
}

static bool check_fit(const struct tr_lttng_shape *shape, const struct tr_facts *facts,
		      uint64_t room, GError **error)
{
	if (!tr_facts_check_memory(facts, tr_lttng_shape_bytes_per_cpu(shape), error))
		return false;

	/* A session needs as much again, to be worth starting. */
	uint64_t needed =
		tr_lttng_shape_bytes_per_cpu(shape) * facts->cpus * (shape->snapshot ? 1 : 2);

	if (needed <= room)
		return true;
	tr_fail(error, TR_ERROR_REFUSED, "LTTng needs %s for its trace in %s, which has %s free",
		tr_size_text(needed).s, facts->scratch, tr_size_text(room).s);
	return tr_remedy(error, "choose another folder with --scratch, or smaller buffers");
}

bool tr_lttng_shape_fit(const tr_request *request, struct tr_lttng_shape *shape,
			tr_session *session, const struct tr_wait *wait, GError **error)
{
	const struct tr_facts *facts = tr_session_get_facts(session);
	uint64_t wanted = request->buffer_bytes ? request->buffer_bytes : DEFAULT_BUFFER_BYTES;
	uint64_t room;

	if (!tr_lttng_get_room(session, &room, wait, error))
		return false;

	if (!shape->subbuffer_bytes) {
		shape->subbuffer_bytes = MIN_SUBBUFFER_BYTES;
		while (shape->subbuffer_bytes < wanted / shape->subbuffers)
			shape->subbuffer_bytes *= 2;
		while (!request->buffer_bytes &&
		       shape->subbuffer_bytes > MIN_DEFAULT_SUBBUFFER_BYTES &&
		       !check_fit(shape, facts, room, NULL))
			shape->subbuffer_bytes /= 2;
	}
	return check_fit(shape, facts, room, error);
}
