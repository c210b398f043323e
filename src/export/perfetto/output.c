/* Packets on their way to the file, and each CPU's bundle of ftrace events. */
#include "export/perfetto/writer.h"

#include <fcntl.h>
#include <zlib.h>

#define WRITEBACK_BYTES ((size_t)8 << 20)
#define FLUSH_BYTES ((size_t)256 << 10) /* a compressed packet has to stay under 512 KB */

static void write_bytes(struct tr_pfw *w, const struct tr_pb_out *bytes)
{
	uint64_t before = w->counts->bytes;

	w->counts->bytes += fwrite(bytes->data, 1, bytes->size, w->file);
	/* Lets the disk work meanwhile, so that the final fsync is short. Only a hint. */
	if (before / WRITEBACK_BYTES != w->counts->bytes / WRITEBACK_BYTES)
		sync_file_range(fileno(w->file), 0, 0, SYNC_FILE_RANGE_WRITE);
}

static bool write_compressed(struct tr_pfw *w)
{
	uLongf size = compressBound(w->out.size);
	g_autofree uint8_t *packed = g_malloc(size);
	g_auto(tr_pb_out) out = { 0 };
	size_t packet;

	if (compress2(packed, &size, w->out.data, w->out.size, Z_BEST_SPEED) != Z_OK)
		return false;
	packet = tr_pb_begin(&out, PF_TRACE_PACKET);
	tr_pb_put_bytes(&out, PF_PACKET_COMPRESSED, packed, size);
	tr_pb_end(&out, packet);
	write_bytes(w, &out);
	return true;
}

void tr_pfw_flush(struct tr_pfw *w)
{
	if (w->out.size && !(w->compress && write_compressed(w)))
		write_bytes(w, &w->out);
	w->out.size = 0;
}

size_t tr_pfw_begin_packet(struct tr_pfw *w, uint64_t ts_ns, uint32_t sequence)
{
	size_t packet = tr_pb_begin(&w->out, PF_TRACE_PACKET);

	tr_pb_put(&w->out, PF_PACKET_TIMESTAMP, ts_ns);
	if (sequence)
		tr_pb_put(&w->out, PF_PACKET_SEQUENCE_ID, w->machine * TR_PFW_SEQUENCES + sequence);
	if (w->machine)
		tr_pb_put(&w->out, PF_PACKET_MACHINE_ID, w->machine);
	return packet;
}

void tr_pfw_end_packet(struct tr_pfw *w, size_t packet)
{
	tr_pb_end(&w->out, packet);
	if (w->out.size >= FLUSH_BYTES)
		tr_pfw_flush(w);
}

void tr_pfw_flush_cpu(struct tr_pfw *w, int cpu)
{
	struct tr_pfw_cpu *state = &w->cpus[cpu];
	size_t packet, bundle;

	if (!state->events.size && !state->lost)
		return;
	packet = tr_pb_begin(&w->out, PF_TRACE_PACKET);
	if (w->machine)
		tr_pb_put(&w->out, PF_PACKET_MACHINE_ID, w->machine);
	bundle = tr_pb_begin(&w->out, PF_PACKET_FTRACE_EVENTS);
	tr_pb_put(&w->out, PF_BUNDLE_CPU, cpu);
	if (state->lost)
		tr_pb_put(&w->out, PF_BUNDLE_LOST_EVENTS, true);
	tr_pb_put_raw(&w->out, state->events.data, state->events.size);
	tr_pb_end(&w->out, bundle);
	tr_pfw_end_packet(w, packet);
	state->events.size = 0;
	state->lost = false;
}
