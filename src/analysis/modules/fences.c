/* SPDX-License-Identifier: MIT */
/* DMA fences, which stand for a GPU's or a display's work: who waits for one, and how long it
 * takes. */
#include "analysis/module.h"

const struct tr_track_type tr_track_type_fence = {
	.name = "fence",
	.title = "Waiting for fences",
	.short_title = "Fence waits",
	.singular = "wait",
	.cause = "gpu",
	.subject = "Timeline",
	.row_title = "fence waits",
	.prefix = "wait for ",
	.sleep_prefix = "fence ",
	.options = "--events dma_fence",
	.flags = TR_TRACK_LATENCY | TR_TRACK_SUMS | TR_TRACK_WAITING | TR_TRACK_BY_PROCESS,
};

const struct tr_track_type tr_track_type_fence_signal = {
	.name = "fence_signal",
	.title = "Fences, until they are signalled",
	.short_title = "Fences",
	.singular = "fence",
	.subject = "Timeline",
	.row_title = "fences",
	.options = "--events dma_fence",
	.flags = TR_TRACK_LATENCY | TR_TRACK_BY_PROCESS,
};

enum { CONTEXT, SEQNO, DRIVER, TIMELINE };

struct fences {
	/* By context, as some drivers give a signalled fence another timeline name. */
	GHashTable *tracks;
};

static uint64_t key_of(const struct tr_field *args)
{
	return args[CONTEXT].u << 32 | (uint32_t)args[SEQNO].u;
}

static const char *name_of(struct tr_pass *pass, const struct tr_track_type *type,
			   const struct tr_field *args)
{
	const char *driver = args[DRIVER].type == TR_FIELD_STRING ? args[DRIVER].s : "";
	const char *timeline = args[TIMELINE].type == TR_FIELD_STRING ? args[TIMELINE].s : "";
	char name[256];

	g_snprintf(name, sizeof(name), "%s%s%s", driver, *driver && *timeline ? "/" : "", timeline);
	return tr_pass_intern(pass, type, tr_str_of(*name ? name : "unnamed"));
}

static void on_wait(struct tr_pass *pass, const struct tr_field *args)
{
	const struct tr_track_type *type = &tr_track_type_fence;

	/* A driver's own fence can wait for others inside it. */
	tr_slice_drop(pass, tr_slice_find(pass, type, pass->thread, key_of(args)));
	tr_slice_begin(pass, type, key_of(args),
		       (struct tr_span){ .name = name_of(pass, type, args) });
}

static void on_wait_end(struct tr_pass *pass, const struct tr_field *args)
{
	tr_slice_end(pass, tr_slice_find(pass, &tr_track_type_fence, pass->thread, key_of(args)));
}

static struct tr_slice *find_pending(struct tr_pass *pass, const struct tr_field *args)
{
	const struct fences *fences = pass->state;

	return tr_slice_find_on(
		pass, g_hash_table_lookup(fences->tracks, GUINT_TO_POINTER(args[CONTEXT].u)),
		key_of(args));
}

static void on_init(struct tr_pass *pass, const struct tr_field *args)
{
	const struct tr_track_type *type = &tr_track_type_fence_signal;
	const struct fences *fences = pass->state;
	void *context = GUINT_TO_POINTER(args[CONTEXT].u);
	const struct tr_track *track = g_hash_table_lookup(fences->tracks, context);

	if (!track) {
		track = tr_pass_get_track(pass, type, TR_NO_TID, name_of(pass, type, args));
		if (!track)
			return;
		/* Some drivers make a context for each fence. Those still pending are given up. */
		if (g_hash_table_size(fences->tracks) == 16 * TR_MAX_TRACKS) {
			tr_pass_note_limit(pass, type);
			g_hash_table_remove_all(fences->tracks);
		}
		g_hash_table_insert(fences->tracks, context, (void *)track);
	}
	tr_slice_begin(pass, type, key_of(args),
		       (struct tr_span){ .track = track, .name = track->name });
}

/* Only some drivers report that the work has gone to the hardware. */
static void on_emit(struct tr_pass *pass, const struct tr_field *args)
{
	if (!find_pending(pass, args))
		on_init(pass, args);
}

static void on_signal(struct tr_pass *pass, const struct tr_field *args)
{
	tr_slice_end(pass, find_pending(pass, args));
}

static void on_destroy(struct tr_pass *pass, const struct tr_field *args)
{
	tr_slice_drop(pass, find_pending(pass, args));
}

static void start(struct tr_pass *pass)
{
	((struct fences *)pass->state)->tracks = g_hash_table_new(NULL, NULL);
}

static void clear(struct tr_pass *pass)
{
	g_hash_table_unref(((struct fences *)pass->state)->tracks);
}

#define FIELDS "context", "seqno", "driver", "timeline"

const struct tr_module tr_module_fences = {
	.wants =
		(const struct tr_want[]){
			{ "dma_fence_wait_start", { FIELDS }, .handle = on_wait },
			{ "dma_fence_wait_end", { FIELDS }, .handle = on_wait_end },
			{ "dma_fence_init", { FIELDS }, .handle = on_init },
			{ "dma_fence_emit", { FIELDS }, .handle = on_emit },
			{ "dma_fence_signaled", { FIELDS }, .handle = on_signal },
			{ "dma_fence_destroy", { FIELDS }, .handle = on_destroy },
			/* Before Linux 4.10. */
			{ "fence_wait_start", { FIELDS }, .handle = on_wait },
			{ "fence_wait_end", { FIELDS }, .handle = on_wait_end },
			{ "fence_init", { FIELDS }, .handle = on_init },
			{ "fence_emit", { FIELDS }, .handle = on_emit },
			{ "fence_signaled", { FIELDS }, .handle = on_signal },
			{ "fence_destroy", { FIELDS }, .handle = on_destroy },
			{ 0 },
		},
	.state_size = sizeof(struct fences),
	.start = start,
	.clear = clear,
};
