/*
 * lttng-demo [FRAMES [MILLISECONDS]], a program on qemu-arm64 with user-space tracepoints. It fires
 * demo:start, then demo:frame for each frame (100, 10 ms apart; 0 frames is for ever).
 */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "board/qemu/addon-lttng-demo.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static long number_or(const char *text, long fallback)
{
	char *end;

	if (!text)
		return fallback;

	long number = strtol(text, &end, 10);

	return end == text || *end ? -1 : number;
}

int main(int argc, char **argv)
{
	long frames = number_or(argc > 1 ? argv[1] : NULL, 100);
	long interval_ms = number_or(argc > 2 ? argv[2] : NULL, 10);

	if (frames < 0 || interval_ms < 0 || interval_ms > 60000) {
		lttng_ust_tracepoint(demo, error, "bad arguments");
		fputs("usage: lttng-demo [FRAMES [MILLISECONDS]]\n", stderr);
		return 2;
	}

	lttng_ust_tracepoint(demo, start, frames);
	for (long i = 0; !frames || i < frames; i++) {
		lttng_ust_tracepoint(demo, frame, i, i % 10 ? "delta" : "key");
		if (interval_ms)
			usleep(interval_ms * 1000);
	}
	return 0;
}
