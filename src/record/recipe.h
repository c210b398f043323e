/* Recipes: named requests, shipped in the program or kept in the user's configuration. */
#pragma once

#include "base/params.h"

/* The keys of a recipe file. */
extern const struct tr_param tr_recipe_file_params[];

/* Whether a recipe is given as a path, rather than by name. */
bool tr_recipe_is_path(const char *recipe);

/* The checked content. The user's recipe of a name wins over a shipped one. */
json_object *tr_recipe_load(const char *recipe, GError **error) TR_MUST_CHECK;

/* As schemas/recipes.schema.json. A recipe that does not load is listed with its error. */
json_object *tr_recipe_list(void);
