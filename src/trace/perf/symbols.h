/* The functions of a board's programs and libraries, by their offset in the file. */
#pragma once

#include "base/json.h"
#include "trace/elf.h"

/* What a recording keeps beside perf.data. */
#define TR_PERF_KALLSYMS "kallsyms"
#define TR_PERF_SYMBOLS "symbols.json"

typedef struct tr_symbols tr_symbols;

tr_symbols *tr_symbols_new(void);
tr_symbols *tr_symbols_ref(tr_symbols *symbols);
void tr_symbols_free(tr_symbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_symbols, tr_symbols_free)

/* Demangled; NULL if no function covers the offset. Any thread may ask. */
const char *tr_symbols_get_name(tr_symbols *symbols, uint64_t offset);
/* False if they are known to be of another build. build_id may be NULL. */
bool tr_symbols_fit(const tr_symbols *symbols, const char *build_id);

/* An entry of symbols.json, with the functions whose names have been asked for. */
json_object *tr_symbols_used_to_json(const tr_symbols *symbols, const char *path);
/* symbols.json, as a table from path to tr_symbols. */
GHashTable *tr_symbols_load(const char *path, GError **error) TR_MUST_CHECK;

/*
 * From the copy under root of the board's file at path, and from a separate file of debug
 * symbols there. TR_ERROR_NOT_FOUND if there is no copy; another error if it is another build.
 */
tr_symbols *tr_symbols_read_sysroot(const char *root, const char *path, const char *build_id,
				    GError **error) TR_MUST_CHECK;

/* header.c: from path to build id, for the files that a perf.data has samples in. */
GHashTable *tr_perf_build_ids_new(const char *path, GError **error) TR_MUST_CHECK;
