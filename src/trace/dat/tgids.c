/* The process of each thread, which trace.dat has no place for. */
#include "base/file.h"
#include "trace/dat/dat.h"

#define MAX_TGIDS_BYTES (64u << 20)

/* Each is "TID TGID". */
static void add_lines(struct dat *dat, char *rest)
{
	char *line;

	while ((line = strsep(&rest, "\n"))) {
		uint64_t tid = g_ascii_strtoull(line, &line, 10);
		uint64_t tgid = g_ascii_strtoull(line, NULL, 10);
		int32_t pair[] = { (int32_t)tid, (int32_t)tgid };

		if (tid && tid <= INT32_MAX && tgid && tgid <= INT32_MAX)
			g_array_append_vals(dat->tgids, pair, 2);
	}
}

/* From the file that a recording keeps beside the trace. */
void dat_load_tgids(struct dat *dat)
{
	g_autofree char *path = g_build_filename(dat->info->recording, "tgids", NULL);
	g_autoptr(GError) error = NULL;
	g_autofree char *text = NULL;

	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return;

	text = tr_file_read_text(path, MAX_TGIDS_BYTES, &error);
	if (!text)
		tr_trace_warn(dat->trace, "threads are not grouped in processes: %s",
			      error->message);
	add_lines(dat, text);
}

bool dat_is_tgids(const char *text, size_t size)
{
	size_t length = strspn(text, "0123456789 \n");

	return length >= strlen("1 1") && length + 1 >= size && !text[length];
}

void dat_take_option_8(struct dat *dat, char *text, size_t size)
{
	bool is_tgids = dat_is_tgids(text, size);

	tr_trace_warn(dat->trace, "the file's option 8 is not trace-cmd's count of CPUs: %s",
		      is_tgids ? "it is read as one fork writes it, as the process of each thread" :
				 "it is left out");
	if (is_tgids)
		add_lines(dat, text);
}
