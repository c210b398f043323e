#include "base/suggest.h"

#include <stdbool.h>
#include <string.h>

#define MAX_LENGTH 96
#define MAX_SHOWN 3
#define FAR 1000

/* Edits between two names, in any letter case; swapping two neighbours counts as one. */
static size_t distance(const char *a, const char *b)
{
	size_t a_length = strlen(a);
	size_t b_length = strlen(b);
	size_t rows[3][MAX_LENGTH + 1] = { 0 };

	if (a_length > MAX_LENGTH || b_length > MAX_LENGTH)
		return FAR;

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		size_t *row = rows[i % 3];
		const size_t *above = rows[(i + 2) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			bool differ = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);

			row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + differ);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], rows[(i + 1) % 3][j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

static size_t score(const char *wrong, const char *name)
{
	const char *colon = strchr(name, ':');
	const char *wrong_colon = strchr(wrong, ':');
	const char *tail = colon && wrong_colon ? wrong_colon + 1 : wrong;
	size_t allowed = CLAMP(strlen(tail) / 3, 1, 3);
	size_t edits = distance(wrong, name);

	if (colon)
		edits = MIN(edits, distance(tail, colon + 1));
	if (edits <= allowed)
		return edits;
	return strlen(tail) >= 3 && strstr(name, tail) ? allowed + MIN(strlen(name), 100) : FAR;
}

char *tr_suggest_new(const char *wrong, const char *const *names, size_t count)
{
	const char *best[MAX_SHOWN + 1] = { 0 };
	size_t scores[MAX_SHOWN + 1] = { 0 };
	GString *text = g_string_new(NULL);
	size_t shown = 0;

	for (size_t i = 0; i < count; i++) {
		size_t value = score(wrong, names[i]);
		size_t at = shown;

		if (value >= FAR)
			continue;
		for (; at > 0 && scores[at - 1] > value; at--) {
			best[at] = best[at - 1];
			scores[at] = scores[at - 1];
		}
		best[at] = names[i];
		scores[at] = value;
		shown = MIN(shown + 1, MAX_SHOWN);
	}

	for (size_t i = 0; i < shown; i++) {
		g_string_append(text, !i ? "; did you mean " : i + 1 < shown ? ", " : " or ");
		g_string_append(text, best[i]);
	}
	return g_string_free(g_string_append(text, shown ? "?" : ""), false);
}
