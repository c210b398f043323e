/* SPDX-License-Identifier: MIT */
/* Finds what a trace can be judged by, and which of its spans are slow. */
#include "query/diagnose/private.h"

#include "analysis/cycle.h"
#include "analysis/labels.h"
#include "base/suggest.h"
#include "index/spans.h"
#include "trace/machines.h"

#define NORMAL_CASES 32
#define SPANS_BETWEEN_CHECKS 65536
#define MAX_SUGGESTIONS_FROM 2000
/* A slow case is this many times the median, and this many spreads above it. */
#define SLOW_FACTOR 2
#define SLOW_SPREADS 8
/* A real-time thread's wait is this many times its median, and at least that long. */
#define WAIT_FACTOR 10
#define MIN_WAIT_NS TR_MS

struct candidate {
	struct tr_subject subject; /* first, so that one pointer serves for both */
	uint64_t seen, normal_seen;
	int64_t normal_up_to_ns, lost_ns;
};

struct search {
	const tr_index *index; /* of the machine at hand */
	tr_lane_reader *reader;
	const struct tr_diagnose_query *query;
	bool *chosen; /* by actor, if a thread was asked for */
	GHashTable *candidates;
	GPtrArray *all;
	unsigned int cycle_kind;
	unsigned int first_machine, end_machine; /* those that are searched */
};

typedef void (*visit_fn)(struct search *search, struct candidate *candidate,
			 const struct tr_span *span);

bool tr_subject_is_section(const struct tr_subject *subject)
{
	return tr_kind_has(subject->kind, TR_TRACK_MARKED);
}

bool tr_subject_is_cycle(const struct tr_subject *subject)
{
	return tr_kinds[subject->kind] == &tr_track_type_cycle;
}

static guint hash_subject(const void *data)
{
	const struct tr_subject *subject = data;

	return g_direct_hash(subject->name) + subject->thread * 64 + subject->kind;
}

static gboolean same_subject(const void *left, const void *right)
{
	const struct tr_subject *a = left, *b = right;

	return a->kind == b->kind && a->thread == b->thread && a->name == b->name &&
	       a->index == b->index;
}

static void subject_free(void *data)
{
	struct tr_subject *subject = data;

	tr_histogram_clear(&subject->durations);
	g_array_unref(subject->cases);
	g_array_unref(subject->normal);
	g_free(subject);
}

/* The kernel runs these at real-time priority to serve others; they have no deadlines. */
static bool is_housekeeper(const char *name)
{
	return g_str_has_prefix(name, "migration/") || g_str_has_prefix(name, "idle_inject/") ||
	       g_str_has_prefix(name, "watchdog") || g_str_has_prefix(name, "rcu");
}

static bool is_wanted(const struct search *search, const struct tr_span *span)
{
	const struct tr_diagnose_query *query = search->query;
	bool is_section = tr_kind_has(span->kind, TR_TRACK_MARKED);

	if (span->cut || (is_section ? !span->name : !span->thread || !span->thread->tid))
		return false;
	if (query->section)
		return tr_name_matches(query->section, span->name);
	if (query->thread)
		return search->chosen[tr_index_find_actor(search->index, span->thread)];
	if (span->thread && span->thread->owner && !is_section)
		return false;
	return is_section || span->kind == search->cycle_kind || tr_span_get_type(span)->reasons ||
	       (tr_prio_is_realtime(search->index, span->prio) &&
		!is_housekeeper(span->thread->name));
}

static struct candidate *get_candidate(struct search *search, const struct tr_span *span)
{
	bool is_section = tr_kind_has(span->kind, TR_TRACK_MARKED);
	struct tr_subject key = {
		.index = search->index,
		.kind = span->kind,
		.name = is_section ? span->name : span->thread->name,
		.thread = is_section ? TR_NOBODY : tr_index_find_actor(search->index, span->thread),
	};
	struct candidate *found = g_hash_table_lookup(search->candidates, &key);

	if (found)
		return found;
	found = g_new0(struct candidate, 1);
	found->subject = key;
	found->subject.depth = span->depth;
	found->subject.prio = span->prio;
	found->subject.cases = g_array_new(false, false, sizeof(struct tr_case));
	found->subject.normal = g_array_new(false, false, sizeof(struct tr_case));
	g_hash_table_add(search->candidates, found);
	g_ptr_array_add(search->all, found);
	return found;
}

static bool visit_machine(struct search *search, visit_fn visit, const struct tr_wait *wait,
			  GError **error)
{
	uint64_t sections = tr_kinds_with(TR_TRACK_MARKED) & tr_kinds_of_shape(TR_SLICES);
	uint64_t of_threads = TR_BIT(TR_SPAN_WAKEUP) | TR_BIT(search->cycle_kind) |
			      TR_BIT(tr_track_type_get_kind(&tr_track_type_timer_wakeup)) |
			      TR_BIT(tr_track_type_get_kind(&tr_track_type_preempted));
	uint64_t count = 0;

	for (unsigned int kind = 0; tr_kinds[kind]; kind++)
		of_threads |= tr_kinds[kind]->reasons && tr_kind_has(kind, TR_TRACK_LATENCY) ?
				      TR_BIT(kind) :
				      0;
	/* One kind after the other is quicker than merging them. */
	for (uint64_t kinds = sections | (search->query->section ? 0 : of_threads); kinds;
	     kinds &= kinds - 1) {
		g_autoptr(tr_span_scan) scan =
			tr_span_scan_new(search->index, kinds & -kinds, 0, UINT64_MAX);
		const struct tr_span *span;

		while ((span = tr_span_scan_next(scan))) {
			if (++count % SPANS_BETWEEN_CHECKS == 0 && !tr_wait_check(wait, error))
				return false;
			if (is_wanted(search, span))
				visit(search, get_candidate(search, span), span);
		}
	}
	return true;
}

static bool visit_spans(struct search *search, visit_fn visit, const struct tr_wait *wait,
			GError **error)
{
	for (unsigned int i = search->first_machine; i < search->end_machine; i++) {
		search->index = search->index->machines[i];
		if (!visit_machine(search, visit, wait, error))
			return false;
	}
	return true;
}

static void measure(struct search *search, struct candidate *candidate, const struct tr_span *span)
{
	struct tr_subject *subject = &candidate->subject;

	tr_histogram_add(&subject->durations, span->end_ns - span->start_ns, span->end_ns);
	subject->depth = MIN(subject->depth, span->depth);
	subject->is_async |= span->track != NULL;
	if (subject->durations.count <= TR_MIN_SPANS)
		subject->prio = span->prio;
	if (span->kind == search->cycle_kind) {
		subject->period_ns = span->args[TR_CYCLE_PERIOD_NS];
		subject->relative = span->args[TR_CYCLE_RELATIVE] == 1;
	}
}

/* The spread is that of the quicker half, which the slow cases cannot have widened. */
static int64_t get_outlier_limit(const struct tr_subject *subject)
{
	int64_t p50_ns = subject->p50_ns;
	int64_t spread_ns = p50_ns - (int64_t)tr_histogram_percentile(&subject->durations, 250);
	int64_t margin_ns = MIN(spread_ns, INT64_MAX / 4 / SLOW_SPREADS) * SLOW_SPREADS;

	return p50_ns + MAX(MAX(p50_ns * (SLOW_FACTOR - 1), TR_NOTICEABLE_NS), margin_ns);
}

static void set_limit(const struct search *search, struct candidate *candidate)
{
	struct tr_subject *subject = &candidate->subject;
	const struct tr_diagnose_query *query = search->query;
	bool has_deadline =
		tr_prio_is_realtime(subject->index, subject->prio) && !subject->relative;

	subject->p50_ns = (int64_t)tr_histogram_percentile(&subject->durations, 500);
	candidate->normal_up_to_ns = (int64_t)tr_histogram_percentile(&subject->durations, 750);
	if (query->over_ns) {
		subject->over_ns = query->over_ns;
	} else if (tr_subject_is_judged(subject)) {
		subject->over_ns = 0;
	} else if (tr_subject_is_cycle(subject)) {
		subject->over_ns =
			has_deadline || query->thread ?
				subject->period_ns :
				MAX(subject->period_ns, subject->p50_ns + TR_NOTICEABLE_NS);
		subject->over_is_deadline = subject->over_ns == subject->period_ns;
	} else if (tr_subject_is_section(subject)) {
		subject->over_ns = subject->durations.count >= TR_MIN_SPANS ?
					   get_outlier_limit(subject) :
				   query->section || query->thread ? 0 :
								     10 * TR_NOTICEABLE_NS;
	} else if (tr_kinds[subject->kind] == &tr_track_type_preempted ||
		   subject->durations.count < TR_MIN_SPANS) {
		subject->over_ns = TR_NOTICEABLE_NS;
	} else {
		subject->over_ns = CLAMP(MIN(subject->p50_ns, TR_NOTICEABLE_NS) * WAIT_FACTOR,
					 MIN_WAIT_NS, TR_NOTICEABLE_NS);
	}
}

/* A section that passes between threads is explained by the one that ended it. */
static uint32_t get_thread(const struct search *search, const struct tr_span *span)
{
	const struct tr_cpu_lanes *cpu = tr_index_get_cpu(search->index, span->cpu);
	struct tr_interval last;

	if (span->track && cpu && !tr_span_get_type(span)->reasons &&
	    tr_lane_get_at(search->reader, &cpu->tasks, (int64_t)span->end_ns - 1, &last) &&
	    last.activity == TR_ACTIVITY_RUNNING)
		return last.actor;
	return tr_index_find_actor(search->index, span->thread);
}

static int longest_first(const void *left, const void *right)
{
	int64_t a = tr_case_ns(left), b = tr_case_ns(right);

	return (a < b) - (a > b);
}

static int earliest_first(const void *left, const void *right)
{
	const struct tr_case *a = left, *b = right;

	return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

static void keep_longest(GArray *cases)
{
	if (cases->len <= TR_MAX_CASES)
		return;
	g_array_sort(cases, longest_first);
	g_array_set_size(cases, TR_MAX_CASES);
}

static void collect(struct search *search, struct candidate *candidate, const struct tr_span *span)
{
	struct tr_subject *subject = &candidate->subject;
	struct tr_case item = { (int64_t)span->start_ns, (int64_t)span->end_ns,
				.is_first = !candidate->seen++ };
	uint64_t stride = subject->durations.count / NORMAL_CASES + 1;
	bool is_slow = tr_case_ns(&item) > subject->over_ns;

	if (tr_subject_is_judged(subject)) {
		item.reasons = tr_span_get_reasons(span);
		item.layer = span->name;
		is_slow = subject->over_ns ? is_slow : item.reasons;
	}
	if (!is_slow &&
	    (tr_case_ns(&item) > candidate->normal_up_to_ns || candidate->normal_seen++ % stride))
		return;

	item.thread = get_thread(search, span);
	g_array_append_val(is_slow ? subject->cases : subject->normal, item);
	subject->slow_count += is_slow;
	candidate->lost_ns += is_slow ? MIN(tr_case_ns(&item), INT64_MAX - candidate->lost_ns) : 0;
	if (subject->cases->len == 2 * TR_MAX_CASES)
		keep_longest(subject->cases);
}

/* A limit that we chose becomes the highest round number that still parts the same cases. */
static void round_limit(struct tr_subject *subject)
{
	int64_t shortest_ns = INT64_MAX;

	for (unsigned int i = 0; i < subject->cases->len; i++)
		shortest_ns = MIN(shortest_ns,
				  tr_case_ns(&g_array_index(subject->cases, struct tr_case, i)));
	for (int64_t unit = TR_MS * 1000 * 1000; unit; unit /= 10) {
		if ((shortest_ns - 1) / unit * unit >= MAX(subject->over_ns, 1)) {
			subject->over_ns = (shortest_ns - 1) / unit * unit;
			return;
		}
	}
}

static unsigned int get_rank(const struct tr_subject *subject)
{
	enum { ASYNC = UINT16_MAX + 2, CYCLE, TIMER, WAKEUP, PREEMPTION };

	if (tr_subject_is_judged(subject))
		return 0;
	if (tr_subject_is_section(subject))
		return subject->is_async ? ASYNC : subject->depth + 1;
	if (tr_subject_is_cycle(subject))
		return CYCLE;
	if (subject->kind == TR_SPAN_WAKEUP)
		return WAKEUP;
	return tr_kinds[subject->kind] == &tr_track_type_preempted ? PREEMPTION : TIMER;
}

/* Janky frames come first, then what a program marked, and the outer before the inner. */
static int most_telling_first(const void *left, const void *right)
{
	const struct candidate *a = *(void *const *)left, *b = *(void *const *)right;
	unsigned int x = get_rank(&a->subject), y = get_rank(&b->subject);

	if (x != y)
		return x < y ? -1 : 1;
	return (a->lost_ns < b->lost_ns) - (a->lost_ns > b->lost_ns);
}

static bool choose_threads(struct search *search, GError **error)
{
	const char *wanted = search->query->thread;
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autofree char *near = NULL;
	bool found = false;
	guint64 id = 0;

	g_ascii_string_to_unsigned(wanted, 10, 1, INT32_MAX, &id, NULL);
	for (size_t i = 0; i < search->index->n_actors; i++) {
		const struct tr_actor *actor = &search->index->actors[i];

		if (actor->kind != TR_ACTOR_THREAD || actor->machine < search->first_machine ||
		    actor->machine >= search->end_machine)
			continue;
		search->chosen[i] =
			id ? actor->id == (int32_t)id : tr_name_matches(wanted, actor->name);
		found |= search->chosen[i];
		if (names->len < MAX_SUGGESTIONS_FROM)
			g_ptr_array_add(names, (void *)actor->name);
	}
	if (found)
		return true;
	near = tr_suggest_new(wanted, (const char *const *)names->pdata, id ? 0 : names->len);
	tr_fail(error, TR_ERROR_NOT_FOUND, "the trace has no thread '%s'%s", wanted, near);
	return tr_remedy(error, "`tracerec report` lists its threads");
}

static void add_section_names(const tr_index *index, GHashTable *names)
{
	g_autoptr(tr_span_scan) scan = tr_span_scan_new(
		index, tr_kinds_with(TR_TRACK_MARKED) & tr_kinds_of_shape(TR_SLICES), 0,
		UINT64_MAX);
	const struct tr_span *span;

	while (g_hash_table_size(names) < MAX_SUGGESTIONS_FROM &&
	       (span = tr_span_scan_next(scan))) {
		if (span->name && !span->cut)
			g_hash_table_add(names, (void *)span->name);
	}
}

static bool fail_no_section(const struct search *search, GError **error)
{
	g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
	g_autofree void **list = NULL;
	g_autofree char *near = NULL;
	unsigned int count;

	for (unsigned int i = search->first_machine; i < search->end_machine; i++)
		add_section_names(search->index->machines[i], names);
	list = g_hash_table_get_keys_as_array(names, &count);
	near = tr_suggest_new(search->query->section, (const char *const *)list, count);
	tr_fail(error, TR_ERROR_NOT_FOUND, "the trace has no section '%s' that begins and ends%s",
		search->query->section, near);
	return tr_remedy(
		error,
		count ? "`tracerec report` lists its sections" :
			"record the program's markers with --markers, or use --define-section");
}

GPtrArray *tr_subjects_new(const tr_index *index, tr_lane_reader *reader,
			   const struct tr_diagnose_query *query, const struct tr_wait *wait,
			   GError **error)
{
	g_autoptr(GHashTable) candidates = g_hash_table_new(hash_subject, same_subject);
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(subject_free);
	g_autofree bool *chosen = g_new0(bool, index->n_actors);
	struct search search = { index,
				 reader,
				 query,
				 chosen,
				 candidates,
				 all,
				 tr_track_type_get_kind(&tr_track_type_cycle),
				 0,
				 index->n_machines };

	if (query->board) {
		if (!tr_trace_find_machine(index->whole, query->board, &search.first_machine,
					   error))
			return NULL;
		search.end_machine = search.first_machine + 1;
	}
	if ((query->thread && !choose_threads(&search, error)) ||
	    !visit_spans(&search, measure, wait, error) ||
	    (query->section && !all->len && !fail_no_section(&search, error)))
		return NULL;

	for (unsigned int i = 0; i < all->len; i++)
		set_limit(&search, all->pdata[i]);
	if (!visit_spans(&search, collect, wait, error))
		return NULL;

	for (unsigned int i = 0; i < all->len; i++) {
		struct tr_subject *subject = all->pdata[i];

		subject->has_normal =
			subject->normal->len && subject->durations.count >= TR_MIN_SPANS;
		if (subject->cases->len && subject->slow_count <= TR_MAX_CASES && !query->over_ns &&
		    !subject->over_is_deadline && subject->over_ns)
			round_limit(subject);
		keep_longest(subject->cases);
		g_array_sort(subject->cases, earliest_first);
	}
	g_ptr_array_sort(all, most_telling_first);
	return g_steal_pointer(&all);
}
