/* Files the tracker's spans in the tracks of the page's timeline. */
#include "analysis/labels.h"
#include "export/html/page.h"

#include <math.h>

#define MAX_ROWS 40
#define MAX_OVERVIEW_ROWS 8 /* of the kinds whose cases are listed; others have one */
#define MAX_THREADS 1000
#define MAX_SLICES 2000000 /* many events can share one nanosecond, and so one window */
#define BIN_SCALE 10000

#define SLICE_NUMBERS 6

enum place { ON_CPU, ON_THREAD, ON_NAMED };

struct bin {
	uint32_t index;
	int32_t label; /* what fills most of it, by a weighted majority vote */
	int64_t lead_ns;
	uint64_t busy_ns, waiting_ns;
};

/* One row of one track. */
struct track {
	struct tr_html_place place;
	uint64_t written_ns; /* the end of the last slice */
	GString *slices, *args;
	GArray *bins;
};

/* What a slice says besides its time; page/types.js has a table of these. */
struct details {
	int32_t label;
	int64_t thread, number, flag;
};

struct tr_html_tracks {
	struct tr_html_page *page;
	GHashTable *by_key;
	GPtrArray *all;
	GHashTable *labels; /* string numbers, by the address of a span's name or function */
	GArray *weights;    /* uint64_t, by thread: its claim to a place on the page */
	uint64_t bin_ns;
	size_t slices;
	tr_html_graphs *graphs;
	tr_html_cases *cases;
	struct {
		bool is_graph, lists_cases;
		int miss_arg;
		unsigned int args;
	} kinds[TR_MAX_TRACK_TYPES];
};

static void track_free(void *data)
{
	struct track *track = data;

	g_string_free(track->slices, true);
	g_string_free(track->args, true);
	g_array_unref(track->bins);
	g_free(track);
}

tr_html_tracks *tr_html_tracks_new(struct tr_html_page *page)
{
	tr_html_tracks *tracks = g_new0(tr_html_tracks, 1);

	tracks->page = page;
	tracks->by_key = g_hash_table_new(g_int64_hash, g_int64_equal);
	tracks->all = g_ptr_array_new_with_free_func(track_free);
	tracks->labels = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	tracks->weights = g_array_new(false, true, sizeof(uint64_t));
	tracks->bin_ns = tr_html_get_bin_ns(page);
	tracks->graphs = tr_html_graphs_new(page);
	tracks->cases = tr_html_cases_new(page);
	for (unsigned int kind = 0; tr_kinds[kind]; kind++) {
		tracks->kinds[kind].is_graph = tr_html_is_graph(tr_kinds[kind]);
		tracks->kinds[kind].lists_cases = tr_html_lists_cases(tr_kinds[kind]);
		tracks->kinds[kind].miss_arg = tr_html_find_miss_arg(tr_kinds[kind]);
		tracks->kinds[kind].args = tr_track_type_count_args(tr_kinds[kind]);
	}
	return tracks;
}

void tr_html_tracks_free(tr_html_tracks *tracks)
{
	if (!tracks)
		return;
	g_hash_table_unref(tracks->by_key);
	g_ptr_array_unref(tracks->all);
	g_hash_table_unref(tracks->labels);
	g_array_unref(tracks->weights);
	tr_html_graphs_free(tracks->graphs);
	tr_html_cases_free(tracks->cases);
	g_free(tracks);
}

struct tr_html_place tr_html_place_of(const struct tr_span *span)
{
	enum place on = span->track ? ON_NAMED : tr_span_is_of_cpu(span) ? ON_CPU : ON_THREAD;
	uint32_t owner = span->track  ? span->track->index :
			 on == ON_CPU ? (uint32_t)span->cpu :
					span->thread->index;

	return (struct tr_html_place){
		.key = (((int64_t)owner * MAX_ROWS + span->row) * TR_MAX_TRACK_TYPES + span->kind) *
			       4 +
		       on,
		.kind = span->kind,
		.on = on,
		.owner = owner,
		.row = span->row,
		.named = span->track,
		.writer = span->thread ? (int64_t)span->thread->index : -1,
	};
}

static struct track *need_track(tr_html_tracks *tracks, const struct tr_span *span)
{
	struct tr_html_place place = tr_html_place_of(span);
	struct track *track = g_hash_table_lookup(tracks->by_key, &place.key);

	if (track)
		return track;
	track = g_new(struct track, 1);
	*track = (struct track){ .place = place,
				 .written_ns = tracks->page->from_ns,
				 .slices = g_string_new(NULL),
				 .args = g_string_new(NULL),
				 .bins = g_array_new(false, true, sizeof(struct bin)) };
	g_hash_table_insert(tracks->by_key, &track->place.key, track);
	g_ptr_array_add(tracks->all, track);
	return track;
}

static char *made_up_name_new(const struct tr_html_page *page, const struct tr_span *span)
{
	const char *symbol = tr_span_get_name(page->trace, span->kind, span->id, NULL);

	if (tr_kind_has(span->kind, TR_TRACK_BY_THREAD))
		return g_strdup(tr_span_get_type(span)->singular);
	return g_strdup(symbol ? symbol : tr_span_id_text(span->kind, span->id).s);
}

static int32_t label_of(tr_html_tracks *tracks, const struct tr_span *span)
{
	bool named = span->name && *span->name;
	int64_t key = named ? (int64_t)(uintptr_t)span->name :
			      span->id ^ (int64_t)((uint64_t)(span->kind + 1) << 56);
	g_autofree char *made_up = NULL;
	void *number;

	if (g_hash_table_lookup_extended(tracks->labels, &key, NULL, &number))
		return GPOINTER_TO_INT(number);
	if (!named)
		made_up = made_up_name_new(tracks->page, span);
	number = GINT_TO_POINTER(tr_html_add_string(tracks->page, named ? span->name : made_up));
	g_hash_table_insert(tracks->labels, g_memdup2(&key, sizeof(key)), number);
	return GPOINTER_TO_INT(number);
}

static int64_t index_of(const struct tr_thread *thread)
{
	return thread ? (int64_t)thread->index : -1;
}

/* A thread's index, or -2 less the number of a string that names an interrupt; -1 if unknown. */
static int64_t waker_of(struct tr_html_page *page, const struct tr_waker *waker)
{
	const char *softirq = tr_softirq_name(waker->softirq);
	char text[96];

	if (waker->level == TR_IN_TASK)
		return index_of(waker->thread);
	if (waker->level == TR_IN_SOFTIRQ)
		g_snprintf(text, sizeof(text), "softirq %s", softirq ? softirq : "");
	else if (waker->irq_name && *waker->irq_name)
		g_snprintf(text, sizeof(text), "interrupt %s", waker->irq_name);
	else if (waker->irq >= 0)
		g_snprintf(text, sizeof(text), "interrupt %d", waker->irq);
	else
		g_strlcpy(text, "an interrupt", sizeof(text));
	return -2 - tr_html_add_string(page, g_strchomp(text));
}

static void add_to_bins(const tr_html_tracks *tracks, struct track *track, uint64_t from_ns,
			uint64_t to_ns, int32_t label, bool waiting)
{
	for (uint64_t index = from_ns / tracks->bin_ns; index * tracks->bin_ns < to_ns; index++) {
		int64_t ns = (int64_t)(MIN(to_ns, (index + 1) * tracks->bin_ns) -
				       MAX(from_ns, index * tracks->bin_ns));
		GArray *bins = track->bins;
		struct bin *bin;

		if (!bins->len || g_array_index(bins, struct bin, bins->len - 1).index != index)
			g_array_set_size(bins, bins->len + 1);
		bin = &g_array_index(bins, struct bin, bins->len - 1);
		bin->index = index;
		*(waiting ? &bin->waiting_ns : &bin->busy_ns) += ns;
		bin->lead_ns += bin->label == label ? ns : -ns;
		if (bin->lead_ns < 0) {
			bin->label = label;
			bin->lead_ns = -bin->lead_ns;
		}
	}
}

static void add_weight(tr_html_tracks *tracks, uint32_t thread, uint64_t weight)
{
	if (thread >= tracks->weights->len)
		g_array_set_size(tracks->weights, thread + 1);
	g_array_index(tracks->weights, uint64_t, thread) += weight;
}

static struct details details_of(tr_html_tracks *tracks, const struct tr_span *span)
{
	struct details details = { .thread = -1, .flag = span->cut };

	if (span->kind == TR_SPAN_CPU)
		return (struct details){ (int32_t)index_of(span->thread), -1, span->prio,
					 span->state };
	if (span->kind == TR_SPAN_STATE)
		return (struct details){ span->state, -1, span->cpu, -1 };

	details.label = label_of(tracks, span);
	details.number = span->id;
	if (tr_kind_has(span->kind, TR_TRACK_WAITING))
		details.thread = index_of(span->other);
	else if (span->track || tr_kind_has(span->kind, TR_TRACK_OF_CPU))
		details.thread = index_of(span->thread);
	if (tr_kind_has(span->kind, TR_TRACK_RESULT)) {
		details.number = span->ret;
		details.flag |= span->has_ret << 1;
	} else if (tr_kind_has(span->kind, TR_TRACK_ADDRESS)) {
		details.number = 0;
	}
	return details;
}

/* Threads compete for a place on the page by their time on or for a CPU. */
static uint64_t weight_of(const struct tr_span *span, uint64_t ns)
{
	if (span->kind != TR_SPAN_STATE || span->state == TR_STATE_BLOCKED)
		return 1;
	return span->state == TR_STATE_RUNNING || tr_state_is_runnable(span->state) ? ns + 1 : 0;
}

uint64_t tr_html_get_drawn_kinds(void)
{
	uint64_t kinds = 0;

	for (unsigned int kind = 0; tr_kinds[kind]; kind++)
		kinds |= tr_kinds[kind]->row_title ? TR_BIT(kind) : 0;
	return kinds & ~tr_kinds_of_shape(TR_INSTANTS);
}

static void add_args(const tr_html_tracks *tracks, struct track *track, const struct tr_span *span)
{
	if (tracks->kinds[span->kind].args)
		tr_html_append_numbers(track->args, span->args, tracks->kinds[span->kind].args);
	if (tr_kind_has(span->kind, TR_TRACK_SELF_TIME))
		tr_html_append_numbers(track->args,
				       (int64_t[]){ span->cut ? -1 : (int64_t)span->self_ns }, 1);
}

static void add_slice(tr_html_tracks *tracks, const struct tr_span *span, bool missed)
{
	struct tr_html_page *page = tracks->page;
	uint64_t from_ns = MAX(span->start_ns, page->from_ns),
		 to_ns = MIN(span->end_ns, page->to_ns);
	bool waiting = span->kind == TR_SPAN_STATE && tr_state_is_runnable(span->state);
	bool busy = span->kind == TR_SPAN_STATE ? span->state == TR_STATE_RUNNING :
						  span->kind != TR_SPAN_CPU || span->thread->tid;
	struct details details;
	struct track *track;

	if (from_ns > to_ns || span->row >= MAX_ROWS)
		return;

	track = need_track(tracks, span);
	details = details_of(tracks, span);
	details.flag |= missed << 2;
	if (track->place.on == ON_THREAD)
		add_weight(tracks, track->place.owner, weight_of(span, to_ns - from_ns));
	if (!page->whole && (busy || waiting) &&
	    span->row < (tracks->kinds[span->kind].lists_cases ? MAX_OVERVIEW_ROWS : 1))
		add_to_bins(tracks, track, from_ns - page->from_ns, to_ns - page->from_ns,
			    details.label, waiting || missed);
	if (!tr_html_has_detail(page, from_ns, to_ns) || tracks->slices++ >= MAX_SLICES)
		return;

	if (waiting && span->waker) {
		details.thread = waker_of(page, span->waker);
		details.flag = span->waker->cpu;
	}
	/* Only a damaged trace makes the slices of one row overlap. */
	from_ns = MAX(from_ns, track->written_ns);
	to_ns = MAX(to_ns, from_ns);
	tr_html_append_numbers(track->slices,
			       (int64_t[]){ (int64_t)(from_ns - track->written_ns),
					    (int64_t)(to_ns - from_ns), details.label,
					    details.thread, details.number, details.flag },
			       SLICE_NUMBERS);
	add_args(tracks, track, span);
	track->written_ns = to_ns;
}

void tr_html_tracks_add(tr_html_tracks *tracks, const struct tr_span *span)
{
	int miss_arg = tracks->kinds[span->kind].miss_arg;
	bool missed = miss_arg >= 0 && span->args[miss_arg] == 1;

	if (miss_arg >= 0 && tracks->page->deadline_ns)
		missed = !span->cut && span->end_ns - span->start_ns > tracks->page->deadline_ns;
	if (tr_span_is_of_cpu(span) && span->cpu < 0)
		return;
	if (tracks->kinds[span->kind].lists_cases)
		tr_html_cases_add(tracks->cases, span, missed);
	if (tracks->kinds[span->kind].is_graph)
		tr_html_graphs_add(tracks->graphs, span);
	else
		add_slice(tracks, span, missed);
}

static json_object *bins_new(const tr_html_tracks *tracks, const struct track *track)
{
	g_autoptr(GString) list = g_string_new(NULL);
	double scale = BIN_SCALE / (double)tracks->bin_ns;
	uint32_t previous = 0;

	for (unsigned int i = 0; i < track->bins->len; i++) {
		const struct bin *bin = &g_array_index(track->bins, struct bin, i);

		tr_html_append_numbers(list,
				       (int64_t[]){ bin->index - previous,
						    llround((double)bin->busy_ns * scale),
						    MAX(llround((double)bin->waiting_ns * scale),
							!!bin->waiting_ns),
						    bin->label },
				       4);
		previous = bin->index;
	}
	return tr_html_numbers_new(list);
}

static int compare_weights(const void *left, const void *right, void *weights)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	uint64_t of_a = g_array_index((GArray *)weights, uint64_t, a);
	uint64_t of_b = g_array_index((GArray *)weights, uint64_t, b);

	return of_a != of_b ? (of_a > of_b ? -1 : 1) : (a > b) - (a < b);
}

/* Takes the weight from all but the most active threads, and returns how many lost it. */
static unsigned int drop_quiet_threads(GArray *weights)
{
	g_autoptr(GArray) order = g_array_new(false, false, sizeof(uint32_t));

	for (uint32_t i = 0; i < weights->len; i++) {
		if (g_array_index(weights, uint64_t, i))
			g_array_append_val(order, i);
	}
	g_array_sort_with_data(order, compare_weights, weights);
	for (unsigned int i = MAX_THREADS; i < order->len; i++)
		g_array_index(weights, uint64_t, g_array_index(order, uint32_t, i)) = 0;
	return order->len - MIN(order->len, MAX_THREADS);
}

static void add_arg(json_object *args, struct tr_span_arg arg)
{
	json_object *object = tr_json_push_object(args);

	tr_json_set_string(object, "name", arg.name);
	tr_json_set_string(object, "title", arg.title);
}

static void add_types(json_object *types)
{
	static const char *const shapes[] = { [TR_SLICES] = "slices",
					      [TR_LEVELS] = "levels",
					      [TR_COUNTER] = "counter",
					      [TR_INSTANTS] = "instants" };

	for (unsigned int kind = 0; tr_kinds[kind]; kind++) {
		const struct tr_track_type *type = tr_kinds[kind];
		json_object *object = tr_json_set_object(types, type->name);
		json_object *args = tr_json_set_array(object, "args");

		for (unsigned int i = 0; i < tr_track_type_count_args(type); i++)
			add_arg(args, type->args[i]);
		if (type->flags & TR_TRACK_SELF_TIME)
			add_arg(args, (struct tr_span_arg){ "self_ns", "Self" });
		tr_json_set_string(object, "shape", shapes[type->shape]);
		tr_json_set_string(object, "unit", type->unit);
		tr_json_set_bool(object, "deadline", tr_html_find_miss_arg(type) >= 0);
		tr_json_set_string(object, "title", type->short_title ?: type->title);
		tr_json_set_string(object, "singular", type->singular);
		tr_json_set_string(object, "row_title", type->row_title);
		tr_json_set_string(object, "id_title", type->id_title);
		tr_json_set_bool(object, "by_thread", type->flags & TR_TRACK_BY_THREAD);
		tr_json_set_bool(object, "handler", type->flags & TR_TRACK_HANDLER);
		tr_json_set_bool(object, "result", type->flags & TR_TRACK_RESULT);
		tr_json_set_bool(object, "waiting", type->flags & TR_TRACK_WAITING);
		tr_json_set_bool(object, "marked", type->flags & TR_TRACK_MARKED);
	}
}

json_object *tr_html_push_track(json_object *tracks, const struct tr_html_place *place)
{
	static const char *const places[] = { "cpu", "thread", "named" };
	json_object *object = tr_json_push_object(tracks);

	tr_json_set_string(object, "kind", tr_kinds[place->kind]->name);
	tr_json_set_string(object, "place", places[place->on]);
	if (place->named) {
		tr_json_set_string(object, "name", place->named->name);
		tr_json_set_string(object, "unit", place->named->unit);
		tr_json_set_int(object, "pid", place->named->pid);
		tr_json_set_int(object, "cpu", place->named->cpu);
		tr_json_set_int(object, "writer", place->writer);
	}
	tr_json_set_int(object, "owner", place->owner);
	tr_json_set_int(object, "depth", place->row);
	return object;
}

void tr_html_tracks_finish(tr_html_tracks *tracks, json_object *data)
{
	json_object *list = tr_json_set_array(data, "tracks");
	const GArray *weights = tracks->weights;

	add_types(tr_json_set_object(data, "types"));
	tr_json_set_int(data, "threads_left_out", drop_quiet_threads(tracks->weights));
	tr_json_set_int(data, "slices_left_out",
			(int64_t)(tracks->slices - MIN(tracks->slices, MAX_SLICES)));
	tr_json_set_int(data, "values_left_out",
			(int64_t)tr_html_graphs_finish(tracks->graphs, list));
	tr_html_cases_finish(tracks->cases, tr_json_set_array(data, "cases"));
	tr_json_set_int(data, "bin_ns", (int64_t)tracks->bin_ns);
	for (unsigned int i = 0; i < tracks->all->len; i++) {
		const struct track *track = tracks->all->pdata[i];
		json_object *object;

		if ((!track->slices->len && !track->bins->len) ||
		    (track->place.on == ON_THREAD &&
		     (track->place.owner >= weights->len ||
		      !g_array_index(weights, uint64_t, track->place.owner))))
			continue;
		object = tr_html_push_track(list, &track->place);
		tr_json_set(object, "args", tr_html_numbers_new(track->args));
		tr_json_set(object, "slices", tr_html_numbers_new(track->slices));
		tr_json_set(object, "bins", bins_new(tracks, track));
	}
}
