/* Gaps say when events were lost and statistics say how many; neither alone is the whole truth. */
#include "trace/internal.h"

#define MAX_DETAILS 4096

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
	size_t count = tr_loss_count_details(gaps);

	if (!gap->count)
		return;

	for (size_t i = count; count >= MAX_DETAILS && i-- > 0;) {
		struct tr_loss_detail *latest = detail_at(gaps, i);

		if (latest->cpu != event->cpu || (latest->events < 0) != (gap->count < 0))
			continue;
		if (gap->count > 0)
			latest->events = add_counts(latest->events, gap->count);
		latest->to_ns = (int64_t)gap->end_ns;
		return;
	}
	tr_loss_add_range(gaps, gap->cause ? gap->cause : "lost", event->cpu, gap->count,
			  (int64_t)event->ts_ns, (int64_t)gap->end_ns);
}

static bool same_cpu(const struct tr_loss_detail *a, const struct tr_loss_detail *b)
{
	return a->cpu == b->cpu || a->cpu == TR_LOSS_UNKNOWN || b->cpu == TR_LOSS_UNKNOWN;
}

/* What the gaps do not explain of one statistic. `spare` is each gap's count not yet used so. */
static int64_t unexplained(const struct tr_loss_detail *stated, const struct tr_loss *gaps,
			   int64_t *spare)
{
	int64_t rest = stated->events;

	for (size_t i = 0; rest && i < tr_loss_count_details(gaps); i++) {
		int64_t used;

		if (!same_cpu(stated, detail_at(gaps, i)) || (rest < 0) != (spare[i] < 0))
			continue;
		if (rest < 0)
			return 0;
		used = MIN(rest, spare[i]);
		rest -= used;
		spare[i] -= used;
	}
	return rest;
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
	struct tr_loss all = { .known = stated->known };

	for (size_t i = 0; i < n_gaps; i++) {
		const struct tr_loss_detail *gap = detail_at(gaps, i);

		spare[i] = gap->events;
		tr_loss_add_range(&all, gap->cause, gap->cpu, gap->events, gap->from_ns,
				  gap->to_ns);
	}

	for (size_t i = 0; i < tr_loss_count_details(stated); i++) {
		const struct tr_loss_detail *total = detail_at(stated, i);

		tr_loss_add_range(&all, total->cause, total->cpu, unexplained(total, gaps, spare),
				  total->from_ns, total->to_ns);
	}

	all.lower_bound = stated->lower_bound;
	for (size_t i = 0; i < n_gaps; i++)
		all.lower_bound |= spare[i] < 0 && !is_counted(detail_at(gaps, i), &all, n_gaps);
	return all;
}
