/* SPDX-License-Identifier: MIT */
#pragma once

#include "lab/folder.h"

/*
 * Removes the recordings and reports of the runs beside `current`, of the same plan and shard,
 * that its rule does not keep. Their results stay. Adds each such run's name to `pruned`.
 */
bool tr_lab_prune(const tr_lab_folder *current, GPtrArray *pruned, GError **error) TR_MUST_CHECK;
