/* Where names come from: files beside the trace, or a sysroot. Never from the host's own. */
#include "base/file.h"
#include "trace/perf/perf.h"

const char *perf_get_kernel_symbol(void *reader, uint64_t address)
{
	return ftrace_kallsyms_find(&((struct perf *)reader)->ftrace.kallsyms, address, NULL);
}

const char *perf_get_user_symbol(struct perf *perf, struct perf_object *object, uint64_t offset)
{
	if (g_once_init_enter(&object->symbols)) {
		tr_symbols *found = perf->sysroot ?
					    tr_symbols_read_sysroot(perf->sysroot, object->path,
								    object->build_id, NULL) :
					    NULL;

		g_once_init_leave(&object->symbols, found ? found : tr_symbols_new());
	}
	return tr_symbols_get_name(object->symbols, offset);
}

static void find_kernel_names(struct perf *perf, const char *dir, struct tr_trace *trace)
{
	g_autofree char *path = g_build_filename(dir, TR_PERF_KALLSYMS, NULL);
	struct ftrace_kallsyms *symbols = &perf->ftrace.kallsyms;
	struct tr_infile *file = &perf->kallsyms;
	uint64_t start = 0;

	tr_trace_note_input(trace, path);
	file->fd = tr_file_open_sized(path, &file->size, NULL);
	if (file->fd < 0) {
		tr_trace_warn(
			trace,
			"kernel functions have no names: there is no copy of the board's /proc/kallsyms beside the file");
		return;
	}

	file->path = perf_keep(perf, tr_str_of(path));
	symbols->file = file;
	symbols->blob = (struct tr_blob){ .size = file->size };
	if (!perf->kernel_anchor || (ftrace_kallsyms_find(symbols, perf->kernel_anchor, &start) &&
				     start == perf->kernel_anchor))
		return;

	ftrace_kallsyms_clear(symbols);
	ftrace_kallsyms_init(symbols);
	tr_trace_warn(
		trace,
		"kernel functions have no names: %s is from another kernel or boot, or hides its addresses",
		path);
}

static bool find_user_names(struct perf *perf, const char *dir, struct tr_trace *trace)
{
	g_autofree char *path = g_build_filename(dir, TR_PERF_SYMBOLS, NULL);
	g_autoptr(GError) error = NULL;
	g_autoptr(GHashTable) stored = NULL;
	struct perf_object *object;
	tr_symbols *symbols;
	GHashTableIter all;
	const char *file;

	tr_trace_note_input(trace, path);
	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return false;
	stored = tr_symbols_load(path, &error);
	if (!stored) {
		tr_trace_warn(trace, "functions of programs have no names: %s", error->message);
		return true;
	}

	g_hash_table_iter_init(&all, stored);
	while (g_hash_table_iter_next(&all, (void **)&file, (void **)&symbols)) {
		object = g_hash_table_lookup(perf->objects, file);
		if (object && tr_symbols_fit(symbols, object->build_id))
			object->symbols = tr_symbols_ref(symbols);
	}
	return true;
}

/* A sysroot's file is preferred, as it may have the names that the board's stripped one lacks. */
static void use_sysroot(struct perf *perf, struct tr_trace *trace)
{
	struct perf_object *object;
	GHashTableIter all;

	g_hash_table_iter_init(&all, perf->objects);
	while (g_hash_table_iter_next(&all, NULL, (void **)&object)) {
		g_autoptr(GError) error = NULL;
		tr_symbols *found;

		/* Files with a build id are those with samples; others can wait until needed. */
		if (!object->build_id && !object->symbols)
			continue;
		found = tr_symbols_read_sysroot(perf->sysroot, object->path, object->build_id,
						&error);
		if (found) {
			tr_symbols_free(object->symbols);
			object->symbols = found;
		} else if (!g_error_matches(error, TR_ERROR, TR_ERROR_NOT_FOUND)) {
			tr_trace_warn(trace, "%s", error->message);
		}
	}
}

void perf_find_names(struct perf *perf, struct tr_trace *trace)
{
	g_autofree char *dir = g_path_get_dirname(perf->file.path);
	const char *sysroot = g_getenv("TRACEREC_SYSROOT");
	bool stored;

	find_kernel_names(perf, dir, trace);
	stored = find_user_names(perf, dir, trace);
	if (sysroot && g_file_test(sysroot, G_FILE_TEST_IS_DIR)) {
		tr_trace_note_input(trace, NULL);
		perf->sysroot = g_strdup(sysroot);
		use_sysroot(perf, trace);
	} else if (sysroot && *sysroot) {
		tr_trace_warn(trace, "TRACEREC_SYSROOT is not a folder: %s", sysroot);
	} else if (!stored) {
		tr_trace_warn(
			trace,
			"functions of programs have no names: set TRACEREC_SYSROOT to a copy of the board's files");
	}
}
