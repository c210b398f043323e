#include "record/ftrace/spool.h"

#include "base/file.h"
#include "base/staged.h"
#include "record/ftrace/lzop.h"
#include "record/ftrace/stats.h"

#include <inttypes.h>
#include <string.h>

#define MAX_TEXT_BYTES ((size_t)256 << 20)
#define MAX_BATCH_BYTES ((size_t)64 << 20)
#define PACKED_SUFFIX ".lzo"
#define MAX_CPUS 8192
#define START_FILE "lead-up"

char *tr_spool_read(const char *work_dir, const char *name)
{
	g_autofree char *path = g_build_filename(work_dir, name, NULL);
	GBytes *bytes = tr_file_read(path, MAX_TEXT_BYTES, NULL);

	return bytes ? g_bytes_unref_to_data(bytes, &(gsize){ 0 }) : g_strdup("");
}

bool tr_spool_has_event(const tr_spool *spool, const char *format)
{
	uint64_t id = tr_stats_get(format, "ID");

	return id && id < 65536 && spool->tally.seen[id / 8] & 1 << id % 8;
}

/* The board removes a batch's pages only once it has packed them all. */
GBytes *tr_spool_unpack(const char *batch, GError **error)
{
	g_autofree char *packed_path = g_strconcat(batch, PACKED_SUFFIX, NULL);
	g_autoptr(GBytes) packed = NULL;

	if (g_file_test(batch, G_FILE_TEST_EXISTS))
		return tr_file_read(batch, MAX_BATCH_BYTES, error);

	packed = tr_file_read(packed_path, MAX_BATCH_BYTES, error);
	return packed ? tr_lzop_unpack(packed, MAX_BATCH_BYTES, error) : NULL;
}

bool tr_spool_each_page(const tr_spool *spool, const char *batch,
			bool (*visit)(uint8_t *page, void *data, GError **error), void *data,
			GError **error)
{
	g_autoptr(GBytes) pages = tr_spool_unpack(batch, error);
	g_autofree uint8_t *page = tr_page_new(&spool->layout);
	size_t size = spool->layout.page_bytes;

	if (!pages)
		return false;

	/* A page cut short by a full disk is passed over; the kernel's counts show the loss. */
	for (size_t at = 0; at + size <= g_bytes_get_size(pages); at += size) {
		memcpy(page, (const uint8_t *)g_bytes_get_data(pages, NULL) + at, size);
		if (!visit(page, data, error))
			return false;
	}
	return tr_wait_check(spool->wait, error);
}

bool tr_spool_tally_page(uint8_t *page, void *data, GError **error)
{
	tr_spool *spool = data;

	return tr_page_tally(&spool->layout, page, &spool->tally) ||
	       tr_fail(error, TR_ERROR_DAMAGED,
		       "the board's kernel gave a page that makes no sense");
}

static void cpu_clear(void *cpu)
{
	g_ptr_array_unref(((struct tr_spool_cpu *)cpu)->batches);
}

static struct tr_spool_cpu *cpu_get(tr_spool *spool, size_t number)
{
	while (spool->cpus->len <= number) {
		struct tr_spool_cpu cpu = { .batches = g_ptr_array_new_with_free_func(g_free) };

		g_array_append_val(spool->cpus, cpu);
	}
	return &g_array_index(spool->cpus, struct tr_spool_cpu, number);
}

static int by_number(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

/*
 * A batch is named NUMBER.CPU, and may be there packed, as it is, or both. A snapshot wants a few
 * of many thousands, so the others are not even sorted.
 */
static bool find_batches(tr_spool *spool, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) dir = g_dir_open(spool->dir, 0, NULL);

	if (!dir)
		return tr_fail_errno(error, TR_ERROR_IO, "cannot list %s", spool->dir);

	for (const char *name; (name = g_dir_read_name(dir));) {
		uint64_t batch = g_ascii_strtoull(name, NULL, 10);
		size_t suffix = g_str_has_suffix(name, PACKED_SUFFIX) ? strlen(PACKED_SUFFIX) : 0;

		if (batch >= spool->range.first_batch && batch < spool->range.end_batch)
			g_ptr_array_add(names, g_strndup(name, strlen(name) - suffix));
	}
	g_ptr_array_sort(names, by_number);
	for (size_t i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		const char *dot = name + strspn(name, G_CSET_DIGITS);
		guint64 cpu;

		if (*dot == '.' && !(i && g_str_equal(name, names->pdata[i - 1])) &&
		    g_ascii_string_to_unsigned(dot + 1, 10, 0, MAX_CPUS - 1, &cpu, NULL))
			g_ptr_array_add(cpu_get(spool, cpu)->batches,
					g_build_filename(spool->dir, name, NULL));
	}
	return true;
}

/* A power cut can spoil the last batches. What came before them is still good. */
static bool tally_cpus(tr_spool *spool, bool whole, GError **error)
{
	for (size_t number = 0; number < spool->cpus->len; number++) {
		struct tr_spool_cpu *cpu = cpu_get(spool, number);

		spool->tally.pages = spool->tally.events = spool->tally.first_ns = 0;
		for (size_t i = 0; i < cpu->batches->len; i++) {
			g_autoptr(GError) cause = NULL;

			if (tr_spool_each_page(spool, cpu->batches->pdata[i], tr_spool_tally_page,
					       spool, &cause))
				continue;
			if (whole || !g_error_matches(cause, TR_ERROR, TR_ERROR_DAMAGED)) {
				g_propagate_error(error, g_steal_pointer(&cause));
				return false;
			}
			g_ptr_array_set_size(cpu->batches, (int)i);
		}
		cpu->pages = spool->tally.pages;
		cpu->events = spool->tally.events;
		cpu->first_ns = spool->tally.first_ns;
	}
	return true;
}

static struct tr_spool_start parse_start(GHashTable *dump)
{
	return (struct tr_spool_start){ g_ascii_strtoull(tr_dump_get(dump, "batch"), NULL, 10),
					g_ascii_strtoull(tr_dump_get(dump, "from_ns"), NULL, 10),
					g_ascii_strtoull(tr_dump_get(dump, "judged_ns"), NULL,
							 10) };
}

static GHashTable *read_start_file(const char *work_dir)
{
	g_autofree char *text = tr_spool_read(work_dir, START_FILE);

	return tr_dump_parse(text);
}

struct tr_spool_start tr_spool_read_start(const char *work_dir)
{
	g_autoptr(GHashTable) dump = read_start_file(work_dir);

	return parse_start(dump);
}

bool tr_spool_write_start(const char *work_dir, const struct tr_spool_start *start,
			  const char *look, GError **error)
{
	g_autofree char *path = g_build_filename(work_dir, START_FILE, NULL);
	g_autofree char *text =
		g_strdup_printf("batch:%" PRIu64 "\nfrom_ns:%" PRIu64 "\njudged_ns:%" PRIu64 "\n%s",
				start->batch, start->from_ns, start->judged_ns, look);

	return tr_file_write(path, text, strlen(text), 0666, error);
}

void tr_spool_remove_batches(const tr_spool *spool, uint64_t end_batch)
{
	g_autoptr(GPtrArray) names = tr_dir_list(spool->dir, NULL);

	for (size_t i = 0; names && i < names->len; i++) {
		g_autofree char *path = g_build_filename(spool->dir, names->pdata[i], NULL);
		char *end;
		uint64_t batch = g_ascii_strtoull(names->pdata[i], &end, 10);

		if (batch && batch < end_batch && *end == '.')
			unlink(path);
	}
}

char *tr_spool_find_batch(const tr_spool *spool, uint64_t batch, unsigned int cpu)
{
	g_autofree char *path = g_strdup_printf("%s/%" PRIu64 ".%u", spool->dir, batch, cpu);
	g_autofree char *packed_path = g_strconcat(path, PACKED_SUFFIX, NULL);

	return g_file_test(path, G_FILE_TEST_EXISTS) ||
			       g_file_test(packed_path, G_FILE_TEST_EXISTS) ?
		       g_steal_pointer(&path) :
		       NULL;
}

static void choose_range(tr_spool *spool, const struct tr_spool_range *range)
{
	struct tr_spool_start start;

	spool->before = read_start_file(spool->dir);
	start = parse_start(spool->before);
	spool->has_lead_up = start.batch;
	spool->range = *range;
	spool->range.first_batch = MAX(range->first_batch, start.batch);
	spool->range.from_ns = MAX(range->from_ns, start.from_ns);
}

tr_spool *tr_spool_open(const struct tr_draft *draft, GError **error)
{
	return tr_spool_open_range(draft, &(struct tr_spool_range){ 0, UINT64_MAX, 0, UINT64_MAX },
				   error);
}

tr_spool *tr_spool_open_range(const struct tr_draft *draft, const struct tr_spool_range *range,
			      GError **error)
{
	g_autoptr(tr_spool) spool = g_new0(tr_spool, 1);
	g_autofree char *formats = NULL;
	g_autofree char *summary = NULL;

	spool->dir = g_build_filename(draft->dir, "work", NULL);
	spool->wait = draft->wait;
	choose_range(spool, range);
	formats = tr_spool_read(spool->dir, "formats");
	summary = draft->whole ? tr_spool_read(spool->dir, "summary") : g_strdup("");
	spool->formats = tr_dump_parse(formats);
	spool->summary = tr_dump_parse(summary);
	spool->cpus = g_array_new(false, true, sizeof(struct tr_spool_cpu));
	g_array_set_clear_func(spool->cpus, cpu_clear);

	if (!tr_page_layout_parse(tr_dump_get(spool->formats, "events/header_page"),
				  &spool->layout)) {
		tr_fail(error, TR_ERROR_RECORD, "the board's event formats did not arrive");
		return NULL;
	}
	cpu_get(spool, CLAMP(draft->manifest->board->cpus, 1, MAX_CPUS) - 1);
	for (unsigned int cpu = 0; cpu < MAX_CPUS && *tr_stats_find(spool->summary, cpu); cpu++)
		cpu_get(spool, cpu);
	return find_batches(spool, error) && tally_cpus(spool, draft->whole, error) ?
		       g_steal_pointer(&spool) :
		       NULL;
}

void tr_spool_free(tr_spool *spool)
{
	if (!spool)
		return;

	g_free(spool->dir);
	g_hash_table_unref(spool->formats);
	g_hash_table_unref(spool->summary);
	g_hash_table_unref(spool->before);
	g_array_unref(spool->cpus);
	g_free(spool);
}
