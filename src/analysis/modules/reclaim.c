/* SPDX-License-Identifier: MIT */
/* The time that a thread spends making memory free, or contiguous, before it can have some. */
#include "analysis/module.h"

enum { RECLAIM_NS, COMPACTION_NS, PAGES };

const struct tr_track_type tr_track_type_reclaim = {
	.name = "reclaim",
	.title = "Direct reclaim and compaction",
	.short_title = "Reclaim",
	.singular = "stall",
	.cause = "reclaim",
	.subject = "Thread",
	.id_title = "TID",
	.row_title = "reclaim",
	.options =
		"--events mm_vmscan_direct_reclaim_begin,mm_vmscan_direct_reclaim_end,mm_compaction_begin,mm_compaction_end",
	.args = {
		[RECLAIM_NS] = { "reclaim_ns", "Reclaim" },
		[COMPACTION_NS] = { "compaction_ns", "Compaction" },
		[PAGES] = { "freed_pages", "Pages freed" },
	},
	.flags = TR_TRACK_LATENCY | TR_TRACK_SUMS | TR_TRACK_BY_THREAD | TR_TRACK_SUMS_ARGS,
};

enum work { DIRECT, CGROUP, NODE, COMPACTION };

static void begin(struct tr_pass *pass, enum work work)
{
	static const char *const names[] = { "direct reclaim", "cgroup reclaim", "node reclaim",
					     "compaction" };
	const struct tr_track_type *type = &tr_track_type_reclaim;

	if (!pass->thread || !pass->thread->tid)
		return;
	/* The kernel keeps a thread that reclaims from entering any of these again. */
	tr_slice_drop(pass, tr_slice_get_innermost(pass, type, pass->thread));
	tr_slice_begin(pass, type, work,
		       (struct tr_span){ .id = pass->thread->tid, .name = names[work] });
}

static void end(struct tr_pass *pass, enum work work, const struct tr_field *pages)
{
	struct tr_slice *slice = tr_slice_find(pass, &tr_track_type_reclaim, pass->thread, work);

	if (!slice)
		return;
	slice->args[work == COMPACTION ? COMPACTION_NS : RECLAIM_NS] =
		(int64_t)(pass->event->ts_ns - slice->span.start_ns);
	if (pages && pages->name && pages->u <= UINT32_MAX)
		slice->args[PAGES] = pages->i;
	tr_slice_end(pass, slice);
}

static void on_direct_begin(struct tr_pass *pass, const struct tr_field *args)
{
	begin(pass, DIRECT);
}

static void on_direct_end(struct tr_pass *pass, const struct tr_field *args)
{
	end(pass, DIRECT, args);
}

static void on_cgroup_begin(struct tr_pass *pass, const struct tr_field *args)
{
	begin(pass, CGROUP);
}

static void on_cgroup_end(struct tr_pass *pass, const struct tr_field *args)
{
	end(pass, CGROUP, args);
}

static void on_node_begin(struct tr_pass *pass, const struct tr_field *args)
{
	begin(pass, NODE);
}

static void on_node_end(struct tr_pass *pass, const struct tr_field *args)
{
	end(pass, NODE, args);
}

static void on_compaction_begin(struct tr_pass *pass, const struct tr_field *args)
{
	begin(pass, COMPACTION);
}

static void on_compaction_end(struct tr_pass *pass, const struct tr_field *args)
{
	end(pass, COMPACTION, NULL);
}

const struct tr_module tr_module_reclaim = {
	.wants =
		(const struct tr_want[]){
			{ "mm_vmscan_direct_reclaim_begin", .handle = on_direct_begin },
			{ "mm_vmscan_direct_reclaim_end",
			  { "nr_reclaimed" },
			  .handle = on_direct_end },
			{ "mm_vmscan_memcg_reclaim_begin", .handle = on_cgroup_begin },
			{ "mm_vmscan_memcg_reclaim_end",
			  { "nr_reclaimed" },
			  .handle = on_cgroup_end },
			{ "mm_vmscan_node_reclaim_begin", .handle = on_node_begin },
			{ "mm_vmscan_node_reclaim_end", { "nr_reclaimed" }, .handle = on_node_end },
			{ "mm_compaction_begin", .handle = on_compaction_begin },
			{ "mm_compaction_end", .handle = on_compaction_end },
			{ 0 },
		},
};
