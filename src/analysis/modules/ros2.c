/* SPDX-License-Identifier: MIT */
/*
 * The callbacks of ROS 2 nodes, as sections. A start and an end give only the callback's address;
 * its function is named once, as the node is set up.
 */
#include "analysis/modules/sections.h"

#include <inttypes.h>

#define MAX_CALLBACKS 65536
#define MAX_SYMBOL_BYTES 1000

enum { CALLBACK, SYMBOL };

struct callback {
	uint64_t address;
	int32_t pid;
	const char *symbol, *name;
};

struct callbacks {
	GHashTable *known;     /* a set of struct callback */
	GHashTable *namesakes; /* by "pid symbol": how many callbacks have it */
};

static unsigned int hash_callback(const void *data)
{
	const struct callback *callback = data;

	return g_int64_hash(&callback->address) + (unsigned int)callback->pid;
}

static int same_callback(const void *left, const void *right)
{
	const struct callback *a = left, *b = right;

	return a->address == b->address && a->pid == b->pid;
}

static void start(struct tr_pass *pass)
{
	struct callbacks *callbacks = pass->state;

	callbacks->known = g_hash_table_new_full(hash_callback, same_callback, g_free, NULL);
	callbacks->namesakes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void clear(struct tr_pass *pass)
{
	struct callbacks *callbacks = pass->state;

	g_hash_table_unref(callbacks->known);
	g_hash_table_unref(callbacks->namesakes);
}

static struct callback identify(const struct tr_pass *pass, const struct tr_field *args)
{
	int32_t pid = pass->thread ? pass->thread->pid : TR_NO_TID;

	return (struct callback){ .address = args[CALLBACK].u,
				  .pid = pass->event->pid > 0 ? pass->event->pid : pid };
}

/* Methods of one class that are bound with std::bind can have one symbol, so they are numbered. */
static const char *make_name(struct tr_pass *pass, const struct callback *callback)
{
	GHashTable *namesakes = ((struct callbacks *)pass->state)->namesakes;
	char *key = g_strdup_printf("%d %p", callback->pid, (const void *)callback->symbol);
	unsigned int number = GPOINTER_TO_UINT(g_hash_table_lookup(namesakes, key)) + 1;
	g_autofree char *numbered = NULL;

	g_hash_table_insert(namesakes, key, GUINT_TO_POINTER(number));
	if (number == 1)
		return callback->symbol;
	numbered = g_strdup_printf("%s #%u", callback->symbol, number);
	return tr_pass_intern(pass, &tr_track_type_section, tr_str_of(numbered));
}

static void on_register(struct tr_pass *pass, const struct tr_field *args)
{
	struct callbacks *callbacks = pass->state;
	struct callback callback = identify(pass, args);
	const struct callback *before = g_hash_table_lookup(callbacks->known, &callback);

	if (args[SYMBOL].type != TR_FIELD_STRING || !*args[SYMBOL].s ||
	    MAX(g_hash_table_size(callbacks->known), g_hash_table_size(callbacks->namesakes)) >=
		    MAX_CALLBACKS)
		return;

	callback.symbol = tr_pass_intern(pass, &tr_track_type_section,
					 (struct tr_str){ args[SYMBOL].s, MAX_SYMBOL_BYTES });
	if (before && before->symbol == callback.symbol)
		return;
	callback.name = make_name(pass, &callback);
	g_hash_table_add(callbacks->known, g_memdup2(&callback, sizeof(callback)));
}

static const char *get_name(struct tr_pass *pass, const struct tr_field *args)
{
	struct callback wanted = identify(pass, args);
	const struct callback *known =
		g_hash_table_lookup(((struct callbacks *)pass->state)->known, &wanted);
	char name[32];

	if (known)
		return known->name;

	tr_pass_note(
		pass,
		"Some ROS 2 callbacks have only an address. For their names, start recording before the nodes start.");
	g_snprintf(name, sizeof(name), "callback 0x%" PRIx64, wanted.address);
	return tr_pass_intern(pass, &tr_track_type_section, tr_str_of(name));
}

static void on_start(struct tr_pass *pass, const struct tr_field *args)
{
	if (pass->thread)
		tr_slice_begin(pass, &tr_track_type_section, args[CALLBACK].u,
			       (struct tr_span){ .name = get_name(pass, args) });
	else
		tr_pass_note(
			pass,
			"Some ROS 2 callbacks are not measured, because their events name no thread. Record them with LTTng's vtid and vpid contexts.");
}

static void on_end(struct tr_pass *pass, const struct tr_field *args)
{
	tr_slice_end(pass,
		     tr_slice_find(pass, &tr_track_type_section, pass->thread, args[CALLBACK].u));
}

const struct tr_module tr_module_ros2 = {
	.wants =
		(const struct tr_want[]){
			{ "ros2:rclcpp_callback_register",
			  { "callback", "symbol" },
			  .handle = on_register },
			{ "ros2:callback_start", { "callback" }, .handle = on_start },
			{ "ros2:callback_end", { "callback" }, .handle = on_end },
			{ 0 },
		},
	.state_size = sizeof(struct callbacks),
	.start = start,
	.clear = clear,
};
