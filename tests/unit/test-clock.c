/* SPDX-License-Identifier: MIT */
#include "trace/clock.h"

#define assert_converts(clock, reading, ns) \
	g_assert_cmpuint(tr_clock_convert(clock, reading), ==, ns)

static struct tr_clock three_snapshots(bool drifts)
{
	static const struct tr_clock_snapshot unsorted[] = {
		{ 5000, .offset_ns = 900 },
		{ 1000, .offset_ns = 100 },
		{ 3000, .offset_ns = 300 },
	};
	struct tr_clock clock = { .drifts = drifts };

	for (size_t i = 0; i < G_N_ELEMENTS(unsorted); i++)
		tr_clock_add_snapshot(&clock, unsorted[i]);
	tr_clock_sort(&clock);
	return clock;
}

static void test_a_plain_clock_changes_nothing(void)
{
	struct tr_clock clock = { 0 };

	assert_converts(&clock, 12345, 12345);
}

static void test_ticks_are_scaled_before_the_offset(void)
{
	struct tr_clock crystal = { .frequency = 32768, .offset_ns = 7 };
	struct tr_clock tsc = { .scale = { 3, 1 }, .offset_ns = -7 };

	assert_converts(&crystal, 32768 + 16384, 1500000007);
	assert_converts(&tsc, 1000, 1493);
}

/* KVM gives a guest's rate with 48 bits of fraction, so the product needs more than 64. */
static void test_a_wide_scale_is_exact(void)
{
	struct tr_clock clock = { .scale = { (UINT64_C(3) << 47) + 0xffffffff, 48 } };

	assert_converts(&clock, UINT64_C(0x123456789abcdef), UINT64_C(122979544824626543));
}

static void test_times_out_of_range_are_marked(void)
{
	assert_converts(&(struct tr_clock){ .offset_ns = -10 }, 9, 0);
	assert_converts(&(struct tr_clock){ .offset_ns = INT64_MAX }, 1, TR_CLOCK_OVERFLOW);
	assert_converts(&(struct tr_clock){ .frequency = 1 }, INT64_MAX, TR_CLOCK_OVERFLOW);
	assert_converts(&(struct tr_clock){ .scale.mult = 4 }, INT64_MAX, TR_CLOCK_OVERFLOW);
}

static void test_a_snapshot_holds_until_the_next(void)
{
	struct tr_clock clock = three_snapshots(false);

	assert_converts(&clock, 500, 600);
	assert_converts(&clock, 2999, 3099);
	assert_converts(&clock, 3000, 3300);
	assert_converts(&clock, 9000, 9900);
	tr_clock_clear(&clock);
}

static void test_drift_follows_the_line(void)
{
	struct tr_clock clock = three_snapshots(true);

	assert_converts(&clock, 2000, 2200);
	assert_converts(&clock, 4000, 4600);
	assert_converts(&clock, 7000, 8500);
	tr_clock_clear(&clock);
}

static void test_an_hour_of_drift_does_not_overflow(void)
{
	uint64_t hour_ns = UINT64_C(3600000000000);
	struct tr_clock clock = { .drifts = true };

	tr_clock_add_snapshot(&clock, (struct tr_clock_snapshot){ 0 });
	tr_clock_add_snapshot(&clock,
			      (struct tr_clock_snapshot){ hour_ns, .offset_ns = 180000000 });
	assert_converts(&clock, hour_ns / 2, hour_ns / 2 + 90000000);
	tr_clock_clear(&clock);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/clock/plain", test_a_plain_clock_changes_nothing);
	g_test_add_func("/clock/ticks", test_ticks_are_scaled_before_the_offset);
	g_test_add_func("/clock/wide-scale", test_a_wide_scale_is_exact);
	g_test_add_func("/clock/out-of-range", test_times_out_of_range_are_marked);
	g_test_add_func("/clock/held", test_a_snapshot_holds_until_the_next);
	g_test_add_func("/clock/drift", test_drift_follows_the_line);
	g_test_add_func("/clock/long-drift", test_an_hour_of_drift_does_not_overflow);
	return g_test_run();
}
