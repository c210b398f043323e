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

	clock->offset_ns = (int64_t)((uint64_t)clock->offset_ns + offset);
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

	clock->tsc_mult = mult;
	clock->tsc_shift = shift;
	clock->corrected = true;
	return true;
}

/* The samples are stored as one array for each member. */
static bool take_column(struct tr_input *in, GArray *shifts, size_t member, GError **error)
{
	for (size_t i = 0; i < shifts->len; i++) {
		char *sample = (char *)&g_array_index(shifts, struct dat_shift, i);
		uint64_t value;

		if (!tr_input_take_uint(in, 8, &value, error))
			return false;
		memcpy(sample + member, &value, sizeof(value));
	}
	return true;
}

static bool read_cpu_shifts(struct tr_input *in, GArray *shifts, GError **error)
{
	struct tr_input ahead;
	uint64_t count;

	if (!tr_input_take_uint(in, 4, &count, error))
		return false;

	ahead = *in;
	if (!tr_input_skip(&ahead, count * 24, error))
		return false;

	g_array_set_size(shifts, count);
	return take_column(in, shifts, offsetof(struct dat_shift, time), error) &&
	       take_column(in, shifts, offsetof(struct dat_shift, offset), error) &&
	       take_column(in, shifts, offsetof(struct dat_shift, scaling), error);
}

static int compare_shifts(const void *a, const void *b)
{
	const struct dat_shift *left = a, *right = b;

	return (left->time > right->time) - (left->time < right->time);
}

static bool read_time_shift(struct dat_clock *clock, struct tr_input *in, GError **error)
{
	uint64_t flags, cpus;

	if (!tr_input_skip(in, 8, error) || !tr_input_take_uint(in, 4, &flags, error) ||
	    !tr_input_take_uint(in, 4, &cpus, error))
		return false;
	if (cpus > TR_MAX_CPUS)
		return tr_infile_damaged(in->file, in->origin, error,
					 "too many CPUs in the time shift");

	g_ptr_array_set_size(clock->shifts, 0);
	for (uint64_t cpu = 0; cpu < cpus; cpu++) {
		g_ptr_array_add(clock->shifts, g_array_new(false, true, sizeof(struct dat_shift)));
		if (!read_cpu_shifts(in, clock->shifts->pdata[cpu], error))
			return false;
	}

	for (uint64_t cpu = 0; cpu < cpus; cpu++) {
		/* Older writers leave the fractions out. */
		if (in->position < in->size &&
		    !take_column(in, clock->shifts->pdata[cpu],
				 offsetof(struct dat_shift, fraction), error))
			return false;
		g_array_sort(clock->shifts->pdata[cpu], compare_shifts);
	}
	clock->interpolate = flags & SHIFT_INTERPOLATE;
	clock->corrected = true;
	return true;
}

bool dat_read_option(struct dat *dat, unsigned int id, struct tr_input *in, GError **error)
{
	char *text = (char *)in->memory;

	switch (id) {
	case OPTION_DATE:
		add_offset(&dat->clock, text, 1000);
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
		return dat_take_cpu_count(dat, in, error);
	case OPTION_TIME_SHIFT:
		return read_time_shift(&dat->clock, in, error);
	case OPTION_TSC_TO_NS:
		return read_tsc(&dat->clock, in, error);
	default:
		return true;
	}
}
