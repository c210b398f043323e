#include "trace/ctf/encode.h"

#include "config.h"

#include "trace/event.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define FLUSH_BYTES (128u << 10)
#define N_SCOPES 3 /* the stream's context, the event's context, the payload */

struct layout {
	uint32_t number;
	uint32_t counts[N_SCOPES];
	GByteArray *types; /* enum tr_ctf_type, for all scopes */
};

/* This process does one job, and its crash handler must find the output. */
static struct {
	uint8_t *data;
	size_t capacity, used;
	size_t whole;	     /* up to the end of the last finished record */
	GHashTable *layouts; /* by bt_event_class */
	GString *text;
} out;

void tr_ctf_flush(void)
{
	for (size_t done = 0; done < out.whole;) {
		ssize_t written = write(STDOUT_FILENO, out.data + done, out.whole - done);

		if (written < 0 && errno != EINTR)
			_exit(1);
		done += MAX(written, 0);
	}
	out.used = out.whole = 0;
}

/* Returns an offset, since growing moves the buffer. The padding is zero. */
static inline size_t reserve(size_t size)
{
	size_t at = out.used;
	size_t padded = (size + 7) & ~(size_t)7;

	if (G_UNLIKELY(at + padded > out.capacity)) {
		if (at + padded - out.whole > TR_CTF_MAX_RECORD)
			g_error("an event is larger than %u MiB", TR_CTF_MAX_RECORD >> 20);
		out.capacity = at + padded + FLUSH_BYTES;
		out.data = g_realloc(out.data, out.capacity);
	}
	if (padded)
		memset(out.data + at + padded - 8, 0, 8);
	out.used += padded;
	return at;
}

static void finish(struct tr_ctf_record record)
{
	record.size = out.used - out.whole;
	memcpy(out.data + out.whole, &record, sizeof(record));
	out.whole = out.used;
	if (out.whole >= FLUSH_BYTES)
		tr_ctf_flush();
}

void tr_ctf_put(struct tr_ctf_record record, const void *data, size_t size)
{
	size_t at = reserve(sizeof(record) + size);

	if (size)
		memcpy(out.data + at + sizeof(record), data, size);
	finish(record);
}

static bool is_a(const bt_field_class *class, bt_field_class_type type)
{
	return bt_field_class_type_is(bt_field_class_get_type(class), type);
}

/* What only CTF 2 has is given as CTF 1.8 has the same data: a blob as a list of bytes. */
#ifdef HAVE_CTF2
static bool is_blob(const bt_field_class *class)
{
	return is_a(class, BT_FIELD_CLASS_TYPE_BLOB);
}

static const uint8_t *get_blob(const bt_field *field, size_t *size)
{
	*size = bt_field_blob_get_length(field);
	return bt_field_blob_get_data_const(field);
}
#else
static bool is_blob(const bt_field_class *class)
{
	return false;
}

static const uint8_t *get_blob(const bt_field *field, size_t *size)
{
	*size = 0;
	return NULL;
}
#endif

static enum tr_ctf_type scalar_type(const bt_field_class *class)
{
	if (is_a(class, BT_FIELD_CLASS_TYPE_BOOL) || is_a(class, BT_FIELD_CLASS_TYPE_BIT_ARRAY))
		return is_a(class, BT_FIELD_CLASS_TYPE_BOOL) ? TR_CTF_UINT : TR_CTF_HEX;
	if (!is_a(class, BT_FIELD_CLASS_TYPE_INTEGER))
		return is_a(class, BT_FIELD_CLASS_TYPE_REAL) ? TR_CTF_REAL : TR_CTF_TEXT;
	if (is_a(class, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER))
		return TR_CTF_INT;
	return bt_field_class_integer_get_preferred_display_base(class) == 16 ? TR_CTF_HEX :
										TR_CTF_UINT;
}

static enum tr_ctf_type wire_type(const bt_field_class *class)
{
	enum tr_ctf_type item;

	if (is_blob(class))
		return TR_CTF_INT_LIST + TR_CTF_HEX;
	if (!is_a(class, BT_FIELD_CLASS_TYPE_ARRAY))
		return scalar_type(class);
	item = scalar_type(bt_field_class_array_borrow_element_field_class_const(class));
	return item <= TR_CTF_HEX ? TR_CTF_INT_LIST + item : TR_CTF_TEXT;
}

static inline union tr_ctf_slot scalar_value(const bt_field *field, enum tr_ctf_type type)
{
	if (type == TR_CTF_INT)
		return (union tr_ctf_slot){ .i = bt_field_integer_signed_get_value(field) };
#ifdef HAVE_CTF2
	if (type == TR_CTF_UINT && bt_field_get_class_type(field) == BT_FIELD_CLASS_TYPE_BOOL)
		return (union tr_ctf_slot){ .u = !!bt_field_bool_get_value(field) };
	if (type == TR_CTF_HEX && bt_field_get_class_type(field) == BT_FIELD_CLASS_TYPE_BIT_ARRAY)
		return (union tr_ctf_slot){ .u = bt_field_bit_array_get_value_as_integer(field) };
#endif
	if (type != TR_CTF_REAL)
		return (union tr_ctf_slot){ .u = bt_field_integer_unsigned_get_value(field) };
	if (bt_field_get_class_type(field) == BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL)
		return (union tr_ctf_slot){ .d = bt_field_real_single_precision_get_value(field) };
	return (union tr_ctf_slot){ .d = bt_field_real_double_precision_get_value(field) };
}

/* Whether the field stands for 16 characters; if so, they are put in `words`. */
static bool unpack_text(const bt_field *field, uint64_t words[2])
{
	const bt_field_class *class = bt_field_borrow_class_const(field);

	if (bt_field_class_get_type(class) != BT_FIELD_CLASS_TYPE_STRUCTURE ||
	    bt_field_class_structure_get_member_count(class) != 2 ||
	    strcmp(bt_field_class_structure_member_get_name(
			   bt_field_class_structure_borrow_member_by_index_const(class, 0)),
		   TR_CTF_PACKED_TEXT) != 0)
		return false;
	for (size_t i = 0; i < 2; i++)
		words[i] = GUINT64_TO_LE(bt_field_integer_unsigned_get_value(
			bt_field_structure_borrow_member_field_by_index_const(field, i)));
	return true;
}

static void print_field(GString *text, const bt_field *field);

static void print_blob(GString *text, const bt_field *field)
{
	size_t size = 0;
	const uint8_t *bytes = get_blob(field, &size);

	g_string_append_c(text, '[');
	for (size_t i = 0; i < size; i++)
		g_string_append_printf(text, "%s0x%x", i ? ", " : "", bytes[i]);
	g_string_append_c(text, ']');
}

static void print_structure(GString *text, const bt_field *field, const bt_field_class *class)
{
	g_string_append_c(text, '{');
	for (uint64_t i = 0; i < bt_field_class_structure_get_member_count(class); i++) {
		if (i)
			g_string_append(text, ", ");
		g_string_append(text, bt_field_class_structure_member_get_name(
					      bt_field_class_structure_borrow_member_by_index_const(
						      class, i)));
		g_string_append_c(text, '=');
		print_field(text, bt_field_structure_borrow_member_field_by_index_const(field, i));
	}
	g_string_append_c(text, '}');
}

static void print_field(GString *text, const bt_field *field)
{
	const bt_field_class *class = bt_field_borrow_class_const(field);
	enum tr_ctf_type type = scalar_type(class);
	uint64_t words[2];

	if (unpack_text(field, words)) {
		g_string_append_len(text, (const char *)words,
				    (gssize)strnlen((const char *)words, sizeof(words)));
	} else if (type == TR_CTF_INT) {
		g_string_append_printf(text, "%" PRId64, scalar_value(field, type).i);
	} else if (type == TR_CTF_REAL) {
		g_string_append_printf(text, "%g", scalar_value(field, type).d);
	} else if (type != TR_CTF_TEXT) {
		g_string_append_printf(text, type == TR_CTF_HEX ? "0x%" PRIx64 : "%" PRIu64,
				       scalar_value(field, type).u);
	} else if (is_a(class, BT_FIELD_CLASS_TYPE_STRING)) {
		g_string_append(text, bt_field_string_get_value(field));
	} else if (is_a(class, BT_FIELD_CLASS_TYPE_STRUCTURE)) {
		print_structure(text, field, class);
	} else if (is_a(class, BT_FIELD_CLASS_TYPE_VARIANT)) {
		print_field(text, bt_field_variant_borrow_selected_option_field_const(field));
	} else if (is_a(class, BT_FIELD_CLASS_TYPE_OPTION)) {
		if (bt_field_option_borrow_field_const(field))
			print_field(text, bt_field_option_borrow_field_const(field));
	} else if (is_blob(class)) {
		print_blob(text, field);
	} else if (is_a(class, BT_FIELD_CLASS_TYPE_ARRAY)) {
		g_string_append_c(text, '[');
		for (uint64_t i = 0; i < bt_field_array_get_length(field); i++) {
			if (i)
				g_string_append(text, ", ");
			print_field(text,
				    bt_field_array_borrow_element_field_by_index_const(field, i));
		}
		g_string_append_c(text, ']');
	}
}

static union tr_ctf_slot put_text(const bt_field *field)
{
	const char *text;
	uint64_t words[2];
	size_t size, at;

	if (unpack_text(field, words)) {
		text = (const char *)words;
		size = strnlen(text, sizeof(words));
	} else if (bt_field_get_class_type(field) == BT_FIELD_CLASS_TYPE_STRING) {
		text = bt_field_string_get_value(field);
		size = bt_field_string_get_length(field);
	} else {
		print_field(g_string_truncate(out.text, 0), field);
		text = out.text->str;
		size = out.text->len;
	}
	at = reserve(size);
	if (size)
		memcpy(out.data + at, text, size);
	return (union tr_ctf_slot){ .data = { at - out.whole, size } };
}

static union tr_ctf_slot put_list(const bt_field *field, enum tr_ctf_type item_type)
{
	bool blob = is_blob(bt_field_borrow_class_const(field));
	size_t count = blob ? 0 : bt_field_array_get_length(field);
	const uint8_t *bytes = blob ? get_blob(field, &count) : NULL;
	size_t at = reserve(count * sizeof(union tr_ctf_slot));
	union tr_ctf_slot *items = (union tr_ctf_slot *)(out.data + at);

	for (size_t i = 0; i < count; i++)
		items[i] = bytes ? (union tr_ctf_slot){ .u = bytes[i] } :
				   scalar_value(bt_field_array_borrow_element_field_by_index_const(
							field, i),
						item_type);
	return (union tr_ctf_slot){ .data = { at - out.whole, count * sizeof(*items) } };
}

void tr_ctf_put_event(struct tr_ctf_record record, const bt_event *event)
{
	const struct layout *layout =
		g_hash_table_lookup(out.layouts, bt_event_borrow_class_const(event));
	const bt_field *scopes[N_SCOPES] = { bt_event_borrow_common_context_field_const(event),
					     bt_event_borrow_specific_context_field_const(event),
					     bt_event_borrow_payload_field_const(event) };
	const uint8_t *type = layout->types->data;
	size_t at = reserve(sizeof(record) + layout->types->len * sizeof(union tr_ctf_slot)) +
		    sizeof(record);

	for (size_t scope = 0; scope < N_SCOPES; scope++) {
		for (uint32_t i = 0; i < layout->counts[scope]; i++, type++) {
			const bt_field *field =
				bt_field_structure_borrow_member_field_by_index_const(scopes[scope],
										      i);
			union tr_ctf_slot slot;

			if (*type < TR_CTF_TEXT)
				slot = scalar_value(field, *type);
			else if (*type == TR_CTF_TEXT)
				slot = put_text(field);
			else
				slot = put_list(field, *type - TR_CTF_INT_LIST);
			memcpy(out.data + at, &slot, sizeof(slot));
			at += sizeof(slot);
		}
	}
	record.class = layout->number;
	finish(record);
}

static uint32_t describe_scope(const bt_field_class *scope, GByteArray *types, json_object *fields)
{
	uint32_t count = scope ? bt_field_class_structure_get_member_count(scope) : 0;

	for (uint32_t i = 0; i < count; i++) {
		const bt_field_class_structure_member *member =
			bt_field_class_structure_borrow_member_by_index_const(scope, i);
		uint8_t type =
			wire_type(bt_field_class_structure_member_borrow_field_class_const(member));
		json_object *field = json_object_new_array_ext(2);

		tr_json_push_string(field, bt_field_class_structure_member_get_name(member));
		tr_json_push(field, json_object_new_int(type));
		tr_json_push(fields, field);
		g_byte_array_append(types, &type, 1);
	}
	return count;
}

static void describe_class(const bt_stream_class *stream, const bt_event_class *class,
			   json_object *object)
{
	const bt_field_class *scopes[N_SCOPES] = {
		bt_stream_class_borrow_event_common_context_field_class_const(stream),
		bt_event_class_borrow_specific_context_field_class_const(class),
		bt_event_class_borrow_payload_field_class_const(class),
	};
	struct layout *layout = g_new0(struct layout, 1);
	json_object *fields = tr_json_set_array(object, "fields");

	layout->number = g_hash_table_size(out.layouts);
	layout->types = g_byte_array_new();
	for (size_t i = 0; i < N_SCOPES; i++)
		layout->counts[i] = describe_scope(scopes[i], layout->types, fields);
	g_hash_table_insert(out.layouts, (void *)class, layout);
	tr_json_set_string(object, "name", bt_event_class_get_name(class));
	tr_json_set_int(object, "contexts", layout->counts[0] + layout->counts[1]);
}

static void describe_environment(const bt_trace *trace, json_object *env)
{
	for (uint64_t i = 0; i < bt_trace_get_environment_entry_count(trace); i++) {
		const bt_value *value;
		const char *name;

		bt_trace_borrow_environment_entry_by_index_const(trace, i, &name, &value);
		if (bt_value_is_string(value))
			tr_json_set_string(env, name, bt_value_string_get(value));
		else if (bt_value_is_signed_integer(value))
			tr_json_set_int(env, name, bt_value_integer_signed_get(value));
	}
}

json_object *tr_ctf_describe_trace(const bt_trace *trace)
{
	const bt_trace_class *class = bt_trace_borrow_class_const(trace);
	json_object *object = json_object_new_object();
	json_object *classes = tr_json_set_array(object, "classes");

	if (!out.layouts) {
		out.layouts = g_hash_table_new(NULL, NULL);
		out.text = g_string_new(NULL);
	}
	describe_environment(trace, tr_json_set_object(object, "env"));
	for (uint64_t i = 0; i < bt_trace_class_get_stream_class_count(class); i++) {
		const bt_stream_class *stream =
			bt_trace_class_borrow_stream_class_by_index_const(class, i);

		for (uint64_t j = 0; j < bt_stream_class_get_event_class_count(stream); j++)
			describe_class(stream,
				       bt_stream_class_borrow_event_class_by_index_const(stream, j),
				       tr_json_push_object(classes));
	}
	return object;
}

int tr_ctf_packet_cpu(const bt_packet *packet)
{
	static const char *const names[] = { "cpu_id", "cpu" };
	const bt_field *context = bt_packet_borrow_context_field_const(packet);

	for (size_t i = 0; context && i < G_N_ELEMENTS(names); i++) {
		const bt_field *field =
			bt_field_structure_borrow_member_field_by_name_const(context, names[i]);
		enum tr_ctf_type type =
			field ? scalar_type(bt_field_borrow_class_const(field)) : TR_CTF_TEXT;

		if (type <= TR_CTF_HEX && scalar_value(field, type).u < TR_MAX_CPUS)
			return (int)scalar_value(field, type).u;
	}
	return TR_NO_CPU;
}
