/* SPDX-License-Identifier: MIT */
/* A timeline in text, for a kind whose slices follow each other, such as the levels of a boot. */
#include "export/report/page.h"

#define BAR_COLUMNS 28

struct step {
	const char *name;
	int64_t start_ns, length_ns;
	char bar[BAR_COLUMNS + 1];
};

static void bar_text(GString *out, const void *step)
{
	g_string_append(out, ((const struct step *)step)->bar);
}

static int by_start(const void *left, const void *right)
{
	const struct step *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static void draw(struct step *step, int64_t from_ns, int64_t to_ns)
{
	double scale = BAR_COLUMNS / (double)MAX(to_ns - from_ns, 1);
	int first = MIN((int)((double)(step->start_ns - from_ns) * scale), BAR_COLUMNS - 1);
	int end = (int)((double)(step->start_ns + step->length_ns - from_ns) * scale + 0.5);

	for (int i = 0; i < BAR_COLUMNS; i++)
		step->bar[i] = i >= first && i < end ? '#' : i == first ? ':' : '.';
}

bool tr_page_add_sequence(struct tr_page *page, const struct tr_track_type *kind,
			  const GPtrArray *latencies)
{
	const struct tr_column columns[] = {
		{ kind->subject, 0, TR_SHOW(TEXT, step, name) },
		{ "Start", 1, TR_SHOW(TIME, step, start_ns) },
		{ "Length", 0, TR_SHOW(DURATION, step, length_ns) },
		{ "Timeline", 2, TR_MAKE(TEXT, bar_text) },
		{ 0 },
	};
	g_autoptr(GPtrArray) steps = g_ptr_array_new_with_free_func(g_free);
	int64_t from_ns = INT64_MAX, to_ns = 0;
	struct tr_page all = *page;

	for (size_t i = 0; i < latencies->len; i++) {
		const struct tr_report_latency *row = latencies->pdata[i];
		struct step step = { .name = row->name,
				     .start_ns = row->max_at_ns - row->max_ns,
				     .length_ns = row->max_ns };

		if (row->count != 1)
			return false;
		from_ns = MIN(from_ns, step.start_ns);
		to_ns = MAX(to_ns, row->max_at_ns);
		g_ptr_array_add(steps, g_memdup2(&step, sizeof(step)));
	}
	g_ptr_array_sort(steps, by_start);
	for (size_t i = 0; i < steps->len; i++)
		draw(steps->pdata[i], from_ns, to_ns);
	all.style.top = 0;
	tr_page_table(&all, kind->title, columns, steps);
	return true;
}
