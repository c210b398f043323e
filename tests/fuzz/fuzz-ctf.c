/* What the CTF reader parses outside the decoding process: metadata, and LTTng's packet headers. */
#include "base/file.h"
#include "trace/ctf/packets.h"
#include "trace/ctf/phoenix.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_auto(tr_fd) fd = memfd_create("input", MFD_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	struct tr_ctf_metadata metadata;
	struct tr_ctf_packets packets;

	if (!tr_write_all(fd, data, size, path, NULL))
		g_error("cannot store the input");

	tr_ctf_metadata_recognise(data, MIN(size, 4096));
	tr_phoenix_is_raw("channel_event0", data, size);
	if (tr_ctf_metadata_read(&metadata, path, NULL))
		g_assert(metadata.is_version_2 ||
			 g_str_has_prefix(metadata.text->str, "/* CTF 1.8"));
	tr_ctf_metadata_clear(&metadata);

	metadata = (struct tr_ctf_metadata){ .has_sequence = size & 1, .long_bytes = 8 };
	if (tr_ctf_packets_scan(&packets, path, &metadata, NULL, NULL))
		g_assert(packets.whole_bytes == size);
	g_assert(packets.whole_bytes + packets.cut_bytes <= size);
	return 0;
}
