/* SPDX-License-Identifier: MIT */
/* The input is a parts.json and then its parts "a", "b" and "c", with a form feed between. */
#include "harness.h"
#include "trace/machines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_auto(GStrv) files = g_strsplit(text, "\f", 4);
	const char *const names[] = { "parts.json", "a", "b", "c" };
	g_autoptr(tr_trace) trace = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const char *content = i < g_strv_length(files) ? files[i] : "";

		g_free(store(names[i], content, strlen(content)));
	}

	trace = tr_trace_open(folder, size % 4 == 3 ? 0 : TR_OPEN_PARTIAL, NULL, NULL);
	read_events(trace);
	for (unsigned int i = 0; trace && i < tr_trace_count_machines(trace); i++)
		read_events(tr_trace_get_machine(trace, i));
	return 0;
}
