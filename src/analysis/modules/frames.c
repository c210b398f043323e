/* SPDX-License-Identifier: MIT */
/*
 * Android's frames, and the stages of a GPU's work on them. For each frame the compositor writes
 * the time that it was given and the time that it took, and says why it was late. A cookie pairs a
 * start with its end, and a token the expected frame with the actual one.
 */
#include "analysis/modules/sections.h"
#include "trace/jank.h"
#include "trace/marker.h"

#define MAX_OPEN 65536
#define KEPT_TOKENS 4096

enum { TOKEN_ARG, JANK_ARG, MISSED_ARG };

const struct tr_track_type tr_track_type_frame = {
	.name = "frame",
	.title = "Frames",
	.short_title = "Frames",
	.singular = "frame",
	.subject = "Layer",
	.row_title = "frames",
	.table = "frames",
	.reasons = tr_jank_names,
	.args = { { "token", "Token" }, { "jank_type", "Jank type" }, { "missed", "Janky" } },
	.flags = TR_TRACK_LATENCY,
};

const struct tr_track_type tr_track_type_expected_frame = {
	.name = "expected_frame",
	.title = "Expected frames",
	.singular = "frame",
	.subject = "Layer",
	.row_title = "expected frames",
	.table = "expected_frames",
	.args = { { "token", "Token" } },
};

const struct tr_track_type tr_track_type_jank = {
	.name = "jank",
	.title = "Janky frames, by reason",
	.singular = "reason",
	.subject = "Reason",
	.row_title = "jank reasons",
	.table = "jank",
	.reasons = tr_jank_names,
	.args = { { "token", "Token" } },
	.shape = TR_INSTANTS,
	.flags = TR_TRACK_COUNTED,
};

const struct tr_track_type tr_track_type_gpu_stage = {
	.name = "gpu_stage",
	.title = "GPU render stages",
	.short_title = "GPU stages",
	.singular = "stage",
	.subject = "Stage",
	.row_title = "GPU stages",
	.table = "gpu_stages",
	.flags = TR_TRACK_LATENCY | TR_TRACK_SUMS,
};

enum { COOKIE, TOKEN, PID, LAYER, JANK, PRESENT };

struct frames {
	GHashTable *tracks;		/* of the open frames, by cookie */
	uint64_t expected[KEPT_TOKENS]; /* the latest tokens, each mixed with its process */
};

static const char *name_of(struct tr_pass *pass, const struct tr_track_type *type,
			   const struct tr_field *field, const char *otherwise)
{
	return tr_pass_intern(
		pass, type,
		tr_str_of(field->type == TR_FIELD_STRING && *field->s ? field->s : otherwise));
}

static struct tr_slice *begin_frame(struct tr_pass *pass, const struct tr_track_type *type,
				    const struct tr_field *args)
{
	struct frames *frames = pass->state;
	const char *layer = name_of(pass, type, &args[LAYER], TR_DISPLAY_LAYER);
	int32_t pid =
		args[PID].i > 0 && args[PID].i <= INT32_MAX ? (int32_t)args[PID].i : TR_NO_TID;
	const struct tr_track *track = tr_pass_get_track(pass, type, pid, layer);
	struct tr_slice *slice;

	if (!track || !args[COOKIE].name)
		return NULL;
	if (g_hash_table_size(frames->tracks) == MAX_OPEN) {
		tr_pass_note_limit(pass, type);
		return NULL;
	}
	slice = tr_slice_begin(pass, type, args[COOKIE].u,
			       (struct tr_span){ .track = track, .name = layer });
	if (!slice)
		return NULL;
	g_hash_table_insert(frames->tracks, g_memdup2(&args[COOKIE].u, sizeof(uint64_t)),
			    (void *)track);
	slice->args[TOKEN_ARG] = args[TOKEN].i;
	return slice;
}

/* The layers that a process draws at once have one deadline, which each repeats. */
static void on_expected(struct tr_pass *pass, const struct tr_field *args)
{
	uint64_t key = tr_cookie_add(tr_cookie_add(0, args[PID].u), args[TOKEN].u);
	uint64_t *seen = &((struct frames *)pass->state)->expected[key % KEPT_TOKENS];

	if (*seen != key)
		begin_frame(pass, &tr_track_type_expected_frame, args);
	*seen = key;
}

static void on_actual(struct tr_pass *pass, const struct tr_field *args)
{
	/* Older releases give a frame that they dropped no reason. */
	int64_t reasons = (args[JANK].i & INT32_MAX & ~TR_JANK_NONE) |
			  (args[PRESENT].i == TR_PRESENT_DROPPED ? TR_JANK_DROPPED : 0);
	struct tr_slice *slice = begin_frame(pass, &tr_track_type_frame, args);

	if (slice && (reasons || args[JANK].i)) {
		slice->args[JANK_ARG] = reasons ?: TR_JANK_NONE;
		slice->args[MISSED_ARG] = reasons != 0;
	}
}

static void deliver_reasons(struct tr_pass *pass, const struct tr_slice *frame)
{
	const struct tr_track_type *type = &tr_track_type_jank;
	struct tr_span span = tr_pass_get_moment(pass);

	span.thread = frame->span.thread;
	span.track = tr_pass_get_track(pass, type, frame->span.track->pid, frame->span.name);
	span.args = frame->args;
	for (int64_t left = frame->args[JANK_ARG]; span.track && left; left &= left - 1) {
		span.id = left & -left;
		span.name = tr_jank_names[__builtin_ctzll(left)];
		tr_pass_deliver(pass, type, span);
	}
}

static void on_end(struct tr_pass *pass, const struct tr_field *args)
{
	struct frames *frames = pass->state;
	struct tr_slice *slice = tr_slice_find_on(
		pass, g_hash_table_lookup(frames->tracks, &args[COOKIE].u), args[COOKIE].u);

	g_hash_table_remove(frames->tracks, &args[COOKIE].u);
	if (slice && slice->args[MISSED_ARG] == 1)
		deliver_reasons(pass, slice);
	tr_slice_end(pass, slice);
}

enum { NUMBER, QUEUE, STAGE };

static const struct tr_track *get_queue(struct tr_pass *pass, const struct tr_field *args)
{
	const struct tr_track_type *type = &tr_track_type_gpu_stage;

	return tr_pass_get_track(pass, type, TR_NO_TID, name_of(pass, type, &args[QUEUE], "GPU"));
}

static void on_stage(struct tr_pass *pass, const struct tr_field *args)
{
	const struct tr_track_type *type = &tr_track_type_gpu_stage;
	struct tr_span span = { .track = get_queue(pass, args),
				.name = name_of(pass, type, &args[STAGE], "(no name)") };

	if (span.track)
		tr_slice_begin(pass, type, args[NUMBER].u, span);
}

static void on_stage_end(struct tr_pass *pass, const struct tr_field *args)
{
	tr_slice_end(pass, tr_slice_find_on(pass, get_queue(pass, args), args[NUMBER].u));
}

static void start(struct tr_pass *pass)
{
	((struct frames *)pass->state)->tracks =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static void cut(struct tr_pass *pass, int cpu, uint64_t ts_ns)
{
	g_hash_table_remove_all(((struct frames *)pass->state)->tracks);
}

static void clear(struct tr_pass *pass)
{
	g_hash_table_unref(((struct frames *)pass->state)->tracks);
}

#define FIELDS "cookie", "token", "pid", "layer"

const struct tr_module tr_module_frames = {
	.wants =
		(const struct tr_want[]){
			{ "expected_frame_start", { FIELDS }, .handle = on_expected },
			{ "actual_frame_start",
			  { FIELDS, "jank_type", "present_type" },
			  .handle = on_actual },
			{ "frame_timeline:frame_end", { "cookie" }, .handle = on_end },
			{ "gpu_stage_begin", { "number", "queue", "stage" }, .handle = on_stage },
			{ "gpu_stage_end", { "number", "queue" }, .handle = on_stage_end },
			{ 0 },
		},
	.state_size = sizeof(struct frames),
	.start = start,
	.cut = cut,
	.clear = clear,
};
