/* What a trace lacks. Perfetto records loss in a dozen places, and a silent source in none. */
#include "trace/perfetto/reader.h"

#include "base/text.h"
#include "base/units.h"
#include "trace/perfetto/sources.h"

#define MAX_SOURCES 256
#define MAX_WARNINGS 64
#define SERVICE_SEQUENCE 1
#define FLUSH_FAILED 2
#define HARMLESS_PARSE_ERROR 12 /* a page that is only padding */
#define ANY_BUFFER UINT64_MAX

static const struct {
	uint32_t number;
	const char *cause;
} kernel_counters[] = { { PF_CPU_STATS_OVERRUN, "overrun" },
			{ PF_CPU_STATS_COMMIT_OVERRUN, "commit_overrun" },
			{ PF_CPU_STATS_DROPPED, "dropped" } };

#define N_COUNTERS G_N_ELEMENTS(kernel_counters)

/* The sources whose packets can be told from others'. */
static const struct {
	const char *name;
	uint32_t kinds[2];
} known_sources[] = {
	{ TR_PF_FTRACE_SOURCE, { PF_PACKET_FTRACE_EVENTS, PF_PACKET_FTRACE_STATS } },
	{ "linux.process_stats", { PF_PACKET_PROCESS_TREE, PF_PACKET_PROCESS_STATS } },
	{ "linux.sys_stats", { PF_PACKET_SYS_STATS } },
	{ "linux.system_info", { PF_PACKET_CPU_INFO } },
	{ "linux.perf", { PF_PACKET_PERF_SAMPLE } },
	{ "track_event", { PF_PACKET_TRACK_EVENT } },
	{ "android.log", { PF_PACKET_ANDROID_LOG } },
};

#define N_KNOWN G_N_ELEMENTS(known_sources)

struct cpu {
	bool has_events, has_start, has_end, flagged;
	const char *open_gap; /* the cause of a gap that the next event ends */
	uint64_t first, last; /* on ftrace's clock */
	uint64_t start[N_COUNTERS], end[N_COUNTERS];
	uint64_t samples_lost, samples_skipped;
	uint32_t drops_seen;
};

enum sequence_flag { SEEN = 1, FTRACE = 2, LOST_START = 4 };

struct tr_pf_audit {
	struct cpu cpus[TR_MAX_CPUS];
	GArray *gaps;	       /* struct tr_pf_gap, on ftrace's clock */
	GHashTable *sequences; /* id: enum sequence_flag */
	GPtrArray *sources, *warnings;
	GBytes *stats;		     /* the last TraceStats */
	bool delivered[N_KNOWN + 1]; /* the last stands for all others */
	uint64_t ftrace_buffer;
	uint32_t ftrace_drops;
	bool keeps_stale, packets_dropped, marks_first, lost_a_start, ftrace_lost_start;
	bool parse_errors, sampler_stopped;
};

struct tr_pf_audit *tr_pf_audit_new(void)
{
	struct tr_pf_audit *audit = g_new0(struct tr_pf_audit, 1);

	audit->gaps = g_array_new(false, false, sizeof(struct tr_pf_gap));
	audit->sequences = g_hash_table_new(NULL, NULL);
	audit->sources = g_ptr_array_new_with_free_func(g_free);
	audit->warnings = g_ptr_array_new_with_free_func(g_free);
	audit->ftrace_buffer = ANY_BUFFER;
	return audit;
}

void tr_pf_audit_free(struct tr_pf_audit *audit)
{
	g_array_unref(audit->gaps);
	g_hash_table_unref(audit->sequences);
	g_ptr_array_unref(audit->sources);
	g_ptr_array_unref(audit->warnings);
	g_clear_pointer(&audit->stats, g_bytes_unref);
	g_free(audit);
}

bool tr_pf_audit_keeps_stale(const struct tr_pf_audit *audit)
{
	return audit->keeps_stale;
}

static void add_once(GPtrArray *list, size_t limit, const char *prefix, struct tr_pb text)
{
	g_autoptr(GString) entry = g_string_new(prefix);

	if (!tr_pb_size(text) || list->len >= limit)
		return;
	tr_text_append_printable(entry, (const char *)text.at, MIN(tr_pb_size(text), 300));
	if (!tr_strings_contain(list, entry->str))
		g_ptr_array_add(list, g_strdup(entry->str));
}

static void read_config(struct tr_pf_audit *audit, struct tr_pb config)
{
	struct tr_pb_field field;

	while (tr_pb_next_of(&config, PF_CONFIG_SOURCE, &field)) {
		struct tr_pb source = tr_pb_get(field.bytes, PF_SOURCE_CONFIG).bytes;
		struct tr_pb name = tr_pb_get(source, PF_SOURCE_NAME).bytes;
		struct tr_pb ftrace = tr_pb_get(source, PF_SOURCE_FTRACE).bytes;

		add_once(audit->sources, MAX_SOURCES, "", name);
		if (tr_pb_size(name) != strlen(TR_PF_FTRACE_SOURCE) ||
		    memcmp(name.at, TR_PF_FTRACE_SOURCE, tr_pb_size(name)) != 0)
			continue;
		if (!tr_pb_get(source, PF_SOURCE_BUFFER_NAME).number)
			audit->ftrace_buffer = tr_pb_get(source, PF_SOURCE_BUFFER).value;
		audit->keeps_stale |=
			tr_pb_get(ftrace, PF_FTRACE_CONFIG_PRESERVE_BUFFER).value != 0;
	}
}

static void read_cpu_stats(struct tr_pf_audit *audit, struct tr_pb pb, bool start)
{
	struct tr_pb_field stats[PF_CPU_STATS_DROPPED + 1];
	struct cpu *cpu;

	TR_PB_UNPACK(pb, stats);
	if (stats[PF_CPU_STATS_CPU].value >= TR_MAX_CPUS)
		return;
	cpu = &audit->cpus[stats[PF_CPU_STATS_CPU].value];
	if (start && cpu->has_start)
		return;
	for (size_t i = 0; i < N_COUNTERS; i++)
		(start ? cpu->start : cpu->end)[i] = stats[kernel_counters[i].number].value;
	*(start ? &cpu->has_start : &cpu->has_end) = true;
}

static void read_ftrace_stats(struct tr_pf_audit *audit, struct tr_pb stats)
{
	static const char *const complaints[PF_FTRACE_STATS_EXCLUSIVE_ERROR + 1] = {
		[PF_FTRACE_STATS_ATRACE_ERRORS] = "atrace failed: ",
		[PF_FTRACE_STATS_UNKNOWN_EVENTS] = "an event was asked for that the kernel lacks: ",
		[PF_FTRACE_STATS_FAILED_EVENTS] = "an event could not be enabled: ",
		[PF_FTRACE_STATS_EXCLUSIVE_ERROR] = "ftrace could not be set up: ",
	};
	struct tr_pb_numbers errors = { .message = stats, .number = PF_FTRACE_STATS_PARSE_ERRORS };
	bool start = tr_pb_get(stats, PF_FTRACE_STATS_PHASE).value == PF_PHASE_START;
	struct tr_pb_field field;
	uint64_t code;

	while (tr_pb_next(&stats, &field)) {
		if (field.number == PF_FTRACE_STATS_CPU)
			read_cpu_stats(audit, field.bytes, start);
		else if (field.number < G_N_ELEMENTS(complaints) && complaints[field.number])
			add_once(audit->warnings, MAX_WARNINGS, complaints[field.number],
				 field.bytes);
	}
	while (tr_pb_numbers_next(&errors, &code))
		audit->parse_errors |= code != HARMLESS_PARSE_ERROR;
}

static void read_sample(struct tr_pf_audit *audit, struct tr_pb pb)
{
	struct tr_pb_field sample[PF_SAMPLE_PRODUCER_EVENT + 1];
	struct cpu *cpu;

	TR_PB_UNPACK(pb, sample);
	cpu = &audit->cpus[MIN(sample[PF_SAMPLE_CPU].value, TR_MAX_CPUS - 1)];
	cpu->samples_lost += MIN(sample[PF_SAMPLE_LOST].value, UINT32_MAX);
	cpu->samples_skipped += sample[PF_SAMPLE_SKIPPED].number != 0;
	audit->sampler_stopped |= sample[PF_SAMPLE_PRODUCER_EVENT].number != 0;
}

/* A clean trace also says "dropped before" on each sequence's first packet. */
static void follow_sequence(struct tr_pf_audit *audit, const struct tr_pf_packet *packet)
{
	void *key = GUINT_TO_POINTER(packet->sequence);
	unsigned int before = GPOINTER_TO_UINT(g_hash_table_lookup(audit->sequences, key));
	unsigned int flags = before | SEEN;

	if (packet->kind == PF_PACKET_FTRACE_EVENTS || packet->kind == PF_PACKET_FTRACE_STATS)
		flags |= FTRACE;
	if (packet->dropped_before && !before && !packet->first) {
		flags |= LOST_START;
		audit->lost_a_start = true;
	} else if (packet->dropped_before && before) {
		audit->packets_dropped = true;
		audit->ftrace_drops += (flags & FTRACE) != 0;
	}
	audit->ftrace_lost_start |= (flags & FTRACE) && (flags & LOST_START);
	audit->marks_first |= packet->first;
	if (flags != before)
		g_hash_table_insert(audit->sequences, key, GUINT_TO_POINTER(flags));
}

static void note_delivery(struct tr_pf_audit *audit, const struct tr_pf_packet *packet)
{
	size_t i = 0;

	if (!packet->kind)
		return;
	while (i < N_KNOWN && known_sources[i].kinds[0] != packet->kind &&
	       known_sources[i].kinds[1] != packet->kind)
		i++;
	audit->delivered[i] |= i < N_KNOWN || (packet->sequence > SERVICE_SEQUENCE &&
					       packet->kind != PF_PACKET_CLOCK_SNAPSHOT);
}

void tr_pf_audit_packet(struct tr_pf_audit *audit, const struct tr_pf_packet *packet)
{
	follow_sequence(audit, packet);
	note_delivery(audit, packet);
	if (packet->kind == PF_PACKET_TRACE_CONFIG) {
		read_config(audit, packet->payload);
	} else if (packet->kind == PF_PACKET_FTRACE_STATS) {
		read_ftrace_stats(audit, packet->payload);
	} else if (packet->kind == PF_PACKET_PERF_SAMPLE) {
		read_sample(audit, packet->payload);
	} else if (packet->kind == PF_PACKET_TRACE_STATS) {
		g_clear_pointer(&audit->stats, g_bytes_unref);
		audit->stats = g_bytes_new(packet->payload.at, tr_pb_size(packet->payload));
	}
}

static void add_gap(GArray *gaps, int cpu, const char *cause, uint64_t start, uint64_t end,
		    bool leading)
{
	struct tr_pf_gap gap = { MIN(start, end), end, cause, cpu, leading };

	g_array_append_val(gaps, gap);
}

void tr_pf_audit_bundle(struct tr_pf_audit *audit, const struct tr_pb_field *bundle, uint64_t first,
			uint64_t last)
{
	int number = (int)bundle[PF_BUNDLE_CPU].value;
	struct cpu *cpu = &audit->cpus[number];
	bool continuous =
		cpu->has_events && bundle[PF_BUNDLE_PREVIOUS_END_TIMESTAMP].value == cpu->last;

	if (bundle[PF_BUNDLE_LOST_EVENTS].value) {
		cpu->open_gap = "overrun";
		cpu->flagged = true;
	} else if (cpu->drops_seen != audit->ftrace_drops && !continuous) {
		cpu->open_gap = "packets_dropped";
	}
	cpu->drops_seen = audit->ftrace_drops;

	if (first != TR_PF_NO_TIME) {
		if (cpu->open_gap)
			add_gap(audit->gaps, number, cpu->open_gap, cpu->last, first,
				!cpu->has_events);
		if (!cpu->has_events)
			cpu->first = cpu->open_gap ? TR_PF_NO_TIME : first;
		cpu->open_gap = NULL;
		cpu->has_events = true;
		cpu->last = last;
	}

	/* The rest of the page that could not be parsed is missing. */
	if (bundle[PF_BUNDLE_ERROR].number &&
	    tr_pb_get(bundle[PF_BUNDLE_ERROR].bytes, 2).value != HARMLESS_PARSE_ERROR) {
		audit->parse_errors = true;
		cpu->open_gap = "damaged";
	}
}

/* What the service's own statistics say of the buffer that ftrace wrote to. */
struct ftrace_buffer {
	bool wrapped, filled;
};

static void add_if(struct tr_loss *loss, const char *cause, bool happened)
{
	if (happened)
		tr_loss_add(loss, cause, TR_LOSS_UNKNOWN, TR_LOSS_UNKNOWN);
}

static struct ftrace_buffer judge_service(struct tr_pf_audit *audit, struct tr_trace *trace,
					  struct tr_loss *loss)
{
	struct tr_pb all =
		tr_pb_of(g_bytes_get_data(audit->stats, NULL), g_bytes_get_size(audit->stats));
	struct tr_pb_field stats[PF_STATS_FINAL_FLUSH + 1], field;
	struct tr_pb_field buffer[PF_BUFFER_STATS_PACKET_LOSS + 1];
	bool wrapped = false, filled = false, damaged = false;
	struct ftrace_buffer ftrace = { 0 };
	uint64_t overwritten = 0;

	TR_PB_UNPACK(all, stats);
	for (uint64_t index = 0; tr_pb_next_of(&all, PF_STATS_BUFFER, &field); index++) {
		bool ours = audit->ftrace_buffer == ANY_BUFFER || audit->ftrace_buffer == index;

		TR_PB_UNPACK(field.bytes, buffer);
		overwritten += buffer[PF_BUFFER_STATS_BYTES_OVERWRITTEN].value;
		wrapped |= buffer[PF_BUFFER_STATS_CHUNKS_OVERWRITTEN].value != 0;
		filled |= buffer[PF_BUFFER_STATS_CHUNKS_DISCARDED].value != 0;
		damaged |= buffer[PF_BUFFER_STATS_PATCHES_FAILED].value ||
			   buffer[PF_BUFFER_STATS_ABI_VIOLATIONS].value;
		audit->packets_dropped |= buffer[PF_BUFFER_STATS_PACKET_LOSS].value != 0;
		ftrace.wrapped |= ours && buffer[PF_BUFFER_STATS_CHUNKS_OVERWRITTEN].value;
		ftrace.filled |= ours && buffer[PF_BUFFER_STATS_CHUNKS_DISCARDED].value;
	}

	add_if(loss, "overwritten", wrapped);
	add_if(loss, "buffer_full", filled);
	add_if(loss, "damaged_chunks", damaged || stats[PF_STATS_INVALID_PACKETS].value);
	add_if(loss, "flush_failed",
	       stats[PF_STATS_FLUSHES_FAILED].value ||
		       stats[PF_STATS_FINAL_FLUSH].value == FLUSH_FAILED);
	/* These two count for the service's whole life, so they may be another session's. */
	if (stats[PF_STATS_CHUNKS_DISCARDED].value || stats[PF_STATS_PATCHES_DISCARDED].value) {
		tr_trace_warn(
			trace,
			"the tracing service has rejected data since it started, perhaps in an earlier recording");
		loss->known = false;
	}
	if (wrapped)
		tr_trace_warn(
			trace,
			"Perfetto's ring buffer wrapped, and the first %s are gone; raise its size_kb",
			tr_size_text(overwritten).s);
	if (filled)
		tr_trace_warn(
			trace,
			"Perfetto's buffer filled up, and the end is gone; raise its size_kb");
	return ftrace;
}

static void judge_cpus(const struct tr_pf_audit *audit, struct tr_loss *loss)
{
	for (int number = 0; number < TR_MAX_CPUS; number++) {
		const struct cpu *cpu = &audit->cpus[number];
		bool has_stats = cpu->has_start && cpu->has_end, counted = false;

		for (size_t i = 0; has_stats && i < N_COUNTERS; i++) {
			if (cpu->end[i] <= cpu->start[i])
				continue;
			tr_loss_add(loss, kernel_counters[i].cause, number,
				    (int64_t)MIN(cpu->end[i] - cpu->start[i], INT64_MAX));
			counted = true;
		}
		if (cpu->flagged && !counted)
			tr_loss_add(loss, "overrun", number, TR_LOSS_UNKNOWN);
		if (!has_stats && (cpu->has_events || cpu->has_start))
			loss->known = false;
		tr_loss_add(loss, "samples_lost", number, (int64_t)cpu->samples_lost);
		tr_loss_add(loss, "samples_skipped", number, (int64_t)cpu->samples_skipped);
	}
}

static void judge_sources(const struct tr_pf_audit *audit, struct tr_pf_reader *reader,
			  struct tr_loss *loss)
{
	for (size_t i = 0; i < audit->sources->len; i++) {
		const char *name = g_ptr_array_index(audit->sources, i);
		size_t known = 0;

		while (known < N_KNOWN && !g_str_equal(known_sources[known].name, name))
			known++;
		if (audit->delivered[known])
			continue;
		tr_trace_warn(reader->trace, TR_PF_SILENT_SOURCE "%s%s", name,
			      known ? "" : "; traced_probes was not running, or did not answer");
		if (!known)
			loss->known = false;
	}
}

static int by_start(const void *one, const void *other)
{
	const struct tr_pf_gap *a = one, *b = other;

	if (a->start_ns == b->start_ns)
		return b->leading - a->leading;
	return a->start_ns > b->start_ns ? 1 : -1;
}

static uint64_t place(const struct tr_pf_reader *reader, uint64_t reading)
{
	return MAX(tr_pf_convert_ftrace(reader, reading), reader->start_ns);
}

static void place_gaps(const struct tr_pf_audit *audit, struct tr_pf_reader *reader,
		       struct ftrace_buffer buffer, uint64_t end_ns)
{
	for (size_t i = 0; i < audit->gaps->len; i++) {
		const struct tr_pf_gap *gap = &g_array_index(audit->gaps, struct tr_pf_gap, i);

		add_gap(reader->gaps, gap->cpu, gap->cause,
			gap->leading ? reader->start_ns : place(reader, gap->start_ns),
			place(reader, gap->end_ns), gap->leading);
	}

	for (int number = 0; number < TR_MAX_CPUS; number++) {
		const struct cpu *cpu = &audit->cpus[number];
		const char *tail = buffer.filled ? "buffer_full" : cpu->open_gap;

		if (!cpu->has_events)
			continue;
		if (!tail && cpu->drops_seen != audit->ftrace_drops)
			tail = "packets_dropped";
		if (buffer.wrapped && audit->ftrace_lost_start && cpu->first != TR_PF_NO_TIME)
			add_gap(reader->gaps, number, "overwritten", reader->start_ns,
				place(reader, cpu->first), true);
		if (tail)
			add_gap(reader->gaps, number, tail, place(reader, cpu->last), end_ns,
				false);
	}
	g_array_sort(reader->gaps, by_start);
}

void tr_pf_audit_finish(struct tr_pf_audit *audit, struct tr_pf_reader *reader, uint64_t end_ns,
			struct tr_loss *loss)
{
	/* Producers before v29 never mark a first packet, so then only the statistics tell. */
	struct ftrace_buffer buffer = { .wrapped = audit->lost_a_start && audit->marks_first };

	loss->known = audit->stats != NULL;
	judge_cpus(audit, loss);
	if (audit->stats)
		buffer = judge_service(audit, reader->trace, loss);
	else
		add_if(loss, "overwritten", buffer.wrapped);
	add_if(loss, "packets_dropped", audit->packets_dropped);
	add_if(loss, "damaged", audit->parse_errors);
	add_if(loss, "sampler_stopped", audit->sampler_stopped);
	judge_sources(audit, reader, loss);
	loss->lower_bound |= !loss->known && tr_loss_count_details(loss);

	for (size_t i = 0; i < audit->warnings->len; i++)
		tr_trace_warn(reader->trace, "%s", (char *)g_ptr_array_index(audit->warnings, i));
	place_gaps(audit, reader, buffer, end_ns);
}
