#include "trace/ftrace/ftrace.h"

void ftrace_init(struct ftrace *ftrace, struct tr_trace *trace)
{
	*ftrace = (struct ftrace){
		.trace = trace,
		.strings = g_string_chunk_new(16384),
		.formats = g_ptr_array_new_with_free_func(ftrace_format_free),
		.printk = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		.thread_names = g_hash_table_new(NULL, NULL),
	};
	ftrace_kallsyms_init(&ftrace->kallsyms);
}

void ftrace_clear(struct ftrace *ftrace)
{
	g_string_chunk_free(ftrace->strings);
	g_ptr_array_unref(ftrace->formats);
	g_hash_table_unref(ftrace->printk);
	g_hash_table_unref(ftrace->thread_names);
	ftrace_kallsyms_clear(&ftrace->kallsyms);
}

void ftrace_decoder_init(struct ftrace_decoder *decoder, struct ftrace *ftrace, const char *release)
{
	*decoder = (struct ftrace_decoder){ .ftrace = ftrace,
					    .process_of = g_hash_table_new(NULL, NULL),
					    .linux_version = tr_linux_version(release) };
}

void ftrace_decoder_clear(struct ftrace_decoder *decoder)
{
	g_hash_table_unref(decoder->process_of);
	ftrace_printer_free(decoder->printer);
}
