/* SPDX-License-Identifier: MIT */
#include "query/diagnose/private.h"

#include "query/actor-json.h"
#include "query/why/why.h"
#include "query/why/words.h"
#include "trace/jank.h"

static void add_subject(const tr_index *index, const struct tr_subject *subject,
			json_object *object)
{
	tr_json_set_string(object, "kind", tr_kinds[subject->kind]->name);
	tr_json_set_string(object, "name", subject->name);
	if (subject->thread)
		tr_json_set_int(object, "id", tr_index_get_actor(index, subject->thread)->id);
	if (index->board)
		tr_json_set_string(object, "board", index->board);
	tr_json_set_int(object, "count", (int64_t)subject->durations.count);
	tr_json_set_int(object, "slow", (int64_t)subject->slow_count);
	tr_json_set_int(object, "p50_ns", subject->p50_ns);
	tr_json_set_int(object, "max_ns", (int64_t)subject->durations.max_ns);
	tr_json_set_int(object, "over_ns", subject->over_ns);
}

static json_object *reason_new(uint32_t bit)
{
	g_autoptr(GString) name = g_string_new(NULL);

	tr_jank_append_names(name, bit);
	return json_object_new_string(name->str);
}

static void add_frame(const struct tr_case *item, json_object *object)
{
	json_object *list = tr_json_set_array(object, "reasons");

	for (uint32_t left = item->reasons; left; left &= left - 1)
		json_object_array_add(list, reason_new(left & -left));
	tr_json_set_string(object, "layer", item->layer);
}

static void add_reasons(const struct tr_subject *subject, json_object *list)
{
	g_autoptr(GArray) reasons = tr_frames_reasons_new(subject);

	for (unsigned int i = 0; i < reasons->len; i++) {
		const struct tr_reason *reason = &g_array_index(reasons, struct tr_reason, i);
		json_object *object = tr_json_push_object(list);

		tr_json_set(object, "reason", reason_new(reason->bit));
		tr_json_set_int(object, "cases", reason->cases);
	}
}

static void add_case(const tr_index *index, const struct tr_case *item, json_object *object)
{
	tr_json_set_int(object, "from_ns", item->from_ns);
	tr_json_set_int(object, "to_ns", item->to_ns);
	tr_json_set_int(object, "tid", tr_index_get_actor(index, item->thread)->id);
	if (index->board)
		tr_json_set_string(object, "board", index->board);
	tr_json_set_string(object, "cause", tr_cause_name(item->cause));
	tr_json_set(object, "culprit", tr_why_culprit_new(index, item->culprit));
	if (item->layer)
		add_frame(item, object);
}

static void add_group(const tr_index *index, const struct tr_subject *subject,
		      const struct tr_case_group *group, json_object *object)
{
	const struct tr_case *typical = group->typical;

	tr_json_set_string(object, "cause", tr_cause_name(typical->cause));
	tr_json_set(object, "culprit", tr_why_culprit_new(index, typical->culprit));
	tr_json_set_int(object, "cases", group->cases);
	tr_json_set_int(object, "ns", group->ns);
	tr_json_set(object, "normal_ns",
		    subject->has_normal ? json_object_new_int64(group->normal_ns / group->cases) :
					  NULL);
	if (typical->victim != typical->thread)
		tr_json_set(object, "waited_for", tr_why_culprit_new(index, typical->victim));
	if (typical->part) {
		json_object *part = tr_json_set_object(object, "section");

		tr_json_set_string(part, "name", typical->part);
		tr_json_set_int(part, "ns", typical->part_ns);
		tr_json_set(part, "normal_ns",
			    subject->has_normal ? json_object_new_int64(typical->normal_part_ns) :
						  NULL);
	}
	if (typical->hot_stack)
		tr_json_set_string(object, "function",
				   tr_words_function(index, typical->hot_stack).s);
	add_case(index, group->worst, tr_json_set_object(object, "worst"));
	tr_json_set_string(object, "advice", group->advice);
}

static void add_finding(const tr_index *index, const struct tr_finding *finding,
			json_object *object)
{
	const struct tr_subject *subject = finding->subject;
	json_object *cases, *causes;

	add_subject(index, subject, tr_json_set_object(object, "subject"));
	if (tr_subject_is_judged(subject))
		add_reasons(subject, tr_json_set_array(object, "reasons"));
	cases = tr_json_set_array(object, "cases");
	for (unsigned int i = 0; i < subject->cases->len; i++)
		add_case(index, &g_array_index(subject->cases, struct tr_case, i),
			 tr_json_push_object(cases));
	causes = tr_json_set_array(object, "causes");
	for (unsigned int i = 0; i < finding->groups->len; i++)
		add_group(index, subject, &g_array_index(finding->groups, struct tr_case_group, i),
			  tr_json_push_object(causes));
}

static void add_remarks(const tr_index *index, const GArray *remarks, json_object *list)
{
	for (unsigned int i = 0; i < remarks->len; i++) {
		const struct tr_remark *remark = &g_array_index(remarks, struct tr_remark, i);
		json_object *object = tr_json_push_object(list);

		tr_json_set_string(object, "kind", remark->kind);
		if (remark->board)
			tr_json_set_string(object, "board", remark->board);
		if (remark->thread)
			tr_json_set(object, "thread", tr_why_culprit_new(index, remark->thread));
		tr_json_set_string(object, "text", remark->text);
	}
}

json_object *tr_diagnosis_to_json(const tr_diagnosis *diagnosis)
{
	json_object *document = tr_json_document_new("diagnosis/1"), *findings;
	const tr_index *index = diagnosis->index;

	tr_json_set(document, "summary", tr_json_strings_new(diagnosis->summary));
	findings = tr_json_set_array(document, "findings");
	for (unsigned int i = 0; i < diagnosis->findings->len; i++) {
		const struct tr_finding *finding =
			&g_array_index(diagnosis->findings, struct tr_finding, i);

		add_finding(finding->subject->index, finding, tr_json_push_object(findings));
	}
	add_remarks(index, diagnosis->design_faults, tr_json_set_array(document, "design_faults"));
	tr_json_set(document, "checked", tr_json_strings_new(diagnosis->checked));
	tr_json_set_string(document, "loss", tr_index_get_whole_loss(index));
	tr_index_describe_boards(index, document);
	add_remarks(index, diagnosis->unknowns, tr_json_set_array(document, "unknowns"));
	tr_json_set_string(document, "record_command", diagnosis->record_command);
	return document;
}
