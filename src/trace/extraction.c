/* SPDX-License-Identifier: MIT */
#include "trace/extraction.h"

#include "base/file.h"
#include "base/units.h"
#include "base/unpack.h"
#include "trace/internal.h"
#include "trace/packed.h"
#include "trace/scan.h"

#include <fcntl.h>
#include <inttypes.h>
#include <zlib.h>

#define BLOCK_BYTES 65536
#define ZLIB_OR_GZIP (MAX_WBITS + 32)
#define CLOCK_SYNC ": trace_event_clock_sync: parent_ts="

static const char *const names[TR_N_CONTENTS] = { "ftrace.txt", "events.json" };

struct tr_extraction {
	struct tr_trace *trace;
	struct tr_unpack limit;
	char *folder; /* NULL until something is written */
	FILE *files[TR_N_CONTENTS];
	bool kept[TR_N_CONTENTS];
	z_stream stream;
	bool inflating, stream_ended;
	enum tr_content stream_content;
	GError *failure;
};

bool tr_extraction_goes_on(struct tr_extraction *to)
{
	return !to->failure && tr_wait_check(to->limit.wait, &to->failure);
}

/* The trace counts as packed from here on, so that messages call the folder by the file's name. */
static bool make_folder(struct tr_extraction *to)
{
	struct tr_trace_info *info = &to->trace->info;
	tr_packed *packed;

	if (tr_packed_holds(to->trace->packed, info->path)) {
		to->folder = g_strconcat(info->path, ".parts", NULL);
		return tr_make_dirs(to->folder, 0700, &to->failure);
	}
	to->trace->packed = info->packed = packed = g_new0(tr_packed, 1);
	packed->name = g_strdup(info->path);
	packed->file = g_strdup(info->path);
	packed->label = g_strdup(info->path);
	packed->folder = tr_temp_folder_new(&to->failure);
	if (!packed->folder) {
		to->trace->packed = NULL;
		return false;
	}
	packed->root = g_build_filename(tr_temp_folder_get_path(packed->folder), "parts", NULL);
	to->folder = g_strdup(packed->root);
	return tr_make_dirs(to->folder, 0700, &to->failure);
}

static void fail_to_write(struct tr_extraction *to)
{
	if (to->failure)
		return;
	tr_fail_errno(&to->failure, TR_ERROR_IO, "cannot write to %s", tr_temp_get_parent());
	tr_remedy(&to->failure, "set TMPDIR to a folder with room for the trace");
}

void tr_extraction_write(struct tr_extraction *to, enum tr_content content, const void *data,
			 size_t size)
{
	if (!size || to->failure || (!to->folder && !make_folder(to)))
		return;
	if ((to->limit.bytes += size) > to->limit.max_bytes) {
		tr_fail(&to->failure, TR_ERROR_UNSUPPORTED, "%s holds more than the limit of %s",
			to->trace->info.path, tr_size_text(to->limit.max_bytes).s);
		tr_remedy(&to->failure, "raise %s", TR_UNPACK_LIMIT_VARIABLE);
		return;
	}
	if (!to->files[content]) {
		g_autofree char *path = g_build_filename(to->folder, names[content], NULL);

		to->files[content] = fopen(path, "wxe");
	}
	if (!to->files[content] || fwrite(data, 1, size, to->files[content]) != size)
		fail_to_write(to);
}

void tr_extraction_inflate(struct tr_extraction *to, const void *data, size_t size)
{
	z_stream *stream = &to->stream;
	uint8_t block[BLOCK_BYTES];

	if (!to->inflating && !to->failure && inflateInit2(stream, ZLIB_OR_GZIP) != Z_OK)
		tr_fail(&to->failure, TR_ERROR_FAILED, "zlib cannot start");
	to->inflating = true;
	stream->next_in = (uint8_t *)data;
	stream->avail_in = (unsigned int)size;
	while (!to->stream_ended && tr_extraction_goes_on(to)) {
		bool is_start = !stream->total_out;
		int status;

		stream->next_out = block;
		stream->avail_out = sizeof(block);
		status = inflate(stream, Z_NO_FLUSH);
		if (is_start && stream->total_out)
			to->stream_content =
				*block == '{' || *block == '[' ? TR_CONTENT_JSON : TR_CONTENT_TEXT;
		tr_extraction_write(to, to->stream_content, block,
				    sizeof(block) - stream->avail_out);
		to->stream_ended = status == Z_STREAM_END;
		if (status != Z_OK && status != Z_BUF_ERROR && !to->stream_ended && !to->failure)
			tr_fail(&to->failure, TR_ERROR_DAMAGED,
				"%s is damaged: its compressed data cannot be unpacked (%s)",
				to->trace->info.path, stream->msg ?: "no reason given");
		if (stream->avail_out)
			break;
	}
}

void tr_extraction_end_stream(struct tr_extraction *to)
{
	if (to->inflating && !to->stream_ended && !to->failure)
		tr_fail(&to->failure, TR_ERROR_TRUNCATED, "%s ends inside its compressed data",
			to->trace->info.path);
	inflateEnd(&to->stream);
	to->stream = (z_stream){ 0 };
	to->inflating = to->stream_ended = false;
}

void tr_extraction_keep_file(struct tr_extraction *to, enum tr_content content)
{
	to->kept[content] = true;
}

/* Chrome and atrace write the time of the JSON's clock into the kernel's trace. */
static bool find_clock_offset(const char *text_path, int64_t *offset_ns)
{
	g_autoptr(FILE) file = fopen(text_path, "re");
	uint64_t own_ns, parent_ns, step_ns;
	char line[1024];

	while (file && fgets(line, sizeof(line), file)) {
		const char *parent = strstr(line, CLOCK_SYNC);
		const char *own = parent ? g_strrstr_len(line, parent - line, ": ") : NULL;

		while (own && own > line && (text_is_digit(own[-1]) || own[-1] == '.'))
			own--;
		if (!own || !text_take(&parent, CLOCK_SYNC) ||
		    !text_take_time(&own, TEXT_NS_PER_S, &own_ns, &step_ns) ||
		    !text_take_time(&parent, TEXT_NS_PER_S, &parent_ns, &step_ns))
			continue;
		*offset_ns = parent_ns ? (int64_t)own_ns - (int64_t)parent_ns : 0;
		return true;
	}
	return false;
}

/* Returns the path of a list of both parts, as schemas/parts.schema.json describes it. */
static char *list_parts_new(struct tr_extraction *to, const char *const files[TR_N_CONTENTS])
{
	g_autofree char *text_path = g_build_filename(to->folder, files[TR_CONTENT_TEXT], NULL);
	g_autofree char *path = g_build_filename(to->folder, "parts.json", NULL);
	g_autofree char *list = NULL;
	int64_t offset_ns = 0;

	if (!find_clock_offset(text_path, &offset_ns))
		tr_trace_warn(
			to->trace,
			"no marker says how the clocks of the JSON and of the kernel's text differ, so they are taken to be the same");
	list = g_strdup_printf(
		"{\"schema\": \"tracerec.parts/1\", \"parts\": [{\"path\": \"%s\"}, {\"path\": \"%s\", "
		"\"snapshots\": [{\"reading_ns\": 0, \"offset_ns\": %" PRId64 "}]}]}\n",
		files[TR_CONTENT_TEXT], files[TR_CONTENT_JSON], offset_ns);
	if (!g_file_set_contents_full(path, list, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL))
		fail_to_write(to);
	return g_steal_pointer(&path);
}

/* What has been extracted, and the file itself, become the trace. */
static char *settle_new(struct tr_extraction *to, const bool written[TR_N_CONTENTS])
{
	g_autofree char *file = g_canonicalize_filename(to->trace->info.path, NULL);
	const char *files[TR_N_CONTENTS] = { 0 };

	for (int content = 0; content < TR_N_CONTENTS; content++) {
		g_autofree char *path = g_build_filename(to->folder, names[content], NULL);

		if (written[content] && to->kept[content])
			tr_trace_warn(
				to->trace,
				"the file holds two traces of one kind, and only the packed one is read");
		if (!written[content] && to->kept[content] && symlink(file, path))
			fail_to_write(to);
		files[content] = written[content] || to->kept[content] ? names[content] : NULL;
	}
	if (files[TR_CONTENT_TEXT] && files[TR_CONTENT_JSON])
		return list_parts_new(to, files);
	return g_build_filename(to->folder, files[TR_CONTENT_TEXT] ?: files[TR_CONTENT_JSON], NULL);
}

/* JSON that came out of a page can hold the kernel's text in its turn. */
static void extract_from_json(struct tr_extraction *to)
{
	g_autofree char *path = g_build_filename(to->folder, names[TR_CONTENT_JSON], NULL);
	const struct tr_format *format;

	if (fflush(to->files[TR_CONTENT_JSON]))
		fail_to_write(to);
	format = tr_format_find(path, NULL);
	if (format && format != to->trace->format && format->extract && !to->failure)
		format->extract(to, path);
	to->kept[TR_CONTENT_JSON] = false;
}

bool tr_trace_extract(struct tr_trace *trace, const struct tr_wait *wait, GError **error)
{
	struct tr_extraction to = { .trace = trace };
	bool written[TR_N_CONTENTS];
	char *path = NULL;

	if (!trace->format->extract)
		return true;
	if (!tr_unpack_init(&to.limit, wait, error))
		return false;

	trace->format->extract(&to, trace->info.path);
	tr_extraction_end_stream(&to);
	if (to.files[TR_CONTENT_JSON])
		extract_from_json(&to);
	for (int content = 0; content < TR_N_CONTENTS; content++) {
		written[content] = to.files[content];
		if (written[content] && fclose(to.files[content]))
			fail_to_write(&to);
	}
	if (to.folder && (!to.failure || tr_trace_tolerate(trace, &to.failure)))
		path = settle_new(&to, written);
	g_free(to.folder);
	if (path) {
		g_free(trace->info.path);
		trace->info.path = path;
		trace->is_extracted = true;
	}
	if (to.failure) {
		g_propagate_error(error, to.failure);
		return false;
	}
	return !path || (trace->format = tr_format_find(path, error));
}
