#include "trace/loss.h"

#include "base/json.h"

struct tr_loss tr_loss_copy(const struct tr_loss *loss)
{
	struct tr_loss copy = *loss;

	copy.details = loss->details ? g_array_copy(loss->details) : NULL;
	copy.boards = loss->boards ? g_array_copy(loss->boards) : NULL;
	return copy;
}

void tr_loss_clear(struct tr_loss *loss)
{
	if (loss->details)
		g_array_unref(loss->details);
	if (loss->boards)
		g_array_unref(loss->boards);
	*loss = (struct tr_loss){ 0 };
}

void tr_loss_add_range(struct tr_loss *loss, const char *cause, int cpu, int64_t events,
		       int64_t from_ns, int64_t to_ns)
{
	struct tr_loss_detail detail = { cause, cpu, MAX(events, TR_LOSS_UNKNOWN), from_ns, to_ns };

	if (!events)
		return;
	if (!loss->details)
		loss->details = g_array_new(false, false, sizeof(detail));
	g_array_append_val(loss->details, detail);
	loss->lower_bound |= events < 0;
}

void tr_loss_add(struct tr_loss *loss, const char *cause, int cpu, int64_t events)
{
	tr_loss_add_range(loss, cause, cpu, events, TR_LOSS_NO_TIME, TR_LOSS_NO_TIME);
}

void tr_loss_add_board(struct tr_loss *sum, const char *name, const struct tr_loss *own)
{
	struct tr_loss_board board = { g_intern_string(name), tr_loss_get_status(own), 0 };

	sum->known = own->known && (sum->known || !sum->boards);
	sum->lower_bound |= own->lower_bound;
	if (sum->details && own->details)
		g_array_append_vals(sum->details, own->details->data, own->details->len);
	else if (own->details)
		sum->details = g_array_copy(own->details);
	if (!name)
		return;

	board.end = tr_loss_count_details(sum);
	sum->boards = sum->boards ?: g_array_new(false, false, sizeof(board));
	g_array_append_val(sum->boards, board);
	/* A board that cannot tell may have lost more. */
	for (unsigned int i = 0; board.end && i < sum->boards->len; i++)
		sum->lower_bound |= g_str_equal(
			g_array_index(sum->boards, struct tr_loss_board, i).status, "unknown");
}

size_t tr_loss_count_details(const struct tr_loss *loss)
{
	return loss->details ? loss->details->len : 0;
}

const struct tr_loss_detail *tr_loss_get_detail(const struct tr_loss *loss, size_t index)
{
	return &g_array_index(loss->details, struct tr_loss_detail, index);
}

const char *tr_loss_get_status(const struct tr_loss *loss)
{
	return tr_loss_count_details(loss) ? "lost" : loss->known ? "none" : "unknown";
}

int64_t tr_loss_events(const struct tr_loss *loss)
{
	int64_t total = 0;

	for (size_t i = 0; i < tr_loss_count_details(loss); i++) {
		if (__builtin_add_overflow(total, MAX(tr_loss_get_detail(loss, i)->events, 0),
					   &total))
			return INT64_MAX;
	}
	return total;
}

static void set_unless(json_object *object, const char *key, int64_t value, int64_t unknown)
{
	tr_json_set(object, key, value == unknown ? NULL : json_object_new_int64(value));
}

static void add_boards(const GArray *boards, json_object *object)
{
	json_object *statuses = tr_json_set_object(object, "boards");

	for (size_t i = 0, detail = 0; i < boards->len; i++) {
		const struct tr_loss_board *board = &g_array_index(boards, struct tr_loss_board, i);

		tr_json_set_string(statuses, board->name, board->status);
		for (; detail < board->end; detail++)
			tr_json_set_string(tr_json_at(tr_json_get(object, "details"), detail),
					   "board", board->name);
	}
}

json_object *tr_loss_to_json(const struct tr_loss *loss)
{
	json_object *object = json_object_new_object();
	const char *status = tr_loss_get_status(loss);
	json_object *details;

	tr_json_set_string(object, "status", status);
	set_unless(object, "events", tr_loss_events(loss), g_str_equal(status, "none") ? -1 : 0);
	tr_json_set_bool(object, "lower_bound", loss->lower_bound);
	details = tr_json_set_array(object, "details");
	for (size_t i = 0; i < tr_loss_count_details(loss); i++) {
		const struct tr_loss_detail *detail = tr_loss_get_detail(loss, i);
		json_object *row = tr_json_push_object(details);

		tr_json_set_string(row, "cause", detail->cause);
		set_unless(row, "cpu", detail->cpu, TR_LOSS_UNKNOWN);
		set_unless(row, "events", detail->events, TR_LOSS_UNKNOWN);
		set_unless(row, "from_ns", detail->from_ns, TR_LOSS_NO_TIME);
		set_unless(row, "to_ns", detail->to_ns, TR_LOSS_NO_TIME);
	}
	if (loss->boards)
		add_boards(loss->boards, object);
	return object;
}
