/* The layout of the file. Version 6 has its blocks in a fixed order; version 7 points at them. */
#include "trace/dat/dat.h"

#include <inttypes.h>

#define MAGIC_BYTES 10
#define LABEL_BYTES 10
#define MAX_OPTION_SECTIONS 1024
#define SECTION_COMPRESSED 1

/* A section has the number of the option that points at it, in ftrace.h's order. */
enum {
	OPTION_DONE = 0,
	OPTION_BUFFER = 3,
	OPTION_TRACE_CLOCK = 4,
	OPTION_HEADERS = 16,
	OPTION_FTRACE_FORMATS,
	OPTION_EVENT_FORMATS,
	OPTION_KALLSYMS,
	OPTION_PRINTK,
	OPTION_CMDLINES,
	OPTION_BUFFER_TEXT,
};

static bool refuse_latency_text(const struct dat *dat, GError **error)
{
	tr_fail(error, TR_ERROR_UNSUPPORTED, "%s holds a latency tracer's text, not events",
		dat->file.path);
	return tr_remedy(error, "read it with trace-cmd report");
}

static bool is_label(const char *label, const char *wanted)
{
	return memcmp(label, wanted, LABEL_BYTES) == 0;
}

static bool read_v6_cpus(struct dat *dat, struct tr_input *in, const char *buffer, GError **error)
{
	char label[LABEL_BYTES];

	in->what = "the table of CPUs";
	if (!tr_input_take(in, label, LABEL_BYTES, error))
		return false;
	if (is_label(label, "latency  "))
		return refuse_latency_text(dat, error);
	if (!is_label(label, "flyrecord"))
		return tr_infile_damaged(in->file, in->position - LABEL_BYTES, error,
					 "the table of CPUs is missing");

	for (unsigned int cpu = 0; cpu < dat->cpus; cpu++) {
		struct dat_source source = { buffer, (int)cpu, .page_size = dat->page_size };

		if (!tr_input_take_uint(in, 8, &source.offset, error) ||
		    !tr_input_take_uint(in, 8, &source.size, error) ||
		    !dat_add_source(dat, source, error))
			return false;
	}
	return true;
}

static bool read_v6_instance(struct dat *dat, struct tr_input *option, GError **error)
{
	char name[TR_NAME_BYTES];
	struct tr_input table;
	uint64_t offset;

	if (!tr_input_take_uint(option, 8, &offset, error) ||
	    !tr_input_take_name(option, name, error))
		return false;

	table = tr_input_at(&dat->file, offset, NULL);
	return read_v6_cpus(dat, &table, g_string_chunk_insert_const(dat->strings, name), error) ||
	       tr_trace_tolerate(dat->trace, error);
}

static bool read_v6_options(struct dat *dat, struct tr_input *in, bool *has_clock, GError **error)
{
	for (;;) {
		g_auto(tr_input) option = { 0 };
		uint64_t id;

		if (!tr_input_take_uint(in, 2, &id, error))
			return false;
		if (id == OPTION_DONE)
			return true;
		if (!tr_input_take_part(in, 4, &option, error))
			return false;

		*has_clock |= id == OPTION_TRACE_CLOCK;
		if (id == OPTION_BUFFER ? !read_v6_instance(dat, &option, error) :
					  !dat_read_option(dat, id, &option, error))
			return false;
	}
}

static bool read_v6(struct dat *dat, struct tr_input *in, GError **error)
{
	g_auto(tr_input) clock = { 0 };
	char label[LABEL_BYTES];
	bool has_clock = false;

	if (!ftrace_read_sections(&dat->ftrace, FTRACE_CMDLINES, in, error))
		return false;

	in->what = "the options";
	if (!dat_take_cpu_count(dat, in, error) || !tr_input_take(in, label, LABEL_BYTES, error))
		return false;
	if (!is_label(label, "options  "))
		in->position -= LABEL_BYTES;
	else if (!read_v6_options(dat, in, &has_clock, error))
		return false;

	if (!read_v6_cpus(dat, in, "", error))
		return false;

	/* Some writers announce the clock's name and leave it out; the events do not need it. */
	if (has_clock && tr_input_take_part(in, 8, &clock, NULL))
		dat_set_clock_name(dat, (char *)clock.memory);
	return true;
}

static bool find_section(struct dat *dat, uint64_t offset, unsigned int wanted, const char *what,
			 struct tr_blob *blob, GError **error)
{
	struct tr_input in = tr_input_at(&dat->file, offset, what);
	uint64_t id, flags;

	if (!tr_input_take_uint(&in, 2, &id, error) || !tr_input_take_uint(&in, 2, &flags, error) ||
	    !tr_input_skip(&in, 4, error) || !tr_input_take_uint(&in, 8, &blob->size, error))
		return false;
	if (id != wanted)
		return tr_infile_damaged(&dat->file, offset, error, "%s should start here", what);

	blob->offset = in.position;
	blob->compressed = flags & SECTION_COMPRESSED;
	return true;
}

static bool read_v7_block(struct dat *dat, unsigned int id, uint64_t offset, GError **error)
{
	const char *what = ftrace_section_name(id - OPTION_HEADERS);
	g_auto(tr_input) in = { 0 };
	struct tr_blob blob = { 0 };

	if (!find_section(dat, offset, id, what, &blob, error))
		return false;

	if (id == OPTION_KALLSYMS) {
		dat->ftrace.kallsyms.blob = blob;
		dat->ftrace.kallsyms.blob.skip = 4;
		in = tr_input_at(&dat->file, blob.offset, what);
		return tr_input_skip(&in, blob.size, error);
	}
	return tr_input_load(&dat->file, blob, what, &in, error) &&
	       ftrace_read_section(&dat->ftrace, id - OPTION_HEADERS, &in, error);
}

static bool read_v7_buffer(struct dat *dat, struct tr_input *in, GError **error)
{
	char name[TR_NAME_BYTES], clock[TR_NAME_BYTES];
	uint64_t offset, page_size, count, cpu;
	struct dat_source source = { 0 };
	struct tr_blob data = { 0 };

	if (!tr_input_take_uint(in, 8, &offset, error) || !tr_input_take_name(in, name, error) ||
	    !tr_input_take_name(in, clock, error) ||
	    !tr_input_take_uint(in, 4, &page_size, error) ||
	    !tr_input_take_uint(in, 4, &count, error) ||
	    !find_section(dat, offset, OPTION_BUFFER, "a buffer's events", &data, error))
		return false;

	if (count && !dat->sources->len)
		dat_set_clock_name(dat, clock);
	else if (count && *clock && g_strcmp0(clock, dat->info->clock) != 0)
		tr_trace_warn(
			dat->trace,
			"buffer '%s' uses the clock '%s', so its times may not compare with the others'",
			name, clock);

	source.buffer = g_string_chunk_insert_const(dat->strings, name);
	source.page_size = page_size;
	source.compressed = data.compressed;
	while (count--) {
		if (!tr_input_take_uint(in, 4, &cpu, error) ||
		    !tr_input_take_uint(in, 8, &source.offset, error) ||
		    !tr_input_take_uint(in, 8, &source.size, error))
			return false;

		source.cpu = (int)MIN(cpu, TR_MAX_CPUS);
		if (!dat_add_source(dat, source, error))
			return false;
	}
	return true;
}

struct v7_index {
	uint64_t blocks[FTRACE_N_SECTIONS];
	uint64_t next_options;
	uint64_t options_end; /* of the latest section that could be read */
	bool has_buffer;
};

static bool read_v7_option(struct dat *dat, unsigned int id, struct tr_input *option,
			   struct v7_index *index, GError **error)
{
	if (id >= OPTION_HEADERS && id <= OPTION_CMDLINES)
		return tr_input_take_uint(option, 8, &index->blocks[id - OPTION_HEADERS], error);

	switch (id) {
	case OPTION_DONE:
		return tr_input_take_uint(option, 8, &index->next_options, error);
	case OPTION_BUFFER:
		index->has_buffer = true;
		return read_v7_buffer(dat, option, error);
	case OPTION_BUFFER_TEXT:
		return refuse_latency_text(dat, error);
	default:
		return dat_read_option(dat, id, option, error);
	}
}

static bool read_v7_options(struct dat *dat, struct v7_index *index, GError **error)
{
	static const char what[] = "the index of its contents";
	g_auto(tr_input) in = { 0 };
	struct tr_blob blob = { 0 };
	uint64_t id;

	if (!find_section(dat, index->next_options, OPTION_DONE, what, &blob, error) ||
	    !tr_input_load(&dat->file, blob, what, &in, error))
		return false;

	do {
		g_auto(tr_input) option = { 0 };

		if (!tr_input_take_uint(&in, 2, &id, error) ||
		    !tr_input_take_part(&in, 4, &option, error) ||
		    !read_v7_option(dat, id, &option, index, error))
			return false;
	} while (id != OPTION_DONE);

	index->options_end = blob.offset + blob.size;
	return true;
}

static bool read_v7_index(struct dat *dat, struct v7_index *index, GError **error)
{
	for (int i = 0; index->next_options; i++) {
		if (i == MAX_OPTION_SECTIONS)
			return tr_infile_damaged(&dat->file, index->next_options, error,
						 "the index of its contents has no end");
		if (!read_v7_options(dat, index, error))
			return false;
	}
	return index->has_buffer || tr_infile_truncated(&dat->file, "the table of CPUs", error);
}

static bool read_compression(struct dat *dat, struct tr_input *in, GError **error)
{
	char name[TR_NAME_BYTES], version[TR_NAME_BYTES];

	if (!tr_input_take_name(in, name, error) || !tr_input_take_name(in, version, error))
		return false;

	if (g_str_equal(name, "zstd"))
		dat->file.compression = TR_ZSTD;
	else if (g_str_equal(name, "zlib"))
		dat->file.compression = TR_ZLIB;
	else if (!g_str_equal(name, "none"))
		return tr_fail(error, TR_ERROR_UNSUPPORTED,
			       "%s is compressed with '%s'; only zstd and zlib can be read",
			       dat->file.path, name);

	if (dat->file.compression != TR_PLAIN)
		dat->info->compression = g_strdup(name);
	return true;
}

static bool read_v7(struct dat *dat, struct tr_input *in, GError **error)
{
	struct v7_index index = { 0 };
	struct tr_blob data = { 0 };

	if (!read_compression(dat, in, error) ||
	    !tr_input_take_uint(in, 8, &index.next_options, error))
		return false;

	/* Without the formats nothing is intact, so --partial is not offered. */
	if (!read_v7_index(dat, &index, error) &&
	    (!index.blocks[0] || !tr_trace_tolerate(dat->trace, error)))
		return false;
	if (!index.blocks[0])
		return tr_infile_damaged(&dat->file, in->position, error, "%s is missing",
					 ftrace_section_name(FTRACE_LAYOUT));

	for (size_t i = 0; i < FTRACE_N_SECTIONS; i++)
		if (index.blocks[i] &&
		    !read_v7_block(dat, OPTION_HEADERS + i, index.blocks[i], error) &&
		    (i == 0 || !tr_trace_tolerate(dat->trace, error)))
			return false;

	if (index.has_buffer ||
	    !find_section(dat, index.options_end, OPTION_BUFFER, "", &data, NULL))
		return true;
	return dat_salvage_sources(dat, data.offset, data.compressed, error);
}

bool dat_read_header(struct dat *dat, GError **error)
{
	struct tr_input in = tr_input_at(&dat->file, MAGIC_BYTES, "its header");
	uint64_t big_endian, page_size;
	char version[TR_NAME_BYTES];

	if (!tr_input_take_name(&in, version, error))
		return false;
	if (!g_str_equal(version, "6") && !g_str_equal(version, "7")) {
		tr_fail(error, TR_ERROR_UNSUPPORTED, "%s is a trace.dat of version '%s'",
			dat->file.path, version);
		return tr_remedy(error, "record it with --file-version 6 or 7");
	}
	dat->info->version = g_strdup(version);

	if (!tr_input_take_uint(&in, 1, &big_endian, error))
		return false;
	if (big_endian > 1)
		return tr_infile_damaged(&dat->file, in.position - 1, error, "unknown byte order");
	dat->file.big_endian = big_endian;
	dat->file.swap = big_endian != (G_BYTE_ORDER == G_BIG_ENDIAN);

	/* The size of user space's long, which says nothing about the events. */
	if (!tr_input_skip(&in, 1, error) || !tr_input_take_uint(&in, 4, &page_size, error))
		return false;
	dat->page_size = page_size;

	return version[0] == '6' ? read_v6(dat, &in, error) : read_v7(dat, &in, error);
}
