/* tracerec recover and board clean. */
#include "record/deliver/recover.h"
#include "api/board-argument.h"
#include "api/op.h"
#include "api/ops/record/text.h"
#include "api/print.h"
#include "record/deliver/clean.h"
#include "service/context.h"
#include "store/recording.h"

struct opener {
	struct tr_call *call;
	tr_board_lease *lease;
};

static tr_session *open_session(void *data, GError **error)
{
	struct opener *opener = data;
	struct tr_call *call = opener->call;

	opener->lease = tr_call_open_board(call, error);
	if (!opener->lease)
		return NULL;
	return tr_session_open(opener->lease->board, TR_LINK_TIMEOUT_MS, &call->wait, error);
}

static json_object *run_recover(struct tr_call *call, GError **error)
{
	const char *board = tr_json_get_string(call->params, "board", "");
	const char *output = tr_json_get_string(call->params, "output", NULL);
	struct opener opener = { .call = call };
	bool needs_board = false;
	g_autoptr(json_object) result = NULL;

	/* No recording has such a name, and the result would repeat the password. */
	if (g_regex_match_simple("^(ssh://)?[^@/]*:[^@/]*@", board, G_REGEX_RAW, 0)) {
		tr_fail(error, TR_ERROR_USAGE, "an address cannot hold a password");
		tr_remedy(error, "set TRACEREC_PASSWORD, or type it at the prompt");
		return NULL;
	}

	if (g_strcmp0(output, "-") == 0 && !tr_recording_check_free(output, error))
		return NULL;

	result = tr_recover(board, output, open_session, &opener, &needs_board, call->observer,
			    &call->wait, error);
	tr_board_lease_free(opener.lease);
	if (result && tr_json_length(tr_json_get(result, "unrecoverable")))
		call->exit_status = needs_board ? 3 : 4;
	return g_steal_pointer(&result);
}

static void print_failure(const struct tr_call *call, json_object *row)
{
	const char *folder = tr_json_get_string(row, "folder", "");

	/* Without a folder, the journal itself is damaged, and the message has the remedy. */
	tr_print(call, "%s cannot be recovered: %s\n", *folder ? folder : "A recording",
		 tr_json_get_string(row, "message", ""));
	if (tr_json_get(row, "moved_to"))
		tr_print(
			call,
			"What arrived is in %s, and will not be tried again.\n'tracerec report --partial' reads what is intact, and 'tracerec board clean' removes any copy on the board.\n",
			tr_json_get_string(row, "moved_to", ""));
	else if (*folder && tr_json_get_bool(row, "kept", false))
		tr_print(call,
			 "Its data is kept, for another try or for 'tracerec board clean'.\n");
}

static void print_recover(const struct tr_call *call, json_object *result)
{
	json_object *recordings = tr_json_get(result, "recordings");
	json_object *lost = tr_json_get(result, "unrecoverable");

	for (size_t i = 0; i < tr_json_length(recordings); i++)
		tr_manifest_print(call, tr_json_at(recordings, i));
	for (size_t i = 0; i < tr_json_length(lost); i++)
		print_failure(call, tr_json_at(lost, i));
	if (!tr_json_length(recordings) && !tr_json_length(lost))
		tr_print(call, "This account has no interrupted recording of '%s'.\n",
			 tr_json_get_string(result, "board", ""));
	if (tr_json_get_int(result, "waiting", 0))
		tr_print(call, "Older ones are waiting; run this again.\n");
}

const struct tr_op tr_op_recover = {
	.name = "recording.recover",
	.command = "recover",
	.summary = "finish recordings that a lost link or a crash cut off",
	.description =
		"Fetches what the board kept, verifies it, and publishes each recording as 'recovered' in the folder that it was meant for.",
	.examples = "tracerec recover --board imx8\n"
		    "tracerec recover --board imx8 -o /mnt/big-disk/lag\n",
	.params =
		(const struct tr_param[]){
			{ .name = "board",
			  .flags = TR_PARAM_REQUIRED | TR_PARAM_BOARD,
			  .short_option = 'b',
			  .metavar = "BOARD",
			  .help = "the board, as it was given to 'record'" },
			{ .name = "output",
			  .flags = TR_PARAM_WRITES,
			  .short_option = 'o',
			  .metavar = "DIR",
			  .help = "finish only the newest, into this folder" },
			TR_PARAMS_INCLUDE(tr_board_params),
			{ 0 },
		},
	.result_schema = "recovery",
	.flags = TR_OP_CHANGES,
	.run = run_recover,
	.print = print_recover,
};

static json_object *run_clean(struct tr_call *call, GError **error)
{
	struct opener opener = { .call = call };
	tr_session *session = open_session(&opener, error);
	json_object *result =
		session ? tr_clean(session, tr_json_get_bool(call->params, "dry_run", false),
				   &call->wait, error) :
			  NULL;
	json_object *items = tr_json_get(result, "items");

	tr_session_free(session);
	tr_board_lease_free(opener.lease);
	for (size_t i = 0; i < tr_json_length(items); i++) {
		if (g_str_equal(tr_json_get_string(tr_json_at(items, i), "state", ""), "stuck"))
			call->exit_status = 1;
	}
	return result;
}

static void print_clean(const struct tr_call *call, json_object *result)
{
	json_object *items = tr_json_get(result, "items");

	for (size_t i = 0; i < tr_json_length(items); i++) {
		json_object *item = tr_json_at(items, i);

		tr_print(call, "%-8s %-10s %s\n", tr_json_get_string(item, "state", ""),
			 tr_json_get_string(item, "kind", ""),
			 tr_json_get_string(item, "path", ""));
	}
	if (!tr_json_length(items))
		tr_print(call, "Nothing of ours is on the board.\n");
}

const struct tr_op tr_op_board_clean = {
	.name = "board.clean",
	.command = "board clean",
	.summary = "remove what interrupted recordings left behind",
	.description =
		"Restores the tracing state of killed recordings, and discards the data that interrupted ones keep on the board and on this host. Running recordings, and everything that is not ours, are left alone. To keep the data, run 'recover' first.",
	.examples = "tracerec board clean imx8 --dry-run\n"
		    "tracerec board clean imx8\n",
	.params =
		(const struct tr_param[]){
			TR_BOARD_ARGUMENT,
			{ .name = "dry_run",
			  .type = TR_TYPE_BOOL,
			  .short_option = 'n',
			  .help = "only list it" },
			TR_PARAMS_INCLUDE(tr_board_params),
			{ 0 },
		},
	.result_schema = "clean",
	.flags = TR_OP_CHANGES,
	.run = run_clean,
	.print = print_clean,
};
