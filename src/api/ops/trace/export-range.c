#include "api/ops/trace/export-range.h"

#include "api/ops/trace/diagnose.h"
#include "query/diagnose/diagnose.h"
#include "query/why/markers.h"
#include "trace/machines.h"

#include <inttypes.h>

#define DEFAULT_MARGIN_NS (50 * 1000 * 1000)

const struct tr_param tr_export_range_params[] = {
	{ "from", TR_TYPE_DURATION, .metavar = "TIME",
	  .help = "cut from here: a timestamp in seconds, on the trace's clock" },
	{ "to", TR_TYPE_DURATION, .metavar = "TIME", .help = "cut up to here" },
	{ "marker", TR_TYPE_STRING, .metavar = "TEXT",
	  .help = "cut around the first marker with this text" },
	{ "from_marker", TR_TYPE_STRING, .metavar = "TEXT",
	  .help = "cut around the longest section, or stretch, that starts at such a marker" },
	{ "to_marker", TR_TYPE_STRING, .metavar = "TEXT", .help = "the marker that ends it" },
	{ "case", TR_TYPE_INT, .metavar = "N", .min = 1, .max = INT32_MAX,
	  .help = "cut around a slow case that diagnose finds; 1 is its first finding's longest" },
	{ "section", TR_TYPE_STRING, .metavar = "NAME", .help = "for --case, as for diagnose" },
	{ "thread", TR_TYPE_STRING, .short_option = 't', .metavar = "ID|NAME",
	  .help = "for --case, as for diagnose" },
	{ "over", TR_TYPE_DURATION, .metavar = "TIME", .help = "for --case, as for diagnose" },
	{ "margin", TR_TYPE_DURATION, .metavar = "TIME",
	  .help = "keep this much more on each side (default: 50ms, or none with --from and --to)" },
	{ 0 },
};

static bool has(const struct tr_call *call, const char *key)
{
	return tr_json_get(call->params, key);
}

static bool check(const struct tr_call *call, int ways, GError **error)
{
	if (ways > 1)
		return tr_fail(
			error, TR_ERROR_USAGE,
			"times, --marker, --from-marker and --case each choose the range: give only one");
	if (!has(call, "case") &&
	    (has(call, "section") || has(call, "thread") || has(call, "over")))
		return tr_fail(error, TR_ERROR_USAGE, "--section, --thread and --over need --case");
	if (has(call, "to_marker") && !has(call, "from_marker"))
		return tr_fail(error, TR_ERROR_USAGE, "--to-marker needs --from-marker");
	if (!ways && has(call, "margin"))
		return tr_fail(error, TR_ERROR_USAGE, "--margin needs a range to cut");
	if (!*tr_json_get_string(call->params, "marker", "-") ||
	    !*tr_json_get_string(call->params, "from_marker", "-") ||
	    !*tr_json_get_string(call->params, "to_marker", "-"))
		return tr_fail(error, TR_ERROR_USAGE, "a marker cannot be empty");
	return true;
}

/* Of all machines, the first marker or the longest stretch. */
static bool choose_markers(const struct tr_call *call, const tr_index *index,
			   struct tr_export_range *range, GError **error)
{
	const char *single = tr_json_get_string(call->params, "marker", NULL);
	g_autoptr(GError) failures = NULL;
	struct tr_window best = { 0 };
	uint64_t candidates = 0;

	for (unsigned int i = 0; i < index->n_machines; i++) {
		const struct tr_marker_search search = {
			.index = index->machines[i],
			.from = tr_json_get_string(call->params, "from_marker", single),
			.to = tr_json_get_string(call->params, "to_marker", NULL),
			.to_ns = INT64_MAX,
		};
		struct tr_window found = { 0 };
		GError *cause = NULL;

		if (!(single ? tr_markers_choose_first : tr_markers_choose_window)(&search, &found,
										   &cause))
			tr_error_add_board(&failures, search.index->board, cause);
		else if (!candidates ||
			 (single ? found.from_ns < best.from_ns :
				   found.to_ns - found.from_ns > best.to_ns - best.from_ns))
			best = found;
		candidates += found.candidates;
	}
	if (!candidates) {
		g_propagate_error(error, g_steal_pointer(&failures));
		return false;
	}
	if (single && candidates > 1)
		tr_notify(call->observer, TR_NOTICE_WARNING,
			  "%" PRIu64 " markers fit; the cut is around the first", candidates);
	range->from_ns = best.from_ns;
	range->to_ns = best.to_ns;
	return true;
}

static int longest_first(const void *left, const void *right)
{
	const struct tr_case *a = left, *b = right;
	int64_t x = a->to_ns - a->from_ns, y = b->to_ns - b->from_ns;

	return (x < y) - (x > y);
}

static bool choose_case(const struct tr_call *call, const tr_index *index,
			struct tr_export_range *range, GError **error)
{
	const struct tr_diagnose_query query = tr_call_get_subject(call);
	g_autoptr(tr_diagnosis) diagnosis =
		tr_diagnose_query_check(&query, error) ?
			tr_diagnosis_new(index, &query, &call->wait, error) :
			NULL;
	int64_t wanted = tr_json_get_int(call->params, "case", 1), before = 0;

	if (!diagnosis)
		return false;
	for (unsigned int i = 0; i < diagnosis->findings->len; i++) {
		g_autoptr(GArray) cases = g_array_copy(
			g_array_index(diagnosis->findings, struct tr_finding, i).subject->cases);

		if (wanted - before <= cases->len) {
			g_array_sort(cases, longest_first);
			range->from_ns =
				g_array_index(cases, struct tr_case, wanted - before - 1).from_ns;
			range->to_ns =
				g_array_index(cases, struct tr_case, wanted - before - 1).to_ns;
			return true;
		}
		before += cases->len;
	}
	tr_fail(error, TR_ERROR_NOT_FOUND, "there is no case %" PRId64 ": diagnose finds %" PRId64,
		wanted, before);
	return tr_remedy(error, "--section, --thread and --over say what is slow");
}

bool tr_export_range_choose(struct tr_call *call, tr_trace_lease *lease,
			    struct tr_export_range *range, GError **error)
{
	bool times = has(call, "from") || has(call, "to");
	int ways = times + has(call, "marker") + has(call, "from_marker") + has(call, "case");
	uint64_t margin_ns =
		tr_params_get_ns(call->params, "margin", times ? 0 : DEFAULT_MARGIN_NS);

	*range = (struct tr_export_range){ .given = ways,
					   .from_ns = tr_params_get_ns(call->params, "from", 0),
					   .to_ns = tr_params_get_ns(call->params, "to", -1) };
	if (!check(call, ways, error))
		return false;
	if (range->from_ns >= range->to_ns)
		return tr_fail(error, TR_ERROR_USAGE, "the range must end after it starts");

	if (ways && !times) {
		const tr_index *index = tr_trace_lease_get_machines(lease, error);

		if (!index ||
		    !(has(call, "case") ? choose_case : choose_markers)(call, index, range, error))
			return false;
	}
	range->from_ns -= MIN(margin_ns, range->from_ns);
	range->to_ns += MIN(margin_ns, UINT64_MAX - range->to_ns);
	return true;
}
