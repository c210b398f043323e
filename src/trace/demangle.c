/* SPDX-License-Identifier: MIT */
#include "trace/demangle.h"

#include <dlfcn.h>
#include <glib.h>
#include <string.h>

#define MAX_MANGLED_BYTES 1024

typedef char *(*demangler)(const char *name, char *buffer, size_t *size, int *status);

static void *find_demangler(void *unused)
{
	void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);

	return library ? dlsym(library, "__cxa_demangle") : NULL;
}

/*
 * libstdc++'s licence has an exception for programs that use it; libiberty's demangler is under the
 * GPL in part. It is loaded only when needed, since most traces have no such name.
 */
char *tr_demangle_new(const char *name)
{
	static GOnce once = G_ONCE_INIT;
	char *plain = NULL;
	int status;

	if (g_str_has_prefix(name, "_Z") && strlen(name) <= MAX_MANGLED_BYTES &&
	    g_once(&once, find_demangler, NULL))
		plain = ((demangler)once.retval)(name, NULL, NULL, &status);
	return plain ? plain : g_strdup(name);
}
