/* Parses the input as a TraceConfig. What is printed of it must parse, and print the same again. */
#include "record/perfetto/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(tr_pfc_node) config = tr_pfc_parse("input", data, size, &error);
	g_autoptr(tr_pfc_node) again = NULL;
	g_autoptr(GString) first = NULL;
	g_autoptr(GString) second = NULL;

	g_assert(!config == !!error);
	if (!config)
		return 0;

	tr_pfc_get_number(config, "buffers.size_kb");
	/* Also makes sure that the binary form cannot be taken for text. */
	tr_pfc_set_number(config, "duration_ms", 1);
	first = tr_pfc_print(config, NULL);
	again = tr_pfc_parse("printed", first->str, first->len, &error);
	g_assert_no_error(error);
	second = tr_pfc_print(again, NULL);
	g_assert(g_string_equal(first, second));
	return 0;
}
