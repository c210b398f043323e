/* SPDX-License-Identifier: MIT */
#include "query/compare/stats.h"

#include <math.h>

/* A few repetitions can agree closely by chance, which would make any difference significant. */
#define LEAST_DEVIATION 0.05

static double log_at(const GArray *values, unsigned int index)
{
	return log(MAX(g_array_index(values, double, index), 1));
}

static double mean_log(const GArray *values)
{
	double sum = 0;

	for (unsigned int i = 0; i < values->len; i++)
		sum += log_at(values, i);
	return sum / values->len;
}

static double squared_deviations(const GArray *values)
{
	double mean = mean_log(values), sum = 0;

	for (unsigned int i = 0; i < values->len; i++)
		sum += pow(log_at(values, i) - mean, 2);
	return sum;
}

double tr_geometric_mean(const GArray *values)
{
	return exp(mean_log(values));
}

/* For whole degrees of freedom the distribution is a finite series in the cosine of an angle. */
static double two_sided_p(double t, unsigned int freedom)
{
	double angle = atan(fabs(t) / sqrt(freedom));
	double term = freedom % 2 ? cos(angle) : 1, sum = 0;

	for (unsigned int power = freedom % 2; power + 2 <= freedom; power += 2) {
		sum += term;
		term *= cos(angle) * cos(angle) * (power + 1) / (power + 2);
	}
	sum *= sin(angle);
	return MAX(1 - (freedom % 2 ? (angle + sum) * 2 / G_PI : sum), 0);
}

double tr_log_t_test(const GArray *a, const GArray *b)
{
	unsigned int freedom = a->len + b->len - 2;
	double deviation = sqrt((squared_deviations(a) + squared_deviations(b)) / freedom);
	double error = MAX(deviation, LEAST_DEVIATION) * sqrt(1.0 / a->len + 1.0 / b->len);

	return two_sided_p((mean_log(b) - mean_log(a)) / error, freedom);
}

static int compare_pointed(const void *left, const void *right)
{
	double a = **(double *const *)left, b = **(double *const *)right;

	return (a > b) - (a < b);
}

void tr_holm_correct(GPtrArray *p_values)
{
	double highest = 0;

	g_ptr_array_sort(p_values, compare_pointed);
	for (unsigned int i = 0; i < p_values->len; i++) {
		double *p = p_values->pdata[i];

		highest = MAX(highest, MIN(*p * (p_values->len - i), 1));
		*p = highest;
	}
}
