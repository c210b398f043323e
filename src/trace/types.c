/* SPDX-License-Identifier: MIT */
/* A trace's event types and interned strings, which grow while its cursors read. */
#include "trace/internal.h"

const struct tr_event_type *tr_trace_add_type(struct tr_trace *trace, const char *system,
					      const char *name, enum tr_kind kind,
					      const char *kernel_name)
{
	TR_LOCKED(&trace->lock);
	g_autofree char *key = g_strconcat(system, "\n", name, NULL);
	struct tr_event_type *type = g_hash_table_lookup(trace->types_by_name, key);

	if (type || trace->types->len >= TR_MAX_TYPES)
		return type;

	type = g_new(struct tr_event_type, 1);
	*type = (struct tr_event_type){
		.index = trace->types->len,
		.kind = kind,
		.system = g_string_chunk_insert_const(trace->strings, system),
		.name = g_string_chunk_insert_const(trace->strings, name),
		.kernel_name = g_string_chunk_insert_const(trace->strings, kernel_name ?: name),
	};
	g_ptr_array_add(trace->types, type);
	g_hash_table_insert(trace->types_by_name, g_steal_pointer(&key), type);
	return type;
}

uint32_t tr_trace_get_type_count(const struct tr_trace *trace)
{
	struct tr_trace *source = tr_trace_get_source(trace);
	TR_LOCKED(&source->lock);

	return source->types->len;
}

const struct tr_event_type *tr_trace_get_type(const struct tr_trace *trace, uint32_t index)
{
	struct tr_trace *source = tr_trace_get_source(trace);
	TR_LOCKED(&source->lock);

	return index < source->types->len ? source->types->pdata[index] : NULL;
}

bool tr_trace_declares_kind(const struct tr_trace *trace, enum tr_kind kind)
{
	const struct tr_event_type *type;

	for (uint32_t i = 1; (type = tr_trace_get_type(trace, i)); i++)
		if (type->kind == kind)
			return true;
	return false;
}

const char *tr_trace_intern(struct tr_trace *trace, struct tr_str text)
{
	struct tr_trace *source = tr_trace_get_source(trace);
	TR_LOCKED(&source->lock);
	g_autofree char *copy = g_strndup(text.data ? text.data : "", tr_str_len(text));

	return g_string_chunk_insert_const(source->strings, copy);
}
