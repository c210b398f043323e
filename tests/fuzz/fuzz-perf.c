/* Opens the input as a perf.data, or as a program that one names, and uses all that it gives. */
#include "harness.h"
#include "trace/perf/symbols.h"

static void read_program(size_t size)
{
	g_autoptr(tr_symbols) symbols = tr_symbols_read_sysroot(folder, "/input", NULL, NULL);

	for (size_t offset = 0; symbols && offset < size; offset += 16)
		tr_symbols_get_name(symbols, offset);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *path = store("input", data, size);

	if (size >= 8 && (memcmp(data, "PERFILE2", 8) == 0 || memcmp(data, "2ELIFREP", 8) == 0))
		read_trace(path, size % 4 == 3 ? 0 : TR_OPEN_PARTIAL);
	else
		read_program(size);
	return 0;
}
