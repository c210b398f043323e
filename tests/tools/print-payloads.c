/*
 * print-payloads TRACE [EVENT FIELD...]
 *
 * Prints a trace as the analyses see it: each event's kind and payload, or the bound fields of the
 * events that ftrace calls EVENT. Tests compare these lines between formats.
 */
#include <inttypes.h>
#include <stdio.h>

#include "trace/binding.h"

#define TEXT(str) (int)tr_str_len(str), (str).data ?: ""

static void print_payload(const struct tr_event *event)
{
	const struct tr_switch *sw = &event->sw;
	const struct tr_task *task = &event->task;

	printf("%s", tr_kind_name(event->kind));
	switch (event->kind) {
	case TR_EVENT_SWITCH:
		printf(" %.*s:%d prio=%d %s to %.*s:%d prio=%d", TEXT(sw->prev_name), sw->prev_tid,
		       sw->prev_prio, tr_state_letter(sw->prev_state), TEXT(sw->next_name),
		       sw->next_tid, sw->next_prio);
		break;
	case TR_EVENT_WAKING ... TR_EVENT_MIGRATE:
		printf(" %.*s:%d pid=%d parent=%d prio=%d cpu=%d %s", TEXT(task->name), task->tid,
		       task->pid, task->parent_tid, task->prio, task->target_cpu,
		       tr_state_letter(task->state));
		break;
	case TR_EVENT_IRQ_ENTRY ... TR_EVENT_IPI_EXIT:
		printf(" %.*s:%d", TEXT(event->irq.name), event->irq.number);
		break;
	case TR_EVENT_TIMER_ENTRY:
	case TR_EVENT_FUNC_ENTRY:
	case TR_EVENT_FUNC_EXIT:
		printf(" %#" PRIx64 " depth=%d", event->func.address, event->func.depth);
		break;
	case TR_EVENT_SYSCALL_ENTRY:
	case TR_EVENT_SYSCALL_EXIT:
		printf(" %s:%d", event->syscall.name ?: "", event->syscall.number);
		if (event->syscall.has_ret)
			printf(" ret=%" PRId64, event->syscall.ret);
		break;
	case TR_EVENT_FREQUENCY:
	case TR_EVENT_IDLE:
		printf(" %" PRId64 " cpu=%d", event->power.value, event->power.cpu);
		break;
	case TR_EVENT_MARKER:
		printf(" %.*s", TEXT(event->marker.text));
		break;
	case TR_EVENT_LOCK_NAME ... TR_EVENT_LOCK_RELEASE:
		printf(" %#" PRIx64, event->lock.id);
		break;
	default:
		break;
	}
}

static void print_bound(struct tr_cursor *cursor, const struct tr_event *event, char **names,
			GHashTable *bindings)
{
	struct tr_binding *binding = g_hash_table_lookup(bindings, event->type);
	struct tr_field values[TR_MAX_BOUND_FIELDS];
	g_autoptr(GString) line = g_string_new(NULL);

	if (!binding) {
		binding = tr_binding_new(cursor, event->type, (const char *const *)names);
		g_hash_table_insert(bindings, (void *)event->type, binding);
	}
	tr_binding_read(binding, cursor, event, values);
	for (size_t i = 0; names[i]; i++) {
		g_string_append_printf(line, "%s%s%c", i ? " " : "", names[i],
				       values[i].name ? '=' : '?');
		if (values[i].type == TR_FIELD_ADDRESS)
			values[i].type = TR_FIELD_UINT;
		tr_field_append_value(&values[i], line);
	}
	fputs(line->str, stdout);
}

static bool print_trace(const char *path, char **wanted, GError **error)
{
	g_autoptr(tr_trace) trace = tr_trace_open(path, 0, NULL, error);
	g_autoptr(tr_cursor) cursor = trace ? tr_cursor_new(trace, 0, NULL, error) : NULL;
	g_autoptr(GHashTable) bindings =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)tr_binding_free);
	struct tr_batch batch;

	do {
		if (!cursor || !tr_cursor_next(cursor, &batch, error))
			return false;
		for (size_t i = 0; i < batch.count; i++) {
			const struct tr_event *event = &batch.events[i];

			if (*wanted && !g_str_equal(event->type->kernel_name, *wanted))
				continue;
			printf("%" PRIu64 " %d %d ", event->ts_ns, event->cpu, event->tid);
			if (*wanted)
				print_bound(cursor, event, wanted + 1, bindings);
			else
				print_payload(event);
			putchar('\n');
		}
	} while (batch.count);
	return true;
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;

	if (argc < 2 || argc > 3 + TR_MAX_BOUND_FIELDS)
		return 2;
	if (print_trace(argv[1], argv + 2, &error))
		return 0;
	fprintf(stderr, "%s\n", error->message);
	return 1;
}
