#include "api/selftest/checks.h"

#include <string.h>

/* As in workload.sh. */
#define NAMED_FORKS 5
#define ALL_FORKS 7
#define READS 50
#define MARKERS 5
#define DRAINED_MARKERS 300

#define FORKS "\"events\": \"sched_process_fork\""
#define SCHED "\"events\": \"sched_process_fork,sched_switch\""
#define ONLY "\"program_only\": true"
#define NAMED_FORK "\"sched_process_fork:parent_comm == \\\"NAME\\\"\""

static bool exactly(unsigned int found, unsigned int planted, const char *what, GError **error)
{
	return found == planted ||
	       tr_fail(error, TR_ERROR_RECORD, "the trace has %u %s, and should have %u", found,
		       what, planted);
}

static bool at_least(unsigned int found, unsigned int least, const char *what, GError **error)
{
	return found >= least ||
	       tr_fail(error, TR_ERROR_RECORD, "the trace has %u %s, and should have at least %u",
		       found, what, least);
}

static bool has_status(const struct tr_evidence *evidence, const char *wanted, GError **error)
{
	const char *status = evidence->manifest->status;

	return g_str_equal(status, wanted) ||
	       tr_fail(error, TR_ERROR_RECORD, "the recording is '%s', and should be '%s'", status,
		       wanted);
}

static bool has_forks(const struct tr_evidence *evidence, GError **error)
{
	return exactly(evidence->named_forks, NAMED_FORKS, "forks of the workload", error);
}

static bool has_switches(const struct tr_evidence *evidence, GError **error)
{
	return at_least(evidence->named_switches, 1, "switches to the workload", error);
}

static bool verify_events(const struct tr_evidence *evidence, GError **error)
{
	return has_forks(evidence, error) && has_switches(evidence, error);
}

static bool verify_duration(const struct tr_evidence *evidence, GError **error)
{
	return has_status(evidence, "complete", error) &&
	       at_least(evidence->switches, 1, "switches", error);
}

static bool verify_filter(const struct tr_evidence *evidence, GError **error)
{
	return has_forks(evidence, error) && exactly(evidence->forks, NAMED_FORKS, "forks", error);
}

static bool verify_followed(const struct tr_evidence *evidence, GError **error)
{
	return has_forks(evidence, error) && exactly(evidence->forks, ALL_FORKS, "forks", error);
}

static bool verify_program(const struct tr_evidence *evidence, GError **error)
{
	if (!strstr(evidence->output, evidence->name))
		return tr_fail(error, TR_ERROR_RECORD, "the program's output did not arrive");
	return verify_followed(evidence, error);
}

/* Where a board hides its symbols, the recording says so and has only addresses. */
static unsigned int count_calls(const struct tr_evidence *evidence)
{
	bool warned = evidence->manifest->warnings->len;

	return evidence->wanted_entries + (warned ? evidence->unknown_entries : 0);
}

static bool has_calls(const struct tr_evidence *evidence, GError **error)
{
	return at_least(count_calls(evidence), READS, "calls of " TR_SELFTEST_FUNCTION, error);
}

static bool verify_functions(const struct tr_evidence *evidence, GError **error)
{
	return has_calls(evidence, error) && exactly(evidence->entries - count_calls(evidence), 0,
						     "calls of other functions", error);
}

/* Other functions are no fault here: the kernel may graph an interrupt along with the root. */
static bool verify_graph(const struct tr_evidence *evidence, GError **error)
{
	return has_calls(evidence, error) &&
	       at_least(evidence->exits, READS, "returns from functions", error);
}

static bool verify_probe(const struct tr_evidence *evidence, GError **error)
{
	const struct tr_manifest_probe *probe = evidence->manifest->probes->pdata[0];

	/* The filters leave the reads of one byte, and so show that the values are right. */
	return at_least(probe->entries.value, READS, "calls of " TR_SELFTEST_FUNCTION, error) &&
	       at_least(probe->returns.value, READS, "returns from it", error);
}

static bool verify_timerlat(const struct tr_evidence *evidence, GError **error)
{
	return at_least(evidence->timer_samples, 2, "records of timerlat", error) &&
	       at_least(evidence->irq_noises, 1, "interrupts", error);
}

static bool verify_stacks(const struct tr_evidence *evidence, GError **error)
{
	return has_forks(evidence, error) &&
	       at_least(evidence->stacks, NAMED_FORKS, "kernel stacks", error);
}

static bool has_markers(const struct tr_evidence *evidence, unsigned int planted, GError **error)
{
	return exactly(evidence->markers, planted, "markers", error) &&
	       exactly(evidence->markers_in_order, planted, "markers in order", error);
}

static bool verify_markers(const struct tr_evidence *evidence, GError **error)
{
	return has_markers(evidence, MARKERS, error);
}

static bool verify_draining(const struct tr_evidence *evidence, GError **error)
{
	return at_least(evidence->markers, DRAINED_MARKERS, "markers", error) &&
	       has_markers(evidence, g_ascii_strtoull(evidence->output, NULL, 10), error);
}

static bool is_caught(const struct tr_evidence *evidence, GError **error)
{
	return (evidence->manifest->until && evidence->manifest->until->caught.value) ||
	       tr_fail(error, TR_ERROR_RECORD, "the spike was not caught");
}

static bool verify_spike(const struct tr_evidence *evidence, GError **error)
{
	return is_caught(evidence, error) &&
	       exactly(evidence->named_forks, 1, "forks of the workload", error);
}

static bool verify_wakeup_spike(const struct tr_evidence *evidence, GError **error)
{
	return is_caught(evidence, error) &&
	       at_least(evidence->named_wakeups, 1, "wakeups of the workload", error) &&
	       has_switches(evidence, error);
}

static bool verify_stop(const struct tr_evidence *evidence, GError **error)
{
	return has_status(evidence, "stopped", error) && has_forks(evidence, error);
}

static bool verify_user_events(const struct tr_evidence *evidence, GError **error)
{
	return at_least(evidence->library_events, 1, "user events of the workload", error);
}

static bool verify_samples(const struct tr_evidence *evidence, GError **error)
{
	return at_least(evidence->samples, 5, "samples with a call stack", error);
}

static bool verify_off_cpu(const struct tr_evidence *evidence, GError **error)
{
	return at_least(evidence->off_cpu_samples, 1, "off-CPU samples with a call stack", error);
}

const struct tr_selftest_check tr_selftest_checks[] = {
	{ "events", "tracefs", SCHED, "forks", .verify = verify_events },
	{ "duration", "tracefs", SCHED ", \"duration\": \"500ms\"", NULL, .verify = verify_duration,
	  .planting = TR_PLANT_NOTHING },
	{ "filter", "tracefs", FORKS ", \"filter\": " NAMED_FORK, "forks",
	  .verify = verify_filter },
	{ "program", "tracefs", FORKS ", " ONLY, "program", .verify = verify_program,
	  .exit_status = 7 },
	{ "pid", "tracefs", FORKS ", \"duration\": 0", "bystander", .verify = verify_followed,
	  .planting = TR_PLANT_FOLLOWED },
	{ "functions", "tracefs", "\"functions\": \"" TR_SELFTEST_FUNCTION "\", " ONLY, "reads",
	  .verify = verify_functions },
	{ "graph", "tracefs",
	  "\"graph_roots\": \"" TR_SELFTEST_FUNCTION "\", \"graph_depth\": 1, " ONLY, "reads",
	  .verify = verify_graph },
	{ "stacks", "tracefs", FORKS ", \"stacks\": \"sched_process_fork\", " ONLY, "forks",
	  .verify = verify_stacks },
	{ "markers", "tracefs", FORKS ", \"markers\": true", "markers", .verify = verify_markers },
	{ "draining", "tracefs",
	  "\"events\": \"sched_process_exec\", \"buffer_size\": \"256K\", "
	  "\"filter\": \"sched_process_exec:pid == 0\"",
	  "flood", .verify = verify_draining },
	{ "spike", "tracefs", FORKS ", \"until\": " NAMED_FORK, "forks", .verify = verify_spike },
	{ "wakeup_spike", "tracefs",
	  FORKS ", \"until\": \"wakeup > 1us\", \"until_thread\": \"NAME\"", "naps",
	  .verify = verify_wakeup_spike },
	{ "stop", "tracefs", FORKS ", \"duration\": 0", "bystander", .verify = verify_stop,
	  .planting = TR_PLANT_BYSTANDER },
	{ "probe", "tracefs",
	  "\"probe\": \"" TR_SELFTEST_FUNCTION "(_, _, count:u32) -> long\", " ONLY ", "
	  "\"filter\": [\"*__entry:count == 1\", \"*__return:ret == 1\"]",
	  "reads", .verify = verify_probe },
	{ "timerlat", "tracefs", "\"tracer\": \"timerlat\"", "naps", .verify = verify_timerlat },
	{ "trace_cmd", "trace-cmd", SCHED, "forks", .verify = verify_events },
	{ "lttng_kernel", "lttng", SCHED, "forks", .verify = verify_events },
	{ "lttng_user", "lttng",
	  "\"user_events\": \"lttng_ust_statedump\", \"allow_pending_events\": true", "user_events",
	  .verify = verify_user_events, .needs = "find_lttng_ust" },
	{ "perfetto", "perfetto", SCHED, "forks", .verify = verify_events },
	{ "perf_samples", "perf", "\"frequency\": 99, " ONLY, "spin", .verify = verify_samples },
	{ "perf_off_cpu", "perf", "\"off_cpu\": true, " ONLY, "naps", .verify = verify_off_cpu },
	{ 0 },
};
