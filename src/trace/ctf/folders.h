/*
 * Finds the CTF traces below a folder, checks their files, and prepares what libbabeltrace2 gets.
 * A trace that it would refuse, or read slowly, is given as a patched view in a temporary folder;
 * the trace's own files are never changed.
 */
#pragma once

#include "trace/ctf/packets.h"
#include "trace/format.h"

typedef struct tr_ctf_folders tr_ctf_folders;

bool tr_ctf_folders_recognise(const char *path);

tr_ctf_folders *tr_ctf_folders_open(struct tr_trace *trace, const char *path,
				    const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
void tr_ctf_folders_free(tr_ctf_folders *folders);

/* For tr_ctf_worker_new(). */
const GString *tr_ctf_folders_get_groups(const tr_ctf_folders *folders);

/* `path` is a stream's file as libbabeltrace2 names it. NULL unless LTTng wrote it. */
const struct tr_ctf_packets *tr_ctf_folders_get_packets(const tr_ctf_folders *folders,
							const char *path);
/* Whether the trace that the file belongs to was cut short. */
bool tr_ctf_folders_is_cut(const tr_ctf_folders *folders, const char *path);

const char *tr_ctf_folders_get_version(const tr_ctf_folders *folders);
