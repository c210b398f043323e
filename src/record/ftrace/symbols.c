/*
 * /proc/kallsyms has megabytes, and takes a slow board seconds to print. So the board is asked for
 * the lines whose addresses start with the same digits as those in the trace. The kernel's own
 * symbols come first and in order, which lets a first search end soon after the highest address.
 * What that does not find, as in a module or far into a long function, a second and wider search
 * of the whole file does.
 */
#include "record/ftrace/symbols.h"

#include "base/staged.h"
#include "base/text.h"
#include "record/deliver/fetch.h"
#include "record/ftrace/addresses.h"

#include <inttypes.h>
#include <string.h>

#define NARROW_SHIFT 12
#define WIDE_SHIFT 16
/* A longer pattern slows the board's sed more than larger blocks slow the link. */
#define MAX_BLOCKS 160
#define FEW_ADDRESSES 16
/* It matches no line of the file. */
#define NO_LINE "x"

struct symbol {
	uint64_t address;
	const char *line;
};

struct search {
	GArray *wanted; /* uint64_t, ascending */
	int digits;	/* of an address */
	int shift;	/* the size of a block of addresses */
	GString *table;
};

static void append_block(GString *pattern, const struct search *search, uint64_t block, int shift)
{
	g_string_append_printf(pattern, "%s%0*" PRIx64, pattern->len ? "|" : "",
			       search->digits - shift / 4, block);
}

/* Each address's block, and the one before, in which its function may start. */
static char *blocks_new(struct search *search)
{
	GString *pattern = g_string_new(NULL);

	for (;; search->shift += 4) {
		uint64_t next = 0;
		size_t count = 0;

		g_string_truncate(pattern, 0);
		for (size_t i = 0; i < search->wanted->len; i++) {
			uint64_t block =
				g_array_index(search->wanted, uint64_t, i) >> search->shift;

			for (next = MAX(next, block - !!block); next <= block; count++)
				append_block(pattern, search, next++, search->shift);
		}
		if (count <= MAX_BLOCKS || search->shift / 4 + 1 >= search->digits)
			return g_string_free(pattern, false);
	}
}

static char *end_new(const struct search *search)
{
	int shift = MAX(search->shift, WIDE_SHIFT);
	GString *pattern = g_string_new(NULL);
	uint64_t highest = g_array_index(search->wanted, uint64_t, search->wanted->len - 1);

	append_block(pattern, search, (highest >> shift) + 1, shift);
	return g_string_free(pattern, false);
}

static int by_address(const void *a, const void *b)
{
	const struct symbol *left = a, *right = b;

	return (left->address > right->address) - (left->address < right->address);
}

/* Splits text in place. Readers pass over absolute values and ARM's marks, such as $d. */
static GArray *parse(char *text)
{
	GArray *symbols = g_array_new(false, false, sizeof(struct symbol));

	for (char *line; (line = strsep(&text, "\n"));) {
		char *end;
		struct symbol symbol = { g_ascii_strtoull(line, &end, 16), line };

		if (symbol.address && strlen(end) > 3 && g_ascii_tolower(end[1]) != 'a' &&
		    end[3] != '$')
			g_array_append_val(symbols, symbol);
	}
	return symbols;
}

/*
 * Moves the symbol of each address that the answer settles from search->wanted to the table, with
 * the symbol after it: trace-cmd takes that for the end of the function. If the answer was cut
 * short, it settles only the kernel's own symbols, since those of modules come in no order.
 */
static void settle(struct search *search, GArray *symbols, bool cut)
{
	const struct symbol *all = (const struct symbol *)symbols->data;
	size_t above = 0, written = 0, left = 0;

	g_array_sort(symbols, by_address);
	for (size_t i = 0; i < search->wanted->len; i++) {
		uint64_t address = g_array_index(search->wanted, uint64_t, i);
		size_t first;

		while (above < symbols->len && all[above].address <= address)
			above++;
		if (!above || (cut && strchr(all[above - 1].line, '[')) ||
		    (address >> search->shift) - (all[above - 1].address >> search->shift) > 1) {
			g_array_index(search->wanted, uint64_t, left++) = address;
			continue;
		}
		for (first = above - 1; first && all[first - 1].address == all[first].address;)
			first--;
		for (written = MAX(written, first); written < MIN(above + 1, symbols->len);)
			g_string_append_printf(search->table, "%s\n", all[written++].line);
	}
	g_array_set_size(search->wanted, left);
}

static bool run_search(struct search *search, bool to_the_end, struct tr_draft *draft,
		       tr_session *session, GError **error)
{
	/* Signs of life cost the board three processes. */
	bool slow = to_the_end || search->wanted->len > FEW_ADDRESSES ||
		    tr_session_get_silence(session) < TR_LINK_TIMEOUT_MS;
	g_autofree char *blocks = blocks_new(search);
	g_autofree char *end = to_the_end ? g_strdup(NO_LINE) : end_new(search);
	g_autofree char *command = tr_script_new(
		slow ? "tr_audibly tr_print_symbols %s %s" : "tr_print_symbols %s %s", blocks, end);
	g_autofree char *text = tr_fetch_output(session, command, draft->wait, error);
	g_autoptr(GArray) symbols = text ? parse(text) : NULL;

	if (!symbols)
		return false;
	settle(search, symbols,
	       symbols->len &&
		       g_str_has_prefix(
			       g_array_index(symbols, struct symbol, symbols->len - 1).line, end));
	return true;
}

static bool write_file(struct tr_draft *draft, const char *name, const char *text, GError **error)
{
	g_autofree char *path = tr_draft_path_new(draft, name);

	return tr_file_write(path, text, strlen(text), 0666, error);
}

static bool look_up_symbols(struct tr_draft *draft, const tr_spool *spool, const char *strings,
			    tr_session *session, GError **error)
{
	g_autoptr(GArray) wanted = tr_addresses_find(spool, strings, error);
	g_autoptr(GString) table = g_string_new(NULL);
	struct search search = { wanted, 2 * (int)spool->layout.long_bytes, NARROW_SHIFT, table };

	if (!wanted || !wanted->len)
		return wanted;

	tr_notify(draft->observer, TR_NOTICE_INFO, "looking up %u of the kernel's addresses",
		  wanted->len);
	if (!run_search(&search, false, draft, session, error))
		return false;

	search.shift = WIDE_SHIFT;
	return (!wanted->len || run_search(&search, true, draft, session, error)) &&
	       write_file(draft, "work/symbols", table->str, error);
}

/* Some events hold only the address of a constant string. */
static bool needs_strings(const tr_spool *spool)
{
	GHashTableIter iterator;
	void *path, *value;

	g_hash_table_iter_init(&iterator, spool->formats);
	while (g_hash_table_iter_next(&iterator, &path, &value)) {
		const char *format = ((GString *)value)->str;

		if (tr_spool_has_event(spool, format) && strstr(format, "field:const char * ") &&
		    !g_str_has_prefix(path, "events/syscalls/"))
			return true;
	}
	return false;
}

bool tr_symbols_look_up(struct tr_draft *draft, tr_session *session, GError **error)
{
	g_autoptr(tr_spool) spool = tr_spool_open(draft, error);
	g_autofree char *strings = NULL;

	if (!spool)
		return false;

	if (needs_strings(spool)) {
		strings = tr_fetch_output(session,
					  "tr_with_tracefs cat \"$TR_TRACEFS/printk_formats\"",
					  draft->wait, error);
		if (!strings || !write_file(draft, "work/strings", strings, error))
			return false;
	}
	return look_up_symbols(draft, spool, strings ?: "", session, error);
}
