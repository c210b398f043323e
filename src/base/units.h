/* Durations and sizes as people type and read them. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* "5s", "5 sec", "1.5ms", "1m30s", "200 us". A bare number is seconds. Exact to the nanosecond. */
bool tr_duration_parse(const char *text, int64_t *ns, GError **error) TR_MUST_CHECK;

/* "4M", "4096k", "4 MiB", "512B", in powers of 1024. Tracers disagree on a bare number: refused. */
bool tr_size_parse(const char *text, uint64_t *bytes, GError **error) TR_MUST_CHECK;

/* "3" or "0-3": whole numbers up to `max`, the first not above the last. */
bool tr_range_parse(const char *text, uint64_t max, uint64_t *first, uint64_t *last) TR_MUST_CHECK;

/* Returned by value, for use within one expression: printf("%s", tr_size_text(n).s). */
struct tr_short_text {
	char s[32];
};

/* Three significant digits: "1.25 ms", "4.00 MiB". */
struct tr_short_text tr_duration_text(int64_t ns);
struct tr_short_text tr_size_text(uint64_t bytes);
/* Seconds with nine decimals, as tracers print a timestamp. */
struct tr_short_text tr_timestamp_text(int64_t ns);
