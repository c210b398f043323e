#include "trace/binding.h"

#include "trace/internal.h"

struct tr_binding {
	const struct tr_event_type *type;
	char **names;
	size_t count;
	GString *strings[TR_MAX_BOUND_FIELDS];
};

struct tr_binding *tr_binding_new(struct tr_cursor *cursor, const struct tr_event_type *type,
				  const char *const *names)
{
	struct tr_binding *binding = g_new0(struct tr_binding, 1);

	binding->type = type;
	binding->names = g_strdupv((char **)names);
	binding->count = g_strv_length(binding->names);
	g_assert(binding->count <= TR_MAX_BOUND_FIELDS);
	for (size_t i = 0; i < binding->count; i++)
		binding->strings[i] = g_string_new(NULL);
	return binding;
}

void tr_binding_free(struct tr_binding *binding)
{
	if (!binding)
		return;

	for (size_t i = 0; i < binding->count; i++)
		g_string_free(binding->strings[i], true);
	g_strfreev(binding->names);
	g_free(binding);
}

static const struct tr_field *find(const struct tr_field *fields, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if (g_str_equal(fields[i].name, name))
			return &fields[i];
	}
	return NULL;
}

void tr_binding_read(struct tr_binding *binding, struct tr_cursor *cursor,
		     const struct tr_event *event, struct tr_field *values)
{
	const struct tr_field *fields;
	size_t count = tr_cursor_get_fields(cursor, event, &fields);

	g_assert(event->type == binding->type);
	for (size_t i = 0; i < binding->count; i++) {
		const struct tr_field *field = find(fields, count, binding->names[i]);

		/* LTTng calls a thread's id tid. */
		if (!field && g_str_equal(binding->names[i], "pid"))
			field = find(fields, count, "tid");
		values[i] = field ? *field : (struct tr_field){ 0 };
		if (field && field->type == TR_FIELD_STRING)
			values[i].s = g_string_assign(binding->strings[i], field->s)->str;
	}
}
