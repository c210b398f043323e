/* SPDX-License-Identifier: MIT */
/* The provider of labgrid:TAG=VALUE. Its lease is a tr_labgrid. */
#include "board/provider.h"

#include "base/suggest.h"
#include "base/text.h"
#include "board/labgrid/client.h"
#include "board/labgrid/parse.h"

#include <string.h>

#define PREFIX "labgrid:"
#define TAG_PATTERN "^[a-z][a-z0-9_]+=[[:graph:]]+\\z"
#define DEFAULT_PATIENCE_NS (1800 * G_GINT64_CONSTANT(1000000000))
#define LOOK_MS 1000
#define SWEEP_US (5 * G_TIME_SPAN_SECOND)
#define MAX_KEPT_BYTES 8192

struct booking {
	const char *name;
	GStrv tags;
	tr_labgrid *client;
	const struct tr_observer *observer;
	const struct tr_wait *wait;
};

static bool matches(const char *board_name)
{
	return g_str_has_prefix(board_name, PREFIX);
}

static GStrv parse_tags(const char *name, GError **error)
{
	g_auto(GStrv) tags = g_strsplit(name + strlen(PREFIX), ",", -1);
	bool ok = *tags;

	for (char **tag = tags; *tag; tag++)
		ok &= g_regex_match_simple(TAG_PATTERN, g_strstrip(*tag), G_REGEX_RAW, 0) &&
		      strchr(*tag, '=') == strrchr(*tag, '=');
	if (ok)
		return g_steal_pointer(&tags);

	tr_fail(error, TR_ERROR_USAGE, "'%.100s' is not labgrid:TAG=VALUE[,TAG=VALUE...]", name);
	tr_remedy(error, "write it like labgrid:board=imx8, or labgrid:name=PLACE for one place");
	return NULL;
}

static bool check(const char *board_name, GError **error)
{
	g_auto(GStrv) tags = parse_tags(board_name, error);

	return tags;
}

static bool has_state(const char *reservation, const char *wanted)
{
	g_autofree char *state = tr_labgrid_field_new(reservation, "state");

	return g_strcmp0(state, wanted) == 0;
}

/* The coordinator would let a misspelt tag wait for ever. */
static bool check_tags(const struct booking *booking, GError **error)
{
	g_autofree char *places = tr_labgrid_run(
		booking->client, (const char *[]){ "-v", "places", NULL }, booking->wait, error);
	g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *near = NULL;
	char **tag = booking->tags;

	if (!places)
		return false;
	if (tr_labgrid_has_place(places, (const char *const *)booking->tags, known))
		return true;

	while (*tag && tr_strings_contain(known, *tag))
		tag++;
	near = *tag ? tr_suggest_new(*tag, (const char *const *)known->pdata, known->len) : NULL;
	tr_fail(error, TR_ERROR_NOT_FOUND, "no labgrid place has %s%s",
		booking->name + strlen(PREFIX), near ? near : "");
	return tr_remedy(error, "'labgrid-client -v places' shows the places and their tags");
}

/* "wait" keeps the reservation alive, and prints it every second; `said` keeps the last of that. */
static bool await_turn(const struct booking *booking, const char *token, GString *said,
		       const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_link) link = tr_labgrid_link_new(booking->client, "wait");
	g_autoptr(tr_channel) channel = tr_link_spawn(link, token, wait, error);
	int64_t swept_us = g_get_monotonic_time();
	enum tr_read got = channel ? TR_READ_IDLE : TR_READ_ERROR;

	while (got == TR_READ_IDLE || got == TR_READ_DATA) {
		if (said->len > MAX_KEPT_BYTES)
			g_string_erase(said, 0, (gssize)(said->len - MAX_KEPT_BYTES));
		/* The run that we wait for may be killed meanwhile. */
		if (g_get_monotonic_time() - swept_us > SWEEP_US) {
			tr_labgrid_free_abandoned(booking->observer, wait);
			swept_us = g_get_monotonic_time();
		}
		got = tr_channel_read(channel, said, NULL, LOOK_MS, wait, error);
	}
	return got == TR_READ_END;
}

static bool queue(const struct booking *booking, const char *token, int64_t patience_ns,
		  GString *said, GError **error)
{
	struct tr_wait wait = tr_wait_within(booking->wait, patience_ns / 1000000);
	g_autoptr(GError) cause = NULL;

	if (!check_tags(booking, error))
		return false;

	tr_notify(booking->observer, TR_NOTICE_INFO, "waiting for a free place for %s",
		  booking->name);
	if (await_turn(booking, token, said, &wait, &cause))
		return true;
	if (!g_error_matches(cause, TR_ERROR, TR_ERROR_TIMEOUT)) {
		g_propagate_error(error, g_steal_pointer(&cause));
		return false;
	}
	tr_fail(error, TR_ERROR_BUSY, "no place for %s came free in time", booking->name);
	return tr_remedy(error,
			 "'labgrid-client who' shows who has them; or raise --reserve-timeout");
}

static char *reserve(const struct booking *booking, GError **error)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_auto(GStrv) args = NULL;

	g_strv_builder_add(builder, "reserve");
	g_strv_builder_addv(builder, (const char **)booking->tags);
	args = g_strv_builder_end(builder);
	return tr_labgrid_run(booking->client, (const char *const *)args, booking->wait, error);
}

/* The name of a place that is now locked for us. */
static char *take_place(const struct booking *booking, int64_t patience_ns, GError **error)
{
	g_autofree char *reservation = reserve(booking, error);
	g_autoptr(GString) said = g_string_new(reservation);
	g_autofree char *token = tr_labgrid_field_new(said->str, "token");
	g_autofree char *place = NULL, *option = NULL, *acquired = NULL;

	if (!reservation || (token && has_state(said->str, "waiting") &&
			     !queue(booking, token, patience_ns, said, error)))
		return NULL;

	/* "wait" also succeeds for a reservation that has expired. */
	place = tr_labgrid_field_new(said->str, "main");
	if (!token || !place || !has_state(said->str, "allocated")) {
		tr_fail(error, TR_ERROR_UNREACHABLE,
			"the reservation for %s ended without a place: it was cancelled, or the coordinator went away",
			booking->name);
		return NULL;
	}

	option = g_strconcat("--place=+", token, NULL);
	acquired = tr_labgrid_run(booking->client, (const char *[]){ option, "acquire", NULL },
				  booking->wait, error);
	if (!acquired)
		return NULL;
	tr_labgrid_note_held(booking->client, token, place);
	return g_steal_pointer(&place);
}

/* "env" would be easier to read than "show", but it leaves the proxy out. */
static bool find_target(const struct booking *booking, const char *place, struct tr_target *target,
			GError **error)
{
	g_autofree char *option = g_strconcat("--place=", place, NULL);
	g_autofree char *show = tr_labgrid_run(
		booking->client, (const char *[]){ option, "show", NULL }, booking->wait, error);

	if (!show)
		return false;
	if (!tr_labgrid_find_target(show, target)) {
		tr_fail(error, TR_ERROR_REFUSED,
			"the labgrid place %s has no usable NetworkService", place);
		return tr_remedy(error,
				 "export one with the board's SSH address, port and account");
	}
	return true;
}

static bool acquire(const char *board_name, const struct tr_board_options *options,
		    struct tr_target *target, void **lease, const struct tr_observer *observer,
		    const struct tr_wait *wait, GError **error)
{
	g_auto(GStrv) tags = parse_tags(board_name, error);
	g_autoptr(tr_labgrid) client = tags ? tr_labgrid_new(error) : NULL;
	const struct booking booking = { board_name, tags, client, observer, wait };
	g_autofree char *place = NULL;

	if (!client)
		return false;

	tr_labgrid_free_abandoned(observer, wait);
	place = take_place(&booking, options->reserve_timeout_ns ?: DEFAULT_PATIENCE_NS, error);
	if (!place || !find_target(&booking, place, target, error))
		return false;

	tr_notify(observer, TR_NOTICE_INFO, "locked the labgrid place %s", place);
	*lease = g_steal_pointer(&client);
	return true;
}

static void release(void *lease)
{
	tr_labgrid_free(lease);
}

const struct tr_provider tr_provider_labgrid = {
	.name = "labgrid",
	.pooled = true,
	.matches = matches,
	.check = check,
	.acquire = acquire,
	.release = release,
};
