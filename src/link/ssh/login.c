/* Logging in: key files, no password, the agent, keys with a passphrase, then a password. */
#include "base/file.h"
#include "base/log.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/thread.h"
#include "link/ssh/await.h"
#include "link/ssh/hop.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define MAX_KEY_BYTES ((size_t)64 << 10)
#define MAX_ASKS 3
#define MAX_ROUNDS 8
#define ANY_METHOD (~0U)

enum method { NONE, KEY, OFFER, AGENT, INTERACTIVE, PASSWORD };

struct login {
	struct tr_hop *hop;
	ssh_session session;
	const struct tr_observer *observer;
	const struct tr_wait *wait;
	unsigned int methods; /* that the server still takes */
	GPtrArray *tried;     /* for the message */
	GPtrArray *locked;    /* key files that need a passphrase */
	bool over;	      /* logged in, or error is set */
	bool needs_ssh_rsa;   /* an RSA key went unused, since the server knows only SHA-1 for it */
	GError *error;
};

static void note(struct login *login, char *what)
{
	if (tr_strings_contain(login->tried, what))
		g_free(what);
	else
		g_ptr_array_add(login->tried, what);
}

static int call(ssh_session session, enum method method, void *secret)
{
	switch (method) {
	case NONE:
		return ssh_userauth_none(session, NULL);
	case KEY:
		return ssh_userauth_publickey(session, NULL, secret);
	case OFFER:
		return ssh_userauth_try_publickey(session, NULL, secret);
	case AGENT:
		return ssh_userauth_agent(session, NULL);
	case INTERACTIVE:
		return ssh_userauth_kbdint(session, NULL, NULL);
	default:
		return ssh_userauth_password(session, NULL, secret);
	}
}

static void fail_dropped(struct login *login)
{
	g_autofree char *cause = tr_ssh_error_new(login->session);
	bool refused = strstr(cause, "authentication failures") || login->tried->len > 1;

	tr_fail(&login->error, refused ? TR_ERROR_LOGIN : TR_ERROR_UNREACHABLE,
		"%s ended the login: %s", login->hop->label, cause);
	if (refused)
		tr_remedy(&login->error,
			  "name the right key with --key, so that it is tried first");
}

static void log_outcome(const struct login *login, enum method method, int result)
{
	static const char *const names[] = {
		[NONE] = "no password",
		[KEY] = "the key",
		[OFFER] = "the key's public half",
		[AGENT] = "the agent's keys",
		[INTERACTIVE] = "keyboard-interactive",
		[PASSWORD] = "a password",
	};
	g_autofree char *cause = tr_ssh_error_new(login->session);

	if (result == SSH_AUTH_SUCCESS)
		tr_log("login with %s: accepted", names[method]);
	else if (result == SSH_AUTH_PARTIAL)
		tr_log("login with %s: accepted, but not enough", names[method]);
	else if (result == SSH_AUTH_INFO)
		tr_log("login with %s: the server has questions", names[method]);
	else if (result == SSH_AUTH_AGAIN)
		tr_log("login with %s: no answer", names[method]);
	else
		tr_log("login with %s: refused (%s)", names[method], cause);
}

static int attempt(struct login *login, enum method method, void *secret)
{
	struct tr_wait step = tr_wait_within(login->wait, login->hop->timeout_ms);
	int result;

	do
		result = call(login->session, method, secret);
	while (result == SSH_AUTH_AGAIN && ssh_is_connected(login->session) &&
	       tr_ssh_await(login->session, &step));

	log_outcome(login, method, result);
	/* libssh tells of this in no other way. */
	login->needs_ssh_rsa |=
		strstr(ssh_get_error(login->session), "'ssh-rsa' is not allowed") != NULL;
	if (result != SSH_AUTH_SUCCESS && !ssh_is_connected(login->session))
		fail_dropped(login);
	else if (result == SSH_AUTH_AGAIN)
		tr_ssh_fail_silent(login->hop->label, login->hop->timeout_ms, TR_ERROR_UNREACHABLE,
				   login->wait, &login->error);
	else if (result != SSH_AUTH_SUCCESS && ssh_userauth_list(login->session, NULL))
		login->methods = ssh_userauth_list(login->session, NULL);
	login->over = login->error || (result == SSH_AUTH_SUCCESS && method != OFFER);
	return result;
}

static bool takes(const struct login *login, unsigned int methods)
{
	return !login->over && login->methods & methods;
}

static char *ask(struct login *login, const char *question, bool secret)
{
	char *answer = tr_ask(login->observer, question, secret);

	if (secret)
		tr_secrets_add(answer);
	if (!answer && !tr_wait_check(login->wait, &login->error))
		login->over = true;
	return answer;
}

/* Keeps libssh from prompting by itself, and tells us that the key has a passphrase. */
static int on_passphrase(const char *prompt, char *buffer, size_t size, int echo, int verify,
			 void *data)
{
	*(bool *)data = true;
	return SSH_ERROR;
}

static ssh_key read_key(const char *path, const char *passphrase, bool *locked, GError **error)
{
	char *text = tr_file_read_text(path, MAX_KEY_BYTES, error);
	ssh_key key = NULL;

	/* Otherwise no copy of the key outlives the login. */
	if (text && tr_log_is_on()) {
		tr_log("reading the key %s", path);
		tr_secrets_add(text);
	}
	if (text &&
	    ssh_pki_import_privkey_base64(text, passphrase, on_passphrase, locked, &key) !=
		    SSH_OK &&
	    !*locked)
		tr_fail(error, TR_ERROR_USAGE, "%s is not a private key in OpenSSH or PEM form",
			path);
	tr_secret_free(text);
	return key;
}

static void try_key_file(struct login *login, const char *path, bool required)
{
	bool locked = false;
	ssh_key key = read_key(path, NULL, &locked, required ? &login->error : NULL);

	login->over = login->error != NULL;
	if (locked)
		g_ptr_array_add(login->locked, (void *)path);
	if (key) {
		note(login, g_strdup_printf("the key %s", path));
		attempt(login, KEY, key);
	}
	ssh_key_free(key);
}

/* Spares the user a passphrase for a key that the server would not take anyway. */
static bool is_worth_unlocking(struct login *login, const char *path)
{
	g_autofree char *public_path = g_strconcat(path, ".pub", NULL);
	ssh_key key = NULL;
	bool worth = ssh_pki_import_pubkey_file(public_path, &key) != SSH_OK ||
		     attempt(login, OFFER, key) == SSH_AUTH_SUCCESS;

	ssh_key_free(key);
	return worth;
}

static void try_locked_key(struct login *login, const char *path)
{
	g_autofree char *question = g_strdup_printf("Passphrase for %s: ", path);
	ssh_key key = NULL;

	if (!is_worth_unlocking(login, path)) {
		note(login, g_strdup_printf("the key %s", path));
		return;
	}
	for (int i = 0; i < MAX_ASKS && !key; i++) {
		char *passphrase = ask(login, question, true);
		bool locked = false;

		if (!passphrase)
			break;
		key = read_key(path, passphrase, &locked, NULL);
		tr_secret_free(passphrase);
	}

	note(login, g_strdup_printf("the key %s%s", path,
				    key ? "" : " (which needs its passphrase, or ssh-add)"));
	if (key && attempt(login, KEY, key) != SSH_AUTH_DENIED)
		login->hop->unlocked = g_steal_pointer(&key);
	ssh_key_free(key);
}

/* libssh waits for the agent without a limit, so a thread cuts the socket when time is up. */
struct agent_guard {
	int fd;
	struct tr_wait wait;
	tr_cancel *done;
};

static void *guard_agent(void *data)
{
	struct agent_guard *guard = data;
	struct pollfd done = { .fd = tr_cancel_get_fd(guard->done), .events = POLLIN };

	if (tr_wait_poll(&guard->wait, &done, 1, -1, NULL) < 0)
		shutdown(guard->fd, SHUT_RDWR);
	return NULL;
}

static void try_agent(struct login *login)
{
	g_auto(tr_fd) fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	g_autoptr(tr_cancel) done = tr_cancel_new();
	struct agent_guard guard = { fd, tr_wait_within(login->wait, login->hop->timeout_ms),
				     done };
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	GThread *thread;

	g_strlcpy(address.sun_path, login->hop->agent, sizeof(address.sun_path));
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    ssh_set_agent_socket(login->session, fcntl(fd, F_DUPFD_CLOEXEC, 3)) != SSH_OK) {
		note(login, g_strdup("the agent (which cannot be reached)"));
		return;
	}

	thread = tr_thread_start("SSH agent", guard_agent, &guard, &login->error);
	if (!thread) {
		login->over = true;
		return;
	}

	attempt(login, AGENT, NULL);
	tr_cancel_set(done);
	g_thread_join(thread);
	note(login,
	     g_strdup(tr_wait_check(&guard.wait, NULL) ? "the agent's keys" :
							 "the agent (which did not answer)"));
}

/* The first hidden prompt gets the password; any other, such as for a one-time code, is asked. */
static bool answer_prompts(struct login *login, const char **password)
{
	for (int i = 0; i < ssh_userauth_kbdint_getnprompts(login->session); i++) {
		char echo = 0;
		const char *prompt = ssh_userauth_kbdint_getprompt(login->session, i, &echo);
		g_autofree char *shown = tr_text_printable_new(prompt ? prompt : "");
		g_autofree char *question = g_strdup_printf("(%s) %s", login->hop->label, shown);
		char *answer = *password && !echo ? g_strdup(g_steal_pointer(password)) :
						    ask(login, question, !echo);
		bool answered =
			answer && ssh_userauth_kbdint_setanswer(login->session, i, answer) == 0;

		tr_secret_free(answer);
		if (!answered)
			return false;
	}
	return true;
}

static void try_password(struct login *login, const char *password)
{
	note(login, g_strdup(*password ? "a password" : "no password"));
	if (takes(login, SSH_AUTH_METHOD_PASSWORD)) {
		attempt(login, PASSWORD, (void *)password);
		return;
	}
	for (int i = 0; i < MAX_ROUNDS && attempt(login, INTERACTIVE, NULL) == SSH_AUTH_INFO; i++) {
		if (!answer_prompts(login, &password))
			return;
	}
}

static void try_passwords(struct login *login)
{
	const unsigned int methods = SSH_AUTH_METHOD_PASSWORD | SSH_AUTH_METHOD_INTERACTIVE;
	struct tr_hop *hop = login->hop;
	g_autofree char *question = g_strdup_printf("Password for %s: ", hop->label);

	if (hop->password) {
		if (takes(login, methods))
			try_password(login, hop->password);
		return;
	}
	for (int i = 0; i < MAX_ASKS && takes(login, methods); i++) {
		tr_secret_free(hop->password);
		hop->password = ask(login, question, true);
		if (!hop->password)
			return;
		try_password(login, hop->password);
	}
}

static void try_all(struct login *login)
{
	struct tr_hop *hop = login->hop;
	size_t next = 0;

	if (hop->unlocked)
		attempt(login, KEY, hop->unlocked);
	if (hop->identity_given && takes(login, SSH_AUTH_METHOD_PUBLICKEY))
		try_key_file(login, hop->identities->pdata[next++], true);
	if (!login->over) {
		note(login, g_strdup("no password"));
		attempt(login, NONE, NULL);
	}
	while (next < hop->identities->len && takes(login, SSH_AUTH_METHOD_PUBLICKEY))
		try_key_file(login, hop->identities->pdata[next++], false);
	if (hop->agent && *hop->agent && (!hop->identities_only || login->locked->len) &&
	    takes(login, SSH_AUTH_METHOD_PUBLICKEY))
		try_agent(login);
	for (size_t i = 0; i < login->locked->len && !hop->unlocked; i++) {
		if (takes(login, SSH_AUTH_METHOD_PUBLICKEY))
			try_locked_key(login, login->locked->pdata[i]);
	}
	try_passwords(login);
}

static bool fail_refused(const struct login *login, GError **error)
{
	const struct tr_hop *hop = login->hop;
	g_autofree char *tried = tr_strings_join_new(login->tried, ", ");

	tr_fail(error, TR_ERROR_LOGIN, "%s refuses the login; tried %s", hop->label, tried);
	if (login->needs_ssh_rsa)
		tr_remedy(
			error,
			"it takes an RSA key only with SHA-1 signatures: %sput 'PubkeyAcceptedAlgorithms +ssh-rsa' in ssh_config, or use an ECDSA key",
			hop->is_jump ? "" : "pass --allow-ssh-rsa, ");
	else
		tr_remedy(error, "check the account name");
	if (login->methods & SSH_AUTH_METHOD_PUBLICKEY && !login->needs_ssh_rsa)
		tr_remedy(error, "name a key with %s or add it to the agent",
			  hop->is_jump ? "IdentityFile in ssh_config" : "--key");
	if (login->methods & (SSH_AUTH_METHOD_PASSWORD | SSH_AUTH_METHOD_INTERACTIVE))
		tr_remedy(error, "give the password in %s or at a terminal",
			  hop->is_jump ? TR_JUMP_PASSWORD_VARIABLE : TR_PASSWORD_VARIABLE);
	return false;
}

bool tr_hop_log_in(struct tr_hop *hop, ssh_session session, const struct tr_observer *observer,
		   const struct tr_wait *wait, GError **error)
{
	g_autoptr(GPtrArray) tried = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) locked = g_ptr_array_new();
	struct login login = { hop, session, observer, wait, ANY_METHOD, tried, .locked = locked };

	try_all(&login);
	if (login.error) {
		g_propagate_error(error, login.error);
		return false;
	}
	return login.over || (tr_wait_check(wait, error) && fail_refused(&login, error));
}
