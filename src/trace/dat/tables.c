/* The text tables that give names to numbers. A line that makes no sense is passed over. */
#include "base/file.h"
#include "trace/dat/dat.h"

#define MAX_TGIDS_BYTES (64u << 20)
/* The table has no sizes. An address further than this from any symbol is in none. */
#define MAX_SYMBOL_BYTES (1u << 20)

struct symbol {
	uint64_t address;
	const char *name;
};

struct dat_symbols {
	struct dat_input text; /* holds the names */
	GArray *sorted;	       /* struct symbol */
};

/* "TID NAME" */
void dat_parse_cmdlines(struct dat *dat, char *text)
{
	char *line, *name;

	while ((line = strsep(&text, "\n"))) {
		uint64_t tid = g_ascii_strtoull(line, &name, 10);

		if (tid && tid <= INT32_MAX && *name == ' ' && !g_str_equal(name, " <...>"))
			g_hash_table_insert(dat->thread_names, GINT_TO_POINTER(tid),
					    g_string_chunk_insert_const(dat->strings, name + 1));
	}
}

/* 0xADDRESS : "TEXT" */
void dat_parse_printk(struct dat *dat, char *text)
{
	char *line, *rest;

	while ((line = strsep(&text, "\n"))) {
		uint64_t address = g_ascii_strtoull(line, &rest, 16);

		if (!g_str_has_prefix(rest, " : \""))
			continue;

		rest += strlen(" : \"");
		if (g_str_has_suffix(rest, "\""))
			rest[strlen(rest) - 1] = '\0';
		g_hash_table_insert(dat->printk, g_memdup2(&address, sizeof(address)),
				    g_string_chunk_insert(dat->strings, rest));
	}
}

/* "TID TGID", from the file that a recording keeps beside the trace. */
void dat_load_tgids(struct dat *dat)
{
	g_autofree char *path = g_build_filename(dat->info->recording, "tgids", NULL);
	g_autoptr(GError) error = NULL;
	g_autofree char *text = NULL;
	char *line, *rest;

	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return;

	rest = text = tr_file_read_text(path, MAX_TGIDS_BYTES, &error);
	if (!text)
		tr_trace_warn(dat->trace, "threads are not grouped in processes: %s",
			      error->message);

	while ((line = strsep(&rest, "\n"))) {
		uint64_t tid = g_ascii_strtoull(line, &line, 10);
		uint64_t tgid = g_ascii_strtoull(line, NULL, 10);
		int32_t pair[] = { (int32_t)tid, (int32_t)tgid };

		if (tid && tid <= INT32_MAX && tgid && tgid <= INT32_MAX)
			g_array_append_vals(dat->tgids, pair, 2);
	}
}

/* "ADDRESS TYPE NAME", perhaps with "\t[MODULE]" */
static bool parse_symbol(char *line, struct symbol *symbol)
{
	int digit;

	for (symbol->address = 0; (digit = g_ascii_xdigit_value(*line)) >= 0; line++)
		symbol->address = symbol->address << 4 | (unsigned int)digit;
	if (line[0] != ' ' || !line[1] || line[2] != ' ')
		return false;

	symbol->name = line + 3;
	line[3 + strcspn(line + 3, "\t ")] = '\0';
	/* Not code: hidden addresses, absolute values, and ARM's $a, $d and $x marks. */
	return symbol->address && g_ascii_tolower(line[1]) != 'a' && line[3] && line[3] != '$';
}

static int compare_symbols(const void *a, const void *b)
{
	const struct symbol *left = a, *right = b;

	return (left->address > right->address) - (left->address < right->address);
}

static struct dat_symbols *load_symbols(const struct dat *dat)
{
	struct dat_symbols *symbols = g_new0(struct dat_symbols, 1);
	struct dat_input *in = &symbols->text;
	char *line, *text;

	symbols->sorted = g_array_new(false, false, sizeof(struct symbol));
	if (!dat_input_load(&dat->file, dat->kallsyms, "the kernel symbols", in, NULL) ||
	    !dat_skip(in, dat->kallsyms.skip, NULL))
		return symbols;

	text = (char *)in->memory + in->position;
	while ((line = strsep(&text, "\n"))) {
		struct symbol symbol;

		if (parse_symbol(line, &symbol))
			g_array_append_val(symbols->sorted, symbol);
	}
	g_array_sort(symbols->sorted, compare_symbols);
	return symbols;
}

void dat_symbols_free(struct dat_symbols *symbols)
{
	if (!symbols)
		return;

	dat_input_clear(&symbols->text);
	g_array_unref(symbols->sorted);
	g_free(symbols);
}

const char *dat_get_symbol(struct dat *dat, uint64_t address, uint64_t *start)
{
	const struct symbol *symbols;
	size_t low = 0, high;

	pthread_mutex_lock(&dat->symbols_lock);
	if (!dat->symbols)
		dat->symbols = load_symbols(dat);
	pthread_mutex_unlock(&dat->symbols_lock);

	symbols = (const void *)dat->symbols->sorted->data;
	high = dat->symbols->sorted->len;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}

	if (!low || address - symbols[low - 1].address > MAX_SYMBOL_BYTES)
		return NULL;
	/* Of several names for one address, the kernel prints the first. */
	while (low > 1 && symbols[low - 2].address == symbols[low - 1].address)
		low--;
	if (start)
		*start = symbols[low - 1].address;
	return symbols[low - 1].name;
}
