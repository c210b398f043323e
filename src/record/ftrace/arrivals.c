#include "record/ftrace/arrivals.h"

#include "record/ftrace/lead-up.h"
#include "record/ftrace/snapshot.h"

struct tr_arrivals {
	struct tr_arrivals_terms terms;
	tr_spool *spool; /* has no batches: it only reads them */
	tr_rounds *rounds;
	tr_snapshots *snapshots;
	tr_lead_up *lead_up; /* NULL if all is kept */
	char *header;
	bool has_header;
	tr_feed *feed; /* the listener's */
};

tr_arrivals *tr_arrivals_new(const struct tr_arrivals_terms *terms, GError **error)
{
	g_autoptr(tr_arrivals) arrivals = g_new0(tr_arrivals, 1);
	g_autofree char *names_path = g_strconcat(terms->tracefs, "/saved_cmdlines", NULL);
	struct tr_draft draft = tr_draft_of(terms->dir, (tr_manifest *)terms->manifest, NULL);
	tr_spool *spool = tr_spool_open_range(&draft, &(struct tr_spool_range){ 0 }, error);

	if (!spool)
		return NULL;

	arrivals->terms = *terms;
	arrivals->spool = spool;
	arrivals->rounds = tr_rounds_new(spool, terms->cpus, terms->buffer_bytes, names_path);
	arrivals->snapshots =
		tr_snapshots_new(terms->dir, terms->manifest, terms->tracefs, terms->cpus);
	arrivals->header = g_build_filename(spool->dir, "header", NULL);
	if (terms->manifest->until)
		arrivals->lead_up = tr_lead_up_new(&(struct tr_lead_up_terms){
			spool, arrivals->header, terms->manifest, terms->condition,
			terms->buffer_bytes * spool->cpus->len, terms->observer });
	return g_steal_pointer(&arrivals);
}

void tr_arrivals_free(tr_arrivals *arrivals)
{
	if (!arrivals)
		return;

	tr_feed_free(arrivals->feed);
	tr_lead_up_free(arrivals->lead_up);
	tr_snapshots_free(arrivals->snapshots);
	tr_rounds_free(arrivals->rounds);
	tr_spool_free(arrivals->spool);
	g_free(arrivals->header);
	g_free(arrivals);
}

char *tr_arrivals_begin_round(tr_arrivals *arrivals, const char *look)
{
	return tr_rounds_begin(arrivals->rounds, look);
}

/* The first page with events tells the byte order, which the header needs. */
static bool prepare(tr_arrivals *arrivals, GError **error)
{
	const struct tr_arrivals_terms *terms = &arrivals->terms;

	if (arrivals->has_header || !arrivals->spool->layout.order_known)
		return true;

	arrivals->has_header = true;
	if (!tr_snapshots_write_header(arrivals->snapshots, arrivals->spool, arrivals->header,
				       error))
		return false;
	if (terms->listener)
		arrivals->feed = tr_feed_new(arrivals->header, terms->manifest, 0, error);
	return !terms->listener || arrivals->feed;
}

static bool tell_listener(tr_arrivals *arrivals, const tr_round *round, GError **error)
{
	const struct tr_live_listener *listener = arrivals->terms.listener;
	tr_cursor *cursor = arrivals->feed ? tr_feed_get_cursor(arrivals->feed) : NULL;
	struct tr_batch batch;

	if (!cursor)
		return true;

	tr_round_feed(round, arrivals->feed);
	do {
		if (!tr_cursor_next(cursor, &batch, error))
			return false;
		listener->batch(listener->data, tr_feed_get_trace(arrivals->feed), cursor, &batch);
	} while (batch.count);
	return true;
}

bool tr_arrivals_end_round(tr_arrivals *arrivals, struct tr_round_outcome *outcome, GError **error)
{
	g_autoptr(tr_round) round = tr_rounds_end(arrivals->rounds, error);
	tr_lead_up *lead_up = arrivals->lead_up;

	if (!round || !prepare(arrivals, error) || !tell_listener(arrivals, round, error))
		return false;

	tr_snapshots_add(arrivals->snapshots, arrivals->rounds, round);
	if (lead_up && arrivals->has_header && !tr_lead_up_add(lead_up, round, error))
		return false;

	*outcome = (struct tr_round_outcome){
		.hurry = round->hurry,
		.spike = lead_up && tr_lead_up_has_spike(lead_up),
		.complete_ns = round->complete_ns,
		.lost = tr_rounds_count_lost(arrivals->rounds),
	};
	return true;
}

bool tr_arrivals_finish(tr_arrivals *arrivals, GError **error)
{
	for (bool more = arrivals->terms.listener; more;) {
		g_autoptr(tr_round) round = tr_rounds_take_rest(arrivals->rounds, error);

		if (!round || !prepare(arrivals, error) || !tell_listener(arrivals, round, error))
			return false;
		more = round->bytes;
	}
	return true;
}

tr_trace *tr_arrivals_open_snapshot(tr_arrivals *arrivals, const struct tr_snapshot_query *query,
				    const struct tr_wait *wait, GError **error)
{
	return tr_snapshots_open(arrivals->snapshots, query, wait, error);
}
