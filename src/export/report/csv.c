/* SPDX-License-Identifier: MIT */
/* A report as one table, which a spreadsheet can filter by its first two columns. */
#include "analysis/labels.h"
#include "export/cell.h"
#include "export/report/manifest.h"
#include "query/report/boards.h"
#include "query/report/periodic.h"
#include "query/report/samples.h"

#include <inttypes.h>
#include <math.h>

enum figure {
	COUNT,
	TOTAL,
	LEAST,
	MEAN,
	P50,
	P90,
	P99,
	P999,
	MOST,
	MOST_AT,
	SELF,
	ERRORS,
	FROM,
	TO,
	N_FIGURES
};

static const char *const figure_names[N_FIGURES] = { "count",	"total_ns",  "min_ns",	"mean_ns",
						     "p50_ns",	"p90_ns",    "p99_ns",	"p999_ns",
						     "max_ns",	"max_at_ns", "self_ns", "errors",
						     "from_ns", "to_ns" };

struct sheet {
	GString *out;
	const char *loss; /* on every row, so that no copied figure sheds it */
	size_t top, omitted;
	const char *board; /* NULL if there is no such column */
};

/* NULL and TR_UNKNOWN leave a cell empty. */
struct row {
	const char *section, *kind, *name;
	int64_t id;
	bool id_is_address;
	int64_t figures[N_FIGURES];
	const char *value;
	bool value_is_number; /* so that a minus sign is not taken for a formula */
};

static struct row row_of(const char *section, const char *kind, int64_t id, const char *name)
{
	struct row row = { section, kind, name, .id = id };

	for (int i = 0; i < N_FIGURES; i++)
		row.figures[i] = TR_UNKNOWN;
	return row;
}

static void append_text(GString *out, const char *text)
{
	tr_cell_append_csv(out, text ?: "");
	g_string_append_c(out, ',');
}

static void append_whole(GString *out, int64_t value)
{
	if (value != TR_UNKNOWN)
		g_string_append_printf(out, "%" PRId64, value);
	g_string_append_c(out, ',');
}

static void add_row(const struct sheet *sheet, const struct row *row)
{
	GString *out = sheet->out;

	append_text(out, row->section);
	append_text(out, row->kind);
	if (row->id_is_address)
		g_string_append_printf(out, "%" PRIu64 ",", (uint64_t)row->id);
	else
		append_whole(out, row->id);
	append_text(out, row->name);
	for (int i = 0; i < N_FIGURES; i++)
		append_whole(out, row->figures[i]);
	if (row->value_is_number)
		g_string_append_printf(out, "%s,", row->value);
	else
		append_text(out, row->value);
	g_string_append(out, sheet->loss);
	if (sheet->board)
		tr_cell_append_csv(g_string_append_c(out, ','), sheet->board);
	g_string_append_c(out, '\n');
}

static void add_figure(const struct sheet *sheet, struct row row, enum figure figure, int64_t value)
{
	row.figures[figure] = value;
	add_row(sheet, &row);
}

static void add_fact(void *sheet, const char *section, const char *name, const char *value,
		     bool is_number)
{
	struct row row = row_of(section, NULL, TR_UNKNOWN, name);

	row.value = value;
	row.value_is_number = is_number;
	add_row(sheet, &row);
}

static void add_file(const struct sheet *sheet, const void *item)
{
	const struct tr_report_file *file = item;
	struct row row = row_of("file", file->manifest, TR_UNKNOWN, file->path);

	row.value = file->sha256;
	add_figure(sheet, row, COUNT, file->bytes);
}

static void add_loss(const struct sheet *sheet, const struct tr_loss_detail *detail)
{
	struct row row = row_of("loss", detail->cause,
				detail->cpu == TR_LOSS_UNKNOWN ? TR_UNKNOWN : detail->cpu, NULL);

	if (detail->events != TR_LOSS_UNKNOWN)
		row.figures[COUNT] = detail->events;
	if (detail->from_ns != TR_LOSS_NO_TIME)
		row.figures[FROM] = detail->from_ns;
	if (detail->to_ns != TR_LOSS_NO_TIME)
		row.figures[TO] = detail->to_ns;
	add_row(sheet, &row);
}

/* A time fills the columns for times. Any other sum is the row's value. */
static void add_values(const struct sheet *sheet, struct row model,
		       const struct tr_report_value *values)
{
	for (size_t i = 0; values && i < TR_MAX_SPAN_ARGS; i++) {
		const struct tr_report_value *value = &values[i];
		g_autofree char *kind = NULL, *total = NULL;
		struct row row = model;

		if (!value->arg)
			continue;
		row.kind = kind = g_strconcat(model.kind, ".", value->arg->name, NULL);
		if (g_str_has_suffix(kind, "_ns")) {
			row.figures[TOTAL] = value->total;
			row.figures[MEAN] = value->mean;
			row.figures[MOST] = value->max;
		} else {
			row.value = total = g_strdup_printf("%" PRId64, value->total);
		}
		add_figure(sheet, row, COUNT, value->count);
	}
}

static void add_breakdown(const struct sheet *sheet, const struct tr_report_latency *latency)
{
	const char *kind = latency->kind->name;

	add_values(sheet, row_of("latency_value", kind, latency->id, latency->name),
		   latency->values);
	for (unsigned int i = 0; latency->processes && i < latency->processes->len; i++) {
		const struct tr_report_part *part = latency->processes->pdata[i];
		g_autofree char *name =
			g_strdup_printf("%s on %s", part->name ?: "unknown", latency->name);
		struct row row = row_of("latency_process", kind, part->pid, name), whole = row;

		whole.figures[TOTAL] = part->total_ns;
		whole.figures[MOST] = part->max_ns;
		add_figure(sheet, whole, COUNT, part->count);
		add_values(sheet, row, part->values);
	}
}

static void add_count(const struct sheet *sheet, const void *item)
{
	const struct tr_report_count *count = item;
	struct row row = row_of("count", count->kind->name, count->id, count->name);

	row.id_is_address = count->kind->flags & TR_TRACK_ADDRESS;
	add_figure(sheet, row, COUNT, count->count);
}

static void add_message(const struct sheet *sheet, const void *item)
{
	const struct tr_report_message *message = item;
	struct row row = row_of("message", message->kind->name, message->level, message->text);

	row.figures[FROM] = message->first_ns;
	row.figures[TO] = message->last_ns;
	add_figure(sheet, row, COUNT, message->count);
}

static void add_latency(const struct sheet *sheet, const void *item)
{
	const struct tr_report_latency *latency = item;
	struct row row = row_of("latency", latency->kind->name, latency->id, latency->name);

	row.id_is_address = latency->kind->flags & TR_TRACK_ADDRESS;
	row.figures[COUNT] = latency->count;
	row.figures[TOTAL] = latency->total_ns;
	row.figures[LEAST] = latency->min_ns;
	row.figures[MEAN] = latency->mean_ns;
	row.figures[P50] = latency->p50_ns;
	row.figures[P90] = latency->p90_ns;
	row.figures[P99] = latency->p99_ns;
	row.figures[P999] = latency->p999_ns;
	row.figures[MOST] = latency->max_ns;
	row.figures[MOST_AT] = latency->max_at_ns;
	row.figures[SELF] = latency->self_ns;
	row.figures[ERRORS] = latency->errors;
	add_row(sheet, &row);
	add_breakdown(sheet, latency);
}

static void add_spread(const struct sheet *sheet, struct row row,
		       const struct tr_report_spread *spread)
{
	row.figures[LEAST] = spread->min_ns;
	row.figures[MEAN] = spread->mean_ns;
	row.figures[P50] = spread->p50_ns;
	row.figures[P99] = spread->p99_ns;
	row.figures[MOST] = spread->max_ns;
	add_figure(sheet, row, COUNT, spread->count);
}

static void add_periodic(const struct sheet *sheet, const void *item)
{
	const struct tr_report_periodic *thread = item;
	int64_t tid = thread->who.tid;
	const char *name = thread->who.name;
	struct row row = row_of("periodic", "period", tid, name);

	row.figures[COUNT] = thread->cycles;
	row.figures[FROM] = thread->first_ns;
	row.figures[TO] = thread->last_ns;
	row.value = thread->paced_by;
	add_figure(sheet, row, MEAN, thread->period_ns);
	add_figure(sheet, row_of("periodic", "deadline", tid, name), MOST, thread->deadline_ns);
	add_figure(sheet, row_of("periodic", "missed", tid, name), COUNT, thread->missed);
	add_figure(sheet, row_of("periodic", "skipped", tid, name), COUNT, thread->skipped);
	add_figure(sheet, row_of("periodic", "overdue", tid, name), COUNT, thread->overdue);
	add_spread(sheet, row_of("periodic", "response", tid, name), &thread->response);
	add_spread(sheet, row_of("periodic", "execution", tid, name), &thread->execution);
	add_spread(sheet, row_of("periodic", "delay", tid, name), &thread->delay);
	add_spread(sheet, row_of("periodic", "jitter", tid, name), &thread->jitter);
	for (unsigned int i = 0; i < thread->misses->len; i++) {
		const struct tr_report_miss *miss = thread->misses->pdata[i];

		row = row_of("periodic", "miss", tid, name);
		row.figures[FROM] = miss->release_ns;
		row.figures[TO] = miss->end_ns;
		add_figure(sheet, row, TOTAL, miss->response_ns);
	}
}

static void add_levels(const struct sheet *sheet, const char *kind, const GPtrArray *levels)
{
	for (unsigned int i = 0; i < levels->len; i++) {
		const struct tr_report_level *level = levels->pdata[i];
		g_autofree char *value = g_strdup_printf("%" PRId64, level->level);
		struct row row = row_of("cpu", kind, level->cpu, NULL);

		row.figures[COUNT] = level->count;
		row.figures[TOTAL] = level->total_ns;
		row.value = value;
		row.value_is_number = true;
		add_row(sheet, &row);
	}
}

static void add_cpu(const struct sheet *sheet, const void *item)
{
	const struct tr_report_cpu *cpu = item;
	const struct {
		const char *name;
		int64_t ns;
	} times[] = {
		{ "busy", cpu->busy_ns },   { "idle", cpu->idle_ns },
		{ "other", cpu->other_ns }, { "unknown", cpu->unknown_ns },
		{ "irq", cpu->irq_ns },	    { "softirq", cpu->softirq_ns },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
		if (times[i].ns != TR_UNKNOWN)
			add_figure(sheet, row_of("cpu", times[i].name, cpu->cpu, NULL), TOTAL,
				   times[i].ns);
	}
	add_levels(sheet, "frequency", cpu->frequencies);
	add_levels(sheet, "idle_state", cpu->idle_states);
}

static void add_process(const struct sheet *sheet, const void *item)
{
	const struct tr_report_process *process = item;

	add_figure(sheet, row_of("process", "running", process->pid, process->name), TOTAL,
		   process->cpu_ns);
}

static void add_thread(const struct sheet *sheet, const void *item)
{
	const struct tr_report_thread *thread = item;

	for (unsigned int state = 0; state < TR_N_THREAD_STATES; state++) {
		if (thread->states_ns[state])
			add_figure(sheet,
				   row_of("thread", tr_thread_state_name(state), thread->who.tid,
					  thread->who.name),
				   TOTAL, thread->states_ns[state]);
	}
}

static void add_user_event(const struct sheet *sheet, const void *item)
{
	const struct tr_report_user_event *event = item;
	struct row row = row_of("user_event", event->name, event->who.tid, event->who.name);

	row.figures[COUNT] = event->count;
	row.figures[FROM] = event->first_ns;
	row.figures[TO] = event->last_ns;
	add_row(sheet, &row);
}

static void add_counter(const struct sheet *sheet, const void *item)
{
	const struct tr_report_counter *counter = item;
	const struct {
		const char *kind;
		double value;
		const char *text;
	} facts[] = {
		{ "min", .value = counter->min },   { "max", .value = counter->max },
		{ "last", .value = counter->last }, { "first", .value = counter->first },
		{ "mean", .value = counter->mean }, { "time_mean", .value = counter->time_mean },
		{ "unit", NAN, counter->unit },	    { "process", NAN, counter->process },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
		struct tr_short_text number = tr_value_text(facts[i].value);
		struct row row = row_of("counter", facts[i].kind,
					counter->pid != TR_UNKNOWN ? counter->pid : counter->cpu,
					counter->name);

		row.value_is_number = !isnan(facts[i].value);
		row.value = row.value_is_number ? number.s : facts[i].text;
		if (row.value)
			add_figure(sheet, row, COUNT, counter->count);
	}
}

static void add_samples(const struct sheet *sheet, struct row row, int64_t samples, int64_t period)
{
	char text[24];

	g_snprintf(text, sizeof(text), "%" PRId64, period);
	row.value = text;
	row.value_is_number = true;
	add_figure(sheet, row, COUNT, samples);
}

/* How many of so many items to write. */
static size_t take(struct sheet *sheet, size_t count)
{
	size_t taken = sheet->top ? MIN(count, sheet->top) : count;

	sheet->omitted += count - taken;
	return taken;
}

static void add_each(struct sheet *sheet, const GPtrArray *items,
		     void (*add)(const struct sheet *sheet, const void *item))
{
	for (size_t i = 0, count = take(sheet, items->len); i < count; i++)
		add(sheet, items->pdata[i]);
}

/* The first event's section is "samples", and any other's "samples:EVENT". */
static void add_profile(struct sheet *sheet, const tr_report *report, unsigned int index)
{
	const struct tr_report_profile *profile = report->profiles->pdata[index];
	g_autoptr(GPtrArray) functions = tr_report_functions_new(report, profile);
	g_autofree char *section = g_strconcat("samples", index ? ":" : NULL, profile->event, NULL);

	for (size_t i = 0, count = take(sheet, functions->len); i < count; i++) {
		const struct tr_report_function *function = functions->pdata[i];

		add_samples(sheet, row_of(section, "self", TR_UNKNOWN, function->name),
			    function->self_samples, function->self_period);
		add_samples(sheet, row_of(section, "with_callees", TR_UNKNOWN, function->name),
			    function->samples, function->period);
	}
	add_samples(sheet, row_of(section, "event", TR_UNKNOWN, profile->event), profile->samples,
		    profile->period);
}

static void add_report(struct sheet *sheet, const tr_report *report,
		       const struct tr_report_style *style)
{
	g_autoptr(GPtrArray) notes = tr_report_notes_new(report, style->files);

	tr_report_list_facts(report, add_fact, sheet);
	if (style->files)
		add_each(sheet, style->files, add_file);
	for (size_t i = 0, count = take(sheet, tr_loss_count_details(&report->loss)); i < count;
	     i++)
		add_loss(sheet, tr_loss_get_detail(&report->loss, i));
	for (unsigned int i = 0; i < notes->len; i++)
		add_fact(sheet, "note", NULL, notes->pdata[i], false);
	for (size_t i = 0; tr_latency_types[i]; i++) {
		g_autoptr(GPtrArray) rows =
			tr_report_latencies_new(report, tr_latency_types[i], style->sort);

		add_each(sheet, rows, add_latency);
	}
	add_each(sheet, report->counts, add_count);
	add_each(sheet, report->messages, add_message);
	add_each(sheet, report->periodic, add_periodic);
	add_each(sheet, report->cpus, add_cpu);
	add_each(sheet, report->processes, add_process);
	add_each(sheet, report->threads, add_thread);
	add_each(sheet, report->user_events, add_user_event);
	add_each(sheet, report->counters, add_counter);
	for (unsigned int i = 0; i < report->profiles->len; i++)
		add_profile(sheet, report, i);
	for (unsigned int i = 0; i < report->event_counts->len; i++) {
		const struct tr_report_event_count *event = report->event_counts->pdata[i];

		add_figure(sheet, row_of("event", NULL, TR_UNKNOWN, event->name), COUNT,
			   event->count);
	}
}

/* What is of the whole has an empty cell for its board. */
static void add_boards(struct sheet *sheet, const tr_report *report, struct tr_report_style style)
{
	g_autoptr(GPtrArray) notes =
		tr_report_notes_new(&(tr_report){ .notes = report->boards->notes }, style.files);
	const struct tr_report_board *board;

	sheet->board = "";
	tr_report_list_facts(report, add_fact, sheet);
	add_each(sheet, style.files, add_file);
	add_fact(sheet, "note", NULL, report->boards->clock_text, false);
	for (unsigned int i = 0; i < notes->len; i++)
		add_fact(sheet, "note", NULL, notes->pdata[i], false);

	style.files = NULL;
	for (size_t i = 0; (board = tr_report_get_board(report, i)); i++) {
		sheet->board = board->report->board;
		sheet->loss = tr_loss_get_status(&board->report->loss);
		add_report(sheet, board->report, &style);
	}
}

size_t tr_report_append_csv(GString *out, const tr_report *report,
			    const struct tr_report_style *style)
{
	struct sheet sheet = { out, tr_loss_get_status(&report->loss), .top = style->top };

	g_string_append(out, "section,kind,id,name,");
	for (int i = 0; i < N_FIGURES; i++)
		append_text(out, figure_names[i]);
	g_string_append(out, report->boards ? "value,loss,board\n" : "value,loss\n");
	if (report->boards)
		add_boards(&sheet, report, *style);
	else
		add_report(&sheet, report, style);
	return sheet.omitted;
}
