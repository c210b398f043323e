/* Samples of tracepoints hold ftrace's own records, so the trace.dat reader decodes them. */
#include "trace/dat/decode.h"
#include "trace/perf/perf.h"

#define MAGIC_BYTES 10

static bool skip_named_part(struct dat_input *in, GError **error)
{
	char name[DAT_NAME_BYTES];
	uint64_t size;

	return dat_take_name(in, name, error) && dat_take_uint(in, 8, &size, error) &&
	       dat_skip(in, size, error);
}

static bool read_system(struct dat *ftrace, const char *system, struct dat_input *in,
			GError **error)
{
	uint64_t count;

	if (!dat_take_uint(in, 4, &count, error))
		return false;
	while (count--) {
		g_auto(dat_input) text = { 0 };

		if (!dat_take_part(in, 8, &text, error) ||
		    !dat_add_format(ftrace, system, &text, error))
			return false;
	}
	return true;
}

bool perf_read_formats(struct perf *perf, GError **error)
{
	struct dat_input *in = &perf->tracing_data;
	char name[DAT_NAME_BYTES];
	uint64_t long_size, systems;

	if (!in->memory)
		return true;
	/* The magic, a version, the byte order, the sizes of a long and a page, two layouts. */
	if (!dat_skip(in, MAGIC_BYTES, error) || !dat_take_name(in, name, error) ||
	    !dat_skip(in, 1, error) || !dat_take_uint(in, 1, &long_size, error) ||
	    !dat_skip(in, 4, error))
		return false;
	for (int i = 0; i < 2; i++) {
		if (!skip_named_part(in, error))
			return false;
	}

	perf->ftrace.long_size = long_size == 4 ? 4 : 8;
	if (!read_system(&perf->ftrace, "ftrace", in, error) ||
	    !dat_take_uint(in, 4, &systems, error))
		return false;
	while (systems--) {
		if (!dat_take_name(in, name, error) || !read_system(&perf->ftrace, name, in, error))
			return false;
	}
	return true;
}

void perf_decoder_init(struct dat_stream *decoder, struct perf *perf, struct tr_cursor *cursor)
{
	*decoder = (struct dat_stream){ .dat = &perf->ftrace,
					.cursor = cursor,
					.process_of = g_hash_table_new(NULL, NULL),
					.linux_version = tr_linux_version(perf->kernel) };
}

void perf_decoder_clear(struct dat_stream *decoder)
{
	g_hash_table_unref(decoder->process_of);
	dat_printer_free(decoder->printer);
}

bool perf_decode_tracepoint(struct dat_stream *decoder, const struct perf_record *sample,
			    struct tr_event *event)
{
	struct dat_source source = { .cpu = sample->cpu };
	struct dat_lane lane = { .source = &source,
				 .record = sample->raw.at,
				 .size = (uint32_t)sample->raw.left,
				 .ts_ns = sample->ts_ns };

	return sample->attr->format && sample->raw.left >= 4 && dat_decode(decoder, &lane, event);
}
