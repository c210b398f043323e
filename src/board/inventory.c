#include "board/inventory.h"

#include "base/json-file.h"
#include "base/secrets.h"
#include "base/staged.h"
#include "base/suggest.h"
#include "base/text.h"
#include "board/provider.h"
#include "link/ssh/address.h"

#include <string.h>
#include <sys/stat.h>

#define SCHEMA "inventory/1"
#define MAX_NAME_BYTES 64

const struct tr_param tr_inventory_params[] = {
	{ "name", TR_TYPE_STRING, TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL, "what to call the board",
	  .metavar = "NAME" },
	{ "address", TR_TYPE_STRING, TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_OWNER,
	  "[user@]host[:port], an ssh_config alias, or a built-in name such as adb:SERIAL",
	  .metavar = "ADDRESS" },
	{ "tags", TR_TYPE_STRING, TR_PARAM_LIST | TR_PARAM_COMMAS,
	  "words by which lab plans choose boards", .metavar = "TAG" },
	{ "description", TR_TYPE_STRING, 0, "a note for people", .metavar = "TEXT" },
	TR_PARAMS_INCLUDE(tr_board_params),
	{ 0 },
};

static const struct tr_param file_params[] = {
	{ "schema", TR_TYPE_STRING, .help = "tracerec." SCHEMA },
	{ "boards", TR_TYPE_OBJECT, TR_PARAM_LIST, "the boards", .members = tr_inventory_params },
	{ 0 },
};

char *tr_inventory_path_new(void)
{
	const char *chosen = g_getenv("TRACEREC_INVENTORY");

	return chosen && *chosen ? g_canonicalize_filename(chosen, NULL) :
				   tr_home_path_new(TR_HOME_CONFIG, "boards.json");
}

static const char *name_of(json_object *entry)
{
	return tr_json_get_string(entry, "name", "");
}

json_object *tr_inventory_find(json_object *entries, const char *name)
{
	for (size_t i = 0; i < tr_json_length(entries); i++) {
		if (g_ascii_strcasecmp(name_of(tr_json_at(entries, i)), name) == 0)
			return tr_json_at(entries, i);
	}
	return NULL;
}

static bool check_name(const char *name, GError **error)
{
	static const char allowed[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-";
	g_autofree char *shown = tr_text_printable_new(name);

	if (!g_ascii_isalnum(*name) || name[strspn(name, allowed)] ||
	    strlen(name) > MAX_NAME_BYTES) {
		tr_fail(error, TR_ERROR_USAGE, "'%.80s' cannot be a board's name", shown);
		return tr_remedy(
			error,
			"use up to %d letters, digits, dots, dashes and underscores, starting with a letter or digit",
			MAX_NAME_BYTES);
	}
	if (tr_provider_find(name))
		return tr_fail(error, TR_ERROR_USAGE, "%s is the name of a built-in board", name);
	return true;
}

static bool check_address(const char *text, GError **error)
{
	g_auto(tr_address) address = { 0 };

	return tr_address_parse(text, &address, error);
}

/* The text is not repeated, nor stored: it is most likely the password itself. */
static bool check_variable(const char *name, GError **error)
{
	if (*name && !g_ascii_isdigit(*name) &&
	    !name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_")])
		return true;
	tr_fail(error, TR_ERROR_USAGE, "this is not the name of an environment variable");
	return tr_remedy(error, "put the password in a variable, and give its name without a $");
}

static bool check_entry(json_object *entry, GError **error)
{
	const char *address = tr_json_get_string(entry, "address", "");
	const char *user = tr_json_get_string(entry, "user", NULL);
	const char *variable = tr_json_get_string(entry, "password_env", NULL);
	g_auto(GStrv) jumps = g_strsplit(tr_json_get_string(entry, "jump", ""), ",", -1);
	const char *wrong = NULL;

	if (!check_name(name_of(entry), error))
		wrong = "name";
	else if (!tr_provider_find(address) && !check_address(address, error))
		wrong = "address";
	else if (user && !tr_address_check_user(user, error))
		wrong = "user";
	else if (variable && !check_variable(variable, error))
		wrong = "password_env";
	for (char **jump = jumps; *jump && !wrong; jump++) {
		if (!check_address(*jump, error))
			wrong = "jump";
	}
	if (wrong)
		g_prefix_error(error, "%s%s: ", tr_json_where(entry, wrong), wrong);
	return !wrong;
}

/* dir is NULL for the working folder. */
static void resolve_paths(json_object *entry, const char *dir)
{
	static const char *const keys[] = { "key", "ssh_config" };

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		const char *path = tr_json_get_string(entry, keys[i], "none");
		g_autofree char *full = NULL;

		if (g_str_equal(path, "none") || g_str_has_prefix(path, "~/"))
			continue;
		full = g_canonicalize_filename(path, dir);
		tr_json_set_string(entry, keys[i], full);
	}
}

static bool check_entries(json_object *entries, GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (size_t i = 0; i < tr_json_length(entries); i++) {
		json_object *entry = tr_json_at(entries, i);

		if (!check_entry(entry, error))
			return false;
		if (!g_hash_table_add(seen, g_ascii_strdown(name_of(entry), -1)))
			return tr_fail(error, TR_ERROR_USAGE, "%sthe board %s is listed twice",
				       tr_json_where(entry, "name"), name_of(entry));
	}
	return true;
}

/* The entries as the file has them. */
static json_object *load(const char *path, GError **error)
{
	g_autoptr(json_object) document = NULL;
	g_autoptr(json_object) checked = NULL;
	json_object *entries;

	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return json_object_new_array();

	document = tr_json_file_read(path, error);
	if (!document || !tr_json_check_schema(document, SCHEMA, error))
		return NULL;
	checked = tr_params_check(file_params, document, error);
	entries = tr_json_get(checked, "boards");
	for (size_t i = 0; i < tr_json_length(entries); i++)
		tr_secrets_withhold(
			tr_json_get_string(tr_json_at(entries, i), "password_env", NULL));
	if (!checked || !check_entries(entries, error))
		return NULL;
	return entries ? json_object_get(entries) : json_object_new_array();
}

json_object *tr_inventory_read(GError **error)
{
	g_autofree char *path = tr_inventory_path_new();
	g_autofree char *dir = g_path_get_dirname(path);
	json_object *entries = load(path, error);

	for (size_t i = 0; i < tr_json_length(entries); i++)
		resolve_paths(tr_json_at(entries, i), dir);
	return entries;
}

void tr_inventory_withhold_passwords(void)
{
	json_object_put(tr_inventory_read(NULL));
}

bool tr_inventory_has_tags(json_object *entry, const char *const *tags)
{
	g_auto(GStrv) own = tr_json_get_strv_new(entry, "tags");

	for (; tags && *tags; tags++) {
		char **tag = own;

		while (*tag && g_ascii_strcasecmp(*tag, *tags) != 0)
			tag++;
		if (!*tag)
			return false;
	}
	return true;
}

static GPtrArray *names_new(json_object *entries)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < tr_json_length(entries); i++)
		g_ptr_array_add(names, g_strdup(name_of(tr_json_at(entries, i))));
	return names;
}

GPtrArray *tr_board_names_new(void)
{
	g_autoptr(json_object) entries = tr_inventory_read(NULL);
	g_autoptr(GPtrArray) built_in = tr_boards_built_in();
	GPtrArray *names = names_new(entries);

	for (size_t i = 0; i < built_in->len; i++)
		g_ptr_array_add(names,
				g_strdup(((const struct tr_built_in *)built_in->pdata[i])->name));
	return names;
}

bool tr_board_is_listed(const char *name)
{
	const struct tr_provider *provider = tr_provider_find(name);
	g_autoptr(json_object) entries = provider ? NULL : tr_inventory_read(NULL);

	return provider ? provider->boards != NULL : !!tr_inventory_find(entries, name);
}

bool tr_board_is_same(const char *a, const char *b)
{
	return g_str_equal(a, b) || (g_ascii_strcasecmp(a, b) == 0 && !tr_provider_find(a) &&
				     !tr_provider_find(b) && tr_board_is_listed(a));
}

/* Writing drops comments, so a file that is more than plain JSON is first copied aside. */
static bool keep_original(const char *path, const struct tr_observer *observer, GError **error)
{
	g_autoptr(GBytes) bytes = tr_file_read(path, TR_JSON_MAX_BYTES, NULL);
	g_autofree char *copy = g_strconcat(path, ".bak", NULL);
	g_autoptr(json_object) plain = NULL;
	g_autofree char *terminated = NULL;
	json_tokener *tokener;
	const char *text;
	size_t size;

	if (!bytes)
		return true;

	text = g_bytes_get_data(bytes, &size);
	tokener = json_tokener_new();
	terminated = g_strndup(size ? text : "", size);
	plain = tr_json_parse_strict(tokener, &terminated);
	json_tokener_free(tokener);
	if (plain)
		return true;

	tr_notify(observer, TR_NOTICE_WARNING,
		  "%s is rewritten as plain JSON, without comments; the old file is %s", path,
		  copy);
	return tr_file_write(copy, text, size, 0600, error);
}

/* The owner may have made the file private, or writable for a team. */
static bool write_keeping_mode(const char *path, json_object *document, GError **error)
{
	struct stat status;
	bool existed = stat(path, &status) == 0 && S_ISREG(status.st_mode);
	int mode = existed ? (int)(status.st_mode & 0777) : 0644;

	if (!tr_json_file_write(path, document, mode, error))
		return false;
	/* The umask has applied to the new file. */
	return !existed || chmod(path, mode) == 0 ||
	       tr_fail_errno(error, TR_ERROR_IO, "cannot restore the permissions of %s", path);
}

/* Stores entries with old (or nothing) replaced by new (or nothing). */
static bool save(const char *path, json_object *entries, json_object *old, json_object *new,
		 const struct tr_observer *observer, GError **error)
{
	g_autoptr(json_object) document = tr_json_document_new(SCHEMA);
	json_object *boards = tr_json_set_array(document, "boards");

	for (size_t i = 0; i < tr_json_length(entries); i++) {
		json_object *entry = tr_json_at(entries, i) == old ? new : tr_json_at(entries, i);

		if (entry)
			tr_json_push(boards, json_object_get(entry));
	}
	if (!old)
		tr_json_push(boards, json_object_get(new));
	return keep_original(path, observer, error) && write_keeping_mode(path, document, error);
}

static int lock(const char *path, const struct tr_wait *wait, GError **error)
{
	g_autofree char *dir = g_path_get_dirname(path);
	g_autofree char *lock_path = g_strconcat(path, ".lock", NULL);

	return tr_make_dirs(dir, 0700, error) ? tr_file_lock(lock_path, wait, error) : -1;
}

json_object *tr_inventory_add(json_object *entry, bool replace, const struct tr_observer *observer,
			      const struct tr_wait *wait, GError **error)
{
	g_autofree char *path = tr_inventory_path_new();
	g_auto(tr_fd) held = check_entry(entry, error) ? lock(path, wait, error) : -1;
	g_autoptr(json_object) entries = held < 0 ? NULL : load(path, error);
	g_autoptr(json_object) new = tr_json_copy(entry);
	json_object *old = tr_inventory_find(entries, name_of(entry));

	if (!entries)
		return NULL;
	if (old && !replace) {
		tr_fail(error, TR_ERROR_USAGE, "%s is already in %s", name_of(old), path);
		tr_remedy(error, "pass --replace, or choose another name");
		return NULL;
	}

	resolve_paths(new, NULL);
	return save(path, entries, old, new, observer, error) ? g_steal_pointer(&new) : NULL;
}

json_object *tr_inventory_remove(const char *name, const struct tr_observer *observer,
				 const struct tr_wait *wait, GError **error)
{
	g_autofree char *path = tr_inventory_path_new();
	g_auto(tr_fd) held = lock(path, wait, error);
	g_autoptr(json_object) entries = held < 0 ? NULL : load(path, error);
	json_object *old = tr_inventory_find(entries, name);

	if (entries && !old) {
		g_autoptr(GPtrArray) names = names_new(entries);
		g_autofree char *near =
			tr_suggest_new(name, (const char *const *)names->pdata, names->len);

		tr_fail(error, TR_ERROR_NOT_FOUND, "there is no board '%.80s' in %s%s", name, path,
			near);
	}
	return old && save(path, entries, old, NULL, observer, error) ? json_object_get(old) : NULL;
}
