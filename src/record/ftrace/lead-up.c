/*
 * The lead-up is two stretches that overlap: the older holds all batches that are kept, and the
 * newer begins once that is long enough. When the newer is long enough too, it takes the older's
 * place. Each has a search of its own, which sees just the events that a trace cut to it would
 * have. So a spike that is found is in the trace, and what a search remembers goes with its
 * stretch.
 */
#include "record/ftrace/lead-up.h"

#include "base/units.h"
#include "record/ftrace/drain.h"
#include "record/ftrace/spike.h"

/* How many times its usual least the lead-up may grow, to keep the start of what is still open. */
#define MAX_GROWTH 8
/* A span that is beyond its limit gets so long to end, and is then taken as it is. */
#define GRACE_NS UINT64_C(3000000000)

struct stretch {
	struct tr_spool_start start;
	char *look;
	uint64_t bytes;
	tr_feed *feed; /* these two only with a condition */
	tr_spike_search *search;
};

struct tr_lead_up {
	struct tr_lead_up_terms terms;
	struct stretch *older, *newer;
	bool warned;
};

static void stretch_free(struct stretch *stretch)
{
	if (!stretch)
		return;

	tr_spike_search_free(stretch->search);
	tr_feed_free(stretch->feed);
	g_free(stretch->look);
	g_free(stretch);
}

static struct stretch *stretch_new(uint64_t batch, uint64_t from_ns, const char *look)
{
	struct stretch *stretch = g_new0(struct stretch, 1);

	stretch->start = (struct tr_spool_start){ .batch = batch, .from_ns = from_ns };
	stretch->look = g_strdup(look);
	return stretch;
}

tr_lead_up *tr_lead_up_new(const struct tr_lead_up_terms *terms)
{
	tr_lead_up *lead_up = g_new0(tr_lead_up, 1);

	lead_up->terms = *terms;
	lead_up->older = stretch_new(TR_FIRST_BATCH, 0, "");
	return lead_up;
}

void tr_lead_up_free(tr_lead_up *lead_up)
{
	if (!lead_up)
		return;

	stretch_free(lead_up->older);
	stretch_free(lead_up->newer);
	g_free(lead_up);
}

static bool extend(const struct tr_lead_up_terms *terms, struct stretch *stretch,
		   const tr_round *round, GError **error)
{
	stretch->bytes += round->bytes;
	if (!terms->condition)
		return true;

	if (!stretch->feed) {
		stretch->feed =
			tr_feed_new(terms->header, terms->manifest, stretch->start.from_ns, error);
		if (!stretch->feed)
			return false;
		stretch->search =
			tr_spike_search_new(terms->condition, tr_feed_get_trace(stretch->feed));
	}
	tr_round_feed(round, stretch->feed);
	return tr_spike_search_read(stretch->search, tr_feed_get_cursor(stretch->feed), error);
}

/* Whether a spike could come that only the older stretch would show. */
static bool needs_older(const tr_lead_up *lead_up, const tr_round *round)
{
	const tr_condition *condition = lead_up->terms.condition;
	uint64_t from_ns = lead_up->newer->start.from_ns;

	if (round->complete_ns <= from_ns)
		return true;
	if (!condition)
		return false;
	/* It takes many cycles to see that a thread is periodic. */
	if (tr_kind_has(condition->kind, TR_TRACK_PACED) &&
	    !tr_spike_search_count(lead_up->newer->search))
		return true;
	return tr_spike_search_get_open_ns(lead_up->older->search) < from_ns;
}

static void warn_of_length(tr_lead_up *lead_up)
{
	const tr_condition *condition = lead_up->terms.condition;

	if (condition && !lead_up->warned)
		tr_notify(
			lead_up->terms.observer, TR_NOTICE_WARNING,
			"%s of lead-up %s, so a spike could be missed; check the name, or raise --buffer-size",
			tr_size_text(lead_up->older->bytes).s,
			tr_kind_has(condition->kind, TR_TRACK_PACED) ?
				"show no such periodic thread" :
				"do not hold all of what is being timed");
	lead_up->warned = true;
}

static bool drop_older(tr_lead_up *lead_up, const tr_round *round, GError **error)
{
	struct stretch *newer = g_steal_pointer(&lead_up->newer);

	stretch_free(lead_up->older);
	lead_up->older = newer;
	newer->start.judged_ns = round->complete_ns;
	if (newer->search)
		tr_spike_search_skip(newer->search, round->complete_ns);
	if (!tr_spool_write_start(lead_up->terms.spool->dir, &newer->start, newer->look, error))
		return false;

	tr_spool_remove_batches(lead_up->terms.spool, newer->start.batch);
	return true;
}

bool tr_lead_up_add(tr_lead_up *lead_up, const tr_round *round, GError **error)
{
	const struct tr_lead_up_terms *terms = &lead_up->terms;
	struct stretch *older = lead_up->older;

	if (!lead_up->newer && older->bytes >= terms->bytes)
		lead_up->newer = stretch_new(round->batch, round->look_ns, round->look);
	if (!extend(terms, older, round, error) ||
	    (lead_up->newer && !extend(terms, lead_up->newer, round, error)))
		return false;

	if (older->search)
		tr_spike_search_check_open(older->search, GRACE_NS);
	if (tr_lead_up_has_spike(lead_up) || !lead_up->newer ||
	    lead_up->newer->bytes < terms->bytes)
		return true;
	if (!needs_older(lead_up, round))
		return drop_older(lead_up, round, error);
	if (older->bytes < MAX_GROWTH * terms->bytes ||
	    round->complete_ns <= lead_up->newer->start.from_ns)
		return true;

	if (older->search)
		tr_spike_search_check_open(older->search, 0);
	if (tr_lead_up_has_spike(lead_up))
		return true;
	warn_of_length(lead_up);
	return drop_older(lead_up, round, error);
}

bool tr_lead_up_has_spike(const tr_lead_up *lead_up)
{
	return lead_up->older->search && tr_spike_search_has_found(lead_up->older->search);
}
