/* What an agent may do. The TR_PARAM_* flags of each operation say where the limits apply. */
#pragma once

#include "base/params.h"

struct tr_limits {
	GPtrArray *readable; /* folders, absolute and without symbolic links */
	GPtrArray *writable; /* these may be read too */
	bool may_run;
};

typedef struct tr_limits tr_limits;
tr_limits *tr_limits_new(void);
void tr_limits_free(tr_limits *limits);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_limits, tr_limits_free)

/* A folder that is only to be written need not exist yet. */
bool tr_limits_allow(tr_limits *limits, const char *folder, bool write,
		     GError **error) TR_MUST_CHECK;

/* The flags of the parameters that these limits refuse whatever their value. */
unsigned int tr_limits_get_barred(const tr_limits *limits);

/* Whether an agent may reach this board. */
bool tr_limits_check_board(const char *name, GError **error) TR_MUST_CHECK;

/* params holds checked values of table. Fails with TR_ERROR_FORBIDDEN. */
bool tr_limits_check(const tr_limits *limits, const struct tr_param *table, json_object *params,
		     GError **error) TR_MUST_CHECK;
