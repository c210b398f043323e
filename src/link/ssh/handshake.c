#include "link/ssh/handshake.h"

#include "base/log.h"
#include "link/ssh/await.h"

#include <fcntl.h>
#include <string.h>

/* Cheapest first: a post-quantum exchange would add 0.3 s on a slow board. */
#define KEY_EXCHANGES                                                                            \
	"curve25519-sha256,curve25519-sha256@libssh.org,ecdh-sha2-nistp256,ecdh-sha2-nistp384,"  \
	"ecdh-sha2-nistp521,diffie-hellman-group14-sha256,diffie-hellman-group-exchange-sha256," \
	"diffie-hellman-group16-sha512"
#define OLD_KEY_EXCHANGES KEY_EXCHANGES ",diffie-hellman-group14-sha1"
#define OLD_MACS                                                                                   \
	"hmac-sha2-256-etm@openssh.com,hmac-sha2-512-etm@openssh.com,hmac-sha2-256,hmac-sha2-512," \
	"hmac-sha1"
#define OLD_USER_KEYS                                                              \
	"ssh-ed25519,ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,ecdsa-sha2-nistp521," \
	"rsa-sha2-512,rsa-sha2-256,ssh-rsa"

char *tr_ssh_cause_new(ssh_session ssh, tr_tunnel *tunnel)
{
	char *cause = tr_tunnel_cause_new(tunnel);

	return cause ? cause : tr_ssh_error_new(ssh);
}

bool tr_ssh_set_options(ssh_session ssh, const struct tr_hop *hop, int fd)
{
	g_autofree char *host_keys = tr_hop_key_algorithms_new(hop);
	bool old = hop->allow_ssh_rsa;
	/* The socket, the configuration and the host keys are ours, so libssh gets no files. */
	const struct {
		enum ssh_options_e option;
		const void *value;
	} options[] = {
		{ SSH_OPTIONS_HOST, "board" },
		{ SSH_OPTIONS_USER, hop->address.user },
		{ SSH_OPTIONS_PROCESS_CONFIG, &(bool){ false } },
		{ SSH_OPTIONS_SSH_DIR, "/nonexistent" },
		{ SSH_OPTIONS_KNOWNHOSTS, "/dev/null" },
		{ SSH_OPTIONS_GLOBAL_KNOWNHOSTS, "/dev/null" },
		{ SSH_OPTIONS_HOSTKEYS, host_keys },
		{ SSH_OPTIONS_KEY_EXCHANGE, old ? OLD_KEY_EXCHANGES : KEY_EXCHANGES },
		{ SSH_OPTIONS_HMAC_C_S, old ? OLD_MACS : NULL },
		{ SSH_OPTIONS_HMAC_S_C, old ? OLD_MACS : NULL },
		{ SSH_OPTIONS_PUBLICKEY_ACCEPTED_TYPES,
		  old || hop->signs_ssh_rsa ? OLD_USER_KEYS : NULL },
		{ SSH_OPTIONS_FD, &fd },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
		if (options[i].value &&
		    ssh_options_set(ssh, options[i].option, options[i].value) < 0)
			return false;
	}
	ssh_set_blocking(ssh, 0);
	return true;
}

static bool fail_handshake(ssh_session ssh, tr_tunnel *tunnel, const struct tr_hop *hop,
			   GError **error)
{
	g_autofree char *cause = tr_ssh_cause_new(ssh, tunnel);
	char *ours = strstr(cause, ", client [");

	if (ours)
		*ours = '\0';
	tr_fail(error, TR_ERROR_UNREACHABLE, "cannot start SSH with %s: %s", hop->label, cause);
	if (ours && !hop->allow_ssh_rsa && !hop->is_jump &&
	    (strstr(cause, "ssh-rsa") || strstr(cause, "sha1")))
		tr_remedy(
			error,
			"it offers only SHA-1 algorithms such as ssh-rsa; to accept them for this board, pass --allow-ssh-rsa");
	return false;
}

bool tr_ssh_shake_hands(ssh_session ssh, tr_tunnel *tunnel, const struct tr_hop *hop,
			const struct tr_wait *wait, GError **error)
{
	struct tr_wait bounded = tr_wait_within(wait, hop->timeout_ms);
	int result;

	do
		result = ssh_connect(ssh);
	while (result == SSH_AGAIN && tr_ssh_await(ssh, &bounded));

	if (ssh_get_serverbanner(ssh))
		tr_log("the server is %s", ssh_get_serverbanner(ssh));
	if (result == SSH_AGAIN)
		return tr_ssh_fail_silent(hop->label, hop->timeout_ms, TR_ERROR_UNREACHABLE, wait,
					  error);
	if (result != SSH_OK)
		return fail_handshake(ssh, tunnel, hop, error);

	tr_log("key exchange %s; cipher %s and MAC %s to the server, %s and %s from it",
	       ssh_get_kex_algo(ssh), ssh_get_cipher_out(ssh), ssh_get_hmac_out(ssh),
	       ssh_get_cipher_in(ssh), ssh_get_hmac_in(ssh));
	/* libssh has made the socket blocking, and a large write to a dead board would hang. */
	fcntl(ssh_get_fd(ssh), F_SETFL, O_NONBLOCK);
	return true;
}
