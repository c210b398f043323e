#include "rpc/peer.h"

#include "base/lock.h"
#include "base/units.h"
#include "rpc/outbox.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define MAX_RUNNING 64
/* Beyond either of these the client is not read until some of its requests have begun. */
#define MAX_WAITING 1024
#define MAX_WAITING_BYTES ((size_t)2 << 20)
#define MAX_REPLY_BYTES ((size_t)64 << 20)
#define READ_BYTES 65536
#define SHUTDOWN_PATIENCE_MS 1000

struct batch {
	GString *replies;
	size_t unanswered;
};

struct task {
	tr_peer *peer;
	struct tr_message *message;
	struct batch *batch;
	size_t bytes;
	bool cancelled;
	tr_cancel *cancel; /* once it runs, since it costs a descriptor */
	pthread_t thread;
};

struct tr_peer {
	struct tr_client client;
	const struct tr_peer_setup *setup;
	int in_fd;
	int out_fd;
	int wake_fd;
	tr_outbox *outbox;

	/* These belong to the thread in tr_peer_serve(). */
	tr_framer *framer;
	bool reading;
	bool shut_down;
	GQueue waiting;
	size_t waiting_bytes;
	GPtrArray *running;

	struct tr_lock lock; /* over the rest, and the batches */
	GQueue finished;
	GHashTable *questions; /* id to the client's tr_message, or NULL until it has come */
	unsigned int question_count;
	bool input_ended;
};

static void wake(tr_peer *peer)
{
	eventfd_write(peer->wake_fd, 1);
}

static void send_text(tr_peer *peer, const char *text)
{
	if (tr_outbox_send(peer->outbox, text))
		wake(peer);
}

static void notify(const struct tr_client *client, const char *method, json_object *params,
		   bool vital)
{
	tr_peer *peer = (tr_peer *)client;
	g_autofree char *text = tr_rpc_request_new(NULL, method, params);

	if (vital || !tr_outbox_get_state(peer->outbox).full)
		send_text(peer, text);
}

tr_peer *tr_peer_new(int in_fd, int out_fd, const struct tr_peer_setup *setup)
{
	int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	tr_peer *peer;

	if (wake_fd < 0)
		return NULL;

	peer = g_new0(tr_peer, 1);
	peer->client.notify = notify;
	peer->setup = setup;
	peer->in_fd = in_fd;
	peer->out_fd = out_fd;
	peer->wake_fd = wake_fd;
	peer->outbox = tr_outbox_new(out_fd);
	peer->framer = tr_framer_new();
	peer->reading = true;
	peer->running = g_ptr_array_new();
	peer->questions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
						(GDestroyNotify)tr_message_free);
	tr_lock_init(&peer->lock);
	return peer;
}

void tr_peer_free(tr_peer *peer)
{
	tr_lock_clear(&peer->lock);
	g_hash_table_unref(peer->questions);
	g_ptr_array_unref(peer->running);
	tr_framer_free(peer->framer);
	tr_outbox_free(peer->outbox);
	close(peer->wake_fd);
	g_free(peer);
}

const struct tr_client *tr_peer_get_client(const tr_peer *peer)
{
	return &peer->client;
}

bool tr_peer_has_left(tr_peer *peer)
{
	TR_LOCKED(&peer->lock);

	return peer->input_ended;
}

/* Every task ends with one call of this; reply is NULL when none is due. */
static void deliver(const struct task *task, const char *reply)
{
	struct batch *batch = task->batch;
	TR_LOCKED(&task->peer->lock);
	g_autoptr(json_object) fault = NULL;
	g_autofree char *refusal = NULL;

	if (reply && strlen(reply) + (batch ? batch->replies->len : 0) > MAX_REPLY_BYTES) {
		fault = tr_rpc_fault_printf(
			TR_RPC_INVALID_PARAMS,
			"the reply is larger than the limit of %s; ask for less",
			tr_size_text(MAX_REPLY_BYTES).s);
		reply = refusal = tr_rpc_reply_new(task->message->id, NULL, fault);
	}
	if (reply && !batch)
		send_text(task->peer, reply);
	if (!batch)
		return;

	if (reply)
		g_string_append(g_string_append_c(batch->replies, batch->replies->len ? ',' : '['),
				reply);
	if (--batch->unanswered)
		return;
	if (batch->replies->len)
		send_text(task->peer, g_string_append_c(batch->replies, ']')->str);
	g_string_free(batch->replies, true);
	g_free(batch);
}

static void conclude(const struct task *task, json_object *result, json_object *fault,
		     bool cancelled)
{
	bool silent = task->message->kind == TR_MESSAGE_NOTIFICATION ||
		      (cancelled && !task->peer->setup->protocol->answers_cancelled);
	g_autofree char *reply = silent ? NULL : tr_rpc_reply_new(task->message->id, result, fault);

	deliver(task, reply);
}

static void conclude_unrun(const struct task *task, enum tr_error_code code, const char *why)
{
	g_autoptr(GError) error = g_error_new_literal(TR_ERROR, code, why);
	g_autoptr(json_object) fault = tr_rpc_fault_new(error);

	conclude(task, NULL, fault, task->cancelled);
}

static void task_free(struct task *task)
{
	tr_message_free(task->message);
	tr_cancel_free(task->cancel);
	g_free(task);
}

static void answer(const struct task *task)
{
	const struct tr_peer_setup *setup = task->peer->setup;
	const struct tr_exchange exchange = {
		.peer = task->peer,
		.id = task->message->kind == TR_MESSAGE_REQUEST ? task->message->id : NULL,
		.method = task->message->method,
		.params = tr_json_get(task->message->body, "params"),
		.wait.cancel = task->cancel,
	};
	g_autoptr(json_object) fault = NULL;
	g_autoptr(json_object) result = setup->protocol->answer(setup->data, &exchange, &fault);

	conclude(task, result, fault, tr_cancel_is_set(task->cancel));
}

static void *work(void *data)
{
	struct task *task = data;

	answer(task);

	TR_LOCKED(&task->peer->lock);
	g_queue_push_tail(&task->peer->finished, task);
	wake(task->peer);
	return NULL;
}

static struct task *take_finished(tr_peer *peer)
{
	TR_LOCKED(&peer->lock);

	return g_queue_pop_head(&peer->finished);
}

static void reap(tr_peer *peer)
{
	for (struct task *task; (task = take_finished(peer));) {
		pthread_join(task->thread, NULL);
		g_ptr_array_remove_fast(peer->running, task);
		task_free(task);
	}
}

static void start(struct task *task)
{
	if (!task->cancelled) {
		task->cancel = tr_cancel_new();
		if (pthread_create(&task->thread, NULL, work, task) == 0) {
			g_ptr_array_add(task->peer->running, task);
			return;
		}
	}
	if (task->cancelled)
		conclude_unrun(task, TR_ERROR_CANCELLED, "cancelled");
	else
		conclude_unrun(task, TR_ERROR_BUSY, "the service cannot start another thread");
	task_free(task);
}

/* No more is made for a client that is not taking what it has already asked for. */
static void start_waiting(tr_peer *peer)
{
	for (struct task *task; (task = g_queue_peek_head(&peer->waiting));) {
		if (!task->cancelled &&
		    (peer->running->len >= MAX_RUNNING || tr_outbox_get_state(peer->outbox).full))
			return;
		peer->waiting_bytes -= task->bytes;
		start(g_queue_pop_head(&peer->waiting));
	}
}

struct cancellation {
	const char *id; /* NULL for all */
	bool notifications_too;
};

static void cancel_task(void *data, void *user_data)
{
	struct task *task = data;
	const struct cancellation *which = user_data;

	if (task->message->kind == TR_MESSAGE_NOTIFICATION && !which->notifications_too)
		return;
	if (which->id && !g_str_equal(which->id, task->message->id))
		return;

	task->cancelled = true;
	if (task->cancel)
		tr_cancel_set(task->cancel);
}

static void cancel_tasks(tr_peer *peer, const char *id, bool notifications_too)
{
	struct cancellation which = { id, notifications_too };

	g_queue_foreach(&peer->waiting, cancel_task, &which);
	g_ptr_array_foreach(peer->running, cancel_task, &which);
}

static void take_response(tr_peer *peer, struct task *task)
{
	TR_LOCKED(&peer->lock);
	void *key;

	if (g_hash_table_lookup_extended(peer->questions, task->message->id, &key, NULL))
		g_hash_table_insert(peer->questions, key, g_steal_pointer(&task->message));
	tr_lock_wake(&peer->lock);
}

static void take_cancel(tr_peer *peer, const struct task *task)
{
	json_object *params = tr_json_get(task->message->body, "params");
	g_autofree char *id = tr_rpc_id_new(tr_json_get(params, peer->setup->protocol->cancel_key));

	if (id)
		cancel_tasks(peer, id, false);
	conclude(task, NULL, NULL, false);
}

static void accept_task(tr_peer *peer, struct task *task)
{
	const struct tr_protocol *protocol = peer->setup->protocol;
	const struct tr_message *message = task->message;

	if (message->kind == TR_MESSAGE_INVALID) {
		conclude(task, NULL, message->body, false);
	} else if (message->kind == TR_MESSAGE_RESPONSE) {
		deliver(task, NULL);
		take_response(peer, task);
	} else if (g_str_equal(message->method, protocol->cancel_method)) {
		take_cancel(peer, task);
	} else if (g_strcmp0(message->method, protocol->opening_method) == 0) {
		answer(task);
	} else {
		peer->waiting_bytes += task->bytes;
		g_queue_push_tail(&peer->waiting, task);
		return;
	}
	task_free(task);
}

static void accept_frame(tr_peer *peer, const struct tr_rpc_frame *frame)
{
	bool is_batch;
	g_autoptr(GPtrArray) messages = tr_messages_parse(frame, &is_batch);
	struct batch *batch = is_batch ? g_new0(struct batch, 1) : NULL;

	if (batch)
		*batch = (struct batch){ g_string_new(NULL), messages->len };
	tr_outbox_set_headers(peer->outbox, frame->has_header);
	for (size_t i = 0; i < messages->len; i++) {
		struct task *task = g_new0(struct task, 1);

		task->peer = peer;
		task->message = g_steal_pointer(&messages->pdata[i]);
		task->batch = batch;
		task->bytes = frame->size / messages->len;
		accept_task(peer, task);
	}
}

static void end_input(tr_peer *peer)
{
	TR_LOCKED(&peer->lock);

	peer->reading = false;
	peer->input_ended = true;
	tr_lock_wake(&peer->lock);
	if (peer->setup->input_ended)
		tr_cancel_set(peer->setup->input_ended);
}

static void read_input(tr_peer *peer)
{
	char block[READ_BYTES];
	ssize_t got = read(peer->in_fd, block, sizeof(block));
	bool ended = got <= 0;
	struct tr_rpc_frame frame;

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return;

	tr_framer_feed(peer->framer, block, MAX(got, 0));
	while ((frame = tr_framer_next(peer->framer)).kind) {
		accept_frame(peer, &frame);
		ended |= frame.kind == TR_FRAME_BROKEN;
	}
	if (ended)
		end_input(peer);
}

/* What a vanished client sent as a notification still runs: it never wanted a reply. */
static void drop(tr_peer *peer)
{
	tr_outbox_close(peer->outbox);
	end_input(peer);
	cancel_tasks(peer, NULL, false);
}

static int patience_left_ms(const tr_peer *peer, const struct tr_outbox_state *out)
{
	int64_t patience_ms = peer->shut_down ? SHUTDOWN_PATIENCE_MS : peer->setup->patience_ms;
	struct tr_wait wait = { .deadline_us = out->waiting_since_us + patience_ms * 1000 };

	return out->waiting_since_us ? tr_wait_timeout_ms(&wait, -1) : -1;
}

static void wait_and_transfer(tr_peer *peer, const struct tr_outbox_state *out, bool lingering)
{
	enum { IN, OUT, WAKE, SHUTDOWN, ALL_SAID };
	bool room = !out->full && peer->waiting.length < MAX_WAITING &&
		    peer->waiting_bytes < MAX_WAITING_BYTES;
	struct pollfd fds[] = {
		[IN] = { peer->reading && room ? peer->in_fd : -1, POLLIN, 0 },
		[OUT] = { out->closed ? -1 : peer->out_fd, out->waiting_since_us ? POLLOUT : 0, 0 },
		[WAKE] = { peer->wake_fd, POLLIN, 0 },
		[SHUTDOWN] = { peer->shut_down ? -1 : tr_cancel_get_fd(peer->setup->shutdown),
			       POLLIN, 0 },
		[ALL_SAID] = { lingering ? tr_cancel_get_fd(peer->setup->all_said) : -1, POLLIN,
			       0 },
	};
	int ready = poll(fds, G_N_ELEMENTS(fds), patience_left_ms(peer, out));
	bool hung_up = fds[OUT].revents & (POLLERR | POLLHUP | POLLNVAL);
	eventfd_t count;

	if (fds[WAKE].revents)
		eventfd_read(peer->wake_fd, &count);
	if (fds[IN].revents)
		read_input(peer);
	else if (hung_up || (!fds[OUT].revents && ready >= 0 && !patience_left_ms(peer, out)))
		drop(peer);
	if (fds[OUT].revents & POLLOUT)
		tr_outbox_flush(peer->outbox);
	if (fds[SHUTDOWN].revents) {
		peer->shut_down = true;
		end_input(peer);
		cancel_tasks(peer, NULL, true);
	}
}

void tr_peer_serve(tr_peer *peer)
{
	for (;;) {
		bool lingering = peer->setup->all_said && !tr_cancel_is_set(peer->setup->all_said);
		struct tr_outbox_state out;

		reap(peer);
		if (tr_outbox_get_state(peer->outbox).closed)
			drop(peer);
		start_waiting(peer);

		out = tr_outbox_get_state(peer->outbox);
		if (!peer->reading && !peer->running->len && !peer->waiting.length &&
		    !out.waiting_since_us && !lingering)
			return;
		wait_and_transfer(peer, &out, lingering);
	}
}

static struct tr_message *await_response(tr_peer *peer, const char *method, json_object *params,
					 const struct tr_wait *wait, GError **error)
{
	TR_LOCKED(&peer->lock);
	g_autofree char *id = g_strdup_printf("%u", ++peer->question_count);
	g_autofree char *text = tr_rpc_request_new(id, method, params);
	struct tr_message *response;

	g_hash_table_insert(peer->questions, id, NULL);
	send_text(peer, text);
	while (!(response = g_hash_table_lookup(peer->questions, id))) {
		if (peer->input_ended ? !tr_fail(error, TR_ERROR_CANCELLED, "the client has gone") :
					!tr_lock_wait(&peer->lock, wait, error))
			break;
	}
	g_hash_table_steal(peer->questions, id);
	return response;
}

json_object *tr_peer_ask(tr_peer *peer, const char *method, json_object *params,
			 const struct tr_wait *wait, GError **error)
{
	struct tr_message *response = await_response(peer, method, params, wait, error);
	json_object *result;

	if (!response)
		return NULL;

	result = json_object_get(tr_json_get(response->body, "result"));
	if (!result)
		tr_fail(error, TR_ERROR_FAILED, "the client did not answer %s: %.200s", method,
			tr_json_get_string(tr_json_get(response->body, "error"), "message",
					   "no result"));
	tr_message_free(response);
	return result;
}
