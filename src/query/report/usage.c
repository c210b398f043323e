/* SPDX-License-Identifier: MIT */
/* The "cpus", "processes" and "threads" of a report. */
#include "query/report/profile.h"
#include "query/report/rows.h"

#define THREADS_FOR_EACH_CPU 5

static uint64_t selected_ns(const struct tr_profile *profile)
{
	return tr_profile_get_end(profile) - tr_profile_get_start(profile);
}

static void fill_thread(const void *profile, const void *item, json_object *row)
{
	const struct tr_thread_sums *sums = *(void *const *)item;
	const struct tr_thread *thread = sums->thread;
	json_object *states = json_object_new_object();
	int prio = sums->prio == TR_NO_PRIO ? thread->prio : sums->prio;

	tr_row_set_thread(row, "name", thread);
	tr_row_set_known(row, "pid", thread->pid);
	tr_json_set(row, "prio", prio == TR_NO_PRIO ? NULL : json_object_new_int(prio));
	tr_json_set_int(row, "cpu_ns", sums->state_ns[TR_STATE_RUNNING]);
	tr_row_set_percent(row, "cpu_percent", sums->state_ns[TR_STATE_RUNNING],
			   selected_ns(profile));
	tr_json_set_int(row, "switches", sums->switches);
	tr_json_set_int(row, "preemptions", sums->preemptions);
	for (unsigned int state = 0; state < TR_N_THREAD_STATES; state++) {
		if (sums->state_ns[state])
			tr_json_set_int(states, tr_thread_state_name(state), sums->state_ns[state]);
	}
	tr_json_set(row, "states_ns", states);
}

static uint64_t weigh_thread(const void *sums, const void *unused)
{
	return ((const struct tr_thread_sums *)sums)->state_ns[TR_STATE_RUNNING];
}

static uint64_t weigh_process(const void *leader, const void *by_leader)
{
	return ((const struct tr_sum *)by_leader)[((const struct tr_thread *)leader)->index].ns;
}

struct process {
	const struct tr_thread *leader;
	struct tr_sum threads;
};

static void fill_process(const void *profile, const void *item, json_object *row)
{
	const struct process *process = item;
	const struct tr_thread *leader = process->leader;

	tr_json_set_int(row, "pid", leader->pid == TR_NO_TID ? leader->tid : leader->pid);
	tr_json_set_string(row, "name", tr_thread_get_process_name(leader));
	tr_row_set_owner(row, "owner", leader->owner);
	tr_json_set_bool(row, "pid_known", leader->pid != TR_NO_TID);
	tr_json_set_int(row, "threads", process->threads.count);
	tr_json_set_int(row, "cpu_ns", process->threads.ns);
	tr_row_set_percent(row, "cpu_percent", process->threads.ns, selected_ns(profile));
}

static void add_processes(const struct tr_profile *profile, json_object *report)
{
	const struct tr_threads *threads = profile->facts->threads;
	g_autofree struct tr_sum *by_leader = g_new0(struct tr_sum, tr_threads_get_count(threads));
	g_autoptr(GPtrArray) leaders = g_ptr_array_new();
	json_object *rows = tr_json_set_array(report, "processes");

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
	tr_profile_keep_top(profile, report, "processes", leaders, weigh_process, by_leader);
	for (unsigned int k = 0; k < leaders->len; k++) {
		const struct tr_thread *leader = leaders->pdata[k];
		struct process process = { leader, by_leader[leader->index] };

		tr_rows_add(rows, profile->defer_rows, fill_process, profile, &process,
			    sizeof(process));
	}
	tr_rows_sort_array(rows, "cpu_ns", NULL);
}

static void add_residency(json_object *cpu, const char *section, const char *key,
			  const struct tr_sum_list *list, uint64_t whole_ns)
{
	json_object *rows = tr_json_set_array(cpu, section);

	for (uint32_t i = 0; i < list->count; i++) {
		json_object *row = tr_json_push_object(rows);

		tr_json_set_int(row, key, list->items[i].key);
		tr_json_set_int(row, "count", list->items[i].count);
		tr_json_set_int(row, "total_ns", list->items[i].ns);
		tr_row_set_percent(row, "percent", list->items[i].ns, whole_ns);
	}
	tr_rows_sort_array(rows, "total_ns", key);
}

struct busiest {
	const struct tr_thread *thread[THREADS_FOR_EACH_CPU];
	uint64_t ns[THREADS_FOR_EACH_CPU];
};

static void rank(struct busiest *busiest, const struct tr_thread *thread, uint64_t ns)
{
	for (int i = THREADS_FOR_EACH_CPU - 1; i >= 0 && ns > busiest->ns[i]; i--) {
		if (i + 1 < THREADS_FOR_EACH_CPU) {
			busiest->thread[i + 1] = busiest->thread[i];
			busiest->ns[i + 1] = busiest->ns[i];
		}
		busiest->thread[i] = thread;
		busiest->ns[i] = ns;
	}
}

static void add_cpu(const struct tr_profile *profile, int number, const struct busiest *busiest,
		    json_object *rows)
{
	const struct tr_cpu_sums *sums = &profile->cpus[number];
	uint64_t known_ns = sums->busy_ns + sums->idle_ns + sums->other_ns;
	uint64_t whole_ns = selected_ns(profile);
	const struct tr_cpu_events *events = &profile->facts->cpu_events[number];
	uint64_t kinds = profile->facts->kinds;
	bool irqs = kinds & (TR_BIT(TR_EVENT_IRQ_EXIT) | TR_BIT(TR_EVENT_IPI_EXIT));
	bool softirqs = kinds & TR_BIT(TR_EVENT_SOFTIRQ_EXIT);
	json_object *row = tr_json_push_object(rows);
	json_object *threads;

	tr_json_set_int(row, "cpu", number);
	tr_json_set_int(row, "events", events->count);
	tr_row_set_known(row, "first_ns", events->count ? (int64_t)events->first_ns : -1);
	tr_row_set_known(row, "last_ns", events->count ? (int64_t)events->last_ns : -1);
	tr_json_set_int(row, "busy_ns", sums->busy_ns);
	tr_json_set_int(row, "idle_ns", sums->idle_ns);
	tr_json_set_int(row, "other_ns", sums->other_ns);
	tr_json_set_int(row, "unknown_ns", whole_ns - MIN(known_ns, whole_ns));
	tr_row_set_percent(row, "busy_percent", sums->busy_ns, known_ns);
	tr_row_set_known(row, "irq_ns", irqs ? (int64_t)sums->irq_ns : -1);
	tr_row_set_known(row, "softirq_ns", softirqs ? (int64_t)sums->softirq_ns : -1);
	tr_json_set_int(row, "switches", sums->switches);

	threads = tr_json_set_array(row, "busiest_threads");
	for (int i = 0; i < THREADS_FOR_EACH_CPU && busiest->thread[i]; i++) {
		json_object *item = tr_json_push_object(threads);

		tr_row_set_thread(item, "name", busiest->thread[i]);
		tr_json_set_int(item, "cpu_ns", busiest->ns[i]);
		tr_row_set_percent(item, "cpu_percent", busiest->ns[i], known_ns);
	}
	add_residency(row, "frequencies", "khz", &sums->frequencies, whole_ns);
	add_residency(row, "idle_states", "state", &sums->idle_states, whole_ns);
}

void tr_profile_add_usage(const struct tr_profile *profile, json_object *report)
{
	int64_t count = MIN(tr_json_get_int(tr_json_get(report, "info"), "cpus", 0), TR_MAX_CPUS);
	g_autofree struct busiest *busiest = g_new0(struct busiest, count + 1);
	json_object *cpus = tr_json_set_array(report, "cpus");
	g_autoptr(GPtrArray) shown = g_ptr_array_new();
	json_object *threads = json_object_new_array();

	for (unsigned int i = 0; i < profile->threads->len; i++) {
		const struct tr_thread_sums *sums = profile->threads->pdata[i];

		if (!sums)
			continue;
		g_ptr_array_add(shown, (void *)sums);
		for (uint32_t k = 0; k < sums->cpus.count; k++)
			rank(&busiest[sums->cpus.items[k].key], sums->thread,
			     sums->cpus.items[k].ns);
	}
	for (int i = 0; i < count; i++) {
		if (tr_scope_has_cpu(&profile->selection, i))
			add_cpu(profile, i, &busiest[i], cpus);
	}
	add_processes(profile, report);
	tr_profile_keep_top(profile, report, "threads", shown, weigh_thread, NULL);
	for (unsigned int i = 0; i < shown->len; i++)
		tr_rows_add(threads, profile->defer_rows, fill_thread, profile, &shown->pdata[i],
			    sizeof(void *));
	tr_rows_sort_array(threads, "cpu_ns", NULL);
	tr_json_set(report, "threads", threads);
}
