/* SPDX-License-Identifier: MIT */
/* A report as one table, which a spreadsheet can filter by its first two columns. */
#include "export/cell.h"
#include "export/report/formats.h"
#include "query/report/report.h"

static const char *const figures[] = { "count",	  "total_ns", "min_ns",	 "mean_ns", "p50_ns",
				       "p90_ns",  "p99_ns",   "p999_ns", "max_ns",  "max_at_ns",
				       "self_ns", "errors",   "from_ns", "to_ns" };

struct sheet {
	GString *out;
	const char *loss; /* on every row, so that no copied figure sheds it */
	size_t top, omitted;
};

struct row {
	const char *section, *kind, *name;
	json_object *id, *value;
	json_object *figures;				 /* an object with any of their keys */
	json_object *count, *total_ns, *from_ns, *to_ns; /* where it has other keys for these */
};

/* Printing caches text in a value, and the report may be shared, so it prints a copy. */
static void append_value(GString *out, json_object *value)
{
	g_autoptr(json_object) copy = tr_json_copy(value);
	bool number = json_object_is_type(value, json_type_int) ||
		      json_object_is_type(value, json_type_double);

	if (number)
		g_string_append(out, tr_json_get_text(copy, false));
	else if (json_object_is_type(value, json_type_string))
		tr_cell_append_csv(out, json_object_get_string(copy));
	else if (value)
		tr_cell_append_csv(out, tr_json_get_text(copy, false));
	g_string_append_c(out, ',');
}

static json_object *figure_of(const struct row *row, const char *key)
{
	json_object *given = g_str_equal(key, "count")	  ? row->count :
			     g_str_equal(key, "total_ns") ? row->total_ns :
			     g_str_equal(key, "from_ns")  ? row->from_ns :
			     g_str_equal(key, "to_ns")	  ? row->to_ns :
							    NULL;

	return given ? given : tr_json_get(row->figures, key);
}

static void add_row(const struct sheet *sheet, struct row row)
{
	GString *out = sheet->out;

	g_string_append_printf(out, "%s,", row.section);
	tr_cell_append_csv(out, row.kind ? row.kind : "");
	g_string_append_c(out, ',');
	append_value(out, row.id);
	tr_cell_append_csv(out, row.name ? row.name : "");
	g_string_append_c(out, ',');
	for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
		append_value(out, figure_of(&row, figures[i]));
	append_value(out, row.value);
	g_string_append_printf(out, "%s\n", sheet->loss);
}

static void add_members(const struct sheet *sheet, const char *section, json_object *object)
{
	if (!json_object_is_type(object, json_type_object))
		return;
	json_object_object_foreach(object, key, value) {
		if (value)
			add_row(sheet, (struct row){ section, NULL, key, .value = value });
	}
}

static void add_items(const struct sheet *sheet, const char *section, json_object *array)
{
	for (size_t i = 0; i < tr_json_length(array); i++)
		add_row(sheet, (struct row){ section, .value = tr_json_at(array, i) });
}

static void add_file(const struct sheet *sheet, json_object *file)
{
	add_row(sheet, (struct row){ "file", tr_json_get_string(file, "manifest", NULL),
				     tr_json_get_string(file, "path", ""),
				     .count = tr_json_get(file, "bytes"),
				     .value = tr_json_get(file, "sha256") });
}

static void add_loss(const struct sheet *sheet, json_object *detail)
{
	add_row(sheet, (struct row){ "loss", tr_json_get_string(detail, "cause", ""),
				     .id = tr_json_get(detail, "cpu"),
				     .count = tr_json_get(detail, "events"), .figures = detail });
}

static void add_latency(const struct sheet *sheet, json_object *latency)
{
	add_row(sheet, (struct row){ "latency", tr_json_get_string(latency, "kind", ""),
				     tr_json_get_string(latency, "name", ""),
				     tr_json_get(latency, "id"), .figures = latency });
}

static void add_cpu(const struct sheet *sheet, json_object *cpu)
{
	static const char *const times[] = { "busy", "idle", "other", "unknown", "irq", "softirq" };
	static const char *const levels[][3] = { { "frequencies", "frequency", "khz" },
						 { "idle_states", "idle_state", "state" } };
	json_object *id = tr_json_get(cpu, "cpu");

	for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
		g_autofree char *key = g_strconcat(times[i], "_ns", NULL);

		if (tr_json_get(cpu, key))
			add_row(sheet, (struct row){ "cpu", times[i], NULL, id,
						     .total_ns = tr_json_get(cpu, key) });
	}
	for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
		json_object *rows = tr_json_get(cpu, levels[i][0]);

		for (size_t k = 0; k < tr_json_length(rows); k++)
			add_row(sheet, (struct row){ "cpu", levels[i][1], NULL, id,
						     tr_json_get(tr_json_at(rows, k), levels[i][2]),
						     .figures = tr_json_at(rows, k) });
	}
}

static void add_process(const struct sheet *sheet, json_object *process)
{
	add_row(sheet, (struct row){ "process", "running", tr_json_get_string(process, "name", ""),
				     tr_json_get(process, "pid"),
				     .total_ns = tr_json_get(process, "cpu_ns") });
}

static void add_thread(const struct sheet *sheet, json_object *thread)
{
	json_object_object_foreach(tr_json_get(thread, "states_ns"), state, ns) {
		add_row(sheet,
			(struct row){ "thread", state, tr_json_get_string(thread, "name", ""),
				      tr_json_get(thread, "tid"), .total_ns = ns });
	}
}

static void add_user_event(const struct sheet *sheet, json_object *event)
{
	add_row(sheet,
		(struct row){ "user_event", tr_json_get_string(event, "name", ""),
			      tr_json_get_string(event, "thread", NULL), tr_json_get(event, "tid"),
			      .figures = event, .from_ns = tr_json_get(event, "first_ns"),
			      .to_ns = tr_json_get(event, "last_ns") });
}

static void add_counter(const struct sheet *sheet, json_object *counter)
{
	static const char *const values[] = { "min", "max", "last" };
	json_object *pid = tr_json_get(counter, "pid");

	for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
		add_row(sheet,
			(struct row){ "counter", values[i], tr_json_get_string(counter, "name", ""),
				      pid ? pid : tr_json_get(counter, "cpu"),
				      tr_json_get(counter, values[i]), .figures = counter });
}

static void add_function(const struct sheet *sheet, json_object *function)
{
	const char *name = tr_json_get_string(function, "name", "");

	add_row(sheet, (struct row){ "samples", "self", name,
				     .count = tr_json_get(function, "self_samples") });
	add_row(sheet, (struct row){ "samples", "with_callees", name,
				     .count = tr_json_get(function, "samples") });
}

/* How many of so many items to write. */
static size_t take(struct sheet *sheet, size_t count)
{
	size_t taken = sheet->top ? MIN(count, sheet->top) : count;

	sheet->omitted += count - taken;
	return taken;
}

static void add_each(struct sheet *sheet, json_object *array,
		     void (*add)(const struct sheet *sheet, json_object *item))
{
	for (size_t i = 0, count = take(sheet, tr_json_length(array)); i < count; i++)
		add(sheet, tr_json_at(array, i));
}

static void add_latencies(struct sheet *sheet, json_object *report, const char *sort)
{
	for (const char *const *kind = tr_latency_kinds; *kind; kind++) {
		g_autoptr(GPtrArray) rows = tr_report_latencies_new(report, *kind, sort);

		for (size_t i = 0, count = take(sheet, rows->len); i < count; i++)
			add_latency(sheet, rows->pdata[i]);
	}
}

static void add_recording(const struct sheet *sheet, json_object *recording)
{
	static const char *const keys[] = { "tool", "status", "started" };

	add_members(sheet, "board", tr_json_get(recording, "board"));
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		if (tr_json_get(recording, keys[i]))
			add_row(sheet, (struct row){ "recording", NULL, keys[i],
						     .value = tr_json_get(recording, keys[i]) });
	}
	add_members(sheet, "request", tr_json_get(recording, "request"));
	add_items(sheet, "command", tr_json_get(recording, "commands"));
}

size_t tr_report_append_csv(GString *out, json_object *report, const struct tr_report_style *style)
{
	json_object *loss = tr_json_get(report, "loss");
	struct sheet sheet = { out, tr_json_get_string(loss, "status", "unknown"), style->top, 0 };

	g_string_append(out, "section,kind,id,name,");
	for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
		g_string_append_printf(out, "%s,", figures[i]);
	g_string_append(out, "value,loss\n");

	add_members(&sheet, "info", tr_json_get(report, "info"));
	add_members(&sheet, "selection", tr_json_get(report, "selection"));
	add_recording(&sheet, tr_json_get(report, "recording"));
	add_each(&sheet, tr_json_get(report, "files"), add_file);
	add_each(&sheet, tr_json_get(loss, "details"), add_loss);
	add_items(&sheet, "note", tr_json_get(report, "notes"));
	add_latencies(&sheet, report, style->sort);
	add_each(&sheet, tr_json_get(report, "cpus"), add_cpu);
	add_each(&sheet, tr_json_get(report, "processes"), add_process);
	add_each(&sheet, tr_json_get(report, "threads"), add_thread);
	add_each(&sheet, tr_json_get(report, "user_events"), add_user_event);
	add_each(&sheet, tr_json_get(report, "counters"), add_counter);
	add_each(&sheet, tr_json_get(report, "hot_functions"), add_function);
	json_object_object_foreach(tr_json_get(report, "event_counts"), name, count) {
		add_row(&sheet, (struct row){ "event", NULL, name, .count = count });
	}
	return sheet.omitted;
}
