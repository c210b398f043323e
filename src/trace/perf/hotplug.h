/* perf.data has no sign of a CPU that perf missed, so a file beside it names those. */
#pragma once

#define TR_PERF_HOTPLUG "hotplug.json"
#define TR_PERF_HOTPLUG_SCHEMA "hotplug/1"
