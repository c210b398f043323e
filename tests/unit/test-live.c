/* The host's half of a live recording, fed by a model of the kernel's ring buffer. */
#include "api/ops/record/printer.h"
#include "base/file.h"
#include "base/json.h"
#include "record/ftrace/arrivals.h"
#include "record/ftrace/assemble.h"
#include "record/ftrace/drain.h"
#include "record/ftrace/settings.h"
#include "record/ftrace/until-host.h"

#include <inttypes.h>
#include <malloc.h>

#define CPUS 2
#define PAGE 4096
#define CAPACITY (PAGE - 16)
#define MS UINT64_C(1000000)
#define ROUND_NS (250 * MS)
#define ROUNDS_A_MINUTE 240
#define APP 50

enum { PRINT = 5, SWITCH = 300, FORK = 301 };

#define COMMON                                                                         \
	"format:\n"                                                                    \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"         \
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"         \
	"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n" \
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"

static const char *const formats[][2] = {
	{ "buffer_size_kb", "64" },
	{ "trace_clock", "[local] global" },
	{ "events/header_page", "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
				"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
				"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;" },
	{ "events/ftrace/print/format",
	  "name: print\nID: 5\n" COMMON "\tfield:unsigned long ip;\toffset:8;\tsize:8;\tsigned:0;\n"
	  "\tfield:char buf[];\toffset:16;\tsize:0;\tsigned:0;\n\n"
	  "print fmt: \"%s\", REC->buf" },
	{ "events/sched/sched_switch/format",
	  "name: sched_switch\nID: 300\n" COMMON
	  "\tfield:char prev_comm[16];\toffset:8;\tsize:16;\tsigned:0;\n"
	  "\tfield:pid_t prev_pid;\toffset:24;\tsize:4;\tsigned:1;\n"
	  "\tfield:int prev_prio;\toffset:28;\tsize:4;\tsigned:1;\n"
	  "\tfield:long prev_state;\toffset:32;\tsize:8;\tsigned:1;\n"
	  "\tfield:char next_comm[16];\toffset:40;\tsize:16;\tsigned:0;\n"
	  "\tfield:pid_t next_pid;\toffset:56;\tsize:4;\tsigned:1;\n"
	  "\tfield:int next_prio;\toffset:60;\tsize:4;\tsigned:1;\n\n"
	  "print fmt: \"%d ==> %d\", REC->prev_pid, REC->next_pid" },
	{ "events/sched/sched_process_fork/format",
	  "name: sched_process_fork\nID: 301\n" COMMON
	  "\tfield:char parent_comm[16];\toffset:8;\tsize:16;\tsigned:0;\n"
	  "\tfield:pid_t parent_pid;\toffset:24;\tsize:4;\tsigned:1;\n"
	  "\tfield:char child_comm[16];\toffset:28;\tsize:16;\tsigned:0;\n"
	  "\tfield:pid_t child_pid;\toffset:44;\tsize:4;\tsigned:1;\n\n"
	  "print fmt: \"child_pid=%d\", REC->child_pid" },
};

/* What is unread of one of the kernel's pages. */
struct page {
	uint64_t ts_ns, commit;
	uint8_t data[CAPACITY];
	uint64_t events;
};

struct ring {
	GQueue pages;
	size_t written; /* of the kernel's last page */
	uint64_t last_ns, entries, bytes, read;
};

struct board {
	char *dir, *work;
	struct ring rings[CPUS];
	uint64_t now_ns, batch, events;
	int32_t next_tid;
	bool bytes_never_fall; /* for a page that is read in parts, as before Linux 6.6 */
	unsigned int blocked_reads;
	tr_manifest *manifest;
	tr_condition *condition;
	tr_arrivals *arrivals;
};

static void add_event(struct board *board, int cpu, uint16_t id, int32_t tid, const void *payload,
		      size_t size)
{
	struct ring *ring = &board->rings[cpu];
	struct page *page = g_queue_peek_tail(&ring->pages);
	uint32_t header[] = { 0, id, tid };
	size_t length = sizeof(header) + size;

	if (ring->written + length > CAPACITY) {
		ring->written = 0;
		page = NULL;
	}
	if (!page) {
		page = g_new0(struct page, 1);
		page->ts_ns = ring->last_ns = board->now_ns;
		g_queue_push_tail(&ring->pages, page);
	}
	g_assert_cmpuint(board->now_ns - ring->last_ns, <, 1 << 27);
	header[0] = (uint32_t)(board->now_ns - ring->last_ns) << 5 | (length - 4) / 4;
	memcpy(page->data + page->commit, header, sizeof(header));
	memcpy(page->data + page->commit + sizeof(header), payload, size);
	page->commit += length;
	page->events++;
	ring->written += length;
	ring->bytes += length;
	ring->entries++;
	ring->last_ns = board->now_ns;
	board->events++;
}

static void add_marker(struct board *board, const char *text)
{
	char payload[32] = "";

	g_strlcpy(payload + 8, text, sizeof(payload) - 8);
	add_event(board, 0, PRINT, APP, payload, sizeof(payload));
}

static void add_switch(struct board *board, int32_t from, int32_t to)
{
	struct {
		char prev_comm[16];
		int32_t prev_pid, prev_prio;
		int64_t state;
		char next_comm[16];
		int32_t next_pid, next_prio;
	} payload = { "sh", from, 120, 1, "sh", to, 120 };

	add_event(board, 1, SWITCH, from, &payload, sizeof(payload));
}

/* A quarter of a second: short sections on one CPU, and a new process for each on the other. */
static void run_workload(struct board *board, unsigned int turns)
{
	uint64_t end_ns = board->now_ns + ROUND_NS;

	for (unsigned int turn = 0; turn < turns; turn++) {
		struct {
			char parent_comm[16];
			int32_t parent_pid;
			char child_comm[16];
			int32_t child_pid;
		} fork = { "sh", 1, "sh", ++board->next_tid };

		board->now_ns += ROUND_NS / (2 * turns + 1) / 1000 * 1000;
		add_marker(board, "B|50|step\n");
		add_event(board, 1, FORK, 1, &fork, sizeof(fork));
		add_switch(board, 1, fork.child_pid);
		board->now_ns += ROUND_NS / (2 * turns + 1) / 1000 * 1000;
		add_switch(board, fork.child_pid, 1);
		add_marker(board, "E|50\n");
	}
	board->now_ns = end_ns;
}

static char *look_new(const struct board *board)
{
	GString *text = g_string_new(NULL);

	for (int cpu = 0; cpu < CPUS; cpu++) {
		const struct ring *ring = &board->rings[cpu];
		g_autofree char *file = g_strdup_printf("per_cpu/cpu%d/stats", cpu);

		g_string_append_printf(text, "%s:entries: %" PRIu64 "\n%s:overrun: 0\n", file,
				       ring->entries, file);
		g_string_append_printf(text, "%s:commit overrun: 0\n%s:bytes: %" PRIu64 "\n", file,
				       file, ring->bytes);
		g_string_append_printf(text, "%s:now ts: %" PRIu64 ".%06" PRIu64 "\n", file,
				       board->now_ns / 1000000000, board->now_ns / 1000 % 1000000);
		g_string_append_printf(text, "%s:dropped events: 0\n%s:read events: %" PRIu64 "\n",
				       file, file, ring->read);
	}
	return g_string_free(text, false);
}

static void read_pages(struct board *board, int cpu, uint64_t count)
{
	g_autofree char *path =
		g_strdup_printf("%s/%" PRIu64 ".%d", board->work, board->batch, cpu);
	g_autoptr(FILE) file = fopen(path, "we");
	struct ring *ring = &board->rings[cpu];

	board->blocked_reads += count > ring->pages.length;
	for (; count && ring->pages.length; count--) {
		g_autofree struct page *page = g_queue_pop_head(&ring->pages);

		g_assert_cmpuint(fwrite(page, PAGE, 1, file), ==, 1);
		ring->entries -= page->events;
		ring->read += page->events;
		if (!board->bytes_never_fall || page->commit > CAPACITY - 80)
			ring->bytes -= page->commit;
	}
}

static struct tr_round_outcome run_round(struct board *board)
{
	g_autofree char *look = look_new(board);
	g_autofree char *words = tr_arrivals_begin_round(board->arrivals, look);
	struct tr_round_outcome outcome;

	for (char *at = words; at && *at;) {
		int cpu = (int)g_ascii_strtoull(at, &at, 10);

		read_pages(board, cpu, g_ascii_strtoull(at + 1, &at, 10));
	}
	board->batch += words != NULL;
	g_assert_true(tr_arrivals_end_round(board->arrivals, &outcome, NULL));
	return outcome;
}

static void write_work_file(const struct board *board, const char *name, const char *text)
{
	g_autofree char *path = g_build_filename(board->work, name, NULL);

	g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void write_formats(const struct board *board)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		g_auto(GStrv) lines = g_strsplit(formats[i][1], "\n", -1);

		for (char **line = lines; *line; line++)
			g_string_append_printf(text, "%s:%s\n", formats[i][0], *line);
	}
	write_work_file(board, "formats", text->str);
}

static void boot(struct board *board, const char *until, uint64_t buffer_bytes,
		 const struct tr_live_listener *listener)
{
	*board = (struct board){ .dir = g_dir_make_tmp("test-live-XXXXXX", NULL),
				 .now_ns = 100000 * MS,
				 .batch = TR_FIRST_BATCH,
				 .next_tid = 100,
				 .manifest = g_new0(tr_manifest, 1) };
	board->work = g_build_filename(board->dir, "work", NULL);
	g_assert_true(tr_make_dirs(board->work, 0700, NULL));
	write_formats(board);
	board->manifest->board = g_new0(tr_board_identity, 1);
	board->manifest->board->cpus = CPUS;
	if (until) {
		board->manifest->until = g_new0(struct tr_manifest_until, 1);
		board->manifest->until->condition = g_strdup(until);
		board->condition = tr_condition_parse(until, NULL, NULL);
		g_assert_true(tr_spool_write_start(
			board->work, &(struct tr_spool_start){ .batch = TR_FIRST_BATCH }, "",
			NULL));
	}
	board->arrivals = tr_arrivals_new(
		&(struct tr_arrivals_terms){ board->dir, board->manifest, board->condition, "/t",
					     CPUS, buffer_bytes, listener, NULL },
		NULL);
	g_assert_nonnull(board->arrivals);
}

static void shut_down(struct board *board)
{
	tr_arrivals_free(board->arrivals);
	tr_condition_free(board->condition);
	tr_manifest_free(board->manifest);
	for (int cpu = 0; cpu < CPUS; cpu++)
		g_queue_clear_full(&board->rings[cpu].pages, g_free);
	tr_remove_tree(board->dir, NULL);
	g_free(board->work);
	g_free(board->dir);
}

static uint64_t count_bytes_on_disk(const struct board *board)
{
	g_autoptr(GPtrArray) names = tr_dir_list(board->work, NULL);
	uint64_t bytes = 0;

	for (size_t i = 0; i < names->len; i++) {
		g_autofree char *path = g_build_filename(board->work, names->pdata[i], NULL);
		uint64_t size = 0;

		close(tr_file_open_sized(path, &size, NULL));
		bytes += size;
	}
	return bytes;
}

/* As the job ends it: trace.dat is made, and searched. Returns the spike's length, or 0. */
static int64_t review(struct board *board, bool *unfinished)
{
	g_autoptr(json_object) stored = json_object_new_object();
	g_autoptr(tr_request) request = tr_request_from_json(stored, NULL);
	struct tr_manifest_until *until = board->manifest->until;
	struct tr_ftrace_settings settings = { .until = until };
	struct tr_draft draft = { board->dir, board->manifest, request,
				  &settings,  .whole = true,   .parts = tr_parts_new(NULL) };
	g_autofree char *summary = look_new(board);

	write_work_file(board, "summary", summary);
	g_assert_true(tr_assemble(&draft, NULL));
	g_assert_cmpstr(tr_loss_get_status(&draft.loss), ==, "none");
	g_assert_true(tr_until_host_review(&draft, until, NULL));
	tr_parts_free(draft.parts);
	*unfinished = until->sample && until->sample->unfinished.value;
	return until->sample ? until->sample->to_ns - until->sample->from_ns : 0;
}

struct heard {
	uint64_t events, last_ns;
};

static void hear(void *data, tr_trace *trace, tr_cursor *cursor, const struct tr_batch *batch)
{
	struct heard *heard = data;

	for (size_t i = 0; i < batch->count; i++) {
		g_assert_cmpuint(batch->events[i].ts_ns, >=, heard->last_ns);
		g_assert_false(tr_event_is_derived(&batch->events[i]));
		heard->last_ns = batch->events[i].ts_ns;
	}
	heard->events += batch->count;
}

static void test_no_read_blocks_and_few_events_wait(void)
{
	struct heard heard = { 0 };
	unsigned int late = 0;
	struct board board;

	boot(&board, NULL, 1 << 20, &(struct tr_live_listener){ hear, &heard });
	for (int round = 0; round < 1000; round++) {
		run_workload(&board, g_test_rand_int_range(0, 100));
		late += run_round(&board).hurry;
		/* The round that follows at once brings the rest. */
		run_round(&board);
		g_assert_cmpuint(heard.events, ==, board.events);
	}
	g_assert_cmpuint(board.blocked_reads, ==, 0);
	g_assert_cmpuint(late, <, 200);
	shut_down(&board);
}

static void test_a_wrong_count_of_bytes_is_soon_given_up(void)
{
	struct heard heard = { 0 };
	struct board board;

	boot(&board, NULL, 1 << 20, &(struct tr_live_listener){ hear, &heard });
	board.bytes_never_fall = true;
	for (int round = 0; round < 1000; round++) {
		uint64_t before = board.events;

		run_workload(&board, 10 + round * 7 % 30);
		run_round(&board);
		g_assert_cmpuint(heard.events + 600, >, before);
	}
	g_assert_cmpuint(board.blocked_reads, <=, CPUS);
	shut_down(&board);
}

/* The lead-up is some five rounds. The section lasts up to twenty, from any point of it. */
static void test_a_caught_spike_is_in_the_trace(void)
{
	for (int before = 20; before < 32; before++) {
		int rounds = before % 3 * 10;
		g_autofree char *until =
			g_strdup_printf("section of frame > %dms", MAX(rounds * 250, 100));
		struct board board;
		bool unfinished;

		boot(&board, until, 32 << 10, NULL);
		for (int round = 0; round < before + rounds + 1; round++) {
			if (round == before)
				add_marker(&board, "B|50|frame\n");
			run_workload(&board, 40);
			g_assert_false(run_round(&board).spike);
		}
		add_marker(&board, "E|50\n");
		run_workload(&board, 40);
		g_assert_true(run_round(&board).spike || run_round(&board).spike);
		run_round(&board);
		g_assert_cmpint(review(&board, &unfinished), ==, (rounds + 1) * ROUND_NS);
		g_assert_false(unfinished);
		g_assert_cmpint(board.manifest->until->overwritten.value, >, 1000);
		shut_down(&board);
	}
}

static void test_a_section_that_never_ends_is_a_spike(void)
{
	struct board board;
	bool unfinished;
	int rounds = 0;

	boot(&board, "section of frame > 30ms", 32 << 10, NULL);
	add_marker(&board, "B|50|frame\n");
	do
		run_workload(&board, 40);
	while (!run_round(&board).spike && ++rounds < 100);
	run_round(&board);
	g_assert_cmpint(rounds, ==, 12);
	g_assert_cmpint(review(&board, &unfinished), >, 3000 * MS);
	g_assert_true(unfinished);
	shut_down(&board);
}

struct reader {
	int fd;
	uint64_t events, not_shown;
};

static void *read_lines(void *data)
{
	struct reader *reader = data;
	g_autoptr(FILE) in = fdopen(reader->fd, "r");
	char line[1024];

	while (fgets(line, sizeof(line), in)) {
		if (strstr(line, "\"slow_reader\""))
			reader->not_shown += g_ascii_strtoull(strrchr(line, ':') + 1, NULL, 10);
		else
			reader->events += g_str_has_suffix(line, "}}\n");
	}
	return NULL;
}

static void test_a_stalled_reader_is_told_what_it_missed(void)
{
	struct reader reader = { 0 };
	tr_printer *printer;
	struct board board;
	GThread *thread;
	int ends[2];
	FILE *out;

	g_assert_no_errno(pipe(ends));
	reader.fd = ends[0];
	out = fdopen(ends[1], "w");
	printer = tr_printer_new(&(struct tr_call){ .out = out }, true, NULL);
	boot(&board, NULL, 4 << 20, tr_printer_get_listener(printer));
	while (board.events < 250000) {
		run_workload(&board, 2000);
		run_round(&board);
	}
	board.now_ns += ROUND_NS;
	run_round(&board);

	thread = g_thread_new("reader", read_lines, &reader);
	g_assert_true(tr_printer_finish(printer, NULL));
	fclose(out);
	g_thread_join(thread);
	g_assert_cmpuint(reader.not_shown, >, 0);
	g_assert_cmpuint(reader.events + reader.not_shown, ==, board.events);
	shut_down(&board);
}

static size_t count_bytes_in_use(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

/* Memory goes up and down with the lead-up and the printer's queue, so the lows are compared. */
static void test_an_hour_leaves_memory_and_disk_flat(void)
{
	g_autoptr(FILE) out = fopen("/dev/null", "we");
	tr_printer *printer = tr_printer_new(&(struct tr_call){ .out = out }, false, NULL);
	unsigned int turns = g_test_slow() ? 120 : 12;
	size_t low[6];
	struct board board;

	boot(&board, "section of frame > 30ms", 1 << 20, tr_printer_get_listener(printer));
	for (size_t period = 0; period < G_N_ELEMENTS(low); period++) {
		low[period] = SIZE_MAX;
		for (int round = 0; round < 10 * ROUNDS_A_MINUTE; round++) {
			run_workload(&board, turns);
			g_assert_false(run_round(&board).spike);
			if (round % 16 == 0)
				low[period] = MIN(low[period], count_bytes_in_use());
		}
		g_test_message("%" PRIu64 " events, %d threads: %zu KiB in use, %" PRIu64
			       " KiB on disk",
			       board.events, board.next_tid, low[period] >> 10,
			       count_bytes_on_disk(&board) >> 10);
		g_assert_cmpuint(count_bytes_on_disk(&board), <, 5 << 20);
	}
	g_assert_true(tr_printer_finish(printer, NULL));
	shut_down(&board);
	if (low[1])
		g_assert_cmpuint(MIN(low[4], low[5]), <, low[1] + (1 << 20));
	else
		g_test_skip("the sanitizer's allocator does not say what is in use");
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	if (G_BYTE_ORDER != G_LITTLE_ENDIAN)
		return 77;

	g_test_add_func("/live/counts", test_no_read_blocks_and_few_events_wait);
	g_test_add_func("/live/wrong-counts", test_a_wrong_count_of_bytes_is_soon_given_up);
	g_test_add_func("/live/spike", test_a_caught_spike_is_in_the_trace);
	g_test_add_func("/live/unfinished", test_a_section_that_never_ends_is_a_spike);
	g_test_add_func("/live/slow-reader", test_a_stalled_reader_is_told_what_it_missed);
	g_test_add_func("/live/hour", test_an_hour_leaves_memory_and_disk_flat);
	return g_test_run();
}
