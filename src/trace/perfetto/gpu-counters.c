/* A GPU's counters. Values carry only a number, which an earlier packet gives a name and a unit. */
#include "trace/perfetto/items.h"

#define MAX_COUNTERS 65536
#define MAX_NAME_BYTES 256
#define MAX_UNIT_BYTES 64

struct counter {
	uint64_t key; /* the GPU, and the counter's id */
	const char *name, *unit;
	bool described;
};

/* By their numbers in GpuCounterDescriptor.MeasureUnit. */
static const char *const units[] = {
	[1] = "bits", "kbit",	   "Mbit",	 "Gbit",      "Tbit",
	"Pbit",	      "bytes",	   "kB",	 "MB",	      "GB",
	"TB",	      "PB",	   "Hz",	 "kHz",	      "MHz",
	"GHz",	      "THz",	   "PHz",	 "ns",	      "us",
	"ms",	      "s",	   "min",	 "h",	      "vertices",
	"pixels",     "triangles", "mW",	 "W",	      "kW",
	"J",	      "V",	   "A",		 "degC",      "degF",
	"K",	      "%",	   "primitives", "fragments", "instructions",
};

/* The upper half of its counters' keys. */
static uint64_t gpu_of(struct tr_pb event)
{
	return tr_pb_get(event, PF_GPU_ID).value << 32;
}

static void append_units(GString *out, struct tr_pb spec, uint32_t field)
{
	struct tr_pb_numbers numbers = { .message = spec, .number = field };
	uint64_t unit;

	while (out->len < MAX_UNIT_BYTES && tr_pb_numbers_next(&numbers, &unit)) {
		if (!unit)
			continue;
		if (field == PF_GPU_SPEC_DENOMINATORS)
			g_string_append(out, out->len ? "/" : "1/");
		else if (out->len)
			g_string_append_c(out, '*');
		g_string_append(out, unit < G_N_ELEMENTS(units) ? units[unit] : "?");
	}
}

static const char *make_name(struct tr_trace *trace, uint64_t key, struct tr_str given)
{
	g_autoptr(GString) name = g_string_new(NULL);

	if (key >> 32)
		g_string_printf(name, "GPU %u ", (unsigned int)(key >> 32));
	if (tr_str_len(given))
		g_string_append_len(name, given.data, MIN(tr_str_len(given), MAX_NAME_BYTES));
	else
		g_string_append_printf(name, "gpu_counter(%u)", (unsigned int)(uint32_t)key);
	return tr_trace_intern(trace, tr_str_of(name->str));
}

/* The first description holds, as in Perfetto. An empty `spec` is none. */
static bool add(struct tr_pf_reader *reader, uint64_t key, struct tr_pb spec)
{
	const struct counter *known = g_hash_table_lookup(reader->gpu_counters, &key);
	struct counter counter = { .key = key, .described = spec.at };
	g_autoptr(GString) unit = NULL;

	if (known && (known->described || !counter.described))
		return true;

	unit = g_string_new(NULL);
	append_units(unit, spec, PF_GPU_SPEC_NUMERATORS);
	append_units(unit, spec, PF_GPU_SPEC_DENOMINATORS);
	counter.unit = unit->len ? tr_trace_intern(reader->trace, tr_str_of(unit->str)) : NULL;
	counter.name =
		make_name(reader->trace, key, tr_pb_str(tr_pb_get(spec, PF_GPU_SPEC_NAME).bytes));
	g_hash_table_add(reader->gpu_counters, g_memdup2(&counter, sizeof(counter)));
	return g_hash_table_size(reader->gpu_counters) <= MAX_COUNTERS;
}

static bool survey(struct tr_pf_reader *reader, const struct tr_pf_splitting *from)
{
	struct tr_pb event = from->packet->payload;
	struct tr_pb descriptor = tr_pb_get(event, PF_GPU_DESCRIPTOR).bytes;
	uint64_t gpu = gpu_of(event);
	struct tr_pb_field field;
	bool ok = true;

	if (tr_pb_get(event, PF_GPU_DESCRIPTOR_IID).number)
		tr_trace_warn(reader->trace,
			      "interned names of GPU counters are not read, so those go by number");
	if (!reader->gpu_counters)
		reader->gpu_counters =
			g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	while (ok && tr_pb_next_of(&descriptor, PF_GPU_SPEC, &field))
		ok = add(reader, gpu | (uint32_t)tr_pb_get(field.bytes, PF_GPU_SPEC_ID).value,
			 field.bytes);
	while (ok && tr_pb_next_of(&event, PF_GPU_COUNTER, &field))
		ok = add(reader, gpu | (uint32_t)tr_pb_get(field.bytes, PF_GPU_COUNTER_ID).value,
			 (struct tr_pb){ 0 });
	return ok;
}

static void split(struct tr_pf_splitting *from)
{
	if (tr_pb_get(from->packet->payload, PF_GPU_COUNTER).number)
		tr_pf_split_whole(from);
}

static void decode(struct tr_pf_decoding *to)
{
	struct tr_pb event = to->item->bytes;
	struct tr_pb_field field, parts[PF_GPU_COUNTER_DOUBLE + 1];
	uint64_t gpu = gpu_of(event);

	while (tr_pb_next_of(&event, PF_GPU_COUNTER, &field)) {
		const struct counter *counter;
		uint64_t key;

		TR_PB_UNPACK(field.bytes, parts);
		key = gpu | (uint32_t)parts[PF_GPU_COUNTER_ID].value;
		counter = g_hash_table_lookup(to->reader->gpu_counters, &key);
		if (!counter ||
		    (!parts[PF_GPU_COUNTER_INT].number && !parts[PF_GPU_COUNTER_DOUBLE].number))
			continue;

		tr_pf_add_counter(to, TR_PF_GPU_COUNTER, counter->name, counter->unit,
				  parts[PF_GPU_COUNTER_INT].number ?
					  (double)(int64_t)parts[PF_GPU_COUNTER_INT].value :
					  tr_pb_double(&parts[PF_GPU_COUNTER_DOUBLE]));
	}
}

/* A GpuMemTotalEvent has the GPU, the process or 0, and the size. */
static void decode_memory(struct tr_pf_decoding *to)
{
	struct tr_pb_field parts[4];
	const char *name;

	TR_PB_UNPACK(to->item->bytes, parts);
	name = make_name(to->reader->trace, parts[1].value << 32, tr_str_of("mem.gpu"));
	tr_pf_add_counter(to, TR_PF_GPU_MEMORY, name, "bytes", (double)parts[3].value)
		->counter.pid = parts[2].value ? tr_pf_id_of(&parts[2]) : TR_NO_TID;
}

const struct tr_pf_source tr_pf_gpu_counters = { .survey = survey,
						 .split = split,
						 .decode = decode };
const struct tr_pf_source tr_pf_gpu_memory = { .decode = decode_memory };
