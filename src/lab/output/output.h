/* SPDX-License-Identifier: MIT */
/* A run's summary (schemas/lab.schema.json) in the formats that people and other programs read. */
#pragma once

#include "lab/folder.h"

void tr_lab_append_text(GString *out, const tr_lab_summary *summary, int columns);
void tr_lab_append_markdown(GString *out, const tr_lab_summary *summary);
void tr_lab_append_junit(GString *out, const tr_lab_summary *summary);
/* As signals for a LAVA test shell's output, or else as lines for send-to-lava.sh. */
void tr_lab_append_lava(GString *out, const tr_lab_summary *summary, bool signals);
/* Plots each budget over the runs that lie beside this one. */
void tr_lab_append_index(GString *out, const tr_lab_folder *folder, const tr_lab_summary *summary);

/* Writes them all into the run's folder. */
bool tr_lab_write_outputs(const tr_lab_folder *folder, const tr_lab_summary *summary,
			  GError **error) TR_MUST_CHECK;
