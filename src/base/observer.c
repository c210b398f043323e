#include "base/observer.h"

void tr_notify(const struct tr_observer *observer, enum tr_notice_kind kind, const char *format,
	       ...)
{
	g_autofree char *text = NULL;
	va_list args;

	if (!observer || !observer->notify)
		return;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	observer->notify(observer->data, &(struct tr_notice){ .kind = kind, .text = text });
}

void tr_notify_progress(const struct tr_observer *observer, const char *what, uint64_t done,
			uint64_t total, enum tr_unit unit)
{
	struct tr_notice notice = { TR_NOTICE_PROGRESS, what, done, total, unit };

	if (observer && observer->notify)
		observer->notify(observer->data, &notice);
}

char *tr_ask(const struct tr_observer *observer, const char *question, bool secret)
{
	return observer && observer->ask ? observer->ask(observer->data, question, secret) : NULL;
}
