/* SPDX-License-Identifier: MIT */
/* A program or library on the board, of which only the parts that are read are copied. */
#pragma once

#include "board/session.h"
#include "trace/elf.h"

#define TR_BOARD_FILE_BLOCK_BYTES 16384

typedef struct tr_board_file tr_board_file;

/* A name without a slash is looked for on the PATH and among the libraries. Borrows the rest. */
tr_board_file *tr_board_file_open(const char *name, tr_session *session, const struct tr_wait *wait,
				  GError **error) TR_MUST_CHECK;
/* One that --push is yet to copy there. Its path is ./NAME. */
tr_board_file *tr_board_file_open_pushed(const char *host_path, GError **error) TR_MUST_CHECK;
void tr_board_file_free(tr_board_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_board_file, tr_board_file_free)

const char *tr_board_file_get_path(const tr_board_file *file);
const tr_elf *tr_board_file_get_elf(const tr_board_file *file);

/* Fails if a copy has. To the ELF reader, that looked like a missing table. */
bool tr_board_file_check(const tr_board_file *file, GError **error) TR_MUST_CHECK;

/* Fewer bytes where the file ends first. */
GBytes *tr_board_file_read(tr_board_file *file, uint64_t offset, size_t size,
			   GError **error) TR_MUST_CHECK;
