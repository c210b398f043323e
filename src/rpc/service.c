#include "rpc/service.h"

#include "base/file.h"
#include "rpc/socket.h"
#include "service/cache.h"
#include "service/jobs.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>

#define MAX_CLIENTS 128
#define HOUSEKEEPING_MS 5000
#define SECOND_NS ((int64_t)1000000000)
#define MILLISECOND_NS 1000000

const struct tr_param tr_service_params[] = {
	{ "plan_lifetime", TR_TYPE_DURATION,
	  .help = "how long a plan may wait to be started (default 5m)", .min = MILLISECOND_NS,
	  .max = 86400 * SECOND_NS },
	{ "client_timeout", TR_TYPE_DURATION,
	  .help = "drop a client that reads nothing of its replies for this long (default 30s)",
	  .min = MILLISECOND_NS, .max = 86400 * SECOND_NS },
	{ 0 }
};

struct service {
	struct tr_call *call;
	struct tr_context *context;
	struct tr_peer_setup setup;
	GPtrArray *connections;
};

struct connection {
	struct service *service;
	int in_fd;
	int out_fd;
	tr_peer *peer;
	tr_cancel *ended;
	pthread_t thread;
};

static void *serve_connection(void *data)
{
	struct connection *connection = data;

	tr_peer_serve(connection->peer);
	tr_jobs_forget_client(connection->service->context->jobs,
			      tr_peer_get_client(connection->peer));
	tr_peer_free(connection->peer);
	if (connection->out_fd != connection->in_fd)
		close(connection->out_fd);
	close(connection->in_fd);
	tr_cancel_set(connection->ended);
	return NULL;
}

static void connection_free(void *data)
{
	struct connection *connection = data;

	pthread_join(connection->thread, NULL);
	tr_cancel_free(connection->ended);
	g_free(connection);
}

/* On success it takes the descriptors. */
static struct connection *connect_client(struct service *service, int in_fd, int out_fd)
{
	tr_peer *peer = tr_peer_new(in_fd, out_fd, &service->setup);
	struct connection *connection;

	if (!peer)
		return NULL;

	connection = g_new0(struct connection, 1);
	*connection = (struct connection){ service, in_fd, out_fd, peer, tr_cancel_new(), 0 };
	if (pthread_create(&connection->thread, NULL, serve_connection, connection) == 0) {
		g_ptr_array_add(service->connections, connection);
		return connection;
	}
	tr_peer_free(peer);
	tr_cancel_free(connection->ended);
	g_free(connection);
	return NULL;
}

/* True once fd is readable; false when the service has been told to end. */
static bool await(const struct service *service, int fd)
{
	struct pollfd fds[] = { { fd, POLLIN, 0 },
				{ tr_cancel_get_fd(service->call->stop), POLLIN, 0 } };

	return tr_wait_poll(&service->call->wait, fds, G_N_ELEMENTS(fds), -1, NULL) > 0 &&
	       !fds[1].revents;
}

static void turn_away(int fd)
{
	g_autoptr(GError) error =
		g_error_new(TR_ERROR, TR_ERROR_BUSY, "the service has no room for another client");
	g_autoptr(json_object) fault = tr_rpc_fault_new(error);
	g_autofree char *reply = tr_rpc_reply_new("null", NULL, fault);
	g_autofree char *line = g_strconcat(reply, "\n", NULL);

	send(fd, line, strlen(line), MSG_DONTWAIT | MSG_NOSIGNAL);
	close(fd);
}

static void serve_socket(struct service *service, int listener)
{
	GPtrArray *connections = service->connections;

	while (await(service, listener)) {
		int fd = tr_socket_accept(listener);

		for (guint i = connections->len; i-- > 0;) {
			if (tr_cancel_is_set(((struct connection *)connections->pdata[i])->ended))
				g_ptr_array_remove_index_fast(connections, i);
		}
		if (fd >= 0 &&
		    (connections->len >= MAX_CLIENTS || !connect_client(service, fd, fd)))
			turn_away(fd);
	}
}

/* The protocol moves to other descriptors, out of the reach of libraries and child processes. */
static bool serve_stdio(struct service *service, GError **error)
{
	g_auto(tr_fd) null = open("/dev/null", O_RDONLY | O_CLOEXEC);
	int in_fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	int out_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	struct connection *connection = NULL;

	service->setup.input_ended = tr_cancel_new();
	service->setup.all_said = tr_cancel_new();
	if (null >= 0 && in_fd >= 0 && out_fd >= 0 && dup2(null, STDIN_FILENO) >= 0 &&
	    dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
		connection = connect_client(service, in_fd, out_fd);
	if (!connection)
		return tr_fail_errno(error, TR_ERROR_IO, "cannot take over stdin and stdout");

	await(service, tr_cancel_get_fd(service->setup.input_ended));
	tr_jobs_wind_up(service->context->jobs, &service->call->wait);
	tr_cancel_set(service->setup.all_said);
	/* A client that has only finished writing still gets its replies. */
	await(service, tr_cancel_get_fd(connection->ended));
	return true;
}

static void *keep_house(void *data)
{
	const struct service *service = data;
	const struct tr_wait wait = { .cancel = service->setup.shutdown };

	while (tr_wait_sleep(&wait, HOUSEKEEPING_MS, NULL))
		tr_board_pool_expire(service->context->boards);
	return NULL;
}

static bool serve(struct service *service, const char *socket_path, GError **error)
{
	g_auto(tr_fd) listener = socket_path ? tr_socket_listen(socket_path, error) : -1;
	pthread_t housekeeper;
	bool served = true;

	if (socket_path && listener < 0)
		return false;
	if (pthread_create(&housekeeper, NULL, keep_house, service) != 0)
		return tr_fail(error, TR_ERROR_FAILED, "cannot start a thread");

	if (socket_path) {
		tr_notify(service->call->observer, TR_NOTICE_INFO, "listening on %s", socket_path);
		serve_socket(service, listener);
		unlink(socket_path);
		tr_jobs_wind_up(service->context->jobs, &service->call->wait);
	} else {
		served = serve_stdio(service, error);
	}

	tr_cancel_set(service->setup.shutdown);
	pthread_join(housekeeper, NULL);
	return served;
}

bool tr_service_run(struct tr_call *call, const char *socket_path,
		    const struct tr_protocol *protocol, void *data, struct tr_context *context,
		    GError **error)
{
	int64_t lifetime_ns = tr_params_get_ns(call->params, "plan_lifetime", 300 * SECOND_NS);
	int64_t patience_ns = tr_params_get_ns(call->params, "client_timeout", 30 * SECOND_NS);
	struct service service = {
		.call = call,
		.context = context,
		.setup = { protocol, data, patience_ns / MILLISECOND_NS,
			   .shutdown = tr_cancel_new() },
		.connections = g_ptr_array_new_with_free_func(connection_free),
	};
	bool served;

	call->printed = true;
	context->boards = tr_board_pool_new();
	context->traces = tr_trace_cache_new();
	context->jobs = tr_jobs_new(context, lifetime_ns / MILLISECOND_NS, call->observer);

	served = serve(&service, socket_path, error);

	g_ptr_array_unref(service.connections);
	tr_cancel_free(service.setup.shutdown);
	tr_cancel_free(service.setup.input_ended);
	tr_cancel_free(service.setup.all_said);
	tr_jobs_free(context->jobs);
	tr_cache_free(context->traces);
	tr_board_pool_free(context->boards);
	return served;
}
