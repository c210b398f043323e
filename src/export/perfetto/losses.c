/* Each loss as a labelled slice, and as the statistics that Perfetto's own recordings have. */
#include "export/perfetto/writer.h"

#include "trace/user-loss.h"

#include <inttypes.h>

#define MAX_ROWS 64

/* Losses of several causes can overlap on one CPU. */
static unsigned int find_free_row(struct tr_pfw *w, bool step, int cpu, uint64_t start_ns,
				  uint64_t end_ns)
{
	void *key = GINT_TO_POINTER(MAX(cpu, -1) * 2 + step);
	uint64_t *busy_until_ns = g_hash_table_lookup(w->loss_rows, key);
	unsigned int row = 0;

	if (!busy_until_ns) {
		busy_until_ns = g_new0(uint64_t, MAX_ROWS);
		g_hash_table_insert(w->loss_rows, key, busy_until_ns);
	}
	while (row < MAX_ROWS - 1 && busy_until_ns[row] > start_ns)
		row++;
	busy_until_ns[row] = end_ns;
	return row;
}

static void write_label(struct tr_pfw *w, const struct tr_loss_detail *loss)
{
	bool timed = loss->from_ns != TR_LOSS_NO_TIME && loss->to_ns != TR_LOSS_NO_TIME;
	uint64_t start_ns =
		timed ? CLAMP((uint64_t)loss->from_ns, w->start_ns, w->end_ns) : w->start_ns;
	uint64_t end_ns = timed ? CLAMP((uint64_t)loss->to_ns, start_ns, w->end_ns) : w->end_ns;
	struct tr_pfw_mark mark = { .ts_ns = start_ns, .category = "loss" };
	bool step = g_str_equal(loss->cause, TR_CAUSE_CLOCK_STEP);
	char count[24] = "some";

	if (loss->events > 0)
		g_snprintf(count, sizeof(count), "%" PRId64, loss->events);
	mark.track = tr_pfw_row(
		w, tr_pfw_named_track(w, 0, step ? "Clock steps" : "Lost events", start_ns),
		loss->cpu < 0 ? "Any CPU" : tr_pfw_format(w, "CPU %d", loss->cpu),
		find_free_row(w, step, loss->cpu, start_ns, end_ns), start_ns);
	mark.name = tr_str_of(step ? "the clock stepped" :
				     tr_pfw_format(w, "%s events lost%s (%s)", count,
						   timed ? "" : " at times unknown", loss->cause));
	tr_pfw_write_slice(w, mark, end_ns);
}

void tr_pfw_write_gap(struct tr_pfw *w, const struct tr_event *event)
{
	const struct tr_gap *gap = &event->gap;

	write_label(w, &(struct tr_loss_detail){ gap->cause ?: "lost", event->cpu, gap->count,
						 (int64_t)event->ts_ns, (int64_t)gap->end_ns });
	if (tr_cause_is_user(gap->cause))
		return;

	g_hash_table_remove_all(w->flows);

	for (int cpu = 0; cpu < (int)w->cpu_count; cpu++) {
		struct tr_pfw_cpu *state = &w->cpus[cpu];

		if (event->cpu != TR_NO_CPU && event->cpu != cpu)
			continue;
		tr_pfw_drop_handlers(w, cpu);
		tr_pfw_flush_cpu(w, cpu);
		state->lost = state->had_gap = true;
		state->flow = 0;
	}
}

/* Perfetto shows the difference between the counts at the start and at the end. */
static void write_ftrace_stats(struct tr_pfw *w, const uint64_t *overruns)
{
	size_t packet = tr_pfw_begin_packet(w, overruns ? w->end_ns : w->start_ns, 0);
	size_t stats = tr_pb_begin(&w->out, PF_PACKET_FTRACE_STATS);

	tr_pb_put(&w->out, PF_FTRACE_STATS_PHASE, overruns ? PF_PHASE_END : PF_PHASE_START);
	for (unsigned int cpu = 0; cpu < w->cpu_count; cpu++) {
		size_t entry = tr_pb_begin(&w->out, PF_FTRACE_STATS_CPU);

		tr_pb_put(&w->out, PF_CPU_STATS_CPU, cpu);
		tr_pb_put(&w->out, PF_CPU_STATS_OVERRUN, overruns ? overruns[cpu] : 0);
		tr_pb_end(&w->out, entry);
	}
	tr_pb_end(&w->out, stats);
	tr_pfw_end_packet(w, packet);
}

static void write_trace_stats(struct tr_pfw *w, uint64_t other_losses)
{
	size_t packet = tr_pfw_begin_packet(w, w->end_ns, 0);
	size_t stats = tr_pb_begin(&w->out, PF_PACKET_TRACE_STATS);
	size_t buffer = tr_pb_begin(&w->out, PF_STATS_BUFFER);

	tr_pb_put(&w->out, PF_BUFFER_STATS_PACKET_LOSS, other_losses);
	tr_pb_end(&w->out, buffer);
	tr_pb_end(&w->out, stats);
	tr_pfw_end_packet(w, packet);
}

static void write_lost_samples(struct tr_pfw *w, int cpu, int64_t count)
{
	size_t packet = tr_pfw_begin_packet(w, w->end_ns, TR_PFW_SAMPLE_SEQUENCE);
	size_t sample = tr_pb_begin(&w->out, PF_PACKET_PERF_SAMPLE);

	tr_pb_put(&w->out, PF_SAMPLE_CPU, cpu);
	tr_pb_put(&w->out, PF_SAMPLE_LOST, count);
	tr_pb_end(&w->out, sample);
	tr_pfw_end_packet(w, packet);
}

void tr_pfw_write_losses(struct tr_pfw *w, const struct tr_loss *loss)
{
	bool sampler = g_str_equal(tr_trace_get_info(w->trace)->format, "perf.data");
	g_autofree uint64_t *overruns = g_new0(uint64_t, w->cpu_count);
	uint64_t other_losses = 0;

	for (size_t i = 0; i < tr_loss_count_details(loss); i++) {
		const struct tr_loss_detail *detail = tr_loss_get_detail(loss, i);
		/* Perfetto's counts for a CPU are those of the kernel's buffers. */
		bool has_cpu = detail->cpu >= 0 && detail->cpu < (int)w->cpu_count &&
			       !tr_cause_is_user(detail->cause);

		/* A count that only sums up a CPU's gaps needs no label of its own. */
		if (detail->from_ns == TR_LOSS_NO_TIME &&
		    !(has_cpu && w->cpus[detail->cpu].had_gap))
			write_label(w, detail);

		if (has_cpu && detail->events > 0 && (sampler || strstr(detail->cause, "sample")))
			write_lost_samples(w, detail->cpu, detail->events);
		else if (has_cpu && detail->events > 0)
			overruns[detail->cpu] += detail->events;
		else if (!has_cpu || detail->from_ns == TR_LOSS_NO_TIME)
			other_losses += MAX(detail->events, 1);
	}

	/* The file may be passed on without the warning that came with it. */
	if (tr_cursor_get_partial(w->cursor)) {
		write_label(w, &(struct tr_loss_detail){ TR_EXPORT_PARTIAL, TR_LOSS_UNKNOWN,
							 TR_LOSS_UNKNOWN, TR_LOSS_NO_TIME,
							 TR_LOSS_NO_TIME });
		other_losses++;
	}

	/* Without statistics, a reader knows that it cannot tell. */
	if (!loss->known && !tr_loss_count_details(loss) && !other_losses)
		return;
	write_ftrace_stats(w, NULL);
	write_ftrace_stats(w, overruns);
	write_trace_stats(w, other_losses);
}
