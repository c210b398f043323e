/* SPDX-License-Identifier: MIT */
/* Finding a function in a board's program or library, and whether it can be probed safely. */
#pragma once

#include "record/ftrace/board-file.h"
#include "record/recorder.h"

/*
 * The places with that name, as struct tr_elf_function without names: static functions and C++
 * overloads can share one. Notes in probe where the symbols came from, and warns in plan.
 */
GArray *tr_user_function_find(const tr_board_file *file, const char *name, tr_plan *plan,
			      struct tr_manifest_probe *probe, GError **error) TR_MUST_CHECK;
