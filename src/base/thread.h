/* SPDX-License-Identifier: MIT */
/* Starting a thread, which can fail under a limit on memory or on processes. */
#pragma once

#include "base/error.h"

/* Fails with TR_ERROR_BUSY, where g_thread_new() would abort. */
GThread *tr_thread_start(const char *name, GThreadFunc run, void *data,
			 GError **error) TR_MUST_CHECK;
