/* SPDX-License-Identifier: MIT */
#include "query/sql/columns.h"

#include "analysis/labels.h"
#include "base/text.h"

enum column {
	NONE,
	START,
	MOMENT,
	DURATION,
	CPU,
	THREAD_ID,
	TID,
	THREAD,
	PID,
	PROCESS,
	PRIO,
	END_STATE,
	STATE,
	WAKER_ID,
	WAKER_CONTEXT,
	KIND,
	ID,
	NAME,
	DEPTH,
	SELF,
	RESULT,
	LEVEL,
	VALUE,
	UNIT,
	FIRST_ARG,
};

static const char *const declarations[FIRST_ARG] = {
	[START] = "start_ns INTEGER",
	[MOMENT] = "ts_ns INTEGER",
	[DURATION] = "dur_ns INTEGER",
	[CPU] = "cpu INTEGER",
	[THREAD_ID] = "thread_id INTEGER",
	[TID] = "tid INTEGER",
	[THREAD] = "thread TEXT",
	[PID] = "pid INTEGER",
	[PROCESS] = "process TEXT",
	[PRIO] = "prio INTEGER",
	[END_STATE] = "end_state TEXT",
	[STATE] = "state TEXT",
	[WAKER_ID] = "waker_id INTEGER",
	[WAKER_CONTEXT] = "waker_context TEXT",
	[KIND] = "kind TEXT",
	[ID] = "id INTEGER",
	[NAME] = "name TEXT",
	[DEPTH] = "depth INTEGER",
	[SELF] = "self_ns INTEGER",
	[RESULT] = "ret INTEGER",
	[LEVEL] = "value INTEGER",
	[VALUE] = "value REAL",
	[UNIT] = "unit TEXT",
};

#define OF_THREAD START, DURATION, CPU, THREAD_ID, TID, THREAD

static void add_column(struct tr_span_table *table, enum column column)
{
	g_assert(table->n_columns < TR_MAX_SPAN_COLUMNS);
	if (column == KIND)
		table->kind_column = table->n_columns;
	table->columns[table->n_columns++] = column;
}

static struct tr_span_table *add_table(GArray *tables, const char *name, uint64_t kinds,
				       bool with_cut_spans, const enum column *columns)
{
	struct tr_span_table table = { name, kinds, .with_cut_spans = with_cut_spans,
				       .kind_column = -1 };

	for (; *columns; columns++)
		add_column(&table, *columns);
	g_array_append_val(tables, table);
	return &g_array_index(tables, struct tr_span_table, tables->len - 1);
}

static void add_own_table(GArray *tables, unsigned int kind)
{
	static const enum column of_counter[] = { MOMENT, NAME, VALUE, UNIT, PID, PROCESS, NONE };
	static const enum column of_slice[] = { OF_THREAD, PID, PROCESS, NONE };
	const struct tr_track_type *type = tr_kinds[kind];
	struct tr_span_table *table = add_table(tables, type->table, TR_BIT(kind), false,
						type->shape == TR_COUNTER ? of_counter : of_slice);

	table->type = type;
	if (type->shape != TR_COUNTER && !(type->flags & TR_TRACK_BY_THREAD))
		add_column(table, NAME);
	if (type->flags & TR_TRACK_NESTS) {
		add_column(table, DEPTH);
		add_column(table, SELF);
	}
	if (type->flags & TR_TRACK_RESULT)
		add_column(table, RESULT);
	for (unsigned int i = 0; i < tr_track_type_count_args(type); i++)
		add_column(table, FIRST_ARG + i);
}

GArray *tr_span_tables_new(void)
{
	GArray *tables = g_array_new(false, false, sizeof(struct tr_span_table));

	add_table(tables, "slices", TR_BIT(TR_SPAN_CPU), true,
		  (const enum column[]){ OF_THREAD, PRIO, END_STATE, NONE });
	add_table(tables, "states", TR_BIT(TR_SPAN_STATE), true,
		  (const enum column[]){ OF_THREAD, STATE, WAKER_ID, WAKER_CONTEXT, NONE });
	add_table(tables, "latencies", tr_kinds_with(TR_TRACK_LATENCY), false,
		  (const enum column[]){ OF_THREAD, KIND, ID, NAME, SELF, RESULT, NONE });
	add_table(tables, "power", tr_kinds_of_shape(TR_LEVELS), true,
		  (const enum column[]){ START, DURATION, CPU, KIND, LEVEL, NONE });
	for (unsigned int kind = 0; tr_kinds[kind]; kind++) {
		if (tr_kinds[kind]->table)
			add_own_table(tables, kind);
	}
	return tables;
}

char *tr_span_table_columns_new(const struct tr_span_table *table)
{
	GString *text = g_string_new(NULL);

	for (int i = 0; i < table->n_columns; i++) {
		unsigned int column = table->columns[i];

		g_string_append(text, i ? ", " : "");
		if (column < FIRST_ARG)
			g_string_append(text, declarations[column]);
		else
			g_string_append_printf(text, "\"%s\" INTEGER",
					       table->type->args[column - FIRST_ARG].name);
	}
	return g_string_free(text, false);
}

static void set_int_if(sqlite3_context *result, bool known, int64_t value)
{
	if (known)
		sqlite3_result_int64(result, value);
}

static void set_word(sqlite3_context *result, const char *constant)
{
	sqlite3_result_text(result, constant, -1, SQLITE_STATIC);
}

/* Other programs will print what is in the database, so the trace's bytes are made harmless. */
static void set_text(sqlite3_context *result, const char *text)
{
	if (text)
		sqlite3_result_text(result, tr_text_printable_new(text), -1, g_free);
}

static void set_name(sqlite3_context *result, const tr_index *index, const struct tr_span *span)
{
	if (span->kind == TR_SPAN_WAKEUP || tr_kind_has(span->kind, TR_TRACK_BY_THREAD))
		set_text(result, span->thread ? span->thread->name : NULL);
	else if (!span->name && tr_kind_has(span->kind, TR_TRACK_CODE))
		set_text(result, tr_trace_get_symbol(index->trace, span->id) ?:
					 tr_span_id_text(span->kind, span->id).s);
	else
		set_text(result, span->name);
}

static void set_waker(sqlite3_context *result, enum column column, const tr_index *index,
		      const struct tr_waker *waker)
{
	static const char *const contexts[] = { [TR_IN_TASK] = "task",
						[TR_IN_SOFTIRQ] = "softirq",
						[TR_IN_IRQ] = "irq",
						[TR_IN_NMI] = "nmi" };

	if (waker && column == WAKER_CONTEXT)
		set_word(result, contexts[waker->level]);
	else if (waker && waker->level == TR_IN_TASK && waker->thread)
		sqlite3_result_int64(result, index->threads_before + waker->thread->index);
}

/* A named track belongs to a process whichever thread writes to it. */
static void set_process(sqlite3_context *result, enum column column, const tr_index *index,
			const struct tr_span *span)
{
	bool of_track = span->track && (span->track->pid != TR_NO_TID ||
					tr_span_get_type(span)->shape == TR_COUNTER);
	const struct tr_thread *thread =
		of_track ? tr_track_get_process(span->track, index->facts.threads, span->thread,
						span->end_ns) :
			   span->thread;
	int32_t pid = of_track ? span->track->pid : thread ? thread->pid : TR_NO_TID;

	if (column == PID)
		set_int_if(result, pid != TR_NO_TID, pid);
	else if (thread)
		set_text(result, tr_thread_get_process_name(thread));
}

void tr_span_table_get_value(const struct tr_span_table *table, int column, const tr_index *index,
			     const struct tr_span *span, sqlite3_context *result)
{
	enum column wanted = table->columns[column];
	const struct tr_thread *thread = span->thread;

	switch (wanted) {
	case START:
	case MOMENT:
		sqlite3_result_int64(result, (int64_t)span->start_ns);
		break;
	case DURATION:
		sqlite3_result_int64(result, (int64_t)(span->end_ns - span->start_ns));
		break;
	case CPU:
		set_int_if(result, span->cpu >= 0, span->cpu);
		break;
	case THREAD_ID:
		set_int_if(result, thread, thread ? index->threads_before + thread->index : 0);
		break;
	case TID:
		set_int_if(result, thread, thread ? thread->tid : 0);
		break;
	case THREAD:
		set_text(result, thread ? thread->name : NULL);
		break;
	case PID:
	case PROCESS:
		set_process(result, wanted, index, span);
		break;
	case PRIO:
		set_int_if(result, span->prio != TR_NO_PRIO, span->prio);
		break;
	case END_STATE:
	case STATE:
		if (wanted == STATE || !span->cut)
			set_word(result, tr_thread_state_name(span->state));
		break;
	case WAKER_ID:
	case WAKER_CONTEXT:
		set_waker(result, wanted, index, span->waker);
		break;
	case KIND:
		set_word(result, tr_span_get_type(span)->name);
		break;
	case ID:
	case LEVEL:
		sqlite3_result_int64(result, span->id);
		break;
	case NAME:
		set_name(result, index, span);
		break;
	case DEPTH:
		sqlite3_result_int64(result, span->depth);
		break;
	case SELF:
		set_int_if(result, tr_kind_has(span->kind, TR_TRACK_NESTS), (int64_t)span->self_ns);
		break;
	case RESULT:
		set_int_if(result, span->has_ret, span->ret);
		break;
	case VALUE:
		sqlite3_result_double(result, span->value);
		break;
	case UNIT:
		set_text(result, span->track ? span->track->unit : NULL);
		break;
	default:
		set_int_if(result, span->args[wanted - FIRST_ARG] != -1,
			   span->args[wanted - FIRST_ARG]);
	}
}
