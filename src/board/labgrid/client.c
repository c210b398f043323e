/* SPDX-License-Identifier: MIT */
#include "board/labgrid/client.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/json-file.h"
#include "board/labgrid/parse.h"

#include <string.h>

#define PROGRAM "labgrid-client"
#define CALL_MS 60000
#define ID_DIGITS 12
#define MARK ".tracerec-"

struct tr_labgrid {
	char *path;
	int lock;
	char *host, *user;
	char *token, *place; /* both, or neither */
	bool heard;	     /* the coordinator may have had a request of ours */
};

static const char *setting(const char *variable, const char *fallback)
{
	const char *value = g_getenv(variable);

	return value && *value ? value : fallback;
}

static const char *coordinator(void)
{
	return setting("LG_COORDINATOR", "127.0.0.1:20408");
}

static GStrv argv_new(const tr_labgrid *client, const char *const *args)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *host = g_strconcat("LG_HOSTNAME=", client->host, NULL);
	g_autofree char *user = g_strconcat("LG_USERNAME=", client->user, NULL);

	/* A shell that works on another place has these set, and they would win over arguments. */
	g_strv_builder_add_many(builder, "env", "-uLG_ENV", "-uLG_PLACE", "-uLG_TOKEN",
				"-uLG_STATE", "-uLG_INITIAL_STATE", "PYTHONUNBUFFERED=1", host,
				user, PROGRAM, "-x", coordinator(), NULL);
	g_strv_builder_addv(builder, (const char **)args);
	return g_strv_builder_end(builder);
}

char *tr_labgrid_run(tr_labgrid *client, const char *const *args, const struct tr_wait *wait,
		     GError **error)
{
	struct tr_wait bounded = tr_wait_within(wait, CALL_MS);
	g_auto(GStrv) argv = argv_new(client, args);
	g_auto(tr_output) output = { 0 };
	g_autofree char *what =
		g_strdup_printf(PROGRAM ", with the coordinator %s,", coordinator());
	bool ended = tr_process_run((const char *const *)argv, &output, &bounded, NULL);
	bool unheard = ended && strstr(output.err->str, "Could not connect to coordinator");

	client->heard |= !unheard;
	if (!ended) {
		if (tr_wait_check(wait, error))
			tr_fail(error, TR_ERROR_UNREACHABLE, "%s gave no answer", what);
		return NULL;
	}
	if (tr_output_check(&output, TR_ERROR_UNREACHABLE, what, error))
		return g_strdup(output.out->str);

	if (unheard)
		tr_remedy(error, "set LG_COORDINATOR to the HOST:PORT of a running coordinator");
	return NULL;
}

tr_link *tr_labgrid_link_new(const tr_labgrid *client, const char *verb)
{
	g_auto(GStrv) argv = argv_new(client, (const char *[]){ verb, NULL });

	return tr_link_new_helper((const char *const *)argv);
}

static bool cancel(tr_labgrid *client, const char *token, const struct tr_wait *wait,
		   GError **error)
{
	g_autofree char *said = tr_labgrid_run(
		client, (const char *[]){ "cancel-reservation", token, NULL }, wait, error);

	return said;
}

/* Unlike "release", this never takes a place from someone who has been given it meanwhile. */
static bool unlock(tr_labgrid *client, const char *place, const struct tr_wait *wait,
		   GError **error)
{
	g_autofree char *owner = g_strconcat(client->host, "/", client->user, NULL);
	g_autofree char *option = g_strconcat("--place=", place, NULL);
	g_autofree char *said = tr_labgrid_run(
		client, (const char *[]){ option, "release-from", owner, NULL }, wait, error);

	return said;
}

/*
 * The reservation goes first. A killed run's "acquire" may still be under way, and fails without
 * it; and the coordinator then hands the place on as soon as it is unlocked.
 */
static bool give_back_all(tr_labgrid *client, const struct tr_wait *wait, GError **error)
{
	g_autofree char *reservations =
		tr_labgrid_run(client, (const char *[]){ "reservations", NULL }, wait, error);
	g_autofree char *token = NULL, *who = NULL, *place = NULL;

	if (!reservations)
		return false;
	token = tr_labgrid_find_token_new(reservations, client->user);
	if (token && !cancel(client, token, wait, error))
		return false;

	who = tr_labgrid_run(client, (const char *[]){ "who", NULL }, wait, error);
	place = who ? tr_labgrid_find_place_new(who, client->user) : NULL;
	return who && (!place || unlock(client, place, wait, error));
}

static char *lock_path_new(const tr_labgrid *client)
{
	return g_strconcat(client->path, ".lock", NULL);
}

static void forget(const tr_labgrid *client)
{
	g_autofree char *lock = lock_path_new(client);

	unlink(client->path);
	unlink(lock);
}

static void client_free(tr_labgrid *client)
{
	if (client->lock >= 0)
		close(client->lock);
	g_free(client->path);
	g_free(client->host);
	g_free(client->user);
	g_free(client->token);
	g_free(client->place);
	g_free(client);
}

static tr_labgrid *client_lock(const char *name, GError **error)
{
	g_autofree char *dir = tr_home_path_new(TR_HOME_STATE, "labgrid"), *lock = NULL;
	struct tr_wait now = tr_wait_within(NULL, 0);
	tr_labgrid *client = g_new0(tr_labgrid, 1);

	client->path = g_build_filename(dir, name, NULL);
	lock = lock_path_new(client);
	client->lock = tr_make_dirs(dir, 0700, error) ? tr_file_lock(lock, &now, error) : -1;
	if (client->lock >= 0)
		return client;
	client_free(client);
	return NULL;
}

/* labgrid joins the two names with a slash, and prints them between spaces. */
static char *name_new(const char *name, const char *mark, const char *id)
{
	return g_strcanon(g_strconcat(name, mark, id, NULL),
			  G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-@", '_');
}

tr_labgrid *tr_labgrid_new(GError **error)
{
	g_autofree char *program = g_find_program_in_path(PROGRAM);
	g_autofree char *id = tr_random_hex_new(ID_DIGITS), *name = g_strconcat(id, ".json", NULL);
	g_autoptr(json_object) lease = tr_json_document_new("labgrid-lease/1");
	tr_labgrid *client;

	if (!program) {
		tr_fail(error, TR_ERROR_NOT_FOUND, "there is no " PROGRAM " in PATH");
		tr_remedy(error, "install labgrid, version 25 or later");
		return NULL;
	}
	client = client_lock(name, error);
	if (!client)
		return NULL;

	client->host = name_new(setting("LG_HOSTNAME", g_get_host_name()), NULL, NULL);
	client->user = name_new(setting("LG_USERNAME", g_get_user_name()), MARK, id);
	tr_json_set_string(lease, "coordinator", coordinator());
	tr_json_set_string(lease, "proxy", setting("LG_PROXY", ""));
	tr_json_set_string(lease, "host", client->host);
	tr_json_set_string(lease, "user", client->user);
	if (tr_json_file_write(client->path, lease, 0600, error))
		return client;

	forget(client);
	client_free(client);
	return NULL;
}

void tr_labgrid_note_held(tr_labgrid *client, const char *token, const char *place)
{
	client->token = g_strdup(token);
	client->place = g_strdup(place);
}

void tr_labgrid_free(tr_labgrid *client)
{
	struct tr_wait wait = tr_wait_within(NULL, 2LL * CALL_MS);
	g_autoptr(GError) error = NULL;

	if (!client)
		return;

	if (!client->heard ||
	    (client->place && cancel(client, client->token, &wait, NULL) &&
	     unlock(client, client->place, &wait, NULL)) ||
	    give_back_all(client, &wait, &error))
		forget(client);
	else if (client->place)
		/* A provider's release has nobody to return an error to. */
		g_warning("the labgrid place %s may stay locked until the next run: %s",
			  client->place, error->message);
	client_free(client);
}

static void free_if_abandoned(const char *name, const struct tr_observer *observer,
			      const struct tr_wait *wait)
{
	tr_labgrid *client = client_lock(name, NULL);
	g_autoptr(json_object) lease = client ? tr_json_file_read(client->path, NULL) : NULL;

	if (!client)
		return;

	client->host = g_strdup(tr_json_get_string(lease, "host", ""));
	client->user = g_strdup(tr_json_get_string(lease, "user", ""));
	if (!g_file_test(client->path, G_FILE_TEST_EXISTS)) {
		forget(client); /* its run has just ended, and we made the lock file anew */
	} else if (strstr(client->user, MARK) &&
		   g_str_equal(tr_json_get_string(lease, "coordinator", ""), coordinator()) &&
		   g_str_equal(tr_json_get_string(lease, "proxy", ""), setting("LG_PROXY", "")) &&
		   give_back_all(client, wait, NULL)) {
		tr_notify(observer, TR_NOTICE_INFO,
			  "freed what an earlier run (%s) held in labgrid", client->user);
		forget(client);
	}
	client_free(client);
}

void tr_labgrid_free_abandoned(const struct tr_observer *observer, const struct tr_wait *wait)
{
	g_autofree char *dir = tr_home_path_new(TR_HOME_STATE, "labgrid");
	g_autoptr(GPtrArray) names = tr_dir_list(dir, NULL);

	for (unsigned int i = 0; names && i < names->len && tr_wait_check(wait, NULL); i++)
		if (g_str_has_suffix(names->pdata[i], ".json"))
			free_if_abandoned(names->pdata[i], observer, wait);
}
