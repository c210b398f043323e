/* Giving names to the addresses in a recording, while the board's files can still be had. */
#pragma once

#include "record/recorder.h"

/* The recorder's follow_up: asks for the files with samples that the sysroot does not have. */
bool tr_perf_ask_for_files(struct tr_draft *draft, GString *script, GError **error);

/* Writes symbols.json from those files. */
bool tr_perf_write_symbols(struct tr_draft *draft, GError **error);
