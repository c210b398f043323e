#include "rpc/message.h"

#include "base/json-file.h"
#include "base/units.h"

#include <math.h>
#include <string.h>

#define MAX_ID_BYTES 1024

/* Clients rely on these numbers. -32800 is what the Language Server Protocol uses. */
static const int codes[] = {
	[TR_ERROR_FAILED] = 100,
	[TR_ERROR_IO] = 101,
	[TR_ERROR_USAGE] = TR_RPC_INVALID_PARAMS,
	[TR_ERROR_REFUSED] = 201,
	[TR_ERROR_NOT_FOUND] = 202,
	[TR_ERROR_FORBIDDEN] = 203,
	[TR_ERROR_UNREACHABLE] = 300,
	[TR_ERROR_UNTRUSTED] = 301,
	[TR_ERROR_LOGIN] = 302,
	[TR_ERROR_BUSY] = 303,
	[TR_ERROR_LINK] = 400,
	[TR_ERROR_RECORD] = 401,
	[TR_ERROR_TIMEOUT] = 402,
	[TR_ERROR_CHECKSUM] = 403,
	[TR_ERROR_TRUNCATED] = 404,
	[TR_ERROR_DAMAGED] = 405,
	[TR_ERROR_UNSUPPORTED] = 406,
	[TR_ERROR_GATE] = 500,
	[TR_ERROR_CANCELLED] = -32800,
};

json_object *tr_rpc_codes_new(void)
{
	json_object *numbers = json_object_new_object();

	for (size_t i = 0; i < G_N_ELEMENTS(codes); i++) {
		const GError error = { .domain = TR_ERROR, .code = (int)i };

		tr_json_set_int(numbers, tr_error_get_name(&error), codes[i]);
	}
	return numbers;
}

static json_object *fault_coded_new(int code, const GError *error)
{
	json_object *data = tr_json_error_new(error);
	json_object *fault = json_object_new_object();

	tr_json_set_int(fault, "code", code);
	tr_json_set_string(fault, "message", tr_json_get_string(data, "message", ""));
	tr_json_set(fault, "data", data);
	return fault;
}

json_object *tr_rpc_fault_new(const GError *error)
{
	bool ours = error->domain == TR_ERROR && (size_t)error->code < G_N_ELEMENTS(codes);

	return fault_coded_new(codes[ours ? error->code : TR_ERROR_FAILED], error);
}

json_object *tr_rpc_fault_printf(int code, const char *format, ...)
{
	g_autoptr(GError) error = NULL;
	va_list args;

	va_start(args, format);
	error = g_error_new_valist(TR_ERROR, TR_ERROR_USAGE, format, args);
	va_end(args);
	return fault_coded_new(code, error);
}

void tr_message_free(struct tr_message *message)
{
	if (!message)
		return;

	json_object_put(message->body);
	g_free(message->id);
	g_free(message);
}

static struct tr_message *invalid_new(const char *id, json_object *fault)
{
	struct tr_message *message = g_new0(struct tr_message, 1);

	message->kind = TR_MESSAGE_INVALID;
	message->id = g_strdup(id ? id : "null");
	message->body = fault;
	return message;
}

char *tr_rpc_id_new(json_object *value)
{
	g_autoptr(json_object) number = NULL;

	switch (json_object_get_type(value)) {
	case json_type_double:
		/* json-c would repeat the client's spelling, which it checks loosely. */
		number = json_object_new_double(json_object_get_double(value));
		return isfinite(json_object_get_double(value)) ?
			       g_strdup(tr_json_get_text(number, false)) :
			       NULL;
	case json_type_string:
	case json_type_int:
	case json_type_null:
		return json_object_get_string_len(value) <= MAX_ID_BYTES ?
			       g_strdup(tr_json_get_text(value, false)) :
			       NULL;
	default:
		return NULL;
	}
}

static bool has(json_object *object, const char *key)
{
	return json_object_object_get_ex(object, key, NULL);
}

/* NULL unless the member is a string without a NUL. */
static const char *get_text(json_object *object, const char *key)
{
	const char *text = tr_json_get_string(object, key, NULL);

	return text && strlen(text) == (size_t)json_object_get_string_len(
					       tr_json_get(object, key)) ?
		       text :
		       NULL;
}

static bool is_response(json_object *body)
{
	return !has(body, "method") && has(body, "id") &&
	       (has(body, "result") || has(body, "error"));
}

static const char *find_flaw(json_object *body, const char *id)
{
	json_type params = json_object_get_type(tr_json_get(body, "params"));

	if (!json_object_is_type(body, json_type_object))
		return "a request must be an object";
	if (!id)
		return "\"id\" must be a number, or a string of at most 1024 bytes";
	if (g_strcmp0(get_text(body, "jsonrpc"), "2.0") != 0)
		return "\"jsonrpc\" must be \"2.0\"";
	if (!get_text(body, "method") && !is_response(body))
		return "\"method\" must be a string";
	if (params != json_type_null && params != json_type_object && params != json_type_array)
		return "\"params\" must be an object";
	return NULL;
}

static struct tr_message *message_new(json_object *body)
{
	g_autofree char *id = tr_rpc_id_new(tr_json_get(body, "id"));
	const char *flaw = find_flaw(body, id);
	struct tr_message *message;

	if (flaw)
		return invalid_new(id, tr_rpc_fault_printf(TR_RPC_INVALID_REQUEST, "%s", flaw));

	message = g_new0(struct tr_message, 1);
	message->kind = has(body, "id") ? TR_MESSAGE_REQUEST : TR_MESSAGE_NOTIFICATION;
	if (is_response(body))
		message->kind = TR_MESSAGE_RESPONSE;
	message->id = g_steal_pointer(&id);
	message->method = get_text(body, "method");
	message->body = json_object_get(body);
	return message;
}

/* Returns a fault, or NULL with *value set. */
static json_object *parse(const struct tr_rpc_frame *frame, json_object **value)
{
	g_autofree char *text = NULL;
	enum json_tokener_error status;
	json_tokener *tokener;
	size_t end;

	if (frame->kind == TR_FRAME_BROKEN)
		return tr_rpc_fault_printf(
			TR_RPC_PARSE_ERROR,
			"a header needs one Content-Length, a blank line and that many bytes");
	if (frame->kind == TR_FRAME_TOO_LARGE)
		return tr_rpc_fault_printf(TR_RPC_INVALID_REQUEST,
					   "the message is larger than the limit of %s",
					   tr_size_text(TR_RPC_MAX_MESSAGE_BYTES).s);
	if (!g_utf8_validate_len(frame->text, frame->size, NULL))
		return tr_rpc_fault_printf(TR_RPC_PARSE_ERROR, "the message is not UTF-8 text");

	text = g_strndup(frame->text, frame->size);
	tokener = json_tokener_new_ex(TR_RPC_MAX_DEPTH);
	*value = tr_json_parse_strict(tokener, &text);
	status = json_tokener_get_error(tokener);
	end = json_tokener_get_parse_end(tokener);
	json_tokener_free(tokener);

	if (status == json_tokener_error_depth)
		return tr_rpc_fault_printf(TR_RPC_PARSE_ERROR,
					   "the message is nested deeper than the limit of %d",
					   TR_RPC_MAX_DEPTH);
	if (status != json_tokener_success)
		return tr_rpc_fault_printf(TR_RPC_PARSE_ERROR, "invalid JSON at byte %zu: %s", end,
					   json_tokener_error_desc(status));
	return NULL;
}

GPtrArray *tr_messages_parse(const struct tr_rpc_frame *frame, bool *is_batch)
{
	GPtrArray *messages = g_ptr_array_new_with_free_func((GDestroyNotify)tr_message_free);
	g_autoptr(json_object) value = NULL;
	json_object *fault = parse(frame, &value);
	bool array = json_object_is_type(value, json_type_array);
	size_t count = tr_json_length(value);

	if (!fault && array && (!count || count > TR_RPC_MAX_BATCH))
		fault = tr_rpc_fault_printf(TR_RPC_INVALID_REQUEST,
					    "a batch must hold from 1 to %d requests",
					    TR_RPC_MAX_BATCH);

	*is_batch = array && !fault;
	if (!*is_batch)
		g_ptr_array_add(messages, fault ? invalid_new(NULL, fault) : message_new(value));
	for (size_t i = 0; *is_batch && i < count; i++)
		g_ptr_array_add(messages, message_new(tr_json_at(value, i)));
	return messages;
}

char *tr_rpc_reply_new(const char *id, json_object *result, json_object *fault)
{
	return g_strconcat("{\"jsonrpc\":\"2.0\",\"id\":", id,
			   fault ? ",\"error\":" : ",\"result\":",
			   tr_json_get_text(fault ? fault : result, false), "}", NULL);
}

char *tr_rpc_request_new(const char *id, const char *method, json_object *params)
{
	return g_strconcat("{\"jsonrpc\":\"2.0\",", id ? "\"id\":" : "", id ? id : "",
			   id ? "," : "", "\"method\":\"", method,
			   "\",\"params\":", tr_json_get_text(params, false), "}", NULL);
}
