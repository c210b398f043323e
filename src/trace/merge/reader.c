/* SPDX-License-Identifier: MIT */
/* Opens the parts that a parts.json lists, and describes them as one trace. */
#include "trace/merge/merge.h"

static bool recognise(const char *path, const uint8_t *head, size_t size)
{
	static const char schema[] = "\"tracerec.parts/";

	return head && (g_str_has_suffix(path, "/" TR_PARTS_FILE) ||
			(*head == '{' && memmem(head, size, schema, strlen(schema))));
}

static void merge_close(void *reader)
{
	struct merge *merge = reader;

	for (size_t i = 0; i < merge->count; i++) {
		tr_trace_unref(merge->parts[i].trace);
		tr_clock_clear(&merge->parts[i].clock);
		g_ptr_array_unref(merge->parts[i].types);
	}
	tr_parts_free(merge->list);
	g_free(merge);
}

/* To time its off-CPU stacks, perf records the switches that the first part usually has too. */
static bool is_repeated(GHashTable *earlier, const struct tr_event_type *type)
{
	return type->kind != TR_EVENT_SAMPLE && type->kind != TR_EVENT_USER &&
	       g_hash_table_contains(earlier, type->kernel_name);
}

static bool declare_types(struct merge *merge, struct merge_part *part, GError **error)
{
	g_autoptr(GHashTable) earlier = g_hash_table_new(g_str_hash, g_str_equal);
	const struct tr_event_type *type;

	if (!merge->of_machines && !merge->list->recorded_apart) {
		for (uint32_t i = 1; (type = tr_trace_get_type(merge->trace, i)); i++)
			g_hash_table_add(earlier, (void *)type->kernel_name);
	}

	part->only_samples = !merge->of_machines;
	g_ptr_array_add(part->types, (void *)&tr_type_derived);
	for (uint32_t i = 1; (type = tr_trace_get_type(part->trace, i)); i++) {
		const struct tr_event_type *whole = NULL;

		if (!is_repeated(earlier, type)) {
			whole = tr_trace_add_type(merge->trace, type->system, type->name,
						  type->kind, type->kernel_name);
			if (!whole)
				return tr_fail(error, TR_ERROR_UNSUPPORTED,
					       "%s has more than %d kinds of event",
					       merge->info->path, TR_MAX_TYPES);
		}
		g_ptr_array_add(part->types, (void *)whole);
		part->only_samples &= !whole || whole->kind == TR_EVENT_SAMPLE;
	}
	return true;
}

static void take_if_unknown(char **text, const char *given)
{
	if (!*text)
		*text = g_strdup(given);
}

static void describe_machine(const struct merge_part *part, struct tr_trace_info *info)
{
	const struct tr_trace_info *own = tr_trace_get_info(part->trace);

	take_if_unknown(&info->os, own->os);
	take_if_unknown(&info->kernel, own->kernel);
	take_if_unknown(&info->arch, own->arch);
	take_if_unknown(&info->hostname, own->hostname);
	take_if_unknown(&info->clock, own->clock);
	take_if_unknown(&info->boot_id, own->boot_id);
	info->cpus = MAX(info->cpus, own->cpus);
	if (own->has_wall_offset && !info->has_wall_offset && !part->clock.snapshots) {
		info->has_wall_offset = true;
		info->wall_offset_ns = own->wall_offset_ns;
	}
}

static void pass_on_remarks(struct merge *merge, const struct merge_part *part,
			    struct tr_trace_info *info)
{
	const struct tr_trace_info *own = tr_trace_get_info(part->trace);
	const char *machine = part->listed->machine;

	for (size_t i = 0; i < own->clock_steps->len; i++) {
		struct tr_clock_step step =
			g_array_index(own->clock_steps, struct tr_clock_step, i);

		step.at_ns = tr_clock_convert(&part->clock, step.at_ns);
		g_array_append_val(info->clock_steps, step);
	}
	info->has_unread |= own->has_unread;
	for (size_t i = 0; i < own->warnings->len; i++)
		tr_trace_warn(merge->trace, "%s%s%s", machine ?: "", machine ? ": " : "",
			      (const char *)own->warnings->pdata[i]);
}

static void describe(struct merge *merge, const struct merge_part *part, struct tr_trace_info *info)
{
	const struct tr_trace_info *own = tr_trace_get_info(part->trace);
	uint64_t start_ns = own->start_ns ? tr_clock_convert(&part->clock, own->start_ns) : 0;
	g_autofree char *tracers = info->tracer;

	if (tracers && merge->of_machines && own->tracer && strstr(tracers, own->tracer))
		info->tracer = g_steal_pointer(&tracers);
	else
		info->tracer = tracers ? g_strjoin(", ", tracers, own->tracer, NULL) :
					 g_strdup(own->tracer);
	if (!merge->of_machines || part == merge->parts)
		describe_machine(part, info);
	take_if_unknown(&info->partial, own->partial);
	info->start_ns = info->parts->len ? MIN(info->start_ns, start_ns) : start_ns;
	info->seekable &= own->seekable && !part->clock.snapshots;
	g_ptr_array_add(info->parts, (void *)own);

	tr_part_add_loss(part->listed, &own->loss, &info->loss);
	pass_on_remarks(merge, part, info);
}

static bool add_machine(struct merge *merge, struct merge_part *part, GError **error)
{
	const struct tr_trace_info *own = tr_trace_get_info(part->trace);
	const struct tr_part *listed = part->listed;
	struct tr_machine machine = g_array_index(own->machines, struct tr_machine, 0);

	if (machine.trace)
		return tr_fail(error, TR_ERROR_DAMAGED,
			       "%s holds several machines, so it cannot be a part", own->path);
	if (!merge->of_machines)
		return true;

	machine.name = listed->machine;
	machine.trace = part->trace;
	machine.conversion = &part->clock;
	machine.aligned_by = listed->aligned_by;
	machine.error_ns = listed->error_ns.known && listed->error_ns.value >= 0 ?
				   (uint64_t)listed->error_ns.value :
				   TR_CLOCK_ERROR_UNKNOWN;
	if (part == merge->parts)
		tr_trace_set_first_machine(merge->trace, machine);
	else
		part->machine = (uint8_t)tr_trace_add_machine(merge->trace, machine);
	return true;
}

/* Under TR_OPEN_PARTIAL, a part that cannot be read is left out. */
static bool add_part(struct merge *merge, const struct tr_part *listed, struct tr_trace_info *info,
		     const struct tr_wait *wait, GError **error)
{
	g_autofree char *dir = g_path_get_dirname(info->path);
	g_autofree char *path = g_build_filename(dir, listed->path, NULL);
	struct merge_part *part = &merge->parts[merge->count];

	tr_trace_note_input(merge->trace, path);
	if (g_file_test(path, G_FILE_TEST_EXISTS))
		part->trace = tr_trace_open_part(merge->trace, path, wait, error);
	else
		tr_fail(error, TR_ERROR_DAMAGED, "%s, which is a part of the trace, is missing",
			path);
	if (!part->trace)
		return tr_trace_tolerate(merge->trace, error);

	merge->count++;
	part->listed = listed;
	part->types = g_ptr_array_new();
	tr_part_get_clock(listed, &part->clock);
	describe(merge, part, info);
	return add_machine(merge, part, error) && declare_types(merge, part, error);
}

static void choose_window(struct merge *merge)
{
	const tr_parts *list = merge->list;
	const struct tr_trace_info *first = tr_trace_get_info(merge->parts[0].trace);

	merge->to_ns = UINT64_MAX;
	if (list->recorded_apart && list->to_ns.known) {
		merge->from_ns = MAX(list->from_ns.value, 0);
		merge->to_ns = MAX(list->to_ns.value, 0);
		return;
	}
	if (!list->within_first || merge->of_machines ||
	    merge->parts[0].listed != list->parts->pdata[0])
		return;

	merge->from_ns = first->start_ns;
	merge->to_ns = MAX(list->to_ns.value, 0);
	/* With loss, the time before the first event may not have been a quiet one. */
	if (list->from_ns.value > 0 && !tr_loss_count_details(&first->loss))
		merge->from_ns = MIN(first->start_ns ?: UINT64_MAX, (uint64_t)list->from_ns.value);
}

/* 0 unless a part has events from before its recording, and those are the first of all. */
static uint64_t find_recorded_from(const struct merge *merge)
{
	size_t count = merge->list->within_first ? 1 : merge->count;
	uint64_t earliest_ns = UINT64_MAX;
	bool has_older_events = false;

	for (const struct merge_part *part = merge->parts; part < merge->parts + count; part++) {
		const struct tr_trace_info *own = tr_trace_get_info(part->trace);
		uint64_t own_ns = own->recorded_from_ns ?: own->start_ns;

		has_older_events |= own->recorded_from_ns != 0;
		earliest_ns = MIN(earliest_ns, own_ns ? tr_clock_convert(&part->clock, own_ns) : 0);
	}
	return has_older_events && earliest_ns > merge->info->start_ns ? earliest_ns : 0;
}

static bool add_parts(struct merge *merge, struct tr_trace_info *info, const struct tr_wait *wait,
		      GError **error)
{
	info->version = g_strdup("1");
	info->clock = g_strdup(merge->list->clock);
	info->seekable = info->loss.known = true;
	merge->of_machines = ((const struct tr_part *)merge->list->parts->pdata[0])->machine;
	for (size_t i = 0; i < merge->list->parts->len; i++) {
		if (!add_part(merge, merge->list->parts->pdata[i], info, wait, error))
			return false;
	}
	if (!merge->count)
		return tr_fail(error, TR_ERROR_DAMAGED, "%s", info->partial);

	for (size_t i = 0; merge->list->missing && i < merge->list->missing->len; i++) {
		tr_trace_warn(merge->trace, "the board %s failed, and is missing from the trace",
			      (const char *)merge->list->missing->pdata[i]);
		tr_loss_add(&info->loss, "board_missing", TR_LOSS_UNKNOWN, TR_LOSS_UNKNOWN);
	}
	choose_window(merge);
	info->start_ns = MAX(info->start_ns, merge->from_ns);
	info->recorded_from_ns = find_recorded_from(merge);
	return true;
}

static void *merge_open(struct tr_trace *trace, struct tr_trace_info *info,
			const struct tr_wait *wait, GError **error)
{
	struct merge *merge = g_new0(struct merge, 1);

	merge->trace = trace;
	merge->info = info;
	merge->list = tr_parts_read(info->path, error);
	if (!merge->list)
		tr_remedy(error, "give one of the files beside it, to read that part alone");
	if (merge->list && add_parts(merge, info, wait, error))
		return merge;

	merge_close(merge);
	return NULL;
}

/* An address or a thread's id means nothing on another machine. */
static size_t count_first_machine_parts(const struct merge *merge)
{
	return merge->of_machines ? 1 : merge->count;
}

static const char *get_symbol(void *reader, uint64_t address)
{
	const struct merge *merge = reader;
	const char *name = NULL;

	for (size_t i = 0; i < count_first_machine_parts(merge) && !name; i++)
		name = tr_trace_get_symbol(merge->parts[i].trace, address);
	return name;
}

static const char *get_thread_name(void *reader, int32_t tid)
{
	const struct merge *merge = reader;
	const char *name = NULL;

	for (size_t i = 0; i < count_first_machine_parts(merge) && !name; i++)
		name = tr_trace_get_thread_name(merge->parts[i].trace, tid);
	return name;
}

const struct tr_format tr_format_merge = {
	.name = "merged",
	.file_name = TR_PARTS_FILE,
	.has_parts = true,
	.recognise = recognise,
	.open = merge_open,
	.close = merge_close,
	.start = merge_start,
	.read = merge_read,
	.stop = merge_stop,
	.origin = merge_get_origin,
	.symbol = get_symbol,
	.thread_name = get_thread_name,
};
