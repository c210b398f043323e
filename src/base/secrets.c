#include "base/secrets.h"

#include "base/text.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static GPtrArray *withheld; /* only names that are set, so a client cannot make it grow */

void tr_secrets_withhold(const char *variable)
{
	if (!variable || !g_getenv(variable) || strchr(variable, '='))
		return;

	pthread_mutex_lock(&mutex);
	if (!withheld)
		withheld = g_ptr_array_new();
	if (!tr_strings_contain(withheld, variable))
		g_ptr_array_add(withheld, g_strdup(variable));
	pthread_mutex_unlock(&mutex);
}

GStrv tr_child_environ_new(void)
{
	GStrv environment = g_environ_unsetenv(g_get_environ(), TR_PASSWORD_VARIABLE);

	environment = g_environ_unsetenv(environment, TR_JUMP_PASSWORD_VARIABLE);
	pthread_mutex_lock(&mutex);
	for (size_t i = 0; withheld && i < withheld->len; i++)
		environment = g_environ_unsetenv(environment, withheld->pdata[i]);
	pthread_mutex_unlock(&mutex);
	return environment;
}
