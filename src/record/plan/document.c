/* SPDX-License-Identifier: MIT */
/* A plan as `record --dry-run` shows it, which is also how its manifest begins. */
#include "record/plan/plan.h"

#include "base/json.h"
#include "record/plan/script.h"

static void set_companions(json_object *json, const tr_plan *plan)
{
	json_object *list = tr_json_set_array(json, "companions");

	for (size_t i = 0; i < plan->companions->len; i++) {
		const tr_plan *companion = plan->companions->pdata[i];
		json_object *entry = tr_json_push_object(list);

		tr_json_set_string(entry, "tool", companion->recorder->name);
		tr_json_set(entry, "settings",
			    tr_mapping_write(companion->recorder->settings, companion->settings));
	}
	tr_json_set_string(json, "clock", plan->clock);
}

json_object *tr_plan_to_json(const tr_plan *plan)
{
	json_object *json = tr_json_document_new("plan/1");
	g_autoptr(GPtrArray) commands = tr_script_commands_new(plan);

	tr_json_set_string(json, "tool", plan->recorder->name);
	tr_json_set_string(json, "reason", plan->reason);
	tr_json_set(json, "board", tr_mapping_write(&tr_board_identity_mapping, plan->board));
	tr_json_set(json, "request", tr_json_copy(plan->request->json));
	tr_json_set(json, "settings", tr_mapping_write(plan->recorder->settings, plan->settings));
	if (plan->companions->len)
		set_companions(json, plan);
	tr_json_set(json, "commands", tr_json_strings_new(commands));
	tr_json_set(json, "script", tr_json_strings_new(plan->plain));
	tr_json_set(json, "warnings", tr_json_strings_new(plan->warnings));
	return json;
}

tr_manifest *tr_plan_manifest_new(const tr_plan *plan)
{
	g_autoptr(json_object) planned = tr_plan_to_json(plan);
	tr_manifest *manifest = tr_manifest_from_json(planned, NULL);

	g_assert(manifest);
	/* Without a source, the keys are written in a manifest's order and not in a plan's. */
	g_clear_pointer(&manifest->source, json_object_put);
	g_free(manifest->schema);
	manifest->schema = g_strdup("tracerec.recording/1");
	return manifest;
}

char *tr_plan_tools_new(const tr_plan *plan)
{
	g_autoptr(tr_manifest) manifest = tr_plan_manifest_new(plan);

	return tr_manifest_tools_new(manifest);
}
