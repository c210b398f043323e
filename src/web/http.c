/* SPDX-License-Identifier: MIT */
#include "web/http.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/lock.h"

#include <errno.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <openssl/crypto.h>

#define TOKEN_DIGITS 32
#define MAX_CONNECTIONS 64
#define IDLE_SECONDS 60

/* Any port will do, since `ssh -L` may have forwarded another. */
#define LOOPBACK_HOST "^(127\\.0\\.0\\.1|localhost|\\[::1\\])(:[0-9]{1,5})?\\z"

struct tr_http {
	const struct tr_http_setup *setup;
	struct MHD_Daemon *daemon;
	uint16_t port;
	char *token;

	struct tr_lock lock;
	char *invitation; /* NULL once it is used */
	GPtrArray *running;
	bool is_stopping;
};

struct request {
	GString *body;
	int fd;
	tr_cancel *cancel;
};

static const char *get_header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static bool has_token(struct MHD_Connection *connection, const char *token)
{
	const char *given = NULL;
	size_t size = 0;

	MHD_lookup_connection_value_n(connection, MHD_GET_ARGUMENT_KIND, "token", strlen("token"),
				      &given, &size);
	return given && token && size == TOKEN_DIGITS && !CRYPTO_memcmp(given, token, TOKEN_DIGITS);
}

/* Another site's page can reach loopback through its own name, or by asking across origins. */
static bool is_local(struct MHD_Connection *connection)
{
	const char *host = get_header(connection, MHD_HTTP_HEADER_HOST);
	const char *origin = get_header(connection, MHD_HTTP_HEADER_ORIGIN);

	if (!host || !g_regex_match_simple(LOOPBACK_HOST, host, G_REGEX_CASELESS | G_REGEX_RAW, 0))
		return false;
	return !origin || (g_str_has_prefix(origin, "http://") &&
			   !g_ascii_strcasecmp(origin + strlen("http://"), host));
}

static bool take_invitation(tr_http *http, struct MHD_Connection *connection)
{
	TR_LOCKED(&http->lock);

	if (!has_token(connection, http->invitation))
		return false;
	g_clear_pointer(&http->invitation, g_free);
	return true;
}

/* Takes the response, and gives it one header besides those that all have. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned int status,
			       struct MHD_Response *response, const char *name, const char *value)
{
	const char *const headers[][2] = { { name, value },
					   { "Cache-Control", "no-store" },
					   { "Content-Security-Policy", "frame-ancestors 'none'" },
					   { "Cross-Origin-Resource-Policy", "same-origin" },
					   { "Referrer-Policy", "same-origin" },
					   { "X-Content-Type-Options", "nosniff" } };
	enum MHD_Result result;

	if (!response)
		return MHD_NO;
	for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
		MHD_add_response_header(response, headers[i][0], headers[i][1]);
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static struct MHD_Response *lend(const char *text)
{
	return MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT);
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned int status)
{
	return respond(connection, status, lend(""), MHD_HTTP_HEADER_CONNECTION, "close");
}

static void set_running(tr_http *http, struct request *request, bool is_running)
{
	TR_LOCKED(&http->lock);

	if (is_running)
		g_ptr_array_add(http->running, request);
	else
		g_ptr_array_remove_fast(http->running, request);
	if (http->is_stopping)
		tr_cancel_set(request->cancel);
}

static enum MHD_Result answer(tr_http *http, struct MHD_Connection *connection,
			      struct request *request)
{
	g_autoptr(tr_cancel) cancel = tr_cancel_new();
	char *reply;

	request->fd =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	request->cancel = cancel;
	set_running(http, request, true);
	reply = http->setup->answer(http->setup->data, request->body->str, request->body->len,
				    &(struct tr_wait){ .cancel = cancel });
	set_running(http, request, false);

	/* The time that the answer took would count as idle. */
	MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
	MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT,
				  (unsigned int)IDLE_SECONDS);
	return respond(
		connection, MHD_HTTP_OK,
		MHD_create_response_from_buffer_with_free_callback(strlen(reply), reply, g_free),
		MHD_HTTP_HEADER_CONTENT_TYPE, "application/json");
}

/* When its headers have come. Only a message for /rpc gets a state, and so has its body read. */
static enum MHD_Result begin(tr_http *http, struct MHD_Connection *connection, const char *path,
			     const char *method, void **state)
{
	const char *length = get_header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
	bool is_page = g_str_equal(path, "/") && (g_str_equal(method, MHD_HTTP_METHOD_GET) ||
						  g_str_equal(method, MHD_HTTP_METHOD_HEAD));
	struct request *request;

	if (!is_local(connection))
		return refuse(connection, MHD_HTTP_FORBIDDEN);
	if (is_page && take_invitation(http, connection)) {
		g_autofree char *target = g_strconcat("/?token=", http->token, NULL);

		return respond(connection, MHD_HTTP_SEE_OTHER, lend(""), MHD_HTTP_HEADER_LOCATION,
			       target);
	}
	if (!has_token(connection, http->token))
		return refuse(connection, MHD_HTTP_FORBIDDEN);
	if (is_page)
		return respond(connection, MHD_HTTP_OK, lend(http->setup->page),
			       MHD_HTTP_HEADER_CONTENT_TYPE, "text/html; charset=utf-8");
	if (!g_str_equal(path, "/rpc") || !g_str_equal(method, MHD_HTTP_METHOD_POST))
		return refuse(connection, MHD_HTTP_NOT_FOUND);
	if (length && g_ascii_strtoull(length, NULL, 10) > TR_HTTP_MAX_BODY_BYTES)
		return refuse(connection, MHD_HTTP_CONTENT_TOO_LARGE);

	*state = request = g_new0(struct request, 1);
	request->body = g_string_new(NULL);
	return MHD_YES;
}

static enum MHD_Result handle(void *http, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *bytes,
			      size_t *size, void **state)
{
	struct request *request = *state;

	if (!request)
		return begin(http, connection, path, method, state);
	if (!*size)
		return answer(http, connection, request);
	if (*size > TR_HTTP_MAX_BODY_BYTES - request->body->len)
		return MHD_NO;
	g_string_append_len(request->body, bytes, (gssize)*size);
	*size = 0;
	return MHD_YES;
}

static void forget(void *unused, struct MHD_Connection *connection, void **state,
		   enum MHD_RequestTerminationCode cause)
{
	g_autofree struct request *request = g_steal_pointer(state);

	if (request)
		g_string_free(request->body, true);
}

/* The library would not say why it cannot listen. */
static int listen_on(uint16_t *port, GError **error)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(*port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	g_auto(tr_fd) fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	socklen_t size = sizeof(address);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, (struct sockaddr *)&address, size) || listen(fd, MAX_CONNECTIONS) ||
	    getsockname(fd, (struct sockaddr *)&address, &size)) {
		tr_fail_errno(error, errno == EADDRINUSE ? TR_ERROR_BUSY : TR_ERROR_IO,
			      "cannot listen on port %u of 127.0.0.1", *port);
		tr_remedy(error, "give another --port, or none for any that is free");
		return -1;
	}
	*port = ntohs(address.sin_port);
	return g_steal_fd(&fd);
}

tr_http *tr_http_start(const struct tr_http_setup *setup, GError **error)
{
	g_autoptr(tr_http) http = g_new0(tr_http, 1);
	int fd;

	tr_lock_init(&http->lock);
	http->setup = setup;
	http->port = setup->port;
	http->token = tr_random_hex_new(TOKEN_DIGITS);
	http->running = g_ptr_array_new();
	fd = listen_on(&http->port, error);
	if (fd < 0)
		return NULL;

	http->daemon = MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL,
		NULL, handle, http, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_NOTIFY_COMPLETED,
		forget, NULL, MHD_OPTION_CONNECTION_LIMIT, (unsigned int)MAX_CONNECTIONS,
		MHD_OPTION_CONNECTION_TIMEOUT, (unsigned int)IDLE_SECONDS, MHD_OPTION_END);
	if (!http->daemon) {
		tr_fail(error, TR_ERROR_FAILED, "cannot start the web server");
		return NULL;
	}
	return g_steal_pointer(&http);
}

static void cancel_running(tr_http *http, bool all)
{
	TR_LOCKED(&http->lock);

	http->is_stopping |= all;
	for (unsigned int i = 0; i < http->running->len; i++) {
		const struct request *request = http->running->pdata[i];

		if (all || poll(&(struct pollfd){ request->fd, POLLRDHUP, 0 }, 1, 0) > 0)
			tr_cancel_set(request->cancel);
	}
}

void tr_http_cancel_abandoned(tr_http *http)
{
	cancel_running(http, false);
}

void tr_http_stop(tr_http *http)
{
	if (!http)
		return;

	cancel_running(http, true);
	if (http->daemon)
		MHD_stop_daemon(http->daemon);
	g_ptr_array_unref(http->running);
	tr_lock_clear(&http->lock);
	g_free(http->invitation);
	g_free(http->token);
	g_free(http);
}

uint16_t tr_http_get_port(const tr_http *http)
{
	return http->port;
}

static char *address_new(const tr_http *http, const char *token)
{
	return g_strdup_printf("http://127.0.0.1:%u/?token=%s", http->port, token);
}

char *tr_http_address_new(const tr_http *http)
{
	return address_new(http, http->token);
}

char *tr_http_invitation_new(tr_http *http)
{
	TR_LOCKED(&http->lock);

	g_free(http->invitation);
	http->invitation = tr_random_hex_new(TOKEN_DIGITS);
	return address_new(http, http->invitation);
}
