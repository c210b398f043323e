#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/registry.h"
#include "base/suggest.h"
#include "base/text.h"
#include "trace/cut.h"
#include "trace/defined-sections.h"
#include "trace/extraction.h"
#include "trace/internal.h"
#include "trace/manifest.h"
#include "trace/packed.h"

#define HEAD_BYTES 4096
#define MAX_WARNINGS 100
#define MAX_NESTING 3 /* machines, the traces of each, and the recorders of each of those */
#define MAX_NESTED_PARTS 512

static char *find_file_new(const struct tr_trace_info *info, const char *folder,
			   const struct tr_format *format)
{
	g_autofree char *path = g_build_filename(folder, format->file_name, NULL);

	return g_file_test(path, info->recording ? G_FILE_TEST_EXISTS : G_FILE_TEST_IS_REGULAR) ?
		       g_steal_pointer(&path) :
		       NULL;
}

/* A recording folder is searched for each format's file; anything else is the trace itself. */
static void locate(struct tr_trace_info *info, const char *path)
{
	g_autofree char *manifest = g_build_filename(path, "manifest.json", NULL);

	if (g_file_test(manifest, G_FILE_TEST_IS_REGULAR)) {
		g_free(info->recording);
		info->recording = g_strdup(path);
	}

	for (int has_parts = 1; has_parts >= 0 && !info->path; has_parts--) {
		for (size_t i = 0; tr_formats[i] && !info->path; i++) {
			if (tr_formats[i]->file_name && tr_formats[i]->has_parts == has_parts)
				info->path = find_file_new(info, path, tr_formats[i]);
		}
	}
	if (!info->path)
		info->path = g_strdup(path);
}

static ssize_t read_head(const char *path, uint8_t *head, GError **error)
{
	g_auto(tr_fd) fd = tr_file_open_regular(path, error);
	ssize_t size;

	if (fd < 0)
		return -1;

	size = pread(fd, head, HEAD_BYTES, 0);
	if (size < 0)
		tr_fail_errno(error, TR_ERROR_IO, "cannot read %s", path);
	else if (size == 0)
		tr_fail(error, TR_ERROR_TRUNCATED, "%s is empty", path);
	return size > 0 ? size : -1;
}

const struct tr_format *tr_format_find(const char *path, GError **error)
{
	bool folder = g_file_test(path, G_FILE_TEST_IS_DIR);
	uint8_t head[HEAD_BYTES];
	ssize_t size = folder ? 0 : read_head(path, head, error);

	if (size < 0)
		return NULL;

	for (int weak = 0; weak < 2; weak++) {
		for (size_t i = 0; tr_formats[i]; i++) {
			if (tr_formats[i]->weak_magic == weak &&
			    tr_formats[i]->recognise(path, folder ? NULL : head, size))
				return tr_formats[i];
		}
	}

	tr_fail(error, TR_ERROR_UNSUPPORTED, folder ? "%s holds no trace" : "%s is not a trace",
		path);
	tr_remedy(
		error,
		"give a recording folder, a trace.dat, a CTF folder, a Perfetto trace, a perf.data, Chrome's JSON, or the text of ftrace or perf script");
	return NULL;
}

bool tr_folder_holds_trace(const char *folder)
{
	struct tr_trace_info info = { 0 };
	bool holds;

	locate(&info, folder);
	holds = tr_format_find(info.path, NULL);
	g_free(info.path);
	g_free(info.recording);
	return holds;
}

static bool recognise(struct tr_trace *trace, GError **error)
{
	trace->format = tr_format_find(trace->info.path, error);
	return trace->format;
}

struct tr_trace *tr_trace_new(unsigned int flags)
{
	struct tr_trace *trace = g_new0(struct tr_trace, 1);

	trace->refs = 1;
	tr_lock_init(&trace->lock);
	trace->flags = flags;
	trace->info.warnings = g_ptr_array_new_with_free_func(g_free);
	trace->info.parts = g_ptr_array_new();
	trace->info.clock_steps = g_array_new(false, false, sizeof(struct tr_clock_step));
	trace->info.machines =
		g_array_set_size(g_array_new(false, true, sizeof(struct tr_machine)), 1);
	trace->types = g_ptr_array_new();
	trace->defined_sections = g_ptr_array_new();
	trace->types_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	trace->strings = g_string_chunk_new(4096);
	g_ptr_array_add(trace->types, (void *)&tr_type_derived);
	return trace;
}

static void describe_first_machine(struct tr_trace_info *info)
{
	struct tr_machine *first = &g_array_index(info->machines, struct tr_machine, 0);

	if (!first->trace)
		*first = (struct tr_machine){ .name = info->hostname,
					      .kernel = info->kernel,
					      .arch = info->arch,
					      .clock = info->clock,
					      .cpus = info->cpus };
}

static bool open_reader(struct tr_trace *trace, const struct tr_wait *wait, GError **error)
{
	GError *cause = NULL;

	trace->info.format = trace->format->name;
	trace->reader = trace->format->open(trace, &trace->info, wait, &cause);
	if (!trace->reader) {
		g_propagate_error(error, cause);
		return false;
	}

	if (trace->info.recording && !tr_manifest_read(&trace->info, error))
		return false;
	describe_first_machine(&trace->info);
	tr_trace_add_views(trace);
	/* A source that is not recognised by its content may be live, and readable only once. */
	if (trace->format->recognise && !trace->format->complete_ns)
		tr_states_find_encoding(trace, wait);
	return true;
}

/* Points the trace at an unpacked copy. It is the packed file that identifies it. */
static bool unpack(struct tr_trace *trace, const struct tr_wait *wait, GError **error)
{
	struct tr_trace_info *info = &trace->info;
	g_autofree char *path = g_steal_pointer(&info->path);
	g_autofree char *file = tr_packed_file_new(path);
	tr_packed *packed;

	if (info->identity) {
		g_autofree char *before = info->identity;

		info->identity = g_strconcat(before, path + strlen(file), NULL);
	}
	tr_trace_note_input(trace, file);
	trace->packed = info->packed = packed = tr_packed_open(path, wait, error);
	if (!packed)
		return false;

	if (!packed->file)
		tr_trace_note_input(trace, NULL);
	if (packed->warning)
		tr_trace_warn(trace, "%s", packed->warning);
	locate(info, packed->path);
	if (packed->damage)
		*error = g_error_copy(packed->damage);
	return !packed->damage || tr_trace_tolerate(trace, error);
}

static void describe_packed(struct tr_trace_info *info)
{
	if (info->packed->compression &&
	    (!info->compression || !strcmp(info->compression, "none"))) {
		g_free(info->compression);
		info->compression = g_strdup(info->packed->compression);
	}
	for (unsigned int i = 0; i < info->warnings->len; i++)
		tr_packed_rename(info->packed, (char **)&info->warnings->pdata[i]);
}

static bool open_path(struct tr_trace *trace, const char *path, const struct tr_wait *wait,
		      GError **error)
{
	struct tr_trace_info *info = &trace->info;

	if (g_str_equal(path, "-"))
		info->path = g_strdup(path);
	else
		locate(info, path);
	info->identity = g_strdup_printf("%u", trace->flags);
	if (info->recording)
		tr_trace_note_input(trace, info->recording);

	if (tr_packed_recognise(info->path) && !unpack(trace, wait, error))
		return false;
	if (!recognise(trace, error))
		return false;
	if (!info->recording)
		tr_trace_note_input(trace, info->path);
	return tr_trace_extract(trace, wait, error) && open_reader(trace, wait, error) &&
	       tr_cut_find_edges(trace, wait, error);
}

struct tr_trace *tr_trace_open(const char *path, unsigned int flags, const struct tr_wait *wait,
			       GError **error)
{
	g_autoptr(tr_trace) trace = tr_trace_new(flags);
	GError *cause = NULL;

	if (!open_path(trace, path, wait, &cause)) {
		tr_packed_rename(trace->packed, &cause->message);
		g_propagate_error(error, cause);
		return NULL;
	}
	if (trace->packed)
		describe_packed(&trace->info);
	return g_steal_pointer(&trace);
}

void tr_trace_note_input(struct tr_trace *trace, const char *path)
{
	g_autofree char *before = NULL;
	g_autoptr(GString) text = g_string_new(trace->info.identity);

	/* The packed file stands for all that came out of it. */
	if (path && tr_packed_holds(trace->packed, path))
		return;

	before = g_steal_pointer(&trace->info.identity);
	if (before && path && (tr_path_append_identity(text, path) || access(path, F_OK)))
		trace->info.identity =
			g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
}

struct tr_trace *tr_trace_open_as(const struct tr_format *format, const char *path,
				  unsigned int flags, const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_trace) trace = tr_trace_new(flags);

	trace->format = format;
	trace->info.path = g_strdup(path);
	return open_reader(trace, wait, error) ? g_steal_pointer(&trace) : NULL;
}

static bool count_part(struct tr_trace *whole, const char *path, GError **error)
{
	int depth = 1;

	for (; whole->whole; whole = whole->whole)
		depth++;
	if (depth > MAX_NESTING)
		return tr_fail(error, TR_ERROR_DAMAGED, "%s lies more than %d lists of parts deep",
			       path, MAX_NESTING);
	if (++whole->parts_opened > MAX_NESTED_PARTS)
		return tr_fail(error, TR_ERROR_UNSUPPORTED, "%s has more than %d parts in all",
			       whole->info.path, MAX_NESTED_PARTS);
	return true;
}

struct tr_trace *tr_trace_open_part(struct tr_trace *whole, const char *path,
				    const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_trace) trace = tr_trace_new(whole->flags);
	bool opened;

	trace->packed = whole->packed;
	locate(&trace->info, path);
	if (!count_part(whole, path, error) || !recognise(trace, error))
		return NULL;
	if (trace->format->has_parts && !trace->info.recording) {
		tr_fail(error, TR_ERROR_DAMAGED, "%s has parts, so it cannot be one", path);
		return NULL;
	}

	/* What its reader depends on, the whole does too. */
	trace->info.identity = g_steal_pointer(&whole->info.identity);
	trace->whole = whole;
	opened = (whole->is_extracted || tr_trace_extract(trace, wait, error)) &&
		 open_reader(trace, wait, error) && tr_cut_find_edges(trace, wait, error);
	trace->whole = NULL;
	whole->info.identity = g_steal_pointer(&trace->info.identity);
	return opened ? g_steal_pointer(&trace) : NULL;
}

struct tr_trace *tr_trace_open_unpublished(const char *dir, const tr_manifest *manifest,
					   const struct tr_wait *wait, GError **error)
{
	struct tr_trace *trace = tr_trace_open(dir, 0, wait, error);

	if (trace && !trace->info.manifest) {
		tr_manifest_merge(&trace->info, tr_manifest_copy(manifest));
		describe_first_machine(&trace->info);
	}
	return trace;
}

static void warn_if_absent(struct tr_trace *trace, const char *section, const char *event)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	const struct tr_event_type *type;
	g_autofree char *near = NULL;

	if (!event)
		return;
	for (uint32_t i = 1; (type = tr_trace_get_type(trace, i)); i++) {
		if (tr_event_type_matches(type, event))
			return;
		g_ptr_array_add(names, (void *)type->name);
	}
	near = tr_suggest_new(event, (const char *const *)names->pdata, names->len);
	tr_trace_warn(trace, "the section %s needs the event %s, which the trace does not have%s",
		      section, event, near);
}

struct tr_trace *tr_trace_open_with(const char *path, const struct tr_open_options *options,
				    const struct tr_wait *wait, GError **error)
{
	g_autoptr(GPtrArray) sections = tr_defined_sections_new(options->define_sections, error);
	struct tr_trace *trace = sections ? tr_trace_open(path, options->flags, wait, error) : NULL;

	if (!trace)
		return NULL;

	for (unsigned int i = 0; i < sections->len; i++) {
		const struct tr_defined_section *section = sections->pdata[i];

		warn_if_absent(trace, section->name, section->begin.event);
		warn_if_absent(trace, section->name, section->end.event);
	}
	trace->definitions = tr_defined_sections_text_new(sections);
	g_ptr_array_unref(trace->defined_sections);
	trace->defined_sections = g_steal_pointer(&sections);
	return trace;
}

const GPtrArray *tr_trace_get_defined_sections(const struct tr_trace *trace)
{
	return (trace->view_of ?: trace)->defined_sections;
}

const char *tr_trace_get_definitions(const struct tr_trace *trace)
{
	return (trace->view_of ?: trace)->definitions ?: "";
}

struct tr_trace *tr_trace_ref(struct tr_trace *trace)
{
	g_atomic_int_inc(&trace->refs);
	return trace;
}

static void info_clear(struct tr_trace_info *info)
{
	char *strings[] = { info->path,	       info->recording, info->version, info->tracer,
			    info->compression, info->os,	info->kernel,  info->arch,
			    info->hostname,    info->clock,	info->partial, info->boot_id };

	for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
		g_free(strings[i]);
	tr_manifest_free(info->manifest);
	tr_packed_free(info->packed);
	g_free(info->identity);
	tr_loss_clear(&info->loss);
	g_ptr_array_unref(info->parts);
	g_array_unref(info->machines);
	g_array_unref(info->clock_steps);
	g_ptr_array_unref(info->warnings);
}

void tr_trace_unref(struct tr_trace *trace)
{
	if (!trace || !g_atomic_int_dec_and_test(&trace->refs))
		return;

	g_clear_pointer(&trace->views, g_ptr_array_unref);
	if (trace->reader)
		trace->format->close(trace->reader);
	info_clear(&trace->info);
	g_ptr_array_unref(trace->defined_sections);
	g_free(trace->definitions);
	g_free(trace->opened_path);
	g_ptr_array_unref(trace->types);
	g_hash_table_unref(trace->types_by_name);
	g_string_chunk_free(trace->strings);
	tr_lock_clear(&trace->lock);
	g_free(trace);
}

const struct tr_trace_info *tr_trace_get_info(const struct tr_trace *trace)
{
	return &trace->info;
}

const char *tr_trace_get_name(const struct tr_trace *trace)
{
	const struct tr_trace_info *info = &(trace->view_of ?: trace)->info;

	if (info->recording && !tr_packed_holds(info->packed, info->recording))
		return info->recording;
	return info->packed ? info->packed->name : info->path;
}

const char *tr_trace_get_symbol(const struct tr_trace *trace, uint64_t address)
{
	if (trace->names_from)
		return tr_trace_get_symbol(trace->names_from, address);
	return trace->format->symbol ? trace->format->symbol(trace->reader, address) : NULL;
}

const char *tr_trace_get_thread_name(const struct tr_trace *trace, int32_t tid)
{
	if (trace->names_from)
		return tr_trace_get_thread_name(trace->names_from, tid);
	return trace->format->thread_name ? trace->format->thread_name(trace->reader, tid) : NULL;
}

const char *tr_trace_get_syscall(const struct tr_trace *trace, int32_t number)
{
	/* Phoenix-RTOS numbers its calls anew in each version, and its traces do not name them. */
	return trace->info.os ? NULL : tr_syscall_name(trace->info.arch, number);
}

static struct tr_machine copy_machine(struct tr_trace *trace, struct tr_machine machine)
{
	const char **texts[] = { &machine.name, &machine.kernel, &machine.arch, &machine.clock,
				 &machine.aligned_by };

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		if (*texts[i])
			*texts[i] = tr_trace_intern(trace, tr_str_of(*texts[i]));
	}
	return machine;
}

void tr_trace_set_first_machine(struct tr_trace *trace, struct tr_machine machine)
{
	g_assert(machine.trace);
	g_array_index(trace->info.machines, struct tr_machine, 0) = copy_machine(trace, machine);
}

int tr_trace_add_machine(struct tr_trace *trace, struct tr_machine machine)
{
	GArray *machines = trace->info.machines;

	if (machines->len == TR_MAX_MACHINES)
		return -1;

	machine = copy_machine(trace, machine);
	g_array_append_val(machines, machine);
	return (int)machines->len - 1;
}

void tr_trace_warn(struct tr_trace *trace, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	if (trace->info.warnings->len > MAX_WARNINGS)
		return;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	if (tr_strings_contain(trace->info.warnings, text))
		return;
	if (trace->info.warnings->len == MAX_WARNINGS)
		tr_string_replace(&text, "the trace has more warnings, which are left out");
	g_ptr_array_add(trace->info.warnings, g_steal_pointer(&text));
}

bool tr_tolerate(const struct tr_trace *trace, char **partial, GError **error)
{
	if (!g_error_matches(*error, TR_ERROR, TR_ERROR_DAMAGED) &&
	    !g_error_matches(*error, TR_ERROR, TR_ERROR_TRUNCATED))
		return false;

	if (!(trace->flags & TR_OPEN_PARTIAL))
		return tr_error_get_remedy(*error) ?
			       false :
			       tr_remedy(error, "--partial reads the intact part");

	if (!*partial) {
		*partial = tr_error_cause_new(*error);
		tr_packed_rename(trace->packed, partial);
	}
	g_clear_error(error);
	return true;
}

bool tr_trace_tolerate(struct tr_trace *trace, GError **error)
{
	return tr_tolerate(trace, &trace->info.partial, error);
}
