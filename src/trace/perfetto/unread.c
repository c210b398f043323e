#include "trace/perfetto/unread.h"

#include "trace/perfetto/schema.h"

#include <inttypes.h>

#define MAX_NUMBER 0xffff /* later ones are counted as this */
#define MAX_LISTED 12

struct tally {
	enum tr_pf_unread what;
	uint32_t number;
	uint64_t count;
};

/* A sentence is the text, and then the numbers' names or else the count. */
static const struct {
	const char *text, *table;
	bool has_events;
} kinds[TR_PF_N_UNREAD] = {
	[TR_PF_UNREAD_PACKET] = { "packets that are not read, which the Perfetto UI may show",
				  "packet", true },
	[TR_PF_UNREAD_STATISTIC] = { "system statistics that are not read", "stats", true },
	[TR_PF_UNREAD_ARGUMENT] = { "typed arguments of track events that are not read", "argument",
				    false },
	[TR_PF_UNREAD_PHASE] = { "track events that are counted and listed but not analysed", "",
				 false },
	[TR_PF_UNREAD_DRAWN] = { "track events that tracerec's export drew for the Perfetto UI, and that are not read back",
				 NULL, true },
	[TR_PF_UNREAD_NO_STATE] = { "packets that are left out because their names and times depend on packets that were lost",
				    NULL, true },
	[TR_PF_UNREAD_NO_TIME] = { "events that are left out because they have no time, or one on a clock that the trace does not relate to its own",
				   NULL, true },
	[TR_PF_UNREAD_NO_COUNTER] = { "counter values that are left out because no descriptor says what they count",
				      NULL, false },
};

GHashTable *tr_pf_unread_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void tr_pf_unread_add(GHashTable *unread, enum tr_pf_unread what, uint32_t number, uint64_t count)
{
	struct tally first = { what, MIN(number, MAX_NUMBER), 0 }, *tally;
	void *key = GUINT_TO_POINTER(first.number * TR_PF_N_UNREAD + what);

	if (!unread || !count)
		return;
	tally = g_hash_table_lookup(unread, key);
	if (!tally) {
		tally = g_memdup2(&first, sizeof(first));
		g_hash_table_insert(unread, key, tally);
	}
	tally->count += count;
}

static int commonest_first(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	if (a->count != b->count)
		return a->count > b->count ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

static void append_tally(GString *text, const struct tally *tally)
{
	const char *table = kinds[tally->what].table;
	const char *name = table && *table ? tr_pf_number_name(table, tally->number) : NULL;

	g_string_append_printf(text, "%s%" PRIu64, text->len ? ", " : "", tally->count);
	if (name)
		g_string_append_printf(text, " %s", name);
	else if (table && *table)
		g_string_append_printf(text, " of field %u", tally->number);
	else if (table && tally->number < 128 && g_ascii_isgraph(tally->number))
		g_string_append_printf(text, " of phase '%c'", (char)tally->number);
	else if (table)
		g_string_append_printf(text, " of type %u", tally->number);
}

void tr_pf_unread_tell(GHashTable *unread, struct tr_trace *trace, struct tr_trace_info *info)
{
	g_autoptr(GList) all = g_list_sort(g_hash_table_get_values(unread), commonest_first);

	for (enum tr_pf_unread what = 0; what < TR_PF_N_UNREAD; what++) {
		g_autoptr(GString) text = g_string_new(NULL);
		unsigned int found = 0;

		for (const GList *item = all; item; item = item->next) {
			const struct tally *tally = item->data;

			if (tally->what != what)
				continue;
			if (found++ < MAX_LISTED)
				append_tally(text, tally);
			if (what == TR_PF_UNREAD_NO_STATE)
				tr_loss_add(&info->loss, "state_lost", TR_LOSS_UNKNOWN,
					    TR_LOSS_UNKNOWN);
		}
		if (found > MAX_LISTED)
			g_string_append_printf(text, " and %u more kinds", found - MAX_LISTED);
		if (found)
			tr_trace_warn(trace, "%s: %s", kinds[what].text, text->str);
		info->has_unread |= found && kinds[what].has_events;
	}
}
