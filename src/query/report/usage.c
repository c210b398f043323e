/* SPDX-License-Identifier: MIT */
/* The "cpus", "processes" and "threads" of a report. */
#include "query/report/profile.h"
#include "query/report/rows.h"

static uint64_t selected_ns(const struct tr_profile *profile)
{
	return tr_profile_get_end(profile) - tr_profile_get_start(profile);
}

static void add_thread(tr_report *report, const struct tr_thread_sums *sums, uint64_t whole_ns)
{
	struct tr_report_thread *row = tr_rows_add(report->threads, struct tr_report_thread);
	const struct tr_thread *thread = sums->thread;
	int prio = sums->prio == TR_NO_PRIO ? thread->prio : sums->prio;

	row->who = tr_report_who_of(report, thread);
	row->pid = tr_unless_negative(thread->pid);
	row->prio = prio == TR_NO_PRIO ? TR_UNKNOWN : prio;
	row->cpu_ns = (int64_t)sums->state_ns[TR_STATE_RUNNING];
	row->cpu_percent = tr_percent_of(sums->state_ns[TR_STATE_RUNNING], whole_ns);
	row->switches = (int64_t)sums->switches;
	row->preemptions = (int64_t)sums->preemptions;
	for (unsigned int state = 0; state < TR_N_THREAD_STATES; state++)
		row->states_ns[state] = (int64_t)sums->state_ns[state];
}

static struct tr_rank rank_thread(const void *item)
{
	const struct tr_report_thread *row = item;

	return (struct tr_rank){ row->cpu_ns, 0, row->who.name, tr_known_or_zero(row->who.tid) };
}

static uint64_t weigh_thread(const void *sums, const void *unused)
{
	return ((const struct tr_thread_sums *)sums)->state_ns[TR_STATE_RUNNING];
}

static uint64_t weigh_process(const void *leader, const void *by_leader)
{
	return ((const struct tr_sum *)by_leader)[((const struct tr_thread *)leader)->index].ns;
}

static struct tr_rank rank_process(const void *item)
{
	const struct tr_report_process *row = item;

	return (struct tr_rank){ row->cpu_ns, .name = row->name };
}

static void add_processes(tr_report *report, const struct tr_profile *profile,
			  const struct tr_report_query *query)
{
	const struct tr_threads *threads = profile->facts->threads;
	g_autofree struct tr_sum *by_leader = g_new0(struct tr_sum, tr_threads_get_count(threads));
	g_autoptr(GPtrArray) leaders = g_ptr_array_new();

	for (unsigned int i = 0; i < profile->threads->len; i++) {
		const struct tr_thread_sums *sums = profile->threads->pdata[i];

		if (sums) {
			by_leader[sums->thread->leader->index].count++;
			by_leader[sums->thread->leader->index].ns +=
				sums->state_ns[TR_STATE_RUNNING];
		}
	}
	for (uint32_t i = 0; i < tr_threads_get_count(threads); i++) {
		if (by_leader[i].ns)
			g_ptr_array_add(leaders, (void *)tr_threads_get(threads, i));
	}
	report->left_out.processes = tr_rows_keep_top(leaders, query, weigh_process, by_leader);

	report->processes = g_ptr_array_new_with_free_func(g_free);
	for (unsigned int i = 0; i < leaders->len; i++) {
		const struct tr_thread *leader = leaders->pdata[i];
		const struct tr_sum *sum = &by_leader[leader->index];

		*tr_rows_add(report->processes,
			     struct tr_report_process) = (struct tr_report_process){
			.name = tr_report_keep_text(report, tr_thread_get_process_name(leader)),
			.pid = leader->pid == TR_NO_TID ? leader->tid : leader->pid,
			.pid_known = leader->pid != TR_NO_TID,
			.owner = leader->owner,
			.threads = (int64_t)sum->count,
			.cpu_ns = (int64_t)sum->ns,
			.cpu_percent = tr_percent_of(sum->ns, selected_ns(profile)),
		};
	}
	tr_rows_sort(report->processes, rank_process);
}

static struct tr_rank rank_level(const void *item)
{
	const struct tr_report_level *row = item;

	return (struct tr_rank){ .first = row->total_ns, .second = row->level };
}

static GPtrArray *levels_new(int cpu, const struct tr_sum_list *list, uint64_t whole_ns)
{
	GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);

	for (uint32_t i = 0; i < list->count; i++) {
		*tr_rows_add(rows, struct tr_report_level) = (struct tr_report_level){
			.cpu = cpu,
			.level = list->items[i].key,
			.count = (int64_t)list->items[i].count,
			.total_ns = (int64_t)list->items[i].ns,
			.percent = tr_percent_of(list->items[i].ns, whole_ns),
		};
	}
	tr_rows_sort(rows, rank_level);
	return rows;
}

struct busiest {
	const struct tr_thread *thread[TR_REPORT_BUSIEST];
	uint64_t ns[TR_REPORT_BUSIEST];
};

static void rank(struct busiest *busiest, const struct tr_thread *thread, uint64_t ns)
{
	for (int i = TR_REPORT_BUSIEST - 1; i >= 0 && ns > busiest->ns[i]; i--) {
		if (i + 1 < TR_REPORT_BUSIEST) {
			busiest->thread[i + 1] = busiest->thread[i];
			busiest->ns[i + 1] = busiest->ns[i];
		}
		busiest->thread[i] = thread;
		busiest->ns[i] = ns;
	}
}

static void add_cpu(tr_report *report, const struct tr_profile *profile, int number,
		    const struct busiest *busiest)
{
	const struct tr_cpu_sums *sums = &profile->cpus[number];
	uint64_t known_ns = sums->busy_ns + sums->idle_ns + sums->other_ns;
	uint64_t whole_ns = selected_ns(profile);
	const struct tr_cpu_events *events = &profile->facts->cpu_events[number];
	uint64_t kinds = profile->facts->kinds;
	bool irqs = kinds & (TR_BIT(TR_EVENT_IRQ_EXIT) | TR_BIT(TR_EVENT_IPI_EXIT));
	bool softirqs = kinds & TR_BIT(TR_EVENT_SOFTIRQ_EXIT) && !sums->softirq_unknown;
	struct tr_report_cpu *row = tr_rows_add(report->cpus, struct tr_report_cpu);

	*row = (struct tr_report_cpu){
		.cpu = number,
		.events = (int64_t)events->count,
		.first_ns = tr_unless_negative(events->count ? (int64_t)events->first_ns : -1),
		.last_ns = tr_unless_negative(events->count ? (int64_t)events->last_ns : -1),
		.busy_ns = (int64_t)sums->busy_ns,
		.idle_ns = (int64_t)sums->idle_ns,
		.other_ns = (int64_t)sums->other_ns,
		.unknown_ns = (int64_t)(whole_ns - MIN(known_ns, whole_ns)),
		.irq_ns = irqs ? (int64_t)sums->irq_ns : TR_UNKNOWN,
		.softirq_ns = softirqs ? (int64_t)sums->softirq_ns : TR_UNKNOWN,
		.switches = (int64_t)sums->switches,
		.busy_percent = tr_percent_of(sums->busy_ns, known_ns),
		.frequencies = levels_new(number, &sums->frequencies, whole_ns),
		.idle_states = levels_new(number, &sums->idle_states, whole_ns),
	};
	for (int i = 0; i < TR_REPORT_BUSIEST && busiest->thread[i]; i++) {
		row->busiest[row->busiest_count++] = (struct tr_report_share){
			.who = tr_report_who_of(report, busiest->thread[i]),
			.cpu_ns = (int64_t)busiest->ns[i],
			.cpu_percent = tr_percent_of(busiest->ns[i], known_ns),
		};
	}
}

static void cpu_free(void *data)
{
	struct tr_report_cpu *row = data;

	g_ptr_array_unref(row->frequencies);
	g_ptr_array_unref(row->idle_states);
	g_free(row);
}

/* A thread also has sums for its latencies, which say nothing of its time on a CPU. */
static bool has_usage(const struct tr_profile *profile, const struct tr_thread_sums *sums)
{
	for (int state = 0; state < TR_N_THREAD_STATES; state++) {
		if (sums->state_ns[state])
			return true;
	}
	return profile->facts->kinds & TR_BIT(TR_EVENT_SWITCH);
}

void tr_report_add_usage(tr_report *report, const struct tr_profile *profile,
			 const struct tr_report_query *query)
{
	int64_t count = MIN(report->info.cpus, TR_MAX_CPUS);
	g_autofree struct busiest *busiest = g_new0(struct busiest, count + 1);
	g_autoptr(GPtrArray) shown = g_ptr_array_new();

	for (unsigned int i = 0; i < profile->threads->len; i++) {
		const struct tr_thread_sums *sums = profile->threads->pdata[i];

		if (!sums || !has_usage(profile, sums))
			continue;
		g_ptr_array_add(shown, (void *)sums);
		for (const struct tr_cpu_times *range = &sums->cpus; range; range = range->next) {
			for (unsigned int k = 0; k < range->count && range->first + k < count; k++)
				rank(&busiest[range->first + k], sums->thread, range->ns[k]);
		}
	}
	report->cpus = g_ptr_array_new_with_free_func(cpu_free);
	for (int i = 0; i < count; i++) {
		if (tr_scope_has_cpu(&profile->selection, i))
			add_cpu(report, profile, i, &busiest[i]);
	}
	add_processes(report, profile, query);

	report->left_out.threads = tr_rows_keep_top(shown, query, weigh_thread, NULL);
	report->threads = g_ptr_array_new_with_free_func(g_free);
	for (unsigned int i = 0; i < shown->len; i++)
		add_thread(report, shown->pdata[i], selected_ns(profile));
	tr_rows_sort(report->threads, rank_thread);
}
