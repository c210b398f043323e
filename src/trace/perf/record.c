/* The fields of one record. Which are present, each event declares in its sample_type. */
#include "trace/perf/perf.h"

#define FORMAT_LOST (1 << 4)
#define TIME_FORMATS (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define MMAP_HAS_BUILD_ID (1 << 14)
#define IDENTITY_FIELDS                                                                \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static size_t size_of(uint64_t fields)
{
	return (size_t)__builtin_popcountll(fields) * 8;
}

/* perf makes sure that all events of a file have their id in the same place. */
static uint64_t find_id(uint64_t fields, const struct perf_record *record)
{
	const uint64_t before =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	bool outermost = fields & PERF_SAMPLE_IDENTIFIER;
	struct perf_bytes body = record->body;

	if (!outermost && !(fields & PERF_SAMPLE_ID))
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		perf_take(&body, outermost ? 0 : size_of(fields & before));
	else
		perf_take(&body, body.left - 8 - (outermost ? 0 : size_of(fields & after)));
	return perf_take_uint(&body, 8);
}

static uint64_t take_if(struct perf_bytes *body, uint64_t present, uint64_t absent)
{
	return present ? perf_take_uint(body, 8) : absent;
}

static int32_t take_thread(struct perf_bytes *body)
{
	int32_t id = (int32_t)perf_take_uint(body, 4);

	return MAX(id, TR_NO_TID);
}

static void take_identity(struct perf_bytes *body, uint64_t fields, struct perf_record *record)
{
	if (fields & PERF_SAMPLE_TID) {
		record->pid = take_thread(body);
		record->tid = take_thread(body);
	}
	record->ts_ns = take_if(body, fields & PERF_SAMPLE_TIME, 0);
	if (record->ts_ns > INT64_MAX)
		record->ts_ns = 0;
	perf_take(body,
		  size_of(fields & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
	if (fields & PERF_SAMPLE_CPU) {
		uint64_t cpu = perf_take_uint(body, 4);

		record->cpu = cpu < TR_MAX_CPUS ? (int)cpu : TR_NO_CPU;
		perf_take(body, 4);
	}
}

static struct perf_bytes take_array(struct perf_bytes *body, uint64_t count, size_t item_size)
{
	uint64_t size = MIN(count, UINT32_MAX) * item_size;
	const uint8_t *at = perf_take(body, size);

	return (struct perf_bytes){ at, at ? size : 0, body->swap, false };
}

static struct perf_bytes take_counts(struct perf_bytes *body, uint64_t format)
{
	size_t times = size_of(format & TIME_FORMATS);
	size_t item_size = 8 + size_of(format & (PERF_FORMAT_ID | FORMAT_LOST));
	uint64_t count;

	/* A group has its times first, and a lone counter after its value. */
	if (!(format & PERF_FORMAT_GROUP))
		return take_array(body, 1, item_size + times);
	count = perf_take_uint(body, 8);
	perf_take(body, times);
	return take_array(body, count, item_size);
}

bool perf_take_count(struct perf_bytes *counts, uint64_t format, uint64_t *id, uint64_t *total)
{
	if (!counts->left || !(format & PERF_FORMAT_ID))
		return false;

	*total = perf_take_uint(counts, 8);
	if (!(format & PERF_FORMAT_GROUP))
		perf_take(counts, size_of(format & TIME_FORMATS));
	*id = perf_take_uint(counts, 8);
	perf_take(counts, size_of(format & FORMAT_LOST));
	return true;
}

static bool parse_sample(struct perf_record *record)
{
	const struct perf_attr *attr = record->attr;
	uint64_t fields = attr->sample_type;
	struct perf_bytes body = record->body;

	take_if(&body, fields & PERF_SAMPLE_IDENTIFIER, 0);
	record->ip = take_if(&body, fields & PERF_SAMPLE_IP, 0);
	take_identity(&body, fields, record);
	record->period =
		take_if(&body, fields & PERF_SAMPLE_PERIOD, attr->by_frequency ? 0 : attr->period);
	if (fields & PERF_SAMPLE_READ)
		record->counts = take_counts(&body, attr->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		record->chain = take_array(&body, perf_take_uint(&body, 8), 8);
	if (fields & PERF_SAMPLE_RAW)
		record->raw = take_array(&body, perf_take_uint(&body, 4), 1);
	return !body.overrun;
}

/* The least that the body of each kind that we read must hold. */
static size_t minimum_size(uint32_t type)
{
	static const uint8_t sizes[] = {
		[PERF_RECORD_MMAP] = 32,	[PERF_RECORD_LOST] = 16, [PERF_RECORD_COMM] = 8,
		[PERF_RECORD_EXIT] = 16,	[PERF_RECORD_FORK] = 16, [PERF_RECORD_MMAP2] = 64,
		[PERF_RECORD_LOST_SAMPLES] = 8,
	};

	return type < G_N_ELEMENTS(sizes) ? sizes[type] : 0;
}

static bool parse_other(struct perf_record *record)
{
	uint64_t fields =
		record->attr->sample_id_all ? record->attr->sample_type & IDENTITY_FIELDS : 0;
	struct perf_bytes trailer = record->body;

	if (record->body.left < minimum_size(record->type) + size_of(fields))
		return !minimum_size(record->type);

	record->body.left -= size_of(fields);
	perf_take(&trailer, record->body.left);
	take_identity(&trailer, fields, record);
	return true;
}

bool perf_parse(const struct perf *perf, struct perf_bytes bytes, struct perf_record *record)
{
	const struct perf_attr *first = perf->attrs->len ? perf->attrs->pdata[0] : NULL;
	bool is_sample;

	*record = (struct perf_record){ .pid = TR_NO_TID, .tid = TR_NO_TID, .cpu = TR_NO_CPU };
	record->type = (uint32_t)perf_take_uint(&bytes, 4);
	record->misc = (uint16_t)perf_take_uint(&bytes, 2);
	perf_take(&bytes, 2);
	record->body = bytes;
	if (record->type >= PERF_USER_FIRST)
		return true;
	if (!first)
		return false;

	is_sample = record->type == PERF_RECORD_SAMPLE;
	if (is_sample || first->sample_id_all)
		record->id = find_id(first->sample_type, record);
	if (record->id && perf->attrs->len > 1)
		record->attr = g_hash_table_lookup(perf->attr_by_id, &record->id);
	if (!record->attr && is_sample && record->id && perf->attrs->len > 1)
		return false;
	if (!record->attr)
		record->attr = first;
	return is_sample ? parse_sample(record) : parse_other(record);
}

struct perf_mapping perf_parse_mapping(const struct perf_record *record)
{
	struct perf_bytes body = record->body;
	struct perf_mapping mapping = { .pid = take_thread(&body) };

	perf_take(&body, 4);
	mapping.start = perf_take_uint(&body, 8);
	mapping.size = perf_take_uint(&body, 8);
	mapping.offset = perf_take_uint(&body, 8);
	if (record->type == PERF_RECORD_MMAP2) {
		const uint8_t *file = perf_take(&body, 32);

		if (file && record->misc & MMAP_HAS_BUILD_ID)
			mapping.build_id =
				(struct perf_bytes){ .at = file + 4, .left = MIN(file[0], 20) };
	}
	mapping.path = perf_rest(&body);
	return mapping;
}
