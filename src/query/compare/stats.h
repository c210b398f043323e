/* SPDX-License-Identifier: MIT */
/* The statistics behind a comparison; docs/compare.md states the method. */
#pragma once

#include <glib.h>

/* The arrays hold double. A value below 1 counts as 1. */
double tr_geometric_mean(const GArray *values);

/* Student's two-sided p-value for the logarithms of two samples, of two values or more each. */
double tr_log_t_test(const GArray *a, const GArray *b);

/* Corrects, by Holm's method, the p-values that the array points at. Reorders the array. */
void tr_holm_correct(GPtrArray *p_values);
