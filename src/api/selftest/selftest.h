/* Running every check on a board, and seeing after each that the board is clean again. */
#pragma once

#include "board/board.h"

/* Called with each row of "checks" as soon as it is known. */
typedef void (*tr_selftest_row_fn)(void *data, json_object *row);

/*
 * Adds "probe" and "checks" to result, as in schemas/selftest.schema.json. It fails if the board's
 * shell does not work or the wait ends; result then holds what is known so far.
 */
bool tr_selftest_run(tr_board *board, json_object *result, tr_selftest_row_fn on_row, void *data,
		     const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
