/* SPDX-License-Identifier: MIT */
#include "query/actor-json.h"

#include "analysis/labels.h"
#include "trace/machines.h"

static const char *const kind_names[] = {
	[TR_ACTOR_NOBODY] = "unknown", [TR_ACTOR_IDLE] = "idle",
	[TR_ACTOR_THREAD] = "thread",  [TR_ACTOR_IRQ] = "irq",
	[TR_ACTOR_IPI] = "ipi",	       [TR_ACTOR_SOFTIRQ] = "softirq",
	[TR_ACTOR_TIMER] = "timer",    [TR_ACTOR_SCHEDULER] = "scheduler",
};

void tr_actor_describe(const struct tr_actor *actor, json_object *object)
{
	tr_json_set_string(object, "kind", kind_names[actor->kind]);
	tr_json_set(object, "id", actor->id < 0 ? NULL : json_object_new_int(actor->id));
	tr_json_set_string(object, "name", actor->name);
	if (actor->board)
		tr_json_set_string(object, "board", actor->board);
	if (actor->pid != TR_NO_TID)
		tr_json_set_int(object, "pid", actor->pid);
	if (actor->owner)
		tr_json_set_string(object, "owner", tr_owner_name(actor->owner));
}

void tr_index_describe_boards(const tr_index *index, json_object *document)
{
	json_object *boards;

	if (!index->board)
		return;

	boards = tr_json_set_array(document, "boards");
	for (unsigned int i = 0; i < index->n_machines; i++) {
		json_object *board = tr_json_push_object(boards);

		tr_json_set_string(board, "name", index->machines[i]->board);
		tr_json_set_string(board, "loss", index->machines[i]->loss_status);
	}
	tr_trace_describe_clocks(index->whole, document);
}
