/* Gaps say when events were lost and statistics say how many; neither alone is the whole truth. */
#include "trace/internal.h"
#include "trace/user-loss.h"

/* Later gaps are added to the latest of their CPU and cause; after twice as many, of any cause. */
#define MAX_DETAILS ((size_t)4096)

static struct tr_loss_detail *detail_at(const struct tr_loss *loss, size_t index)
{
	return &g_array_index(loss->details, struct tr_loss_detail, index);
}

static int64_t add_counts(int64_t a, int64_t b)
{
	return a > INT64_MAX - b ? INT64_MAX : a + b;
}

void tr_gaps_add(struct tr_loss *gaps, const struct tr_event *event)
{
	const struct tr_gap *gap = &event->gap;
	const char *cause = gap->cause ?: "lost";
	size_t count = tr_loss_count_details(gaps);

	if (!gap->count)
		return;

	for (size_t i = count; count >= MAX_DETAILS && i-- > 0;) {
		struct tr_loss_detail *latest = detail_at(gaps, i);

		if (latest->cpu != event->cpu || (latest->events < 0) != (gap->count < 0) ||
		    (count < 2 * MAX_DETAILS && !g_str_equal(latest->cause, cause)))
			continue;
		if (gap->count > 0)
			latest->events = add_counts(latest->events, gap->count);
		latest->to_ns = (int64_t)gap->end_ns;
		return;
	}
	tr_loss_add_range(gaps, cause, event->cpu, gap->count, (int64_t)event->ts_ns,
			  (int64_t)gap->end_ns);
}

/* LTTng's own totals include what its user-space channels lost. */
static const char *get_plain_cause(const char *cause)
{
	return tr_cause_is_user(cause) ? cause + strlen(TR_USER_CAUSE) : cause;
}

static bool same_cpu(const struct tr_loss_detail *a, const struct tr_loss_detail *b)
{
	return a->cpu == b->cpu || a->cpu == TR_LOSS_UNKNOWN || b->cpu == TR_LOSS_UNKNOWN;
}

static bool has_same_cause(const struct tr_loss_detail *stated, const struct tr_loss_detail *gap)
{
	return g_str_equal(get_plain_cause(stated->cause), get_plain_cause(gap->cause));
}

/*
 * One gap can stand for several of its CPU's counters. But a loss that is of no CPU, such as a
 * recorder that failed or a message of the log, is not what a gap with another cause shows.
 */
static bool may_have_other_cause(const struct tr_loss_detail *stated,
				 const struct tr_loss_detail *gap)
{
	return stated->cpu != TR_LOSS_UNKNOWN || g_str_equal(stated->cause, "lost");
}

/* Takes from each statistic's `rest` what those gaps explain. `spare` is what each gap has left. */
static void explain(const struct tr_loss *stated, int64_t *rest, const struct tr_loss *gaps,
		    int64_t *spare,
		    bool (*fits)(const struct tr_loss_detail *, const struct tr_loss_detail *))
{
	for (size_t n = 0; n < tr_loss_count_details(stated); n++) {
		const struct tr_loss_detail *total = detail_at(stated, n);

		for (size_t i = 0; rest[n] && i < tr_loss_count_details(gaps); i++) {
			int64_t used = MIN(rest[n], spare[i]);

			if (!used || (rest[n] < 0) != (spare[i] < 0) ||
			    !same_cpu(total, detail_at(gaps, i)) ||
			    !fits(total, detail_at(gaps, i)))
				continue;
			rest[n] -= used;
			spare[i] -= MAX(used, 0);
		}
	}
}

/* Whether a gap of unknown size is counted by the statistics, which follow the gaps in `all`. */
static bool is_counted(const struct tr_loss_detail *gap, const struct tr_loss *all, size_t n_gaps)
{
	for (size_t i = n_gaps; i < tr_loss_count_details(all); i++)
		if (gap->cpu == detail_at(all, i)->cpu && detail_at(all, i)->events > 0)
			return !g_str_equal(gap->cause, "damaged");
	return false;
}

struct tr_loss tr_gaps_combine(const struct tr_loss *gaps, const struct tr_loss *stated)
{
	size_t n_gaps = tr_loss_count_details(gaps);
	g_autofree int64_t *spare = g_new0(int64_t, n_gaps + 1);
	g_autofree int64_t *rest = g_new0(int64_t, tr_loss_count_details(stated) + 1);
	struct tr_loss all = { .known = stated->known };

	for (size_t i = 0; i < n_gaps; i++) {
		const struct tr_loss_detail *gap = detail_at(gaps, i);

		spare[i] = gap->events;
		tr_loss_add_range(&all, gap->cause, gap->cpu, gap->events, gap->from_ns,
				  gap->to_ns);
	}

	for (size_t i = 0; i < tr_loss_count_details(stated); i++)
		rest[i] = detail_at(stated, i)->events;
	explain(stated, rest, gaps, spare, has_same_cause);
	explain(stated, rest, gaps, spare, may_have_other_cause);

	for (size_t i = 0; i < tr_loss_count_details(stated); i++) {
		const struct tr_loss_detail *total = detail_at(stated, i);

		tr_loss_add_range(&all, total->cause, total->cpu, rest[i], total->from_ns,
				  total->to_ns);
	}

	all.lower_bound = stated->lower_bound;
	for (size_t i = 0; i < n_gaps; i++)
		all.lower_bound |= spare[i] < 0 && !is_counted(detail_at(gaps, i), &all, n_gaps);
	return all;
}
