/*
 * How another thread or process of the same user reaches a running job: a Unix socket in the
 * abstract namespace, which leaves no file behind when its process is killed.
 */
#pragma once

#include "base/wait.h"

/* A marker must reach the kernel in one write, and a shell's printf may buffer only 1 KiB. */
#define TR_MARK_MAX_BYTES 900

enum tr_control_verb { TR_CONTROL_MARK = 'm', TR_CONTROL_STOP = 's' };

typedef struct tr_control tr_control;

/* Listens under a new id, which the job then takes for its recording. */
tr_control *tr_control_new(GError **error) TR_MUST_CHECK;
void tr_control_free(tr_control *control);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_control, tr_control_free)

const char *tr_control_get_id(const tr_control *control);
bool tr_control_is_id(const char *text);

/* The text of the next request, or NULL if none waits. Each must be answered before the next. */
char *tr_control_take(tr_control *control, enum tr_control_verb *verb);
/* error is NULL for success. */
void tr_control_answer(tr_control *control, const GError *error);
/* Turns away those who wait, and all later ones. Accepts NULL. */
void tr_control_close(tr_control *control);

/* Waits for the job's answer. Fails with TR_ERROR_NOT_FOUND if that job does not record. */
bool tr_control_send(const char *id, enum tr_control_verb verb, const char *text,
		     const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
