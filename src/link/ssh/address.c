#include "link/ssh/address.h"

#include "base/text.h"

#include <string.h>

#define MAX_WORD_BYTES 255

void tr_address_clear(struct tr_address *address)
{
	g_free(address->user);
	g_free(address->host);
	*address = (struct tr_address){ 0 };
}

bool tr_address_check_word(const char *word, const char *what, GError **error)
{
	static const char allowed[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-+:%@";
	g_autofree char *shown = tr_text_printable_new(word);

	if (*word && *word != '-' && !word[strspn(word, allowed)] && strlen(word) <= MAX_WORD_BYTES)
		return true;
	return tr_fail(error, TR_ERROR_USAGE, "'%.80s' is not a valid %s", shown, what);
}

bool tr_address_check_user(const char *user, GError **error)
{
	if (!strchr(user, ':'))
		return tr_address_check_word(user, "account name", error);

	/* Not repeated: it would be in messages, manifests and the inventory. */
	tr_fail(error, TR_ERROR_USAGE, "an account or address cannot hold a password");
	return tr_remedy(error, "set TRACEREC_PASSWORD, or type it at the prompt");
}

/* Cuts the host out of text, in place, and returns the port's text or NULL. */
static const char *split_port(char **text)
{
	char *close = **text == '[' ? strchr(*text, ']') : NULL;
	char *colon = strchr(*text, ':');

	if (close && (!close[1] || close[1] == ':')) {
		++*text;
		*close = '\0';
		return close[1] ? close + 2 : NULL;
	}
	if (!colon || strchr(colon + 1, ':'))
		return NULL;

	*colon = '\0';
	return colon + 1;
}

bool tr_address_parse(const char *text, struct tr_address *address, GError **error)
{
	g_autofree char *copy = g_strdup(text + (g_str_has_prefix(text, "ssh://") ? 6 : 0));
	char *at = strrchr(g_strstrip(copy), '@');
	char *host = at ? at + 1 : copy;
	const char *port = split_port(&host);
	guint64 number = 0;

	if (at)
		*at = '\0';
	if (at && !tr_address_check_user(copy, error))
		return false;
	if (!tr_address_check_word(host, "host name", error))
		return tr_remedy(error, "an address is [user@]host[:port]");
	if (port && !g_ascii_string_to_unsigned(port, 10, 1, 65535, &number, NULL)) {
		g_autofree char *shown = tr_text_printable_new(port);

		return tr_fail(error, TR_ERROR_USAGE,
			       "'%.80s' after '%s:' is not a port between 1 and 65535", shown,
			       host);
	}

	*address = (struct tr_address){ at ? g_strdup(copy) : NULL, g_strdup(host), (int)number };
	return true;
}
