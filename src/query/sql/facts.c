/* The small tables, which are filled for every query. */
#include "base/text.h"
#include "query/sql/database.h"

enum table { THREADS, LOSSES, INFO, N_TABLES };

static const char *const inserts[N_TABLES] = {
	[THREADS] = "INSERT INTO threads VALUES(?,?,?,?,?,?,?,?,?)",
	[LOSSES] = "INSERT INTO losses VALUES(?,?,?,?,?)",
	[INFO] = "INSERT INTO info VALUES(?,?)",
};

struct filler {
	struct tr_database *database;
	sqlite3_stmt *inserts[N_TABLES];
	sqlite3_stmt *row; /* the one being built */
	int column;
	GString *scratch;
	GError *error;
};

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

static void fill_info(struct filler *filler, const struct tr_tracker_facts *facts)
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
		{ "loss", .text = tr_loss_get_status(facts->loss) },
		{ "partial", .text = facts->partial },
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

static bool fill(struct filler *filler, GError **error)
{
	struct tr_database *database = filler->database;
	const struct tr_tracker_facts *facts = &database->index->facts;

	for (int table = 0; table < N_TABLES; table++) {
		if (sqlite3_prepare_v2(database->db, inserts[table], -1, &filler->inserts[table],
				       NULL))
			return tr_database_fail(database, error);
	}
	fill_threads(filler, facts->threads);
	fill_losses(filler, facts->loss);
	fill_info(filler, facts);
	if (!filler->error)
		return true;

	g_propagate_error(error, g_steal_pointer(&filler->error));
	return false;
}

bool tr_database_fill_facts(struct tr_database *database, GError **error)
{
	g_autoptr(GString) scratch = g_string_new(NULL);
	struct filler filler = { .database = database, .scratch = scratch };
	bool ok = tr_database_run(database, "BEGIN", error) && fill(&filler, error);

	for (int table = 0; table < N_TABLES; table++)
		sqlite3_finalize(filler.inserts[table]);
	g_clear_error(&filler.error);
	return ok && tr_database_run(database, "COMMIT", error);
}
