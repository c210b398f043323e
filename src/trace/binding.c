#include "trace/binding.h"

#include "trace/internal.h"
#include "trace/origin.h"

struct tr_binding *tr_binding_new(struct tr_cursor *cursor, const struct tr_event_type *type,
				  const char *const *names)
{
	struct tr_binding *binding = g_new0(struct tr_binding, 1);

	binding->type = type;
	binding->names = g_strdupv((char **)names);
	binding->count = g_strv_length(binding->names);
	g_assert(binding->count <= TR_MAX_BOUND_FIELDS);
	for (size_t i = 0; i < binding->count; i++)
		binding->texts[i] = g_string_new(NULL);
	return binding;
}

void tr_binding_free(struct tr_binding *binding)
{
	if (!binding)
		return;

	for (size_t i = 0; i < binding->count; i++)
		g_string_free(binding->texts[i], true);
	tr_binding_free(binding->of_originals);
	tr_binding_free(binding->next);
	g_strfreev(binding->names);
	g_free(binding->places);
	g_free(binding);
}

struct tr_field tr_field_copy_text(const char *name, struct tr_str text, GString *buffer)
{
	g_string_truncate(buffer, 0);
	g_string_append_len(buffer, text.data, (gssize)tr_str_len(text));
	return (struct tr_field){ name, TR_FIELD_STRING, .s = buffer->str };
}

/* The slow way, for events that their reader makes up from parts, such as samples. */
static void pick_from_fields(struct tr_binding *binding, struct tr_cursor *cursor,
			     const struct tr_event *event, struct tr_field *values)
{
	const struct tr_field *fields;
	size_t count = tr_cursor_get_fields(cursor, event, &fields);

	for (size_t at = 0; at < count; at++) {
		const struct tr_field *field = &fields[at];

		for (size_t i = 0; i < binding->count; i++) {
			if (!g_str_equal(field->name, binding->names[i]))
				continue;
			values[i] = field->type != TR_FIELD_STRING ?
					    *field :
					    tr_field_copy_text(field->name, tr_str_of(field->s),
							       binding->texts[i]);
		}
	}
}

/* One type of a merged trace can come from several formats, each with its own way to a field. */
static struct tr_binding *bind_original(struct tr_binding *binding, struct tr_cursor *origin,
					const struct tr_event_type *type)
{
	struct tr_binding **own = &binding->of_originals;

	while (*own && (*own)->type != type)
		own = &(*own)->next;
	if (!*own)
		*own = tr_binding_new(origin, type, (const char *const *)binding->names);
	return *own;
}

void tr_binding_read(struct tr_binding *binding, struct tr_cursor *cursor,
		     const struct tr_event *event, struct tr_field *values)
{
	struct tr_cursor *origin;

	g_assert(event->type == binding->type);
	origin = tr_cursor_find_original(cursor, &event);
	if (origin != cursor)
		binding = bind_original(binding, origin, event->type);

	for (size_t i = 0; i < binding->count; i++)
		values[i] = (struct tr_field){ 0 };
	if (!tr_cursor_read_bound(origin, event, binding, values))
		pick_from_fields(binding, origin, event, values);
}
