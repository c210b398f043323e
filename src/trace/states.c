/* SPDX-License-Identifier: MIT */
#include "trace/states.h"

#include "trace/internal.h"

#define MAX_EVENTS 100000
#define MAX_SWITCHES 5000
#define LAST_INDEX 8
#define REPORTED_PREEMPTED 0x100

enum {
	WORD_BLOCKED = 0x2,
	WORD_DEAD = 0x80,
	WORD_WAKEKILL = 0x100,
	WORD_NOLOAD = 0x400,
	WORD_PREEMPTED = 0x1000,
};

struct evidence {
	GHashTable *left_with_one, *exiting; /* sets of thread ids */
	unsigned int switches, idle_zeros, ones, twos;
	unsigned int idle_ones;	 /* the idle task never sleeps */
	unsigned int woken_ones; /* nor is a runnable thread woken */
	bool has_index, has_bits, has_word, has_word_preempted, has_0x80;
};

/* These wait for work in the state I, and cannot be under ptrace. */
static bool is_kernel_worker(struct tr_str name)
{
	size_t length = tr_str_len(name);

	return (length >= 8 && !memcmp(name.data, "kworker/", 8)) ||
	       (length >= 4 && !memcmp(name.data, "rcu", 3) && strchr("_o", name.data[3]));
}

enum tr_state tr_state_from_word(uint32_t word)
{
	if (word == WORD_PREEMPTED || word == WORD_WAKEKILL)
		return TR_STATE_PREEMPTED;
	if (word & WORD_DEAD)
		return TR_STATE_DEAD;
	return word & WORD_NOLOAD ? TR_STATE_IDLE : tr_state_from_linux(word & (WORD_DEAD - 1), 0);
}

static enum tr_state decode(enum tr_state_encoding encoding, const struct tr_switch *sw)
{
	uint32_t raw = sw->prev_state_raw;

	if (encoding == TR_STATES_WORD)
		return tr_state_from_word(raw);
	if (encoding == TR_STATES_INDEX)
		return raw > LAST_INDEX ? TR_STATE_PREEMPTED :
					  tr_state_from_linux(1 << raw >> 1, 0);
	/* The shift has moved I onto the bit for preemption, which some text leaves out. */
	if (raw == REPORTED_PREEMPTED || !raw)
		return is_kernel_worker(sw->prev_name) ? TR_STATE_IDLE : TR_STATE_PREEMPTED;
	return tr_state_from_linux(raw >> 1, 0);
}

void tr_states_correct(enum tr_state_encoding encoding, struct tr_event *events, size_t count)
{
	for (struct tr_event *event = events; event < events + count; event++) {
		if (event->kind == TR_EVENT_SWITCH)
			event->sw.prev_state = decode(encoding, &event->sw);
	}
}

void tr_states_set_encoding(struct tr_trace *trace, enum tr_state_encoding encoding)
{
	trace->state_encoding = encoding;
	if (encoding == TR_STATES_INDEX)
		tr_trace_warn(
			trace,
			"this kernel writes sched_switch's prev_state as an index, as early Linux 4.14 did: the analyses correct that, and listed events show what was written");
	else if (encoding == TR_STATES_SHIFTED)
		tr_trace_warn(
			trace,
			"this kernel writes sched_switch's prev_state one bit too high (S for R, D for S), as Linux 4.14 to 4.19 did: the analyses correct that, and listed events show what was written; a preempted kworker counts as idle");
}

static void add_switch(struct evidence *seen, const struct tr_switch *sw)
{
	void *prev = GINT_TO_POINTER(sw->prev_tid);
	uint32_t raw = sw->prev_state_raw;

	seen->switches++;
	seen->idle_zeros += !raw && !sw->prev_tid;
	seen->twos += raw == 2;
	g_hash_table_remove(seen->left_with_one, GINT_TO_POINTER(sw->next_tid));
	if (raw == 1 && !sw->prev_tid) {
		seen->idle_ones++;
	} else if (raw == 1) {
		seen->ones++;
		g_hash_table_add(seen->left_with_one, prev);
	}
	seen->has_index |= raw == LAST_INDEX ? is_kernel_worker(sw->prev_name) :
					       raw < LAST_INDEX && (raw & (raw - 1));
	seen->has_bits |= raw > LAST_INDEX && raw != WORD_PREEMPTED && raw != REPORTED_PREEMPTED;
	seen->has_word |= raw == (WORD_NOLOAD | WORD_BLOCKED) ||
			  raw == (WORD_WAKEKILL | WORD_BLOCKED) ||
			  (raw == WORD_DEAD && g_hash_table_contains(seen->exiting, prev));
	seen->has_word_preempted |= raw == WORD_PREEMPTED;
	seen->has_0x80 |= raw == WORD_DEAD;
}

static void add_event(struct evidence *seen, const struct tr_event *event)
{
	if (event->kind == TR_EVENT_SWITCH)
		add_switch(seen, &event->sw);
	else if (event->kind == TR_EVENT_WAKING || event->kind == TR_EVENT_WAKEUP)
		seen->woken_ones +=
			g_hash_table_remove(seen->left_with_one, GINT_TO_POINTER(event->task.tid));
	else if (event->kind == TR_EVENT_EXIT)
		g_hash_table_add(seen->exiting, GINT_TO_POINTER(event->task.tid));
	else if (event->kind == TR_EVENT_GAP)
		g_hash_table_remove_all(seen->left_with_one);
}

static enum tr_state_encoding judge(const struct evidence *seen, unsigned int version)
{
	/* Older kernels wrote the word too, with other bits. */
	if (version && (seen->has_word || (seen->has_word_preempted && seen->has_0x80)))
		return TR_STATES_WORD;
	if (seen->has_index && !seen->has_bits)
		return TR_STATES_INDEX;
	if (seen->idle_ones > 4 * seen->idle_zeros && seen->twos &&
	    seen->woken_ones * 4 <= seen->ones)
		return TR_STATES_SHIFTED;
	return TR_STATES_AS_READ;
}

void tr_states_find_encoding(struct tr_trace *trace, const struct tr_wait *wait)
{
	unsigned int version = tr_linux_version(trace->info.kernel);
	g_autoptr(GHashTable) left_with_one = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) exiting = g_hash_table_new(NULL, NULL);
	struct evidence seen = { .left_with_one = left_with_one, .exiting = exiting };
	g_autoptr(tr_cursor) cursor = NULL;
	struct tr_batch batch;
	size_t events = 0;

	if (trace->state_encoding || trace->info.os || trace->format->has_parts ||
	    (version && (version < TR_LINUX(4, 14) || version > TR_LINUX(5, 3))) ||
	    !tr_trace_declares_kind(trace, TR_EVENT_SWITCH))
		return;

	/* Damage is for the pass that follows to report. */
	cursor = tr_cursor_new(trace, 0, wait, NULL);
	while (cursor && events < MAX_EVENTS && seen.switches < MAX_SWITCHES &&
	       tr_cursor_next(cursor, &batch, NULL) && batch.count) {
		for (size_t i = 0; i < batch.count; i++)
			add_event(&seen, &batch.events[i]);
		events += batch.count;
	}
	g_clear_pointer(&cursor, tr_cursor_free);
	tr_states_set_encoding(trace, judge(&seen, version));
}
