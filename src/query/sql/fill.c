/* One pass of the tracker fills every table but the events. */
#include "analysis/labels.h"
#include "analysis/tracker.h"
#include "base/text.h"
#include "query/sql/database.h"

enum table { SLICES, STATES, LATENCIES, POWER, THREADS, LOSSES, INFO, N_TABLES };

static const struct {
	const char *name, *values;
} tables[N_TABLES] = {
	[SLICES] = { "_slices", "?,?,?,?,?,?" },
	[STATES] = { "_states", "?,?,?,?,?,?,?" },
	[LATENCIES] = { "_latencies", "?,?,?,?,?,?,?,?,?" },
	[POWER] = { "power", "?,?,?,?,?" },
	[THREADS] = { "threads", "?,?,?,?,?,?,?,?,?" },
	[LOSSES] = { "losses", "?,?,?,?,?" },
	[INFO] = { "info", "?,?" },
};

/* N_TABLES for a kind that is in none. */
static enum table table_of(unsigned int kind)
{
	if (kind == TR_SPAN_CPU || kind == TR_SPAN_STATE)
		return kind == TR_SPAN_CPU ? SLICES : STATES;
	if (tr_kinds[kind]->shape == TR_LEVELS)
		return POWER;
	return tr_kind_has(kind, TR_TRACK_LATENCY) ? LATENCIES : N_TABLES;
}

struct filler {
	struct tr_database *database;
	struct tr_cursor *cursor;
	sqlite3_stmt *inserts[N_TABLES];
	sqlite3_stmt *row; /* the one being built */
	int column;
	GString *scratch;
	GError *error;
};

unsigned int tr_table_get_bit(const char *name)
{
	for (int table = 0; table <= POWER; table++)
		if (g_ascii_strcasecmp(tables[table].name, name) == 0)
			return 1u << table;
	return 0;
}

static void begin_row(struct filler *filler, enum table table)
{
	filler->row = filler->inserts[table];
	filler->column = 0;
}

static void add_int_if(struct filler *filler, bool known, int64_t value)
{
	if (known)
		sqlite3_bind_int64(filler->row, ++filler->column, value);
	else
		sqlite3_bind_null(filler->row, ++filler->column);
}

static void add_int(struct filler *filler, int64_t value)
{
	add_int_if(filler, true, value);
}

static void add_word(struct filler *filler, const char *constant)
{
	sqlite3_bind_text(filler->row, ++filler->column, constant, -1, SQLITE_STATIC);
}

/* Other programs will print what is in the database, so the trace's bytes are made harmless. */
static void add_text(struct filler *filler, const char *text)
{
	g_string_truncate(filler->scratch, 0);
	tr_text_append_printable(filler->scratch, text ? text : "", -1);
	sqlite3_bind_text(filler->row, ++filler->column, text ? filler->scratch->str : NULL, -1,
			  SQLITE_TRANSIENT);
}

static void add_thread(struct filler *filler, const struct tr_thread *thread)
{
	add_int_if(filler, thread, thread ? thread->index : 0);
}

static void end_row(struct filler *filler)
{
	if (!filler->error && sqlite3_step(filler->row) != SQLITE_DONE)
		tr_database_fail(filler->database, &filler->error);
	sqlite3_reset(filler->row);
}

static void add_state(struct filler *filler, const struct tr_span *span)
{
	static const char *const contexts[] = { [TR_IN_TASK] = "task",
						[TR_IN_SOFTIRQ] = "softirq",
						[TR_IN_IRQ] = "irq",
						[TR_IN_NMI] = "nmi" };
	const struct tr_waker *waker = span->waker;

	add_word(filler, tr_thread_state_name(span->state));
	add_thread(filler, waker && waker->level == TR_IN_TASK ? waker->thread : NULL);
	add_word(filler, waker ? contexts[waker->level] : NULL);
}

static void add_latency(struct filler *filler, const struct tr_span *span)
{
	bool is_code = !span->name && tr_kind_has(span->kind, TR_TRACK_CODE);
	bool nests = tr_kind_has(span->kind, TR_TRACK_NESTS);
	const char *name =
		is_code ? tr_trace_get_symbol(filler->database->trace, span->id) : span->name;

	add_word(filler, tr_span_get_type(span)->name);
	add_int(filler, span->id);
	add_text(filler, is_code && !name ? tr_span_id_text(span->kind, span->id).s : name);
	add_int_if(filler, nests, (int64_t)span->self_ns);
	add_int_if(filler, span->has_ret, span->ret);
}

static void on_span(void *data, const struct tr_span *span)
{
	struct filler *filler = data;
	enum table table = table_of(span->kind);

	begin_row(filler, table);
	add_int(filler, (int64_t)span->start_ns);
	add_int(filler, (int64_t)(span->end_ns - span->start_ns));
	add_int_if(filler, span->cpu >= 0, span->cpu);
	if (table != POWER)
		add_thread(filler, span->thread);

	if (table == SLICES) {
		add_int_if(filler, span->prio != TR_NO_PRIO, span->prio);
		add_word(filler, span->cut ? NULL : tr_thread_state_name(span->state));
	} else if (table == STATES) {
		add_state(filler, span);
	} else if (table == LATENCIES) {
		add_latency(filler, span);
	} else {
		add_word(filler, tr_span_get_type(span)->name);
		add_int(filler, span->id);
	}
	end_row(filler);
}

static bool on_batch(void *data, struct tr_cursor *cursor, const struct tr_batch *batch)
{
	return !((struct filler *)data)->error;
}

static void fill_threads(struct filler *filler, const struct tr_threads *threads)
{
	for (uint32_t i = 0; i < tr_threads_get_count(threads); i++) {
		const struct tr_thread *thread = tr_threads_get(threads, i);

		begin_row(filler, THREADS);
		add_thread(filler, thread);
		add_int(filler, thread->tid);
		add_int_if(filler, thread->pid != TR_NO_TID, thread->pid);
		add_text(filler, thread->name);
		add_text(filler, tr_thread_get_process_name(thread));
		add_int_if(filler, thread->prio != TR_NO_PRIO, thread->prio);
		add_thread(filler, thread->parent);
		add_int_if(filler, thread->born_ns, (int64_t)thread->born_ns);
		add_int_if(filler, thread->ended_ns, (int64_t)thread->ended_ns);
		end_row(filler);
	}
}

static void fill_losses(struct filler *filler, const struct tr_loss *loss)
{
	for (size_t i = 0; i < tr_loss_count_details(loss); i++) {
		const struct tr_loss_detail *detail = tr_loss_get_detail(loss, i);

		begin_row(filler, LOSSES);
		add_text(filler, detail->cause);
		add_int_if(filler, detail->cpu != TR_LOSS_UNKNOWN, detail->cpu);
		add_int_if(filler, detail->events != TR_LOSS_UNKNOWN, detail->events);
		add_int_if(filler, detail->from_ns != TR_LOSS_NO_TIME, detail->from_ns);
		add_int_if(filler, detail->to_ns != TR_LOSS_NO_TIME, detail->to_ns);
		end_row(filler);
	}
}

static void fill_info(struct filler *filler, const struct tr_loss *loss,
		      const struct tr_tracker_facts *facts)
{
	const struct tr_trace_info *info = tr_trace_get_info(filler->database->trace);
	const struct {
		const char *key, *text;
		bool is_number;
		uint64_t number;
	} rows[] = {
		{ "schema", .text = "tracerec.tables/1" },
		{ "format", .text = info->format },
		{ "version", .text = info->version },
		{ "kernel", .text = info->kernel },
		{ "arch", .text = info->arch },
		{ "clock", .text = info->clock },
		{ "cpus", NULL, true, MAX(info->cpus, facts->cpus) },
		{ "start_ns", NULL, facts->has_events, facts->first_ns },
		{ "end_ns", NULL, facts->has_events, facts->last_ns },
		{ "loss", .text = tr_loss_get_status(loss) },
		{ "partial", .text = tr_cursor_get_partial(filler->cursor) },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		begin_row(filler, INFO);
		add_word(filler, rows[i].key);
		if (rows[i].is_number)
			add_int(filler, (int64_t)rows[i].number);
		else
			add_text(filler, rows[i].text);
		end_row(filler);
	}
}

static bool fill(struct filler *filler, unsigned int wanted, GError **error)
{
	struct tr_sink sink = { .data = filler, .span = on_span, .batch = on_batch };
	struct tr_database *database = filler->database;
	g_autoptr(tr_tracker) tracker = NULL;
	const struct tr_loss *loss;

	for (int table = 0; table < N_TABLES; table++) {
		g_autofree char *sql = g_strdup_printf("INSERT INTO %s VALUES(%s)",
						       tables[table].name, tables[table].values);

		if (sqlite3_prepare_v2(database->db, sql, -1, &filler->inserts[table], NULL))
			return tr_database_fail(database, error);
	}
	for (unsigned int kind = 0; tr_kinds[kind]; kind++)
		sink.spans |= wanted & 1u << table_of(kind) ? TR_BIT(kind) : 0;

	tracker = tr_tracker_new(database->trace, &sink);
	if (!tr_tracker_run(tracker, filler->cursor, error))
		return false;

	loss = tr_cursor_get_loss(filler->cursor);
	fill_threads(filler, tr_tracker_get_threads(tracker));
	fill_losses(filler, loss);
	fill_info(filler, loss, tr_tracker_get_facts(tracker));
	if (!filler->error)
		return true;

	g_propagate_error(error, g_steal_pointer(&filler->error));
	return false;
}

bool tr_database_fill(struct tr_database *database, struct tr_cursor *cursor, unsigned int wanted,
		      GError **error)
{
	g_autoptr(GString) scratch = g_string_new(NULL);
	struct filler filler = { .database = database, .cursor = cursor, .scratch = scratch };
	bool ok = tr_database_run(database, "BEGIN", error) && fill(&filler, wanted, error);

	for (int table = 0; table < N_TABLES; table++)
		sqlite3_finalize(filler.inserts[table]);
	g_clear_error(&filler.error);
	return ok && tr_database_run(database, "COMMIT", error);
}
