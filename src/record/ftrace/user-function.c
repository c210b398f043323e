/* SPDX-License-Identifier: MIT */
#include "record/ftrace/user-function.h"

#include "base/suggest.h"
#include "base/text.h"
#include "trace/demangle.h"
#include "trace/perf/symbols.h"

#include <string.h>

#define MAX_PLACES 32

struct search {
	const char *name;
	const char *last_word; /* of the name; a mangled name that matches has it too */
	GArray *found;
	GPtrArray *all;	   /* names, for a suggestion */
	GPtrArray *clones; /* such as NAME.constprop.0 */
	bool has_cxx, has_go;
};

static void search_clear(struct search *search)
{
	g_clear_pointer(&search->found, g_array_unref);
	g_ptr_array_unref(search->all);
	g_ptr_array_unref(search->clones);
}

typedef struct search search_state;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(search_state, search_clear)

/* "ns::f" from the mangled form of "int ns::f<char>(char) const". */
static char *plain_name_new(const char *mangled)
{
	g_autofree char *text = tr_demangle_new(mangled);
	GString *name = g_string_new(NULL);
	int depth = 0;

	for (const char *at = text; *at; at++) {
		if (g_str_has_prefix(at, "(anonymous namespace)::"))
			at = strchr(at, ':') + 1;
		else if (*at == '(' && !depth)
			break;
		else if (strchr("<[", *at))
			depth++;
		else if (strchr(">]", *at))
			depth -= depth > 0;
		else if (*at == ' ' && !depth)
			g_string_truncate(name, 0);
		else if (!depth)
			g_string_append_c(name, *at);
	}
	return g_string_free(name, false);
}

static bool is_called(const struct search *search, const char *symbol)
{
	g_autofree char *plain = NULL;

	if (g_str_equal(symbol, search->name))
		return true;
	if (!g_str_has_prefix(symbol, "_Z") || !strstr(symbol, search->last_word))
		return false;
	plain = plain_name_new(symbol);
	return g_str_equal(plain, search->name);
}

static void visit(void *data, const struct tr_elf_function *function)
{
	struct search *search = data;
	struct tr_elf_function place = *function;
	g_autofree char *stem = g_strndup(function->name, strcspn(function->name, "."));

	search->has_cxx |= g_str_has_prefix(function->name, "_Z");
	search->has_go |= g_str_has_prefix(function->name, "runtime.goexit");
	g_ptr_array_add(search->all, g_strdup(function->name));
	if (!g_str_equal(stem, function->name) && is_called(search, stem)) {
		/* A cold part is only jumped to, and an alias is the same code. */
		if (!strstr(function->name, ".cold") && !strstr(function->name, ".localalias"))
			g_ptr_array_add(search->clones, g_strdup(function->name));
		return;
	}
	if (!is_called(search, function->name))
		return;

	for (size_t i = 0; i < search->found->len; i++) {
		if (g_array_index(search->found, struct tr_elf_function, i).offset == place.offset)
			return;
	}
	place.name = NULL;
	if (search->found->len <= MAX_PLACES)
		g_array_append_val(search->found, place);
}

/* Why the sysroot has no symbols of that build; NULL if it has, and they were searched. */
static char *search_sysroot(struct search *search, const char *sysroot, const tr_board_file *file)
{
	const tr_elf *program = tr_board_file_get_elf(file);
	const char *path = tr_board_file_get_path(file), *id = tr_elf_get_build_id(program);
	const char *paths[] = { path, strrchr(path, '/') };
	g_autoptr(tr_elf) debug = tr_elf_open_debug(sysroot, path, program);
	char *problem = NULL;

	if (!id)
		return g_strdup("it has no build id by which to find it in --sysroot");
	if (debug && tr_elf_each_function(debug, TR_ELF_ALL_SYMBOLS, program, visit, search))
		return NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		g_autoptr(tr_elf) copy = tr_elf_open(sysroot, paths[i], NULL);
		bool same = copy && g_strcmp0(tr_elf_get_build_id(copy), id) == 0;

		if (same &&
		    tr_elf_each_function(copy, TR_ELF_ALL_SYMBOLS, program, visit, search)) {
			g_free(problem);
			return NULL;
		}
		if (copy && !problem)
			problem = g_strdup_printf(
				same ? "%s is stripped too (build id %s)" :
				       "%s is not the board's build, which has the id %s",
				tr_elf_get_path(copy), id);
	}
	return problem ?: g_strdup_printf("%s has no copy of it (build id %s)", sysroot, id);
}

static char *suggestion_new(const struct search *search)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	if (search->clones->len)
		return g_strdup_printf("; did you mean %.200s?", (char *)search->clones->pdata[0]);

	for (size_t i = 0; i < search->all->len; i++) {
		const char *symbol = search->all->pdata[i];
		char *name =
			g_str_has_prefix(symbol, "_Z") ? plain_name_new(symbol) : g_strdup(symbol);

		if (g_hash_table_contains(seen, name)) {
			g_free(name);
			continue;
		}
		g_hash_table_add(seen, name);
		g_ptr_array_add(names, name);
	}
	return tr_suggest_new(search->name, (const char *const *)names->pdata, names->len);
}

static bool refuse_unknown(const struct search *search, const char *path, bool stripped,
			   const char *problem, GError **error)
{
	g_autofree char *near = suggestion_new(search);

	tr_fail(error, TR_ERROR_REFUSED, "%s has no function '%.100s'%s", path, search->name, near);
	if (!stripped)
		return tr_remedy(
			error,
			"a function that was inlined has no code of its own, and a library's is named with that library");
	return tr_remedy(
		error,
		"the board's file is stripped%s%s; give --sysroot a folder with the same build and its symbols",
		problem ? ", and " : "", problem ?: "");
}

/* The kernel takes any offset, and finds out only in the running program, or not at all. */
static bool check_places(const struct search *search, const char *path, GError **error)
{
	if (search->has_go)
		return tr_fail(
			error, TR_ERROR_REFUSED,
			"%s is a Go program, which moves its stacks and would crash at a probe's return",
			path);
	if (search->found->len > MAX_PLACES) {
		tr_fail(error, TR_ERROR_REFUSED, "%s has more than %d functions called %s", path,
			MAX_PLACES, search->name);
		return tr_remedy(error, "choose one by its mangled name");
	}
	for (size_t i = 0; i < search->found->len; i++) {
		const struct tr_elf_function *place =
			&g_array_index(search->found, struct tr_elf_function, i);

		if (place->thumb) {
			tr_fail(error, TR_ERROR_REFUSED,
				"%s in %s is Thumb code, which Linux cannot probe", search->name,
				path);
			return tr_remedy(
				error,
				"build it with -marm, or see where its time goes with --frequency");
		}
		if (place->indirect) {
			tr_fail(error, TR_ERROR_REFUSED,
				"%s in %s only chooses one of several versions, as a program starts",
				search->name, path);
			return tr_remedy(
				error,
				"probe the version for the board's CPU; --frequency shows its name");
		}
	}
	return true;
}

GArray *tr_user_function_find(const tr_board_file *file, const char *name, tr_plan *plan,
			      struct tr_manifest_probe *probe, GError **error)
{
	const char *sysroot = tr_request_get_string(plan->request, "sysroot");
	const char *path = tr_board_file_get_path(file), *colon = strrchr(name, ':');
	const tr_elf *program = tr_board_file_get_elf(file);
	g_auto(search_state) search = {
		.name = name,
		.last_word = colon ? colon + 1 + (colon[1] == '~') : name,
		.found = g_array_new(false, false, sizeof(struct tr_elf_function)),
		.all = g_ptr_array_new_with_free_func(g_free),
		.clones = g_ptr_array_new_with_free_func(g_free),
	};
	g_autofree char *problem = sysroot ? search_sysroot(&search, sysroot, file) : NULL;
	bool from_sysroot = sysroot && !problem;
	bool stripped = !from_sysroot &&
			!tr_elf_each_function(program, TR_ELF_ALL_SYMBOLS, program, visit, &search);

	if (stripped)
		tr_elf_each_function(program, TR_ELF_EXPORTED_SYMBOLS, program, visit, &search);
	if (!tr_board_file_check(file, error) ||
	    (!search.found->len && !refuse_unknown(&search, path, stripped, problem, error)) ||
	    !check_places(&search, path, error))
		return NULL;

	if (search.clones->len)
		tr_plan_warn(
			plan,
			"the compiler made copies of %s, such as %.200s; calls that go straight to those are not timed",
			name, (char *)search.clones->pdata[0]);
	if (search.has_cxx)
		tr_plan_warn(
			plan,
			"a C++ exception that passes through %s while it is probed can end the program",
			name);
	probe->file = g_strdup(path);
	probe->build_id = g_strdup(tr_elf_get_build_id(program));
	probe->symbols = g_strdup(from_sysroot ? "sysroot" : "board");
	return g_steal_pointer(&search.found);
}
