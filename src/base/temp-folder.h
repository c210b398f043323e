/* A private folder that is removed however this process ends, even by SIGKILL. */
#pragma once

#include "base/error.h"

typedef struct tr_temp_folder tr_temp_folder;

/* $TMPDIR, or else /var/tmp, since /tmp is often in memory. */
const char *tr_temp_get_parent(void);

/* A file there that has no name. -1 and errno if it cannot be made. */
int tr_temp_file_open(void);

tr_temp_folder *tr_temp_folder_new(GError **error) TR_MUST_CHECK;
void tr_temp_folder_free(tr_temp_folder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_temp_folder, tr_temp_folder_free)

/* An absolute path. */
const char *tr_temp_folder_get_path(const tr_temp_folder *folder);
