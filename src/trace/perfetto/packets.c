/* The packets that are not ftrace's: samples, process lists, system and process statistics. */
#include "trace/payload.h"
#include "trace/perfetto/items.h"

#include <inttypes.h>

#define KIB 1024.0

void tr_pf_packet_parse(struct tr_pb bytes, struct tr_pf_packet *packet)
{
	struct tr_pb_field field;

	*packet = (struct tr_pf_packet){ 0 };
	while (tr_pb_next(&bytes, &field)) {
		switch (field.number) {
		case PF_PACKET_TIMESTAMP:
			packet->timestamp = field.value;
			packet->has_timestamp = true;
			break;
		case PF_PACKET_SEQUENCE_ID:
			packet->sequence = (uint32_t)field.value;
			break;
		case PF_PACKET_SEQUENCE_FLAGS:
			packet->flags |= (uint32_t)field.value;
			break;
		case PF_PACKET_STATE_CLEARED:
			packet->flags |= field.value ? PF_STATE_CLEARED : 0;
			break;
		case PF_PACKET_MACHINE_ID:
			packet->machine = (uint32_t)field.value;
			break;
		case PF_PACKET_CLOCK_ID:
			packet->clock = (uint32_t)field.value;
			break;
		case PF_PACKET_PREVIOUS_DROPPED:
			packet->dropped_before = field.value;
			break;
		case PF_PACKET_FIRST_ON_SEQUENCE:
			packet->first = field.value;
			break;
		case PF_PACKET_INTERNED_DATA:
			packet->interned = field.bytes;
			break;
		case PF_PACKET_DEFAULTS:
			packet->defaults = field.bytes;
			break;
		default:
			if (field.wire == TR_PB_BYTES) {
				packet->kind = field.number;
				packet->payload = field.bytes;
			}
		}
	}
}

struct tr_pb tr_pf_packet_get_thread(const struct tr_pf_packet *packet)
{
	if (packet->kind == PF_PACKET_TRACK_DESCRIPTOR)
		return tr_pb_get(packet->payload, PF_TRACK_THREAD).bytes;
	return packet->kind == PF_PACKET_THREAD_DESCRIPTOR ? packet->payload : (struct tr_pb){ 0 };
}

static void add_task(struct tr_pf_decoding *to, enum tr_kind kind, int32_t tid, int32_t pid,
		     struct tr_pb name)
{
	struct tr_task task = TR_TASK_INIT;

	task.tid = tid;
	task.pid = pid;
	task.name = tr_pb_str(name);
	if (tid > 0)
		tr_pf_add_derived(to, kind)->task = task;
}

static void decode_tree(struct tr_pf_decoding *to)
{
	struct tr_pb tree = to->item->bytes;
	struct tr_pb_field entry, parts[PF_TREE_THREAD_PID + 1], name;

	while (tr_pb_next(&tree, &entry)) {
		int32_t id;

		TR_PB_UNPACK(entry.bytes, parts);
		id = tr_pf_id_of(&parts[PF_TREE_THREAD_TID]);
		if (entry.number == PF_TREE_THREAD) {
			add_task(to, TR_EVENT_THREAD, id, tr_pf_id_of(&parts[PF_TREE_THREAD_PID]),
				 parts[PF_TREE_THREAD_NAME].bytes);
		} else if (entry.number == PF_TREE_PROCESS) {
			struct tr_task leader = TR_TASK_INIT;

			leader.tid = leader.pid = id;
			leader.parent_tid = tr_pf_id_of(&parts[PF_TREE_PROCESS_PPID]);
			if (id > 0)
				tr_pf_add_derived(to, TR_EVENT_THREAD)->task = leader;
			if (tr_pb_next_of(&entry.bytes, PF_TREE_PROCESS_CMDLINE, &name))
				add_task(to, TR_EVENT_PROCESS, id, id, name.bytes);
		}
	}
}

static void split_sample(struct tr_pf_splitting *from)
{
	struct tr_pb_field sample[PF_SAMPLE_PRODUCER_EVENT + 1];

	TR_PB_UNPACK(from->packet->payload, sample);
	if (!sample[PF_SAMPLE_LOST].value && !sample[PF_SAMPLE_SKIPPED].number &&
	    !sample[PF_SAMPLE_PRODUCER_EVENT].number)
		tr_pf_split_whole(from);
}

static void decode_sample(struct tr_pf_decoding *to)
{
	struct tr_event *event = tr_pf_add_event(to, TR_PF_SAMPLE);
	const struct tr_pf_scope *scope = to->item->scope;
	struct tr_pb_field parts[PF_SAMPLE_CALLSTACK + 1];

	TR_PB_UNPACK(to->item->bytes, parts);
	event->cpu = (int16_t)tr_valid_cpu((int64_t)parts[PF_SAMPLE_CPU].value);
	event->tid = tr_pf_id_of(&parts[PF_SAMPLE_TID]);
	event->pid = tr_pf_id_of(&parts[PF_SAMPLE_PID]);
	event->sample.period = scope->off_cpu ? 0 : scope->sample_period;
	event->sample.off_cpu = scope->off_cpu;
	event->raw = tr_pf_interned_get_stack(to->reader->interned, scope,
					      parts[PF_SAMPLE_CALLSTACK].value);
}

/* The names are our own, and each tells its unit. */
static const char *unit_of(const char *name)
{
	if (g_str_has_prefix(name, "mem"))
		return "bytes";
	return g_str_has_suffix(name, "_ns") ? "ns" : NULL;
}

static struct tr_event *add_counter(struct tr_pf_decoding *to, const char *name, double value)
{
	return tr_pf_add_counter(to, TR_PF_SYS_STATS, name, unit_of(name), value);
}

static const char *numbered_name(const struct tr_pf_decoding *to, const char *prefix,
				 uint64_t number)
{
	char name[48];

	g_snprintf(name, sizeof(name), "%s.%" PRIu64, prefix, number);
	return tr_trace_intern(to->reader->trace, tr_str_of(name));
}

static void add_named(struct tr_pf_decoding *to, const char *prefix, struct tr_pb name,
		      const char *unit, double value)
{
	tr_pf_add_counter(to, TR_PF_SYS_STATS, tr_pf_name_of(to->reader, prefix, name, ""), unit,
			  value);
}

/* Most of the lists in SysStats are of messages with a key and a value. */
static void decode_pair(struct tr_pf_decoding *to, const struct tr_pb_field *entry)
{
	static const char *const pressures[] = { "pressure.cpu.some_ns", "pressure.cpu.full_ns",
						 "pressure.io.some_ns",	 "pressure.io.full_ns",
						 "pressure.mem.some_ns", "pressure.mem.full_ns" };
	uint64_t key = tr_pb_get(entry->bytes, 1).value;
	double value = (double)tr_pb_get(entry->bytes, 2).value;

	if (entry->number == PF_SYS_MEMINFO)
		add_counter(to,
			    tr_pf_counter_name("meminfo", key) ?: numbered_name(to, "meminfo", key),
			    value * KIB);
	else if (entry->number == PF_SYS_VMSTAT)
		add_counter(to,
			    tr_pf_counter_name("vmstat", key) ?: numbered_name(to, "vmstat", key),
			    value);
	else if (entry->number == PF_SYS_IRQ)
		add_counter(to, numbered_name(to, "irq", key), value);
	else if (entry->number == PF_SYS_SOFTIRQ)
		add_counter(to, numbered_name(to, "softirq", key), value);
	else if (entry->number == PF_SYS_DEVFREQ)
		add_named(to, "devfreq.", tr_pb_get(entry->bytes, 1).bytes, "Hz", value);
	else if (entry->number == PF_SYS_THERMAL)
		add_named(to, "thermal.", tr_pb_get(entry->bytes, 3).bytes, "degC", value);
	else if (entry->number == PF_SYS_PRESSURE && key - 1 < G_N_ELEMENTS(pressures))
		add_counter(to, pressures[key - 1], value);
}

static void decode_cpu_times(struct tr_pf_decoding *to, struct tr_pb times)
{
	static const char *const names[] = {
		[2] = "cpu.times.user_ns", "cpu.times.user_nice_ns", "cpu.times.system_mode_ns",
		"cpu.times.idle_ns",	   "cpu.times.io_wait_ns",   "cpu.times.irq_ns",
		"cpu.times.softirq_ns",	   "cpu.times.steal_ns",
	};
	struct tr_pb_field parts[G_N_ELEMENTS(names)];

	TR_PB_UNPACK(times, parts);
	for (size_t i = 2; i < G_N_ELEMENTS(names); i++) {
		if (parts[i].number)
			add_counter(to, names[i], (double)parts[i].value)->counter.cpu =
				tr_valid_cpu((int64_t)parts[1].value);
	}
}

static bool survey_sys_stats(struct tr_pf_reader *reader, const struct tr_pf_splitting *from)
{
	struct tr_pb_field entry;

	for (struct tr_pb stats = from->packet->payload; tr_pb_next(&stats, &entry);) {
		if (entry.number > PF_SYS_CPUFREQ && entry.number != PF_SYS_PRESSURE &&
		    entry.number != PF_SYS_THERMAL)
			tr_pf_unread_add(from->unread, TR_PF_UNREAD_STATISTIC, entry.number, 1);
	}
	return true;
}

static void decode_sys_stats(struct tr_pf_decoding *to)
{
	struct tr_pb stats = to->item->bytes;
	struct tr_pb_numbers frequencies = { .message = stats, .number = PF_SYS_CPUFREQ };
	struct tr_pb_field entry;
	uint64_t khz;

	while (tr_pb_next(&stats, &entry)) {
		if (entry.number == PF_SYS_CPU)
			decode_cpu_times(to, entry.bytes);
		else if (entry.number == PF_SYS_FORKS)
			add_counter(to, "forks", (double)entry.value);
		else if (entry.number == PF_SYS_IRQ_TOTAL)
			add_counter(to, "irq.total", (double)entry.value);
		else if (entry.number == PF_SYS_SOFTIRQ_TOTAL)
			add_counter(to, "softirq.total", (double)entry.value);
		else
			decode_pair(to, &entry);
	}

	/* An offline CPU has 0. */
	for (int cpu = 0; cpu < TR_MAX_CPUS && tr_pb_numbers_next(&frequencies, &khz); cpu++) {
		struct tr_event *event = khz ? tr_pf_add_derived(to, TR_EVENT_FREQUENCY) : NULL;

		if (event) {
			event->power.value = (uint32_t)khz;
			event->power.cpu = cpu;
		}
	}
}

static void decode_process_stats(struct tr_pf_decoding *to)
{
	/* By field number. Memory is in KiB. */
	static const char *const names[] = {
		[2] = "mem.virt",      "mem.rss",
		"mem.rss.anon",	       "mem.rss.file",
		"mem.rss.shmem",       "mem.swap",
		"mem.locked",	       "mem.rss.watermark",
		"oom_score_adj",       [13] = "mem.chrome.private_footprint",
		"mem.chrome.peak_rss", [16] = "mem.smaps.rss",
		"mem.smaps.pss",       "mem.smaps.pss.anon",
		"mem.smaps.pss.file",  "mem.smaps.pss.shmem",
		"runtime.user_ns",     "runtime.kernel_ns",
		"mem.smaps.swap.pss",
	};
	struct tr_pb_field process, parts[G_N_ELEMENTS(names)];
	struct tr_pb stats = to->item->bytes;

	while (tr_pb_next_of(&stats, 1, &process)) {
		TR_PB_UNPACK(process.bytes, parts);
		for (size_t i = 2; i < G_N_ELEMENTS(names); i++) {
			double value = (double)(int64_t)parts[i].value;

			if (!parts[i].number || !names[i])
				continue;
			tr_pf_add_counter(to, TR_PF_PROCESS_STATS, names[i], unit_of(names[i]),
					  g_str_has_prefix(names[i], "mem") ? value * KIB : value)
				->counter.pid = tr_pf_id_of(&parts[1]);
		}
	}
}

static bool survey_tree(struct tr_pf_reader *reader, const struct tr_pf_splitting *from)
{
	struct tr_pb tree = from->packet->payload;
	struct tr_pb_field entry, name;

	while (tr_pb_next(&tree, &entry)) {
		void *tid = GINT_TO_POINTER((int32_t)tr_pb_get(entry.bytes, 1).value);
		bool thread = entry.number == PF_TREE_THREAD;
		const char *text;

		if (!tr_pb_next_of(&entry.bytes,
				   thread ? PF_TREE_THREAD_NAME : PF_TREE_PROCESS_CMDLINE, &name))
			continue;
		text = tr_trace_intern(reader->trace, tr_pb_str(name.bytes));
		if (!thread && *text == '/')
			text = strrchr(text, '/') + 1;
		if (*text && (thread || !g_hash_table_contains(reader->thread_names, tid)))
			g_hash_table_insert(reader->thread_names, tid, (void *)text);
	}
	return true;
}

const struct tr_pf_source tr_pf_process_tree = { .survey = survey_tree, .decode = decode_tree };
const struct tr_pf_source tr_pf_samples = { .split = split_sample, .decode = decode_sample };
const struct tr_pf_source tr_pf_sys_stats = { .survey = survey_sys_stats,
					      .decode = decode_sys_stats };
const struct tr_pf_source tr_pf_process_stats = { .decode = decode_process_stats };
