#include "trace/ctf/dialect.h"

int tr_ctf_find_field(const struct tr_ctf_class *class, const char *names, bool in_context)
{
	size_t marks = strspn(names, "?$[");
	bool text = memchr(names, '$', marks), list = memchr(names, '[', marks);
	uint32_t from = in_context ? 0 : class->context_count;
	uint32_t to = in_context ? class->context_count : class->field_count;

	for (const char *name = names + marks; *name; name += strspn(name, "|")) {
		size_t length = strcspn(name, "|");

		for (uint32_t i = from; i < to; i++) {
			const struct tr_ctf_field *field = &class->fields[i];
			bool fits = text ? field->type == TR_CTF_TEXT :
				    list ? field->type > TR_CTF_TEXT :
					   field->type <= TR_CTF_HEX;

			if (fits && !strncmp(field->name, name, length) && !field->name[length])
				return (int)i;
		}
		name += length;
	}
	return -1;
}

bool tr_ctf_apply_rule(struct tr_ctf_class *class, const struct tr_ctf_rule *rule)
{
	for (size_t i = 0; i < TR_CTF_MAX_ARGS; i++) {
		const char *names = rule->args[i];

		class->args[i] = names ? tr_ctf_find_field(class, names, false) : -1;
		if (names && names[0] != '?' && class->args[i] < 0)
			return false;
	}
	class->rule = rule;
	class->kind = rule->kind;
	return true;
}

bool tr_ctf_apply_named_rule(struct tr_ctf_class *class, const char *name,
			     const struct tr_ctf_rule *rules, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (g_str_equal(rules[i].name, name))
			return tr_ctf_apply_rule(class, &rules[i]);
	}
	return false;
}
