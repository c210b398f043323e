#include "record/plan/diagnostic.h"

#include "base/json.h"
#include "index/packets.h"
#include "record/recorders.h"
#include "trace/defined-sections.h"

#include <string.h>

/* Enough to name the hot function of a delay of some tens of milliseconds, and off any tick. */
#define SAMPLES_PER_SECOND 199
/* Twice the usual, since stacks are long and draining a buffer disturbs. */
#define BUFFER_TEXT "8M"
#define BUFFER_BYTES ((uint64_t)8 << 20)

enum { STACKS, FAULTS, SAMPLES, N_EXTRAS };

const char *const tr_diagnostic_extras[] = { "stacks", "faults", "samples", NULL };

static const char *const consequences[N_EXTRAS] = {
	[STACKS] = "Without kernel stacks, the call in which a thread blocked is not known",
	[FAULTS] = "Without a probe on page faults, they may look like computing",
	[SAMPLES] = "Without samples, the function that computed is not known",
};

struct attempt {
	tr_session *session;
	const tr_request *request;
	const struct tr_wait *wait;
	const struct tr_diagnostic_choice *choice;
};

tr_request *tr_diagnostic_request_new(json_object *options, GError **error)
{
	g_autoptr(GPtrArray) entries = tr_params_flatten(tr_request_params);
	g_autoptr(json_object) params = json_object_new_object();
	g_autoptr(json_object) checked = NULL;

	for (unsigned int i = 0; i < entries->len; i++) {
		const char *key = ((const struct tr_param *)entries->pdata[i])->name;

		tr_json_set(params, key, tr_json_copy(tr_json_get(options, key)));
	}
	tr_json_set_string(params, "recipe", "diagnose");
	checked = tr_params_check(tr_request_params, params, error);
	return checked ? tr_request_new(checked, error) : NULL;
}

static bool has(const GPtrArray *names, const char *name)
{
	return g_ptr_array_find_with_equal_func((GPtrArray *)names, name, g_str_equal, NULL);
}

/* Of several boards, only one may have them. */
static void add_section_events(json_object *params, const struct tr_diagnostic_choice *choice)
{
	json_object *events =
		tr_json_get(params, choice->one_of_several ? "optional_events" : "events");

	for (unsigned int i = 0; i < choice->sections->len; i++) {
		const struct tr_defined_section *section = choice->sections->pdata[i];

		if (section->begin.event)
			tr_json_push_string(events, section->begin.event);
		if (section->end.event)
			tr_json_push_string(events, section->end.event);
	}
}

static bool can_sample(const struct tr_facts *facts)
{
	g_autoptr(GPtrArray) recorders = tr_recorders_ranked();

	for (unsigned int i = 0; i < recorders->len; i++) {
		const struct tr_recorder *recorder = recorders->pdata[i];
		const char *const *sources = recorder->companion.sources;

		if (sources && g_strv_contains(sources, "frequency") &&
		    recorder->available(facts, NULL))
			return true;
	}
	return false;
}

/* What the facts alone rule out, which saves asking the board. */
static const char *find_obstacle(const struct tr_facts *facts,
				 const struct tr_diagnostic_choice *choice, int extra)
{
	if (g_strv_contains(choice->without, tr_diagnostic_extras[extra]))
		return "left out on request";
	if (extra == FAULTS && !choice->may_probe)
		return "an agent may set no probe without --allow-run";
	if (extra == STACKS && !has(facts->tracefs_files, "options/stacktrace"))
		return "the kernel lacks CONFIG_STACKTRACE";
	if (extra == FAULTS && !has(facts->tracefs_files, "kprobe_events"))
		return "the kernel lacks CONFIG_KPROBE_EVENTS";
	if (extra == SAMPLES && !can_sample(facts))
		return "the board lacks perf, or its kernel CONFIG_PERF_EVENTS";
	return NULL;
}

static void leave_out(const struct attempt *attempt, int extra, const char *reason)
{
	g_ptr_array_add(attempt->choice->left_out,
			g_strdup_printf("%s: %.*s.", consequences[extra],
					(int)strcspn(reason, "\n"), reason));
}

static tr_plan *plan_with(const struct attempt *attempt, unsigned int extras,
			  const struct tr_observer *observer, GError **error)
{
	const struct tr_facts *facts = tr_session_get_facts(attempt->session);
	g_autoptr(json_object) params = tr_json_copy(attempt->request->json);
	g_autoptr(tr_request) request = NULL;

	/* The times are then those of the program's own logs, and agree between CPUs. */
	if (has(facts->clocks, "mono"))
		tr_json_set_string(params, "clock", "mono");
	if (!attempt->request->buffer_bytes && tr_facts_check_memory(facts, 8 * BUFFER_BYTES, NULL))
		tr_json_set_string(params, "buffer_size", BUFFER_TEXT);
	add_section_events(params, attempt->choice);
	if (attempt->choice->one_of_several) {
		tr_json_push_string(tr_json_get(params, "optional_events"), TR_PACKET_SENT_EVENT);
		tr_json_push_string(tr_json_get(params, "optional_events"),
				    TR_PACKET_RECEIVED_EVENT);
	}
	if (extras & 1u << STACKS)
		tr_json_push_string(tr_json_set_array(params, "stacks"), "sched:sched_switch");
	if (extras & 1u << FAULTS)
		tr_json_push_string(tr_json_set_array(params, "probe"), "handle_mm_fault");
	if (extras & 1u << SAMPLES)
		tr_json_set_int(params, "frequency", SAMPLES_PER_SECOND);
	else
		json_object_object_del(params, "sysroot");

	request = tr_request_new(params, error);
	return request ? tr_plan_new(attempt->session, request, observer, attempt->wait, error) :
			 NULL;
}

/* Anything else, such as a lost link, says nothing about what the board can record. */
static bool is_refusal(const GError *error)
{
	return g_error_matches(error, TR_ERROR, TR_ERROR_REFUSED) ||
	       g_error_matches(error, TR_ERROR, TR_ERROR_LOGIN) ||
	       g_error_matches(error, TR_ERROR, TR_ERROR_BUSY);
}

/* The events alone come first, so that a fault of the request itself is not put down to an extra.
 */
static tr_plan *plan_one_by_one(const struct attempt *attempt, unsigned int wanted, GError **error)
{
	g_autoptr(tr_plan) plan = plan_with(attempt, 0, NULL, error);
	unsigned int accepted = 0;

	for (int extra = 0; plan && extra < N_EXTRAS; extra++) {
		g_autoptr(GError) cause = NULL;
		tr_plan *larger;

		if (!(wanted & 1u << extra))
			continue;
		larger = plan_with(attempt, accepted | 1u << extra, NULL, &cause);
		if (larger) {
			accepted |= 1u << extra;
			tr_plan_free(plan);
			plan = larger;
		} else if (is_refusal(cause)) {
			leave_out(attempt, extra, cause->message);
		} else {
			g_propagate_error(error, g_steal_pointer(&cause));
			return NULL;
		}
	}
	return g_steal_pointer(&plan);
}

tr_plan *tr_diagnostic_plan_new(tr_session *session, const tr_request *request,
				const struct tr_diagnostic_choice *choice,
				const struct tr_observer *observer, const struct tr_wait *wait,
				GError **error)
{
	const struct attempt attempt = { session, request, wait, choice };
	unsigned int wanted = 0;
	tr_plan *plan;

	for (int extra = 0; extra < N_EXTRAS; extra++) {
		const char *obstacle = find_obstacle(tr_session_get_facts(session), choice, extra);

		if (obstacle)
			leave_out(&attempt, extra, obstacle);
		else
			wanted |= 1u << extra;
	}

	plan = plan_with(&attempt, wanted, observer, error);
	if (plan || !wanted || !is_refusal(*error))
		return plan;
	g_clear_error(error);
	return plan_one_by_one(&attempt, wanted, error);
}
