/* SPDX-License-Identifier: MIT */
#include "index/packets.h"

#include "index/names.h"
#include "trace/binding.h"

enum { TIME, WAY, BYTES, CPU, THREAD, N_FIELDS };

static const struct tr_record_format format = { N_FIELDS, 64 };

enum role { UNSEEN, NO_PACKET, QUEUED, TRANSMITTED, RECEIVED };

struct event_type {
	enum role role;
	tr_binding *binding;
};

struct tr_packet_writer {
	struct tr_names *names;
	tr_sequence_writer *sequence;
	GArray *types; /* struct event_type, by index */
	bool has_queued;
};

static void type_clear(void *data)
{
	g_clear_pointer(&((struct event_type *)data)->binding, tr_binding_free);
}

tr_packet_writer *tr_packet_writer_new(struct tr_names *names)
{
	tr_packet_writer *writer = g_new0(tr_packet_writer, 1);

	writer->names = names;
	writer->types = g_array_new(false, true, sizeof(struct event_type));
	g_array_set_clear_func(writer->types, type_clear);
	return writer;
}

static const struct event_type *get_type(tr_packet_writer *writer, struct tr_cursor *cursor,
					 const struct tr_event_type *given)
{
	struct event_type *type;

	if (given->index >= writer->types->len)
		g_array_set_size(writer->types, given->index + 1);
	type = &g_array_index(writer->types, struct event_type, given->index);
	if (type->role != UNSEEN)
		return type;

	type->role = !g_strcmp0(given->kernel_name, "net_dev_queue")	 ? QUEUED :
		     !g_strcmp0(given->kernel_name, "net_dev_xmit")	 ? TRANSMITTED :
		     !g_strcmp0(given->kernel_name, "netif_receive_skb") ? RECEIVED :
									   NO_PACKET;
	if (type->role != NO_PACKET)
		type->binding =
			tr_binding_new(cursor, given, (const char *[]){ "len", "name", NULL });
	return type;
}

void tr_packet_writer_add(tr_packet_writer *writer, struct tr_cursor *cursor,
			  const struct tr_event *event, const struct tr_thread *thread)
{
	const struct event_type *type = get_type(writer, cursor, event->type);
	int64_t record[N_FIELDS] = { [TIME] = tr_time_of(event->ts_ns), [CPU] = event->cpu };
	struct tr_field values[2];
	bool is_local;

	/* Perfetto has only net_dev_xmit, which may come later, and in another thread. */
	writer->has_queued |= type->role == QUEUED;
	if (!type->binding || (type->role == TRANSMITTED && writer->has_queued))
		return;

	tr_binding_read(type->binding, cursor, event, values);
	is_local = values[1].name && values[1].type == TR_FIELD_STRING &&
		   g_str_equal(values[1].s, "lo");
	if (!values[0].name || values[0].type > TR_FIELD_UINT ||
	    (is_local && type->role != RECEIVED))
		return;

	record[WAY] = type->role != RECEIVED ? TR_PACKET_SENT :
		      is_local		     ? TR_PACKET_LOOPED_BACK :
					       TR_PACKET_RECEIVED;
	record[BYTES] = (uint32_t)values[0].u;
	if (event->context <= TR_IN_TASK)
		record[THREAD] = tr_names_add_thread(writer->names, thread);
	if (!writer->sequence)
		writer->sequence = tr_sequence_writer_new(writer->names->file, &format, 0);
	tr_sequence_append(writer->sequence, record, &TR_NO_WEIGHT);
}

struct tr_sequence tr_packet_writer_finish(tr_packet_writer *writer)
{
	struct tr_sequence sequence = { 0 };

	if (!writer)
		return sequence;

	sequence = tr_sequence_finish(&writer->sequence);
	g_array_unref(writer->types);
	g_free(writer);
	return sequence;
}

bool tr_index_has_packets(const tr_index *index)
{
	return index->layout->packets.count;
}

bool tr_packets_start(struct tr_sequence_scan *scan, const tr_index *index, int64_t from_ns)
{
	return tr_index_has_packets(index) &&
	       tr_sequence_find(
		       scan,
		       (struct tr_sequence_view){ index->file, &index->layout->packets, &format },
		       from_ns);
}

struct tr_packet tr_packets_get(const struct tr_sequence_scan *scan)
{
	const int64_t *record = scan->record;

	return (struct tr_packet){ record[TIME], record[WAY], record[BYTES], (int)record[CPU],
				   record[THREAD] };
}
