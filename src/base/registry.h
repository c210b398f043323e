/*
 * Tables that the build makes from the sources (scripts/build/list-definitions). A definition
 * such as "const struct tr_op tr_op_NAME = {" at the start of a line joins its kind's table.
 * Each table is sorted by symbol name and ends with NULL.
 */
#pragma once

extern const struct tr_format *const tr_formats[];
extern const struct tr_module *const tr_modules[];
extern const struct tr_track_type *const tr_track_types[];
extern const struct tr_provider *const tr_providers[];
extern const struct tr_recorder *const tr_recorders[];
extern const struct tr_op *const tr_ops[];
extern const struct tr_program_list *const tr_program_lists[];
