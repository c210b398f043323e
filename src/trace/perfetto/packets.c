/* The packets that are not ftrace's: samples, process lists, system and process statistics. */
#include "trace/perfetto/reader.h"

#include <inttypes.h>

#define KIB 1024.0

struct decoding {
	const struct tr_pf_reader *reader;
	uint64_t ts_ns;
	GArray *events;
};

void tr_pf_packet_parse(struct tr_pb bytes, struct tr_pf_packet *packet)
{
	struct tr_pb_field field;

	*packet = (struct tr_pf_packet){ 0 };
	while (tr_pb_next(&bytes, &field)) {
		switch (field.number) {
		case PF_PACKET_TIMESTAMP:
			packet->timestamp = field.value;
			break;
		case PF_PACKET_SEQUENCE_ID:
			packet->sequence = (uint32_t)field.value;
			break;
		case PF_PACKET_SEQUENCE_FLAGS:
			packet->flags = (uint32_t)field.value;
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

bool tr_pf_packet_has_events(const struct tr_pf_packet *packet)
{
	struct tr_pb_field sample[PF_SAMPLE_PRODUCER_EVENT + 1];

	if (packet->kind == PF_PACKET_GPU_COUNTERS)
		return tr_pb_get(packet->payload, PF_GPU_COUNTER).number;
	if (packet->kind != PF_PACKET_PERF_SAMPLE)
		return packet->kind == PF_PACKET_PROCESS_TREE ||
		       packet->kind == PF_PACKET_SYS_STATS ||
		       packet->kind == PF_PACKET_PROCESS_STATS;
	TR_PB_UNPACK(packet->payload, sample);
	return !sample[PF_SAMPLE_LOST].value && !sample[PF_SAMPLE_SKIPPED].number &&
	       !sample[PF_SAMPLE_PRODUCER_EVENT].number;
}

static struct tr_event *add_event(struct decoding *to, enum tr_kind kind)
{
	struct tr_event *event;

	g_array_set_size(to->events, to->events->len + 1);
	event = &g_array_index(to->events, struct tr_event, to->events->len - 1);
	tr_event_init_derived(event, kind, to->ts_ns, TR_NO_CPU);
	return event;
}

static int32_t id_of(const struct tr_pb_field *field)
{
	return field->number && field->value <= INT32_MAX ? (int32_t)field->value : TR_NO_TID;
}

static int32_t cpu_of(uint64_t value)
{
	return value < TR_MAX_CPUS ? (int32_t)value : TR_NO_CPU;
}

static void add_task(struct decoding *to, enum tr_kind kind, int32_t tid, int32_t pid,
		     struct tr_pb name)
{
	struct tr_task task = TR_TASK_INIT;

	task.tid = tid;
	task.pid = pid;
	task.name = tr_pb_str(name);
	if (tid > 0)
		add_event(to, kind)->task = task;
}

static void decode_tree(struct decoding *to, struct tr_pb tree)
{
	struct tr_pb_field entry, parts[PF_TREE_THREAD_PID + 1], name;

	while (tr_pb_next(&tree, &entry)) {
		int32_t id;

		TR_PB_UNPACK(entry.bytes, parts);
		id = id_of(&parts[PF_TREE_THREAD_TID]);
		if (entry.number == PF_TREE_THREAD) {
			add_task(to, TR_EVENT_THREAD, id, id_of(&parts[PF_TREE_THREAD_PID]),
				 parts[PF_TREE_THREAD_NAME].bytes);
		} else if (entry.number == PF_TREE_PROCESS) {
			struct tr_task leader = TR_TASK_INIT;

			leader.tid = leader.pid = id;
			leader.parent_tid = id_of(&parts[PF_TREE_PROCESS_PPID]);
			if (id > 0)
				add_event(to, TR_EVENT_THREAD)->task = leader;
			if (tr_pb_next_of(&entry.bytes, PF_TREE_PROCESS_CMDLINE, &name))
				add_task(to, TR_EVENT_PROCESS, id, id, name.bytes);
		}
	}
}

static void decode_sample(struct decoding *to, struct tr_pb sample, const struct tr_pf_scope *scope)
{
	struct tr_event *event = add_event(to, TR_EVENT_SAMPLE);
	struct tr_pb_field parts[PF_SAMPLE_CALLSTACK + 1];

	TR_PB_UNPACK(sample, parts);
	event->type = to->reader->sample_type;
	event->cpu = (int16_t)cpu_of(parts[PF_SAMPLE_CPU].value);
	event->tid = id_of(&parts[PF_SAMPLE_TID]);
	event->pid = id_of(&parts[PF_SAMPLE_PID]);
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

static struct tr_event *add_counter(struct decoding *to, const char *name, double value)
{
	struct tr_event *event = add_event(to, TR_EVENT_COUNTER);

	event->type = to->reader->sys_stats_type;
	event->counter.name = name;
	event->counter.unit = unit_of(name);
	event->counter.value = value;
	event->counter.pid = TR_NO_TID;
	event->counter.cpu = TR_NO_CPU;
	return event;
}

static const char *numbered_name(const struct decoding *to, const char *prefix, uint64_t number)
{
	char name[48];

	g_snprintf(name, sizeof(name), "%s.%" PRIu64, prefix, number);
	return tr_trace_intern(to->reader->trace, tr_str_of(name));
}

/* Most of the lists in SysStats are of messages with a key and a value. */
static void decode_pair(struct decoding *to, const struct tr_pb_field *entry)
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
	else if (entry->number == PF_SYS_PRESSURE && key - 1 < G_N_ELEMENTS(pressures))
		add_counter(to, pressures[key - 1], value);
}

static void decode_cpu_times(struct decoding *to, struct tr_pb times)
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
				cpu_of(parts[1].value);
	}
}

static void decode_sys_stats(struct decoding *to, struct tr_pb stats)
{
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
		struct tr_event *event = khz ? add_event(to, TR_EVENT_FREQUENCY) : NULL;

		if (event) {
			event->power.value = (uint32_t)khz;
			event->power.cpu = cpu;
		}
	}
}

static void decode_process_stats(struct decoding *to, struct tr_pb stats)
{
	/* By field number; all but the last are in KiB. */
	static const char *const names[] = {
		[2] = "mem.virt", "mem.rss",	       "mem.rss.anon",
		"mem.rss.file",	  "mem.rss.shmem",     "mem.swap",
		"mem.locked",	  "mem.rss.watermark", "oom_score_adj",
	};
	struct tr_pb_field process, parts[G_N_ELEMENTS(names)];

	while (tr_pb_next_of(&stats, 1, &process)) {
		TR_PB_UNPACK(process.bytes, parts);
		for (size_t i = 2; i < G_N_ELEMENTS(names); i++) {
			double scale = i + 1 < G_N_ELEMENTS(names) ? KIB : 1;
			struct tr_event *event;

			if (!parts[i].number)
				continue;
			event = add_counter(to, names[i], (double)(int64_t)parts[i].value * scale);
			event->type = to->reader->process_stats_type;
			event->counter.pid = id_of(&parts[1]);
		}
	}
}

void tr_pf_packet_decode(const struct tr_pf_reader *reader, const struct tr_pf_packet *packet,
			 const struct tr_pf_scope *scope, uint64_t ts_ns, GArray *events)
{
	struct decoding to = { reader, ts_ns, events };

	if (packet->kind == PF_PACKET_PROCESS_TREE)
		decode_tree(&to, packet->payload);
	else if (packet->kind == PF_PACKET_PERF_SAMPLE && reader->sample_type)
		decode_sample(&to, packet->payload, scope);
	else if (packet->kind == PF_PACKET_SYS_STATS && reader->sys_stats_type)
		decode_sys_stats(&to, packet->payload);
	else if (packet->kind == PF_PACKET_PROCESS_STATS && reader->process_stats_type)
		decode_process_stats(&to, packet->payload);
	else if (packet->kind == PF_PACKET_GPU_COUNTERS && reader->gpu_counter_type)
		tr_pf_gpu_counters_decode(reader, packet->payload, ts_ns, events);
}
