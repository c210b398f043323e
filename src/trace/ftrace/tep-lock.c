#include "trace/ftrace/tep-lock.h"

#include <glib.h>

static GMutex parser_lock;

void tr_tep_lock(void)
{
	g_mutex_lock(&parser_lock);
}

void tr_tep_unlock(void)
{
	g_mutex_unlock(&parser_lock);
}
