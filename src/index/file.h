/* SPDX-License-Identifier: MIT */
/* An index's file: bytes that are only appended, and then a hash of them all. */
#pragma once

#include "base/wait.h"

typedef struct tr_index_writer tr_index_writer;

/* Borrows the descriptor. */
tr_index_writer *tr_index_writer_new(int fd);
void tr_index_writer_free(tr_index_writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_index_writer, tr_index_writer_free)

/* These return the offset of the bytes, which is never 0. Structs are aligned, for mapping. */
uint64_t tr_index_write_bytes(tr_index_writer *writer, const void *bytes, size_t size);
uint64_t tr_index_write_structs(tr_index_writer *writer, const void *structs, size_t size);
uint64_t tr_index_write_array(tr_index_writer *writer, GArray *array);

/* Appends to `text` what was written there, up to its NUL; less if the file has failed. */
void tr_index_read_text(tr_index_writer *writer, uint64_t offset, GString *text);

/* Appends the hash. */
void tr_index_writer_finish(tr_index_writer *writer);
/* The errno of the first write that failed, after which nothing more is written; else 0. */
int tr_index_writer_get_errno(const tr_index_writer *writer);

/* Whether the file is whole and unchanged. It is read to its end, unless the wait ends. */
bool tr_index_file_is_sound(int fd, const struct tr_wait *wait);
/* The struct of that size that was written last. */
const void *tr_index_file_get_last(GMappedFile *file, size_t size);
