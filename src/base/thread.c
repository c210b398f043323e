/* SPDX-License-Identifier: MIT */
#include "base/thread.h"

GThread *tr_thread_start(const char *name, GThreadFunc run, void *data, GError **error)
{
	GThread *thread = g_thread_try_new(name, run, data, NULL);

	if (!thread) {
		tr_fail(error, TR_ERROR_BUSY, "cannot start another thread, for the %s", name);
		tr_remedy(error, "run less at once, or raise the limits on memory and processes");
	}
	return thread;
}
