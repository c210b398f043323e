#include "trace/perf/symbols.h"

#include "base/file.h"
#include "base/json-file.h"
#include "base/search.h"
#include "trace/demangle.h"

#include <stdlib.h>
#include <string.h>

#define MAX_FILE_BYTES ((size_t)64 << 20)

struct symbol {
	uint64_t offset, size;
	const char *name;
	char *shown; /* set when it is first asked for */
};

struct tr_symbols {
	GArray *all;
	GStringChunk *names;
	char *build_id;
};

static struct symbol *symbol_at(const tr_symbols *symbols, size_t index)
{
	return &g_array_index(symbols->all, struct symbol, index);
}

tr_symbols *tr_symbols_new(void)
{
	tr_symbols *symbols = g_atomic_rc_box_new0(tr_symbols);

	symbols->all = g_array_new(false, false, sizeof(struct symbol));
	symbols->names = g_string_chunk_new(4096);
	return symbols;
}

tr_symbols *tr_symbols_ref(tr_symbols *symbols)
{
	return g_atomic_rc_box_acquire(symbols);
}

static void symbols_clear(void *data)
{
	tr_symbols *symbols = data;

	for (size_t i = 0; i < symbols->all->len; i++)
		g_free(symbol_at(symbols, i)->shown);
	g_array_unref(symbols->all);
	g_string_chunk_free(symbols->names);
	g_free(symbols->build_id);
}

void tr_symbols_free(tr_symbols *symbols)
{
	if (symbols)
		g_atomic_rc_box_release_full(symbols, symbols_clear);
}

/* Of several names for one place, the plainest is kept. Sort before the first lookup. */
static void add_symbol(tr_symbols *symbols, uint64_t offset, uint64_t size, const char *name)
{
	struct symbol symbol = { offset, size, g_string_chunk_insert(symbols->names, name), NULL };

	g_array_append_val(symbols->all, symbol);
}

/* At one offset the best name comes last, where the search ends: "read" after "__libc_read". */
static int compare(const void *a, const void *b)
{
	const struct symbol *left = a, *right = b;
	int order;

	if (left->offset != right->offset)
		return left->offset < right->offset ? -1 : 1;
	order = (int)strspn(right->name, "_") - (int)strspn(left->name, "_");
	if (!order)
		order = (int)strlen(right->name) - (int)strlen(left->name);
	return order ? order : strcmp(right->name, left->name);
}

static void sort_symbols(tr_symbols *symbols)
{
	g_array_sort(symbols->all, compare);
}

static void set_build_id(tr_symbols *symbols, const char *build_id)
{
	g_free(symbols->build_id);
	symbols->build_id = g_strdup(build_id);
}

bool tr_symbols_fit(const tr_symbols *symbols, const char *build_id)
{
	const char *own = symbols->build_id;

	/* Before Linux 5.11, perf padded a short id with zeros. */
	return !build_id || (own && g_str_has_prefix(build_id, own) &&
			     !build_id[strlen(own) + strspn(build_id + strlen(own), "0")]);
}

static void add_function(void *symbols, const struct tr_elf_function *function)
{
	add_symbol(symbols, function->offset, function->size, function->name);
}

static bool add_debug_symbols(tr_symbols *symbols, const char *root, const char *path,
			      const tr_elf *program)
{
	g_autoptr(tr_elf) debug = tr_elf_open_debug(root, path, program);

	return debug &&
	       tr_elf_each_function(debug, TR_ELF_ALL_SYMBOLS, program, add_function, symbols);
}

tr_symbols *tr_symbols_read_sysroot(const char *root, const char *path, const char *build_id,
				    GError **error)
{
	g_autoptr(tr_elf) file = tr_elf_open(root, path, error);
	g_autoptr(tr_symbols) symbols = tr_symbols_new();

	if (!file)
		return NULL;

	set_build_id(symbols, tr_elf_get_build_id(file));
	if (!tr_symbols_fit(symbols, build_id)) {
		tr_fail(error, TR_ERROR_CHECKSUM,
			"%s is not the build that was sampled (%s), so its names are not used",
			tr_elf_get_path(file), build_id);
		return NULL;
	}
	if (!tr_elf_each_function(file, TR_ELF_ALL_SYMBOLS, file, add_function, symbols) &&
	    !add_debug_symbols(symbols, root, path, file))
		tr_elf_each_function(file, TR_ELF_EXPORTED_SYMBOLS, file, add_function, symbols);
	sort_symbols(symbols);
	return g_steal_pointer(&symbols);
}

const char *tr_symbols_get_name(tr_symbols *symbols, uint64_t offset)
{
	size_t count = TR_COUNT_UP_TO(symbols->all, struct symbol, offset, offset);
	struct symbol *symbol = count ? symbol_at(symbols, count - 1) : NULL;

	if (!symbol || offset - symbol->offset >= symbol->size)
		return NULL;
	if (g_once_init_enter(&symbol->shown))
		g_once_init_leave(&symbol->shown, tr_demangle_new(symbol->name));
	return symbol->shown;
}

json_object *tr_symbols_used_to_json(const tr_symbols *symbols, const char *path)
{
	json_object *file = json_object_new_object();
	json_object *functions;

	tr_json_set_string(file, "path", path);
	tr_json_set_string(file, "build_id", symbols->build_id);
	functions = tr_json_set_array(file, "functions");
	for (size_t i = 0; i < symbols->all->len; i++) {
		const struct symbol *symbol = symbol_at(symbols, i);
		json_object *row = symbol->shown ? tr_json_push_object(functions) : NULL;

		if (!row)
			continue;
		tr_json_set_int(row, "offset", (int64_t)symbol->offset);
		tr_json_set_int(row, "size", (int64_t)symbol->size);
		tr_json_set_string(row, "name", symbol->shown);
	}
	return file;
}

static tr_symbols *from_json(json_object *file)
{
	json_object *functions = tr_json_get(file, "functions");
	tr_symbols *symbols = tr_symbols_new();

	set_build_id(symbols, tr_json_get_string(file, "build_id", NULL));
	for (size_t i = 0; i < tr_json_length(functions); i++) {
		json_object *row = tr_json_at(functions, i);

		add_symbol(symbols, tr_json_get_int(row, "offset", 0),
			   tr_json_get_int(row, "size", 0), tr_json_get_string(row, "name", ""));
	}
	sort_symbols(symbols);
	return symbols;
}

GHashTable *tr_symbols_load(const char *path, GError **error)
{
	g_autoptr(GBytes) text = tr_file_read(path, MAX_FILE_BYTES, error);
	g_autoptr(json_object) document =
		text ? json_tokener_parse(g_bytes_get_data(text, NULL)) : NULL;
	json_object *files = tr_json_get(document, "files");
	GHashTable *table;

	if (text && !files)
		tr_fail(error, TR_ERROR_DAMAGED, "%s is not a list of symbols", path);
	if (!files || !tr_json_check_schema(document, "symbols/1", error))
		return NULL;

	table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
				      (GDestroyNotify)tr_symbols_free);
	for (size_t i = 0; i < tr_json_length(files); i++)
		g_hash_table_insert(table,
				    g_strdup(tr_json_get_string(tr_json_at(files, i), "path", "")),
				    from_json(tr_json_at(files, i)));
	return table;
}
