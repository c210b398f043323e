/* Finds the fields that give a format its meaning. */
#include "trace/ftrace/ftrace.h"

static bool assign_role(struct ftrace_format *format, size_t role, const char *spec)
{
	bool wants_text = spec[0] == '$';
	struct tr_str wanted = ftrace_role_name(spec);
	g_autofree char *name = g_strndup(wanted.data, wanted.size);
	const struct ftrace_field *field = ftrace_find_field(format, name);

	if (!field || (wants_text ? !field->is_text : field->item_size != 0))
		return g_str_has_suffix(spec, "?");

	format->roles[role] = *field;
	if (!wants_text)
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
}

static const char *get_label(struct ftrace *ftrace, const char *pattern, const char *name)
{
	size_t prefix = strcspn(pattern, "*");

	if (!pattern[prefix])
		return NULL;
	return g_string_chunk_insert_len(ftrace->strings, name + prefix,
					 (gssize)(strlen(name) - strlen(pattern) + 1));
}

void ftrace_classify(struct ftrace *ftrace, const char *system, const char *name,
		     struct ftrace_format *format)
{
	const struct ftrace_rule *rule = ftrace_find_rule(system, name);

	if (!rule)
		return;

	for (size_t role = 0; role < FTRACE_MAX_ROLES; role++) {
		if (rule->roles[role] && !assign_role(format, role, rule->roles[role])) {
			tr_trace_warn(
				ftrace->trace,
				"%s has no usable field '%s', so it is counted and listed but not analysed",
				name, rule->roles[role] + (rule->roles[role][0] == '$'));
			return;
		}
	}

	format->kind = rule->kind;
	format->label = get_label(ftrace, rule->name, name);
	if (rule->kind == TR_EVENT_SWITCH)
		learn_states(ftrace, format->print);
}
