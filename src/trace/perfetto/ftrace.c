/* Ftrace events as Perfetto stores them: by number, or as "generic" with every name spelt out. */
#include "trace/payload.h"
#include "trace/perfetto/reader.h"

#define MAX_NAME 128
#define MAX_SLOT_NUMBER 8 /* no field that has a slot has a higher number */

/* Kept apart from the type, since one name can come both by number and as generic. */
struct decoder {
	struct tr_trace *trace;
	const struct tr_event_type *type;
	enum tr_kind kind; /* TR_EVENT_OTHER: only generic fields */
	const char *label;
	const struct tr_pf_layout *layout; /* NULL for a generic event */
	struct tr_pf_layout *own_layout;
	uint8_t slot_numbers[TR_N_SLOTS];     /* with a layout: each slot's field number, or 0 */
	struct tr_str slot_names[TR_N_SLOTS]; /* without one: its field's name */
	bool value_is_symbol;
};

/* One record's fields, by slot. */
struct slots {
	const struct tr_pf_reader *reader;
	const struct tr_pf_scope *scope;
	const struct decoder *decoder;
	struct tr_pb_field fields[TR_N_SLOTS];
};

struct tr_pf_types {
	struct tr_trace *trace;
	GHashTable *numbered, *generic; /* of struct decoder */
};

bool tr_pf_record_parse(struct tr_pb bytes, struct tr_pf_record *record)
{
	struct tr_pb_field field;

	*record = (struct tr_pf_record){ .tid = TR_NO_TID };
	while (tr_pb_next(&bytes, &field)) {
		if (field.number == PF_FTRACE_TIMESTAMP) {
			record->timestamp = field.value;
		} else if (field.number == PF_FTRACE_PID) {
			record->tid = MAX((int32_t)field.value, TR_NO_TID);
		} else if (field.number == PF_FTRACE_FLAGS) {
			record->context = tr_context_from_ftrace((unsigned int)field.value);
		} else if (field.wire == TR_PB_BYTES) {
			record->number = field.number;
			record->payload = field.bytes;
		}
	}
	return !tr_pb_size(bytes);
}

static void free_decoder(void *data)
{
	struct decoder *decoder = data;

	tr_pf_layout_free(decoder->own_layout);
	g_free(decoder);
}

struct tr_pf_types *tr_pf_types_new(struct tr_trace *trace)
{
	struct tr_pf_types *types = g_new(struct tr_pf_types, 1);

	types->trace = trace;
	types->numbered = g_hash_table_new_full(NULL, NULL, NULL, free_decoder);
	types->generic = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_decoder);
	return types;
}

void tr_pf_types_free(struct tr_pf_types *types)
{
	g_hash_table_unref(types->numbered);
	g_hash_table_unref(types->generic);
	g_free(types);
}

/* In these fields, Perfetto replaces a kernel address by the number of an interned name. */
static bool is_symbol(const char *field)
{
	static const char *const names[] = { "func", "function", "caller", NULL };

	return g_strv_contains(names, field);
}

static const struct tr_pf_member *find_member(const struct tr_pf_layout *layout, const char *name)
{
	for (size_t i = 0; i < layout->members->len; i++) {
		const struct tr_pf_member *member =
			&g_array_index(layout->members, struct tr_pf_member, i);

		if (g_str_equal(member->name, name))
			return member;
	}
	return NULL;
}

static bool bind_slot(void *data, int slot, const char *field, bool is_text)
{
	struct decoder *decoder = data;
	const struct tr_pf_member *member;

	decoder->value_is_symbol |= slot == TR_SLOT_VALUE && is_symbol(field);
	if (!decoder->layout) {
		decoder->slot_names[slot] =
			tr_str_of(tr_trace_intern(decoder->trace, tr_str_of(field)));
		return true;
	}

	member = find_member(decoder->layout, field);
	if (!member || member->number > MAX_SLOT_NUMBER)
		return false;
	decoder->slot_numbers[slot] = (uint8_t)member->number;
	return true;
}

/*
 * Events come as generic from a Perfetto that has no number for them, and do not name their system.
 * Other kinds than these have no meaning then: an export writes them so when they pair with
 * nothing.
 */
static const struct tr_meaning *find_generic_meaning(const char *name)
{
	const struct tr_meaning *meaning = tr_meaning_find(NULL, name);

	switch (meaning ? meaning->kind : TR_EVENT_OTHER) {
	case TR_EVENT_IPI_ENTRY ... TR_EVENT_TIMER_EXIT:
	case TR_EVENT_MARKER:
	case TR_EVENT_LOCK_WAIT:
	case TR_EVENT_LOCK_WAIT_END:
		return meaning;
	default:
		return NULL;
	}
}

static bool add_type(struct tr_pf_types *types, struct decoder *decoder, const char *group,
		     const char *name)
{
	const struct tr_meaning *meaning = decoder->layout == decoder->own_layout ?
						   find_generic_meaning(name) :
						   tr_meaning_find(group, name);

	decoder->trace = types->trace;
	if (meaning && tr_meaning_bind(meaning, types->trace, name, bind_slot, decoder)) {
		decoder->kind = meaning->kind;
		decoder->label = tr_meaning_get_label(meaning, types->trace, name);
	}
	decoder->type = tr_trace_add_type(types->trace, group, name, decoder->kind, NULL);
	return decoder->type && g_hash_table_size(types->numbered) < TR_MAX_TYPES;
}

static bool add_numbered(struct tr_pf_types *types, const struct tr_pf_layout *layout,
			 struct tr_pf_layout *own_layout)
{
	struct decoder *decoder = g_new0(struct decoder, 1);

	decoder->layout = layout;
	decoder->own_layout = own_layout;
	g_hash_table_insert(types->numbered, GUINT_TO_POINTER(layout->number), decoder);
	return add_type(types, decoder, layout->group, layout->name);
}

bool tr_pf_types_describe(struct tr_pf_types *types, struct tr_pb described)
{
	struct tr_pf_layout *layout = tr_pf_layout_parse(described);

	if (!tr_pf_layout_by_number(layout->number) &&
	    !g_hash_table_contains(types->numbered, GUINT_TO_POINTER(layout->number)))
		return add_numbered(types, layout, layout);
	tr_pf_layout_free(layout);
	return true;
}

static void get_generic_name(struct tr_pb payload, char name[MAX_NAME])
{
	struct tr_pb_field field;
	size_t size = 0;

	if (tr_pb_next_of(&payload, PF_GENERIC_NAME, &field))
		size = MIN(tr_pb_size(field.bytes), MAX_NAME - 1);
	if (size)
		memcpy(name, field.bytes.at, size);
	name[size] = '\0';
}

static const struct decoder *find_decoder(const struct tr_pf_types *types,
					  const struct tr_pf_record *record)
{
	char name[MAX_NAME];

	if (record->number != PF_FTRACE_GENERIC)
		return g_hash_table_lookup(types->numbered, GUINT_TO_POINTER(record->number));
	get_generic_name(record->payload, name);
	return g_hash_table_lookup(types->generic, name);
}

bool tr_pf_types_declare(struct tr_pf_types *types, const struct tr_pf_record *record)
{
	const struct tr_pf_layout *known;
	struct tr_pf_layout *unknown;
	struct decoder *decoder;
	char name[MAX_NAME];

	if (find_decoder(types, record))
		return true;

	if (record->number == PF_FTRACE_GENERIC) {
		get_generic_name(record->payload, name);
		decoder = g_new0(struct decoder, 1);
		g_hash_table_insert(types->generic, g_strdup(name), decoder);
		return add_type(types, decoder, "", name);
	}

	known = tr_pf_layout_by_number(record->number);
	if (known)
		return add_numbered(types, known, NULL);
	g_snprintf(name, sizeof(name), "ftrace_event_%u", record->number);
	unknown = tr_pf_layout_new(record->number, tr_str_of(""), tr_str_of(name));
	return add_numbered(types, unknown, unknown);
}

const struct tr_event_type *tr_pf_types_get(const struct tr_pf_types *types,
					    const struct tr_pf_record *record)
{
	const struct decoder *decoder = find_decoder(types, record);

	return decoder ? decoder->type : NULL;
}

/* A generic field's value is the one of its string, int and uint that is there. */
static bool next_generic(struct tr_pb *payload, struct tr_str *name, struct tr_pb_field *value)
{
	struct tr_pb_field field, parts[PF_GENERIC_UINT + 1];

	if (!tr_pb_next_of(payload, PF_GENERIC_FIELD, &field))
		return false;
	TR_PB_UNPACK(field.bytes, parts);
	*name = tr_pb_str(parts[PF_GENERIC_NAME].bytes);
	*value = parts[PF_GENERIC_STR];
	for (int number = PF_GENERIC_INT; !value->number && number <= PF_GENERIC_UINT; number++)
		*value = parts[number];
	return true;
}

static bool is_named(struct tr_str name, struct tr_str wanted)
{
	return wanted.size && wanted.size == name.size &&
	       memcmp(wanted.data, name.data, name.size) == 0;
}

static void fill_slots(struct slots *slots, struct tr_pb payload)
{
	const struct decoder *decoder = slots->decoder;
	struct tr_pb_field numbered[MAX_SLOT_NUMBER + 1], value;
	struct tr_str name;

	if (decoder->layout) {
		TR_PB_UNPACK(payload, numbered);
		for (size_t i = 0; i < TR_N_SLOTS; i++)
			slots->fields[i] = numbered[decoder->slot_numbers[i]];
		return;
	}

	memset(slots->fields, 0, sizeof(slots->fields));
	while (next_generic(&payload, &name, &value)) {
		for (size_t i = 0; i < TR_N_SLOTS; i++) {
			if (is_named(name, decoder->slot_names[i]))
				slots->fields[i] = value;
		}
	}
}

static bool has_slot(const void *data, int slot)
{
	return ((const struct slots *)data)->fields[slot].number;
}

static int64_t read_number(const void *data, int slot, int64_t absent)
{
	const struct tr_pb_field *field = &((const struct slots *)data)->fields[slot];

	return field->number ? (int64_t)field->value : absent;
}

static uint64_t read_bits(const void *data, int slot)
{
	const struct slots *slots = data;
	uint64_t value = slots->fields[slot].value;

	if (slot == TR_SLOT_VALUE && slots->decoder->value_is_symbol)
		return tr_pf_interned_get_address(slots->reader->interned, slots->scope, value);
	return value;
}

static struct tr_str read_text(const void *data, int slot)
{
	return tr_pb_str(((const struct slots *)data)->fields[slot].bytes);
}

static enum tr_state read_state(const void *data, uint32_t raw)
{
	return tr_state_from_linux(raw, ((const struct slots *)data)->reader->linux_version);
}

static const char *read_label(const void *data)
{
	return ((const struct slots *)data)->decoder->label;
}

void tr_pf_record_decode(const struct tr_pf_reader *reader, const struct tr_pf_record *record,
			 struct tr_event *event)
{
	static const struct tr_slot_reader slot_reader = { has_slot,  read_number, read_bits,
							   read_text, read_state,  read_label };
	struct slots slots;

	slots.decoder = find_decoder(reader->types, record);
	event->kind = slots.decoder->kind;
	if (event->kind == TR_EVENT_OTHER)
		return;

	slots.reader = reader;
	slots.scope = record->scope;
	fill_slots(&slots, record->payload);
	tr_payload_decode(&slot_reader, &slots, event);
}

static struct tr_field number_field(const char *name, enum tr_field_type type,
				    const struct tr_pb_field *value)
{
	if (type == TR_FIELD_DOUBLE)
		return (struct tr_field){ name, type, .d = tr_pb_double(value) };
	return (struct tr_field){ name, type == TR_FIELD_INT ? type : TR_FIELD_UINT,
				  .u = value->value };
}

static enum tr_field_type generic_type(const struct tr_pb_field *value)
{
	return value->number == PF_GENERIC_INT ? TR_FIELD_INT : TR_FIELD_UINT;
}

static void add_value(const struct tr_pf_reader *reader, const struct tr_pf_record *record,
		      struct tr_field field, const struct tr_pb_field *value,
		      struct tr_fields *fields)
{
	const char *symbol = NULL;

	if (value->wire == TR_PB_BYTES) {
		tr_fields_add_str(fields, field.name, tr_pb_str(value->bytes));
		return;
	}

	if (is_symbol(field.name))
		symbol = tr_pf_interned_get_symbol(
			reader->interned,
			tr_pf_interned_get_address(reader->interned, record->scope, value->value));
	if (symbol)
		tr_fields_add_str(fields, field.name, tr_str_of(symbol));
	else
		tr_fields_add(fields, number_field(field.name, field.type, value));
}

void tr_pf_record_add_fields(const struct tr_pf_reader *reader, const struct tr_event *event,
			     struct tr_fields *fields)
{
	const struct tr_pf_record *record = event->raw;
	const struct tr_pf_layout *layout = find_decoder(reader->types, record)->layout;
	struct tr_pb payload = record->payload;
	struct tr_pb_field value;
	struct tr_str name;

	while (!layout && next_generic(&payload, &name, &value)) {
		struct tr_field field = { .name = tr_trace_intern(reader->trace, name),
					  .type = generic_type(&value) };

		add_value(reader, record, field, &value, fields);
	}

	while (layout && tr_pb_next(&payload, &value)) {
		const struct tr_pf_member *member = tr_pf_layout_get_member(layout, value.number);
		struct tr_field field = { .type = member ? member->type : TR_FIELD_INT };
		char unnamed[24];

		if (!member)
			g_snprintf(unnamed, sizeof(unnamed), "field_%u", value.number);
		field.name =
			member ? member->name : tr_trace_intern(reader->trace, tr_str_of(unnamed));
		add_value(reader, record, field, &value, fields);
	}
}

/* Where the fields of a binding are, in the records that have one number. */
struct places {
	uint32_t number;
	const struct tr_pf_layout
		*layout; /* NULL for generic events, which spell their names out */
	const struct tr_pf_member *members[TR_MAX_BOUND_FIELDS];
	struct tr_str names[TR_MAX_BOUND_FIELDS];
	bool symbols[TR_MAX_BOUND_FIELDS];
};

static void find_places(const struct tr_pf_reader *reader, const struct tr_pf_record *record,
			struct tr_binding *binding)
{
	struct places *places = binding->places = g_renew(struct places, binding->places, 1);

	places->number = record->number;
	places->layout = find_decoder(reader->types, record)->layout;
	for (size_t i = 0; i < binding->count; i++) {
		const char *name = binding->names[i];

		places->members[i] = places->layout ? find_member(places->layout, name) : NULL;
		places->names[i] = tr_str_of(name);
		places->symbols[i] = is_symbol(name);
	}
}

static struct tr_field bound_value(const struct tr_pf_reader *reader,
				   const struct tr_pf_record *record, struct tr_binding *binding,
				   size_t i, const struct tr_pb_field *value)
{
	const struct places *places = binding->places;
	const char *name = binding->names[i];

	if (value->wire == TR_PB_BYTES)
		return tr_field_copy_text(name, tr_pb_str(value->bytes), binding->texts[i]);
	if (places->symbols[i])
		return (struct tr_field){ name, TR_FIELD_ADDRESS,
					  .u = tr_pf_interned_get_address(
						  reader->interned, record->scope, value->value) };
	return number_field(name, places->layout ? places->members[i]->type : generic_type(value),
			    value);
}

void tr_pf_record_read_bound(const struct tr_pf_reader *reader, const struct tr_pf_record *record,
			     struct tr_binding *binding, struct tr_field *values)
{
	const struct places *places = binding->places;
	struct tr_pb payload = record->payload;
	struct tr_pb_field value;
	struct tr_str name;

	if (!places || places->number != record->number)
		find_places(reader, record, binding);

	places = binding->places;
	while (places->layout ? tr_pb_next(&payload, &value) :
				next_generic(&payload, &name, &value)) {
		for (size_t i = 0; i < binding->count; i++) {
			const struct tr_pf_member *member = places->members[i];

			if (places->layout ? member && member->number == value.number :
					     is_named(name, places->names[i]))
				values[i] = bound_value(reader, record, binding, i, &value);
		}
	}
}
