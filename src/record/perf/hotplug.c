#include "record/perf/hotplug.h"

#include "base/json-file.h"
#include "record/perf/settings.h"
#include "trace/perf/hotplug.h"
#include "trace/trace.h"

#include <string.h>

#define CPU_FOLDER " /sys/devices/system/cpu/cpu"
#define SOFTIRQS "/proc/softirqs:"
#define UEVENTS "/sys/kernel/uevent_seqnum:"

/* What tr_perf_note_cpus saw. */
struct look {
	/* Of a folder that is made anew whenever the CPU comes online; 0 while it is offline. */
	uint64_t inode[TR_MAX_CPUS];
	uint64_t softirqs[TR_MAX_CPUS]; /* the only count that is shown for offline CPUs too */
	uint64_t uevents; /* there is one whenever a CPU comes or goes; 0 if unknown */
	bool has_cpus;
};

/* The heading names a CPU for each column; every other row has a name and then the counts. */
static void read_softirqs(const char *row, GArray *columns, struct look *look)
{
	const char *at = strchr(row, ':');
	char *end;

	for (const char *name = row; !at && (name = strstr(name, "CPU")); name++)
		g_array_append_val(columns, (uint64_t){ g_ascii_strtoull(name + 3, NULL, 10) });
	if (!at)
		return;

	at++;
	for (size_t i = 0; i < columns->len && *at; i++, at = end) {
		uint64_t cpu = g_array_index(columns, uint64_t, i);
		uint64_t count = g_ascii_strtoull(at, &end, 10);

		if (end == at)
			return;
		if (cpu < TR_MAX_CPUS)
			look->softirqs[cpu] += count;
	}
}

static struct look *look_new(const struct tr_draft *draft, const char *name)
{
	g_autofree char *text = tr_draft_read(draft, name, NULL);
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", 2 * TR_MAX_CPUS + 100);
	g_autoptr(GArray) columns = g_array_new(false, false, sizeof(uint64_t));
	struct look *look = g_new0(struct look, 1);

	for (char **line = lines; *line; line++) {
		const char *folder = strstr(*line, CPU_FOLDER);
		uint64_t cpu = folder ? g_ascii_strtoull(folder + strlen(CPU_FOLDER), NULL, 10) : 0;

		if (g_str_has_prefix(*line, SOFTIRQS)) {
			read_softirqs(*line + strlen(SOFTIRQS), columns, look);
		} else if (g_str_has_prefix(*line, UEVENTS)) {
			look->uevents = g_ascii_strtoull(*line + strlen(UEVENTS), NULL, 10);
		} else if (folder && cpu < TR_MAX_CPUS) {
			look->inode[cpu] = g_ascii_strtoull(*line, NULL, 10);
			look->has_cpus = true;
		}
	}
	return look;
}

void tr_perf_plan_hotplug(tr_plan *plan)
{
	const GArray *cpus = plan->request->cpus;
	struct tr_perf_settings *settings = plan->settings;

	if (cpus->len)
		settings->cpus = g_array_new(false, false, sizeof(int64_t));
	for (size_t i = 0; i < cpus->len; i++)
		g_array_append_val(settings->cpus,
				   (int64_t){ g_array_index(cpus, unsigned int, i) });
	settings->follows = plan->request->follows;
}

static bool is_wanted(const GArray *cpus, int cpu)
{
	for (size_t i = 0; cpus && i < cpus->len; i++) {
		if (g_array_index(cpus, int64_t, i) == cpu)
			return true;
	}
	return !cpus;
}

/* Whether the changes that show between the looks leave room for a CPU to have come and gone. */
static bool may_hide_return(const struct look *before, const struct look *after)
{
	uint64_t explained = 0;

	for (int cpu = 0; cpu < TR_MAX_CPUS; cpu++) {
		if (before->inode[cpu] != after->inode[cpu])
			explained += (before->inode[cpu] != 0) + (after->inode[cpu] != 0);
	}
	return !before->uevents || after->uevents - before->uevents >= explained + 2;
}

static void add_cpu(struct tr_draft *draft, json_object *list, int cpu, const char *what)
{
	tr_json_push(list, json_object_new_int(cpu));
	tr_draft_warn(draft, "CPU %d %s; keep the CPUs online while recording", cpu, what);
}

bool tr_perf_write_hotplug(struct tr_draft *draft, GError **error)
{
	const struct tr_perf_settings *settings = draft->settings;
	g_autofree struct look *before = look_new(draft, "work/cpus-before");
	g_autofree struct look *after = look_new(draft, "work/cpus-after");
	g_autofree char *path = tr_draft_path_new(draft, TR_PERF_HOTPLUG);
	g_autoptr(json_object) document = tr_json_document_new(TR_PERF_HOTPLUG_SCHEMA);
	json_object *unsampled = tr_json_set_array(document, "unsampled");
	json_object *uncertain = tr_json_set_array(document, "uncertain");
	/* A process's events belong to the process, and outlive a CPU's absence. */
	bool survives = settings->follows;
	bool may_hide = may_hide_return(before, after);

	/* A kernel for a single CPU has no such folders. */
	if (!before->has_cpus || !after->has_cpus)
		return true;

	for (int cpu = 0; cpu < TR_MAX_CPUS; cpu++) {
		uint64_t first = before->inode[cpu], last = after->inode[cpu];
		bool ended = first && first != last && !survives;

		if (!is_wanted(settings->cpus, cpu))
			continue;
		if (!first && (last || before->softirqs[cpu] != after->softirqs[cpu]))
			add_cpu(draft, unsampled, cpu,
				"came online after perf had started, and was not sampled");
		else if (ended && last)
			add_cpu(draft, unsampled, cpu,
				"was offline for a while, and was not sampled from then on");
		else if (ended && may_hide)
			add_cpu(draft, uncertain, cpu,
				"went offline, and if it came back for a while, it ran unsampled");
	}
	return !(tr_json_length(unsampled) + tr_json_length(uncertain)) ||
	       tr_json_file_write(path, document, 0644, error);
}
