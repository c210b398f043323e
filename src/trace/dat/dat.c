/* trace-cmd's trace.dat, versions 6 and 7. */
#include "base/file.h"
#include "trace/dat/stream.h"
#include "trace/ftrace/stats.h"

static bool recognise(const char *path, const uint8_t *head, size_t size)
{
	static const char magic[] = "\x17\x08\x44tracing";

	/* A file that is cut inside the magic is ours to call truncated. */
	return head && size >= 3 && memcmp(head, magic, MIN(size, strlen(magic))) == 0;
}

static void clear_source(void *source)
{
	g_clear_pointer(&((struct dat_source *)source)->chunks, g_array_unref);
	g_clear_pointer(&((struct dat_source *)source)->offsets, g_array_unref);
}

static struct dat *dat_new(struct tr_trace *trace, struct tr_trace_info *info)
{
	struct dat *dat = g_new0(struct dat, 1);

	dat->trace = trace;
	dat->info = info;
	dat->file = (struct tr_infile){ .path = info->path, .fd = -1 };
	dat->strings = g_string_chunk_new(1024);
	ftrace_init(&dat->ftrace, trace);
	dat->ftrace.kallsyms.file = &dat->file;
	dat->sources = g_array_new(false, false, sizeof(struct dat_source));
	g_array_set_clear_func(dat->sources, clear_source);
	dat->stats = g_array_new(false, false, sizeof(struct dat_stats));
	dat->stats_buffer = "";
	dat->clock.guests = g_array_new(false, true, sizeof(struct tr_clock));
	g_array_set_clear_func(dat->clock.guests, (GDestroyNotify)tr_clock_clear);
	dat->step_gaps = g_array_new(false, false, sizeof(struct dat_step_gap));
	dat->tgids = g_array_new(false, false, sizeof(int32_t));
	return dat;
}

static void dat_close(void *reader)
{
	struct dat *dat = reader;

	if (dat->file.fd >= 0)
		close(dat->file.fd);
	g_string_chunk_free(dat->strings);
	ftrace_clear(&dat->ftrace);
	g_array_unref(dat->sources);
	g_array_unref(dat->stats);
	g_array_unref(dat->clock.guests);
	g_array_unref(dat->step_gaps);
	g_array_unref(dat->tgids);
	g_free(dat);
}

static void check_clock(const struct dat *dat)
{
	const char *clock = dat->info->clock;

	if (ftrace_clock_counts_ticks(clock) && !dat->clock.host.scale.mult)
		tr_trace_warn(
			dat->trace,
			"the clock '%s' does not count nanoseconds: every time shown is in its ticks",
			clock);
}

static void *dat_open(struct tr_trace *trace, struct tr_trace_info *info,
		      const struct tr_wait *wait, GError **error)
{
	struct dat *dat = dat_new(trace, info);

	dat->file.fd = tr_file_open_sized(info->path, &dat->file.size, error);
	if (dat->file.fd < 0 || !dat_read_header(dat, error) || !dat_survey(dat, wait, error)) {
		dat_close(dat);
		return NULL;
	}

	info->tracer = g_strdup("ftrace");
	info->cpus = dat->cpus;
	info->seekable = !dat->clock.stepped_back;
	check_clock(dat);
	if (info->recording)
		dat_load_tgids(dat);
	return dat;
}

static const char *get_symbol(void *reader, uint64_t address)
{
	return ftrace_kallsyms_find(&((struct dat *)reader)->ftrace.kallsyms, address, NULL);
}

static const char *get_thread_name(void *reader, int32_t tid)
{
	return g_hash_table_lookup(((struct dat *)reader)->ftrace.thread_names,
				   GINT_TO_POINTER(tid));
}

const struct tr_format tr_format_dat = {
	.name = "trace.dat",
	.file_name = "trace.dat",
	.recognise = recognise,
	.open = dat_open,
	.close = dat_close,
	.start = dat_start,
	.read = dat_read,
	.lend = dat_lend,
	.stop = dat_stop,
	.fields = dat_get_fields,
	.read_bound = dat_read_bound,
	.text = dat_append_text,
	.frames = dat_get_frames,
	.buffer = dat_get_buffer,
	.symbol = get_symbol,
	.thread_name = get_thread_name,
};
