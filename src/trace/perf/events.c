/* SPDX-License-Identifier: MIT */
/* The names of perf's events, for a file that does not store them. */
#include "trace/perf/perf.h"

#include <inttypes.h>

static const char *const hardware[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};
static const char *const software[] = {
	"cpu-clock",	"task-clock",	"page-faults",	    "context-switches", "cpu-migrations",
	"minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
};

static char *cache_name_new(uint64_t config)
{
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",	   "branch",	"node" };
	static const char *const counted[][2] = { { "loads", "load-misses" },
						  { "stores", "store-misses" },
						  { "prefetches", "prefetch-misses" } };
	uint64_t cache = config & 0xff, operation = config >> 8 & 0xff, result = config >> 16;

	if (cache >= G_N_ELEMENTS(caches) || operation >= G_N_ELEMENTS(counted) || result > 1)
		return NULL;
	return g_strconcat(caches[cache], "-", counted[operation][result], NULL);
}

char *perf_event_name_new(const struct perf_attr *attr)
{
	g_autofree char *name = NULL;

	if (attr->name && *attr->name)
		return g_strdup(attr->name);

	if (attr->type == PERF_TYPE_HARDWARE && attr->config < G_N_ELEMENTS(hardware))
		name = g_strdup(hardware[attr->config]);
	else if (attr->type == PERF_TYPE_SOFTWARE && attr->config < G_N_ELEMENTS(software))
		name = g_strdup(software[attr->config]);
	else if (attr->type == PERF_TYPE_HW_CACHE)
		name = cache_name_new(attr->config);
	else if (attr->type == PERF_TYPE_RAW)
		name = g_strdup_printf("r%" PRIx64, attr->config);
	if (!name)
		name = g_strdup_printf("event-%u-%" PRIu64, attr->type, attr->config);
	return g_strconcat(name, attr->no_kernel ? ":u" : attr->no_user ? ":k" : "", NULL);
}
