/* The parts of a file's header that are copies of tracefs files. */
#include "trace/ftrace/ftrace.h"

/* "TID NAME". Here and below, a line that makes no sense is passed over. */
static void parse_cmdlines(struct ftrace *ftrace, char *text)
{
	char *line, *name;

	while ((line = strsep(&text, "\n"))) {
		uint64_t tid = g_ascii_strtoull(line, &name, 10);

		if (tid && tid <= INT32_MAX && *name == ' ' && !g_str_equal(name, " <...>"))
			g_hash_table_insert(ftrace->thread_names, GINT_TO_POINTER(tid),
					    g_string_chunk_insert_const(ftrace->strings, name + 1));
	}
}

/* 0xADDRESS : "TEXT" */
static void parse_printk(struct ftrace *ftrace, char *text)
{
	char *line, *rest;

	while ((line = strsep(&text, "\n"))) {
		uint64_t address = g_ascii_strtoull(line, &rest, 16);

		if (!g_str_has_prefix(rest, " : \""))
			continue;

		rest += strlen(" : \"");
		if (g_str_has_suffix(rest, "\""))
			rest[strlen(rest) - 1] = '\0';
		g_hash_table_insert(ftrace->printk, g_memdup2(&address, sizeof(address)),
				    g_string_chunk_insert(ftrace->strings, rest));
	}
}

static bool take_labelled(struct tr_input *in, const char *label, struct tr_input *text,
			  GError **error)
{
	uint64_t offset = tr_input_get_offset(in);
	char name[TR_NAME_BYTES];

	if (!tr_input_take_name(in, name, error))
		return false;
	if (!g_str_equal(name, label))
		return tr_infile_damaged(in->file, offset, error, "%s is missing", label);
	return tr_input_take_part(in, 8, text, error);
}

static bool read_layout(struct ftrace *ftrace, struct tr_input *in, GError **error)
{
	g_auto(tr_input) page = { 0 };
	g_auto(tr_input) event = { 0 };
	const char *commit, *size;

	if (!take_labelled(in, "header_page", &page, error) ||
	    !take_labelled(in, "header_event", &event, error))
		return false;

	ftrace->big_endian = in->file->big_endian;
	ftrace->swap = in->file->swap;
	commit = page.memory ? strstr((char *)page.memory, " commit;") : NULL;
	size = commit ? strstr(commit, "size:") : NULL;
	if (size)
		ftrace->long_size = g_ascii_strtoull(size + strlen("size:"), NULL, 10);
	if (ftrace->long_size != 4 && ftrace->long_size != 8)
		return tr_infile_damaged(in->file, page.origin, error,
					 "header_page does not describe a ring buffer page");
	return true;
}

static bool read_system(struct ftrace *ftrace, struct tr_input *in, const char *system,
			GError **error)
{
	uint64_t count;

	if (!tr_input_take_uint(in, 4, &count, error))
		return false;

	while (count--) {
		g_auto(tr_input) text = { 0 };

		if (!tr_input_take_part(in, 8, &text, error))
			return false;
		if (!ftrace_add_format(ftrace, system, &text, error) &&
		    !tr_trace_tolerate(ftrace->trace, error))
			return false;
	}
	return true;
}

static bool read_own_formats(struct ftrace *ftrace, struct tr_input *in, GError **error)
{
	return read_system(ftrace, in, "ftrace", error);
}

static bool read_event_formats(struct ftrace *ftrace, struct tr_input *in, GError **error)
{
	char system[TR_NAME_BYTES];
	uint64_t count;

	if (!tr_input_take_uint(in, 4, &count, error))
		return false;

	while (count--)
		if (!tr_input_take_name(in, system, error) ||
		    !read_system(ftrace, in, system, error))
			return false;
	return true;
}

/* Megabytes of text that most reports never need. */
static bool pass_kallsyms(struct ftrace *ftrace, struct tr_input *in, GError **error)
{
	if (!tr_input_take_uint(in, 4, &ftrace->kallsyms.blob.size, error))
		return false;

	ftrace->kallsyms.blob.offset = in->position;
	return tr_input_skip(in, ftrace->kallsyms.blob.size, error);
}

static bool read_printk(struct ftrace *ftrace, struct tr_input *in, GError **error)
{
	g_auto(tr_input) text = { 0 };

	if (!tr_input_take_part(in, 4, &text, error))
		return false;

	parse_printk(ftrace, (char *)text.memory);
	return true;
}

static bool read_cmdlines(struct ftrace *ftrace, struct tr_input *in, GError **error)
{
	g_auto(tr_input) text = { 0 };

	if (!tr_input_take_part(in, 8, &text, error))
		return false;

	parse_cmdlines(ftrace, (char *)text.memory);
	return true;
}

static const struct {
	const char *name;
	bool (*read)(struct ftrace *ftrace, struct tr_input *in, GError **error);
} sections[FTRACE_N_SECTIONS] = {
	[FTRACE_LAYOUT] = { "the page header's format", read_layout },
	[FTRACE_OWN_FORMATS] = { "the ftrace event formats", read_own_formats },
	[FTRACE_EVENT_FORMATS] = { "the event formats", read_event_formats },
	[FTRACE_KALLSYMS] = { "the kernel symbols", pass_kallsyms },
	[FTRACE_PRINTK] = { "the printk formats", read_printk },
	[FTRACE_CMDLINES] = { "the thread names", read_cmdlines },
};

const char *ftrace_section_name(enum ftrace_section section)
{
	return sections[section].name;
}

bool ftrace_read_section(struct ftrace *ftrace, enum ftrace_section section, struct tr_input *in,
			 GError **error)
{
	in->what = sections[section].name;
	return sections[section].read(ftrace, in, error);
}

bool ftrace_read_sections(struct ftrace *ftrace, enum ftrace_section last, struct tr_input *in,
			  GError **error)
{
	for (enum ftrace_section section = 0; section <= last; section++) {
		if (!ftrace_read_section(ftrace, section, in, error))
			return false;
	}
	return true;
}
