/* Samples of tracepoints hold ftrace's own records. */
#include "trace/ftrace/decode.h"
#include "trace/perf/perf.h"

#define MAGIC_BYTES 10

bool perf_read_formats(struct perf *perf, GError **error)
{
	struct tr_input *in = &perf->tracing_data;
	char version[TR_NAME_BYTES];
	uint64_t long_size;

	if (!in->memory)
		return true;

	/* The magic, a version, the byte order, and the sizes of a long and a page. */
	if (!tr_input_skip(in, MAGIC_BYTES, error) || !tr_input_take_name(in, version, error) ||
	    !tr_input_skip(in, 1, error) || !tr_input_take_uint(in, 1, &long_size, error) ||
	    !tr_input_skip(in, 4, error))
		return false;

	/* This is perf's own long. The page's layout replaces it with the kernel's. */
	perf->ftrace.long_size = long_size == 4 ? 4 : 8;
	return ftrace_read_sections(&perf->ftrace, FTRACE_PRINTK, in, error);
}

bool perf_decode_tracepoint(struct ftrace_decoder *decoder, const struct perf_record *sample,
			    struct tr_event *event)
{
	event->ts_ns = sample->ts_ns;
	event->cpu = (int16_t)sample->cpu;
	return sample->attr->format && sample->raw.left >= 4 &&
	       ftrace_decode(decoder, sample->raw.at, (uint32_t)sample->raw.left, 0, event);
}
