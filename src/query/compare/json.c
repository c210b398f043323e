/* SPDX-License-Identifier: MIT */
#include "query/compare/json.h"

#include "trace/defined-sections.h"

#include "query/report/report.h"

#include <math.h>

#define DEFAULT_MIN_CHANGE_NS 5000
#define DEFAULT_ALPHA 0.05

const struct tr_param tr_compare_params[] = {
	{ .name = "kind",
	  .type = TR_TYPE_CHOICE,
	  .flags = TR_PARAM_COMMAS,
	  .choices = tr_latency_kinds,
	  .help = "These kinds of latency, in place of those of the scheduler, interrupts, calls and locks" },
	{ .name = "name",
	  .flags = TR_PARAM_LIST,
	  .metavar = "GLOB",
	  .help = "Only the threads, handlers, sections, functions and so on with this name" },
	{ .name = "statistic",
	  .type = TR_TYPE_CHOICE,
	  .flags = TR_PARAM_COMMAS,
	  .choices = tr_compare_statistics,
	  .help = "What to compare of each latency (p50,p99)" },
	{ .name = "threshold",
	  .type = TR_TYPE_NUMBER,
	  .max = 1000000,
	  .metavar = "PERCENT",
	  .help = "The least change that matters: 20 with 3 repetitions on each side, or else 100" },
	{ .name = "min_change",
	  .type = TR_TYPE_DURATION,
	  .help = "The least change that matters, as a time (5us)" },
	{ .name = "alpha",
	  .type = TR_TYPE_NUMBER,
	  .max = 1,
	  .help = "The accepted chance that noise alone flags anything (0.05)" },
	TR_PARAMS_INCLUDE(tr_defined_section_params),
	{ 0 },
};

static const char *const verdict_names[TR_N_VERDICTS] = { "regression", "suspect", "improvement",
							  "unchanged",	"added",   "removed" };

struct tr_compare_options tr_compare_options_from_json(json_object *params)
{
	return (struct tr_compare_options){
		.kinds = tr_json_get_strv_new(params, "kind"),
		.names = tr_json_get_strv_new(params, "name"),
		.define_sections = tr_json_get_strv_new(params, "define_sections"),
		.statistics = tr_json_length(tr_json_get(params, "statistic")) ?
				      tr_json_get_strv_new(params, "statistic") :
				      g_strsplit("p50 p99", " ", -1),
		.board = tr_json_get_string(params, "board", NULL),
		.threshold_percent = tr_json_get_number(params, "threshold", NAN),
		.alpha = tr_json_get_number(params, "alpha", DEFAULT_ALPHA),
		.min_change_ns = tr_params_get_ns(params, "min_change", DEFAULT_MIN_CHANGE_NS),
		.profiles = tr_json_get_bool(params, "profiles", false),
	};
}

static void add_group(json_object *groups, const struct tr_compare_group *group)
{
	static const char *const methods[] = { NULL, "t-test", "intervals" };
	json_object *object = tr_json_push_object(groups);

	tr_json_set_string(object, "name", group->name);
	tr_json_set_int(object, "old_recordings", group->recordings[TR_OLD]);
	tr_json_set_int(object, "new_recordings", group->recordings[TR_NEW]);
	tr_json_set_string(object, "method", methods[group->method]);
	tr_json_set_number(object, "threshold_percent", group->threshold_percent, 1);
}

static void set_side(json_object *object, const char *mean_key, const char *values_key,
		     const struct tr_compare_row *row, enum tr_side side)
{
	const GArray *values = row->values_ns[side];
	json_object *array;

	tr_json_set(object, mean_key,
		    values->len ? json_object_new_int64(row->mean_ns[side]) : NULL);
	array = tr_json_set_array(object, values_key);
	for (unsigned int i = 0; i < values->len; i++)
		tr_json_push(array,
			     json_object_new_int64(llround(g_array_index(values, double, i))));
}

static void add_row(json_object *rows, const struct tr_compare_row *row)
{
	json_object *object = tr_json_push_object(rows);

	tr_json_set_string(object, "verdict", verdict_names[row->verdict]);
	tr_json_set_string(object, "group", row->group);
	if (row->board)
		tr_json_set_string(object, "board", row->board);
	tr_json_set_string(object, "kind", row->kind);
	tr_json_set_string(object, "name", row->name);
	tr_json_set_string(object, "statistic", row->statistic);
	tr_json_set_string(object, "text", row->text);
	set_side(object, "old_ns", "old_values_ns", row, TR_OLD);
	set_side(object, "new_ns", "new_values_ns", row, TR_NEW);
	tr_json_set_number(object, "change_percent", row->change_percent, 1);
	tr_json_set_number(object, "p_value", row->p_value, 9);
}

/* At most so many of each event. */
static void set_shares(json_object *document, const GPtrArray *shares, size_t most)
{
	json_object *rows = tr_json_set_array(document, "shares");
	const struct tr_compare_share *last = NULL;
	size_t of_event = 0;

	for (unsigned int i = 0; i < shares->len; last = shares->pdata[i++]) {
		const struct tr_compare_share *share = shares->pdata[i];
		json_object *object;

		if (last && (last->event != share->event || last->group != share->group))
			of_event = 0;
		if (of_event++ >= most)
			continue;
		object = tr_json_push_object(rows);
		tr_json_set_string(object, "group", share->group);
		tr_json_set_string(object, "event", share->event);
		tr_json_set_string(object, "name", share->name);
		for (int side = TR_OLD; side < TR_N_SIDES; side++) {
			json_object *figures = tr_json_set_object(object, tr_side_names[side]);

			tr_json_set_int(figures, "samples", share->samples[side]);
			tr_json_set_int(figures, "period", share->period[side]);
			tr_json_set_number(figures, "percent", share->percent[side], 2);
		}
	}
	tr_json_set_int(document, "shares_omitted", (int64_t)(shares->len - tr_json_length(rows)));
}

json_object *tr_comparison_to_json(const tr_comparison *comparison, size_t most_rows)
{
	json_object *document = tr_json_document_new("compare/1");
	size_t shown = MIN(comparison->rows->len, most_rows);
	json_object *groups, *counts, *rows;

	for (int side = TR_OLD; side < TR_N_SIDES; side++) {
		json_object *object = tr_json_set_object(document, tr_side_names[side]);

		tr_json_set_string(object, "path", comparison->paths[side]);
		tr_json_set_int(object, "recordings", comparison->recordings[side]);
	}
	tr_json_set_bool(document, "regressed", comparison->counts[TR_REGRESSION]);
	tr_json_set_bool(document, "incomplete", comparison->incomplete);
	tr_json_set(document, "notes", tr_json_strings_new(comparison->notes));
	groups = tr_json_set_array(document, "groups");
	for (unsigned int i = 0; i < comparison->groups->len; i++)
		add_group(groups, comparison->groups->pdata[i]);
	tr_json_set_number(document, "alpha", comparison->alpha, 6);
	tr_json_set_int(document, "min_change_ns", comparison->min_change_ns);

	counts = tr_json_set_object(document, "counts");
	for (int i = 0; i < TR_N_VERDICTS; i++)
		tr_json_set_int(counts, verdict_names[i], comparison->counts[i]);
	rows = tr_json_set_array(document, "rows");
	for (size_t i = 0; i < shown; i++)
		add_row(rows, comparison->rows->pdata[i]);
	tr_json_set_int(document, "omitted", (int64_t)(comparison->rows->len - shown));
	if (comparison->shares->len)
		set_shares(document, comparison->shares, most_rows);
	return document;
}
