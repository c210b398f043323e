/* SPDX-License-Identifier: MIT */
/* Actions that wait for memory. */
#include <stdio.h>
#include <sys/mman.h>

#include "planted.h"

#define MEGABYTE (1 << 20)
#define HUGE_PAGE (2 * MEGABYTE)
/* What each slow case may reclaim. */
#define SPARE (96 * MEGABYTE)

static char *map(size_t size, int advice)
{
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (pages == MAP_FAILED)
		err(1, "cannot map %zu bytes", size);
	if (madvise(pages, size, advice) && advice == MADV_HUGEPAGE)
		err(UNSUPPORTED, "cannot ask for huge pages");
	return pages;
}

static void run_touches(struct delay *delay)
{
	size_t size = 96 * MEGABYTE;
	volatile char *pages = map(size, MADV_NOHUGEPAGE);
	int64_t end_ns = now_ns() + DELAY_MS * MS;

	for (size_t at = 0; at < size && now_ns() < end_ns; at += PAGE)
		pages[at] = 1;
}

const struct action touches_pages = { "page_faults", .run = run_touches };

/* Without swap or a quick disk, pages given up with MADV_FREE are all that can be reclaimed. */
static void setup_spare_pages(struct delay *delay)
{
	size_t size = SLOW_CASES * SPARE + 8 * MEGABYTE;
	char *pages;

	group_create();
	group_join();
	pages = map(size, MADV_NOHUGEPAGE);
	MUST(madvise(pages, size, MADV_DONTFORK));
	if (madvise(pages, size, MADV_POPULATE_WRITE))
		err(UNSUPPORTED, "cannot fill %zu bytes", size);
	MUST(madvise(pages, size, MADV_FREE));
}

static void setup_limit(struct delay *delay)
{
	char limit[32];

	setup_spare_pages(delay);
	snprintf(limit, sizeof(limit), "%lld", group_get("memory.current") + MEGABYTE);
	group_set("memory.max", limit);
}

/* One fault on a huge page must reclaim 512 small ones, so the fault itself counts for little. */
static void run_limit(struct delay *delay)
{
	volatile char *pages = map(SPARE + HUGE_PAGE, MADV_HUGEPAGE);
	int64_t end_ns = now_ns() + DELAY_MS * MS;

	pages += -(uintptr_t)pages % HUGE_PAGE;
	for (size_t at = 0; at < SPARE && now_ns() < end_ns; at += HUGE_PAGE)
		pages[at] = 1;
}

const struct action hits_memory_limit = { "reclaim", setup_limit, .run = run_limit };

static void run_reclaims(struct delay *delay)
{
	int64_t end_ns = now_ns() + DELAY_MS * MS;

	for (size_t freed = 0; freed < SPARE && now_ns() < end_ns; freed += 4 * MEGABYTE)
		group_set("memory.reclaim", "4M");
}

const struct action reclaims = { "reclaim", setup_spare_pages, .run = run_reclaims };
