/* What a perf.data says of itself: its events, the machine, and the build ids of its files. */
#include "base/file.h"
#include "trace/perf/perf.h"

#define PIPE_HEADER_BYTES 16
#define FILE_HEADER_BYTES 104
#define FEATURE_BITS_AT 72
#define SIMPLEPERF_BITS_AT (FEATURE_BITS_AT + 128 / 8)
#define UPDATE_OF_NAME 2
#define SECTION_BYTES 16
#define MAX_ATTRS 4096
#define MAX_IDS (1u << 20)
#define BUILD_ID_BYTES 20
#define BUILD_ID_HAS_SIZE (1 << 15)

enum feature {
	TRACING_DATA = 1,
	BUILD_IDS = 2,
	HOSTNAME = 3,
	RELEASE = 4,
	ARCH = 6,
	CPU_COUNT = 7,
	EVENT_NAMES = 12,
	DIRECTORY = 24,
	CLOCK_DATA = 29,
};

/* Bit fields of perf_event_attr. */
enum {
	FLAG_NO_USER = 4,
	FLAG_NO_KERNEL = 5,
	FLAG_FREQUENCY = 10,
	FLAG_SAMPLE_ID_ALL = 18,
	FLAG_SWITCH = 26,
	FLAG_BACKWARD = 27
};

static void object_free(void *data)
{
	tr_symbols_free(((struct perf_object *)data)->symbols);
	g_free(data);
}

void perf_free(struct perf *perf)
{
	if (!perf)
		return;

	if (perf->file.fd >= 0)
		close(perf->file.fd);
	if (perf->kallsyms.path)
		close(perf->kallsyms.fd);
	g_ptr_array_unref(perf->attrs);
	g_hash_table_unref(perf->attr_by_id);
	g_hash_table_unref(perf->objects);
	g_hash_table_unref(perf->thread_names);
	tr_input_clear(&perf->tracing_data);
	g_array_unref(perf->floors);
	g_array_unref(perf->gaps);
	g_array_unref(perf->waits_ns);
	ftrace_clear(&perf->ftrace);
	g_string_chunk_free(perf->strings);
	g_free(perf->sysroot);
	g_free(perf);
}

const char *perf_keep(struct perf *perf, struct tr_str text)
{
	g_autofree char *copy = g_strndup(text.size ? text.data : "", tr_str_len(text));

	return g_string_chunk_insert_const(perf->strings, copy);
}

struct perf_object *perf_add_object(struct perf *perf, struct tr_str path,
				    struct perf_bytes build_id)
{
	const char *key = perf_keep(perf, path);
	struct perf_object *object = g_hash_table_lookup(perf->objects, key);
	g_autofree char *hex = tr_build_id_new(build_id.at, build_id.left);

	if (!object) {
		object = g_new0(struct perf_object, 1);
		object->path = key;
		g_hash_table_insert(perf->objects, (void *)key, object);
	}
	if (hex && !object->build_id)
		object->build_id = perf_keep(perf, tr_str_of(hex));
	return object;
}

static struct perf_bytes bytes_of(const struct perf *perf, const void *data, size_t size)
{
	return (struct perf_bytes){ data, size, perf->file.swap, false };
}

static struct perf_bytes take_part(struct perf_bytes *bytes, uint64_t size)
{
	const uint8_t *at = perf_take(bytes, size);

	return (struct perf_bytes){ at, at ? size : 0, bytes->swap, bytes->overrun };
}

static bool load(const struct perf *perf, struct perf_bytes *section, const char *what,
		 struct tr_input *in, GError **error)
{
	struct tr_blob blob = { .offset = perf_take_uint(section, 8) };

	blob.size = perf_take_uint(section, 8);
	return tr_input_load(&perf->file, blob, what, in, error);
}

static bool has_flag(const struct perf *perf, uint64_t flags, int bit)
{
	return flags >> (perf->file.big_endian ? 63 - bit : bit) & 1;
}

static bool add_attr(struct perf *perf, struct perf_bytes bytes, struct perf_bytes ids,
		     uint64_t offset, GError **error)
{
	struct perf_attr *attr = g_new0(struct perf_attr, 1);
	uint64_t flags;

	g_ptr_array_add(perf->attrs, attr);
	attr->type = (uint32_t)perf_take_uint(&bytes, 4);
	perf_take(&bytes, 4);
	attr->config = perf_take_uint(&bytes, 8);
	attr->period = perf_take_uint(&bytes, 8);
	attr->sample_type = perf_take_uint(&bytes, 8);
	attr->read_format = perf_take_uint(&bytes, 8);
	flags = perf_take_uint(&bytes, 8);
	attr->by_frequency = has_flag(perf, flags, FLAG_FREQUENCY);
	attr->sample_id_all = has_flag(perf, flags, FLAG_SAMPLE_ID_ALL);
	attr->context_switch = has_flag(perf, flags, FLAG_SWITCH);
	attr->write_backward = has_flag(perf, flags, FLAG_BACKWARD);
	attr->no_user = has_flag(perf, flags, FLAG_NO_USER);
	attr->no_kernel = has_flag(perf, flags, FLAG_NO_KERNEL);
	attr->counters = ids.left / 8;

	if (bytes.overrun)
		return tr_infile_damaged(&perf->file, offset, error,
					 "an event's description is too short");
	if (perf->attrs->len > MAX_ATTRS ||
	    g_hash_table_size(perf->attr_by_id) + ids.left / 8 > MAX_IDS)
		return tr_infile_damaged(&perf->file, offset, error,
					 "there are more than %d events or %u counters", MAX_ATTRS,
					 MAX_IDS);
	while (ids.left >= 8) {
		uint64_t id = perf_take_uint(&ids, 8);

		g_hash_table_insert(perf->attr_by_id, g_memdup2(&id, sizeof(id)), attr);
	}
	return true;
}

static bool read_attrs(struct perf *perf, struct perf_bytes *header, GError **error)
{
	uint64_t entry_size = perf_take_uint(header, 8);
	g_auto(tr_input) table = { 0 };
	struct perf_bytes entries;

	if (!load(perf, header, "the list of events", &table, error))
		return false;
	if (entry_size <= SECTION_BYTES || table.size % entry_size)
		return tr_infile_damaged(&perf->file, 0, error,
					 "the list of events has the wrong size");

	for (entries = bytes_of(perf, table.memory, table.size); entries.left;) {
		struct perf_bytes attr = take_part(&entries, entry_size - SECTION_BYTES);
		g_auto(tr_input) ids = { 0 };

		if (!load(perf, &entries, "the list of counters", &ids, error) ||
		    !add_attr(perf, attr, bytes_of(perf, ids.memory, ids.size), table.origin,
			      error))
			return false;
	}
	return true;
}

static bool read_header(struct perf *perf, GError **error)
{
	uint8_t raw[FILE_HEADER_BYTES];
	struct perf_bytes header;
	uint64_t size;

	if (!tr_infile_read(&perf->file, 0, raw, PIPE_HEADER_BYTES, "the header", error))
		return false;

	if (raw[0] == PERF_SIMPLEPERF_REPORT[0]) {
		tr_fail(error, TR_ERROR_UNSUPPORTED,
			"%s is the output of simpleperf report-sample, which is not read",
			perf->file.path);
		return tr_remedy(error, "give the perf.data that it was made from");
	}

	perf->file.big_endian = raw[0] == '2';
	perf->file.swap = perf->file.big_endian != (G_BYTE_ORDER == G_BIG_ENDIAN);
	perf->is_pipe = tr_load_u64(raw + 8, perf->file.swap) == PIPE_HEADER_BYTES;
	perf->data_offset = PIPE_HEADER_BYTES;
	perf->data_end = perf->file.size;
	if (perf->is_pipe)
		return true;

	header = bytes_of(perf, raw + PIPE_HEADER_BYTES, sizeof(raw) - PIPE_HEADER_BYTES);
	if (!tr_infile_read(&perf->file, 0, raw, sizeof(raw), "the header", error) ||
	    !read_attrs(perf, &header, error))
		return false;

	perf->is_simpleperf = tr_load_u64(raw + SIMPLEPERF_BITS_AT, false) != 0;
	perf->data_offset = perf_take_uint(&header, 8);
	size = perf_take_uint(&header, 8);
	perf->unfinished = !size;
	if (size && __builtin_add_overflow(perf->data_offset, size, &perf->data_end))
		return tr_infile_damaged(&perf->file, 0, error, "the data has an impossible size");
	return true;
}

struct perf *perf_new(const char *path, GError **error)
{
	g_autoptr(perf_file) perf = g_new0(struct perf, 1);

	perf->strings = g_string_chunk_new(16384);
	perf->attrs = g_ptr_array_new_with_free_func(g_free);
	perf->attr_by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	perf->objects = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, object_free);
	perf->thread_names = g_hash_table_new(NULL, NULL);
	perf->floors = g_array_new(false, false, sizeof(uint64_t));
	perf->gaps = g_array_new(false, false, sizeof(struct perf_gap));
	perf->waits_ns = g_array_new(false, true, sizeof(uint64_t));
	ftrace_init(&perf->ftrace, NULL);

	perf->file.path = perf_keep(perf, tr_str_of(path));
	perf->file.fd = tr_file_open_sized(path, &perf->file.size, error);
	return perf->file.fd >= 0 && read_header(perf, error) ? g_steal_pointer(&perf) : NULL;
}

static const char *take_string(struct perf *perf, struct perf_bytes *bytes)
{
	struct perf_bytes text = take_part(bytes, perf_take_uint(bytes, 4));

	return text.left ? perf_keep(perf, perf_rest(&text)) : NULL;
}

static void take_build_id(struct perf *perf, uint16_t misc, struct perf_bytes body)
{
	struct perf_bytes id;
	const uint8_t *size;

	perf_take(&body, 4);
	id = take_part(&body, BUILD_ID_BYTES);
	size = perf_take(&body, 4);
	if (body.overrun)
		return;
	if (misc & BUILD_ID_HAS_SIZE)
		id.left = MIN(id.left, *size);
	perf_add_object(perf, perf_rest(&body), id);
}

static void take_build_ids(struct perf *perf, struct perf_bytes *bytes)
{
	while (bytes->left) {
		uint16_t misc, size;

		perf_take(bytes, 4);
		misc = (uint16_t)perf_take_uint(bytes, 2);
		size = (uint16_t)perf_take_uint(bytes, 2);
		take_build_id(perf, misc, take_part(bytes, (uint64_t)size - PERF_HEADER_BYTES));
	}
}

static void take_event_names(struct perf *perf, struct perf_bytes *bytes)
{
	uint64_t count = perf_take_uint(bytes, 4);
	uint64_t attr_size = perf_take_uint(bytes, 4);

	for (size_t i = 0; i < MIN(count, perf->attrs->len); i++) {
		uint64_t ids;

		perf_take(bytes, attr_size);
		ids = perf_take_uint(bytes, 4);
		((struct perf_attr *)perf->attrs->pdata[i])->name = take_string(perf, bytes);
		perf_take(bytes, ids * 8);
	}
}

static void take_clock(struct perf *perf, struct perf_bytes *bytes)
{
	static const char *const by_id[] = {
		[0] = "realtime", [1] = "mono", [4] = "mono_raw", [7] = "boot", [11] = "tai"
	};
	uint64_t version = perf_take_uint(bytes, 4);
	uint64_t id = perf_take_uint(bytes, 4);
	uint64_t wall_ns = perf_take_uint(bytes, 8);

	perf->wall_offset_ns = (int64_t)(wall_ns - perf_take_uint(bytes, 8));
	perf->clock = version == 1 && id < G_N_ELEMENTS(by_id) ? by_id[id] : NULL;
}

static bool take_feature(struct perf *perf, uint64_t feature, struct perf_bytes bytes,
			 uint64_t offset, GError **error)
{
	switch (feature) {
	case BUILD_IDS:
		take_build_ids(perf, &bytes);
		break;
	case HOSTNAME:
		perf->hostname = take_string(perf, &bytes);
		break;
	case RELEASE:
		perf->kernel = take_string(perf, &bytes);
		break;
	case ARCH:
		perf->arch = take_string(perf, &bytes);
		break;
	case CPU_COUNT:
		perf->cpus = (unsigned int)perf_take_uint(&bytes, 4);
		perf->online_cpus = (unsigned int)perf_take_uint(&bytes, 4);
		break;
	case EVENT_NAMES:
		take_event_names(perf, &bytes);
		break;
	case CLOCK_DATA:
		take_clock(perf, &bytes);
		break;
	case DIRECTORY:
		tr_fail(error, TR_ERROR_UNSUPPORTED, "%s has its samples in other files",
			perf->file.path);
		return tr_remedy(error, "record without perf's --threads");
	default:
		break;
	}
	return !bytes.overrun ||
	       tr_infile_damaged(&perf->file, offset, error, "a part of the header is too short");
}

bool perf_read_features(struct perf *perf, GError **error)
{
	uint64_t place = perf->data_end;
	uint8_t raw[SECTION_BYTES];
	uint64_t present;

	if (perf->is_pipe || perf->unfinished)
		return true;
	if (!tr_infile_read(&perf->file, FEATURE_BITS_AT, raw, 8, "the header", error))
		return false;

	present = tr_load_u64(raw, perf->file.swap);
	for (int feature = 0; feature < 64; feature++) {
		struct perf_bytes section = bytes_of(perf, raw, sizeof(raw));
		g_auto(tr_input) in = { 0 };

		if (!(present >> feature & 1))
			continue;
		if (!tr_infile_read(&perf->file, place, raw, sizeof(raw), "the closing index",
				    error) ||
		    !load(perf, &section, "the closing sections",
			  feature == TRACING_DATA ? &perf->tracing_data : &in, error) ||
		    !take_feature(perf, feature, bytes_of(perf, in.memory, in.size), in.origin,
				  error))
			return false;
		place += sizeof(raw);
	}
	return true;
}

static void take_update(struct perf *perf, struct perf_bytes body)
{
	uint64_t what = perf_take_uint(&body, 8), id = perf_take_uint(&body, 8);
	struct perf_attr *attr = g_hash_table_lookup(perf->attr_by_id, &id);

	if (attr && what == UPDATE_OF_NAME)
		attr->name = perf_keep(perf, perf_rest(&body));
}

bool perf_take_header_record(struct perf *perf, const struct perf_record *record, uint64_t offset,
			     GError **error)
{
	struct perf_bytes body = record->body;
	struct perf_bytes attr;
	uint64_t number;

	switch (perf->is_pipe ? record->type : 0) {
	case PERF_USER_ATTR:
		attr = take_part(&body, body.left >= 8 ? tr_load_u32(body.at + 4, body.swap) : 0);
		return add_attr(perf, attr, body, offset, error);
	case PERF_USER_FEATURE:
		number = perf_take_uint(&body, 8);
		return take_feature(perf, number, body, offset, error);
	case PERF_USER_EVENT_UPDATE:
		take_update(perf, body);
		return true;
	case PERF_USER_BUILD_ID:
		take_build_id(perf, record->misc, body);
		return true;
	case PERF_USER_TRACING_DATA:
		tr_input_clear(&perf->tracing_data);
		offset += PERF_HEADER_BYTES + body.left;
		return tr_input_load(
			&perf->file,
			(struct tr_blob){ .offset = offset, .size = perf_take_uint(&body, 4) },
			"the tracepoint formats", &perf->tracing_data, error);
	default:
		return true;
	}
}

GHashTable *tr_perf_build_ids_new(const char *path, GError **error)
{
	g_autoptr(perf_file) perf = perf_new(path, error);
	struct perf_object *object;
	GHashTableIter all;
	GHashTable *ids;

	if (!perf || !perf_read_features(perf, error))
		return NULL;

	ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_hash_table_iter_init(&all, perf->objects);
	while (g_hash_table_iter_next(&all, NULL, (void **)&object))
		g_hash_table_insert(ids, g_strdup(object->path), g_strdup(object->build_id));
	return ids;
}
