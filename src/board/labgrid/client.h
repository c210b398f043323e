/* SPDX-License-Identifier: MIT */
/*
 * labgrid-client, run under a name that no other run has. All that the coordinator holds for that
 * name is therefore ours to give back. A file in the state folder keeps the name, and is locked
 * while its process lives: labgrid's locks never expire, so a later run frees those of a dead one.
 */
#pragma once

#include "base/observer.h"
#include "link/link.h"

typedef struct tr_labgrid tr_labgrid;

tr_labgrid *tr_labgrid_new(GError **error) TR_MUST_CHECK;

/* Gives back the reservation and the place. If that fails, the file stays for a later run. */
void tr_labgrid_free(tr_labgrid *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_labgrid, tr_labgrid_free)

/* What the command printed. */
char *tr_labgrid_run(tr_labgrid *client, const char *const *args, const struct tr_wait *wait,
		     GError **error) TR_MUST_CHECK;

/* A link whose "command" is the last argument, for a call that lasts. */
tr_link *tr_labgrid_link_new(const tr_labgrid *client, const char *verb);

/* Saves tr_labgrid_free() from asking the coordinator what is held. */
void tr_labgrid_note_held(tr_labgrid *client, const char *token, const char *place);

/* Gives back what dead runs of this account hold at the same coordinator. */
void tr_labgrid_free_abandoned(const struct tr_observer *observer, const struct tr_wait *wait);
