/* The two passes of the Perfetto export. */
#include "export/perfetto/writer.h"

#include "trace/machines.h"

/* Each machine numbers its tracks and flows from its own number, shifted by this. */
#define MACHINE_ID_SHIFT 40

/* The events that can tell a thread's priority. */
#define PRIORITY_EVENTS                                                                      \
	(TR_BIT(TR_EVENT_SWITCH) | TR_BIT(TR_EVENT_WAKING) | TR_BIT(TR_EVENT_WAKEUP) |       \
	 TR_BIT(TR_EVENT_WAKEUP_NEW) | TR_BIT(TR_EVENT_PRIORITY) | TR_BIT(TR_EVENT_THREAD) | \
	 TR_BIT(TR_EVENT_EXEC))

/* The first pass finds whose priority varies, and the second writes theirs. */
static void note_priority(struct tr_pfw *w, int32_t tid, uint64_t ts_ns)
{
	const struct tr_thread *thread = tr_threads_find(tr_tracker_get_threads(w->tracker), tid);
	struct tr_pfw_mark mark = { .type = PF_COUNTER };
	struct tr_pfw_thread *state;

	if (!thread || !tid || thread->prio == TR_NO_PRIO)
		return;
	state = tr_pfw_thread(w, thread);
	if (state->has_prio && state->prio == thread->prio)
		return;
	state->prio_varies |= state->has_prio;
	state->has_prio = true;
	state->prio = thread->prio;
	if (!w->known || !state->prio_varies)
		return;

	/* At the time of the fork itself, Perfetto does not have the thread yet. */
	mark.ts_ns = thread->born_ns ? MAX(ts_ns, thread->born_ns + 1) : ts_ns;
	mark.track = tr_pfw_priority_track(w, thread, mark.ts_ns);
	mark.value = thread->prio;
	tr_pfw_write_mark(w, &mark);
}

static void note_priorities(struct tr_pfw *w, const struct tr_event *event)
{
	if (event->kind == TR_EVENT_SWITCH) {
		note_priority(w, event->sw.prev_tid, event->ts_ns);
		note_priority(w, event->sw.next_tid, event->ts_ns);
	} else {
		note_priority(w, event->task.tid, event->ts_ns);
	}
}

static void learn_event(void *data, struct tr_cursor *cursor, const struct tr_event *event,
			const struct tr_thread *thread)
{
	struct tr_pfw *w = data;
	const struct tr_thread *listed = NULL;

	if (event->kind == TR_EVENT_THREAD && event->task.parent_tid > 0)
		listed = tr_threads_find(tr_tracker_get_threads(w->tracker), event->task.tid);
	if (listed)
		tr_pfw_thread(w, listed)->listed_parent = event->task.parent_tid;
	note_priorities(w, event);
}

static void learn_span(void *data, const struct tr_span *span)
{
	struct tr_pfw *w = data;

	if (tr_pfw_is_stacked(span))
		w->stacked_kinds |= TR_BIT(span->kind);
	w->has_holders |= tr_kind_has(span->kind, TR_TRACK_LINKED) &&
			  !tr_kind_has(span->kind, TR_TRACK_WAITING);
}

static bool note_times(void *data, struct tr_cursor *cursor, const struct tr_batch *batch)
{
	struct tr_pfw *w = data;

	w->start_ns = MIN(w->start_ns, batch->events[0].ts_ns);
	for (size_t i = batch->count; i-- > 0;) {
		const struct tr_event *event = &batch->events[i];

		if (!tr_event_is_derived(event) ||
		    (event->kind != TR_EVENT_THREAD && event->kind != TR_EVENT_PROCESS)) {
			w->end_ns = event->ts_ns;
			break;
		}
	}
	return true;
}

static bool learn(struct tr_pfw *w, const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_cursor) cursor = tr_cursor_new(w->trace, 0, wait, error);
	const struct tr_tracker_facts *facts = tr_tracker_get_facts(w->tracker);

	w->start_ns = UINT64_MAX;
	if (!cursor || !tr_tracker_run(w->tracker, cursor, error))
		return false;
	if (facts->cpus > TR_PFW_MAX_CPUS)
		return tr_fail(error, TR_ERROR_UNSUPPORTED,
			       "the trace has events of CPU %u, and Perfetto takes only %d CPUs",
			       facts->cpus - 1, TR_PFW_MAX_CPUS);

	w->start_ns = MIN(w->start_ns, w->end_ns);
	w->known = tr_tracker_get_threads(w->tracker);
	w->kinds = facts->kinds;
	w->cpu_count =
		CLAMP(MAX(facts->cpus, tr_trace_get_info(w->trace)->cpus), 1, TR_PFW_MAX_CPUS);
	for (size_t i = 0; i < w->threads->len; i++)
		g_array_index(w->threads, struct tr_pfw_thread, i).has_prio = false;
	return true;
}

/* Perfetto decodes the state of a thread by the kernel's release, and only for Linux. */
static void write_system_info(struct tr_pfw *w)
{
	const struct tr_trace_info *info = tr_trace_get_info(w->trace);
	size_t packet = tr_pfw_begin_packet(w, w->start_ns, TR_PFW_TRACK_SEQUENCE), system, uts;
	const char *release = info->kernel;

	/* Perfetto v47 aborts on a release that does not start with two numbers and two dots. */
	if (!w->is_linux || tr_linux_version(release) < TR_LINUX(4, 14) ||
	    !g_regex_match_simple("^[0-9]{1,4}\\.[0-9]{1,4}\\.", release, G_REGEX_RAW, 0))
		release = tr_pfw_format(w, "4.14.0 encoding, recorded on %s %s",
					info->os ?: "Linux", release ?: "of an unknown release");
	tr_pb_put(&w->out, PF_PACKET_SEQUENCE_FLAGS, PF_STATE_CLEARED);
	system = tr_pb_begin(&w->out, PF_PACKET_SYSTEM_INFO);
	uts = tr_pb_begin(&w->out, PF_SYSTEM_UTSNAME);
	tr_pb_put_text(&w->out, PF_UTS_SYSNAME, "Linux");
	tr_pb_put_text(&w->out, PF_UTS_RELEASE, release);
	tr_pb_put_text(&w->out, PF_UTS_MACHINE, info->arch);
	tr_pb_end(&w->out, uts);
	tr_pb_put(&w->out, PF_SYSTEM_CPUS, w->cpu_count);
	if (tr_trace_get_board(w->whole, w->machine))
		tr_pb_put_text(&w->out, PF_SYSTEM_MACHINE_NAME,
			       tr_trace_get_board(w->whole, w->machine));
	tr_pb_end(&w->out, system);
	tr_pfw_end_packet(w, packet);
}

/* Older viewers know a machine only by its number, and none shows the error of its clock. */
static void write_board(struct tr_pfw *w)
{
	const char *board = tr_trace_get_board(w->whole, w->machine);
	g_autofree char *clocks = board ? tr_trace_clock_text_new(w->whole) : NULL;
	struct tr_pfw_mark mark = { .ts_ns = w->start_ns, .category = "board" };

	if (!board)
		return;
	mark.track = w->board_track =
		tr_pfw_named_track(w, 0, tr_pfw_format(w, "Board %s", board), w->start_ns);
	mark.name = tr_str_of(tr_pfw_format(w, "%s is machine %u. %s", board, w->machine, clocks));
	tr_pfw_write_slice(w, mark, w->end_ns);
}

/* Perfetto drops the kernel's events from before this, as our reader has already. */
static void write_start(struct tr_pfw *w)
{
	uint64_t ts_ns = tr_trace_get_info(w->trace)->recorded_from_ns;
	size_t packet, service;

	if (!ts_ns)
		return;
	packet = tr_pfw_begin_packet(w, ts_ns, TR_PFW_TRACK_SEQUENCE);
	service = tr_pb_begin(&w->out, PF_PACKET_SERVICE_EVENT);
	tr_pb_put(&w->out, PF_SERVICE_STARTED, true);
	tr_pb_end(&w->out, service);
	tr_pfw_end_packet(w, packet);
}

/* The threads that were there from the start. Others are introduced as they are forked. */
static void write_first_threads(struct tr_pfw *w)
{
	for (uint32_t i = 1; i < tr_threads_get_count(w->known); i++) {
		const struct tr_thread *thread = tr_threads_get(w->known, i);

		if (thread->tid > 0 && !thread->born_ns &&
		    tr_threads_find_at(w->known, thread->tid, 0) == thread)
			tr_pfw_write_identity(w, thread, w->start_ns);
	}
}

/* True if all that the event says is written. */
static bool write_by_kind(struct tr_pfw *w, const struct tr_event *event,
			  const struct tr_thread *thread)
{
	switch (event->kind) {
	case TR_EVENT_GAP:
		tr_pfw_write_gap(w, event);
		return true;
	case TR_EVENT_FUNC_ENTRY ... TR_EVENT_SYSCALL_EXIT:
		return w->has_begun || w->has_ended;
	case TR_EVENT_MARKER:
		if (event->marker.parts && event->marker.parts->form == TR_FORM_FLOW)
			tr_pfw_write_flow(w, event, thread);
		return event->marker.parts;
	case TR_EVENT_USER:
		tr_pfw_write_instant(w, event, thread);
		return true;
	case TR_EVENT_STACK:
	case TR_EVENT_SAMPLE:
		/* Perfetto would add the samples of all events up to one flame graph. */
		if (event->kind == TR_EVENT_SAMPLE && !event->sample.off_cpu &&
		    tr_sample_rank_of(event->type) > w->sample_rank)
			return false;
		tr_pfw_write_sample(w, event, thread);
		return true;
	case TR_EVENT_COUNTER:
		return true;
	default:
		return (w->has_ended && tr_kind_has(w->ended.kind, TR_TRACK_LOG)) ||
		       (event->cpu == TR_NO_CPU && tr_pfw_write_android(w, event)) ||
		       tr_pfw_write_native(w, event, thread ? thread->tid : 0);
	}
}

static void on_event(void *data, struct tr_cursor *cursor, const struct tr_event *event,
		     const struct tr_thread *thread)
{
	struct tr_pfw *w = data;

	w->counts->events += !tr_event_is_derived(event);
	if (!tr_switches_follow(w->switches, event)) {
		if (!write_by_kind(w, event, thread) && !tr_event_is_derived(event)) {
			if (event->cpu == TR_NO_CPU)
				tr_pfw_write_instant(w, event, thread);
			else
				tr_pfw_write_generic(w, event, thread ? thread->tid : 0);
		}
	}
	if (PRIORITY_EVENTS & TR_BIT(event->kind))
		note_priorities(w, event);
	w->has_begun = w->has_ended = false;
	w->woken = NULL;
}

static void on_span(void *data, const struct tr_span *span)
{
	tr_pfw_write_span(data, span);
}

static void on_begin(void *data, const struct tr_span *span)
{
	tr_pfw_begin_span(data, span);
}

static void on_woken(void *data, const struct tr_thread *thread, const struct tr_waker *waker)
{
	struct tr_pfw *w = data;

	w->woken = thread;
	w->waker = *waker;
}

/* A file that changes between the passes could name CPUs that have no state. */
static bool can_go_on(void *data, struct tr_cursor *cursor, const struct tr_batch *batch)
{
	struct tr_pfw *w = data;

	for (size_t i = 0; i < batch->count; i++)
		w->changed |= batch->events[i].cpu >= (int)w->cpu_count;
	return !w->changed && !ferror(w->file);
}

/* The scheduler's kinds, the levels and the flows go out as the events that they come from. */
static uint64_t get_written_kinds(const struct tr_pfw *w)
{
	return ~(tr_kinds_of_shape(TR_LEVELS) | TR_BIT(TR_SPAN_STATE) | TR_BIT(TR_SPAN_WAKEUP) |
		 TR_BIT(tr_track_type_get_kind(&tr_track_type_preempted)) |
		 tr_kinds_with(TR_TRACK_FLOW) | tr_pfw_get_android_kinds() |
		 (w->is_linux ? TR_BIT(TR_SPAN_CPU) : 0));
}

static bool write_all(struct tr_pfw *w, GError **error)
{
	struct tr_sink sink = { .data = w,
				.spans = get_written_kinds(w),
				.all_cut_spans = true,
				.span = on_span,
				.begin = on_begin,
				.events = TR_ALL_KINDS,
				.event = on_event,
				.batch = can_go_on,
				.woken = on_woken };
	g_autoptr(tr_tracker) tracker = w->tracker = tr_tracker_new(w->trace, &sink);
	g_autoptr(tr_switches) switches = w->switches =
		tr_switches_new(tracker, tr_pfw_write_switch, w);

	write_system_info(w);
	write_board(w);
	write_start(w);
	write_first_threads(w);
	if (!tr_tracker_run(tracker, w->cursor, error))
		return false;
	if (w->changed)
		return tr_fail(error, TR_ERROR_DAMAGED, "the trace changed while it was read");

	for (int cpu = 0; cpu < (int)w->cpu_count; cpu++) {
		tr_pfw_drop_handlers(w, cpu);
		tr_pfw_flush_cpu(w, cpu);
	}
	tr_pfw_write_losses(w, tr_cursor_get_loss(w->cursor));
	tr_pfw_flush(w);
	w->counts->added_switches += tr_switches_count_added(switches);
	return true;
}

static struct tr_pfw *writer_new(struct tr_trace *trace)
{
	struct tr_pfw *w = g_new0(struct tr_pfw, 1);

	w->trace = trace;
	w->is_linux = !tr_trace_get_info(trace)->os;
	w->sample_rank = tr_trace_get_sample_rank(trace);
	w->threads = g_array_new(false, true, sizeof(struct tr_pfw_thread));
	w->tracks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	w->text = g_string_new(NULL);
	w->stack_tracks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	w->flows = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	w->read_slices = g_hash_table_new(NULL, NULL);
	w->gpu_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	w->loss_rows = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	w->layouts = g_ptr_array_new();
	return w;
}

static void writer_free(struct tr_pfw *w)
{
	for (size_t i = 0; i < w->cpu_count; i++) {
		tr_pb_out_clear(&w->cpus[i].events);
		g_clear_pointer(&w->cpus[i].handlers, g_array_unref);
	}
	tr_pb_out_clear(&w->out);
	g_array_unref(w->threads);
	g_hash_table_unref(w->tracks);
	g_string_free(w->text, true);
	g_hash_table_unref(w->stack_tracks);
	g_hash_table_unref(w->flows);
	g_hash_table_unref(w->read_slices);
	g_hash_table_unref(w->gpu_names);
	g_hash_table_unref(w->loss_rows);
	g_ptr_array_unref(w->layouts);
	tr_pfw_stacks_free(w->stacks);
	g_free(w);
}

bool tr_export_perfetto(struct tr_trace *whole, unsigned int machine, struct tr_trace *trace,
			struct tr_cursor *cursor, bool compress, FILE *out,
			struct tr_export_counts *counts, const struct tr_wait *wait, GError **error)
{
	struct tr_pfw *w = writer_new(trace);
	struct tr_sink sink = {
		.data = w,
		.spans = ~(TR_BIT(TR_N_CORE_KINDS) - 1),
		.all_cut_spans = true,
		.span = learn_span,
		.events = PRIORITY_EVENTS,
		.event = learn_event,
		.batch = note_times,
	};
	g_autoptr(tr_tracker) first = tr_tracker_new(trace, &sink);
	bool ok;

	w->whole = whole;
	w->machine = machine;
	w->last_id = (uint64_t)machine << MACHINE_ID_SHIFT;
	w->tracker = first;
	w->cursor = cursor;
	w->compress = compress;
	w->file = out;
	w->counts = counts;
	ok = learn(w, wait, error) && write_all(w, error);
	writer_free(w);
	return ok;
}
