/* SPDX-License-Identifier: MIT */
/* The frequency and the idle state of each CPU. */
#include "analysis/module.h"

const struct tr_track_type tr_track_type_frequency = {
	.name = "frequency",
	.title = "CPU frequency",
	.singular = "frequency",
	.cause = "slow_clock",
	.row_title = "frequency",
	.unit = "kHz",
	.options = "--events cpu_frequency",
	.shape = TR_LEVELS,
	.flags = TR_TRACK_OF_CPU,
	.order = 16,
};

const struct tr_track_type tr_track_type_idle = {
	.name = "idle",
	.title = "Idle states",
	.singular = "idle state",
	.cause = "idle_exit",
	.row_title = "idle states",
	.options = "--events cpu_idle",
	.shape = TR_LEVELS,
	.flags = TR_TRACK_OF_CPU,
	.order = 17,
};

struct level {
	uint64_t since_ns;
	int64_t value;
	bool known;
};

struct levels {
	int cpus; /* one more than the highest seen */
	struct level frequency[TR_MAX_CPUS], idle[TR_MAX_CPUS];
};

static void end_level(struct tr_pass *pass, const struct tr_track_type *type, struct level *level,
		      int cpu, uint64_t ts_ns, bool cut)
{
	if (level->known)
		tr_pass_deliver(pass, type,
				(struct tr_span){ .start_ns = level->since_ns,
						  .end_ns = ts_ns,
						  .id = level->value,
						  .cpu = (int16_t)cpu,
						  .cut = cut });
	level->known = false;
}

static void on_change(struct tr_pass *pass, const struct tr_field *args)
{
	const struct tr_event *event = pass->event;
	bool idle = event->kind == TR_EVENT_IDLE;
	struct levels *levels = pass->state;
	int cpu = event->power.cpu;
	struct level *level;
	bool in_gap;

	if (cpu < 0 || cpu >= TR_MAX_CPUS)
		return;

	/* Any CPU can change another's frequency. */
	in_gap = tr_pass_is_in_gap(pass, cpu) || (!idle && tr_pass_is_in_gap(pass, TR_NO_CPU));
	levels->cpus = MAX(levels->cpus, cpu + 1);
	level = idle ? &levels->idle[cpu] : &levels->frequency[cpu];
	end_level(pass, idle ? &tr_track_type_idle : &tr_track_type_frequency, level, cpu,
		  event->ts_ns, false);
	if (event->power.value >= 0 && !in_gap)
		*level = (struct level){ event->ts_ns, event->power.value, true };
}

static void cut(struct tr_pass *pass, int lost_cpu, uint64_t ts_ns)
{
	struct levels *levels = pass->state;

	for (int cpu = 0; cpu < levels->cpus; cpu++) {
		end_level(pass, &tr_track_type_frequency, &levels->frequency[cpu], cpu, ts_ns,
			  true);
		if (lost_cpu == TR_NO_CPU || lost_cpu == cpu)
			end_level(pass, &tr_track_type_idle, &levels->idle[cpu], cpu, ts_ns, true);
	}
}

const struct tr_module tr_module_power = {
	.wants =
		(const struct tr_want[]){
			{ .kind = TR_EVENT_FREQUENCY, .handle = on_change },
			{ .kind = TR_EVENT_IDLE, .handle = on_change },
			{ 0 },
		},
	.state_size = sizeof(struct levels),
	.cut = cut,
};
