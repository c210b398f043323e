/* SPDX-License-Identifier: MIT */
/*
 * Traces as text. The parser turns lines into records. It runs once on opening, as the survey,
 * which learns the event types, names and gaps, and then once for each cursor.
 */
#pragma once

#include "trace/format.h"
#include "trace/meaning.h"
#include "trace/scan.h"

#define TEXT_MAX_LINE_BYTES 65536
#define TEXT_MAX_FIELDS 48
#define TEXT_MAX_NAMES 1000000		 /* of threads, and of functions */
#define TEXT_MAX_DISORDER 100000	 /* how many events later than its place one may stand */
#define TEXT_FIRST_MADE_UP_TID (1 << 22) /* no kernel gives an id as high */

/* lines.c */

struct text_lines {
	int fd;
	uint64_t offset, size; /* in the file */
	char line_end;
	char *buffer;
	size_t start, end; /* of what has not been returned yet */
	int failure;	   /* an errno */

	char *line; /* ends with a NUL, without blanks or a line end before it */
	size_t length;
	uint64_t number;
	bool too_long; /* `line` is only its start */
	bool again;    /* set it to get the same line once more */
};

void text_lines_init(struct text_lines *lines, int fd, uint64_t size);
void text_lines_clear(struct text_lines *lines);
bool text_lines_next(struct text_lines *lines);

/* heading.c: what stands before an event's own text */

struct text_heading {
	struct tr_str comm, buffer;
	const char *rest;
	uint64_t ts_ns, step_ns;
	int32_t tid, pid, cpu;
	enum tr_context_level context;
	bool has_flags; /* any of them is set */
	bool is_perf, is_graph, in_ticks, untimed;
};

const char *text_skip_log_prefix(const char *line);
bool text_parse_heading(const char *line, struct text_heading *heading);
/* Of a sample without a time, as perf printed those of one process before 2015. */
bool text_parse_untimed_heading(const char *line, struct text_heading *heading);
bool text_parse_graph_heading(const char *line, struct text_heading *heading);
/* "comm-123", with blanks around it. */
bool text_parse_task(struct tr_str text, struct tr_str *comm, int32_t *tid);

/* What the survey learns. It does not change afterwards. */

struct text_type {
	const struct tr_event_type *type;
	const struct text_layout *layouts; /* the first for its name; NULL if it has none */
	const char *label;
	struct text_slot {
		struct tr_str name;
		bool is_text, required;
	} slots[TR_N_SLOTS];
	char *buffer; /* the instance whose events are analysed */
	bool is_in_several;
	uint64_t unusable, first_unusable_line;
};

struct text_gap {
	uint64_t ts_ns, line; /* of the event that it follows */
	struct tr_gap gap;
	int32_t cpu;
};

struct text {
	struct tr_trace *trace;
	const char *path;
	int fd;
	uint64_t size;
	GHashTable *types;	/* struct text_type, by name */
	GHashTable *threads;	/* names, by id */
	GHashTable *symbols;	/* names, by text_get_address() */
	GHashTable *first_tids; /* by CPU, for a function graph without a column of threads */
	GArray *gaps;		/* struct text_gap, in order */
	uint64_t disorder_ns;	/* the longest step back */
	uint64_t end_line;	/* this line and those after it are not read */
	bool has_flags, has_old_states;
	bool times_calls_by_exits; /* which have more digits than the lines' times */
};

/* parser.c */

struct text_record {
	struct tr_event event;
	struct text_type *type;
	uint64_t line;
	GString *text;	    /* after the event's name; then a NUL and any further lines */
	uint32_t body_size; /* without those */
	const char *buffer;
	const char *comm; /* of a sample: the thread's name at that time */
	uint64_t period;
	uint64_t step_ns; /* what the last digit of its time is worth */
	bool is_perf;
	bool is_ahead; /* the end of a call, from the line of its start */
	struct text_call {
		bool known;
		struct tr_str name;
		uint64_t address, start_ns, end_ns;
		int32_t depth;
	} call;
};

struct text_parser {
	struct text *text;
	struct text_survey *survey; /* NULL in later passes */
	struct text_lines lines;
	struct text_graph *graph;
	GPtrArray *spare;	  /* records to use again */
	struct text_record *next; /* the second record of a line */
	bool in_html, in_data, started;
};

void text_parser_init(struct text_parser *parser, struct text *text, struct text_survey *survey);
void text_parser_clear(struct text_parser *parser);
/* In the order of the file. NULL at the end or with lines.failure. Add it to `spare` when done. */
struct text_record *text_parser_next(struct text_parser *parser);
/* NULL if there are too many types. `system` may be absent. */
struct text_record *text_record_new(struct text_parser *parser, const struct text_heading *heading,
				    struct tr_str system, struct tr_str name, const char *body);
void text_record_free(void *data);
/* An event from what follows the heading. */
struct text_record *text_parse_event(struct text_parser *parser, struct text_heading *heading);
bool text_starts_html(const char *line);
bool text_starts_html_data(const char *line);
bool text_starts_html_base64(const char *line);

/* extract.c */

/* Where the compressed output of atrace starts, or 0; and the returns before each line end. */
size_t text_find_atrace_stream(const uint8_t *head, size_t size, unsigned int *returns);
void text_extract(struct tr_extraction *to, const char *path);

/* graph.c */

void text_graph_free(struct text_graph *graph);
/* False if heading->rest is no line of a graph. `record` stays NULL if the line has no event. */
bool text_graph_parse(struct text_parser *parser, struct text_heading *heading,
		      struct text_record **record);
/* For a line that says which thread a CPU goes on with. */
bool text_graph_parse_switch(struct text_parser *parser, const char *line);
/* The time, or the end of the CPU's last call if rounding has put that later. */
uint64_t text_graph_keep_order(struct text_graph *graph, int cpu, uint64_t ts_ns);

/* fields.c */

struct text_field {
	struct tr_str name, text;
	enum tr_field_type type;
	bool is_symbol; /* a string, for which `number` stands where an address is wanted */
	uint64_t number;
};

struct text_fields {
	size_t count;
	struct text_field items[TEXT_MAX_FIELDS];
};

const struct text_layout *text_find_layouts(const char *name);
void text_split(const struct text_record *record, struct text_fields *fields);
const struct text_field *text_find_field(const struct text_fields *fields, struct tr_str name);
/* Text names functions without their addresses, so each name gets a number of its own. */
uint64_t text_get_address(struct tr_str symbol);

/* decode.c */

/* Only the survey adds types. */
struct text_type *text_get_type(struct text_parser *parser, struct tr_str system,
				struct tr_str name, bool is_sample);
void text_type_free(void *type);
void text_decode(struct text_parser *parser, struct text_record *record);

/* frames.c */

bool text_is_perf_frame(const char *line);
void text_add_frames(struct tr_trace *trace, const struct text_record *record, GArray *frames);

/* survey.c. The notes do nothing if `survey` is NULL. */

bool text_survey(struct text *text, struct tr_trace_info *info, const struct tr_wait *wait,
		 GError **error);
void text_note_comment(struct text_survey *survey, const char *line);
void text_note_unread(struct text_survey *survey, const struct text_lines *lines);
void text_note_heading(struct text_survey *survey, const struct text_heading *heading);
void text_note_thread(struct text_survey *survey, int32_t tid, struct tr_str name);
void text_note_symbol(struct text_survey *survey, uint64_t address, struct tr_str name);
void text_note_state(struct text_survey *survey, uint32_t raw);
/* Events are missing between the CPU's last event and its next. */
void text_note_lost(struct text_survey *survey, int cpu, int64_t count, const char *cause);
void text_note_gap(struct text_survey *survey, struct text_gap gap);

/* stream.c */

void *text_start(void *reader, struct tr_cursor *cursor, uint64_t from_ns, GError **error);
int text_read(void *data, struct tr_event *events, int capacity, GError **error);
void text_stop(void *data);
void text_get_fields(void *data, const struct tr_event *event, struct tr_fields *out);
bool text_read_bound(void *data, const struct tr_event *event, struct tr_binding *binding,
		     struct tr_field *values);
void text_get_frames(void *data, const struct tr_event *event, GArray *frames);
