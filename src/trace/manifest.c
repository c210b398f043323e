/* SPDX-License-Identifier: MIT */
#include "trace/manifest.h"

#include "base/file.h"
#include "base/json.h"

struct stored_detail {
	json_object *source;
	char *cause;
	struct tr_optional_int cpu, events, from_ns, to_ns;
};

/* What tr_loss_to_json() writes. */
struct stored_loss {
	json_object *source;
	char *status;
	int64_t events;
	bool lower_bound;
	GPtrArray *details;
};

/* clang-format off */
static const struct tr_mapping detail_mapping = TR_MAPPING(struct stored_detail,
	{ TR_MEMBER(struct stored_detail, cause), .required = true },
	{ TR_MEMBER(struct stored_detail, cpu) },
	{ TR_MEMBER(struct stored_detail, events) },
	{ TR_MEMBER(struct stored_detail, from_ns) },
	{ TR_MEMBER(struct stored_detail, to_ns) });

static const struct tr_mapping loss_mapping = TR_MAPPING(struct stored_loss,
	{ TR_MEMBER(struct stored_loss, status), .required = true },
	{ TR_MEMBER(struct stored_loss, events) },
	{ TR_MEMBER(struct stored_loss, lower_bound) },
	{ TR_MEMBER_STRUCTS(struct stored_loss, details, &detail_mapping) });
/* clang-format on */

static int64_t value_or(struct tr_optional_int number, int64_t unknown)
{
	return number.known ? number.value : unknown;
}

static struct tr_loss *loss_new(const struct stored_loss *stored)
{
	struct tr_loss *loss = g_new0(struct tr_loss, 1);

	loss->known = !g_str_equal(stored->status, "unknown");
	loss->lower_bound = stored->lower_bound;
	for (size_t i = 0; stored->details && i < stored->details->len; i++) {
		const struct stored_detail *detail = stored->details->pdata[i];
		int64_t cpu = value_or(detail->cpu, TR_LOSS_UNKNOWN);

		tr_loss_add_range(loss, g_intern_string(detail->cause),
				  cpu >= 0 && cpu <= INT16_MAX ? (int)cpu : TR_LOSS_UNKNOWN,
				  value_or(detail->events, TR_LOSS_UNKNOWN),
				  value_or(detail->from_ns, TR_LOSS_NO_TIME),
				  value_or(detail->to_ns, TR_LOSS_NO_TIME));
	}
	/* "lost" without details still counts as a loss. */
	if (g_str_equal(stored->status, "lost") && !tr_loss_count_details(loss))
		tr_loss_add(loss, "lost", TR_LOSS_UNKNOWN, stored->events ?: TR_LOSS_UNKNOWN);
	return loss;
}

static bool read_loss(void *slot, const struct tr_member *member, json_object *value,
		      const struct tr_json_path *path, GError **error)
{
	static const char *const statuses[] = { "none", "lost", "unknown", NULL };
	struct stored_loss *stored = tr_mapping_read(&loss_mapping, value, path, error);
	bool ok = stored && (g_strv_contains(statuses, stored->status) ||
			     tr_json_path_fail(&(struct tr_json_path){ path, value, "status", 0 },
					       "must be none, lost or unknown", error));

	if (ok)
		*(struct tr_loss **)slot = loss_new(stored);
	tr_mapping_free(&loss_mapping, stored);
	return ok;
}

static void clear_loss(void *slot, const struct tr_member *member)
{
	struct tr_loss *loss = *(struct tr_loss **)slot;

	if (loss)
		tr_loss_clear(loss);
	g_free(loss);
}

/* A loss is only ever replaced whole, and tr_manifest_set_loss() then forgets the stored one. */
static json_object *write_loss(const void *slot, const struct tr_member *member,
			       json_object *stored)
{
	const struct tr_loss *loss = *(struct tr_loss *const *)slot;

	if (!loss)
		return NULL;
	return stored ? tr_json_copy(stored) : tr_loss_to_json(loss);
}

static const struct tr_codec loss_codec = { read_loss, write_loss, clear_loss };

/* clang-format off */
static const struct tr_mapping disk_mapping = TR_MAPPING(struct tr_disk,
	{ TR_MEMBER(struct tr_disk, name), .required = true },
	{ TR_MEMBER(struct tr_disk, device), .required = true });

const struct tr_mapping tr_board_identity_mapping = TR_MAPPING(tr_board_identity,
	{ TR_MEMBER(tr_board_identity, name) },
	{ TR_MEMBER(tr_board_identity, address) },
	{ TR_MEMBER(tr_board_identity, hostname) },
	{ TR_MEMBER(tr_board_identity, kernel) },
	{ TR_MEMBER(tr_board_identity, version) },
	{ TR_MEMBER(tr_board_identity, arch) },
	{ TR_MEMBER(tr_board_identity, cpus) },
	{ TR_MEMBER_STRUCTS(tr_board_identity, disks, &disk_mapping) });

static const struct tr_mapping program_mapping = TR_MAPPING(struct tr_manifest_program,
	{ TR_MEMBER(struct tr_manifest_program, exit_status), .required = true, .always = true },
	{ TR_MEMBER(struct tr_manifest_program, terminated), .always = true });

static const struct tr_mapping thread_mapping = TR_MAPPING(struct tr_manifest_thread,
	{ TR_MEMBER(struct tr_manifest_thread, id) },
	{ TR_MEMBER(struct tr_manifest_thread, name) },
	{ TR_MEMBER(struct tr_manifest_thread, owner) });

static const struct tr_mapping companion_mapping = TR_MAPPING(struct tr_manifest_companion,
	{ TR_MEMBER(struct tr_manifest_companion, tool), .required = true },
	{ TR_MEMBER(struct tr_manifest_companion, settings) });

static const struct tr_mapping file_mapping = TR_MAPPING(struct tr_manifest_file,
	{ TR_MEMBER(struct tr_manifest_file, path), .required = true },
	{ TR_MEMBER(struct tr_manifest_file, bytes) },
	{ TR_MEMBER(struct tr_manifest_file, sha256), .required = true });

const struct tr_mapping tr_manifest_probe_mapping = TR_MAPPING(struct tr_manifest_probe,
	{ TR_MEMBER(struct tr_manifest_probe, name), .required = true },
	{ TR_MEMBER(struct tr_manifest_probe, event), .required = true },
	{ TR_MEMBER(struct tr_manifest_probe, file) },
	{ TR_MEMBER(struct tr_manifest_probe, build_id) },
	{ TR_MEMBER(struct tr_manifest_probe, symbols) },
	{ TR_MEMBER(struct tr_manifest_probe, offsets) },
	{ TR_MEMBER(struct tr_manifest_probe, entries) },
	{ TR_MEMBER(struct tr_manifest_probe, returns) },
	{ TR_MEMBER(struct tr_manifest_probe, missed) });

static const struct tr_mapping part_mapping = TR_MAPPING(struct tr_manifest_part,
	{ TR_MEMBER(struct tr_manifest_part, name), .required = true },
	{ TR_MEMBER(struct tr_manifest_part, ns), .always = true });

const struct tr_mapping tr_manifest_sample_mapping = TR_MAPPING(struct tr_manifest_sample,
	{ TR_MEMBER(struct tr_manifest_sample, kind), .required = true },
	{ TR_MEMBER(struct tr_manifest_sample, cpu), .always = true },
	{ TR_MEMBER(struct tr_manifest_sample, from_ns), .always = true },
	{ TR_MEMBER(struct tr_manifest_sample, to_ns), .always = true },
	{ TR_MEMBER(struct tr_manifest_sample, irq_latency_ns) },
	{ TR_MEMBER(struct tr_manifest_sample, name) },
	{ TR_MEMBER(struct tr_manifest_sample, tid) },
	{ TR_MEMBER(struct tr_manifest_sample, unfinished) },
	{ TR_MEMBER_STRUCTS(struct tr_manifest_sample, parts, &part_mapping) });

const struct tr_mapping tr_manifest_until_mapping = TR_MAPPING(struct tr_manifest_until,
	{ TR_MEMBER(struct tr_manifest_until, condition) },
	{ TR_MEMBER(struct tr_manifest_until, wakeup_ns) },
	{ TR_MEMBER(struct tr_manifest_until, events) },
	{ TR_MEMBER(struct tr_manifest_until, kind) },
	{ TR_MEMBER(struct tr_manifest_until, limit_ns) },
	{ TR_MEMBER(struct tr_manifest_until, by_host) },
	{ TR_MEMBER_STRUCT(struct tr_manifest_until, sample, &tr_manifest_sample_mapping) },
	{ TR_MEMBER(struct tr_manifest_until, overwritten) },
	{ TR_MEMBER(struct tr_manifest_until, caught) },
	{ TR_MEMBER(struct tr_manifest_until, inconclusive) },
	{ TR_MEMBER(struct tr_manifest_until, why) });

static const struct tr_mapping reading_mapping = TR_MAPPING(struct tr_clock_reading,
	{ TR_MEMBER(struct tr_clock_reading, sent_ns), .required = true, .always = true },
	{ TR_MEMBER(struct tr_clock_reading, board_ns), .required = true, .always = true },
	{ TR_MEMBER(struct tr_clock_reading, received_ns), .required = true, .always = true });

static const struct tr_mapping readings_mapping = TR_MAPPING(struct tr_clock_readings,
	{ TR_MEMBER(struct tr_clock_readings, clock), .required = true },
	{ TR_MEMBER(struct tr_clock_readings, host_boot_id) },
	{ TR_MEMBER(struct tr_clock_readings, host_wall_offset_ns), .required = true, .always = true },
	{ TR_MEMBER(struct tr_clock_readings, resolution_ns), .always = true },
	{ TR_MEMBER_STRUCTS(struct tr_clock_readings, readings, &reading_mapping), .required = true });

static const struct tr_mapping trace_mapping = TR_MAPPING(struct tr_manifest_trace,
	{ TR_MEMBER(struct tr_manifest_trace, machine), .required = true },
	{ TR_MEMBER(struct tr_manifest_trace, path) },
	{ TR_MEMBER(struct tr_manifest_trace, origin) },
	{ TR_MEMBER(struct tr_manifest_trace, failure) },
	{ TR_MEMBER(struct tr_manifest_trace, aligned_by) },
	{ TR_MEMBER(struct tr_manifest_trace, offset_ns) },
	{ TR_MEMBER(struct tr_manifest_trace, drift_ppb) },
	{ TR_MEMBER(struct tr_manifest_trace, error_ns) },
	{ TR_MEMBER(struct tr_manifest_trace, round_trip_ns) });

static const struct tr_mapping whole_mapping = TR_MAPPING(struct tr_manifest_whole,
	{ TR_MEMBER(struct tr_manifest_whole, id), .required = true },
	{ TR_MEMBER_STRUCTS(struct tr_manifest_whole, traces, &trace_mapping), .required = true });

const struct tr_mapping tr_manifest_mapping = TR_MAPPING(tr_manifest,
	{ TR_MEMBER(tr_manifest, schema) },
	{ TR_MEMBER(tr_manifest, status) },
	{ TR_MEMBER(tr_manifest, id) },
	{ TR_MEMBER(tr_manifest, started) },
	{ TR_MEMBER(tr_manifest, tracerec) },
	{ TR_MEMBER(tr_manifest, scratch) },
	{ TR_MEMBER(tr_manifest, tool) },
	{ TR_MEMBER(tr_manifest, reason) },
	{ TR_MEMBER_STRUCT(tr_manifest, board, &tr_board_identity_mapping) },
	{ TR_MEMBER(tr_manifest, request) },
	{ TR_MEMBER(tr_manifest, settings) },
	{ TR_MEMBER_STRUCTS(tr_manifest, companions, &companion_mapping) },
	{ TR_MEMBER(tr_manifest, clock) },
	{ TR_MEMBER(tr_manifest, commands) },
	{ TR_MEMBER(tr_manifest, warnings) },
	{ TR_MEMBER(tr_manifest, folder) },
	{ TR_MEMBER(tr_manifest, ended_by) },
	{ TR_MEMBER_STRUCT(tr_manifest, program, &program_mapping) },
	{ TR_MEMBER_WITH(tr_manifest, loss, &loss_codec) },
	{ TR_MEMBER(tr_manifest, event_bytes) },
	{ TR_MEMBER(tr_manifest, events) },
	{ TR_MEMBER_STRUCTS(tr_manifest, own_threads, &thread_mapping) },
	{ TR_MEMBER(tr_manifest, own_threads_complete) },
	{ TR_MEMBER(tr_manifest, program_pid) },
	{ TR_MEMBER(tr_manifest, oom_kills) },
	{ TR_MEMBER_STRUCT(tr_manifest, until, &tr_manifest_until_mapping) },
	{ TR_MEMBER_STRUCTS(tr_manifest, probes, &tr_manifest_probe_mapping) },
	{ TR_MEMBER(tr_manifest, boot_id) },
	{ TR_MEMBER_STRUCT(tr_manifest, clock_readings, &readings_mapping) },
	{ TR_MEMBER_STRUCTS(tr_manifest, traces, &trace_mapping) },
	{ TR_MEMBER_STRUCT(tr_manifest, part_of, &whole_mapping) },
	{ TR_MEMBER_STRUCTS(tr_manifest, files, &file_mapping) });
/* clang-format on */

tr_manifest *tr_manifest_from_json(json_object *document, GError **error)
{
	return tr_mapping_read(&tr_manifest_mapping, document, NULL, error);
}

json_object *tr_manifest_to_json(const tr_manifest *manifest)
{
	return tr_mapping_write(&tr_manifest_mapping, manifest);
}

tr_manifest *tr_manifest_copy(const tr_manifest *manifest)
{
	g_autoptr(json_object) shared = tr_manifest_to_json(manifest);
	g_autoptr(json_object) document = tr_json_copy(shared);
	tr_manifest *copy = tr_manifest_from_json(document, NULL);

	g_assert(copy);
	return copy;
}

void tr_manifest_free(tr_manifest *manifest)
{
	tr_mapping_free(&tr_manifest_mapping, manifest);
}

struct tr_manifest_whole *tr_manifest_whole_copy(const struct tr_manifest_whole *whole)
{
	g_autoptr(json_object) document = tr_mapping_write(&whole_mapping, whole);

	return document ? tr_mapping_read(&whole_mapping, document, NULL, NULL) : NULL;
}

void tr_board_identity_free(tr_board_identity *board)
{
	tr_mapping_free(&tr_board_identity_mapping, board);
}

void tr_manifest_set_loss(tr_manifest *manifest, const struct tr_loss *loss)
{
	struct tr_loss *copy = g_new(struct tr_loss, 1);

	*copy = tr_loss_copy(loss);
	copy->known |= tr_loss_count_details(copy) > 0;
	clear_loss(&manifest->loss, NULL);
	manifest->loss = copy;
	if (manifest->source)
		json_object_object_del(manifest->source, "loss");
}

void tr_manifest_warn(tr_manifest *manifest, const char *text)
{
	if (!manifest->warnings)
		manifest->warnings = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(manifest->warnings, g_strdup(text));
}

static GPtrArray *reset(GPtrArray **list, const struct tr_mapping *mapping)
{
	tr_codec_structs.clear(list, &(struct tr_member){ .mapping = mapping });
	*list = g_ptr_array_new();
	return *list;
}

GPtrArray *tr_manifest_reset_own_threads(tr_manifest *manifest)
{
	return reset(&manifest->own_threads, &thread_mapping);
}

GPtrArray *tr_manifest_reset_files(tr_manifest *manifest)
{
	return reset(&manifest->files, &file_mapping);
}

GPtrArray *tr_manifest_reset_traces(tr_manifest *manifest)
{
	return reset(&manifest->traces, &trace_mapping);
}

char *tr_manifest_tools_new(const tr_manifest *manifest)
{
	const GPtrArray *companions = manifest->companions;
	GString *names = g_string_new(manifest->tool);

	for (size_t i = 0; companions && i < companions->len; i++) {
		const struct tr_manifest_companion *companion = companions->pdata[i];

		g_string_append_printf(names, "%s%s", i + 1 < companions->len ? ", " : " and ",
				       companion->tool);
	}
	return g_string_free(names, false);
}

const char *tr_manifest_get_loss_status(const tr_manifest *manifest)
{
	return manifest->loss ? tr_loss_get_status(manifest->loss) : "unknown";
}

size_t tr_manifest_count_files(const tr_manifest *manifest)
{
	return manifest->files ? manifest->files->len : 0;
}

const struct tr_manifest_file *tr_manifest_get_file(const tr_manifest *manifest, size_t index)
{
	return manifest->files->pdata[index];
}

const struct tr_manifest_file *tr_manifest_find_file(const tr_manifest *manifest,
						     const char *relative)
{
	if (!tr_path_is_contained(relative))
		return NULL;

	for (size_t i = 0; i < tr_manifest_count_files(manifest); i++) {
		if (g_str_equal(tr_manifest_get_file(manifest, i)->path, relative))
			return tr_manifest_get_file(manifest, i);
	}
	return NULL;
}

int64_t tr_manifest_count_bytes(const tr_manifest *manifest)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < tr_manifest_count_files(manifest); i++)
		bytes += tr_manifest_get_file(manifest, i)->bytes.value;
	return (int64_t)bytes;
}

void tr_manifest_forget_boot(tr_manifest *manifest)
{
	g_clear_pointer(&manifest->boot_id, g_free);
	tr_mapping_free(&readings_mapping, g_steal_pointer(&manifest->clock_readings));
}
