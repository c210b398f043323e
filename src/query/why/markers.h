/* SPDX-License-Identifier: MIT */
/* Finds the longest section, or stretch between two markers, that fits what the user typed. */
#pragma once

#include "query/why/window.h"

struct tr_marker_search {
	const tr_index *index;
	const char *from,
		*to; /* `to` is NULL for the section that `from` starts, or `from` again */
	int64_t from_ns, to_ns;
	const bool *preferred; /* by actor: others count only if these have none; NULL for all */
};

/* The window's thread is the one that ended it, or TR_NOBODY. */
bool tr_markers_choose_window(const struct tr_marker_search *search, struct tr_window *window,
			      GError **error) TR_MUST_CHECK;

/* The moment of the first marker that fits `from`, of any thread, and how many fit. */
bool tr_markers_choose_first(const struct tr_marker_search *search, struct tr_window *window,
			     GError **error) TR_MUST_CHECK;
