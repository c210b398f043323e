#include "base/error.h"

#include <errno.h>
#include <string.h>

#define REMEDY_MARK "\nremedy: "

static const struct kind {
	const char *name;
	int exit_status;
} kinds[] = {
	[TR_ERROR_FAILED] = { "failed", 1 },
	[TR_ERROR_IO] = { "io", 1 },
	[TR_ERROR_USAGE] = { "usage", 2 },
	[TR_ERROR_REFUSED] = { "refused", 2 },
	[TR_ERROR_NOT_FOUND] = { "not_found", 2 },
	[TR_ERROR_FORBIDDEN] = { "forbidden", 2 },
	[TR_ERROR_UNREACHABLE] = { "unreachable", 3 },
	[TR_ERROR_UNTRUSTED] = { "untrusted", 3 },
	[TR_ERROR_LOGIN] = { "login", 3 },
	[TR_ERROR_BUSY] = { "busy", 3 },
	[TR_ERROR_LINK] = { "link", 4 },
	[TR_ERROR_RECORD] = { "record", 4 },
	[TR_ERROR_TIMEOUT] = { "timeout", 4 },
	[TR_ERROR_CHECKSUM] = { "checksum", 4 },
	[TR_ERROR_TRUNCATED] = { "truncated", 4 },
	[TR_ERROR_DAMAGED] = { "damaged", 4 },
	[TR_ERROR_UNSUPPORTED] = { "unsupported", 4 },
	[TR_ERROR_GATE] = { "gate", 5 },
	[TR_ERROR_CANCELLED] = { "cancelled", 130 },
};

GQuark tr_error_quark(void)
{
	return g_quark_from_static_string("tracerec");
}

bool tr_fail(GError **error, enum tr_error_code code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_propagate_error(error, g_error_new_valist(TR_ERROR, code, format, args));
	va_end(args);
	return false;
}

bool tr_fail_errno(GError **error, enum tr_error_code code, const char *format, ...)
{
	int cause = errno;
	g_autofree char *what = NULL;
	va_list args;

	va_start(args, format);
	what = g_strdup_vprintf(format, args);
	va_end(args);
	return tr_fail(error, code, "%s: %s", what, g_strerror(cause));
}

bool tr_remedy(GError **error, const char *format, ...)
{
	g_autofree char *remedy = NULL;
	g_autofree char *before = NULL;
	va_list args;

	if (!error || !*error)
		return false;

	va_start(args, format);
	remedy = g_strdup_vprintf(format, args);
	va_end(args);
	before = (*error)->message;
	(*error)->message =
		g_strconcat(before, strstr(before, REMEDY_MARK) ? "; " : REMEDY_MARK, remedy, NULL);
	return false;
}

char *tr_error_cause_new(const GError *error)
{
	const char *mark = g_strrstr(error->message, REMEDY_MARK);

	return mark ? g_strndup(error->message, mark - error->message) : g_strdup(error->message);
}

const char *tr_error_get_remedy(const GError *error)
{
	const char *mark = g_strrstr(error->message, REMEDY_MARK);

	return mark ? mark + strlen(REMEDY_MARK) : NULL;
}

static const struct kind *kind_of(const GError *error)
{
	return &kinds[error->domain == TR_ERROR ? error->code : TR_ERROR_FAILED];
}

const char *tr_error_get_name(const GError *error)
{
	return kind_of(error)->name;
}

int tr_error_exit_status(const GError *error)
{
	return kind_of(error)->exit_status;
}
