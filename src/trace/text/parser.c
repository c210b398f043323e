/* SPDX-License-Identifier: MIT */
/* Tells the kinds of line apart, and makes a record of each event with its further lines. */
#include "trace/text/text.h"

#define MAX_RECORD_BYTES (4 * TEXT_MAX_LINE_BYTES)
#define NO_SYSTEM tr_str_of(NULL)

void text_record_free(void *data)
{
	struct text_record *record = data;

	g_string_free(record->text, true);
	g_free(record);
}

void text_parser_init(struct text_parser *parser, struct text *text, struct text_survey *survey)
{
	*parser = (struct text_parser){ .text = text,
					.survey = survey,
					.spare = g_ptr_array_new_with_free_func(text_record_free) };
	text_lines_init(&parser->lines, text->fd, text->size);
}

void text_parser_clear(struct text_parser *parser)
{
	text_lines_clear(&parser->lines);
	g_clear_pointer(&parser->graph, text_graph_free);
	g_clear_pointer(&parser->next, text_record_free);
	g_ptr_array_unref(parser->spare);
}

struct text_record *text_record_new(struct text_parser *parser, const struct text_heading *heading,
				    struct tr_str system, struct tr_str name, const char *body)
{
	struct text_type *type =
		text_get_type(parser, system, name, heading->is_perf && !system.data);
	GPtrArray *spare = parser->spare;
	struct text_record *record;

	if (!type)
		return NULL;
	if (spare->len) {
		record = g_ptr_array_steal_index_fast(spare, spare->len - 1);
	} else {
		record = g_new(struct text_record, 1);
		record->text = g_string_new(NULL);
	}

	*record = (struct text_record){
		.event = { .ts_ns = heading->ts_ns,
			   .type = type->type,
			   .raw = record,
			   .tid = heading->tid,
			   .pid = heading->pid,
			   .cpu = (int16_t)heading->cpu,
			   .kind = (uint8_t)type->type->kind,
			   .context = parser->text->has_flags ? heading->context : TR_IN_UNKNOWN },
		.type = type,
		.line = parser->lines.number,
		.text = g_string_assign(record->text, body),
		.step_ns = heading->step_ns,
		.is_perf = heading->is_perf,
	};
	record->body_size = (uint32_t)record->text->len;
	if (heading->buffer.size)
		record->buffer = tr_trace_intern(parser->text->trace, heading->buffer);
	if (parser->graph)
		record->event.ts_ns =
			text_graph_keep_order(parser->graph, heading->cpu, heading->ts_ns);
	return record;
}

static struct text_record *named(struct text_parser *parser, const struct text_heading *heading,
				 const char *name, const char *body)
{
	return text_record_new(parser, heading, NO_SYSTEM, tr_str_of(name), body);
}

/* The kernel prints the events of system calls as "sys_read(fd: 3)" and "sys_read -> 0x1". */
static struct text_record *parse_syscall(struct text_parser *parser, struct text_heading *heading,
					 const char *end)
{
	const char *call = heading->rest + strlen("sys_");
	char name[128];

	g_snprintf(name, sizeof(name), "sys_%s_%.*s", *end == '(' ? "enter" : "exit",
		   (int)(end - call), call);
	return named(parser, heading, name, text_skip_blanks(end));
}

/* The tracers print their own events without a name. */
static struct text_record *parse_unnamed(struct text_parser *parser, struct text_heading *heading,
					 const char *end)
{
	const char *rest = heading->rest, *name = "unnamed";

	if (g_str_has_prefix(rest, "sys_") && (*end == '(' || g_str_has_prefix(end, " -> ")) &&
	    !strstr(end, " <-"))
		return parse_syscall(parser, heading, end);
	if (g_str_has_prefix(rest, "<stack trace"))
		name = "kernel_stack";
	else if (g_str_has_prefix(rest, "<user stack trace"))
		name = "user_stack";
	else if (text_is_digit(*rest) && *end == ':' && strstr(end, " ==> ["))
		name = "context_switch";
	else if (text_is_digit(*rest) && *end == ':' && strstr(end, " + ["))
		name = "wakeup";
	else if (*rest == '#' && strstr(rest, " inner/outer(us): "))
		name = "hwlat";
	else if (*rest == '#' && strstr(rest, " timer_latency "))
		name = "timerlat";
	else if (end > rest && !text_is_digit(*rest) && (!*end || strstr(end, " <-")))
		name = "function";
	else if (text_is_digit(*rest) && *end == ' ' && !rest[strspn(rest, "0123456789. ")])
		name = "osnoise";
	return named(parser, heading, name, rest);
}

/* Our own systrace export writes each gap as an event. */
static bool parse_exported_gap(struct text_parser *parser, const struct text_heading *heading,
			       const char *at)
{
	struct text_gap gap = { heading->ts_ns, parser->lines.number, .cpu = heading->cpu };
	const char *cause, *end;
	char word[64];
	uint64_t count, ns;
	bool unknown;

	if (!text_take(&at, "cause=") || !(end = strstr(at, " count=")))
		return false;
	cause = at;
	at = end + strlen(" count=");
	unknown = text_take(&at, "-");
	if (!text_take_decimal(&at, &count) || !text_take(&at, " duration_ns=") ||
	    !text_take_decimal(&at, &ns) || count > INT64_MAX || ns > INT64_MAX / 4)
		return false;
	if (text_take(&at, " cpu=all"))
		gap.cpu = TR_NO_CPU;

	/* A report's loss outlives the trace, and with it the trace's strings. */
	g_strlcpy(word, cause, MIN((size_t)(end - cause) + 1, sizeof(word)));
	gap.gap = (struct tr_gap){ heading->ts_ns + ns, unknown ? TR_COUNT_UNKNOWN : (int64_t)count,
				   g_intern_string(word) };
	text_note_gap(parser->survey, gap);
	return true;
}

/* Some drivers have an event of this name, whose fields `trace-cmd report -R` shows. */
static bool is_driver_mark(const char *body)
{
	return !strchr(body, '|') && strstr(body, "name=") && strstr(body, "pid=") &&
	       (strstr(body, "trace_begin=") || strstr(body, "type="));
}

/* trace-cmd prints "print: FUNCTION: TEXT", and with -R "print: ip=FUNCTION buf=TEXT". */
static const char *find_marker_text(const char *body)
{
	const char *end = body + strcspn(body, " ");

	if (g_str_has_prefix(body, "ip=") && text_take(&end, " buf="))
		return end;
	if (end > body && end[-1] == ':' &&
	    (g_str_has_prefix(body, "tracing_mark_write") || g_str_has_prefix(body, "0x")))
		return end + (*end == ' ');
	return body;
}

struct text_record *text_parse_event(struct text_parser *parser, struct text_heading *heading)
{
	const char *end = text_skip_name(heading->rest), *body;
	struct tr_str name = text_between(heading->rest, end);

	/* The kernel names a marker after the function that wrote it, in any form of its symbol. */
	if (g_str_has_prefix(name.data, "tracing_mark_write") ||
	    g_str_has_prefix(name.data, "0x")) {
		body = find_marker_text(heading->rest);
		if (body != heading->rest && !is_driver_mark(body))
			return named(parser, heading, "print", text_skip_blanks(body));
	}
	if (!name.size || *end != ':' || (end[1] != ' ' && end[1]))
		return parse_unnamed(parser, heading, end);

	body = text_skip_blanks(end + 1);
	if (text_is(name, "print"))
		return named(parser, heading, "print", find_marker_text(body));
	if (text_is(name, "0"))
		return named(parser, heading, "print", body);
	return text_record_new(parser, heading, NO_SYSTEM, name, body);
}

static struct text_record *perf_record_new(struct text_parser *parser,
					   const struct text_heading *heading, struct tr_str system,
					   struct tr_str name, const char *body, uint64_t period)
{
	struct text_record *record = text_record_new(parser, heading, system, name, body);

	if (!record)
		return NULL;
	record->period = period;
	if (!system.data && !parser->survey && heading->comm.size && *heading->comm.data != ':')
		record->comm = tr_trace_intern(parser->text->trace, heading->comm);
	return record;
}

/* With -F, the event's name can be missing: "[PERIOD] [ADDRESS SYMBOL (MODULE)]". */
static struct text_record *parse_nameless_sample(struct text_parser *parser,
						 const struct text_heading *heading)
{
	const char *at = heading->rest, *frame = at;
	uint64_t period = 0;

	if (text_take_decimal(&at, &period) &&
	    (!*at || (*at == ' ' && at[1] == ' ' && text_is_perf_frame(at))))
		frame = text_skip_blanks(at);
	else
		period = 0;
	if (*frame && !text_is_perf_frame(frame))
		return NULL;
	return perf_record_new(parser, heading, NO_SYSTEM, tr_str_of("sample"), frame, period);
}

/* "[PERIOD] cycles:pp: ..." is a sample, and "[PERIOD] sched:sched_switch: ..." a tracepoint. */
static struct text_record *parse_perf(struct text_parser *parser, struct text_heading *heading)
{
	const char *at = heading->rest, *name = at, *end, *colon;
	struct tr_str system = NO_SYSTEM;
	uint64_t period = 0;

	if (text_take_decimal(&at, &period) && *at == ' ')
		name = text_skip_blanks(at);
	else
		period = 0;
	end = name + strcspn(name, " ");
	if (end - name < 2 || end[-1] != ':')
		return parse_nameless_sample(parser, heading);

	colon = strchr(name, ':');
	if (colon + 1 + strspn(colon + 1, "ukhIGHpPSDWeb") < end - 1 &&
	    !memchr(name, '/', (size_t)(end - name))) {
		system = text_between(name, colon);
		name = colon + 1;
	}
	return perf_record_new(parser, heading, system, text_between(name, end - 1),
			       text_skip_blanks(end), period);
}

/* "CPU:2 [LOST 5 EVENTS]" from the kernel, "CPU:2 [5 EVENTS DROPPED]" from trace-cmd. */
static bool parse_lost(struct text_parser *parser, const char *line)
{
	const char *at = strstr(line, "CPU:");
	uint64_t cpu, count = 0;

	if (!at || !text_take(&at, "CPU:") || !text_take_decimal(&at, &cpu) || cpu >= TR_MAX_CPUS ||
	    !text_take(&at, " ["))
		return false;
	text_take(&at, "LOST ");
	text_take_decimal(&at, &count);
	if (!g_str_has_prefix(text_skip_blanks(at), "EVENTS"))
		return false;
	text_note_lost(parser->survey, (int)cpu,
		       count && count <= INT64_MAX ? (int64_t)count : TR_COUNT_UNKNOWN, "overrun");
	return true;
}

static bool parse_headed(struct text_parser *parser, struct text_heading *heading,
			 struct text_record **record)
{
	const char *at = heading->rest;
	uint64_t count;

	if (heading->is_perf && text_take(&at, "PERF_RECORD_")) {
		if (!text_take(&at, "LOST lost ") || !text_take_decimal(&at, &count))
			return false;
		text_note_lost(parser->survey, heading->cpu, (int64_t)MIN(count, INT64_MAX),
			       "lost");
		return true;
	}
	if (heading->is_graph)
		return text_graph_parse(parser, heading, record);
	if (heading->untimed)
		heading->ts_ns = parser->lines.number;
	/* trace-cmd report --ts-diff */
	if (text_take(&at, "(+") && text_take_decimal(&at, &count) && text_take(&at, ")"))
		heading->rest = text_skip_blanks(at);
	at = heading->rest;
	if ((text_take(&at, "lost_events: ") || text_take(&at, "clock_step: ")) &&
	    parse_exported_gap(parser, heading, at))
		return true;
	if (text_take(&at, "funcgraph_entry:") || text_take(&at, "funcgraph_exit:")) {
		if (strchr(at, '|')) {
			heading->rest = at;
			return text_graph_parse(parser, heading, record);
		}
	}
	*record =
		heading->is_perf ? parse_perf(parser, heading) : text_parse_event(parser, heading);
	return *record;
}

bool text_starts_html(const char *line)
{
	line = text_skip_blanks(line);
	return *line == '<' && (g_ascii_strncasecmp(line, "<!DOCTYPE html", 14) == 0 ||
				g_ascii_strncasecmp(line, "<html", 5) == 0);
}

/* Chrome's trace viewer keeps its data compressed. */
bool text_starts_html_base64(const char *line)
{
	return g_str_has_prefix(text_skip_blanks(line), "<script id=\"viewer-data\"");
}

bool text_starts_html_data(const char *line)
{
	return (strstr(line, "<script") && strstr(line, "class=\"trace-data\"")) ||
	       text_starts_html_base64(line) ||
	       g_str_has_prefix(text_skip_blanks(line), "var linuxPerfData = \"");
}

/* Whether a line of a systrace page belongs to its data, which older pages keep in a string. */
static bool follow_html(struct text_parser *parser)
{
	struct text_lines *lines = &parser->lines;
	const char *start = text_skip_blanks(lines->line);

	if (!parser->in_data) {
		parser->in_data = text_starts_html_data(start);
		parser->started = false;
		return false;
	}
	if (g_str_has_prefix(start, "</script>") ||
	    text_ends_with(text_between(lines->line, lines->line + lines->length), "</script>"))
		return parser->in_data = false;
	if (g_str_has_suffix(start, "\\n\\"))
		lines->line[lines->length -= 3] = '\0';
	else if (g_str_has_suffix(start, "\\n\";"))
		lines->line[lines->length -= 4] = '\0';
	return true;
}

static bool is_comment(struct text_parser *parser, const char *line)
{
	static const char *const starts[] = { "cpus=", "version = ", "TRACE:",
					      "Dumping ftrace buffer" };

	if (*line == '#') {
		parser->started |= g_str_has_prefix(line, "# tracer:");
		return true;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
		if (g_str_has_prefix(line, starts[i]))
			return true;
	}
	return !line[strspn(line, "-")] ||
	       (g_str_has_prefix(line, "CPU ") && g_str_has_suffix(line, " is empty"));
}

/* False if the line cannot be read. */
static bool parse_line(struct text_parser *parser, struct text_record **record)
{
	const char *line = text_skip_log_prefix(parser->lines.line);
	const char *start = text_skip_blanks(line);
	struct text_heading heading;

	if (parser->lines.too_long)
		return false;
	if (!g_str_has_prefix(start, "# ") &&
	    ((text_is_digit(*start) && text_parse_graph_heading(line, &heading)) ||
	     text_parse_heading(line, &heading) || text_parse_untimed_heading(line, &heading))) {
		if (!parse_headed(parser, &heading, record))
			return false;
		parser->started = true;
		text_note_heading(parser->survey, &heading);
		return true;
	}
	if (is_comment(parser, start)) {
		text_note_comment(parser->survey, start);
		return true;
	}
	if (!parser->started && !parser->in_html && text_starts_html(start)) {
		parser->in_html = true;
		parser->in_data = text_starts_html_data(start);
		return true;
	}
	return parse_lost(parser, start) || text_graph_parse_switch(parser, start);
}

/* With -F +srcline, "  file.c:18" or "  libc.so.6[8a3f1]" follows each frame. */
static bool is_source_line(const char *line)
{
	return line[0] == ' ' && line[1] == ' ' && line[2] != ' ' && strpbrk(line, ":[");
}

static bool continues(const struct text_record *record, const char *line)
{
	struct text_heading heading;

	if (record->event.kind == TR_EVENT_STACK && !record->is_perf)
		return g_str_has_prefix(text_skip_blanks(line), "=>");
	if (text_parse_heading(line, &heading) || text_parse_untimed_heading(line, &heading))
		return false;
	return record->is_perf ? text_is_perf_frame(line) || is_source_line(line) :
				 !strstr(line, "EVENTS");
}

/* The frames of a stack, or the rest of a trace_printk() that has line ends. */
static void add_further_lines(struct text_parser *parser, struct text_record *record)
{
	struct text_lines *lines = &parser->lines;

	while (text_lines_next(lines)) {
		const char *line = text_skip_log_prefix(lines->line);

		if (!*line)
			continue;
		if (lines->too_long || record->text->len > MAX_RECORD_BYTES ||
		    !continues(record, line)) {
			lines->again = true;
			return;
		}
		if (record->is_perf && !text_is_perf_frame(line))
			continue;
		g_string_append_c(record->text,
				  record->text->len > record->body_size ? '\n' : '\0');
		g_string_append(record->text, line);
	}
}

struct text_record *text_parser_next(struct text_parser *parser)
{
	struct text_record *record = g_steal_pointer(&parser->next);
	struct text_lines *lines = &parser->lines;

	while (!record && text_lines_next(lines) && lines->number < parser->text->end_line) {
		if (parser->in_html && !follow_html(parser))
			continue;
		/* What stands above the trace is a title, a prompt or the rest of a log. */
		if (!parse_line(parser, &record) && parser->started)
			text_note_unread(parser->survey, lines);
	}
	if (!record)
		return NULL;

	if (record->is_perf || record->event.kind == TR_EVENT_STACK ||
	    (record->event.kind == TR_EVENT_OTHER && tr_type_is_printk(record->event.type)))
		add_further_lines(parser, record);
	text_decode(parser, record);
	return record;
}
