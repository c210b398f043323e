/* SPDX-License-Identifier: MIT */
/* The function symbols and the build id of an ELF file, read with libelf. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct tr_elf tr_elf;

/* The copy under root of the board's file at path. TR_ERROR_NOT_FOUND if there is none. */
tr_elf *tr_elf_open(const char *root, const char *path, GError **error) TR_MUST_CHECK;

/* Puts those bytes of the file in place before they are read. */
typedef bool (*tr_elf_fill_fn)(void *data, uint64_t offset, uint64_t size);

/* A file that has holes until fill() is asked for them. It borrows data; name is for messages. */
tr_elf *tr_elf_open_sparse(int fd, const char *name, tr_elf_fill_fn fill, void *data,
			   GError **error) TR_MUST_CHECK;

/* The file under root with the symbols that were stripped from program; NULL if there is none. */
tr_elf *tr_elf_open_debug(const char *root, const char *path, const tr_elf *program);

void tr_elf_free(tr_elf *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_elf, tr_elf_free)

const char *tr_elf_get_path(const tr_elf *file);
/* NULL if it has none. */
const char *tr_elf_get_build_id(const tr_elf *file);
unsigned int tr_elf_get_word_bytes(const tr_elf *file);

struct tr_elf_function {
	const char *name;      /* mangled, without a version; valid during the visit */
	uint64_t offset, size; /* in the program's file */
	/* Calls from the same file enter so many bytes further on, on 64-bit PowerPC. */
	unsigned int local_entry;
	bool thumb;
	bool indirect; /* the code only chooses the real function, as the program is loaded */
};

enum tr_elf_table { TR_ELF_ALL_SYMBOLS, TR_ELF_EXPORTED_SYMBOLS };

/* False if file lacks that table. A file of debug symbols has no code, so program gives offsets. */
bool tr_elf_each_function(const tr_elf *file, enum tr_elf_table table, const tr_elf *program,
			  void (*visit)(void *data, const struct tr_elf_function *function),
			  void *data);

/* Hex digits; NULL for no bytes. */
char *tr_build_id_new(const uint8_t *bytes, size_t size);
