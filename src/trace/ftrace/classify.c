/* Finds the fields that give a format its meaning. */
#include "trace/ftrace/ftrace.h"
#include "trace/states.h"

static bool bind_slot(void *data, int slot, const char *name, bool is_text)
{
	struct ftrace_format *format = data;
	const struct ftrace_field *field = ftrace_find_field(format, name);

	if (!field)
		return false;
	/* Text may also be the address of one of the kernel's constant strings. */
	if (field->item_size ? !is_text || !field->is_text : is_text && !field->is_pointer)
		return false;

	format->slots[slot] = *field;
	if (field->is_text && field->place == FTRACE_IN_PLACE && field->size)
		format->slots[slot].text_end = field->offset + field->size;
	if (!field->item_size)
		format->min_size = MAX(format->min_size, field->offset + field->size);
	return true;
}

static enum tr_state state_of_letter(char letter)
{
	for (int state = TR_STATE_SLEEPING; state < TR_N_STATES; state++)
		if (tr_state_letter(state)[0] == letter)
			return state;
	return letter == 'x' ? TR_STATE_DEAD : TR_STATE_UNKNOWN;
}

/* Vendors move the bits, whatever the version says; the format has them as { 0x01, "S" }. */
static void learn_states(struct ftrace *ftrace, const char *print)
{
	for (const char *at = print; at && (at = strchr(at, '{')); at++) {
		char *end;
		uint64_t mask = g_ascii_strtoull(at + 1, &end, 0);

		end += strspn(end, ", ");
		if (!mask || mask > UINT32_MAX || (mask & (mask - 1)) || end[0] != '"')
			continue;

		ftrace->states[__builtin_ctzll(mask)] = state_of_letter(end[1]);
		ftrace->has_states |= end[1] == 'S';
		if (end[1] == 'N')
			ftrace->no_load_bit = mask;
	}
	/* Early 4.14 has the new flags, but still the old bit for preemption. */
	if (print && ftrace->states[7] == TR_STATE_IDLE && strstr(print, "prev_state & 0x1000 ?"))
		tr_states_set_encoding(ftrace->trace, TR_STATES_INDEX);
}

void ftrace_classify(struct ftrace *ftrace, const char *system, const char *name,
		     struct ftrace_format *format)
{
	const struct tr_meaning *meaning = tr_meaning_find(system, name);

	if (!meaning || !tr_meaning_bind(meaning, ftrace->trace, name, bind_slot, format))
		return;

	format->kind = meaning->kind;
	format->label = tr_meaning_get_label(meaning, ftrace->trace, name);
	if (meaning->kind == TR_EVENT_SWITCH)
		learn_states(ftrace, format->print);
}
