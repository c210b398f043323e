#include "record/lttng/outcome.h"

#include "base/file.h"
#include "base/text.h"
#include "record/lttng/mi.h"
#include "record/lttng/settings.h"
#include "trace/user-loss.h"

#define OUT_OF_ROOM "work/out-of-room"
#define SLOWEST_TICK_MS 10000
#define FASTEST_WRITE_BYTES_PER_MS 50000
#define MAX_LISTING_BYTES (16 << 20)

bool tr_lttng_get_room(tr_session *session, uint64_t *bytes, const struct tr_wait *wait,
		       GError **error)
{
	g_autofree char *output = tr_session_check(session, "tr_lttng_room", wait, error);
	guint64 kib;

	if (!output)
		return false;
	*bytes = g_ascii_string_to_unsigned(g_strstrip(output), 10, 0, INT64_MAX / 1024, &kib,
					    NULL) ?
			 kib * 1024 :
			 UINT64_MAX;
	return true;
}

static bool is_snapshot(const struct tr_lttng_settings *settings)
{
	return g_strcmp0(settings->mode, "snapshot") == 0;
}

/* A session writes to the board as it goes. It is ended while what it holds still fits there. */
bool tr_lttng_tick(struct tr_tick *tick, GError **error)
{
	const struct tr_lttng_settings *settings = tick->plan->settings;
	struct tr_lttng_state *state = tick->state;
	uint64_t room;

	if (is_snapshot(settings)) {
		tick->next_ms = SLOWEST_TICK_MS;
		return true;
	}
	if (!tr_lttng_get_room(tick->session, &room, tick->wait, error))
		return false;
	if (room == UINT64_MAX)
		return true;

	int64_t spare = (int64_t)room - settings->total_buffer_bytes;
	int64_t growth = MAX(state->room_bytes - (int64_t)room, 0);

	state->room_bytes = (int64_t)room;
	if (spare > 2 * growth) {
		/* Each look shows in the trace, so they are rare while there is much room. */
		tick->next_ms =
			(int)CLAMP(spare / FASTEST_WRITE_BYTES_PER_MS, 500, SLOWEST_TICK_MS);
		return true;
	}

	g_autofree char *output = tr_session_check(
		tick->session, "mkdir -p \"$TR_OUT/work\"; true >\"$TR_OUT/" OUT_OF_ROOM "\"",
		tick->wait, error);

	tick->done = true;
	return output;
}

static int64_t sum_of(const tr_mi *root, const char *name)
{
	g_autoptr(GPtrArray) counters = tr_mi_find_all(root, name);
	int64_t sum = 0;

	for (size_t i = 0; i < counters->len; i++) {
		const tr_mi *counter = counters->pdata[i];
		guint64 count = g_ascii_strtoull(counter->text->str, NULL, 10);

		sum += (int64_t)MIN(count, (guint64)(INT64_MAX - sum));
	}
	return sum;
}

static bool read_counters(struct tr_draft *draft, GError **error)
{
	struct tr_lttng_settings *settings = draft->settings;
	g_autofree char *path = tr_draft_path_new(draft, TR_LTTNG_LISTING);
	g_autofree char *text = tr_file_read_text(path, MAX_LISTING_BYTES, error);
	g_autoptr(tr_mi) root = text ? tr_mi_parse(text, error) : NULL;

	if (!root)
		return false;
	settings->discarded_events = TR_KNOWN_INT(sum_of(root, "discarded_events"));
	settings->lost_packets = TR_KNOWN_INT(sum_of(root, "lost_packets"));
	return true;
}

/* The job takes any end that a tick asks for as the recording's goal. */
static void note_early_end(struct tr_draft *draft)
{
	tr_manifest *manifest = draft->manifest;

	if (!g_strcmp0(manifest->ended_by, "goal"))
		tr_string_replace(&manifest->ended_by, "stopped");
	if (!g_strcmp0(manifest->status, "complete"))
		tr_string_replace(&manifest->status, "stopped");
	tr_draft_warn(
		draft,
		"the recording was ended early, as the board's scratch folder was nearly full; --scratch chooses another");
}

bool tr_lttng_finish(struct tr_draft *draft, GError **error)
{
	static const char idle[] =
		"LTTng wrote no trace: no program with lttng-ust ran during the recording";

	if (!tr_draft_has(draft, "ctf") && draft->part != draft->parts->parts->pdata[0]) {
		tr_draft_warn(draft, "%s", idle);
		return true;
	}
	if (!tr_draft_has(draft, "ctf")) {
		tr_fail(error, TR_ERROR_RECORD, "%s", idle);
		return tr_remedy(error, "start the program while recording, or give it after --");
	}
	if (tr_draft_has(draft, OUT_OF_ROOM))
		note_early_end(draft);

	/* LTTng's counters for a snapshot include what was overwritten long before it. */
	return is_snapshot(draft->settings) || read_counters(draft, error);
}

/* The trace gives the times; whatever LTTng counted beyond that is added without one. */
static void complete_loss(struct tr_draft *draft)
{
	const struct tr_lttng_settings *settings = draft->settings;
	int64_t discarded = settings->discarded_events.value;
	bool packets = settings->lost_packets.value;
	struct tr_loss *loss = &draft->loss;

	for (size_t i = 0; i < tr_loss_count_details(loss); i++) {
		const struct tr_loss_detail *detail = tr_loss_get_detail(loss, i);

		if (!g_str_equal(detail->cause, "discarded") &&
		    !g_str_equal(detail->cause, TR_USER_CAUSE "discarded"))
			packets = false;
		else if (detail->events > 0)
			discarded -= MIN(detail->events, discarded);
	}
	tr_loss_add(loss, "discarded", TR_LOSS_UNKNOWN, discarded);
	if (packets)
		tr_loss_add(loss, "lost_packets", TR_LOSS_UNKNOWN, TR_LOSS_UNKNOWN);

	if (is_snapshot(draft->settings) && tr_loss_count_details(loss)) {
		loss->lower_bound = true;
		tr_draft_warn(
			draft,
			"a snapshot keeps only the newest events, and its counts of lost ones are lower bounds");
	}
}

static bool has_fired(GHashTable *counts, const GPtrArray *globs)
{
	GHashTableIter each;
	void *name, *count;

	g_hash_table_iter_init(&each, counts);
	while (g_hash_table_iter_next(&each, &name, &count)) {
		for (size_t i = 0; count && i < globs->len; i++) {
			if (g_pattern_match_simple(globs->pdata[i], name))
				return true;
		}
	}
	return false;
}

bool tr_lttng_review(struct tr_draft *draft, GError **error)
{
	const struct tr_lttng_settings *settings = draft->settings;

	complete_loss(draft);
	for (size_t i = 0; settings->expected && i < settings->expected->len; i++) {
		const struct tr_lttng_expected *item =
			&g_array_index(settings->expected, struct tr_lttng_expected, i);

		if (!has_fired(draft->counts, item->globs))
			tr_draft_warn(draft, "'%s' was enabled, but never fired", item->asked);
	}
	return true;
}
