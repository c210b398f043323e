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

void ftrace_follow_process(struct ftrace_decoder *decoder, const struct ftrace_format *format,
			   struct tr_event *event)
{
	struct tr_task *task = &event->task;
	void *key = GINT_TO_POINTER(task->tid);

	if (task->pid == TR_NO_TID && format->slots[TR_TASK_CLONE_FLAGS].name) {
		void *pid = g_hash_table_lookup(decoder->process_of, GINT_TO_POINTER(event->tid));

		if (pid)
			task->pid = GPOINTER_TO_INT(pid);
		else
			g_hash_table_remove(decoder->process_of, key);
	}
	if (task->pid != TR_NO_TID)
		g_hash_table_insert(decoder->process_of, key, GINT_TO_POINTER(task->pid));
}
