/* SPDX-License-Identifier: MIT */
/* What the sections of the report's document have in common. */
#pragma once

#include "analysis/threads.h"
#include "base/json.h"

/* A negative value stands for an unknown one, which is null. */
void tr_row_set_known(json_object *row, const char *key, int64_t value);
/* "tid" and `name_key`, which are null without a thread. */
void tr_row_set_thread(json_object *row, const char *name_key, const struct tr_thread *thread);
/* Sets nothing for a thread that is not own. */
void tr_row_set_owner(json_object *row, const char *key, enum tr_owner owner);
/* Null if `whole` is 0. */
void tr_row_set_percent(json_object *row, const char *key, uint64_t part, uint64_t whole);

typedef void (*tr_row_fill_fn)(const void *context, const void *item, json_object *row);

/*
 * Appends the row that `fill` makes of an item. As values a row takes kilobytes, so with `defer` it
 * is made only while it is sorted or printed, and cannot be read otherwise. The `size` bytes of the
 * item are copied; the context is borrowed.
 */
void tr_rows_add(json_object *rows, bool defer, tr_row_fill_fn fill, const void *context,
		 const void *item, size_t size);

/*
 * Sorts lent rows by whole numbers, the largest first: by `key`, then by `then` unless it is NULL.
 * Equal rows go by their names and ids, so that the same trace always gives the same report.
 */
void tr_rows_sort(GPtrArray *rows, const char *key, const char *then);
/* The same for an array in a document. */
void tr_rows_sort_array(json_object *array, const char *key, const char *then);
