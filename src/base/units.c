#include "base/units.h"

#include <inttypes.h>
#include <string.h>

#define SECOND INT64_C(1000000000)

struct unit {
	const char *names; /* each between spaces */
	int64_t factor;
};

static const struct unit time_units[] = {
	{ " ns nsec nsecs nanosecond nanoseconds ", 1 },
	{ " us µs μs usec usecs microsecond microseconds ", 1000 },
	{ " ms msec msecs millisecond milliseconds ", 1000000 },
	{ " s sec secs second seconds ", SECOND },
	{ " m min mins minute minutes ", 60 * SECOND },
	{ " h hr hrs hour hours ", 3600 * SECOND },
	{ " d day days ", 86400 * SECOND },
	{ NULL, 0 },
};

static const struct unit size_units[] = {
	{ " b byte bytes ", 1 },
	{ " k kb kib ", 1 << 10 },
	{ " m mb mib ", 1 << 20 },
	{ " g gb gib ", 1 << 30 },
	{ NULL, 0 },
};

static const char *skip_blanks(const char *at)
{
	while (g_ascii_isspace(*at) || g_str_has_prefix(at, "\xc2\xa0"))
		at = g_utf8_next_char(at);
	return at;
}

static int64_t find_factor(const struct unit *units, const char *name, size_t length)
{
	g_autofree char *lower = g_ascii_strdown(name, (gssize)length);
	g_autofree char *word = g_strconcat(" ", lower, " ", NULL);

	while (units->names && !strstr(units->names, word))
		units++;
	return units->factor;
}

/* Reads one number and its unit at *at, in integers, so that timestamps lose no digit. */
static bool read_amount(const char **at, const struct unit *units, int64_t bare, int64_t *amount)
{
	const char *whole = *at;
	size_t whole_digits = strspn(whole, G_CSET_DIGITS);
	const char *fraction = whole + whole_digits + (whole[whole_digits] == '.');
	size_t fraction_digits = strspn(fraction, G_CSET_DIGITS);
	const char *name = skip_blanks(fraction + fraction_digits);
	size_t length = strcspn(name, G_CSET_DIGITS ". \t");
	int64_t factor = length ? find_factor(units, name, length) : *name ? 0 : bare;
	int64_t value = 0;
	int64_t part = 0;

	if (!factor || whole_digits + fraction_digits == 0)
		return false;

	for (size_t i = 0; i < whole_digits; i++) {
		if (__builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, whole[i] - '0', &value))
			return false;
	}
	while (fraction_digits--)
		part = (part + (fraction[fraction_digits] - '0') * factor) / 10;

	*at = skip_blanks(name + length);
	return !__builtin_mul_overflow(value, factor, &value) &&
	       !__builtin_add_overflow(value, part, amount);
}

bool tr_duration_parse(const char *text, int64_t *ns, GError **error)
{
	const char *start = skip_blanks(text);
	const char *at = start;
	int64_t total = 0;
	int64_t amount;

	do {
		if (!read_amount(&at, time_units, at == start ? SECOND : 0, &amount) ||
		    __builtin_add_overflow(total, amount, &total))
			return tr_fail(error, TR_ERROR_USAGE,
				       "'%.80s' is not a duration such as 5s, 1.5ms or 2min", text);
	} while (*at);

	*ns = total;
	return true;
}

bool tr_size_parse(const char *text, uint64_t *bytes, GError **error)
{
	const char *at = skip_blanks(text);
	int64_t amount;

	if (!read_amount(&at, size_units, 0, &amount) || *at)
		return tr_fail(error, TR_ERROR_USAGE,
			       "'%.80s' is not a size with a unit, such as 4M or 512k", text);
	*bytes = amount;
	return true;
}

bool tr_range_parse(const char *text, uint64_t max, uint64_t *first, uint64_t *last)
{
	g_auto(GStrv) ends = g_strsplit(text, "-", 2);
	guint64 low, high;

	if (!ends[0] || !g_ascii_string_to_unsigned(g_strstrip(ends[0]), 10, 0, max, &low, NULL) ||
	    !g_ascii_string_to_unsigned(g_strstrip(ends[ends[1] != NULL]), 10, low, max, &high,
					NULL))
		return false;

	*first = low;
	*last = high;
	return true;
}

static struct tr_short_text scaled(double value, double step, const char *const *names)
{
	struct tr_short_text text;
	double size = ABS(value);
	size_t unit = 0;
	int decimals;

	for (; size >= step - 0.5 && names[unit + 1]; unit++)
		size /= step;
	decimals = !unit || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
	g_snprintf(text.s, sizeof(text.s), "%s%.*f %s", value < 0 ? "-" : "", decimals, size,
		   names[unit]);
	return text;
}

struct tr_short_text tr_duration_text(int64_t ns)
{
	return scaled((double)ns, 1000, (const char *[]){ "ns", "us", "ms", "s", NULL });
}

struct tr_short_text tr_size_text(uint64_t bytes)
{
	return scaled((double)bytes, 1024, (const char *[]){ "B", "KiB", "MiB", "GiB", NULL });
}

struct tr_short_text tr_timestamp_text(int64_t ns)
{
	uint64_t size = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
	struct tr_short_text text;

	g_snprintf(text.s, sizeof(text.s), "%s%" PRIu64 ".%09" PRIu64, ns < 0 ? "-" : "",
		   size / SECOND, size % SECOND);
	return text;
}
