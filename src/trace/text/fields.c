/* SPDX-License-Identifier: MIT */
/* Finds the fields in an event's text, under the names that they have in ftrace's formats. */
#include "trace/text/text.h"

#define MAX_NAME_BYTES 256 /* of a {$name} in a layout, which bounds the search for its end */
#define MINOR_BITS 20

/*
 * Most events print name=value. These do not, or print a field under another name. A blank stands
 * for any number of them, * for the rest of the text, and braces for a field of these types:
 * # number, x hexadecimal, w word, $ any text, @ function, d device, t seconds, - word to pass
 * over. The layouts of one event stand together.
 */
struct text_layout {
	const char *event, *pattern;
};

#define WAKEUP(event)                                                                         \
	{ event, "comm={$comm} pid={#pid} prio={#prio} target_cpu={#target_cpu}" },           \
		{ event, "{$comm}:{#pid} [{#prio}] CPU:{#target_cpu} *" },                    \
		{ event, "{$comm}:{#pid} [{#prio}] success={#success} CPU:{#target_cpu} *" }, \
	{                                                                                     \
		event, "{$comm}:{#pid} [{#prio}]<CANT FIND FIELD success> CPU:{#target_cpu}"  \
	}
#define REQUEST "{ddev} {wrwbs} {#bytes} ({$cmd}) {#sector} + {#nr_sector} *"
#define ENDED_REQUEST "{ddev} {wrwbs} ({$cmd}) {#sector} + {#nr_sector} "
#define NOISE "start {tstart} duration {#duration} ns"

static const struct text_layout layouts[] = {
	{ "sched_switch",
	  "prev_comm={$prev_comm} prev_pid={#prev_pid} prev_prio={#prev_prio} prev_state={wprev_state} ==> next_comm={$next_comm} next_pid={#next_pid} next_prio={#next_prio}" },
	{ "sched_switch",
	  "{$prev_comm}:{#prev_pid} [{#prev_prio}] {wprev_state} ==> {$next_comm}:{#next_pid} [{#next_prio}] *" },
	WAKEUP("sched_waking"),
	WAKEUP("sched_wakeup"),
	WAKEUP("sched_wakeup_new"),
	{ "sched_process_fork",
	  "comm={$parent_comm} pid={#parent_pid} child_comm={$child_comm} child_pid={#child_pid}" },
	{ "task_newtask",
	  "pid={#pid} comm={$comm} clone_flags={xclone_flags} oom_score_adj={#oom_score_adj}" },
	{ "ipi_entry", "({$reason})" },
	{ "ipi_exit", "({$reason})" },
	{ "sys_enter", "NR {#id} *" },
	{ "sys_exit", "NR {#id} = {#ret}" },
	{ "sys_exit_", "-> {#ret}" },
	{ "sys_exit_", "{#ret}" },
	{ "function", "{@ip} <-- {@parent_ip}" },
	{ "function", "{@ip} <-{@parent_ip}" },
	{ "function", "{@ip} [{$module}] <-{@parent_ip}*" },
	{ "function", "{@ip} <-{@parent_ip} [*" },
	{ "function", "{@ip}" },
	{ "funcgraph_entry", "--> {@func} ({#depth})*" },
	{ "funcgraph_exit",
	  "<-- {@func} ({#depth}) (start: {xcalltime} end: {xrettime}) over: {#overrun}*" },
	{ "funcgraph_exit", "<-- {@func} ({#depth})*" },
	{ "workqueue_execute_start", "work struct {xwork}: function {@function}*" },
	{ "workqueue_execute_end", "work struct {xwork}: function {@function}*" },
	{ "workqueue_execute_end", "work struct {xwork}" },
	{ "contention_begin", "{xlock_addr} (flags={$flags})" },
	{ "contention_end", "{xlock_addr} (ret={#ret})" },
	{ "block_bio_queue", "{ddev} {wrwbs} {#sector} + {#nr_sector} [{$comm}]" },
	{ "block_rq_insert", REQUEST },
	{ "block_rq_issue", REQUEST },
	{ "block_rq_requeue", ENDED_REQUEST "*" },
	{ "block_rq_complete", ENDED_REQUEST "[{#error}]" },
	{ "block_rq_complete", ENDED_REQUEST "{-} [{#error}]" },
	{ "timerlat", "#{#seqnum} context {wcontext} timer_latency {#timer_latency} ns" },
	{ "osnoise", "{#runtime} {#noise} {-} {#max_sample} *" },
	{ "nmi_noise", NOISE },
	{ "irq_noise", "{$desc}:{#vector} " NOISE },
	{ "softirq_noise", "{$name}:{#vector} " NOISE },
	{ "thread_noise", "{$comm}:{#pid} " NOISE },
	{ "sample_threshold", NOISE " interference {#interference}" },
	{ NULL, NULL },
};

/* Values that the kernel prints as words, where an analysis needs the number. */
static const struct {
	const char *event, *field;
	const char *words[7]; /* by bit */
} flag_sets[] = {
	{ "hrtimer_start", "mode", { "REL", "PINNED", "SOFT", "HARD" } },
	{ "contention_begin", "flags", { "SPIN", "READ", "WRITE", "RT", "PERCPU", "MUTEX" } },
	{ "irq_handler_exit", "ret", { "handled" } },
	{ "timerlat", "context", { "thread", "user-ret" } },
};

const struct text_layout *text_find_layouts(const char *name)
{
	if (g_str_has_prefix(name, "sys_exit_"))
		name = "sys_exit_";
	for (const struct text_layout *layout = layouts; layout->event; layout++) {
		if (g_str_equal(layout->event, name))
			return layout;
	}
	return NULL;
}

uint64_t text_get_address(struct tr_str symbol)
{
	uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */

	for (uint32_t i = 0; i < symbol.size; i++)
		hash = (hash ^ (uint8_t)symbol.data[i]) * 0x100000001b3;
	return hash >> 2 | 1;
}

const struct text_field *text_find_field(const struct text_fields *fields, struct tr_str name)
{
	for (size_t i = 0; i < fields->count; i++) {
		const struct text_field *field = &fields->items[i];

		if (field->name.size == name.size &&
		    memcmp(field->name.data, name.data, name.size) == 0)
			return field;
	}
	return NULL;
}

static bool take_number(const char **at, struct text_field *field)
{
	const char *end = *at + (**at == '-');

	if (end[0] == '0' && end[1] == 'x' && end == *at) {
		field->type = TR_FIELD_ADDRESS;
		return text_take_hex(at, &field->number);
	}
	if (!text_take_decimal(&end, &field->number))
		return false;
	field->type = **at == '-' || field->number <= INT64_MAX ? TR_FIELD_INT : TR_FIELD_UINT;
	if (**at == '-')
		field->number = -field->number;
	*at = end;
	return true;
}

/* A name, without "+0x10/0x80" or a module after it; or an address that had no name. */
static void read_function(struct text_field *field)
{
	const char *at = field->text.data, *end = at + field->text.size;

	if (text_is_digit(*at) && take_number(&at, field) && at <= end)
		return;
	at = field->text.data;
	field->text = text_between(at, MIN(text_skip_name(at), end));
	field->type = TR_FIELD_STRING;
	field->is_symbol = field->text.size;
	field->number = text_get_address(field->text);
}

static bool take_value(const char **at, char type, struct text_field *field)
{
	const char *start = *at;
	uint64_t minor;

	field->type = type == 'x' ? TR_FIELD_ADDRESS : TR_FIELD_UINT;
	switch (type) {
	case '#':
		return take_number(at, field);
	case 'x':
		return text_take_hex(at, &field->number);
	case 't':
		return text_take_time(at, TEXT_NS_PER_S, &field->number, &minor);
	case 'd':
		if (!text_take_decimal(at, &field->number) || !text_take(at, ",") ||
		    !text_take_decimal(at, &minor))
			return false;
		field->number = field->number << MINOR_BITS | minor;
		return true;
	default:
		while (**at && **at != ' ' && (type != '@' || **at != '='))
			++*at;
		field->text = text_between(start, *at);
		field->type = TR_FIELD_STRING;
		if (type == '@')
			read_function(field);
		return *at > start;
	}
}

static bool match(const char *pattern, const char *at, struct text_fields *fields)
{
	for (; *pattern != '*'; pattern++) {
		struct text_field *field = &fields->items[fields->count];
		const char *start = at, *name = pattern + 2;
		size_t count;

		if (*pattern != '{') {
			if (*at != *pattern)
				return !*at && pattern[0] == ' ' && pattern[1] == '*';
			if (!*at)
				return true;
			at = *at == ' ' ? text_skip_blanks(at) : at + 1;
			continue;
		}

		for (pattern = name; *pattern != '}';)
			pattern++;
		*field =
			(struct text_field){ text_between(name, pattern), .type = TR_FIELD_STRING };
		count = fields->count += name[-1] != '-';
		if (name[-1] != '$') {
			if (!take_value(&at, name[-1], field))
				return false;
			continue;
		}
		for (; *at && at - start < MAX_NAME_BYTES; at++) {
			if (*at != pattern[1])
				continue;
			fields->count = count;
			field->text = text_between(start, at);
			if (match(pattern + 1, at, fields))
				return true;
		}
		return false;
	}
	return true;
}

/* With the option `fields`, the kernel prints each number twice: "0x78 (120)". */
static bool read_repeated_number(struct text_field *field)
{
	const char *at = field->text.data, *end = at + field->text.size;
	struct text_field read = *field;

	if (!g_str_has_prefix(at, "0x") || !text_take_hex(&at, &read.number) ||
	    !text_take(&at, " (") || !take_number(&at, &read) || *at != ')' || at + 1 != end)
		return false;
	*field = read;
	return true;
}

static void read_value(struct text_field *field)
{
	const char *at = field->text.data, *end = at + field->text.size;
	struct tr_str name = field->name;

	field->type = TR_FIELD_STRING;
	if (text_ends_with(name, "comm") || text_ends_with(name, "name"))
		return;
	if (text_is(name, "function") || text_is(name, "func") || text_is(name, "ip")) {
		read_function(field);
		return;
	}
	if (read_repeated_number(field))
		return;
	/* The kernel prints a pointer without "0x". */
	if ((text_ends_with(name, "timer") || field->text.size == 16) &&
	    (*at == '0' || *at == 'f' || text_ends_with(name, "timer")) &&
	    text_take_hex(&at, &field->number) && at == end) {
		field->type = TR_FIELD_ADDRESS;
		return;
	}
	at = field->text.data;
	if (!take_number(&at, field) || (at != end && (at > end || !g_str_has_prefix(at, " ["))))
		field->type = TR_FIELD_STRING;
}

static void end_value(struct text_field *field, const char *end)
{
	const char *start = field->text.data;

	if (text_ends_with(text_between(start, end), " ==> "))
		end -= strlen("==> ");
	if (end > start && end[-1] == '[')
		end--;
	while (end > start && (end[-1] == ' ' || end[-1] == ','))
		end--;
	if (end > start && end[-1] == ']' && !memchr(start, '[', (size_t)(end - start)))
		end--;
	field->text = text_between(start, end);
	read_value(field);
}

/* A value can have blanks, so it lasts until the next name. */
static void split_pairs(const char *body, const char *end, struct text_fields *fields)
{
	struct text_field *last = NULL;

	for (const char *at = body; (at = memchr(at, '=', (size_t)(end - at))); at++) {
		const char *name = at;

		while (name > body && (g_ascii_isalnum(name[-1]) || name[-1] == '_'))
			name--;
		if (name == at || (name > body && name[-1] != ' ' && name[-1] != '['))
			continue;
		if (last)
			end_value(last, name);
		if (fields->count == TEXT_MAX_FIELDS)
			return;
		last = &fields->items[fields->count++];
		*last = (struct text_field){ .name = text_between(name, at),
					     .text = { at + 1, 0 } };
	}
	if (last)
		end_value(last, end);
}

static void read_flag_sets(const char *event, struct text_fields *fields)
{
	for (size_t i = 0; i < G_N_ELEMENTS(flag_sets); i++) {
		struct text_field *field;
		const char *at, *end;

		if (*event != *flag_sets[i].event || !g_str_equal(event, flag_sets[i].event))
			continue;
		field = (struct text_field *)text_find_field(fields, tr_str_of(flag_sets[i].field));
		if (!field || field->type != TR_FIELD_STRING)
			return;

		at = field->text.data;
		end = at + field->text.size;
		if (take_number(&at, field))
			return;
		field->type = TR_FIELD_UINT;
		field->number = 0;
		for (const char *bar; at < end; at = bar + 1) {
			bar = memchr(at, '|', (size_t)(end - at)) ?: end;
			for (int bit = 0; flag_sets[i].words[bit]; bit++) {
				if (text_is(text_between(at, bar), flag_sets[i].words[bit]))
					field->number |= 1U << bit;
			}
		}
	}
}

static void add_number(struct text_fields *fields, const char *name, uint64_t number)
{
	fields->items[fields->count++] =
		(struct text_field){ tr_str_of(name), .type = TR_FIELD_UINT, .number = number };
}

static void add_text(struct text_fields *fields, const char *name, struct tr_str text)
{
	fields->items[fields->count++] =
		(struct text_field){ tr_str_of(name), text, .type = TR_FIELD_STRING };
}

static void add_call(struct text_fields *fields, const struct text_call *call)
{
	if (call->address) {
		add_text(fields, "func", call->name);
		fields->items[0].is_symbol = true;
		fields->items[0].number = call->address;
	}
	add_number(fields, "depth", (uint64_t)call->depth);
	if (call->end_ns) {
		add_number(fields, "calltime", call->start_ns);
		add_number(fields, "rettime", call->end_ns);
	}
}

/* A probe's text starts with its place: "(vfs_read+0x0/0x1c0)", or "(caller <- vfs_read)". */
static void add_probe_place(const char *body, struct text_fields *fields)
{
	const char *end = strchr(body, ')'),
		   *arrow = end ? g_strstr_len(body, end - body, "<- ") : NULL;

	if (!end)
		return;
	add_text(fields, arrow ? "__probe_func" : "__probe_ip",
		 text_between(arrow ? arrow + 3 : body + 1, end));
	read_function(&fields->items[0]);
}

/* "fd: 3, buf: 7ffd5e1c", in hexadecimal with or without "0x". */
static void split_arguments(const char *at, struct text_fields *fields)
{
	for (at += *at == '('; fields->count < TEXT_MAX_FIELDS; fields->count++) {
		struct text_field *field = &fields->items[fields->count];
		const char *name = at;

		at = text_skip_name(name);
		*field = (struct text_field){ text_between(name, at), .type = TR_FIELD_UINT };
		if (!text_take(&at, ": ") || !text_take_hex(&at, &field->number))
			return;
		text_take(&at, ", ");
	}
}

void text_split(const struct text_record *record, struct text_fields *fields)
{
	const struct text_layout *first = record->type->layouts;
	const struct tr_event_type *type = record->type->type;
	const char *body = record->text->str;

	fields->count = 0;
	if (record->call.known) {
		add_call(fields, &record->call);
		return;
	}
	if (type->kind == TR_EVENT_MARKER) {
		add_text(fields, "buf", (struct tr_str){ body, record->body_size });
		return;
	}
	if (type->kind == TR_EVENT_SAMPLE) {
		if (record->period)
			add_number(fields, "period", record->period);
		return;
	}

	for (const struct text_layout *layout = first;
	     layout && layout->event && g_str_equal(layout->event, first->event); layout++) {
		if (match(layout->pattern, body, fields)) {
			read_flag_sets(type->name, fields);
			return;
		}
		fields->count = 0;
	}
	if (type->kind == TR_EVENT_SYSCALL_ENTRY)
		split_arguments(body, fields);
	else if (*body == '(')
		add_probe_place(body, fields);
	split_pairs(body, body + record->body_size, fields);
	read_flag_sets(type->name, fields);
}
