/* SPDX-License-Identifier: MIT */
#include "board/labgrid/parse.h"

#include "base/json.h"
#include "base/text.h"

#include <string.h>

/* The first group of the pattern, in which %s stands for the word. *end is where the match ends. */
static char *match_new(const char *text, const char *pattern, const char *word, int *end)
{
	g_autofree char *escaped = g_regex_escape_string(word, -1);
	g_autoptr(GString) whole = g_string_new(pattern);
	g_autoptr(GRegex) regex = NULL;
	g_autoptr(GMatchInfo) match = NULL;

	g_string_replace(whole, "%s", escaped, 1);
	regex = g_regex_new(whole->str, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	if (!regex || !g_regex_match(regex, text, 0, &match))
		return NULL;
	g_match_info_fetch_pos(match, 0, NULL, end);
	return g_match_info_fetch(match, 1);
}

char *tr_labgrid_field_new(const char *text, const char *label)
{
	char *last = NULL, *next;

	for (int end = 0; (next = match_new(text, "^ *%s: (\\S+)", label, &end)); text += end) {
		g_free(last);
		last = next;
	}
	return last;
}

char *tr_labgrid_find_token_new(const char *reservations, const char *user)
{
	return match_new(reservations, "^ *owner: \\S+/%s\\n *token: (\\w+)$", user, NULL);
}

char *tr_labgrid_find_place_new(const char *who, const char *user)
{
	return match_new(who, "^%s +\\S+ +(\\S+)", user, NULL);
}

static bool place_has(const char *place, const char *const *tags, GPtrArray *known)
{
	g_autofree char *name = match_new(place, "\\A%s(.*)':$", "", NULL);
	g_autofree char *list = match_new(place, "^  %s: (.*)$", "tags", NULL);
	g_autofree char *all = g_strconcat("name=", name ? name : "", ", ", list, NULL);
	g_auto(GStrv) own = g_strsplit(all, ", ", -1);

	for (char **tag = own; *tag; tag++)
		if (**tag && !tr_strings_contain(known, *tag))
			g_ptr_array_add(known, g_strdup(*tag));
	while (*tags && g_strv_contains((const char *const *)own, *tags))
		tags++;
	return !*tags;
}

bool tr_labgrid_has_place(const char *places, const char *const *tags, GPtrArray *known)
{
	g_autofree char *lines = g_strconcat("\n", places, NULL);
	g_auto(GStrv) parts = g_strsplit(lines, "\nPlace '", -1);

	for (char **place = parts + 1; *place; place++)
		if (place_has(*place, tags, known))
			return true;
	return false;
}

/* Appends the inside of the Python string at text as that of a JSON one, and returns its end. */
static const char *convert_string(const char *text, GString *json)
{
	char quote = *text++;

	for (; *text && *text != quote; text++) {
		if (*text == '"') {
			g_string_append(json, "\\\"");
		} else if (*text != '\\' || !text[1]) {
			g_string_append_c(json, *text);
		} else if (*++text == 'x') {
			g_string_append(json, "\\u00");
		} else {
			g_string_append(json, *text == '\'' ? "" : "\\");
			g_string_append_c(json, *text);
		}
	}
	return text + (*text != '\0');
}

/* pprint's form of a dictionary. It breaks a long string into several that follow each other. */
static json_object *parse_python(const char *text)
{
	g_autoptr(GString) json = g_string_new(NULL);

	while (*text) {
		if (*text == '\'' || *text == '"') {
			g_string_append_c(json, '"');
			while (*text == '\'' || *text == '"') {
				text = convert_string(text, json);
				text += strspn(text, " \n");
			}
			g_string_append_c(json, '"');
		} else if (g_str_has_prefix(text, "None")) {
			g_string_append(json, "null");
			text += strlen("None");
		} else {
			g_string_append_c(json, g_ascii_tolower(*text++));
		}
	}
	return json_tokener_parse(json->str);
}

static char *text_or_null_new(const char *text)
{
	return text && *text ? g_strdup(text) : NULL;
}

bool tr_labgrid_find_target(const char *show, struct tr_target *target)
{
	g_autofree char *text = match_new(show, "^Acquired resource .*/%s/.*\\):\\n((?:  .*\\n)+)",
					  "NetworkService", NULL);
	g_autoptr(json_object) resource = text ? parse_python(text) : NULL;
	json_object *service = tr_json_get(resource, "params");
	json_object *extra = tr_json_get(service, "extra");
	int64_t port = tr_json_get_int(service, "port", 22);

	if (!*tr_json_get_string(service, "address", "") || port < 1 || port > G_MAXUINT16)
		return false;

	target->host = g_strdup(tr_json_get_string(service, "address", ""));
	target->port = (int)port;
	target->user = text_or_null_new(tr_json_get_string(service, "username", NULL));
	target->password = text_or_null_new(tr_json_get_string(service, "password", NULL));
	target->jump = text_or_null_new(tr_json_get_bool(extra, "proxy_required", false) ?
						tr_json_get_string(extra, "proxy", NULL) :
						g_getenv("LG_PROXY"));
	return true;
}
