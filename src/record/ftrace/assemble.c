#include "record/ftrace/assemble.h"

#include "base/staged.h"
#include "record/ftrace/existing-counts.h"
#include "record/ftrace/persistent.h"
#include "record/ftrace/settings.h"
#include "record/ftrace/stats.h"
#include "record/ftrace/symbols.h"
#include "record/ftrace/tgids.h"
#include "record/ftrace/window.h"
#include "record/ftrace/writer.h"
#include "trace/ftrace/stats.h"

#include <inttypes.h>

bool tr_assemble_is_possible(const struct tr_draft *draft)
{
	g_autoptr(tr_spool) spool = tr_spool_open(draft, NULL);

	return spool && spool->tally.bytes;
}

struct copier {
	const tr_spool *spool;
	FILE *out;
	uint64_t from_ns; /* 0 once the window has begun */
	uint64_t pages;	  /* of this CPU, so far */
	GArray *suspect;  /* pairs of page numbers: the first and last that may follow a drop */
	size_t next_suspect;
	bool follows_cut;
};

static bool copy_page(uint8_t *page, void *data, GError **error)
{
	struct copier *copier = data;
	const struct tr_page_layout *layout = &copier->spool->layout;
	const uint64_t *suspect = (const uint64_t *)copier->suspect->data;

	while (copier->next_suspect < copier->suspect->len &&
	       suspect[copier->next_suspect + 1] < copier->pages)
		copier->next_suspect += 2;
	if (copier->next_suspect < copier->suspect->len &&
	    suspect[copier->next_suspect] <= copier->pages)
		tr_page_mark_gap(layout, page);
	if (copier->follows_cut)
		tr_page_mark_gap(layout, page);
	copier->follows_cut = false;
	copier->pages++;

	if (copier->from_ns && !tr_page_trim(layout, page, copier->from_ns))
		return true;
	copier->from_ns = 0;
	if (copier->spool->range.to_ns != UINT64_MAX &&
	    !tr_page_cut(layout, page, copier->spool->range.to_ns))
		return true;
	return fwrite(page, layout->page_bytes, 1, copier->out) == 1 ||
	       tr_fail_errno(error, TR_ERROR_IO, "cannot write trace.dat");
}

static uint64_t count_ring_pages(const tr_spool *spool)
{
	uint64_t kb = g_ascii_strtoull(tr_dump_get(spool->formats, "buffer_size_kb"), NULL, 10);

	return kb * 1024 / (spool->layout.page_bytes - 8 - spool->layout.long_bytes);
}

/*
 * A buffer that drops new events marks no page. It was full when it dropped them, so the gap lies
 * one buffer beyond what had been read. Every page that may follow it is marked, so that no span
 * is paired across it.
 */
static void suspect_drops(struct copier *copier, const char *batch, unsigned int cpu,
			  uint64_t pages_before, uint64_t *dropped)
{
	const tr_spool *spool = copier->spool;
	g_autofree char *base = g_path_get_basename(batch);
	g_autofree char *name = g_strdup_printf("%.*s.stats", (int)strcspn(base, "."), base);
	g_autofree char *text = tr_spool_read(spool->dir, name);
	g_autoptr(GHashTable) dump = tr_dump_parse(text);
	uint64_t now =
		tr_stats_get(tr_stats_find(*text ? dump : spool->summary, cpu), "dropped events");
	uint64_t ring = count_ring_pages(spool);
	uint64_t range[] = { pages_before + ring, copier->pages + ring + 2 };

	if (now > *dropped)
		g_array_append_vals(copier->suspect, range, 2);
	*dropped = MAX(*dropped, now);
}

/* One of a CPU's counts, without what it was as the host's lead-up began. */
static uint64_t count_since_start(const tr_spool *spool, unsigned int cpu, const char *label)
{
	uint64_t count = tr_stats_get(tr_stats_find(spool->summary, cpu), label);

	return count - MIN(count, tr_stats_get(tr_stats_find(spool->before, cpu), label));
}

/* Events that the kernel counts as read, and that did not arrive. */
static uint64_t count_missing(const tr_spool *spool, unsigned int cpu)
{
	uint64_t read = count_since_start(spool, cpu, "read events");

	return read - MIN(read, g_array_index(spool->cpus, struct tr_spool_cpu, cpu).events);
}

/* Whether the dd that read this batch was ended, perhaps with a page in hand. */
static bool was_cut(const char *batch)
{
	g_autofree char *mark = g_strconcat(batch, ".cut", NULL);

	return g_file_test(mark, G_FILE_TEST_EXISTS);
}

static bool any_was_cut(const tr_spool *spool, unsigned int cpu)
{
	const GPtrArray *batches = g_array_index(spool->cpus, struct tr_spool_cpu, cpu).batches;

	for (size_t i = 0; i < batches->len; i++) {
		if (was_cut(batches->pdata[i]))
			return true;
	}
	return false;
}

static bool write_pages(const tr_spool *spool, FILE *out, off_t table, uint64_t from_ns,
			GError **error)
{
	for (unsigned int cpu = 0; cpu < spool->cpus->len; cpu++) {
		GPtrArray *batches = g_array_index(spool->cpus, struct tr_spool_cpu, cpu).batches;
		g_autoptr(GArray) suspect = g_array_new(false, false, sizeof(uint64_t));
		struct copier copier = { spool, out, from_ns, 0, suspect, 0, false };
		off_t start = ftello(out);
		uint64_t dropped = 0;

		for (size_t i = 0; i < batches->len; i++) {
			uint64_t before = copier.pages;

			if (!tr_spool_each_page(spool, batches->pdata[i], copy_page, &copier,
						error))
				return false;
			suspect_drops(&copier, batches->pdata[i], cpu, before, &dropped);
			copier.follows_cut |=
				count_missing(spool, cpu) && was_cut(batches->pdata[i]);
		}
		tr_dat_note_cpu(out, spool, table, cpu, start);
	}
	return true;
}

/* A reset clears the kernel's counts, and a job that was cut off has not sent them. */
static bool lacks_counts(const struct tr_draft *draft)
{
	return tr_persistent_was_salvaged(draft) ||
	       ((const struct tr_ftrace_settings *)draft->settings)->last_boot_info;
}

/* The draft of a running job's snapshot has no request. */
static bool is_flight(const struct tr_draft *draft)
{
	return ((const struct tr_ftrace_settings *)draft->settings)->until ||
	       (draft->request && draft->request->persistent) || lacks_counts(draft);
}

/*
 * A flight recorder overwrites by design. Its trace starts where every CPU's data does, so that
 * nothing is missing from it; what came before is counted apart from loss.
 */
static uint64_t choose_window(struct tr_draft *draft, const tr_spool *spool)
{
	struct tr_manifest_until *until = ((struct tr_ftrace_settings *)draft->settings)->until;
	bool uncounted = lacks_counts(draft);
	uint64_t overwritten = 0;
	uint64_t from_ns = spool->range.from_ns;

	if (!is_flight(draft))
		return from_ns;

	for (unsigned int number = 0; number < spool->cpus->len; number++) {
		const struct tr_spool_cpu *cpu =
			&g_array_index(spool->cpus, struct tr_spool_cpu, number);
		uint64_t overrun = tr_stats_get(tr_stats_find(spool->summary, number), "overrun");
		const char *before = tr_stats_find(spool->before, number);

		/* There the host does the overwriting, and the kernel's is a loss. */
		if (spool->has_lead_up) {
			overwritten += tr_stats_get(before, "overrun") +
				       tr_stats_get(before, "read events");
			continue;
		}
		overwritten += overrun;
		if (overrun || (uncounted && cpu->pages + 2 >= count_ring_pages(spool)))
			from_ns = MAX(from_ns, cpu->first_ns);
	}
	if (until)
		until->overwritten = TR_KNOWN_INT((int64_t)overwritten);
	else if (from_ns)
		tr_draft_warn(
			draft,
			"the persistent buffer was full, so the trace has only its last moments, from where every CPU's events are kept");
	return from_ns;
}

/* The kernel drops a CPU's events without a word if the reset has spoilt any of them. */
static void warn_of_empty_cpus(struct tr_draft *draft, const tr_spool *spool)
{
	for (unsigned int cpu = 0; !draft->request->cpus->len && cpu < spool->cpus->len; cpu++) {
		if (!g_array_index(spool->cpus, struct tr_spool_cpu, cpu).events)
			tr_draft_warn(
				draft,
				"CPU %u has no events: it had none, or they did not survive the reset",
				cpu);
	}
}

static GPtrArray *count_loss(struct tr_draft *draft, const tr_spool *spool, bool windowed)
{
	GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);

	if (lacks_counts(draft)) {
		warn_of_empty_cpus(draft, spool);
		return texts;
	}

	draft->loss.known = draft->whole;
	for (unsigned int cpu = 0; draft->whole && cpu < spool->cpus->len; cpu++) {
		GString *stats = g_string_new(tr_stats_find(spool->summary, cpu));
		g_autofree char *title = g_strdup_printf("CPU: %u\n", cpu);
		g_autofree char *overrun = g_strdup_printf(
			"\noverrun: %" PRIu64 "\nwith those before the window:",
			spool->has_lead_up ? count_since_start(spool, cpu, "overrun") : 0);

		if (windowed)
			g_string_replace(stats, "\noverrun:", overrun, 1);
		draft->loss.known &= tr_loss_add_ftrace_stats(&draft->loss, (int)cpu, stats->str);
		/* Someone else reading our buffer takes events that no counter calls lost. */
		if (count_missing(spool, cpu))
			tr_loss_add(&draft->loss,
				    any_was_cut(spool, cpu) ? "reader_ended" : "read_by_others",
				    (int)cpu, (int64_t)count_missing(spool, cpu));
		g_ptr_array_add(texts, g_string_free(g_string_prepend(stats, title), false));
	}
	if (!draft->whole)
		tr_loss_add(&draft->loss, "interrupted", TR_LOSS_UNKNOWN, TR_LOSS_UNKNOWN);
	return texts;
}

static char *read_symbols(struct tr_draft *draft, const tr_spool *spool)
{
	char *symbols = tr_spool_read(spool->dir, "symbols");

	if (!*symbols && tr_draft_has(draft, "work/symbols"))
		tr_draft_warn(
			draft,
			"none of the trace's addresses is among the kernel's symbols, so functions have no names; if the board hides its kernel's addresses, record as root, with kernel.kptr_restrict below 2");
	return symbols;
}

static const char *summary_file(const struct tr_draft *draft, const tr_spool *spool,
				const char *name)
{
	const struct tr_ftrace_settings *settings = draft->settings;
	g_autofree char *path = g_strconcat(settings->tracefs ?: "", "/", name, NULL);

	/* This boot's threads have other names. */
	return settings->last_boot_info ? "" : tr_dump_get(spool->summary, path);
}

bool tr_assemble_write(struct tr_draft *draft, const tr_spool *spool, FILE *out, GError **error)
{
	const tr_board_identity *board = draft->manifest->board;
	uint64_t from_ns = choose_window(draft, spool);
	g_autoptr(GPtrArray) stats =
		count_loss(draft, spool, from_ns && (is_flight(draft) || spool->has_lead_up));
	g_autofree char *symbols = read_symbols(draft, spool);
	g_autofree char *strings = tr_spool_read(spool->dir, "strings");
	g_autofree char *uname = g_strjoin(" ", "Linux", board->hostname ?: "-",
					   board->kernel ?: "-", board->arch ?: "-", NULL);
	struct tr_dat_header header = { symbols, strings,
					summary_file(draft, spool, "saved_cmdlines"), uname,
					stats };

	return write_pages(spool, out, tr_dat_write_header(out, spool, &header), from_ns, error);
}

static bool write_file(struct tr_draft *draft, const tr_spool *spool, GError **error)
{
	g_autofree char *path = g_build_filename(draft->dir, "trace.dat", NULL);
	g_autoptr(tr_staged) file = tr_staged_new(path, 0666, error);

	return file && tr_assemble_write(draft, spool, tr_staged_get_stream(file), error) &&
	       tr_staged_publish(file, error);
}

bool tr_assemble(struct tr_draft *draft, GError **error)
{
	struct tr_ftrace_settings *settings = draft->settings;
	g_autoptr(tr_spool) spool = tr_spool_open(draft, error);
	bool salvaged = tr_persistent_was_salvaged(draft);

	if (!spool || ((salvaged || tr_symbols_wants_all(draft)) &&
		       !tr_symbols_select_saved(draft, spool, error)))
		return false;

	if (salvaged)
		tr_persistent_restore_threads(settings, spool);
	if (settings->existing)
		spool->range.to_ns = tr_existing_settle(draft, spool);
	if (tr_draft_has(draft, "work/no-printk"))
		tr_draft_warn(
			draft,
			"what drivers wrote with trace_printk() is not recorded, since it went to somebody else's buffer");
	tr_window_finish(draft);
	draft->event_bytes = (int64_t)spool->tally.bytes;
	/* The kernel rounds the size, so the manifest gets the one that it reported. */
	settings->buffer_size_kb =
		g_ascii_strtoll(tr_dump_get(spool->formats, "buffer_size_kb"), NULL, 10);
	return write_file(draft, spool, error) &&
	       tr_tgids_write(draft->dir, summary_file(draft, spool, "saved_tgids"), error);
}
