#include "trace/ftrace/kallsyms.h"
#include "base/search.h"

/* The table has no sizes. An address further than this from any symbol is in none. */
#define MAX_SYMBOL_BYTES (1u << 20)

struct symbol {
	uint64_t address;
	const char *name;
};

void ftrace_kallsyms_init(struct ftrace_kallsyms *kallsyms)
{
	*kallsyms = (struct ftrace_kallsyms){ 0 };
	pthread_mutex_init(&kallsyms->lock, NULL);
}

void ftrace_kallsyms_clear(struct ftrace_kallsyms *kallsyms)
{
	tr_input_clear(&kallsyms->text);
	g_clear_pointer(&kallsyms->sorted, g_array_unref);
	pthread_mutex_destroy(&kallsyms->lock);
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

static void load(struct ftrace_kallsyms *kallsyms)
{
	struct tr_input *in = &kallsyms->text;
	char *line, *text;

	kallsyms->sorted = g_array_new(false, false, sizeof(struct symbol));
	if (!kallsyms->file ||
	    !tr_input_load(kallsyms->file, kallsyms->blob, "the kernel symbols", in, NULL) ||
	    !tr_input_skip(in, kallsyms->blob.skip, NULL))
		return;

	text = (char *)in->memory + in->position;
	while ((line = strsep(&text, "\n"))) {
		struct symbol symbol;

		if (parse_symbol(line, &symbol))
			g_array_append_val(kallsyms->sorted, symbol);
	}
	g_array_sort(kallsyms->sorted, compare_symbols);
}

const char *ftrace_kallsyms_find(struct ftrace_kallsyms *kallsyms, uint64_t address,
				 uint64_t *start)
{
	const struct symbol *symbols;
	size_t count;

	pthread_mutex_lock(&kallsyms->lock);
	if (!kallsyms->sorted)
		load(kallsyms);
	pthread_mutex_unlock(&kallsyms->lock);

	symbols = (const void *)kallsyms->sorted->data;
	count = TR_COUNT_UP_TO(kallsyms->sorted, struct symbol, address, address);
	if (!count || address - symbols[count - 1].address > MAX_SYMBOL_BYTES)
		return NULL;

	/* Of several names for one address, the kernel prints the first. */
	while (count > 1 && symbols[count - 2].address == symbols[count - 1].address)
		count--;
	if (start)
		*start = symbols[count - 1].address;
	return symbols[count - 1].name;
}
