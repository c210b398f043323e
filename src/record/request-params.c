/* What can be asked of a recording: options, JSON-RPC parameters and recipe keys. */
#include "record/recorders.h"

#include <pthread.h>

#define SECOND INT64_C(1000000000)
#define KIB INT64_C(1024)

/* These two tables are made once from the recorders, best first, and are never freed. */
static struct tr_param tool_params[] = {
	{ .name = "tool",
	  .type = TR_TYPE_CHOICE,
	  .group = TR_GROUP_RECORDER,
	  .help = "the recorder (default: auto, the best that fits)" },
	{ 0 },
};
static struct tr_param *recorder_params;
/* It is pthreads', as ThreadSanitizer cannot see inside GLib's. */
static pthread_once_t tables_made = PTHREAD_ONCE_INIT;

static void make_tables(void)
{
	g_autoptr(GPtrArray) ranked = tr_recorders_ranked();
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	const char **names = g_new0(const char *, ranked->len + 2);
	size_t count = 0, named = 1;

	names[0] = "auto";
	tool_params[0].choices = names;
	recorder_params = g_new0(struct tr_param, ranked->len + 1);
	for (size_t i = 0; i < ranked->len; i++) {
		const struct tr_recorder *recorder = ranked->pdata[i];

		if (recorder->keys)
			names[named++] = recorder->name;
		if (g_hash_table_add(seen, (void *)recorder->params))
			recorder_params[count++] =
				(struct tr_param)TR_PARAMS_INCLUDE(recorder->params);
	}
}

static const struct tr_param *get_tool_params(void)
{
	pthread_once(&tables_made, make_tables);
	return tool_params;
}

static const struct tr_param *get_recorder_params(void)
{
	pthread_once(&tables_made, make_tables);
	return recorder_params;
}

const struct tr_param tr_recipe_params[] = {
	{ .name = "events",
	  .flags = TR_PARAM_COMMAS | TR_PARAM_EVENTS | TR_PARAM_SOURCE,
	  .short_option = 'e',
	  .metavar = "EVENT,...",
	  .group = TR_GROUP_COMMON,
	  .help = "events by system, name or glob: sched, sched:sched_switch, 'irq_*'" },
	{ .name = "optional_events",
	  .flags = TR_PARAM_COMMAS | TR_PARAM_EVENTS | TR_PARAM_SOURCE,
	  .metavar = "EVENT,...",
	  .help = "events to add where the board has them" },
	{ .name = "filter",
	  .flags = TR_PARAM_LIST,
	  .metavar = "EVENT:EXPR",
	  .group = TR_GROUP_SCOPE,
	  .help = "keep only matching events: 'sched_switch:prev_prio < 100'" },
	{ .name = "stacks",
	  .flags = TR_PARAM_COMMAS | TR_PARAM_EVENTS,
	  .metavar = "EVENT,...",
	  .group = TR_GROUP_SOURCES,
	  .help = "record the kernel stack at these events" },
	TR_PARAMS_INCLUDE_FROM(get_tool_params),
	{ .name = "duration",
	  .type = TR_TYPE_DURATION,
	  .short_option = 'd',
	  .max = SECOND * 86400 * 30,
	  .group = TR_GROUP_COMMON,
	  .help = "how long to record; 0 is until stopped (default: 5s, or while the program runs)" },
	{ .name = "cpus",
	  .flags = TR_PARAM_COMMAS,
	  .metavar = "LIST",
	  .group = TR_GROUP_SCOPE,
	  .help = "record only on these CPUs: 0,2-3" },
	{ .name = "buffer_size",
	  .type = TR_TYPE_SIZE,
	  .min = 4 * KIB,
	  .max = 64 * KIB * KIB * KIB,
	  .group = TR_GROUP_RECORDER,
	  .help = "the kernel's buffer for each CPU (default: 4M)" },
	{ .name = "overwrite",
	  .type = TR_TYPE_BOOL,
	  .group = TR_GROUP_RECORDER,
	  .help = "when a buffer is full, lose the oldest events; if not, the newest" },
	{ .name = "program_only",
	  .type = TR_TYPE_BOOL,
	  .group = TR_GROUP_SCOPE,
	  .help = "trace only the program and its children, not the whole board" },
	TR_PARAMS_INCLUDE_FROM(get_recorder_params),
	{ .name = "sysroot",
	  .flags = TR_PARAM_READS,
	  .metavar = "DIR",
	  .group = TR_GROUP_RECORDER,
	  .help = "a copy of the board's files with their symbols, for samples and probes" },
	{ .name = "program",
	  .flags = TR_PARAM_TRAILING | TR_PARAM_RUNS,
	  .metavar = "PROGRAM ARGS",
	  .help = "a program to run on the board while recording" },
	{ 0 },
};

const struct tr_param tr_request_params[] = {
	{ .name = "recipe",
	  .short_option = 'r',
	  .metavar = "NAME|FILE",
	  .group = TR_GROUP_COMMON,
	  .help = "start from a recipe; see 'tracerec recipes'" },
	TR_PARAMS_INCLUDE(tr_recipe_params),
	{ .name = "pid",
	  .type = TR_TYPE_INT,
	  .min = 1,
	  .max = 1 << 22,
	  .group = TR_GROUP_SCOPE,
	  .help = "trace only this process, with its threads and children" },
	{ .name = "push",
	  .flags = TR_PARAM_LIST | TR_PARAM_READS | TR_PARAM_RUNS,
	  .metavar = "FILE",
	  .group = TR_GROUP_SCRIPTS,
	  .help = "copy this file to the board for the program, and remove it afterwards" },
	{ .name = "fail_on_loss",
	  .type = TR_TYPE_BOOL,
	  .group = TR_GROUP_SCRIPTS,
	  .help = "exit with 5 unless nothing was lost" },
	{ .name = "timeout",
	  .type = TR_TYPE_DURATION,
	  .min = SECOND / 1000,
	  .max = SECOND * 86400 * 31,
	  .group = TR_GROUP_SCRIPTS,
	  .help = "give up when the whole job has taken this long" },
	{ .name = "link_timeout",
	  .type = TR_TYPE_DURATION,
	  .min = SECOND,
	  .max = SECOND * 3600,
	  .group = TR_GROUP_CONNECTION,
	  .help = "how long either end waits for the other (default: 30s)" },
	{ .name = "on_lost_link",
	  TR_PARAM_CHOICES("keep", "discard"),
	  .group = TR_GROUP_CONNECTION,
	  .help = "what the board does with undelivered data (default: keep, for 'recover')" },
	{ 0 },
};
