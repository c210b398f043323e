/* Ftrace events as Perfetto stores them: by number, or as "generic" with every name spelt out. */
#include "trace/ftrace/kinds.h"
#include "trace/perfetto/reader.h"

#include <fnmatch.h>

#define MAX_NAME 128
#define MAX_SLOT_NUMBER 8 /* no field that has a role has a higher number */

/* A slot holds the field of one role. Only Perfetto gives the process of a thread that exits. */
enum { TASK_PROCESS = FTRACE_MAX_ROLES, SLOTS };

/*
 * Generic events do not name their system. These come so from a Perfetto that has no number for
 * them. Switches and interrupts do not count: an export writes them so when they pair with nothing.
 */
static const struct {
	const char *pattern, *system;
} generic_systems[] = {
	{ "print", "ftrace" },
	{ "ipi_*", "ipi" },
	{ "hrtimer_*", "timer" },
	{ "contention_*", "lock" },
	{ "local_timer_*", "irq_vectors" },
	{ "reschedule_*", "irq_vectors" },
	{ "call_function_*", "irq_vectors" },
	{ "irq_work_*", "irq_vectors" },
};

/* Kept apart from the type, since one name can come both by number and as generic. */
struct decoder {
	const struct tr_event_type *type;
	const struct ftrace_rule *rule;	   /* NULL: only generic fields */
	const struct tr_pf_layout *layout; /* NULL for a generic event */
	struct tr_pf_layout *own_layout;
	uint8_t slot_numbers[SLOTS]; /* the field number of each slot, or 0 */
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

static const struct ftrace_rule *find_generic_rule(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(generic_systems); i++) {
		if (fnmatch(generic_systems[i].pattern, name, 0) == 0)
			return ftrace_find_rule(generic_systems[i].system, name);
	}
	return NULL;
}

static bool fills_slot(const struct ftrace_rule *rule, size_t slot, struct tr_str name)
{
	const char *process = rule->kind == TR_EVENT_EXIT ? "tgid" : NULL;
	const char *role = slot == TASK_PROCESS ? process : rule->roles[slot];
	struct tr_str wanted;

	if (!role || !name.data)
		return false;

	wanted = ftrace_role_name(role);
	return wanted.size == name.size && memcmp(wanted.data, name.data, name.size) == 0;
}

static bool add_type(struct tr_pf_types *types, struct decoder *decoder, const char *group,
		     const char *name)
{
	if (!decoder->rule)
		decoder->rule = find_generic_rule(name);
	decoder->type =
		tr_trace_add_type(types->trace, group, name,
				  decoder->rule ? decoder->rule->kind : TR_EVENT_OTHER, NULL);
	return decoder->type && g_hash_table_size(types->numbered) < TR_MAX_TYPES;
}

static uint8_t number_of(const struct tr_pf_layout *layout, const struct ftrace_rule *rule,
			 size_t slot)
{
	for (size_t i = 0; i < layout->members->len; i++) {
		const struct tr_pf_member *member =
			&g_array_index(layout->members, struct tr_pf_member, i);

		if (member->number <= MAX_SLOT_NUMBER &&
		    fills_slot(rule, slot, tr_str_of(member->name)))
			return (uint8_t)member->number;
	}
	return 0;
}

static bool add_numbered(struct tr_pf_types *types, const struct tr_pf_layout *layout,
			 struct tr_pf_layout *own_layout)
{
	struct decoder *decoder = g_new0(struct decoder, 1);

	decoder->layout = layout;
	decoder->own_layout = own_layout;
	decoder->rule = layout == own_layout ? NULL : ftrace_find_rule(layout->group, layout->name);
	g_hash_table_insert(types->numbered, GUINT_TO_POINTER(layout->number), decoder);
	if (!add_type(types, decoder, layout->group, layout->name))
		return false;
	for (size_t i = 0; decoder->rule && i < SLOTS; i++)
		decoder->slot_numbers[i] = number_of(layout, decoder->rule, i);
	return true;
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

static void fill_slots(const struct decoder *decoder, struct tr_pb payload,
		       struct tr_pb_field slots[SLOTS])
{
	struct tr_pb_field numbered[MAX_SLOT_NUMBER + 1], value;
	struct tr_str name;

	if (decoder->layout) {
		TR_PB_UNPACK(payload, numbered);
		for (size_t i = 0; i < SLOTS; i++)
			slots[i] = numbered[decoder->slot_numbers[i]];
		return;
	}

	memset(slots, 0, SLOTS * sizeof(*slots));
	while (next_generic(&payload, &name, &value)) {
		for (size_t i = 0; i < SLOTS; i++) {
			if (fills_slot(decoder->rule, i, name))
				slots[i] = value;
		}
	}
}

static int32_t int_or(const struct tr_pb_field *slot, int32_t absent)
{
	return slot->number ? (int32_t)slot->value : absent;
}

static int32_t id_of(const struct tr_pb_field *slot)
{
	return MAX(int_or(slot, -1), -1);
}

static int32_t cpu_of(const struct tr_pb_field *slot)
{
	return slot->number && slot->value < TR_MAX_CPUS ? (int32_t)slot->value : TR_NO_CPU;
}

static void decode_switch(const struct tr_pf_reader *reader, const struct tr_pb_field *slots,
			  struct tr_event *event)
{
	event->sw = (struct tr_switch){
		.prev_name = tr_pb_str(slots[SWITCH_PREV_NAME].bytes),
		.prev_tid = id_of(&slots[SWITCH_PREV]),
		.prev_prio = (int16_t)int_or(&slots[SWITCH_PREV_PRIO], TR_NO_PRIO),
		.prev_state = tr_state_from_linux(slots[SWITCH_STATE].value, reader->linux_version),
		.prev_state_raw = (uint32_t)slots[SWITCH_STATE].value,
		.next_name = tr_pb_str(slots[SWITCH_NEXT_NAME].bytes),
		.next_tid = MAX(id_of(&slots[SWITCH_NEXT]), 0),
		.next_prio = (int16_t)int_or(&slots[SWITCH_NEXT_PRIO], TR_NO_PRIO),
	};
}

static void decode_task(const struct tr_pb_field *slots, struct tr_event *event)
{
	struct tr_task *task = &event->task;

	*task = (struct tr_task){ .name = tr_pb_str(slots[TASK_NAME].bytes),
				  .tid = id_of(&slots[TASK_TID]),
				  .pid = id_of(&slots[TASK_PROCESS]) ?: TR_NO_TID,
				  .parent_tid = id_of(&slots[TASK_PARENT]),
				  .target_cpu = cpu_of(&slots[TASK_CPU]),
				  .prio = (int16_t)int_or(&slots[TASK_PRIO], TR_NO_PRIO) };
	/* Some kernels leave the pid out of task_rename. */
	if (event->kind == TR_EVENT_RENAME && task->tid == TR_NO_TID)
		task->tid = event->tid;
	if (slots[TASK_CLONE_FLAGS].number) {
		task->parent_tid = event->tid;
		if (!(slots[TASK_CLONE_FLAGS].value & FTRACE_CLONE_THREAD))
			task->pid = task->tid;
	}
	if (task->tid == TR_NO_TID || !int_or(&slots[TASK_SUCCESS], 1))
		event->kind = TR_EVENT_OTHER;
}

static void decode_irq(const struct decoder *decoder, const struct tr_pb_field *slots,
		       struct tr_event *event)
{
	const char *name = decoder->type->name;

	event->irq.name = tr_pb_str(slots[ROLE_DETAIL].bytes);
	event->irq.number = int_or(&slots[ROLE_VALUE], -1);
	/* An x86 vector is named by its event: "local_timer". */
	if (decoder->rule->name[0] == '*')
		event->irq.name = (struct tr_str){ name, strrchr(name, '_') - name };
}

void tr_pf_record_decode(const struct tr_pf_reader *reader, const struct tr_pf_record *record,
			 struct tr_event *event)
{
	const struct decoder *decoder = find_decoder(reader->types, record);
	struct tr_pb_field slots[SLOTS];

	event->kind = decoder->rule ? decoder->rule->kind : TR_EVENT_OTHER;
	if (!decoder->rule)
		return;

	fill_slots(decoder, record->payload, slots);
	switch (event->kind) {
	case TR_EVENT_SWITCH:
		decode_switch(reader, slots, event);
		break;
	case TR_EVENT_WAKING ... TR_EVENT_MIGRATE:
		decode_task(slots, event);
		break;
	case TR_EVENT_IRQ_ENTRY ... TR_EVENT_IPI_EXIT:
		decode_irq(decoder, slots, event);
		break;
	case TR_EVENT_TIMER_ENTRY:
	case TR_EVENT_FUNC_ENTRY:
	case TR_EVENT_FUNC_EXIT:
		event->func.address = tr_pf_interned_get_address(reader->interned, record->scope,
								 slots[ROLE_VALUE].value);
		event->func.depth = id_of(&slots[ROLE_DETAIL]);
		break;
	case TR_EVENT_SYSCALL_ENTRY:
	case TR_EVENT_SYSCALL_EXIT:
		event->syscall.name = NULL;
		event->syscall.number = id_of(&slots[ROLE_VALUE]);
		event->syscall.ret = (int64_t)slots[ROLE_DETAIL].value;
		event->syscall.has_ret = slots[ROLE_DETAIL].number;
		break;
	case TR_EVENT_FREQUENCY:
	case TR_EVENT_IDLE:
		event->power.value = (int32_t)slots[ROLE_VALUE].value;
		event->power.cpu =
			cpu_of(&slots[ROLE_DETAIL]) < 0 ? event->cpu : cpu_of(&slots[ROLE_DETAIL]);
		break;
	case TR_EVENT_MARKER:
		event->marker.text = tr_pb_str(slots[ROLE_DETAIL].bytes);
		break;
	case TR_EVENT_LOCK_WAIT:
	case TR_EVENT_LOCK_WAIT_END:
		event->lock.id = slots[ROLE_VALUE].value;
		event->lock.name = tr_str_of(NULL);
		break;
	default:
		break;
	}
}

static void add_value(const struct tr_pf_reader *reader, const struct tr_pf_record *record,
		      struct tr_field field, const struct tr_pb_field *value,
		      struct tr_fields *fields)
{
	static const char *const symbolic[] = { "func", "function", "caller", NULL };
	const char *symbol = NULL;

	if (value->wire == TR_PB_BYTES) {
		tr_fields_add_str(fields, field.name, tr_pb_str(value->bytes));
		return;
	}

	if (g_strv_contains(symbolic, field.name))
		symbol = tr_pf_interned_get_symbol(
			reader->interned,
			tr_pf_interned_get_address(reader->interned, record->scope, value->value));
	if (symbol) {
		tr_fields_add_str(fields, field.name, tr_str_of(symbol));
		return;
	}

	field.u = value->value;
	if (field.type == TR_FIELD_DOUBLE)
		field.d = tr_pb_double(value);
	else if (field.type != TR_FIELD_INT)
		field.type = TR_FIELD_UINT;
	tr_fields_add(fields, field);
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
		struct tr_field field = { .name = tr_trace_intern(reader->trace, name) };

		field.type = value.number == PF_GENERIC_INT ? TR_FIELD_INT : TR_FIELD_UINT;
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
