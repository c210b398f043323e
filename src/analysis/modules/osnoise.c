/* SPDX-License-Identifier: MIT */
/*
 * What the tracers timerlat and osnoise measured, and what it was made of. The kernel writes a
 * *_noise event as an interrupt, a softirq or a thread leaves the CPU, with a duration that leaves
 * out what ran inside it. The parts of a latency are delivered just ahead of it.
 *
 * timerlat writes a record in its timer's interrupt, and another in the thread that this wakes:
 *
 *	due                     record                                             record
 *	 |-- handler delay --|-- timer IRQ --|-- blocking thread --|-- interference --|
 *
 * The blocking thread is the one that the timer interrupted. The parts need not reach the whole.
 */
#include "analysis/module.h"

#define PER_CPU (TR_TRACK_OF_CPU | TR_TRACK_LATENCY)
/* With a shorter delay, rtla does not blame an idle state either. */
#define MIN_IDLE_EXIT_NS 10000
#define MAX_PARTS 1024
#define MAX_CLOCK_SKEW_NS 1000000000

const struct tr_track_type tr_track_type_timerlat = {
	.name = "timerlat",
	.title = "Timer latency: from a timer's due time until its thread ran",
	.short_title = "Timer latency",
	.singular = "timer latency",
	.subject = "CPU",
	.row_title = "timer latency",
	.options = "--tracer timerlat",
	.args = { { "irq_latency_ns", "IRQ latency" } },
	.flags = PER_CPU,
};

const struct tr_track_type tr_track_type_timerlat_irq = {
	.name = "timerlat_irq",
	.title = "Timer latency: from a timer's due time until its interrupt ran",
	.short_title = "Timer IRQ latency",
	.singular = "timer IRQ latency",
	.subject = "CPU",
	.row_title = "timer IRQ latency",
	.options = "--tracer timerlat",
	.flags = PER_CPU,
};

const struct tr_track_type tr_track_type_timerlat_part = {
	.name = "timerlat_part",
	.title = "Timer latency: its parts",
	.short_title = "Timer latency parts",
	.singular = "part of a timer latency",
	.subject = "Part",
	.row_title = "timer latency parts",
	.options = "--tracer timerlat",
	.flags = PER_CPU | TR_TRACK_SUMS,
};

const struct tr_track_type tr_track_type_noise = {
	.name = "noise",
	.title = "Noise: each time that a busy thread was held up",
	.short_title = "Noise",
	.singular = "noise",
	.subject = "CPU",
	.row_title = "noise",
	.options = "--tracer osnoise",
	.flags = PER_CPU | TR_TRACK_SUMS,
};

const struct tr_track_type tr_track_type_noise_source = {
	.name = "noise_source",
	.title = "Noise: its sources",
	.short_title = "Noise sources",
	.singular = "source of noise",
	.subject = "Source",
	.row_title = "noise sources",
	.options = "--tracer osnoise",
	.flags = PER_CPU | TR_TRACK_SUMS,
};

const struct tr_track_type tr_track_type_total_noise = {
	.name = "total_noise",
	.title = "Noise: the sum in each period",
	.short_title = "Noise per period",
	.singular = "period's noise",
	.subject = "CPU",
	.options = "--tracer osnoise",
	.flags = PER_CPU,
};

/* Also a part's row, since those of different sources lie inside each other. */
enum source { DELAY, THREAD, SOFTIRQ, IRQ, NMI };

struct part {
	const char *name;
	uint64_t start_ns, end_ns; /* on the trace's clock */
	enum source source;
};

struct cpu {
	const char *name;
	GArray *parts;	      /* of the sample that is open; for osnoise, since the last */
	struct part previous; /* the last interrupt between two samples */
	bool has_timerlat;

	bool open; /* the interrupt's record has come, and the thread's not yet */
	bool has_timer_irq, has_blocker;
	uint64_t serial, due_ns, irq_latency_ns;
	int32_t interrupted;
};

struct cpus {
	bool same_clock; /* the events' field "start" is on the trace's clock */
	struct cpu *all[TR_MAX_CPUS];
};

enum { START, DURATION, NAME, NUMBER };

static const char *name_of(struct tr_pass *pass, const char *what, const char *which)
{
	char text[128];

	g_snprintf(text, sizeof(text), "%s%s%s", what, *what && *which ? " " : "", which);
	return tr_pass_intern(pass, &tr_track_type_timerlat_part, tr_str_of(text));
}

/* NULL for an event without a CPU. */
static struct cpu *get_cpu(struct tr_pass *pass)
{
	struct cpus *cpus = pass->state;
	int number = pass->event->cpu;
	char text[8];

	if (number < 0 || cpus->all[number])
		return number < 0 ? NULL : cpus->all[number];

	g_snprintf(text, sizeof(text), "%d", number);
	cpus->all[number] = g_new0(struct cpu, 1);
	cpus->all[number]->name = name_of(pass, "CPU", text);
	cpus->all[number]->parts = g_array_new(false, false, sizeof(struct part));
	return cpus->all[number];
}

/* With another clock, the event's own time is the nearest that there is to the end. */
static struct part place(const struct tr_pass *pass, const struct tr_field *args,
			 enum source source)
{
	const struct cpus *cpus = pass->state;
	uint64_t now_ns = pass->event->ts_ns, start_ns = args[START].u;
	uint64_t duration_ns = MIN(args[DURATION].u, now_ns);

	if (!cpus->same_clock || start_ns > now_ns - duration_ns ||
	    now_ns - duration_ns - start_ns > MAX_CLOCK_SKEW_NS)
		start_ns = now_ns - duration_ns;
	return (struct part){ NULL, start_ns, start_ns + duration_ns, source };
}

static void add_part(struct tr_pass *pass, struct cpu *cpu, struct part part, const char *what,
		     const char *which)
{
	if (cpu->parts->len == MAX_PARTS) {
		tr_pass_note_limit(pass, cpu->has_timerlat ? &tr_track_type_timerlat_part :
							     &tr_track_type_noise_source);
		return;
	}
	part.name = name_of(pass, what, which);
	g_array_append_val(cpu->parts, part);
}

static void deliver(struct tr_pass *pass, const struct tr_track_type *type, struct tr_span span)
{
	/* The thread that the timer interrupted is not the one that is measured. */
	span.thread = type == &tr_track_type_timerlat_irq ? NULL : pass->thread;
	span.cpu = pass->event->cpu;
	tr_pass_deliver_past(pass, type, span);
}

/* Those that end after from_ns. */
static void deliver_parts(struct tr_pass *pass, const struct tr_track_type *type, struct cpu *cpu,
			  uint64_t from_ns)
{
	for (size_t i = 0; i < cpu->parts->len; i++) {
		const struct part *part = &g_array_index(cpu->parts, struct part, i);

		if (part->end_ns < from_ns)
			continue;
		deliver(pass, type,
			(struct tr_span){ .start_ns = part->start_ns,
					  .end_ns = part->end_ns,
					  .name = part->name,
					  .row = part->source });
	}
	g_array_set_size(cpu->parts, 0);
}

/* A time that the kernel measured, and that ends with the present event. */
static struct tr_span measured(const struct tr_pass *pass, const struct cpu *cpu, uint64_t ns)
{
	uint64_t now_ns = pass->event->ts_ns;

	return (struct tr_span){ .start_ns = now_ns - MIN(ns, now_ns),
				 .end_ns = now_ns,
				 .name = cpu->name,
				 .id = pass->event->cpu };
}

enum { SERIAL, CONTEXT, LATENCY };
enum { IN_IRQ, IN_THREAD };

static void on_timerlat(struct tr_pass *pass, const struct tr_field *args)
{
	struct cpu *cpu = args[LATENCY].name ? get_cpu(pass) : NULL;
	int64_t values[TR_MAX_SPAN_ARGS] = TR_UNKNOWN_ARGS;
	struct tr_span span;

	if (!cpu || args[CONTEXT].u > IN_THREAD)
		return;

	span = measured(pass, cpu, args[LATENCY].u);
	cpu->has_timerlat = true;
	if (args[CONTEXT].u == IN_IRQ) {
		g_array_set_size(cpu->parts, 0);
		cpu->open = true;
		cpu->has_timer_irq = cpu->has_blocker = false;
		cpu->serial = args[SERIAL].u;
		cpu->due_ns = span.start_ns;
		cpu->irq_latency_ns = span.end_ns - span.start_ns;
		cpu->interrupted = pass->event->tid;
		deliver(pass, &tr_track_type_timerlat_irq, span);
		return;
	}

	if (cpu->open && cpu->serial == args[SERIAL].u) {
		values[0] = (int64_t)cpu->irq_latency_ns;
		deliver_parts(pass, &tr_track_type_timerlat_part, cpu, 0);
	}
	cpu->open = false;
	span.args = values;
	deliver(pass, &tr_track_type_timerlat, span);
}

/* The first interrupt to end after the timer's record is the one that wrote it. */
static void add_timer_irq(struct tr_pass *pass, struct cpu *cpu, struct part irq)
{
	uint64_t delay_ns = irq.start_ns - MIN(irq.start_ns, cpu->due_ns);
	struct part delay = { NULL, irq.start_ns - delay_ns, irq.start_ns, DELAY };
	bool overlapped = cpu->previous.name && cpu->previous.end_ns > cpu->due_ns;
	bool from_idle = !cpu->interrupted && !overlapped && delay_ns > MIN_IDLE_EXIT_NS;

	if (overlapped)
		add_part(pass, cpu, cpu->previous, "previous IRQ (at most):", cpu->previous.name);
	add_part(pass, cpu, delay, "IRQ handler delay", from_idle ? "(exit from idle)" : "");
	add_part(pass, cpu, irq, "timer IRQ", "");
	cpu->previous.name = NULL;
	cpu->has_timer_irq = true;
}

static void on_noise(struct tr_pass *pass, const struct tr_field *args, enum source source,
		     const char *which)
{
	static const char *const as_source[] = { NULL, "thread", "softirq", "IRQ", "NMI" };
	static const char *const as_part[] = { NULL,
					       "thread interference:", "softirq interference:",
					       "IRQ interference:", "NMI interference" };
	struct cpu *cpu = args[DURATION].name ? get_cpu(pass) : NULL;
	struct part part = place(pass, args, source);

	if (!cpu)
		return;

	if (!cpu->open && source >= IRQ) {
		cpu->previous = part;
		cpu->previous.name = name_of(pass, "", *which ? which : as_source[source]);
	}
	if (!cpu->has_timerlat) {
		add_part(pass, cpu, part, as_source[source], which);
	} else if (!cpu->open) {
		return;
	} else if (source == IRQ && !cpu->has_timer_irq) {
		add_timer_irq(pass, cpu, part);
	} else if (source == THREAD && !cpu->has_blocker && args[NUMBER].i == cpu->interrupted) {
		add_part(pass, cpu, part, "blocking thread:", which);
		cpu->has_blocker = true;
	} else {
		add_part(pass, cpu, part, as_part[source], which);
	}
}

static const char *text_of(const struct tr_field *field)
{
	return field->name && field->type == TR_FIELD_STRING ? field->s : "";
}

static void on_nmi(struct tr_pass *pass, const struct tr_field *args)
{
	on_noise(pass, args, NMI, "");
}

static void on_irq(struct tr_pass *pass, const struct tr_field *args)
{
	on_noise(pass, args, IRQ, text_of(&args[NAME]));
}

static void on_softirq(struct tr_pass *pass, const struct tr_field *args)
{
	on_noise(pass, args, SOFTIRQ, tr_softirq_name((int32_t)args[NAME].i) ?: "");
}

static void on_thread(struct tr_pass *pass, const struct tr_field *args)
{
	on_noise(pass, args, THREAD, text_of(&args[NAME]));
}

/* osnoise's loop saw the clock jump, and counted what the kernel did meanwhile. */
static void on_held_up(struct tr_pass *pass, const struct tr_field *args)
{
	enum { INTERFERENCES = NAME };
	struct cpu *cpu = args[INTERFERENCES].name ? get_cpu(pass) : NULL;
	struct part noise = place(pass, args, DELAY);
	struct tr_span span;

	if (!cpu)
		return;

	if (!args[INTERFERENCES].u) {
		g_array_set_size(cpu->parts, 0);
		add_part(pass, cpu, noise, "hardware or hypervisor", "");
	}
	deliver_parts(pass, &tr_track_type_noise_source, cpu, noise.start_ns);
	span = measured(pass, cpu, 0);
	span.start_ns = noise.start_ns;
	span.end_ns = noise.end_ns;
	deliver(pass, &tr_track_type_noise, span);
}

static void on_period(struct tr_pass *pass, const struct tr_field *args)
{
	struct cpu *cpu = args[0].name ? get_cpu(pass) : NULL;

	if (cpu)
		deliver(pass, &tr_track_type_total_noise,
			measured(pass, cpu, MIN(args[0].u, UINT32_MAX) * 1000));
}

static void start(struct tr_pass *pass)
{
	static const char *const scheduler_clocks[] = { "local", "global", "perf", NULL };
	const char *clock = tr_trace_get_info(pass->trace)->clock;

	((struct cpus *)pass->state)->same_clock =
		!clock || g_strv_contains(scheduler_clocks, clock);
}

static void cut(struct tr_pass *pass, int lost_cpu, uint64_t ts_ns)
{
	struct cpus *cpus = pass->state;

	for (int i = MAX(lost_cpu, 0); i < (lost_cpu < 0 ? TR_MAX_CPUS : lost_cpu + 1); i++) {
		if (!cpus->all[i])
			continue;
		cpus->all[i]->open = false;
		cpus->all[i]->previous.name = NULL;
		g_array_set_size(cpus->all[i]->parts, 0);
	}
}

static void clear(struct tr_pass *pass)
{
	struct cpus *cpus = pass->state;

	for (int i = 0; i < TR_MAX_CPUS; i++) {
		if (cpus->all[i])
			g_array_unref(cpus->all[i]->parts);
		g_free(cpus->all[i]);
	}
}

const struct tr_module tr_module_osnoise = {
	.wants =
		(const struct tr_want[]){
			{ "timerlat",
			  { "seqnum", "context", "timer_latency" },
			  .handle = on_timerlat },
			{ "nmi_noise", { "start", "duration" }, .handle = on_nmi },
			{ "irq_noise", { "start", "duration", "desc" }, .handle = on_irq },
			{ "softirq_noise",
			  { "start", "duration", "vector" },
			  .handle = on_softirq },
			{ "thread_noise",
			  { "start", "duration", "comm", "pid" },
			  .handle = on_thread },
			{ "sample_threshold",
			  { "start", "duration", "interference" },
			  .handle = on_held_up },
			{ "osnoise", { "noise" }, .handle = on_period },
			{ 0 },
		},
	.state_size = sizeof(struct cpus),
	.start = start,
	.cut = cut,
	.clear = clear,
};
