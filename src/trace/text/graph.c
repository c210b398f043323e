/* SPDX-License-Identifier: MIT */
/*
 * Function graphs as the kernel and trace-cmd draw them: "f() {", "}", and "f();" for a call that
 * made no other. A closing brace has no name, so the open calls of each thread are followed.
 */
#include "trace/text/text.h"

#define MAX_DEPTH 1024
#define MAX_THREADS 65536

struct open_call {
	uint64_t address, ts_ns;
	int32_t depth;
};

struct text_graph {
	GHashTable *open;    /* arrays of struct open_call, by thread or by an idle task's CPU */
	uint64_t made_up_ns; /* the clock of a graph without times */
	struct {
		uint64_t last_ns;
		int32_t tid;
		bool has_tid;
	} cpus[TR_MAX_CPUS];
};

static struct text_graph *graph_new(void)
{
	struct text_graph *graph = g_new0(struct text_graph, 1);

	graph->open = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	graph->made_up_ns = TEXT_NS_PER_S;
	return graph;
}

void text_graph_free(struct text_graph *graph)
{
	g_hash_table_unref(graph->open);
	g_free(graph);
}

uint64_t text_graph_keep_order(struct text_graph *graph, int cpu, uint64_t ts_ns)
{
	/* More than rounding can explain is left for the survey to judge. */
	if (cpu == TR_NO_CPU || graph->cpus[cpu].last_ns > ts_ns + 1000000)
		return ts_ns;
	return graph->cpus[cpu].last_ns = MAX(graph->cpus[cpu].last_ns, ts_ns);
}

static struct text_graph *need_graph(struct text_parser *parser)
{
	if (!parser->graph)
		parser->graph = graph_new();
	return parser->graph;
}

/* "3)  comm-12  =>  comm-13" */
bool text_graph_parse_switch(struct text_parser *parser, const char *line)
{
	const char *arrow = strstr(line, " => ");
	struct tr_str prev_name, next_name;
	struct text_graph *graph;
	int32_t prev, next;
	uint64_t cpu;

	if (!arrow || !text_take_decimal(&line, &cpu) || cpu >= TR_MAX_CPUS || *line++ != ')' ||
	    !text_parse_task(text_between(line, arrow), &prev_name, &prev) ||
	    !text_parse_task(tr_str_of(arrow + strlen(" => ")), &next_name, &next))
		return false;

	graph = need_graph(parser);
	if (parser->survey && !graph->cpus[cpu].has_tid) {
		GArray *open = NULL;

		g_hash_table_insert(parser->text->first_tids, GINT_TO_POINTER(cpu),
				    GINT_TO_POINTER(prev));
		/* Later passes know the thread from the start, and must find the same calls. */
		if (g_hash_table_steal_extended(graph->open,
						GINT_TO_POINTER(TEXT_FIRST_MADE_UP_TID + cpu), NULL,
						(void **)&open))
			g_hash_table_insert(graph->open, GINT_TO_POINTER(prev ?: -1 - (int)cpu),
					    open);
	}
	graph->cpus[cpu].tid = next;
	graph->cpus[cpu].has_tid = true;
	text_note_thread(parser->survey, prev, prev_name);
	text_note_thread(parser->survey, next, next_name);
	return true;
}

static int32_t find_thread(struct text_parser *parser, int cpu)
{
	void *first;

	if (parser->graph->cpus[cpu].has_tid)
		return parser->graph->cpus[cpu].tid;
	if (g_hash_table_lookup_extended(parser->text->first_tids, GINT_TO_POINTER(cpu), NULL,
					 &first))
		return GPOINTER_TO_INT(first);
	return TEXT_FIRST_MADE_UP_TID + cpu;
}

/* The thread's open calls, without those at `depth` or deeper. One at `depth` goes to `closed`. */
static GArray *unwind(struct text_graph *graph, const struct text_heading *heading, int32_t depth,
		      struct open_call *closed)
{
	void *key = GINT_TO_POINTER(heading->tid ?: -1 - heading->cpu);
	GArray *open = g_hash_table_lookup(graph->open, key);

	if (!open) {
		if (g_hash_table_size(graph->open) >= MAX_THREADS)
			g_hash_table_remove_all(graph->open);
		open = g_array_new(false, false, sizeof(*closed));
		g_hash_table_insert(graph->open, key, open);
	}
	for (; open->len; g_array_set_size(open, open->len - 1)) {
		const struct open_call *last =
			&g_array_index(open, struct open_call, open->len - 1);

		if (last->depth < depth)
			break;
		if (last->depth == depth)
			*closed = *last;
	}
	return open;
}

static struct text_record *record_new(struct text_parser *parser, struct text_heading *heading,
				      const char *type, const char *body, struct text_call call)
{
	struct text_record *record =
		text_record_new(parser, heading, tr_str_of(NULL), tr_str_of(type), body);

	if (!record)
		return NULL;
	record->call = call;
	record->call.known = true;
	record->call.name =
		tr_str_of(g_hash_table_lookup(parser->text->symbols, &record->call.address));
	return record;
}

static struct text_record *exit_new(struct text_parser *parser, struct text_heading *heading,
				    const char *body, struct text_call call, uint64_t ns)
{
	if (heading->untimed)
		heading->ts_ns = parser->graph->made_up_ns =
			MAX(MAX(heading->ts_ns, ns + 1), parser->graph->made_up_ns);
	if (ns < heading->ts_ns) {
		call.start_ns = heading->ts_ns - ns;
		call.end_ns = heading->ts_ns;
	}
	return record_new(parser, heading, "funcgraph_exit", body, call);
}

static uint64_t name_call(struct text_parser *parser, const char *name)
{
	struct tr_str symbol = { name, (uint32_t)strcspn(name, " (") };
	uint64_t address = text_get_address(symbol);

	text_note_symbol(parser->survey, address, symbol);
	return address;
}

/* "/ * name: fields * /" is another event, and any other comment a marker. */
static struct text_record *parse_comment(struct text_parser *parser, struct text_heading *heading,
					 const char *at)
{
	g_autofree char *inner = g_strdup(at);
	struct text_heading event = *heading;

	if (g_str_has_suffix(inner, " */"))
		inner[strlen(inner) - 3] = '\0';
	event.rest = inner;
	if (*text_skip_name(inner) == ':' || g_str_has_prefix(inner, "sys_"))
		return text_parse_event(parser, &event);
	return text_record_new(parser, &event, tr_str_of(NULL), tr_str_of("print"), inner);
}

bool text_graph_parse(struct text_parser *parser, struct text_heading *heading,
		      struct text_record **record)
{
	const char *at = heading->rest + strspn(heading->rest, " +!#*@$"), *bar = strchr(at, '|');
	struct text_graph *graph = need_graph(parser);
	struct open_call entry = { 0 };
	struct text_call call = { 0 };
	uint64_t ns = 0, step_ns;
	bool has_duration = text_take_time(&at, 1000, &ns, &step_ns) && text_take(&at, " us");
	const char *body, *end;
	GArray *open;

	/* Arrows mark where an interrupt starts and ends. */
	if (g_str_has_prefix(at, "=====") || g_str_has_prefix(at, "<====="))
		return true;
	if (heading->cpu == TR_NO_CPU || ns > INT64_MAX / 8 || graph->made_up_ns > INT64_MAX / 2)
		return false;

	/* With the option funcgraph-duration off, that column is missing. */
	at = bar && text_skip_blanks(at) == bar ? bar + 1 : heading->rest;
	body = text_skip_blanks(at);
	call.depth = (int32_t)CLAMP((body - at - 2) / 2, 0, MAX_DEPTH);
	if (heading->tid == TR_NO_TID)
		heading->tid = find_thread(parser, heading->cpu);
	if (heading->untimed)
		heading->ts_ns = graph->made_up_ns;
	if (text_take(&body, "/* "))
		return !heading->untimed && (*record = parse_comment(parser, heading, body));

	if (*body == '}') {
		const char *name = body;

		unwind(graph, heading, call.depth, &entry);
		call.address = entry.address;
		if (text_take(&name, "} /* ") && *name != '=' && !g_str_has_prefix(name, "ret="))
			call.address = name_call(parser, name);
		/* The duration has more digits than the times. */
		if (has_duration && entry.address == call.address && entry.address &&
		    (heading->untimed || (entry.ts_ns + ns < heading->ts_ns + heading->step_ns &&
					  heading->ts_ns < entry.ts_ns + ns + heading->step_ns)))
			heading->ts_ns = entry.ts_ns + ns;
		return (*record = exit_new(parser, heading, body, call,
					   has_duration ? ns : INT64_MAX));
	}

	end = strrchr(body, ')');
	if (!end || text_skip_name(body) == body || (!strstr(body, ") {") && !strstr(body, ");")))
		return false;
	open = unwind(graph, heading, call.depth, &entry);
	call.address = name_call(parser, body);
	*record = record_new(parser, heading, "funcgraph_entry", body, call);
	if (!*record)
		return false;

	/* Without times, calls are measured by their exits alone, which have the durations. */
	if (heading->untimed)
		(*record)->event.kind = TR_EVENT_OTHER;
	entry = (struct open_call){ call.address, (*record)->event.ts_ns, call.depth };
	if (!strstr(body, ");")) {
		g_array_append_val(open, entry);
	} else if (has_duration) {
		heading->ts_ns = entry.ts_ns + ns;
		parser->next = exit_new(parser, heading, "}", call, ns);
		if (parser->next)
			parser->next->is_ahead = true;
	} else {
		(*record)->call.address = 0;
	}
	return true;
}
