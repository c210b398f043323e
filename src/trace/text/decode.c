/* SPDX-License-Identifier: MIT */
/* Gives records their types and payloads, by the meanings that all formats share. */
#include "trace/payload.h"
#include "trace/text/text.h"

#define MAX_ERRNO 4095
#define MAX_TYPE_NAME_BYTES 200
/* trace-cmd's short form has the letters of an old kernel, whichever wrote the bits. */
#define SHORT_STATES "SDTtZXxW"

/* Text leaves out an event's system. These are the ones that a name gives away. */
static const char *guess_system(const char *name)
{
	static const char *const systems[][2] = {
		{ "sched_", "sched" },	 { "block_", "block" },		{ "hrtimer_", "timer" },
		{ "timer_", "timer" },	 { "workqueue_", "workqueue" }, { "mm_vmscan_", "vmscan" },
		{ "ipi_", "ipi" },	 { "dma_fence_", "dma_fence" }, { "bprint", "ftrace" },
		{ "bputs", "ftrace" },	 { "function", "ftrace" },	{ "timerlat", "ftrace" },
		{ "osnoise", "ftrace" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(systems); i++) {
		if (g_str_has_prefix(name, systems[i][0]))
			return systems[i][1];
	}
	return "";
}

/* Each line has its own fields, so that whether one is there is asked for each event. */
static bool bind_slot(void *data, int slot, const char *field, bool is_text)
{
	struct text_slot *place = &((struct text_type *)data)->slots[slot];

	place->name = tr_str_of(g_intern_string(field));
	place->is_text = is_text;
	return true;
}

static struct text_type *type_new(struct text *text, const char *system, const char *name,
				  bool is_sample)
{
	const struct tr_meaning *meaning = is_sample ? NULL : tr_meaning_find(system, name);
	enum tr_kind kind = is_sample ? TR_EVENT_SAMPLE : meaning ? meaning->kind : TR_EVENT_OTHER;
	const struct tr_event_type *shared;
	struct text_type *type;

	if (!system)
		system = meaning ? meaning->system : is_sample ? "" : guess_system(name);
	shared = tr_trace_add_type(text->trace, system, name, kind, NULL);
	if (!shared)
		return NULL;

	type = g_new0(struct text_type, 1);
	type->type = shared;
	type->layouts = text_find_layouts(name);
	if (meaning && meaning->kind == shared->kind) {
		tr_meaning_bind(meaning, text->trace, name, bind_slot, type);
		type->label = tr_meaning_get_label(meaning, text->trace, name);
		for (int slot = 0; slot < TR_N_SLOTS; slot++)
			type->slots[slot].required = meaning->fields[slot] &&
						     !g_str_has_suffix(meaning->fields[slot], "?");
	}
	return type;
}

void text_type_free(void *type)
{
	g_free(((struct text_type *)type)->buffer);
	g_free(type);
}

struct text_type *text_get_type(struct text_parser *parser, struct tr_str system,
				struct tr_str name, bool is_sample)
{
	char key[MAX_TYPE_NAME_BYTES + 2];
	g_autofree char *system_name = NULL;
	struct text_type *type;

	if (system.size + name.size > MAX_TYPE_NAME_BYTES)
		return NULL;
	if (system.size)
		memcpy(key, system.data, system.size);
	key[system.size] = is_sample ? ' ' : ':';
	memcpy(key + system.size + 1, name.data, name.size);
	key[system.size + 1 + name.size] = '\0';
	type = g_hash_table_lookup(parser->text->types, key);
	if (type || !parser->survey)
		return type;

	system_name = g_strndup(system.data, system.size);
	type = type_new(parser->text, system_name, key + system.size + 1, is_sample);
	if (type)
		g_hash_table_insert(parser->text->types, g_strdup(key), type);
	return type;
}

struct slots {
	struct text_parser *parser;
	const struct text_record *record;
	const struct text_field *fields[TR_N_SLOTS];
};

static const struct text_field *field_of(const void *data, int slot)
{
	return ((const struct slots *)data)->fields[slot];
}

static bool has_slot(const void *data, int slot)
{
	return field_of(data, slot);
}

static int64_t read_number(const void *data, int slot, int64_t absent)
{
	return field_of(data, slot) ? (int64_t)field_of(data, slot)->number : absent;
}

static uint64_t read_bits(const void *data, int slot)
{
	return (uint64_t)read_number(data, slot, 0);
}

static struct tr_str read_text(const void *data, int slot)
{
	return field_of(data, slot) ? field_of(data, slot)->text : tr_str_of(NULL);
}

static bool is_short_switch(const struct text_record *record)
{
	return !g_str_has_prefix(record->text->str, "prev_comm=");
}

/* The bits that a kernel since 4.14 prints as these letters. Other letters set a higher one. */
static uint32_t get_state_bits(const struct text_record *record, const struct text_field *field)
{
	const char *by_bit = is_short_switch(record) ? SHORT_STATES : "SDTtXZPI+";
	uint32_t bits = 0;

	if (field->type != TR_FIELD_STRING)
		return (uint32_t)field->number;
	for (const char *at = field->text.data; at < field->text.data + field->text.size; at++) {
		const char *letter = *at == 'R' || *at == '|' ? NULL : strchrnul(by_bit, *at);

		bits |= letter ? 1U << (letter - by_bit) : 0;
	}
	return bits;
}

static enum tr_state read_raw_state(const struct slots *slots, uint32_t raw)
{
	text_note_state(slots->parser->survey, raw);
	return tr_state_from_linux(raw, slots->parser->text->has_old_states ? TR_LINUX(4, 9) : 0);
}

static enum tr_state read_state(const void *data, uint32_t raw)
{
	const struct slots *slots = data;
	const struct text_field *field = slots->fields[TR_SWITCH_STATE];
	struct tr_str text = field->text;

	if (field->type != TR_FIELD_STRING)
		return read_raw_state(slots, raw);
	if (!text.size)
		return TR_STATE_UNKNOWN;
	if (is_short_switch(slots->record) && text.size == 1 && strchr(SHORT_STATES, *text.data))
		return read_raw_state(slots, get_state_bits(slots->record, field));
	if (*text.data == 'R')
		return text.size > 1 ? TR_STATE_PREEMPTED : TR_STATE_RUNNABLE;
	if (*text.data == 'D' && memchr(text.data, 'N', text.size))
		return TR_STATE_IDLE;
	for (int state = TR_STATE_SLEEPING; state < TR_N_STATES; state++) {
		if (tr_state_letter(state)[0] == *text.data)
			return state;
	}
	return *text.data == 'x' ? TR_STATE_DEAD : TR_STATE_UNKNOWN;
}

static const char *read_label(const void *data)
{
	return ((const struct slots *)data)->record->type->label;
}

static bool find_slots(struct slots *slots, const struct text_fields *fields)
{
	const struct text_record *record = slots->record;

	for (int i = 0; i < TR_N_SLOTS; i++) {
		const struct text_slot *slot = &record->type->slots[i];
		const struct text_field *field =
			slot->name.size ? text_find_field(fields, slot->name) : NULL;
		bool is_state = record->event.kind == TR_EVENT_SWITCH && i == TR_SWITCH_STATE;

		if (field && !is_state && !field->is_symbol &&
		    slot->is_text != (field->type == TR_FIELD_STRING))
			field = NULL;
		if (!field && slot->required)
			return false;
		slots->fields[i] = field;
	}
	/* With -R, trace-cmd prints a stack as bytes. */
	return record->event.kind != TR_EVENT_STACK || !strstr(record->text->str, "ARRAY[");
}

/* The same event in two instances would be analysed twice. */
static bool is_in_other_buffer(struct text_parser *parser, const struct text_record *record)
{
	struct text_type *type = record->type;

	if (!type->buffer && parser->survey)
		type->buffer = g_strdup(record->buffer ?: "");
	if (!type->buffer || g_str_equal(type->buffer, record->buffer ?: "") ||
	    record->event.kind == TR_EVENT_MARKER || record->event.kind == TR_EVENT_STACK)
		return false;
	if (parser->survey && !type->is_in_several)
		tr_trace_warn(parser->text->trace,
			      "several instances have %s, and only the first is analysed",
			      type->type->name);
	if (parser->survey)
		type->is_in_several = true;
	return true;
}

/* Most calls are shorter than a microsecond, but a raw exit has both its times in nanoseconds. */
static void use_times_of_exit(struct text_parser *parser, struct text_record *record,
			      const struct text_fields *fields)
{
	const struct text_field *end = text_find_field(fields, tr_str_of("rettime"));
	uint64_t *ts_ns = &record->event.ts_ns;

	if (record->step_ns <= 1 || !end || end->type == TR_FIELD_STRING ||
	    !text_find_field(fields, tr_str_of("calltime")))
		return;
	if (parser->survey)
		parser->text->times_calls_by_exits = true;
	if (end->number > *ts_ns && end->number - *ts_ns < record->step_ns)
		*ts_ns = end->number;
}

void text_decode(struct text_parser *parser, struct text_record *record)
{
	static const struct tr_slot_reader reader = { has_slot,	 read_number, read_bits,
						      read_text, read_state,  read_label };
	struct slots slots = { .parser = parser, .record = record };
	struct tr_event *event = &record->event;
	struct text_fields fields;

	if (event->kind == TR_EVENT_SAMPLE) {
		event->sample.period = record->period;
		return;
	}
	if (event->kind == TR_EVENT_FUNC_ENTRY && parser->text->times_calls_by_exits)
		event->kind = TR_EVENT_OTHER;
	if (event->kind == TR_EVENT_OTHER && !parser->survey)
		return;

	text_split(record, &fields);
	for (size_t i = 0; parser->survey && i < fields.count; i++) {
		if (fields.items[i].is_symbol)
			text_note_symbol(parser->survey, fields.items[i].number,
					 fields.items[i].text);
	}
	if (event->kind == TR_EVENT_OTHER || is_in_other_buffer(parser, record)) {
		event->kind = TR_EVENT_OTHER;
	} else if (find_slots(&slots, &fields)) {
		tr_payload_decode(&reader, &slots, event);
		if (event->kind == TR_EVENT_FUNC_EXIT && !record->call.known)
			use_times_of_exit(parser, record, &fields);
		/* A 32-bit kernel prints an error as 0xfffffff5. */
		if (event->kind == TR_EVENT_SYSCALL_EXIT && event->syscall.ret <= UINT32_MAX &&
		    event->syscall.ret > UINT32_MAX - MAX_ERRNO)
			event->syscall.ret = (int32_t)event->syscall.ret;
		if (event->kind == TR_EVENT_SWITCH)
			event->sw.prev_state_raw =
				get_state_bits(record, slots.fields[TR_SWITCH_STATE]);
	} else {
		event->kind = TR_EVENT_OTHER;
		if (parser->survey && !record->type->unusable++)
			record->type->first_unusable_line = record->line;
	}
}
