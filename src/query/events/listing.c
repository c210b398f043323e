#include "query/events/listing.h"

#include "analysis/labels.h"
#include "base/suggest.h"
#include "base/units.h"
#include "trace/machines.h"

#include <fnmatch.h>
#include <inttypes.h>

enum { TYPE_UNSEEN, TYPE_WANTED, TYPE_UNWANTED };

/* A selection's conditions, in the order in which they are tried. */
enum condition { BY_TIME, BY_CPU, BY_TYPE, BY_THREAD, BY_NAME, BY_FILTER, BY_WORDS, ALL_MET };

/* One machine. The tracker would know more of threads, but only from the start of the trace. */
struct source {
	struct tr_trace *trace;
	const char *board;
	struct tr_cursor *cursor;
	struct tr_batch rest;
	GByteArray *types;
	GHashTable *names; /* by tid */
	int32_t running[TR_MAX_CPUS];
};

struct lister {
	struct source *sources, *source; /* all, and that of the event at hand */
	unsigned int n_sources;
	const struct tr_selection *selection;
	struct tr_listing *listing;
	tr_row_fn emit;
	void *data;
	GString *line;
	uint64_t last_ns, at_last_ns; /* of the latest chosen event, and how many had that time */
	uint64_t start_ns;	      /* of the trace; UINT64_MAX until it is known */
	enum condition furthest;      /* that any event has got to */
	bool full, done;
};

void tr_selection_clear(struct tr_selection *selection)
{
	g_strfreev(selection->events);
	g_strfreev(selection->names);
	g_strfreev(selection->words);
	g_clear_pointer(&selection->cpus, g_array_unref);
	g_clear_pointer(&selection->tids, g_array_unref);
	tr_filter_free(selection->filter);
}

void tr_listing_clear(struct tr_listing *listing)
{
	tr_loss_clear(&listing->loss);
	g_free(listing->partial);
	g_free(listing->steps_note);
	g_free(listing->next);
	g_free(listing->why_empty);
}

bool tr_selection_resume(struct tr_selection *selection, const char *position, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(position, "+", 2);
	guint64 from_ns, skip;

	if (g_strv_length(parts) != 2 ||
	    !g_ascii_string_to_unsigned(parts[0], 10, selection->from_ns, UINT64_MAX, &from_ns,
					NULL) ||
	    !g_ascii_string_to_unsigned(parts[1], 10, 0, UINT64_MAX, &skip, NULL)) {
		tr_fail(error, TR_ERROR_USAGE, "'%.40s' is not a cursor of this listing", position);
		return tr_remedy(error, "pass next_cursor unchanged, with the same conditions");
	}

	selection->from_ns = from_ns;
	selection->skip = skip;
	return true;
}

static bool type_matches(const char *glob, const struct tr_event_type *type)
{
	g_autofree char *colon = g_strconcat(type->system, ":", type->name, NULL);
	g_autofree char *slash = g_strconcat(type->system, "/", type->name, NULL);

	return !fnmatch(glob, type->name, 0) || !fnmatch(glob, colon, 0) ||
	       !fnmatch(glob, slash, 0) || g_str_equal(glob, type->system);
}

static bool wants_type(struct lister *lister, const struct tr_event_type *type)
{
	static const uint8_t unseen = TYPE_UNSEEN;
	char **glob = lister->selection->events;

	while (type->index >= lister->source->types->len)
		g_byte_array_append(lister->source->types, &unseen, 1);

	if (lister->source->types->data[type->index] == TYPE_UNSEEN) {
		bool wanted = !*glob;

		for (; *glob; glob++)
			wanted |= type_matches(*glob, type);
		lister->source->types->data[type->index] = wanted ? TYPE_WANTED : TYPE_UNWANTED;
	}
	return lister->source->types->data[type->index] == TYPE_WANTED;
}

static void learn_name(struct lister *lister, int32_t tid, struct tr_str name)
{
	const char *known = g_hash_table_lookup(lister->source->names, GINT_TO_POINTER(tid));
	size_t length = tr_str_len(name);

	if (tid > 0 && length &&
	    (!known || strncmp(known, name.data, length) != 0 || known[length]))
		g_hash_table_insert(lister->source->names, GINT_TO_POINTER(tid),
				    g_strndup(name.data, length));
}

/* Returns the thread that wrote the event. */
static int32_t follow(struct lister *lister, const struct tr_event *event)
{
	if (event->kind == TR_EVENT_SWITCH) {
		learn_name(lister, event->sw.prev_tid, event->sw.prev_name);
		learn_name(lister, event->sw.next_tid, event->sw.next_name);
	} else if (event->kind >= TR_EVENT_WAKING && event->kind <= TR_EVENT_THREAD &&
		   event->kind != TR_EVENT_EXEC) {
		learn_name(lister, event->task.tid, event->task.name);
	}
	return tr_event_follow_cpu(event, lister->source->running);
}

/* The tracer's own table comes first, as in trace-cmd: it is the same from any starting point. */
static const char *name_of(const struct lister *lister, int32_t tid)
{
	const char *name =
		tid == 0 ? "<idle>" : tr_trace_get_thread_name(lister->source->trace, tid);

	if (!name)
		name = g_hash_table_lookup(lister->source->names, GINT_TO_POINTER(tid));
	return name ? name : TR_UNNAMED;
}

static bool contains(const GArray *numbers, int64_t number)
{
	for (size_t i = 0; i < numbers->len; i++)
		if (g_array_index(numbers, int64_t, i) == number)
			return true;
	return false;
}

/* As with the kernel's PID filter, an event about a thread counts as that thread's. */
static bool concerns(const GArray *tids, const struct tr_event_row *row)
{
	const struct tr_event *event = row->event;

	if (event->kind == TR_EVENT_SWITCH && contains(tids, event->sw.next_tid))
		return true;
	if (event->kind >= TR_EVENT_WAKING && event->kind <= TR_EVENT_MIGRATE &&
	    contains(tids, event->task.tid))
		return true;
	return contains(tids, row->tid) || contains(tids, event->pid);
}

static bool is_named(const struct lister *lister, const struct tr_event_row *row)
{
	const char *learnt = g_hash_table_lookup(lister->source->names, GINT_TO_POINTER(row->tid));

	for (char **glob = lister->selection->names; *glob; glob++)
		if (tr_name_matches(*glob, row->thread) ||
		    (learnt && tr_name_matches(*glob, learnt)))
			return true;
	return !*lister->selection->names;
}

static bool has_words(const struct lister *lister, const struct tr_event_row *row)
{
	g_string_printf(lister->line, "%s (%" PRId32 ") %s ", row->thread, row->tid,
			row->event->type->name);
	tr_cursor_append_text(row->cursor, row->event, lister->line);
	for (char **word = lister->selection->words; *word; word++) {
		bool unwanted = (*word)[0] == '-' && (*word)[1];

		if ((strcasestr(lister->line->str, *word + unwanted) != NULL) == unwanted)
			return false;
	}
	return true;
}

static enum condition first_unmet(struct lister *lister, struct tr_event_row *row)
{
	const struct tr_selection *selection = lister->selection;
	const struct tr_event *event = row->event;

	if (tr_event_is_derived(event) || event->ts_ns < selection->from_ns)
		return BY_TIME;
	if (selection->cpus->len && !contains(selection->cpus, event->cpu))
		return BY_CPU;
	if (!wants_type(lister, event->type) ||
	    (selection->user_only && event->kind != TR_EVENT_USER &&
	     event->kind != TR_EVENT_MARKER))
		return BY_TYPE;
	if (selection->tids->len && !concerns(selection->tids, row))
		return BY_THREAD;

	row->thread = name_of(lister, row->tid);
	if (!is_named(lister, row))
		return BY_NAME;
	if (selection->filter &&
	    !tr_filter_matches(selection->filter, row->cursor, event, row->thread))
		return BY_FILTER;
	if (selection->words && *selection->words && !has_words(lister, row))
		return BY_WORDS;
	return ALL_MET;
}

static bool is_chosen(struct lister *lister, struct tr_event_row *row)
{
	enum condition unmet = first_unmet(lister, row);

	lister->furthest = MAX(lister->furthest, unmet);
	return unmet == ALL_MET;
}

/* Silence would pass for "it never happened", where a wrong time or name is likelier. */
static char *why_empty_new(const struct lister *lister)
{
	static const char *const causes[ALL_MET] = {
		[BY_CPU] = "is from those CPUs",
		[BY_TYPE] = "has one of those event names",
		[BY_THREAD] = "is by or about those threads",
		[BY_NAME] = "is by a thread of that name",
		[BY_FILTER] = "meets the filter",
		[BY_WORDS] = "has those words",
	};

	if (lister->furthest == ALL_MET)
		return NULL;
	if (lister->furthest != BY_TIME)
		return g_strdup_printf("none of the events searched %s", causes[lister->furthest]);
	if (lister->start_ns == UINT64_MAX)
		return g_strconcat(
			"the trace holds no events",
			tr_trace_get_info(lister->sources->trace)->has_unread ?
				" of a kind that tracerec reads; `tracerec report` names the others" :
				"",
			NULL);
	return g_strdup_printf(
		"no event lies in that time; times are timestamps, and this trace's start at %s",
		tr_timestamp_text((int64_t)lister->start_ns).s);
}

/* A gap may hide any kind of event, so only its CPU and time can rule it out. */
static bool shows_gap(const struct lister *lister, const struct tr_event *event)
{
	const struct tr_selection *selection = lister->selection;

	return event->kind == TR_EVENT_GAP && !lister->full &&
	       event->gap.end_ns >= selection->from_ns &&
	       (!selection->cpus->len || event->cpu < 0 || contains(selection->cpus, event->cpu));
}

static bool handle(struct lister *lister, const struct tr_event *event, GError **error)
{
	const struct tr_selection *selection = lister->selection;
	struct tr_listing *listing = lister->listing;
	const struct source *source = lister->source;
	struct tr_event_row row = { source->cursor, event,	   follow(lister, event),
				    NULL,	    source->trace, source->board };
	enum tr_row_result result;

	if (!tr_event_is_derived(event))
		lister->start_ns = MIN(lister->start_ns, event->ts_ns);
	lister->done = event->ts_ns > selection->to_ns;
	if (lister->done)
		return true;
	if (shows_gap(lister, event))
		return lister->emit(lister->data, &row, error) != TR_ROW_ERROR;
	if (!is_chosen(lister, &row))
		return true;

	lister->at_last_ns = event->ts_ns == lister->last_ns ? lister->at_last_ns + 1 : 1;
	lister->last_ns = event->ts_ns;
	if (event->ts_ns == selection->from_ns && lister->at_last_ns <= selection->skip)
		return true;

	if (lister->full) {
		listing->next = g_strdup_printf("%" PRIu64 "+%" PRIu64, event->ts_ns,
						lister->at_last_ns - 1);
		lister->done = true;
		return true;
	}

	result = lister->emit(lister->data, &row, error);
	lister->full = ++listing->count == selection->limit || result == TR_ROW_FULL;
	return result != TR_ROW_ERROR;
}

/* Of equal times, the earlier machine's comes first. NULL once all have ended. */
static struct source *find_earliest(const struct lister *lister)
{
	struct source *earliest = NULL;

	for (struct source *source = lister->sources; source < lister->sources + lister->n_sources;
	     source++) {
		if (source->rest.count &&
		    (!earliest || source->rest.events->ts_ns < earliest->rest.events->ts_ns))
			earliest = source;
	}
	return earliest;
}

static bool run(struct lister *lister, GError **error)
{
	while (!lister->done && (lister->source = find_earliest(lister))) {
		struct source *source = lister->source;

		if (!handle(lister, source->rest.events++, error) ||
		    (!--source->rest.count && !lister->done &&
		     !tr_cursor_next(source->cursor, &source->rest, error)))
			return false;
	}
	return true;
}

static bool add_source(struct lister *lister, struct tr_trace *whole, const struct tr_wait *wait,
		       GError **error)
{
	const struct tr_selection *selection = lister->selection;
	struct source *source = &lister->sources[lister->n_sources];
	bool seeks;

	source->trace = tr_trace_get_machine(whole, lister->n_sources);
	source->board = tr_trace_get_board(whole, lister->n_sources++);
	source->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	source->types = g_byte_array_new();
	for (size_t cpu = 0; cpu < TR_MAX_CPUS; cpu++)
		source->running[cpu] = TR_NO_TID;

	/* Choosing by name needs the names that earlier events give. */
	seeks = tr_trace_get_info(source->trace)->seekable && !*selection->names &&
		!(selection->filter && tr_filter_uses_thread(selection->filter));
	if (seeks && selection->from_ns)
		lister->start_ns =
			MIN(lister->start_ns, tr_trace_get_info(source->trace)->start_ns);
	source->cursor = tr_cursor_new(source->trace, seeks ? selection->from_ns : 0, wait, error);
	return source->cursor && tr_cursor_next(source->cursor, &source->rest, error);
}

static void close_source(struct source *source, struct tr_listing *listing)
{
	if (source->cursor) {
		tr_loss_add_board(&listing->loss, source->board,
				  tr_cursor_get_loss(source->cursor));
		listing->partial =
			listing->partial ?: g_strdup(tr_cursor_get_partial(source->cursor));
		listing->steps_note =
			listing->steps_note ?: tr_cursor_steps_note_new(source->cursor);
	}
	tr_cursor_free(source->cursor);
	g_hash_table_unref(source->names);
	g_byte_array_unref(source->types);
}

bool tr_list_events(struct tr_trace *trace, const struct tr_selection *selection, tr_row_fn emit,
		    void *data, struct tr_listing *listing, const struct tr_wait *wait,
		    GError **error)
{
	g_autofree struct source *sources = g_new0(struct source, tr_trace_count_machines(trace));
	g_autoptr(GString) line = g_string_new(NULL);
	struct lister lister = { .sources = sources,
				 .line = line,
				 .selection = selection,
				 .listing = listing,
				 .emit = emit,
				 .data = data,
				 .start_ns = UINT64_MAX };
	bool was_read = true;

	while (was_read && lister.n_sources < tr_trace_count_machines(trace))
		was_read = add_source(&lister, trace, wait, error);
	was_read = was_read && run(&lister, error);
	listing->partial = g_strdup(tr_trace_get_info(trace)->partial);
	for (unsigned int i = 0; i < lister.n_sources; i++)
		close_source(&sources[i], listing);
	if (was_read)
		listing->why_empty = why_empty_new(&lister);
	return was_read;
}

static bool check_event(const struct tr_trace *trace, const char *glob, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	const struct tr_event_type *type;
	g_autofree char *near = NULL;

	for (uint32_t i = 1; (type = tr_trace_get_type(trace, i)); i++) {
		if (type_matches(glob, type))
			return true;
		g_ptr_array_add(names, (void *)type->name);
	}

	near = tr_suggest_new(glob, (const char *const *)names->pdata, names->len);
	return tr_fail(error, TR_ERROR_USAGE, "the trace has no event '%s'%s", glob, near);
}

bool tr_selection_check(const struct tr_selection *selection, const struct tr_trace *trace,
			GError **error)
{
	for (char **glob = selection->events; *glob; glob++)
		if (!check_event(trace, *glob, error))
			return false;
	return !selection->filter || tr_filter_check_fields(selection->filter, error);
}
