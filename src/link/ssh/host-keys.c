/*
 * Host keys. Those that we accept go to a file of our own; the user's files are only read, and
 * only for hosts that ours does not name. A "forgotten" line names a host without giving it a key.
 */
#include "base/log.h"
#include "base/staged.h"
#include "base/text.h"
#include "link/ssh/hop.h"

#include <string.h>

#define MAX_FILE_BYTES ((size_t)64 << 20)
#define FORGOTTEN "# forgotten "
#define REVOKED "@revoked"

typedef struct {
	GPtrArray *keys; /* ssh_key */
	GPtrArray *revoked;
	char *place; /* file:line of the first key */
	bool named;  /* our own file has spoken */
} known;

static void known_clear(known *self)
{
	g_ptr_array_unref(self->keys);
	g_ptr_array_unref(self->revoked);
	g_free(self->place);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(known, known_clear)

static GStrv read_lines(const char *path, GError **error)
{
	g_autofree char *text = g_file_test(path, G_FILE_TEST_IS_REGULAR) ?
					tr_file_read_text(path, MAX_FILE_BYTES, error) :
					g_strdup("");

	return text ? g_strsplit(g_strchomp(text), "\n", -1) : NULL;
}

/* The key that a line gives to the host, or NULL. */
static ssh_key parse_line(const struct tr_hop *hop, const char *line)
{
	g_autofree char *plain = g_strstrip(g_strdelimit(g_strdup(line), "\t", ' '));
	struct ssh_knownhosts_entry *entry = NULL;
	ssh_key key;

	if (!*plain || strchr("#@", *plain) ||
	    ssh_known_hosts_parse_line(hop->key_name, plain, &entry) != SSH_OK)
		return NULL;

	key = g_steal_pointer(&entry->publickey);
	ssh_knownhosts_entry_free(entry);
	return key;
}

static bool is_forgotten(const struct tr_hop *hop, const char *line)
{
	return g_str_has_prefix(line, FORGOTTEN) &&
	       g_str_equal(line + strlen(FORGOTTEN), hop->key_name);
}

static bool scan(const struct tr_hop *hop, const char *path, known *self, GError **error)
{
	g_auto(GStrv) lines = read_lines(path, error);
	bool overruled = self->named;

	for (size_t i = 0; lines && lines[i]; i++) {
		bool revoked = g_str_has_prefix(lines[i], REVOKED);
		ssh_key key = NULL;

		if (revoked || !overruled)
			key = parse_line(hop, lines[i] + (revoked ? strlen(REVOKED) : 0));
		if (key)
			g_ptr_array_add(revoked ? self->revoked : self->keys, key);
		if (key && !revoked && !self->place)
			self->place = g_strdup_printf("%s:%zu", path, i + 1);
		if (path == hop->known_hosts && (self->place || is_forgotten(hop, lines[i])))
			self->named = true;
	}
	return lines != NULL;
}

static bool load(const struct tr_hop *hop, known *self, GError **error)
{
	*self = (known){ .keys = g_ptr_array_new_with_free_func((GDestroyNotify)ssh_key_free),
			 .revoked = g_ptr_array_new_with_free_func((GDestroyNotify)ssh_key_free) };
	if (!scan(hop, hop->known_hosts, self, error))
		return false;

	for (size_t i = 0; i < hop->other_hosts->len; i++) {
		if (!scan(hop, hop->other_hosts->pdata[i], self, error))
			return false;
	}
	return true;
}

static bool holds(const GPtrArray *keys, ssh_key key)
{
	for (size_t i = 0; i < keys->len; i++) {
		if (ssh_key_cmp(keys->pdata[i], key, SSH_KEY_CMP_PUBLIC) == 0)
			return true;
	}
	return false;
}

char *tr_hop_key_algorithms_new(const struct tr_hop *hop)
{
	static const struct {
		enum ssh_keytypes_e type;
		const char *names;
	} kinds[] = {
		{ SSH_KEYTYPE_ED25519, "ssh-ed25519" },
		{ SSH_KEYTYPE_ECDSA_P256, "ecdsa-sha2-nistp256" },
		{ SSH_KEYTYPE_ECDSA_P384, "ecdsa-sha2-nistp384" },
		{ SSH_KEYTYPE_ECDSA_P521, "ecdsa-sha2-nistp521" },
		{ SSH_KEYTYPE_RSA, "rsa-sha2-512,rsa-sha2-256" },
	};
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_auto(known) self;
	/* A file that cannot be read is reported when the key is checked. */
	bool loaded = load(hop, &self, NULL);
	int preferred = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		bool have = false;

		for (size_t k = 0; loaded && k < self.keys->len; k++)
			have |= ssh_key_type(self.keys->pdata[k]) == kinds[i].type;
		g_ptr_array_insert(names, have ? preferred++ : -1, (void *)kinds[i].names);
		if (kinds[i].type == SSH_KEYTYPE_RSA && hop->allow_ssh_rsa)
			g_ptr_array_insert(names, have ? preferred++ : -1, "ssh-rsa");
	}
	return tr_strings_join_new(names, ",");
}

/* Replaces whatever our file says of the host with one line. */
static bool store(const struct tr_hop *hop, const char *entry, const struct tr_wait *wait,
		  GError **error)
{
	g_autofree char *dir = g_path_get_dirname(hop->known_hosts);
	g_autofree char *lock_path = g_strconcat(hop->known_hosts, ".lock", NULL);
	g_auto(tr_fd) lock =
		tr_make_dirs(dir, 0700, error) ? tr_file_lock(lock_path, wait, error) : -1;
	g_auto(GStrv) lines = lock < 0 ? NULL : read_lines(hop->known_hosts, error);
	g_autoptr(GString) text = g_string_new(NULL);

	if (!lines)
		return false;

	for (char **line = lines; *line; line++) {
		ssh_key key = parse_line(hop, *line);

		if (!key && !is_forgotten(hop, *line))
			g_string_append_printf(text, "%s\n", *line);
		ssh_key_free(key);
	}
	g_string_append_printf(text, "%s\n", entry);
	return tr_file_write(hop->known_hosts, text->str, text->len, 0600, error);
}

bool tr_hop_forget_key(const struct tr_hop *hop, unsigned int *count, const struct tr_wait *wait,
		       GError **error)
{
	g_autofree char *entry = g_strconcat(FORGOTTEN, hop->key_name, NULL);
	g_auto(known) self;

	if (!load(hop, &self, error))
		return false;

	*count = self.keys->len;
	return !*count || store(hop, entry, wait, error);
}

static char *fingerprint_new(ssh_key key)
{
	unsigned char *hash = NULL;
	char *digest = NULL;
	size_t size = 0;
	char *text;

	if (ssh_get_publickey_hash(key, SSH_PUBLICKEY_HASH_SHA256, &hash, &size) == 0)
		digest = ssh_get_fingerprint_hash(SSH_PUBLICKEY_HASH_SHA256, hash, size);
	text = g_strdup_printf("%s %s", ssh_key_type_to_char(ssh_key_type(key)),
			       digest ? digest : "(no fingerprint)");
	ssh_string_free_char(digest);
	ssh_clean_pubkey_hash(&hash);
	return text;
}

static bool is_accepted(const struct tr_hop *hop, const char *fingerprint,
			const struct tr_observer *observer)
{
	g_autofree char *question = g_strdup_printf(
		"The host key of %s is not known: %s\nTrust it? [y/N] ", hop->label, fingerprint);
	g_autofree char *answer =
		hop->accept_host_key ? g_strdup("y") : tr_ask(observer, question, false);

	return answer && (g_ascii_strcasecmp(g_strstrip(answer), "y") == 0 ||
			  g_ascii_strcasecmp(answer, "yes") == 0);
}

static bool learn(const struct tr_hop *hop, ssh_key key, const char *fingerprint,
		  const struct tr_observer *observer, const struct tr_wait *wait, GError **error)
{
	g_autofree char *entry = NULL;
	char *base64 = NULL;

	if (!is_accepted(hop, fingerprint, observer)) {
		if (!tr_wait_check(wait, error))
			return false;
		tr_fail(error, TR_ERROR_UNTRUSTED, "the host key of %s is not known: %s",
			hop->label, fingerprint);
		return tr_remedy(error, "if that is its key, run again with --accept-host-key");
	}
	if (ssh_pki_export_pubkey_base64(key, &base64) != SSH_OK)
		return tr_fail(error, TR_ERROR_FAILED, "cannot encode the host key of %s",
			       hop->label);

	entry = g_strjoin(" ", hop->key_name, ssh_key_type_to_char(ssh_key_type(key)), base64,
			  NULL);
	ssh_string_free_char(base64);
	if (!store(hop, entry, wait, error))
		return false;

	tr_notify(observer, TR_NOTICE_INFO, "now trusting %s with %s", hop->key_name, fingerprint);
	return true;
}

static bool judge(const struct tr_hop *hop, ssh_key key, const struct tr_observer *observer,
		  const struct tr_wait *wait, GError **error)
{
	g_autofree char *fingerprint = fingerprint_new(key);
	g_auto(known) self;

	tr_log("its host key is %s", fingerprint);
	if (!load(hop, &self, error))
		return false;
	if (holds(self.revoked, key))
		return tr_fail(error, TR_ERROR_UNTRUSTED, "the host key of %s is revoked: %s",
			       hop->label, fingerprint);
	if (holds(self.keys, key))
		return true;
	if (hop->ignore_host_key) {
		tr_notify(observer, TR_NOTICE_WARNING, "the host key of %s is not checked: %s",
			  hop->label, fingerprint);
		return true;
	}
	if (!self.keys->len)
		return learn(hop, key, fingerprint, observer, wait, error);

	tr_fail(error, TR_ERROR_UNTRUSTED,
		"the host key of %s has changed to %s (the known one is at %s); it was reflashed, or another machine answers in its place",
		hop->label, fingerprint, self.place);
	return tr_remedy(error,
			 "if it was reflashed, run: tracerec board forget %s --accept-host-key",
			 hop->name);
}

bool tr_hop_check_key(const struct tr_hop *hop, ssh_session session,
		      const struct tr_observer *observer, const struct tr_wait *wait,
		      GError **error)
{
	ssh_key key = NULL;
	bool trusted;

	if (ssh_get_server_publickey(session, &key) != SSH_OK)
		return tr_fail(error, TR_ERROR_UNTRUSTED, "%s shows no host key", hop->label);

	trusted = judge(hop, key, observer, wait, error);
	ssh_key_free(key);
	return trusted;
}
