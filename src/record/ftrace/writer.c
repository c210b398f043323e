#include "record/ftrace/writer.h"

#include "base/text.h"

#include <string.h>

enum { OPTION_END = 0, OPTION_CPU_STATS = 2, OPTION_CLOCK = 4, OPTION_UNAME = 5 };

struct writer {
	FILE *out;
	const tr_spool *spool;
};

static void put_number(const struct writer *writer, size_t size, uint64_t value)
{
	for (size_t i = 0; i < size; i++)
		fputc((int)(value >> 8 * (writer->spool->layout.big_endian ? size - 1 - i : i)) &
			      255,
		      writer->out);
}

static void put_name(const struct writer *writer, const char *name)
{
	fwrite(name, strlen(name) + 1, 1, writer->out);
}

static void put_text(const struct writer *writer, size_t size, const char *text)
{
	put_number(writer, size, strlen(text));
	fputs(text, writer->out);
}

static void put_option(const struct writer *writer, int id, const char *text)
{
	put_number(writer, 2, id);
	put_number(writer, 4, strlen(text) + 1);
	put_name(writer, text);
}

/* The paths of the formats, events/SYSTEM/NAME/format, sorted. */
static GPtrArray *find_formats(const tr_spool *spool, const char *system)
{
	g_autofree char *prefix = g_strconcat("events/", system, *system ? "/" : "", NULL);
	GPtrArray *paths = g_ptr_array_new();
	GHashTableIter iterator;
	void *path;

	g_hash_table_iter_init(&iterator, spool->formats);
	while (g_hash_table_iter_next(&iterator, &path, NULL)) {
		if (g_str_has_prefix(path, prefix) && g_str_has_suffix(path, "/format"))
			g_ptr_array_add(paths, path);
	}
	tr_strings_sort(paths);
	return paths;
}

static void put_system(const struct writer *writer, const char *system)
{
	g_autoptr(GPtrArray) paths = find_formats(writer->spool, system);

	put_number(writer, 4, paths->len);
	for (size_t i = 0; i < paths->len; i++)
		put_text(writer, 8, tr_dump_get(writer->spool->formats, paths->pdata[i]));
}

static void put_formats(const struct writer *writer)
{
	g_autoptr(GPtrArray) paths = find_formats(writer->spool, "");
	g_autoptr(GPtrArray) systems = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < paths->len; i++) {
		const char *below = (char *)paths->pdata[i] + strlen("events/");
		g_autofree char *system = g_strndup(below, strcspn(below, "/"));

		if (!g_str_equal(system, "ftrace") && !tr_strings_contain(systems, system))
			g_ptr_array_add(systems, g_steal_pointer(&system));
	}

	put_name(writer, "header_page");
	put_text(writer, 8, tr_dump_get(writer->spool->formats, "events/header_page"));
	put_name(writer, "header_event");
	put_text(writer, 8, tr_dump_get(writer->spool->formats, "events/header_event"));
	put_system(writer, "ftrace");
	put_number(writer, 4, systems->len);
	for (size_t i = 0; i < systems->len; i++) {
		put_name(writer, systems->pdata[i]);
		put_system(writer, systems->pdata[i]);
	}
}

off_t tr_dat_write_header(FILE *out, const tr_spool *spool, const struct tr_dat_header *header)
{
	const struct writer writer = { out, spool };
	const char *clock = tr_dump_get(spool->formats, "trace_clock");
	off_t table;

	put_name(&writer, "\x17\x08\x44tracing6");
	put_number(&writer, 1, spool->layout.big_endian);
	put_number(&writer, 1, spool->layout.long_bytes);
	put_number(&writer, 4, spool->layout.page_bytes);
	put_formats(&writer);
	put_text(&writer, 4, header->kallsyms);
	put_text(&writer, 4, header->printk_formats);
	put_text(&writer, 8, header->cmdlines);
	put_number(&writer, 4, spool->cpus->len);

	put_name(&writer, "options  ");
	for (size_t i = 0; i < header->stats->len; i++)
		put_option(&writer, OPTION_CPU_STATS, header->stats->pdata[i]);
	put_option(&writer, OPTION_CLOCK, clock);
	put_option(&writer, OPTION_UNAME, header->uname);
	put_number(&writer, 2, OPTION_END);

	put_name(&writer, "flyrecord");
	table = ftello(out);
	for (size_t i = 0; i < 2 * (size_t)spool->cpus->len; i++)
		put_number(&writer, 8, 0);
	put_text(&writer, 8, clock);
	for (size_t at = ftello(out); at % spool->layout.page_bytes; at++)
		fputc(0, out);
	return table;
}

void tr_dat_note_cpu(FILE *out, const tr_spool *spool, off_t table, size_t cpu, off_t start)
{
	const struct writer writer = { out, spool };
	off_t end = ftello(out);

	fseeko(out, table + (off_t)cpu * 16, SEEK_SET);
	put_number(&writer, 8, start);
	put_number(&writer, 8, end - start);
	fseeko(out, end, SEEK_SET);
}
