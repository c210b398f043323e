#include "base/secrets.h"

#include "base/json.h"
#include "base/text.h"

#include <pthread.h>
#include <string.h>

/* A program's argument is quoted for its command line, which is quoted for the job, and so on. */
#define QUOTING_LEVELS 4
#define MIN_LINE_BYTES 4

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static GPtrArray *withheld;   /* only names that are set, so a client cannot make it grow */
static GHashTable *spellings; /* of all secrets */

void tr_secrets_withhold(const char *variable)
{
	if (!variable || !g_getenv(variable) || strchr(variable, '='))
		return;

	tr_secrets_add(g_getenv(variable));
	pthread_mutex_lock(&mutex);
	if (!withheld)
		withheld = g_ptr_array_new();
	if (!tr_strings_contain(withheld, variable))
		g_ptr_array_add(withheld, g_strdup(variable));
	pthread_mutex_unlock(&mutex);
}

GStrv tr_child_environ_new(void)
{
	GStrv environment = g_environ_unsetenv(g_get_environ(), TR_PASSWORD_VARIABLE);

	environment = g_environ_unsetenv(environment, TR_JUMP_PASSWORD_VARIABLE);
	pthread_mutex_lock(&mutex);
	for (size_t i = 0; withheld && i < withheld->len; i++)
		environment = g_environ_unsetenv(environment, withheld->pdata[i]);
	pthread_mutex_unlock(&mutex);
	return environment;
}

static void add_spellings(const char *secret)
{
	g_autoptr(GString) quoted = g_string_new(secret);
	g_autoptr(json_object) string = tr_json_string_new(secret);
	const char *json = tr_json_get_text(string, false);

	g_hash_table_add(spellings, g_strndup(json + 1, strlen(json) - 2));
	g_hash_table_add(spellings, g_strdup(secret));
	g_hash_table_add(spellings, tr_text_printable_new(secret));
	for (int i = 0; i < QUOTING_LEVELS; i++) {
		g_string_replace(quoted, "'", "'\\''", 0);
		g_hash_table_add(spellings, g_strdup(quoted->str));
	}
}

void tr_secrets_add(const char *secret)
{
	g_auto(GStrv) lines = NULL;

	if (!secret || !*secret)
		return;

	pthread_mutex_lock(&mutex);
	if (!spellings)
		spellings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	add_spellings(secret);
	/* Text is often logged a line at a time. */
	lines = g_strsplit_set(secret, "\r\n", -1);
	for (char **line = lines; *line; line++) {
		if (strlen(*line) >= MIN_LINE_BYTES)
			add_spellings(*line);
	}
	pthread_mutex_unlock(&mutex);
}

void tr_secrets_add_tokens(const char *text)
{
	g_auto(GStrv) parts =
		g_regex_split_simple("^ *token: *(\\S+)", text, G_REGEX_MULTILINE | G_REGEX_RAW, 0);

	for (size_t i = 0; parts[i] && parts[i + 1]; i += 2)
		tr_secrets_add(parts[i + 1]);
}

static const char *find(const char *from, const char *end, const char *word)
{
	return memmem(from, end - from, word, strlen(word));
}

static void mark_secrets(const char *text, const char *end, bool *marks)
{
	GHashTableIter iter;
	void *spelling;

	pthread_mutex_lock(&mutex);
	if (spellings) {
		g_hash_table_iter_init(&iter, spellings);
		while (g_hash_table_iter_next(&iter, &spelling, NULL)) {
			for (const char *at = text; (at = find(at, end, spelling)); at++)
				memset(marks + (at - text), true, strlen(spelling));
		}
	}
	pthread_mutex_unlock(&mutex);
}

static void mark_keys(const char *text, const char *end, bool *marks)
{
	static const char edge[] = "PRIVATE KEY-----";

	for (const char *at = text; (at = find(at, end, edge));) {
		const char *body = at + strlen(edge);
		const char *closing = find(body, end, edge);

		at = closing ? closing + strlen(edge) : end;
		memset(marks + (body - text), true, at - body);
	}
}

GString *tr_secrets_hide_new(const char *text, size_t size)
{
	/* Marking first and replacing afterwards copes with secrets that overlap. */
	g_autofree bool *marks = g_new0(bool, size + 1);
	GString *out = g_string_sized_new(size);

	tr_secrets_add(g_getenv(TR_PASSWORD_VARIABLE));
	tr_secrets_add(g_getenv(TR_JUMP_PASSWORD_VARIABLE));
	mark_secrets(text, text + size, marks);
	mark_keys(text, text + size, marks);
	for (size_t i = 0; i < size; i++) {
		if (!marks[i])
			g_string_append_c(out, text[i]);
		else if (!marks[i + 1])
			g_string_append(out, "[secret]");
	}
	return out;
}
