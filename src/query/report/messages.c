/* SPDX-License-Identifier: MIT */
/* The "messages" of a report: the instants of each TR_TRACK_LOG type, equal ones counted once. */
#include "query/report/profile.h"
#include "query/report/rows.h"

/* For each level, so that a flood of chatter cannot hide an error that follows it. */
#define MAX_OF_LEVEL 500
#define OTHERS "(other messages)"

struct tr_messages {
	GHashTable *by_text;
	GPtrArray *all; /* struct tr_report_message, which own their text */
	size_t of_level[8];
};

static void message_free(void *data)
{
	g_free((char *)((struct tr_report_message *)data)->text);
	g_free(data);
}

static unsigned int hash_message(const void *data)
{
	return g_str_hash(((const struct tr_report_message *)data)->text);
}

static int same_message(const void *left, const void *right)
{
	const struct tr_report_message *a = left, *b = right;

	return a->kind == b->kind && a->level == b->level && g_str_equal(a->text, b->text);
}

void tr_profile_add_message(struct tr_profile *profile, const struct tr_span *span, uint64_t ns,
			    bool whole)
{
	struct tr_report_message key = { tr_span_get_type(span), span->name, span->id & 7,
					 .first_ns = (int64_t)span->start_ns };
	struct tr_messages *messages = profile->messages;
	struct tr_report_message *message;

	if (!messages) {
		messages = profile->messages = g_new0(struct tr_messages, 1);
		messages->by_text = g_hash_table_new(hash_message, same_message);
		messages->all = g_ptr_array_new_with_free_func(message_free);
	}
	message = g_hash_table_lookup(messages->by_text, &key);
	if (!message && messages->of_level[key.level]++ >= MAX_OF_LEVEL) {
		key.text = OTHERS;
		message = g_hash_table_lookup(messages->by_text, &key);
	}
	if (!message) {
		key.text = g_strdup(key.text);
		message = g_memdup2(&key, sizeof(key));
		g_hash_table_add(messages->by_text, message);
		g_ptr_array_add(messages->all, message);
	}
	message->count++;
	message->last_ns = (int64_t)span->start_ns;
}

void tr_messages_free(struct tr_messages *messages)
{
	if (!messages)
		return;

	g_hash_table_unref(messages->by_text);
	g_ptr_array_unref(messages->all);
	g_free(messages);
}

static struct tr_rank rank_message(const void *item)
{
	const struct tr_report_message *row = item;

	return (struct tr_rank){ -row->level, -row->first_ns, .name = row->text };
}

void tr_report_add_messages(tr_report *report, const struct tr_profile *profile)
{
	report->messages = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; profile->messages && i < profile->messages->all->len; i++) {
		const struct tr_report_message *message = profile->messages->all->pdata[i];
		struct tr_report_message *row =
			tr_rows_add(report->messages, struct tr_report_message);

		*row = *message;
		row->text = tr_report_keep_text(report, message->text);
	}
	tr_rows_sort(report->messages, rank_message);
}
