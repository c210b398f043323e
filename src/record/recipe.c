#include "record/recipe.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/json-file.h"
#include "base/suggest.h"
#include "base/text.h"
#include "record/request.h"

#include <string.h>

#define SHIPPED "recipes/"

const struct tr_param tr_recipe_file_params[] = {
	{ .name = "schema", .help = "tracerec.recipe/1" },
	{ .name = "description", .help = "what the recipe is for" },
	TR_PARAMS_INCLUDE(tr_recipe_params),
	{ 0 },
};

static bool is_json_name(const char *name)
{
	size_t length = strlen(name);

	return length > 5 && g_ascii_strcasecmp(name + length - 5, ".json") == 0;
}

bool tr_recipe_is_path(const char *recipe)
{
	return strchr(recipe, '/') || is_json_name(recipe);
}

static void add_source(GTree *sources, const char *file, char *path)
{
	if (is_json_name(file) && !strchr(file, '/') && file[0] != '.')
		g_tree_insert(sources, g_ascii_strdown(file, (gssize)strlen(file) - 5), path);
	else
		g_free(path);
}

static int compare_names(const void *a, const void *b, void *unused)
{
	return strcmp(a, b);
}

/* From each name to its absolute path, or to its embedded one. */
static GTree *find_sources(void)
{
	GTree *sources = g_tree_new_full(compare_names, NULL, g_free, g_free);
	g_autofree char *home = tr_home_path_new(TR_HOME_CONFIG, "recipes");
	g_autofree char *dir = g_canonicalize_filename(home, NULL);
	g_autoptr(GPtrArray) files = tr_dir_list(dir, NULL);

	for (const struct tr_embedded *file = tr_embedded_files; file->path; file++) {
		if (g_str_has_prefix(file->path, SHIPPED))
			add_source(sources, file->path + strlen(SHIPPED), g_strdup(file->path));
	}
	for (size_t i = 0; files && i < files->len; i++)
		add_source(sources, files->pdata[i], g_build_filename(dir, files->pdata[i], NULL));
	return sources;
}

/* A path in a recipe is relative to the recipe, wherever tracerec is run from. */
static void anchor_paths(json_object *recipe, const char *path)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(tr_recipe_params);
	g_autofree char *dir = g_path_get_dirname(path);

	for (size_t i = 0; i < entries->len; i++) {
		const struct tr_param *param = entries->pdata[i];
		const char *value = tr_json_get_string(recipe, param->name, "/");
		g_autofree char *anchored = g_build_filename(dir, value, NULL);

		if (param->flags & TR_PARAM_READS && !g_path_is_absolute(value))
			tr_json_set_string(recipe, param->name, anchored);
	}
}

static json_object *load(const char *path, bool shipped, GError **error)
{
	g_autoptr(json_object) given =
		shipped ? tr_json_file_parse(path, tr_embedded_get(path), error) :
			  tr_json_file_read(path, error);
	g_autoptr(json_object) recipe = NULL;

	if (!given || !tr_json_check_schema(given, "recipe/1", error))
		return NULL;

	recipe = tr_params_check(tr_recipe_file_params, given, error);
	if (!recipe || !tr_json_check_schema(recipe, "recipe/1", error))
		return NULL;
	anchor_paths(recipe, path);
	return g_steal_pointer(&recipe);
}

json_object *tr_recipe_load(const char *recipe, GError **error)
{
	g_autoptr(GTree) sources = find_sources();
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autofree char *name = g_ascii_strdown(recipe, -1);
	const char *path = g_tree_lookup(sources, name);
	g_autofree char *near = NULL;

	if (tr_recipe_is_path(recipe))
		return load(recipe, false, error);
	if (path)
		return load(path, !g_path_is_absolute(path), error);

	for (GTreeNode *node = g_tree_node_first(sources); node; node = g_tree_node_next(node))
		g_ptr_array_add(names, g_tree_node_key(node));
	near = tr_suggest_new(name, (const char *const *)names->pdata, names->len);
	tr_fail(error, TR_ERROR_NOT_FOUND, "there is no recipe '%.80s'%s", recipe, near);
	tr_remedy(error, "'tracerec recipes' lists them");
	return NULL;
}

json_object *tr_recipe_list(void)
{
	g_autoptr(GTree) sources = find_sources();
	json_object *result = tr_json_document_new("recipes/1");
	json_object *rows = tr_json_set_array(result, "recipes");

	for (GTreeNode *node = g_tree_node_first(sources); node; node = g_tree_node_next(node)) {
		const char *path = g_tree_node_value(node);
		bool shipped = !g_path_is_absolute(path);
		g_autoptr(GError) error = NULL;
		json_object *recipe = load(path, shipped, &error);
		json_object *row = tr_json_push_object(rows);

		tr_json_set_string(row, "name", g_tree_node_key(node));
		tr_json_set_string(row, "description",
				   tr_json_get_string(recipe, "description", ""));
		tr_json_set_string(row, "path", shipped ? NULL : path);
		tr_json_set(row, "recipe", recipe);
		if (error)
			tr_json_set_string(row, "error", error->message);
	}
	return result;
}
