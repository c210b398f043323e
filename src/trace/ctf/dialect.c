#include "trace/ctf/dialect.h"

int tr_ctf_find_field(const struct tr_ctf_class *class, const char *names, bool in_context)
{
	size_t marks = strspn(names, "$[");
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

int tr_ctf_find_any_field(const struct tr_ctf_class *class, const char *name)
{
	for (uint32_t i = 0; i < class->field_count; i++) {
		uint32_t index = (i + class->context_count) % class->field_count;

		if (g_str_equal(class->fields[index].name, name))
			return (int)index;
	}
	return -1;
}
