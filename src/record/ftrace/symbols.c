/*
 * /proc/kallsyms has megabytes, and takes a slow board seconds to print. So the board is asked for
 * the lines whose addresses start with the same digits as those in the trace. The kernel's own
 * symbols come first and in order, which lets a first search end soon after the highest address.
 * What that does not find, as in a module or far into a long function, a second and wider search
 * of the whole file does.
 *
 * Often the only addresses are the callbacks of a few timers, and a driver's lies far down the
 * file. A histogram trigger has the kernel name those as they run, and no search is needed.
 */
#include "record/ftrace/symbols.h"

#include "base/staged.h"
#include "base/text.h"
#include "record/deliver/fetch.h"
#include "record/ftrace/addresses.h"
#include "record/ftrace/choice.h"

#include <inttypes.h>
#include <string.h>

#define NARROW_SHIFT 12
#define WIDE_SHIFT 16
/* More patterns slow the board's grep more than larger blocks slow the link. */
#define MAX_BLOCKS 160
/* So few are found faster as plain strings than by a regular expression. */
#define FEW_BLOCKS 16
/* Three times as many as are usual. */
#define SYMBOLS_IN_4_KIB 48
#define WANTS_ALL "work/wants-all-symbols"
#define NO_LIMIT 100000000

static const char *const timer_events[] = { "timer:hrtimer_expire_entry", "timer:hrtimer_start",
					    NULL };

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

static void add_block(GPtrArray *blocks, const struct search *search, uint64_t block, int shift)
{
	g_ptr_array_add(blocks, g_strdup_printf("%0*" PRIx64, search->digits - shift / 4, block));
}

/* The first digits of each address's block, and of the one before, where its function may start. */
static GPtrArray *blocks_new(struct search *search)
{
	GPtrArray *blocks = g_ptr_array_new_with_free_func(g_free);

	for (;; search->shift += 4) {
		uint64_t next = 0;

		g_ptr_array_set_size(blocks, 0);
		for (size_t i = 0; i < search->wanted->len; i++) {
			uint64_t block =
				g_array_index(search->wanted, uint64_t, i) >> search->shift;

			for (next = MAX(next, block - !!block); next <= block; next++)
				add_block(blocks, search, next, search->shift);
		}
		if (blocks->len <= MAX_BLOCKS || search->shift / 4 + 1 >= search->digits)
			return blocks;
	}
}

/*
 * grep can end early only after a number of lines. So it is given more than the blocks will yield,
 * and further blocks above them, which make up the rest. Returns that number.
 */
static int add_end(GPtrArray *blocks, const struct search *search)
{
	uint64_t highest = g_array_index(search->wanted, uint64_t, search->wanted->len - 1);
	uint64_t lines = (uint64_t)blocks->len * SYMBOLS_IN_4_KIB
			 << MIN(search->shift - NARROW_SHIFT, 24);
	int shift = search->shift + (blocks->len > FEW_BLOCKS ? 8 : 4);

	if (shift / 4 >= search->digits || lines >= NO_LIMIT)
		return NO_LIMIT;
	for (unsigned int i = 1; i <= 2 + MIN(blocks->len, FEW_BLOCKS) / 4; i++)
		add_block(blocks, search, (highest >> shift) + i, shift);
	return (int)lines;
}

static char *command_new(const GPtrArray *blocks, int most, bool slow)
{
	bool few = blocks->len <= 2 * FEW_BLOCKS;
	g_autofree char *joined = tr_strings_join_new(blocks, few ? " -e " : "|");

	return g_strdup_printf(few ? "%s %d -F -e %s" : "%s %d -E '^(%s)'",
			       slow ? "tr_audibly tr_print_symbols" : "tr_exec_symbols", most,
			       joined);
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
 * the symbol after it: trace-cmd takes that for the end of the function.
 */
static void settle(struct search *search, GArray *symbols, bool cut)
{
	const struct symbol *all = (const struct symbol *)symbols->data;
	/* What lies beyond a cut is unknown, and so is all of the modules, which come in no order.
	 */
	bool in_module = symbols->len && strchr(all[symbols->len - 1].line, '[');
	size_t above = 0, written = 0, left = 0;

	g_array_sort(symbols, by_address);
	for (size_t i = 0; i < search->wanted->len; i++) {
		uint64_t address = g_array_index(search->wanted, uint64_t, i);
		size_t first;

		while (above < symbols->len && all[above].address <= address)
			above++;
		if (!above ||
		    (cut &&
		     (strchr(all[above - 1].line, '[') || (above == symbols->len && !in_module))) ||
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

static size_t count_lines(const char *text)
{
	size_t count = 0;

	while ((text = strchr(text, '\n')))
		count++, text++;
	return count;
}

static bool run_search(struct search *search, bool to_the_end, struct tr_draft *draft,
		       tr_session *session, GError **error)
{
	g_autoptr(GPtrArray) blocks = blocks_new(search);
	/* Signs of life cost the board three processes. */
	bool slow = to_the_end || blocks->len > FEW_BLOCKS ||
		    tr_session_get_silence(session) < TR_LINK_TIMEOUT_MS;
	int most = to_the_end ? NO_LIMIT : add_end(blocks, search);
	g_autofree char *command = command_new(blocks, most, slow);
	g_autofree char *text = tr_fetch_output(session, command, draft->wait, error);
	bool cut = text && count_lines(text) >= (size_t)most;
	g_autoptr(GArray) symbols = text ? parse(text) : NULL;

	if (symbols)
		settle(search, symbols, cut);
	return symbols;
}

static bool write_file(struct tr_draft *draft, const char *name, const char *text, GError **error)
{
	g_autofree char *path = tr_draft_path_new(draft, name);

	return tr_file_write(path, text, strlen(text), 0666, error);
}

void tr_symbols_plan(tr_plan *plan, const GPtrArray *events, const struct tr_facts *facts)
{
	if (!tr_strings_contain(facts->tracefs_files, "events/sched/sched_switch/hist"))
		return;

	for (const char *const *event = timer_events; *event; event++) {
		g_autofree char *dir = tr_ftrace_event_dir_new(*event);

		if (tr_strings_contain(events, *event))
			tr_plan_add(plan, TR_STAGE_SETUP, "tr_name_callbacks %s", dir);
	}
}

static char *histograms_new(const tr_spool *spool)
{
	GString *text = g_string_new(NULL);

	for (const char *const *event = timer_events; *event; event++) {
		g_autofree char *dir = tr_ftrace_event_dir_new(*event);
		g_autofree char *path = g_strdup_printf("events/%s/hist", dir);

		g_string_append(text, tr_dump_get(spool->summary, path));
	}
	return g_string_free(text, false);
}

/*
 * From lines like "{ function: [c01a2b40] NAME+0x0/0x48 [MODULE] } hitcount: 5". It is all or
 * nothing: they do not say what follows a function, so another address might be taken for its.
 */
static bool settle_by_histogram(struct search *search, const tr_spool *spool)
{
	g_autofree char *text = histograms_new(spool);

	for (size_t i = 0; i < search->wanted->len; i++) {
		uint64_t address = g_array_index(search->wanted, uint64_t, i);
		g_autofree char *pattern = g_strdup_printf(
			"\\[0*%" PRIx64 "\\] ([\\w.$]+)\\+0x0/\\w+((?: \\[\\w+\\])?)", address);
		g_auto(GStrv) parts = g_regex_split_simple(pattern, text, G_REGEX_RAW, 0);

		if (g_strv_length(parts) < 4) {
			g_string_truncate(search->table, 0);
			return false;
		}
		g_string_append_printf(search->table, "%0*" PRIx64 " t %s%s\n", search->digits,
				       address, parts[1], g_strdelimit(parts[2], " ", '\t'));
	}
	return true;
}

/* A recorder beside this one may have brought the whole file. */
static bool settle_by_copy(struct search *search, const struct tr_draft *draft)
{
	g_autofree char *text = tr_draft_read(draft, "kallsyms", NULL);
	g_autoptr(GArray) symbols = parse(text);

	if (!symbols->len)
		return false;
	search->shift = WIDE_SHIFT;
	settle(search, symbols, false);
	return true;
}

/*
 * Lines that start with an address of this boot, as they were before the kernel moved by shift.
 * Modules move each by itself, so theirs are left out.
 */
static char *move_back_new(const char *text, uint64_t shift, const tr_spool *spool)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	int digits = 2 * (int)spool->layout.long_bytes;
	GString *moved = g_string_new(NULL);

	for (char **line = lines; *line; line++) {
		char *rest;
		uint64_t address = g_ascii_strtoull(*line, &rest, 16) - shift;

		if (rest != *line && !strstr(rest, "\t["))
			g_string_append_printf(moved, "%s%0*" PRIx64 "%s\n",
					       g_str_has_prefix(*line, "0x") ? "0x" : "", digits,
					       address & (UINT64_MAX >> (64 - 4 * digits)), rest);
	}
	return g_string_free(moved, false);
}

static bool write_moved(struct tr_draft *draft, const tr_spool *spool, const char *name,
			const char *text, const uint64_t *shift, GError **error)
{
	g_autofree char *moved = shift ? move_back_new(text, *shift, spool) : NULL;

	return write_file(draft, name, moved ?: text, error);
}

/* shift is NULL for events of this boot. */
static bool look_up_symbols(struct tr_draft *draft, const tr_spool *spool, const char *strings,
			    const uint64_t *shift, tr_session *session, GError **error)
{
	g_autoptr(GArray) wanted = tr_addresses_find(spool, strings, error);
	g_autoptr(GString) table = g_string_new(NULL);
	struct search search = { wanted, 2 * (int)spool->layout.long_bytes, NARROW_SHIFT, table };

	if (!wanted || !wanted->len)
		return wanted;
	if (settle_by_histogram(&search, spool) || settle_by_copy(&search, draft))
		return write_file(draft, "work/symbols", table->str, error);

	if (shift)
		tr_addresses_move(wanted, *shift, spool);
	tr_notify(draft->observer, TR_NOTICE_INFO, "looking up %u of the kernel's addresses",
		  wanted->len);
	/* A boot's initcalls lie all over the kernel, so a search takes longer than a copy. */
	if (!shift && wanted->len > MAX_BLOCKS &&
	    ((const struct tr_ftrace_settings *)draft->settings)->existing)
		return write_file(draft, WANTS_ALL, "", error);
	if (!run_search(&search, false, draft, session, error))
		return false;

	search.shift = WIDE_SHIFT;
	return (!wanted->len || run_search(&search, true, draft, session, error)) &&
	       write_moved(draft, spool, "work/symbols", table->str, shift, error);
}

bool tr_symbols_follow_up(struct tr_draft *draft, GString *script, GError **error)
{
	if (tr_symbols_wants_all(draft))
		g_string_append(script, "tr_copy_symbols");
	return true;
}

bool tr_symbols_wants_all(const struct tr_draft *draft)
{
	return tr_draft_has(draft, WANTS_ALL);
}

bool tr_symbols_select_saved(struct tr_draft *draft, const tr_spool *spool, GError **error)
{
	g_autofree char *path = tr_draft_path_new(draft, "work/kallsyms");
	g_autofree char *strings = tr_spool_read(spool->dir, "strings");
	g_autoptr(GArray) wanted = tr_addresses_find(spool, strings, error);
	g_autoptr(GBytes) saved = tr_spool_unpack(path, NULL);
	g_autofree char *text =
		saved ? g_strndup(g_bytes_get_data(saved, NULL) ?: "", g_bytes_get_size(saved)) :
			g_strdup("");
	g_autoptr(GArray) symbols = parse(text);
	g_autoptr(GString) table = g_string_new(NULL);
	struct search search = { wanted, 2 * (int)spool->layout.long_bytes, WIDE_SHIFT, table };

	if (!wanted || !wanted->len)
		return wanted;

	settle(&search, symbols, false);
	return write_file(draft, "work/symbols", table->str, error);
}

/*
 * How far the kernel has moved since the last boot. Linux 6.12 says so; from 6.15 on it gives the
 * address that _text had. Returns 0 if that cannot be known.
 */
static int find_shift(const char *info, tr_session *session, const struct tr_wait *wait,
		      uint64_t *shift, GError **error)
{
	g_autofree char *line = NULL;
	uint64_t then = g_ascii_strtoull(info, NULL, 16), now;

	if (g_str_has_prefix(info, "text delta:")) {
		*shift = (uint64_t)g_ascii_strtoll(info + strlen("text delta:"), NULL, 10);
		return 1;
	}
	line = tr_fetch_output(session, "tr_audibly tr_print_symbols 1 -e ' _text$'", wait, error);
	if (!line)
		return -1;
	now = g_ascii_strtoull(line, NULL, 16);
	*shift = now - then;
	return now && then;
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
	const char *info = ((const struct tr_ftrace_settings *)draft->settings)->last_boot_info;
	g_autofree char *strings = NULL;
	uint64_t shift;
	int known = spool && info ? find_shift(info, session, draft->wait, &shift, error) : 1;

	if (!spool || known < 0)
		return false;
	if (!known)
		return write_file(draft, "work/symbols", "", error);

	if (needs_strings(spool)) {
		strings = tr_fetch_output(session,
					  "tr_with_tracefs cat \"$TR_TRACEFS/printk_formats\"",
					  draft->wait, error);
		if (!strings || !write_moved(draft, spool, "work/strings", strings,
					     info ? &shift : NULL, error))
			return false;
	}
	return look_up_symbols(draft, spool, strings ?: "", info ? &shift : NULL, session, error);
}
