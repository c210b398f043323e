/* The small tables, which are filled for every query. */
#include "base/text.h"
#include "query/sql/database.h"
#include "trace/machines.h"

enum table { THREADS, LOSSES, INFO, BOARDS, N_TABLES };

static const char *const inserts[N_TABLES] = {
	[THREADS] = "INSERT INTO threads VALUES(?,?,?,?,?,?,?,?,?)",
	[LOSSES] = "INSERT INTO losses VALUES(?,?,?,?,?)",
	[INFO] = "INSERT INTO info VALUES(?,?)",
};

static const char *const inserts_with_boards[N_TABLES] = {
	[THREADS] = "INSERT INTO threads VALUES(?,?,?,?,?,?,?,?,?,?)",
	[LOSSES] = "INSERT INTO losses VALUES(?,?,?,?,?,?)",
	[INFO] = "INSERT INTO info VALUES(?,?)",
	[BOARDS] = "INSERT INTO boards VALUES(?,?,?,?,?,?,?,?,?)",
};

struct filler {
	const tr_index *index; /* of the machine at hand */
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
	add_int_if(filler, thread, thread ? filler->index->threads_before + thread->index : 0);
}

static void add_board(struct filler *filler)
{
	if (filler->index->board)
		add_word(filler, filler->index->board);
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
		add_board(filler);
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
		add_board(filler);
		end_row(filler);
	}
}

static void fill_board(struct filler *filler, const tr_index *index)
{
	const struct tr_trace_info *info = tr_trace_get_info(index->trace);
	const struct tr_machine *machine = &g_array_index(tr_trace_get_info(index->whole)->machines,
							  struct tr_machine, index->machine);

	begin_row(filler, BOARDS);
	add_board(filler);
	add_text(filler, info->kernel);
	add_text(filler, info->arch);
	add_int(filler, MAX(info->cpus, index->facts.cpus));
	add_int_if(filler, index->facts.has_events, index->start_ns);
	add_int_if(filler, index->facts.has_events, index->end_ns);
	add_word(filler, index->loss_status);
	add_text(filler, machine->aligned_by);
	add_int_if(filler, machine->error_ns <= INT64_MAX, (int64_t)machine->error_ns);
	end_row(filler);
}

/* The CPUs and the times of all machines. */
static struct tr_tracker_facts sum_facts(const tr_index *index)
{
	struct tr_tracker_facts sum = { .first_ns = UINT64_MAX };

	for (unsigned int i = 0; i < index->n_machines; i++) {
		const struct tr_tracker_facts *facts = &index->machines[i]->facts;

		sum.cpus += MAX(tr_trace_get_info(index->machines[i]->trace)->cpus, facts->cpus);
		sum.has_events |= facts->has_events;
		sum.first_ns = MIN(sum.first_ns, facts->has_events ? facts->first_ns : UINT64_MAX);
		sum.last_ns = MAX(sum.last_ns, facts->last_ns);
	}
	return sum;
}

static void fill_info(struct filler *filler, const tr_index *index,
		      const struct tr_tracker_facts *facts)
{
	const struct tr_trace_info *info = tr_trace_get_info(index->whole);
	uint64_t error_ns = tr_trace_get_clock_error_ns(index->whole);
	const struct {
		const char *key, *text;
		bool is_number;
		uint64_t number;
	} rows[] = {
		{ "schema", .text = "tracerec.tables/1" },
		{ "format", .text = info->format },
		{ "version", .text = info->version },
		{ "kernel", .text = index->board ? NULL : info->kernel },
		{ "arch", .text = index->board ? NULL : info->arch },
		{ "clock", .text = info->clock },
		{ "cpus", NULL, true, facts->cpus },
		{ "start_ns", NULL, facts->has_events, facts->first_ns },
		{ "end_ns", NULL, facts->has_events, facts->last_ns },
		{ "loss", .text = tr_loss_get_status(facts->loss) },
		{ "partial", .text = facts->partial },
		{ "clock_error_ns", NULL, error_ns <= INT64_MAX, error_ns }, /* only with boards */
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows) - !index->board; i++) {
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
	const tr_index *index = database->index;
	const char *const *texts = index->board ? inserts_with_boards : inserts;
	struct tr_tracker_facts sum = sum_facts(index);
	g_auto(tr_loss) loss = tr_index_sum_loss(index, &sum.partial);

	for (int table = 0; table < N_TABLES && texts[table]; table++) {
		if (sqlite3_prepare_v2(database->db, texts[table], -1, &filler->inserts[table],
				       NULL))
			return tr_database_fail(database, error);
	}
	for (unsigned int i = 0; i < index->n_machines; i++) {
		filler->index = index->machines[i];
		fill_threads(filler, filler->index->facts.threads);
		fill_losses(filler, filler->index->facts.loss);
		if (index->board)
			fill_board(filler, filler->index);
	}
	sum.loss = &loss;
	fill_info(filler, index, &sum);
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
