/* SPDX-License-Identifier: MIT */
/*
 * What stands before an event's own text. A thread's name can hold anything, so the time is found
 * first, and the columns are read from there to the left:
 *
 *	comm-12 (10) [003] d.h2. 100.000250: ...	tracefs and trace-cmd
 *	comm-12    3d.h2.  250us+: ...			the latency format
 *	comm 10/12 [003] 100.000250: ...		perf script
 */
#include "trace/payload.h"
#include "trace/text/text.h"

#define MAX_HEADING_BYTES 256
#define MAX_FLAGS 12
#define COMM_COLUMNS 16
#define DELAY_MARKS " +!#*@$"

/* "<4>[   12.345678][  T123] ", and what syslog puts before that. */
const char *text_skip_log_prefix(const char *line)
{
	const char *at = line;

	if (*line == ' ')
		return line;
	if (strnlen(line, 5) == 5 && (line[3] == ' ' || line[4] == '-')) {
		const char *tag = g_strstr_len(line, 80, " kernel: ");

		if (tag && memchr(line, ':', (size_t)(tag - line)) &&
		    !memchr(line, '[', (size_t)(tag - line)))
			at = line = tag + strlen(" kernel: ");
	}
	if (at[0] == '<' && text_is_digit(at[1]) && at[2] == '>' && at[3] != '-')
		line = at += 3;
	/* dmesg -T: "[Mon Jan  1 12:00:00 2024] " */
	if (*at == '[' && strnlen(at, 27) == 27 && at[14] == ':' && at[17] == ':' && at[25] == ']')
		line = at += 27;
	while (*at == '[') {
		size_t size = strspn(at + 1, " 0123456789.:-TC");

		if (!size || at[size + 1] != ']')
			break;
		at += size + 2;
		if (*at == ' ' || !*at)
			line = at += *at == ' ';
	}
	return line;
}

static const char *back_over_blanks(const char *line, const char *at)
{
	while (at > line && (at[-1] == ' ' || at[-1] == '\t'))
		at--;
	return at;
}

static const char *back_over_digits(const char *line, const char *at)
{
	while (at > line && text_is_digit(at[-1]))
		at--;
	return at;
}

static const char *back_over_word(const char *line, const char *at)
{
	while (at > line && at[-1] != ' ' && at[-1] != '\t')
		at--;
	return at;
}

static int32_t read_id(const char *at)
{
	uint64_t id;

	return text_take_decimal(&at, &id) && id <= INT32_MAX ? (int32_t)id : TR_NO_TID;
}

/* Real-time kernels have a further column before the context, but no other uses its letters. */
static bool read_flags(const char *at, const char *end, struct text_heading *heading)
{
	if (at == end)
		return true;
	if (end - at < 3 || end - at > MAX_FLAGS || text_is_digit(*at))
		return false;

	heading->context = TR_IN_TASK;
	for (; at < end; at++) {
		if (*at == '.')
			continue;
		if (!g_ascii_isalnum(*at))
			return false;
		heading->has_flags = true;
		if (*at == 'z' || *at == 'Z')
			heading->context = TR_IN_NMI;
		else if (*at == 'h' || *at == 'H')
			heading->context = TR_IN_IRQ;
		else if (*at == 's')
			heading->context = TR_IN_SOFTIRQ;
	}
	return true;
}

/* Returns where the time starts. */
static const char *read_time(const char *line, const char *colon, struct text_heading *heading)
{
	const char *end = colon, *start, *at;
	uint64_t unit_ns = TEXT_NS_PER_S;

	if (end - line > 3 && end[-3] == 'u' && end[-2] == 's' && strchr(DELAY_MARKS, end[-1])) {
		end -= 3;
		unit_ns = 1000;
	} else if (end - line > 2 && end[-2] == 'u' && end[-1] == 's') {
		end -= 2;
		unit_ns = 1000;
	}
	start = back_over_digits(line, end);
	if (start == end || start == line)
		return NULL;
	if (start[-1] == '.') {
		start = back_over_digits(line, start - 1);
	} else if (end == colon) {
		heading->in_ticks = true;
		unit_ns = 1;
	}
	at = start;
	/* When trace-cmd prints whole nanoseconds, they can touch the CPU's bracket. */
	return start > line && strchr(" \t]", start[-1]) &&
			       text_take_time(&at, unit_ns, &heading->ts_ns, &heading->step_ns) ?
		       start :
		       NULL;
}

/* Returns where the CPU and the flags start, or `end` if the line has neither. */
static const char *read_cpu(const char *line, const char *end, struct text_heading *heading)
{
	const char *word = back_over_word(line, end), *at;
	uint64_t cpu;

	if (*word != '[' && !text_is_digit(*word)) {
		if (!read_flags(word, end, heading))
			return NULL;
		end = back_over_blanks(line, word);
		word = back_over_word(line, end);
		if (*word != '[')
			return NULL;
	}
	at = word + (*word == '[');
	if (*word == '[' && *at == '-')
		return word;
	if (!text_take_decimal(&at, &cpu))
		return NULL;
	if (*word != '[' && (at == end || *at == '/'))
		return end;
	if ((*word == '[' && *at++ != ']') || cpu >= TR_MAX_CPUS || at > end ||
	    !read_flags(at, end, heading))
		return NULL;
	heading->cpu = (int32_t)cpu;
	return word;
}

/* trace-cmd puts an instance's name before the column of the thread's. */
static void read_comm(const char *line, const char *end, struct text_heading *heading)
{
	const char *start = text_skip_blanks(line);

	if (!heading->is_perf && end - start > COMM_COLUMNS + 1) {
		const char *colon = memchr(start, ':', (size_t)(end - start) - COMM_COLUMNS);

		if (colon && colon[1] == ' ') {
			heading->buffer = text_between(start, colon);
			start = text_skip_blanks(colon + 1);
		}
	}
	heading->comm = text_between(MIN(start, end), end);
}

static bool read_task(const char *line, const char *end, struct text_heading *heading)
{
	const char *at;

	if (end > line && end[-1] == ')') {
		for (at = end - 1; at > line && strchr(" -0123456789", at[-1]);)
			at--;
		if (at == line || at[-1] != '(')
			return false;
		heading->pid = read_id(text_skip_blanks(at)) ?: TR_NO_TID;
		end = back_over_blanks(line, at - 1);
	}
	at = back_over_digits(line, end);
	if (at == end || at == line)
		return false;

	heading->tid = read_id(at--);
	if (*at == '-' && at > line && end - at == 2 && at[1] == '1' && strchr(" /", at[-1])) {
		/* perf's id of a thread that has exited. */
		heading->tid = TR_NO_TID;
		heading->is_perf = true;
		return true;
	}
	if (*at == '-') {
		read_comm(line, at, heading);
		return heading->cpu != TR_NO_CPU && heading->tid != TR_NO_TID;
	}
	if (*at == '/') {
		at = back_over_digits(line, at);
		heading->pid = read_id(at);
	} else if (*at != ' ' && *at != '\t') {
		return false;
	}
	heading->is_perf = true;
	read_comm(line, back_over_blanks(line, at), heading);
	return !heading->in_ticks && heading->context == TR_IN_UNKNOWN;
}

static const struct text_heading unknown = { .tid = TR_NO_TID, .pid = TR_NO_TID, .cpu = TR_NO_CPU };

bool text_parse_heading(const char *line, struct text_heading *heading)
{
	for (const char *colon = strchr(line, ':'); colon && colon - line < MAX_HEADING_BYTES;
	     colon = strchr(colon + 1, ':')) {
		const char *at;

		if (colon[1] != ' ' && colon[1] != '\t' && colon[1])
			continue;
		*heading = unknown;
		at = read_time(line, colon, heading);
		if (at)
			at = read_cpu(line, back_over_blanks(line, at), heading);
		if (at && read_task(line, back_over_blanks(line, at), heading)) {
			heading->rest = text_skip_blanks(colon + 1);
			return true;
		}
	}
	return false;
}

static bool is_usual_event(struct tr_str word)
{
	static const char *const starts[] = { "cycles",	    "cpu-cycles",  "instructions",
					      "cpu-clock",  "task-clock",  "page-faults",
					      "cache-miss", "branch-miss", NULL };

	for (const char *const *start = starts; *start; start++) {
		if (g_str_has_prefix(word.data, *start))
			return text_ends_with(word, ":");
	}
	return false;
}

/* "comm 12 [003] 250000 cycles:", where the CPU and the period may be missing. */
bool text_parse_untimed_heading(const char *line, struct text_heading *heading)
{
	const char *end = line + strlen(line), *rest = back_over_word(line, end), *at, *number;

	if (end - line > MAX_HEADING_BYTES || !is_usual_event(text_between(rest, end)))
		return false;

	end = back_over_blanks(line, rest);
	number = back_over_digits(line, end);
	at = back_over_blanks(line, number);
	if (number < end && at < number && at > line &&
	    back_over_word(line, at) + strspn(back_over_word(line, at), "0123456789/[]") == at) {
		rest = number;
		end = at;
	}
	*heading = unknown;
	heading->untimed = true;
	heading->rest = rest;
	at = end > line ? read_cpu(line, end, heading) : NULL;
	return at && read_task(line, back_over_blanks(line, at), heading) && heading->is_perf;
}

bool text_parse_task(struct tr_str text, struct tr_str *comm, int32_t *tid)
{
	const char *end = back_over_blanks(text.data, text.data + text.size);
	const char *id = back_over_digits(text.data, end);

	if (id == end || id == text.data || id[-1] != '-')
		return false;
	*tid = read_id(id);
	*comm = text_between(text_skip_blanks(text.data), id - 1);
	return *tid != TR_NO_TID;
}

/* [100.000250 |] [250 us |] 3) [comm-12 |] [d..2. |] 1.500 us | call(); */
bool text_parse_graph_heading(const char *line, struct text_heading *heading)
{
	const char *at = text_skip_blanks(line), *bar;
	uint64_t cpu, ns, step_ns;

	*heading = unknown;
	heading->is_graph = heading->untimed = true;
	for (const char *end = at; text_take_time(&end, 1, &ns, &step_ns); end = at) {
		bool relative = text_take(&end, " us");

		end = text_skip_blanks(end);
		if (*end != '|')
			break;
		if (heading->untimed)
			heading->untimed = !text_take_time(&at, relative ? 1000 : TEXT_NS_PER_S,
							   &heading->ts_ns, &heading->step_ns);
		at = text_skip_blanks(end + 1);
	}
	if (!text_take_decimal(&at, &cpu) || cpu >= TR_MAX_CPUS || *at++ != ')')
		return false;

	heading->cpu = (int32_t)cpu;
	bar = strchr(at, '|');
	if (bar && text_parse_task(text_between(at, bar), &heading->comm, &heading->tid))
		bar = strchr(at = bar + 1, '|');
	if (bar && *text_skip_blanks(at) != '|') {
		struct text_heading flagged = *heading;

		if (read_flags(text_skip_blanks(at), back_over_blanks(at, bar), &flagged)) {
			*heading = flagged;
			at = bar + 1;
		}
	}
	heading->rest = at;
	return bar;
}
