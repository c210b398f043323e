/* SPDX-License-Identifier: MIT */
/* Finds or builds an index's file, and makes an index of it. */
#include "index/build.h"
#include "index/cache.h"
#include "index/layout.h"

#include "base/file.h"
#include "base/temp-folder.h"
#include "trace/machines.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

/* There is an array of these, by machine. */
struct open_index {
	tr_index index; /* first, so that one pointer serves for both */
	struct tr_threads *threads;
	struct tr_loss loss;

	/* Only the first has these, and the others borrow them. */
	GMappedFile *mapping;
	struct tr_actor *actors;
	struct tr_track *tracks;
	const tr_index **machines;
};

static const void *get_table(const tr_index *index, struct tr_table table)
{
	return index->file + table.offset;
}

static void load_actors(struct open_index *open)
{
	tr_index *index = &open->index;
	const struct tr_saved_actor *saved = get_table(index, index->layout->actors);

	index->n_actors = index->layout->actors.count;
	index->actors = open->actors = g_new(struct tr_actor, index->n_actors);
	for (size_t i = 0; i < index->n_actors; i++) {
		open->actors[i] = saved[i].actor;
		open->actors[i].name = tr_index_get_string(index, saved[i].name);
		if (i > TR_IDLE)
			open->actors[i].board = index->machines[saved[i].actor.machine]->board;
	}
}

static void load_threads(struct open_index *open)
{
	tr_index *index = &open->index;
	const struct tr_saved_thread *saved = get_table(index, index->layout->threads);
	size_t count = index->layout->threads.count;
	g_autofree struct tr_thread **threads = g_new(struct tr_thread *, count + 1);

	index->facts.threads = open->threads = tr_threads_new(index->trace);
	threads[0] = NULL;
	for (size_t i = 0; i < count; i++)
		threads[i + 1] = tr_threads_restore(open->threads, &saved[i].thread);
	for (size_t i = 0; i < count; i++) {
		struct tr_thread *thread = threads[i + 1];

		thread->name = tr_index_get_string(index, saved[i].name);
		thread->process_name = tr_index_get_string(index, saved[i].process_name);
		thread->leader = threads[saved[i].leader];
		thread->parent = threads[saved[i].parent];
	}
}

static void load_tracks(struct open_index *open)
{
	tr_index *index = &open->index;
	const struct tr_saved_track *saved = get_table(index, index->layout->tracks);

	index->tracks = open->tracks = g_new(struct tr_track, index->layout->tracks.count);
	for (size_t i = 0; i < index->layout->tracks.count; i++) {
		open->tracks[i] = saved[i].track;
		open->tracks[i].name = tr_index_get_string(index, saved[i].name);
		open->tracks[i].unit = tr_index_get_string(index, saved[i].unit);
	}
}

static void load_loss(struct open_index *open)
{
	tr_index *index = &open->index;
	const struct tr_saved_loss *saved = get_table(index, index->layout->losses);

	open->loss = index->layout->loss;
	open->loss.details = g_array_new(false, false, sizeof(struct tr_loss_detail));
	for (size_t i = 0; i < index->layout->losses.count; i++) {
		struct tr_loss_detail detail = saved[i].detail;

		detail.cause = g_intern_string(tr_index_get_string(index, saved[i].cause));
		g_array_append_val(open->loss.details, detail);
	}
	index->facts.loss = &open->loss;
	index->facts.partial = tr_index_get_string(index, index->layout->partial);
	index->loss_status = tr_loss_get_status(&open->loss);
}

static void load_notes(tr_index *index)
{
	const uint32_t *saved = get_table(index, index->layout->notes);

	index->facts.notes = g_ptr_array_new();
	for (size_t i = 0; i < index->layout->notes.count; i++)
		g_ptr_array_add(index->facts.notes, (void *)tr_index_get_string(index, saved[i]));
}

static void load_machine(struct open_index *all, struct tr_trace *whole, unsigned int machine,
			 const struct tr_index_layout *layout)
{
	const tr_index *before = machine ? &all[machine - 1].index : NULL;
	struct open_index *open = &all[machine];
	const struct tr_cpu_events *cpu_events;
	tr_index *index = &open->index;

	all->machines[machine] = index;
	*index = (tr_index){ .trace = tr_trace_get_machine(whole, machine),
			     .whole = whole,
			     .machines = all->machines,
			     .machine = machine,
			     .n_machines = tr_trace_count_machines(whole),
			     .board = tr_trace_get_board(whole, machine),
			     .first_track = layout->first_track,
			     .facts = layout->facts,
			     .start_ns = tr_time_of(layout->facts.first_ns),
			     .end_ns = tr_time_of(layout->facts.last_ns),
			     .knows_context = layout->knows_context,
			     .has_stacks = layout->has_stacks,
			     .n_cpus = layout->cpus.count,
			     .n_rows = layout->rows.count,
			     .n_gaps = layout->gaps.count,
			     .file = (const uint8_t *)g_mapped_file_get_contents(all->mapping),
			     .layout = layout };
	index->thread_actors = get_table(index, layout->thread_actors);
	index->cpus = get_table(index, layout->cpus);
	index->rows = get_table(index, layout->rows);
	index->gaps = get_table(index, layout->gaps);
	cpu_events = get_table(index, layout->cpu_events);
	index->facts.cpu_events = cpu_events - TR_NO_CPU;
	if (before)
		index->threads_before = before->threads_before + before->layout->threads.count;
	load_threads(open);
	load_loss(open);
	load_notes(index);
}

static tr_index *load(struct tr_trace *trace, int fd, GError **error)
{
	g_autoptr(GError) cause = NULL;
	GMappedFile *mapping = g_mapped_file_new_from_fd(fd, false, &cause);
	unsigned int count = tr_trace_count_machines(trace);
	const struct tr_index_layout *layouts;
	struct open_index *all;

	if (!mapping) {
		tr_fail(error, TR_ERROR_IO, "cannot use the trace's index: %s", cause->message);
		tr_remedy(error, "raise the limit on address space, if `ulimit -v` shows one");
		return NULL;
	}

	layouts = tr_index_file_get_last(mapping, count * sizeof(*layouts));
	all = g_new0(struct open_index, count);
	all->mapping = mapping;
	all->machines = g_new(const tr_index *, count);
	tr_trace_ref(trace);
	for (unsigned int i = 0; i < count; i++)
		load_machine(all, trace, i, &layouts[i]);
	load_actors(all);
	load_tracks(all);
	for (unsigned int i = 1; i < count; i++) {
		all[i].index.actors = all->actors;
		all[i].index.n_actors = all->index.n_actors;
		all[i].index.tracks = all->tracks;
	}
	return &all->index;
}

void tr_index_close(tr_index *index)
{
	struct open_index *open = (struct open_index *)index;

	if (!open)
		return;

	for (unsigned int i = 0; i < index->n_machines; i++) {
		g_ptr_array_unref(open[i].index.facts.notes);
		tr_loss_clear(&open[i].loss);
		tr_threads_free(open[i].threads);
	}
	g_free(open->machines);
	g_free(open->tracks);
	g_free(open->actors);
	g_mapped_file_unref(open->mapping);
	tr_trace_unref(index->whole);
	g_free(open);
}

/* Returns false and sets *write_errno, but no error, if it is the file that failed. */
static bool build_into(int fd, struct tr_trace *trace, int *write_errno, const struct tr_wait *wait,
		       GError **error)
{
	g_autoptr(tr_index_writer) writer = tr_index_writer_new(fd);

	*write_errno = 0;
	if (!tr_index_build(trace, writer, wait, error))
		return false;
	tr_index_writer_finish(writer);
	*write_errno = tr_index_writer_get_errno(writer);
	return !*write_errno;
}

static tr_index *open_temporary(struct tr_trace *trace, const struct tr_wait *wait, GError **error)
{
	g_auto(tr_fd) fd = tr_temp_file_open();
	int write_errno = errno;

	if (fd >= 0 && build_into(fd, trace, &write_errno, wait, error))
		return load(trace, fd, error);
	if (write_errno) {
		tr_fail(error, TR_ERROR_IO, "cannot write the trace's index in %s: %s",
			tr_temp_get_parent(), g_strerror(write_errno));
		tr_remedy(error, "set XDG_CACHE_HOME or TMPDIR to a folder with more room");
	}
	return NULL;
}

static tr_index *open_cached(struct tr_trace *trace, const char *path, uint64_t limit_bytes,
			     const struct tr_wait *wait, GError **error)
{
	g_auto(tr_fd) fd = tr_file_open_regular(path, NULL);
	g_autoptr(tr_index_draft) draft = NULL;
	int write_errno = 0;

	if (fd >= 0 && tr_index_file_is_sound(fd, wait)) {
		futimens(fd, NULL);
		return load(trace, fd, error);
	}

	draft = tr_index_draft_new(path);
	if (draft && build_into(draft->fd, trace, &write_errno, wait, error)) {
		tr_index_draft_publish(draft, path, limit_bytes);
		return load(trace, draft->fd, error);
	}
	if (draft && !write_errno)
		return NULL;
	g_clear_pointer(&draft, tr_index_draft_free);

	/* Old indexes must not keep the disk full for ever, and the other folder may lie on it too.
	 */
	if (write_errno == ENOSPC || write_errno == EDQUOT || write_errno == EFBIG)
		tr_index_cache_empty(path);
	return open_temporary(trace, wait, error);
}

tr_index *tr_index_open_machines(struct tr_trace *trace, const struct tr_wait *wait, GError **error)
{
	g_autofree char *path = tr_index_cache_path_new(trace);
	uint64_t limit_bytes;

	if (!tr_index_cache_get_limit(&limit_bytes, error))
		return NULL;
	return path && limit_bytes ? open_cached(trace, path, limit_bytes, wait, error) :
				     open_temporary(trace, wait, error);
}
