/* SPDX-License-Identifier: MIT */
/* The first pass: what must be known before events are delivered, and what to tell the user. */
#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "trace/text/text.h"

#define MAX_GAPS (1 << 20)
#define MAX_STATED_LOSSES 4096
#define MAX_QUIET_STEP_NS 10000000
#define SHOWN_BYTES 120
#define MAX_NAME_BYTES 256
#define RECORDS_BETWEEN_CHECKS 65536

struct cpu {
	uint64_t first_ns, last_ns, last_line; /* the line is 0 before its first event */
	unsigned int open_gap;		       /* one more than its index */
	bool has_made_up_tid;
};

struct text_survey {
	struct text *text;
	struct tr_trace_info *info;
	uint64_t records, unread, first_unread_line;
	char *first_unread;
	uint64_t start_ns, end_ns, step_ns;
	uint64_t latest_ns[TEXT_MAX_DISORDER]; /* end_ns as it was at each of the last records */
	uint64_t unnamed, first_unnamed_line;
	uint64_t kept, written; /* as the header counts events */
	uint32_t single_states; /* the raw states seen that have one bit */
	bool has_counts, in_ticks, untimed, is_perf, has_graph, stepped_back;
	bool has_late_cpu;		  /* the kernel has marked where one's buffer starts */
	GString *worst;			  /* what the header of a latency tracer says */
	struct cpu cpus[TR_MAX_CPUS + 1]; /* the first is for TR_NO_CPU */
};

static void read_counts(struct text_survey *survey, const char *at)
{
	uint64_t kept, written;

	if (!text_take_decimal(&at, &kept) || !text_take(&at, "/") ||
	    !text_take_decimal(&at, &written) || written < kept || written > INT64_MAX / 2 ||
	    survey->written > INT64_MAX / 2)
		return;
	survey->has_counts = true;
	survey->kept += kept;
	survey->written += written;
}

/* irqsoff, wakeup and their like keep only their worst case, and the header sums it up. */
static void read_worst_case(struct text_survey *survey, const char *at)
{
	GString *worst = survey->worst;
	uint64_t us;

	if (text_take(&at, "# latency: ") && text_take_decimal(&at, &us) && us && !worst->len) {
		g_string_printf(worst, "the latency tracer kept its worst case, of %" PRIu64 " us",
				us);
		return;
	}
	at += strspn(at, "# |=>");
	if (worst->len && worst->len < MAX_NAME_BYTES &&
	    (g_str_has_prefix(at, "task: ") || g_str_has_prefix(at, "started at: ") ||
	     g_str_has_prefix(at, "ended at: "))) {
		const char *value = text_skip_blanks(strchr(at, ':') + 1);
		const char *end = strstr(value, " (uid:") ?: value + strlen(value);

		g_string_append_printf(worst, ", %.*s ", (int)strcspn(at, ":"), at);
		tr_text_append_printable(worst, value, MIN(end - value, SHOWN_BYTES));
	}
}

/* perf script --header */
static void read_perf_header(struct tr_trace_info *info, const char *at)
{
	uint64_t cpus;

	if (text_take(&at, "# os release : "))
		tr_string_replace(&info->kernel, at);
	else if (text_take(&at, "# arch : "))
		tr_string_replace(&info->arch, at);
	else if (text_take(&at, "# hostname : "))
		tr_string_replace(&info->hostname, at);
	else if (text_take(&at, "# nrcpus avail : ") && text_take_decimal(&at, &cpus) &&
		 cpus <= TR_MAX_CPUS)
		info->cpus = (unsigned int)cpus;
}

/* As our own systrace export writes it. */
static void read_stated_loss(struct tr_loss *loss, const char *line)
{
	g_auto(GStrv) parts = g_regex_split_simple(
		"^# loss: cause=(\\w{1,63}) cpu=(-1|\\d{1,4}) count=(-1|\\d{1,18})\\s*$", line,
		G_REGEX_RAW, 0);
	int cpu = g_strv_length(parts) > 3 ? (int)g_ascii_strtoll(parts[2], NULL, 10) : TR_MAX_CPUS;

	if (cpu >= TR_MAX_CPUS || tr_loss_count_details(loss) >= MAX_STATED_LOSSES)
		loss->lower_bound = true;
	else
		tr_loss_add(loss, g_intern_string(parts[1]), cpu,
			    g_ascii_strtoll(parts[3], NULL, 10));
}

void text_note_comment(struct text_survey *survey, const char *line)
{
	const char *at = line;
	uint64_t cpus;

	if (!survey)
		return;
	read_worst_case(survey, line);
	read_perf_header(survey->info, line);
	survey->has_late_cpu |=
		g_str_has_prefix(line, "##### CPU ") && strstr(line, " buffer started");
	if (text_take(&at, "# entries-in-buffer/entries-written: "))
		read_counts(survey, at);
	else if (g_str_has_prefix(line, "# latency: ") && (at = strstr(line, " us, #")))
		read_counts(survey, at + strlen(" us, #"));
	else if (g_str_has_prefix(line, "# loss: cause="))
		read_stated_loss(&survey->info->loss, line);
	else if (strstr(line, " latency trace v") && (at = strstr(line, " on ")))
		tr_string_replace(&survey->info->kernel, at + strlen(" on "));

	at = strstr(line, "#P:") ?: line;
	if ((text_take(&at, "#P:") || text_take(&at, "cpus=")) && text_take_decimal(&at, &cpus) &&
	    cpus <= TR_MAX_CPUS)
		survey->info->cpus = (unsigned int)cpus;
}

void text_note_unread(struct text_survey *survey, const struct text_lines *lines)
{
	const char *start = text_skip_blanks(lines->line);
	GString *shown;

	if (!survey || survey->unread++)
		return;
	shown = g_string_new(NULL);
	if (lines->too_long)
		g_string_printf(shown, "(longer than %d bytes) ", TEXT_MAX_LINE_BYTES);
	tr_text_append_printable(shown, start, (gssize)strnlen(start, SHOWN_BYTES));
	survey->first_unread = g_string_free(shown, false);
	survey->first_unread_line = lines->number;
}

void text_note_thread(struct text_survey *survey, int32_t tid, struct tr_str name)
{
	const char *known;

	/* "<...>" and "<123>" stand for a name that the kernel had forgotten, as ":123" does in
	 * perf. */
	if (!survey || tid <= 0 || !name.size || *name.data == ':' ||
	    (*name.data == '<' && text_ends_with(name, ">")))
		return;
	known = g_hash_table_lookup(survey->text->threads, GINT_TO_POINTER(tid));
	if (known ? !text_is(name, known) :
		    g_hash_table_size(survey->text->threads) < TEXT_MAX_NAMES)
		g_hash_table_insert(survey->text->threads, GINT_TO_POINTER(tid),
				    g_strndup(name.data, MIN(name.size, MAX_NAME_BYTES)));
}

void text_note_heading(struct text_survey *survey, const struct text_heading *heading)
{
	if (!survey)
		return;
	text_note_thread(survey, heading->tid, heading->comm);
	survey->text->has_flags |= heading->has_flags;
	survey->step_ns = MAX(survey->step_ns, heading->step_ns);
	survey->in_ticks |= heading->in_ticks;
	survey->untimed |= heading->untimed;
	survey->is_perf |= heading->is_perf;
	survey->has_graph |= heading->is_graph;
	if (heading->is_graph && heading->tid == TEXT_FIRST_MADE_UP_TID + heading->cpu)
		survey->cpus[heading->cpu + 1].has_made_up_tid = true;
}

void text_note_symbol(struct text_survey *survey, uint64_t address, struct tr_str name)
{
	if (survey && name.size && !g_hash_table_contains(survey->text->symbols, &address) &&
	    g_hash_table_size(survey->text->symbols) < TEXT_MAX_NAMES)
		g_hash_table_insert(survey->text->symbols, g_memdup2(&address, sizeof(address)),
				    g_strndup(name.data, MIN(name.size, MAX_NAME_BYTES)));
}

void text_note_state(struct text_survey *survey, uint32_t raw)
{
	if (survey && !(raw & (raw - 1)))
		survey->single_states |= raw;
}

static struct text_gap *gap_at(const struct text_survey *survey, size_t index)
{
	return &g_array_index(survey->text->gaps, struct text_gap, index);
}

void text_note_gap(struct text_survey *survey, struct text_gap gap)
{
	struct text_gap *last;

	if (!survey)
		return;
	if (survey->text->gaps->len < MAX_GAPS) {
		g_array_append_val(survey->text->gaps, gap);
		return;
	}
	last = gap_at(survey, MAX_GAPS - 1);
	last->cpu = TR_NO_CPU;
	last->gap.end_ns = UINT64_MAX;
	last->gap.count = TR_COUNT_UNKNOWN;
}

void text_note_lost(struct text_survey *survey, int cpu, int64_t count, const char *cause)
{
	struct cpu *state = survey ? &survey->cpus[cpu + 1] : NULL;

	if (!state)
		return;
	if (state->open_gap) {
		int64_t *sum = &gap_at(survey, state->open_gap - 1)->gap.count;

		if (*sum < 0 || count < 0 || __builtin_add_overflow(*sum, count, sum))
			*sum = TR_COUNT_UNKNOWN;
		return;
	}
	text_note_gap(survey, (struct text_gap){ state->last_ns,
						 state->last_line,
						 { UINT64_MAX, count, cause },
						 cpu });
	if (survey->text->gaps->len < MAX_GAPS)
		state->open_gap = survey->text->gaps->len;
}

static bool note_record(struct text_survey *survey, const struct text_record *record,
			GError **error)
{
	uint64_t ts_ns = record->event.ts_ns;
	uint64_t *latest_ns = &survey->latest_ns[survey->records % TEXT_MAX_DISORDER];
	struct cpu *cpu = &survey->cpus[record->event.cpu + 1];

	if (ts_ns < *latest_ns) {
		survey->text->end_line = record->line;
		return tr_fail(error, TR_ERROR_DAMAGED,
			       "%s goes back in time at line %" PRIu64
			       ", by more than %d events: it may be several traces in one file",
			       survey->text->path, record->line, TEXT_MAX_DISORDER);
	}
	if (ts_ns < survey->end_ns)
		survey->text->disorder_ns = MAX(survey->text->disorder_ns, survey->end_ns - ts_ns);
	else if (!record->is_ahead)
		survey->end_ns = ts_ns;
	survey->start_ns = MIN(survey->start_ns, ts_ns);
	*latest_ns = survey->end_ns;
	survey->records++;
	if (record->event.kind == TR_EVENT_OTHER && *record->event.type->name == 'u' &&
	    g_str_equal(record->event.type->name, "unnamed") && !survey->unnamed++)
		survey->first_unnamed_line = record->line;

	if (ts_ns + MAX_QUIET_STEP_NS < cpu->last_ns && !survey->stepped_back) {
		survey->stepped_back = true;
		tr_trace_warn(
			survey->text->trace,
			"time goes back at line %" PRIu64
			"; the events are sorted, which is wrong if these are several traces or the clock was set",
			record->line);
	}
	if (cpu->open_gap)
		gap_at(survey, cpu->open_gap - 1)->gap.end_ns = ts_ns;
	if (!cpu->last_line)
		cpu->first_ns = ts_ns;
	cpu->open_gap = 0;
	cpu->last_ns = ts_ns;
	cpu->last_line = record->line;
	return true;
}

static int compare_gaps(const void *left, const void *right)
{
	const struct text_gap *a = left, *b = right;

	if (a->ts_ns != b->ts_ns)
		return a->ts_ns < b->ts_ns ? -1 : 1;
	return (a->line > b->line) - (a->line < b->line);
}

/* The header does not say which CPUs overwrote events, so each is unknown until its first. */
static void add_overrun(struct text_survey *survey)
{
	tr_loss_add(&survey->info->loss, "overrun", TR_LOSS_UNKNOWN,
		    (int64_t)(survey->written - survey->kept));
	for (int i = 0; i < TR_MAX_CPUS; i++) {
		const struct cpu *cpu = &survey->cpus[i + 1];
		struct text_gap gap = { .gap = { cpu->first_ns, TR_COUNT_UNKNOWN, "overrun" },
					.cpu = i };

		if (cpu->last_line && cpu->first_ns > survey->start_ns && !survey->untimed)
			text_note_gap(survey, gap);
	}
}

static void settle_loss(struct text_survey *survey)
{
	struct text *text = survey->text;

	if (survey->written > survey->kept || (survey->has_late_cpu && !survey->has_counts))
		add_overrun(survey);
	for (size_t i = 0; i < text->gaps->len; i++) {
		struct text_gap *gap = gap_at(survey, i);

		if (!gap->line)
			gap->ts_ns = survey->start_ns;
		if (gap->gap.end_ns == UINT64_MAX)
			gap->gap.end_ns = survey->end_ns;
		gap->gap.end_ns = MAX(gap->gap.end_ns, gap->ts_ns);
	}
	g_array_sort(text->gaps, compare_gaps);
	if (text->gaps->len)
		survey->start_ns = MIN(survey->start_ns, gap_at(survey, 0)->ts_ns);

	/* The header speaks for this file only if the file has just the events that it counts. */
	survey->info->loss.known =
		survey->has_counts && survey->kept == survey->records && !survey->unread;
	if (survey->records < survey->kept && !survey->has_graph)
		tr_trace_warn(text->trace,
			      "the header counts %" PRIu64 " events and the text has %" PRIu64
			      ", so it was cut or filtered",
			      survey->kept, survey->records);
}

static void warn_of_times(const struct text_survey *survey)
{
	struct tr_trace *trace = survey->text->trace;

	if (survey->untimed && survey->is_perf)
		tr_trace_warn(
			trace,
			"the samples have no times, so each is put at its line's number in nanoseconds");
	else if (survey->untimed)
		tr_trace_warn(
			trace,
			"the function graph has no times: its durations are real, but where calls lie in time is made up; the option funcgraph-abstime adds times");
	else if (survey->in_ticks)
		tr_trace_warn(
			trace,
			"the times have no unit and are taken as nanoseconds; with a clock such as counter or x86-tsc they are ticks");
	else if (survey->step_ns > 1)
		tr_trace_warn(trace,
			      "the text gives times to %" PRIu64
			      " %s, so each duration may be off by that much",
			      survey->step_ns / (survey->step_ns < 1000 ? 1 : 1000),
			      survey->step_ns < 1000 ? "ns" : "us");
}

static void name_made_up_threads(struct text_survey *survey)
{
	for (int cpu = 0; cpu < TR_MAX_CPUS; cpu++) {
		if (!survey->cpus[cpu + 1].has_made_up_tid ||
		    g_hash_table_contains(survey->text->first_tids, GINT_TO_POINTER(cpu)))
			continue;
		g_hash_table_insert(survey->text->threads,
				    GINT_TO_POINTER(TEXT_FIRST_MADE_UP_TID + cpu),
				    g_strdup_printf("(CPU %d)", cpu));
		tr_trace_warn(
			survey->text->trace,
			"the function graph does not name its threads, so a made-up one stands for each CPU; the option funcgraph-proc names them");
	}
}

static void warn_of_lines(const struct text_survey *survey)
{
	struct text *text = survey->text;
	const struct text_type *type;
	GHashTableIter iter;

	if (survey->unread)
		tr_trace_warn(text->trace,
			      "%" PRIu64 " %s could not be read; the first is line %" PRIu64 ": %s",
			      survey->unread, survey->unread == 1 ? "line" : "lines",
			      survey->first_unread_line, survey->first_unread);
	if (survey->unnamed)
		tr_trace_warn(
			text->trace,
			"the lines that name no event are only counted and listed, as 'unnamed'; the first is line %" PRIu64,
			survey->first_unnamed_line);
	if (survey->worst->len)
		tr_trace_warn(text->trace, "%s", survey->worst->str);
	g_hash_table_iter_init(&iter, text->types);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&type)) {
		if (type->unusable)
			tr_trace_warn(
				text->trace,
				"%s lacks what its analysis needs on %" PRIu64
				" of its lines, which are only counted and listed; the first is line %" PRIu64,
				type->type->name, type->unusable, type->first_unusable_line);
	}
}

static void conclude(struct text_survey *survey)
{
	unsigned int version = tr_linux_version(survey->info->kernel);
	uint32_t states = survey->single_states;

	/*
	 * Text seldom names its kernel. Before 4.14, preemption was a bit from 0x200 up, and 0x40
	 * the last switch of a thread, which later kernels give as 0x10 or 0x20.
	 */
	survey->text->has_old_states =
		version ? version < TR_LINUX(4, 14) : states >= 0x200 || (states & 0x1f0) == 0x40;
	if (!survey->records)
		survey->start_ns = 0;
	warn_of_lines(survey);
	settle_loss(survey);
	warn_of_times(survey);
	name_made_up_threads(survey);
	survey->info->tracer = g_strdup(survey->is_perf ? "perf" : "ftrace");
	survey->info->start_ns = survey->start_ns;
}

bool text_survey(struct text *text, struct tr_trace_info *info, const struct tr_wait *wait,
		 GError **error)
{
	g_autofree struct text_survey *survey = g_new0(struct text_survey, 1);
	g_autoptr(GString) worst = g_string_new(NULL);
	struct text_record *record;
	struct text_parser parser;
	bool ok = true;

	survey->text = text;
	survey->info = info;
	survey->worst = worst;
	survey->start_ns = UINT64_MAX;
	text_parser_init(&parser, text, survey);
	while (ok && (record = text_parser_next(&parser))) {
		ok = note_record(survey, record, error) &&
		     (survey->records % RECORDS_BETWEEN_CHECKS || tr_wait_check(wait, error));
		g_ptr_array_add(parser.spare, record);
	}
	if (ok && parser.lines.failure) {
		errno = parser.lines.failure;
		ok = tr_fail_errno(error, TR_ERROR_IO, "cannot read %s", text->path);
	}
	if (ok && survey->unread && !survey->records && (survey->kept || !survey->has_counts)) {
		tr_fail(error, TR_ERROR_UNSUPPORTED,
			"no line of %s can be read as an event; the first is line %" PRIu64 ": %s",
			text->path, survey->first_unread_line, survey->first_unread);
		ok = tr_remedy(
			error,
			"print it with the options context-info and funcgraph-cpu on, and raw, hex, bin and verbose off");
	}
	ok = ok || tr_trace_tolerate(text->trace, error);
	if (ok)
		conclude(survey);
	text_parser_clear(&parser);
	g_free(survey->first_unread);
	return ok;
}
