/* SPDX-License-Identifier: MIT */
/* The page of a report of several boards: what they share, and then each board's sections. */
#include "query/report/boards.h"
#include "export/report/manifest.h"

static void add_board_line(struct tr_page *page, const char *label,
			   const struct tr_report_board *board)
{
	static const char *const methods[][2] = {
		{ "readings", "by readings of both clocks" },
		{ "wall", "by the wall clocks" },
		{ "offset", "by a given offset" },
		{ "clock", "as if the clocks were one" },
	};
	const tr_report *own = board->report;
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "%s: %s events, loss %s", own->board,
			tr_count_text(own->info.events).s, tr_loss_get_status(&own->loss));
	if (!board->machine)
		g_string_append(text, "; all times are on its clock");
	for (size_t i = 0; board->machine && i < G_N_ELEMENTS(methods); i++) {
		if (!g_strcmp0(board->aligned_by, methods[i][0]))
			g_string_append_printf(text, "; aligned %s", methods[i][1]);
	}
	tr_page_fact(page, label, "%s", text->str);
}

void tr_page_add_boards(struct tr_page *page, const tr_report *report)
{
	const struct tr_report_board *board;

	for (size_t i = 0; (board = tr_report_get_board(report, i)); i++)
		add_board_line(page, i ? "" : "Boards", board);
	tr_page_fact(page, "Clocks", "%s", report->boards->clock_text);
	for (unsigned int i = 0; i < report->boards->notes->len; i++)
		tr_page_alert(page, "Note", "%s", (const char *)report->boards->notes->pdata[i]);
}

void tr_page_add_each_board(struct tr_page *page, const tr_report *report)
{
	const struct tr_report_board *board;

	tr_page_fact(page, "Trace", "%s", report->info.path);
	tr_page_add_boards(page, report);
	tr_page_add_loss(page, &report->loss);
	for (unsigned int i = 0; page->style.files && i < page->style.files->len; i++) {
		const struct tr_report_file *file = page->style.files->pdata[i];

		if (file->note)
			tr_page_fact(page, "Note", "%s", file->note);
	}

	for (size_t i = 0; (board = tr_report_get_board(report, i)); i++) {
		g_autofree char *title =
			g_strdup_printf(page->style.markdown ? "Board %s" : "==== Board %s ====",
					board->report->board);
		struct tr_page own = { page->out, page->style,
				       .incomplete = board->report->incomplete };

		own.style.files = NULL;
		tr_page_heading(&own, title);
		own.is_nested = true;
		tr_page_add_sections(&own, board->report);
		if (own.style.markdown)
			tr_page_add_request(&own, board->report);
	}
}
