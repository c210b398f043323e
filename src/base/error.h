/* Errors: a code that a caller can act on, a cause, and a remedy when one is known. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define TR_ERROR (tr_error_quark())
#define TR_MUST_CHECK __attribute__((warn_unused_result))

enum tr_error_code {
	TR_ERROR_FAILED,      /* exit 1: anything else */
	TR_ERROR_IO,	      /* exit 1: a file on the host */
	TR_ERROR_USAGE,	      /* exit 2: bad arguments, or a bad recipe, inventory or plan */
	TR_ERROR_REFUSED,     /* exit 2: the board cannot do what was asked; nothing was traced */
	TR_ERROR_NOT_FOUND,   /* exit 2: no such file, board, recipe, plan or job */
	TR_ERROR_FORBIDDEN,   /* exit 2: the owner has not allowed it */
	TR_ERROR_UNREACHABLE, /* exit 3 */
	TR_ERROR_UNTRUSTED,   /* exit 3: an unknown or changed host key */
	TR_ERROR_LOGIN,	      /* exit 3: the login, or access to tracing, is denied */
	TR_ERROR_BUSY,	      /* exit 3 */
	TR_ERROR_LINK,	      /* exit 4: an established link died */
	TR_ERROR_RECORD,      /* exit 4: the recorder or the copy failed */
	TR_ERROR_TIMEOUT,     /* exit 4 */
	TR_ERROR_CHECKSUM,    /* exit 4 */
	TR_ERROR_TRUNCATED,   /* exit 4 */
	TR_ERROR_DAMAGED,     /* exit 4 */
	TR_ERROR_UNSUPPORTED, /* exit 4: not a trace, or a version that we cannot read */
	TR_ERROR_GATE,	      /* exit 5 */
	TR_ERROR_CANCELLED,   /* exit 130 */
};

GQuark tr_error_quark(void);

/* Set *error and return false. */
bool tr_fail(GError **error, enum tr_error_code code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Like tr_fail(), with ": " and the text of errno appended. */
bool tr_fail_errno(GError **error, enum tr_error_code code, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* Add a remedy to the error that has just been set, and return false. */
bool tr_remedy(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The two halves of the message. The remedy is NULL when there is none. */
char *tr_error_cause_new(const GError *error);
const char *tr_error_get_remedy(const GError *error);

/* A stable name for protocols, such as "unreachable". Errors of other domains are "failed". */
const char *tr_error_get_name(const GError *error);
int tr_error_exit_status(const GError *error);
