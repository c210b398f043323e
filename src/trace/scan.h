/* SPDX-License-Identifier: MIT */
/* Small steps through text that ends with a NUL. Each take moves on only if it succeeds. */
#pragma once

#include <glib.h>

#include "trace/event.h"

#define TEXT_NS_PER_S 1000000000

static inline struct tr_str text_between(const char *start, const char *end)
{
	return (struct tr_str){ start, (uint32_t)(end - start) };
}

static inline bool text_is(struct tr_str text, const char *word)
{
	return text.size == strlen(word) && memcmp(text.data, word, text.size) == 0;
}

static inline bool text_ends_with(struct tr_str text, const char *word)
{
	size_t size = strlen(word);

	return text.size >= size && memcmp(text.data + text.size - size, word, size) == 0;
}

static inline bool text_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline const char *text_skip_blanks(const char *at)
{
	while (*at == ' ' || *at == '\t')
		at++;
	return at;
}

static inline const char *text_skip_name(const char *at)
{
	while (g_ascii_isalnum(*at) || *at == '_' || *at == '.')
		at++;
	return at;
}

static inline bool text_take(const char **at, const char *word)
{
	if (**at != *word || strncmp(*at, word, strlen(word)) != 0)
		return false;
	*at += strlen(word);
	return true;
}

static inline bool text_take_decimal(const char **at, uint64_t *number)
{
	const char *end = *at;
	uint64_t value = 0;

	for (; text_is_digit(*end); end++) {
		if (__builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, *end - '0', &value))
			return false;
	}
	if (end == *at)
		return false;
	*at = end;
	*number = value;
	return true;
}

static inline bool text_take_hex(const char **at, uint64_t *number)
{
	const char *start = *at, *end;
	uint64_t value = 0;

	text_take(&start, "0x");
	for (end = start; g_ascii_isxdigit(*end); end++)
		value = value << 4 |
			(uint64_t)(*end <= '9' ? *end - '0' : (*end | 0x20) - 'a' + 10);
	if (end == start || end - start > 16)
		return false;
	*at = end;
	*number = value;
	return true;
}

/* "12.5", in units of `unit_ns`. `step_ns` is what its last digit is worth. */
static inline bool text_take_time(const char **at, uint64_t unit_ns, uint64_t *ns,
				  uint64_t *step_ns)
{
	const char *end = *at;
	uint64_t whole;

	if (!text_take_decimal(&end, &whole) || __builtin_mul_overflow(whole, unit_ns, &whole) ||
	    whole > INT64_MAX / 2)
		return false;
	if (*end == '.') {
		for (end++; text_is_digit(*end); end++) {
			if (unit_ns > 1)
				whole += (uint64_t)(*end - '0') * (unit_ns /= 10);
		}
	}
	*at = end;
	*ns = whole;
	*step_ns = unit_ns;
	return true;
}
