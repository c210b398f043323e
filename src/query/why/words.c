/* SPDX-License-Identifier: MIT */
#include "query/why/words.h"

#include "base/text.h"
#include "query/why/causes.h"

#include <stdio.h>

#define NICE_0_PRIO 120
#define HIGHEST_REALTIME 99

G_GNUC_PRINTF(1, 2) static struct tr_words words(const char *format, ...)
{
	g_autofree char *raw = NULL, *printable = NULL;
	struct tr_words result;
	const char *valid_end;
	va_list args;

	va_start(args, format);
	raw = g_strdup_vprintf(format, args);
	va_end(args);

	printable = tr_text_printable_new(raw);
	g_strlcpy(result.s, printable, sizeof(result.s));
	g_utf8_validate(result.s, -1, &valid_end);
	result.s[valid_end - result.s] = '\0';
	return result;
}

static bool mentions(const char *name, const char *const *parts)
{
	for (; *parts; parts++)
		if (strcasestr(name, *parts))
			return true;
	return false;
}

enum tr_wake_source tr_actor_get_source(const struct tr_actor *actor, const char *call)
{
	static const char *const timers[] = { "timer", "twd", "clockevent", "tick", NULL };
	static const char *const networks[] = { "NET_RX", "NET_TX", NULL };
	static const char *const stores[] = { "BLOCK", "mmc", "nvme", "ahci", "ufshcd", NULL };

	if (actor->kind == TR_ACTOR_TIMER)
		return TR_SOURCE_TIMER;
	if (actor->kind != TR_ACTOR_IRQ && actor->kind != TR_ACTOR_SOFTIRQ &&
	    actor->kind != TR_ACTOR_IPI)
		return TR_SOURCE_OTHER;

	if (mentions(actor->name, timers) || (call && strstr(call, "nanosleep")))
		return TR_SOURCE_TIMER;
	if (mentions(actor->name, networks))
		return TR_SOURCE_NETWORK;
	return mentions(actor->name, stores) ? TR_SOURCE_STORAGE : TR_SOURCE_OTHER;
}

static struct tr_words on_board(struct tr_words name, const char *board)
{
	return board ? words("%.180s on %s", name.s, board) : name;
}

static struct tr_words name_alone(const struct tr_actor *actor)
{
	bool named = *actor->name;

	switch (actor->kind) {
	case TR_ACTOR_THREAD:
		return words("%.100s (%d)", actor->name, actor->id);
	case TR_ACTOR_IRQ:
		if (actor->id < 0)
			return words("an interrupt");
		return named ? words("IRQ %d (%.100s)", actor->id, actor->name) :
			       words("IRQ %d", actor->id);
	case TR_ACTOR_SOFTIRQ:
		return named ? words("the %s softirq", actor->name) : words("a softirq");
	case TR_ACTOR_IPI:
		return named ? words("an interrupt (%.100s)", actor->name) : words("an interrupt");
	case TR_ACTOR_TIMER:
		return named ? words("a timer (%.100s)", actor->name) : words("a timer");
	case TR_ACTOR_SCHEDULER:
		return words("the scheduler");
	case TR_ACTOR_IDLE:
		return words("the idle task");
	default:
		return words("something unknown");
	}
}

struct tr_words tr_words_actor(const struct tr_actor *actor)
{
	return on_board(name_alone(actor), actor->board);
}

struct tr_words tr_words_culprit(const tr_index *index, uint32_t culprit)
{
	if (culprit & TR_DEVICE)
		return on_board(words("the disk %.100s", index->tracks[culprit & ~TR_DEVICE].name),
				tr_index_of_track(index, culprit & ~TR_DEVICE)->board);
	return tr_words_actor(tr_index_get_actor(index, culprit));
}

/* "normal priority", "nice 5", "real-time priority 80"; "" if it is not known. */
static struct tr_words priority_words(const tr_index *index, int prio)
{
	if (prio == TR_NO_PRIO)
		return (struct tr_words){ "" };
	if (tr_trace_get_info(index->trace)->os)
		return words("priority %d", prio);
	if (prio < 0)
		return words("deadline scheduling");
	if (prio <= HIGHEST_REALTIME)
		return words("real-time priority %d", HIGHEST_REALTIME - prio);
	return prio == NICE_0_PRIO ? words("normal priority") :
				     words("nice %d", prio - NICE_0_PRIO);
}

int tr_words_notable_priority(const tr_index *index, int prio)
{
	return prio == NICE_0_PRIO && !tr_trace_get_info(index->trace)->os ? TR_NO_PRIO : prio;
}

struct tr_words tr_words_ranked(const tr_index *index, const struct tr_actor *actor, int prio)
{
	if (actor->kind != TR_ACTOR_THREAD || prio == TR_NO_PRIO)
		return tr_words_actor(actor);
	return on_board(words("%.100s (%d, %s)", actor->name, actor->id,
			      priority_words(index->machines[actor->machine], prio).s),
			actor->board);
}

struct tr_words tr_words_function(const tr_index *index, uint32_t stack)
{
	const char *frames = stack ? tr_index_get_string(index, stack) : "";

	frames += strspn(frames, "\n");
	return words("%.*s", (int)strcspn(frames, "\n"), frames);
}

/* The stack of a switch ends in the scheduler, which says nothing of the wait. */
static struct tr_words blocking_function(const tr_index *index, uint32_t stack)
{
	static const char *const passed_over[] = { "schedule", "context_switch", "__switch_to",
						   "finish_task_switch", NULL };
	g_auto(GStrv) frames = g_strsplit(stack ? tr_index_get_string(index, stack) : "", "\n", -1);

	for (char **frame = frames; *frame; frame++)
		if (**frame && (!mentions(*frame, passed_over) || !frame[1]))
			return words("%s", *frame);
	return (struct tr_words){ "" };
}

const char *tr_words_get_user_frames(const tr_index *index, uint32_t stack)
{
	const char *border = stack ? strstr(tr_index_get_string(index, stack), "\n\n") : NULL;

	return border ? border + 2 : NULL;
}

/* The first few are the C library's, so there is room for some of their callers. */
struct tr_words tr_words_user_stack(const tr_index *index, uint32_t stack)
{
	enum { SHOWN = 5 };
	g_auto(GStrv) frames = g_strsplit(tr_words_get_user_frames(index, stack) ?: "", "\n", -1);
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t i = 0; i < SHOWN && frames[i]; i++) {
		g_string_append_printf(text, "%s%s", i ? " < " : "", frames[i]);
		if (g_str_equal(frames[i], "main"))
			break;
	}
	return words("%s", text->str);
}

struct tr_words tr_words_place(const tr_index *index, uint32_t call, uint32_t stack)
{
	const char *name = tr_index_get_string(index, call);

	if (!name)
		return words("%s%s", stack ? " in " : "", blocking_function(index, stack).s);
	if (g_str_has_prefix(name, TR_LOCK_CALL))
		return words(" on %s", name);
	if (g_str_has_prefix(name, "futex"))
		return words(" on a lock or condition (%s)", name);
	return words(" in %s()", name);
}

struct tr_words tr_words_share(int64_t part, int64_t whole)
{
	double percent = 100.0 * (double)part / (double)MAX(whole, 1);

	if (part > 0 && percent < 1)
		return words("under 1%%");
	if (part < whole && percent > 99)
		return words("over 99%%");
	return words("%.0f%%", percent);
}
