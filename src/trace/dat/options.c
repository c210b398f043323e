/* What the recorder noted beside the events: statistics, the system, and corrections to time. */
#include "trace/dat/dat.h"
#include "trace/ftrace/stats.h"

#include <inttypes.h>

enum {
	OPTION_DATE = 1,
	OPTION_CPU_STATS = 2,
	OPTION_TRACE_CLOCK = 4,
	OPTION_UNAME = 5,
	OPTION_OFFSET = 7,
	OPTION_CPU_COUNT = 8,
	OPTION_TIME_SHIFT = 12,
	OPTION_TSC_TO_NS = 14,
};

#define SHIFT_INTERPOLATE 1

static void replace(char **member, char *value)
{
	g_free(*member);
	*member = value;
}

/* Takes the name alone, or the kernel's list with the current one in brackets. */
void dat_set_clock_name(struct dat *dat, const char *text)
{
	const char *open = strchr(text, '[');
	const char *name = open ? open + 1 : text;
	size_t length = strcspn(name, "] \n");

	if (length && length < TR_NAME_BYTES)
		replace(&dat->info->clock, g_strndup(name, length));
}

bool dat_take_cpu_count(struct dat *dat, struct tr_input *in, GError **error)
{
	uint64_t offset = tr_input_get_offset(in);
	uint64_t count;

	if (!tr_input_take_uint(in, 4, &count, error))
		return false;
	if (count > TR_MAX_CPUS)
		return tr_infile_damaged(in->file, offset, error,
					 "it claims %" PRIu64 " CPUs, and the limit is %d", count,
					 TR_MAX_CPUS);

	dat->cpus = MAX(dat->cpus, count);
	return true;
}

/* "Linux HOST RELEASE MACHINE". */
static void parse_uname(struct dat *dat, char *text)
{
	g_auto(GStrv) words = g_strsplit(g_strstrip(text), " ", 32);
	unsigned int count = g_strv_length(words);

	if (count < 4)
		return;

	replace(&dat->info->hostname, g_strdup(words[1]));
	replace(&dat->info->kernel, g_strdup(words[2]));
	replace(&dat->info->arch, g_strdup(words[count - 1]));
}

/* -1 if the line is missing. Capped so that sums cannot overflow. */
static int64_t get_statistic(const char *text, const char *label)
{
	const char *value = ftrace_stats_find(text, label);

	return value ? (int64_t)MIN(g_ascii_strtoull(value, NULL, 10), 1ull << 48) : -1;
}

/* Seconds to six decimals, or ticks. Rounded down, in either case. */
static uint64_t get_oldest_ts(const char *text)
{
	const char *line = ftrace_stats_find(text, "oldest event ts:");
	uint64_t whole, micros;
	char *end;

	if (!line)
		return 0;

	whole = g_ascii_strtoull(line, &end, 10);
	if (*end != '.')
		return whole;

	micros = whole * 1000000 + g_ascii_strtoull(end + 1, NULL, 10);
	return micros ? (micros - 1) * 1000 : 0;
}

/* An instance's statistics follow an option that holds only "Buffer: NAME". */
static void parse_stats(struct dat *dat, char *text)
{
	int64_t cpu = get_statistic(text, "CPU:");
	struct dat_stats stats = {
		.buffer = dat->stats_buffer,
		.cpu = (int)MIN(cpu, TR_MAX_CPUS),
		.entries = MAX(get_statistic(text, "entries:"), 0),
		.overrun = get_statistic(text, "overrun:"),
		.commit_overrun = MAX(get_statistic(text, "commit overrun:"), 0),
		.dropped = MAX(get_statistic(text, "dropped events:"), 0),
		.read = MAX(get_statistic(text, "read events:"), 0),
		.oldest_ts = get_oldest_ts(text),
	};

	if (g_str_has_prefix(g_strstrip(text), "Buffer: "))
		dat->stats_buffer =
			g_string_chunk_insert_const(dat->strings, text + strlen("Buffer: "));
	else if (cpu >= 0 && cpu < TR_MAX_CPUS && stats.overrun >= 0 &&
		 dat->stats->len < DAT_MAX_SOURCES)
		g_array_append_val(dat->stats, stats);
}

static void add_offset(struct dat_clock *clock, const char *text, uint64_t unit_ns)
{
	uint64_t offset = (uint64_t)g_ascii_strtoll(text, NULL, 0) * unit_ns;

	clock->host.offset_ns = (int64_t)((uint64_t)clock->host.offset_ns + offset);
	clock->corrected = true;
}

static bool read_tsc(struct dat_clock *clock, struct tr_input *in, GError **error)
{
	uint64_t mult, shift;

	if (!tr_input_take_uint(in, 4, &mult, error) || !tr_input_take_uint(in, 4, &shift, error))
		return false;
	if (shift > 32)
		return tr_infile_damaged(in->file, in->origin, error,
					 "the clock's scale is impossible");

	clock->host.scale = (struct tr_clock_scale){ mult, shift };
	clock->corrected = true;
	return true;
}

/* The samples are stored as one array for each member: times, offsets and scales. */
static bool read_snapshots(struct tr_input *in, struct tr_clock *guest, GError **error)
{
	struct tr_input times, offsets, scales;
	uint64_t count;

	if (!tr_input_take_uint(in, 4, &count, error))
		return false;

	times = offsets = scales = *in;
	if (!tr_input_skip(in, count * 24, error) || !tr_input_skip(&offsets, count * 8, error) ||
	    !tr_input_skip(&scales, count * 16, error))
		return false;

	for (uint64_t i = 0; i < count; i++) {
		struct tr_clock_snapshot snapshot = { 0 };
		uint64_t offset;

		if (!tr_input_take_uint(&times, 8, &snapshot.reading, error) ||
		    !tr_input_take_uint(&offsets, 8, &offset, error) ||
		    !tr_input_take_uint(&scales, 8, &snapshot.scale.mult, error))
			return false;
		snapshot.offset_ns = (int64_t)offset;
		/* trace-cmd does not scale by a lone sample. */
		if (count == 1)
			snapshot.scale.mult = 0;
		tr_clock_add_snapshot(guest, snapshot);
	}
	return true;
}

static bool read_fractions(struct tr_input *in, GArray *snapshots, GError **error)
{
	for (size_t i = 0; i < snapshots->len; i++) {
		uint64_t bits;

		if (!tr_input_take_uint(in, 8, &bits, error))
			return false;
		g_array_index(snapshots, struct tr_clock_snapshot, i).scale.shift = bits & 63;
	}
	return true;
}

static bool read_time_shift(struct dat_clock *clock, struct tr_input *in, GError **error)
{
	struct tr_clock *guests;
	uint64_t flags, cpus;

	if (!tr_input_skip(in, 8, error) || !tr_input_take_uint(in, 4, &flags, error) ||
	    !tr_input_take_uint(in, 4, &cpus, error))
		return false;
	if (cpus > TR_MAX_CPUS)
		return tr_infile_damaged(in->file, in->origin, error,
					 "too many CPUs in the time shift");

	g_array_set_size(clock->guests, 0);
	guests = (void *)g_array_set_size(clock->guests, cpus)->data;
	for (uint64_t cpu = 0; cpu < cpus; cpu++) {
		if (!read_snapshots(in, &guests[cpu], error))
			return false;
	}

	for (uint64_t cpu = 0; cpu < cpus; cpu++) {
		GArray *snapshots = guests[cpu].snapshots;

		if (!snapshots)
			continue;
		/* Older writers leave the fractions out. */
		if (in->position < in->size && !read_fractions(in, snapshots, error))
			return false;
		tr_clock_sort(&guests[cpu]);
		guests[cpu].drifts = flags & SHIFT_INTERPOLATE;
		/* For trace-cmd, the last sample only ends the stretch of the one before. */
		if (!guests[cpu].drifts && snapshots->len > 1)
			g_array_set_size(snapshots, snapshots->len - 1);
	}
	clock->corrected = true;
	return true;
}

bool dat_read_option(struct dat *dat, unsigned int id, struct tr_input *in, GError **error)
{
	char *text = (char *)in->memory;

	switch (id) {
	case OPTION_DATE:
		add_offset(&dat->clock, text, 1000);
		dat->info->has_wall_offset = true;
		return true;
	case OPTION_OFFSET:
		add_offset(&dat->clock, text, 1);
		return true;
	case OPTION_CPU_STATS:
		parse_stats(dat, text);
		return true;
	case OPTION_TRACE_CLOCK:
		dat_set_clock_name(dat, text);
		return true;
	case OPTION_UNAME:
		parse_uname(dat, text);
		return true;
	case OPTION_CPU_COUNT:
		if (in->size == sizeof(uint32_t) && !dat_is_tgids(text, in->size))
			return dat_take_cpu_count(dat, in, error);
		dat_take_option_8(dat, text, in->size);
		return true;
	case OPTION_TIME_SHIFT:
		return read_time_shift(&dat->clock, in, error);
	case OPTION_TSC_TO_NS:
		return read_tsc(&dat->clock, in, error);
	default:
		return true;
	}
}
