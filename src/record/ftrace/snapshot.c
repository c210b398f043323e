#include "record/ftrace/snapshot.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/text.h"
#include "board/dump.h"
#include "record/ftrace/assemble.h"
#include "record/ftrace/settings.h"
#include "record/ftrace/stats.h"
#include "trace/live/snapshot.h"

#include <inttypes.h>

/* Of the last rounds, a quarter of an hour or more. A longer snapshot starts with the first. */
#define MARKS 4096
/* A flight recording may remove batches while they are being copied. */
#define MAX_TRIES 5

struct mark {
	uint64_t batch, look_ns;
};

struct tr_snapshots {
	char *dir, *tracefs;
	tr_manifest *manifest;
	unsigned int cpus;

	struct tr_lock lock; /* over the rest, and the use of the manifest */
	char *look;
	uint64_t end_batch, complete_ns;
	uint64_t *missing; /* for each CPU */
	struct mark marks[MARKS];
	uint64_t rounds;
};

/* What one snapshot is made from. */
typedef struct tr_extent {
	struct tr_spool_range range;
	char *look;
	uint64_t *missing;
	tr_manifest *manifest;
} tr_extent;

static void extent_clear(tr_extent *extent)
{
	g_free(extent->look);
	g_free(extent->missing);
	tr_manifest_free(extent->manifest);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tr_extent, extent_clear)

tr_snapshots *tr_snapshots_new(const char *dir, const tr_manifest *manifest, const char *tracefs,
			       unsigned int cpus)
{
	tr_snapshots *snapshots = g_new0(tr_snapshots, 1);

	snapshots->dir = g_strdup(dir);
	snapshots->tracefs = g_strdup(tracefs);
	snapshots->manifest = tr_manifest_copy(manifest);
	snapshots->cpus = cpus;
	snapshots->look = g_strdup("");
	snapshots->missing = g_new0(uint64_t, cpus);
	tr_lock_init(&snapshots->lock);
	return snapshots;
}

void tr_snapshots_free(tr_snapshots *snapshots)
{
	if (!snapshots)
		return;

	tr_lock_clear(&snapshots->lock);
	tr_manifest_free(snapshots->manifest);
	g_free(snapshots->dir);
	g_free(snapshots->tracefs);
	g_free(snapshots->look);
	g_free(snapshots->missing);
	g_free(snapshots);
}

void tr_snapshots_add(tr_snapshots *snapshots, const tr_rounds *rounds, const tr_round *round)
{
	TR_LOCKED(&snapshots->lock);

	tr_string_replace(&snapshots->look, round->look);
	snapshots->end_batch = round->batch + (round->bytes > 0);
	snapshots->complete_ns = round->complete_ns;
	snapshots->marks[snapshots->rounds++ % MARKS] =
		(struct mark){ round->batch, round->look_ns };
	for (unsigned int cpu = 0; cpu < snapshots->cpus; cpu++)
		snapshots->missing[cpu] = tr_rounds_count_missing(rounds, cpu);
}

static void take_extent(tr_snapshots *snapshots, uint64_t from_ns, uint64_t to_ns,
			tr_extent *extent)
{
	TR_LOCKED(&snapshots->lock);

	extent->range = (struct tr_spool_range){ 0, snapshots->end_batch, from_ns,
						 MIN(to_ns, snapshots->complete_ns) };
	for (uint64_t back = 1; back <= MIN(snapshots->rounds, MARKS); back++) {
		const struct mark *mark = &snapshots->marks[(snapshots->rounds - back) % MARKS];

		if (mark->look_ns <= from_ns) {
			extent->range.first_batch = mark->batch;
			break;
		}
	}
	extent->look = g_strdup(snapshots->look);
	extent->missing = g_memdup2(snapshots->missing, snapshots->cpus * sizeof(uint64_t));
	extent->manifest = tr_manifest_copy(snapshots->manifest);
}

/* The last look, as if the recording had ended with it and all had been read. */
static void make_summary(const tr_snapshots *snapshots, const tr_extent *extent, tr_spool *spool)
{
	g_hash_table_unref(spool->summary);
	spool->summary = tr_dump_parse(extent->look);
	for (unsigned int cpu = 0; cpu < spool->cpus->len; cpu++) {
		const char *stats = tr_stats_find(spool->summary, cpu);
		uint64_t read = tr_stats_get(tr_stats_find(spool->before, cpu), "read events") +
				g_array_index(spool->cpus, struct tr_spool_cpu, cpu).events +
				(cpu < snapshots->cpus ? extent->missing[cpu] : 0);
		g_autofree char *path = g_strdup_printf("per_cpu/cpu%u/stats", cpu);
		g_autofree char *text = g_strdup_printf(
			"entries: 0\noverrun: %" PRIu64 "\ncommit overrun: %" PRIu64
			"\nbytes: 0\ndropped events: %" PRIu64 "\nread events: %" PRIu64 "\n",
			tr_stats_get(stats, "overrun"), tr_stats_get(stats, "commit overrun"),
			tr_stats_get(stats, "dropped events"), read);

		tr_dump_set(spool->summary, path, text);
	}
}

static bool write_file(const tr_snapshots *snapshots, tr_manifest *manifest, const tr_spool *spool,
		       const char *path, GError **error)
{
	struct tr_ftrace_settings settings = { .tracefs = snapshots->tracefs };
	struct tr_draft draft = tr_draft_of(snapshots->dir, manifest, NULL);
	g_autoptr(FILE) out = fopen(path, "we");
	bool ok;

	draft.settings = &settings;
	draft.whole = true;
	ok = out && tr_assemble_write(&draft, spool, out, error);
	tr_manifest_set_loss(manifest, &draft.loss);
	tr_loss_clear(&draft.loss);
	if (!out || (ok && (fflush(out) || ferror(out))))
		return tr_fail_errno(error, TR_ERROR_IO, "cannot write %s", path);
	return ok;
}

static bool write_snapshot(const tr_snapshots *snapshots, tr_extent *extent, const char *path,
			   const struct tr_wait *wait, GError **error)
{
	struct tr_draft draft = tr_draft_of(snapshots->dir, extent->manifest, wait);
	g_autoptr(tr_spool) spool = tr_spool_open_range(&draft, &extent->range, error);

	if (!spool)
		return false;

	make_summary(snapshots, extent, spool);
	return write_file(snapshots, extent->manifest, spool, path, error);
}

tr_trace *tr_snapshots_open(tr_snapshots *snapshots, const struct tr_snapshot_query *query,
			    const struct tr_wait *wait, GError **error)
{
	g_autofree char *work = g_build_filename(snapshots->dir, "work", NULL);
	g_autofree char *digits = tr_random_hex_new(16);
	g_autofree char *path = g_strconcat(work, "/snapshot-", digits, NULL);

	for (int tries = 0; tries < MAX_TRIES; tries++) {
		uint64_t first = tr_spool_read_start(work).batch;
		g_autoptr(GError) cause = NULL;
		g_auto(tr_extent) extent = { 0 };
		tr_trace *trace = NULL;
		bool overtaken;

		take_extent(snapshots, query->from_ns, query->to_ns, &extent);
		write_snapshot(snapshots, &extent, path, wait, &cause);
		overtaken = tr_spool_read_start(work).batch != first;
		if (!cause && !overtaken)
			trace = tr_trace_open_snapshot(path, query->name, extent.manifest,
						       &query->options, wait, &cause);
		unlink(path);
		if (overtaken)
			continue;
		if (cause)
			g_propagate_error(error, g_steal_pointer(&cause));
		return trace;
	}
	tr_fail(error, TR_ERROR_BUSY, "the job's lead-up is replaced faster than it can be copied");
	tr_remedy(error, "ask again, or raise its buffer_size");
	return NULL;
}

bool tr_snapshots_write_header(tr_snapshots *snapshots, const tr_spool *spool, const char *path,
			       GError **error)
{
	g_auto(tr_extent) extent = { 0 };

	take_extent(snapshots, 0, 0, &extent);
	return write_file(snapshots, extent.manifest, spool, path, error);
}
