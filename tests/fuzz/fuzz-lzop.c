/* The batches of pages that a board has packed. */
#include "record/ftrace/lzop.h"

#include <stdint.h>

#define MAX_BYTES (1 << 20)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) file = g_bytes_new_static(data, size);
	g_autoptr(GBytes) unpacked = tr_lzop_unpack(file, MAX_BYTES, NULL);

	g_assert(!unpacked || g_bytes_get_size(unpacked) <= MAX_BYTES);
	return 0;
}
