#include "record/ftrace/addresses.h"

#include "record/ftrace/stats.h"

#include <string.h>

#define EVENT_IDS 65536
#define SYMBOL_CONVERSION "%[-#0-9.]*p[sSfFB]"
/* More than a kernel has functions and call sites. */
#define MAX_ADDRESSES 1000000

/* Words of an event that hold addresses. An array ends with its event. */
struct place {
	size_t offset, step;
	bool array;
};

struct search {
	const tr_spool *spool;
	GArray **places; /* for each event id: struct place, or NULL */
	GHashTable *found;
};

/* step is 0 for the field's own size. */
static void add_field(GArray *places, const char *format, const char *name, size_t step,
		      size_t long_bytes)
{
	g_autofree char *pattern =
		g_strdup_printf("[ *]%s(\\[[^;]*)?;\\s*offset:(\\d+);\\s*size:(\\d+);", name);
	g_auto(GStrv) parts = g_regex_split_simple(pattern, format, G_REGEX_RAW, 0);
	struct place place;
	uint64_t size;

	if (g_strv_length(parts) < 4)
		return;

	size = g_ascii_strtoull(parts[3], NULL, 10);
	place = (struct place){
		.offset = MIN(g_ascii_strtoull(parts[2], NULL, 10), UINT32_MAX),
		.step = step ?: long_bytes,
		.array = *parts[1] || !size,
	};
	/* A 32-bit kernel may keep an address in a field of 64 bits. */
	if (!place.array && size == 8)
		place.step = 8;
	g_array_append_val(places, place);
}

/* The end of the C expression that starts at text: a comma outside of brackets and strings. */
static const char *skip_argument(const char *text)
{
	bool quoted = false;

	for (int depth = 0; *text && (quoted || depth || *text != ','); text++) {
		if (*text == '\\' && text[1])
			text++;
		else if (*text == '"')
			quoted = !quoted;
		else if (!quoted)
			depth += !!strchr("({[", *text) - (depth && strchr(")}]", *text));
	}
	return text;
}

static void add_fields_in(GArray *places, const char *format, const char *from, const char *to,
			  size_t long_bytes)
{
	while ((from = strstr(from, "REC->")) && from < to) {
		g_autofree char *name = NULL;

		from += strlen("REC->");
		name = g_strndup(from, strspn(from, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"));
		if (*name)
			add_field(places, format, name, 0, long_bytes);
	}
}

/* The fields that the event's print format gives to %ps and its like. */
static void add_printed_fields(GArray *places, const char *format, size_t long_bytes)
{
	const char *at = strstr(format, "\nprint fmt:");
	const char *end = at ? skip_argument(at) : NULL;
	const char *next = end;

	while (at && (at = memchr(at, '%', end - at))) {
		size_t flags = strspn(++at, "-+ #.*hlLzt" G_CSET_DIGITS);
		const char *argument = next;

		if (*at == '%') {
			at++;
			continue;
		}
		/* A width of * takes an argument of its own. */
		for (size_t i = 0; i <= flags && *next; i++) {
			if (i == flags || at[i] == '*')
				next = skip_argument((argument = next) + 1);
		}
		if (at[flags] == 'p' && at[flags + 1] && strchr("sSfFB", at[flags + 1]))
			add_fields_in(places, format, argument, next, long_bytes);
	}
}

static GArray *places_new(const char *path, const char *format, const char *strings,
			  size_t long_bytes)
{
	static const char *const ftrace_fields[] = { "ip", "parent_ip", "func", "caller" };
	GArray *places = g_array_new(false, false, sizeof(struct place));

	if (!g_str_has_prefix(path, "events/ftrace/")) {
		add_printed_fields(places, format, long_bytes);
		return places;
	}
	if (g_str_equal(path, "events/ftrace/user_stack/format"))
		return places;

	for (size_t i = 0; i < G_N_ELEMENTS(ftrace_fields); i++)
		add_field(places, format, ftrace_fields[i], 0, long_bytes);
	/* The arguments of trace_printk() are packed, so any of its words may be an address. */
	if (g_str_equal(path, "events/ftrace/bprint/format") &&
	    g_regex_match_simple(SYMBOL_CONVERSION, strings, G_REGEX_RAW, 0)) {
		add_field(places, format, "buf", 4, long_bytes);
	}
	return places;
}

static void search_event(const uint8_t *event, size_t size, void *data)
{
	struct search *search = data;
	const struct tr_page_layout *layout = &search->spool->layout;
	const GArray *places = search->places[tr_page_load(layout, event, 2)];

	for (size_t i = 0; places && i < places->len; i++) {
		const struct place *place = &g_array_index(places, struct place, i);
		size_t bytes = MAX(place->step, layout->long_bytes);

		for (size_t at = place->offset; at + bytes <= size; at += place->step) {
			uint64_t address = tr_page_load(layout, event + at, bytes);

			if (!g_hash_table_contains(search->found, &address) &&
			    g_hash_table_size(search->found) < MAX_ADDRESSES)
				g_hash_table_add(search->found,
						 g_memdup2(&address, sizeof(address)));
			if (!place->array)
				break;
		}
	}
}

static bool search_page(uint8_t *page, void *data, GError **error)
{
	const struct search *search = data;

	tr_page_each_event(&search->spool->layout, page, search_event, data);
	return true;
}

static bool search_pages(struct search *search, GError **error)
{
	const tr_spool *spool = search->spool;

	for (size_t cpu = 0; cpu < spool->cpus->len; cpu++) {
		GPtrArray *batches = g_array_index(spool->cpus, struct tr_spool_cpu, cpu).batches;

		for (size_t i = 0; i < batches->len; i++) {
			if (!tr_spool_each_page(spool, batches->pdata[i], search_page, search,
						error))
				return false;
		}
	}
	return true;
}

static int by_value(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

GArray *tr_addresses_find(const tr_spool *spool, const char *strings, GError **error)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	g_autoptr(GHashTable) found =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));
	g_autofree GArray **places = g_new0(GArray *, EVENT_IDS);
	struct search search = { spool, places, found };
	uint64_t all_ones = UINT64_MAX >> (64 - 8 * spool->layout.long_bytes);
	GHashTableIter iterator;
	bool needed = false;
	void *key, *value;

	g_hash_table_iter_init(&iterator, spool->formats);
	while (g_hash_table_iter_next(&iterator, &key, &value)) {
		const char *format = ((GString *)value)->str;
		uint64_t id = tr_stats_get(format, "ID");

		if (!tr_spool_has_event(spool, format))
			continue;
		places[id] = places_new(key, format, strings, spool->layout.long_bytes);
		g_ptr_array_add(all, places[id]);
		needed |= places[id]->len && !g_str_equal(key, "events/ftrace/print/format");
	}
	if (needed && !search_pages(&search, error))
		return NULL;

	g_hash_table_iter_init(&iterator, found);
	while (g_hash_table_iter_next(&iterator, &key, NULL)) {
		/* Stacks end in 0 or in all ones. */
		if (*(uint64_t *)key > 0xffff && *(uint64_t *)key < all_ones)
			g_array_append_vals(addresses, key, 1);
	}
	g_array_sort(addresses, by_value);
	return g_steal_pointer(&addresses);
}

void tr_addresses_move(GArray *addresses, uint64_t shift, const tr_spool *spool)
{
	for (size_t i = 0; i < addresses->len; i++) {
		uint64_t *address = &g_array_index(addresses, uint64_t, i);

		*address = (*address + shift) & UINT64_MAX >> (64 - 8 * spool->layout.long_bytes);
	}
	g_array_sort(addresses, by_value);
}
