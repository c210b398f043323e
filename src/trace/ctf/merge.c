/*
 * Babeltrace's own muxer is not used: it scans every stream for each message, and it refuses to
 * merge clocks that it cannot compare.
 */
#include "trace/ctf/merge.h"

#include "config.h"

#include "base/heap.h"
#include "base/units.h"
#include "trace/clock.h"
#include "trace/ctf/encode.h"
#include "trace/event.h"

#include <sys/time.h>
#include <unistd.h>

#define NS_PER_S INT64_C(1000000000)
#define STALL_CPU_S 120
#define MAX_BETWEEN_EVENTS 4 /* a packet's end, two discards and a beginning */
#define MAX_STEP_BACK_NS 10000000

struct input {
	bt_message_iterator *iterator;
	GPtrArray *queue; /* of bt_message; the one at `head` is next */
	unsigned int head;
	bool ended, failed; /* what follows the queue */
	const bt_stream *stream;
	const bt_clock_class *clock;
	struct tr_clock to_common; /* from this stream's clock to the one that all share */
	uint64_t floor_ns;	   /* no time is earlier */
	uint64_t ts_ns;		   /* of the message at `head` */
	uint64_t written_ns;	   /* the same as it was written, which a step back makes earlier */
	uint32_t number;
	uint32_t rank; /* decides between equal times */
	int cpu;
	bool perf;
	bool begun; /* a packet or a discard has been put out */
};

/* The reader kills this process as soon as it has the last record. */
G_GNUC_NORETURN static void leave(int status)
{
#ifdef TR_COVERAGE
	extern void __gcov_dump(void);

	__gcov_dump();
#endif
	tr_ctf_flush();
	_exit(status);
}

void tr_ctf_give_up(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	tr_ctf_put((struct tr_ctf_record){ .what = TR_CTF_FAILURE }, text, strlen(text) + 1);
	leave(1);
}

void tr_ctf_note_progress(void)
{
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = STALL_CPU_S }, NULL);
}

static const char *input_name(const struct input *input)
{
	const char *path = input->stream ? bt_stream_get_name(input->stream) : NULL;

	return path && strchr(path, '/') ? strrchr(path, '/') + 1 : "a stream";
}

/* Adds to the queue; false if there is no more. */
static bool fetch(struct input *input)
{
	bt_message_iterator_next_status status;
	bt_message_array_const messages;
	uint64_t count;

	if (input->ended || input->failed)
		return false;
	status = bt_message_iterator_next(input->iterator, &messages, &count);
	input->ended = status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END;
	/* The source can return messages and leave the error behind them pending. */
	input->failed = bt_current_thread_take_error() ||
			(!input->ended && status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK);
	if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
		return false;
	for (uint64_t i = 0; i < count; i++)
		g_ptr_array_add(input->queue, (void *)messages[i]);
	return true;
}

static inline uint64_t snapshot_ns(const struct input *input, const bt_clock_snapshot *snapshot)
{
	uint64_t ns = tr_clock_convert(&input->to_common, bt_clock_snapshot_get_value(snapshot));

	if (ns == TR_CLOCK_OVERFLOW)
		tr_ctf_give_up("%s has an impossible timestamp", input_name(input));
	return MAX(ns, input->floor_ns);
}

/* NULL for a message that has no time. */
static const bt_clock_snapshot *time_of(const struct input *input, const bt_message *message)
{
	bt_message_type type = bt_message_get_type(message);
	const bt_stream_class *class;

	if (!input->clock)
		return NULL;
	if (type == BT_MESSAGE_TYPE_EVENT)
		return bt_message_event_borrow_default_clock_snapshot_const(message);
	class = bt_stream_borrow_class_const(input->stream);
	if (type == BT_MESSAGE_TYPE_PACKET_BEGINNING &&
	    bt_stream_class_packets_have_beginning_default_clock_snapshot(class))
		return bt_message_packet_beginning_borrow_default_clock_snapshot_const(message);
	if (type == BT_MESSAGE_TYPE_PACKET_END &&
	    bt_stream_class_packets_have_end_default_clock_snapshot(class))
		return bt_message_packet_end_borrow_default_clock_snapshot_const(message);
	if (type == BT_MESSAGE_TYPE_DISCARDED_EVENTS &&
	    bt_stream_class_discarded_events_have_default_clock_snapshots(class))
		return bt_message_discarded_events_borrow_beginning_default_clock_snapshot_const(
			message);
	if (type == BT_MESSAGE_TYPE_DISCARDED_PACKETS &&
	    bt_stream_class_discarded_packets_have_default_clock_snapshots(class))
		return bt_message_discarded_packets_borrow_beginning_default_clock_snapshot_const(
			message);
	return NULL;
}

/* The time 0 that the patched metadata gives a Phoenix-RTOS packet is not its start. */
static bool is_stand_in(const struct input *input, const bt_clock_snapshot *snapshot)
{
	return !bt_clock_snapshot_get_value(snapshot) &&
	       (g_str_has_prefix(input_name(input), "channel_event") ||
		g_str_has_prefix(input_name(input), "channel_meta"));
}

/* The message at `index` of the queue, or NULL. */
static const bt_message *peek(struct input *input, unsigned int index)
{
	while (index >= input->queue->len) {
		if (!fetch(input))
			return NULL;
	}
	return input->queue->pdata[index];
}

static void check_not_failed(const struct input *input)
{
	if (input->failed)
		tr_ctf_give_up("%s cannot be decoded after %s", input_name(input),
			       tr_timestamp_text((int64_t)input->ts_ns).s);
}

/* Some tracers stamp a packet's end after the next packet's first events, which keep their times.
 */
static uint64_t find_next_event_ns(struct input *input)
{
	const bt_message *message;

	for (unsigned int i = 1;
	     i <= MAX_BETWEEN_EVENTS && (message = peek(input, input->head + i)); i++) {
		if (bt_message_get_type(message) == BT_MESSAGE_TYPE_EVENT)
			return snapshot_ns(input, time_of(input, message));
	}
	return UINT64_MAX;
}

static void put_step_back(const struct input *input, uint64_t by_ns)
{
	tr_ctf_put((struct tr_ctf_record){ .what = TR_CTF_STEP_BACK,
					   .cpu = (int16_t)input->cpu,
					   .stream = input->number,
					   .ts_ns = input->ts_ns },
		   &by_ns, sizeof(by_ns));
}

/* Moves to the next message; false at the end. */
static bool advance(struct input *input)
{
	const bt_clock_snapshot *snapshot;
	const bt_message *message;
	uint64_t ts_ns;

	if (++input->head == input->queue->len) {
		g_ptr_array_set_size(input->queue, 0);
		input->head = 0;
	}
	message = peek(input, input->head);
	if (!message) {
		check_not_failed(input);
		return false;
	}
	snapshot = time_of(input, message);
	if (snapshot && !input->begun && is_stand_in(input, snapshot))
		snapshot = NULL;
	ts_ns = snapshot ? snapshot_ns(input, snapshot) : input->ts_ns;
	if (snapshot && bt_message_get_type(message) != BT_MESSAGE_TYPE_EVENT)
		ts_ns = MIN(ts_ns, MAX(find_next_event_ns(input), input->ts_ns));
	if (ts_ns + MAX_STEP_BACK_NS < input->ts_ns)
		tr_ctf_give_up("time runs backwards in %s, from %s to %s", input_name(input),
			       tr_timestamp_text((int64_t)input->ts_ns).s,
			       tr_timestamp_text((int64_t)ts_ns).s);
	if (ts_ns < input->ts_ns && ts_ns < (input->written_ns ?: input->ts_ns))
		put_step_back(input, (input->written_ns ?: input->ts_ns) - ts_ns);
	if (snapshot)
		input->written_ns = ts_ns;
	input->ts_ns = MAX(input->ts_ns, ts_ns);
	return true;
}

static void put_discarded(const struct input *input, const bt_message *message,
			  struct tr_ctf_record record)
{
	union tr_ctf_slot slots[2] = { { .u = input->ts_ns }, { .i = TR_COUNT_UNKNOWN } };
	const bt_clock_snapshot *end = NULL;
	bool timed = time_of(input, message);
	uint64_t count;

	if (bt_message_get_type(message) == BT_MESSAGE_TYPE_DISCARDED_PACKETS) {
		record.what = TR_CTF_DISCARDED_PACKETS;
		if (timed)
			end = bt_message_discarded_packets_borrow_end_default_clock_snapshot_const(
				message);
	} else {
		record.what = TR_CTF_DISCARDED_EVENTS;
		if (timed)
			end = bt_message_discarded_events_borrow_end_default_clock_snapshot_const(
				message);
		if (bt_message_discarded_events_get_count(message, &count) && count <= INT64_MAX)
			slots[1].u = count;
	}
	if (end)
		slots[0].u = MAX(snapshot_ns(input, end), input->ts_ns);
	tr_ctf_put(record, slots, sizeof(slots));
}

static void put_head(struct input *input)
{
	const bt_message *message = input->queue->pdata[input->head];
	struct tr_ctf_record record = { .what = TR_CTF_EVENT,
					.cpu = (int16_t)input->cpu,
					.stream = input->number,
					.ts_ns = input->ts_ns };

	switch (bt_message_get_type(message)) {
	case BT_MESSAGE_TYPE_EVENT:
		tr_ctf_put_event(record, bt_message_event_borrow_event_const(message));
		break;
	case BT_MESSAGE_TYPE_PACKET_BEGINNING:
		input->cpu =
			tr_ctf_packet_cpu(bt_message_packet_beginning_borrow_packet_const(message));
		record.what = TR_CTF_FIRST_PACKET;
		if (!input->begun)
			tr_ctf_put(record, NULL, 0);
		input->begun = true;
		break;
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		put_discarded(input, message, record);
		input->begun = true;
		break;
	case BT_MESSAGE_TYPE_STREAM_END:
		record.what = TR_CTF_STREAM_END;
		tr_ctf_put(record, NULL, 0);
		break;
	default:
		break;
	}
	bt_message_put_ref(message);
}

static void open_input(struct input *input, bt_message_iterator *iterator, uint32_t number)
{
	const bt_message *first;

	*input = (struct input){
		.iterator = iterator, .queue = g_ptr_array_new(), .number = number, .cpu = TR_NO_CPU
	};
	first = peek(input, 0);
	if (!first || bt_message_get_type(first) != BT_MESSAGE_TYPE_STREAM_BEGINNING)
		tr_ctf_give_up("the start of a stream cannot be decoded");
	input->stream = bt_message_stream_beginning_borrow_stream_const(first);
	bt_stream_get_ref(input->stream);
	input->clock = bt_stream_class_borrow_default_clock_class_const(
		bt_stream_borrow_class_const(input->stream));
	input->to_common.frequency =
		input->clock ? MAX(bt_clock_class_get_frequency(input->clock), 1) : 1;
	/* Phoenix-RTOS names a thread or lock in another stream, in the microsecond of its use. */
	input->rank = number + (g_str_has_prefix(input_name(input), "channel_meta") ? 0 : 1u << 31);
}

static bool says(const struct input *input, const char *key, const char *text)
{
	const bt_value *value = bt_trace_borrow_environment_entry_value_by_name_const(
		bt_stream_borrow_trace_const(input->stream), key);

	return value && bt_value_is_string(value) && g_str_equal(bt_value_string_get(value), text);
}

static bool is_perf_sample(const bt_message *message)
{
	const char *name;

	if (bt_message_get_type(message) != BT_MESSAGE_TYPE_EVENT)
		return false;
	name = bt_event_class_get_name(
		bt_event_borrow_class_const(bt_message_event_borrow_event_const(message)));
	return !name || !g_str_has_prefix(name, "perf_");
}

/* Looks ahead for the stream's CPU and first time. */
static void find_start(struct input *input)
{
	const bt_message *message;

	for (unsigned int i = 0; (message = peek(input, i)); i++) {
		const bt_clock_snapshot *snapshot = time_of(input, message);
		bt_message_type type = bt_message_get_type(message);

		if (type == BT_MESSAGE_TYPE_PACKET_BEGINNING)
			input->cpu = tr_ctf_packet_cpu(
				bt_message_packet_beginning_borrow_packet_const(message));
		if (input->perf && !is_perf_sample(message))
			continue;
		if (type == BT_MESSAGE_TYPE_EVENT ||
		    (snapshot && type == BT_MESSAGE_TYPE_PACKET_BEGINNING &&
		     !is_stand_in(input, snapshot))) {
			input->ts_ns = snapshot ? snapshot_ns(input, snapshot) : 0;
			return;
		}
	}
}

static int64_t offset_ns(const struct input *input)
{
	struct tr_clock unshifted = { .frequency = input->to_common.frequency };
	uint64_t cycles;
	int64_t seconds;

	bt_clock_class_get_offset(input->clock, &seconds, &cycles);
	/* A century and a half either way keeps the difference of two offsets within 64 bits. */
	seconds = CLAMP(seconds, -INT64_MAX / NS_PER_S / 2 + 1, INT64_MAX / NS_PER_S / 2 - 1);
	return seconds * NS_PER_S + (int64_t)MIN(tr_clock_convert(&unshifted, cycles), NS_PER_S);
}

/* NULL if the clock has none. */
static char *clock_id_new(const struct input *input)
{
#ifdef HAVE_CTF2
	return g_strdup(bt_clock_class_get_uid(input->clock));
#else
	bt_uuid id = bt_clock_class_get_uuid(input->clock);
	GString *text = id ? g_string_new(NULL) : NULL;

	for (int i = 0; text && i < 16; i++)
		g_string_append_printf(text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
				       id[i]);
	return text ? g_string_free(text, false) : NULL;
#endif
}

static bool same_clock(const struct input *a, const struct input *b)
{
	g_autofree char *left = clock_id_new(a), *right = clock_id_new(b);

	return left && right ? g_str_equal(left, right) : offset_ns(a) == offset_ns(b);
}

/*
 * Times stay on the board's own clock. Each LTTng domain measures that clock's offset from the
 * wall clock for itself, so applying the offsets would only add an error. They serve to line up
 * different clocks: those of other boots or machines. Returns the number of clocks.
 */
static unsigned int align_clocks(struct input *inputs, size_t count)
{
	g_autoptr(GPtrArray) distinct = g_ptr_array_new();
	g_autofree int64_t *offsets = g_new0(int64_t, count);
	int64_t earliest = INT64_MAX;

	for (size_t i = 0; i < count; i++) {
		unsigned int known = 0;

		if (!inputs[i].clock)
			continue;
		while (known < distinct->len && !same_clock(&inputs[i], distinct->pdata[known]))
			known++;
		if (known == distinct->len)
			g_ptr_array_add(distinct, &inputs[i]);
		offsets[i] = offset_ns(distinct->pdata[known]);
		earliest = MIN(earliest, offsets[i]);
	}
	for (size_t i = 0; i < count; i++)
		inputs[i].to_common.offset_ns = inputs[i].clock ? offsets[i] - earliest : 0;
	return distinct->len;
}

/* perf describes threads and mappings before it begins, even at time 0: these are moved up. */
static void find_starts(struct input *inputs, size_t count)
{
	uint64_t floor_ns = UINT64_MAX;

	for (struct input *input = inputs; input < inputs + count; input++) {
		input->perf = says(input, "tracer_name", "perf");
		find_start(input);
		if (input->perf && input->ts_ns)
			floor_ns = MIN(floor_ns, input->ts_ns);
	}
	for (struct input *input = inputs; input < inputs + count; input++) {
		if (input->perf && floor_ns != UINT64_MAX)
			input->ts_ns = input->floor_ns = floor_ns;
	}
}

/* LTTng gives its monotonic clock the boot's id. */
static void describe_clock(json_object *root, const struct input *input)
{
	const char *name = bt_clock_class_get_name(input->clock);
	g_autofree char *id = clock_id_new(input);

	tr_json_set_string(root, "clock", name);
	if (bt_clock_class_origin_is_unix_epoch(input->clock) && offset_ns(input))
		tr_json_set_int(root, "wall_offset_ns",
				offset_ns(input) - input->to_common.offset_ns);
	if (id && g_uuid_string_is_valid(id) && !g_strcmp0(name, "monotonic"))
		tr_json_set_string(root, "boot_id", id);
}

static void describe(struct input *inputs, size_t count)
{
	g_autoptr(json_object) root = json_object_new_object();
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	json_object *traces = tr_json_set_array(root, "traces");
	json_object *streams = tr_json_set_array(root, "streams");
	const char *text;

	tr_json_set_int(root, "clocks", align_clocks(inputs, count));
	find_starts(inputs, count);
	for (struct input *input = inputs; input < inputs + count; input++) {
		const bt_trace *trace = bt_stream_borrow_trace_const(input->stream);
		const char *path = bt_stream_get_name(input->stream);
		json_object *stream = tr_json_push_object(streams);

		if (g_hash_table_add(seen, (void *)trace))
			tr_json_push(traces, tr_ctf_describe_trace(trace));
		if (input->clock)
			describe_clock(root, input);
		/* Byte for byte, even if it is not UTF-8: the parent opens it. */
		tr_json_set(stream, "path", json_object_new_string(path ? path : ""));
		tr_json_set_int(stream, "cpu", input->cpu);
		tr_json_set_bool(stream, "user", says(input, "domain", "ust"));
		tr_json_set_int(stream, "first_ns", (int64_t)input->ts_ns);
		tr_json_set_bool(stream, "counts_loss",
				 bt_stream_class_supports_discarded_events(
					 bt_stream_borrow_class_const(input->stream)));
	}
	text = tr_json_get_text(root, false);
	tr_ctf_put((struct tr_ctf_record){ .what = TR_CTF_DESCRIPTION }, text, strlen(text) + 1);
	tr_ctf_flush();
}

static inline bool before(const void *left, const void *right)
{
	const struct input *a = left, *b = right;

	return a->ts_ns != b->ts_ns ? a->ts_ns < b->ts_ns : a->rank < b->rank;
}

void tr_ctf_merge(const GPtrArray *iterators)
{
	size_t count = iterators->len;
	struct input *inputs = g_new(struct input, MAX(count, 1));
	void **heap = g_new(void *, count);

	for (size_t i = 0; i < count; i++) {
		open_input(&inputs[i], iterators->pdata[i], i);
		heap[i] = &inputs[i];
	}
	describe(inputs, count);
	tr_heap_arrange(heap, count, before);
	for (uint16_t turn = 0; count; turn++) {
		if (!turn)
			tr_ctf_note_progress();
		put_head(heap[0]);
		if (!advance(heap[0]))
			heap[0] = heap[--count];
		tr_heap_sink(heap, count, 0, before);
	}
	tr_ctf_put((struct tr_ctf_record){ .what = TR_CTF_END }, NULL, 0);
	leave(0);
}
