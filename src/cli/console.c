#include "cli/console.h"

#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define BAR_CELLS 24
#define BAR_INTERVAL_US 100000
#define LINE_INTERVAL_US ((int64_t)10 * G_USEC_PER_SEC)
#define MAX_ANSWER_BYTES 4096

struct tr_console {
	struct tr_observer observer;
	const struct tr_call *call;
	struct tr_lock lock;
	bool quiet;
	bool terminal;
	bool bar_shown;
	int64_t progress_us; /* when progress was last shown, or the phase began */
	int64_t loss_us;
};

bool tr_terminal_is_capable(int fd)
{
	return isatty(fd) && g_strcmp0(getenv("TERM"), "dumb") != 0;
}

int tr_terminal_columns(int fd)
{
	const char *text = getenv("COLUMNS");
	struct winsize size;
	gint64 columns;

	if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col >= 20)
		return size.ws_col;
	if (text && g_ascii_string_to_signed(text, 10, 20, 10000, &columns, NULL))
		return (int)columns;
	return 100;
}

static void erase_bar(tr_console *console)
{
	if (console->bar_shown)
		fputs("\r\033[K", stderr);
	console->bar_shown = false;
}

static void print_line(tr_console *console, const char *before, const char *text, const char *after)
{
	g_autofree char *printable = tr_text_printable_lines_new(text);

	erase_bar(console);
	fprintf(stderr, "%s%s%s\n", before, printable, after);
}

static struct tr_short_text amount_text(uint64_t amount, enum tr_unit unit)
{
	struct tr_short_text text;

	if (unit == TR_UNIT_BYTES)
		return tr_size_text(amount);
	if (unit == TR_UNIT_MS)
		g_snprintf(text.s, sizeof(text.s), "%.1f s", (double)amount / 1000);
	else
		g_snprintf(text.s, sizeof(text.s), "%" PRIu64, amount);
	return text;
}

static void append_bar(GString *line, const struct tr_notice *notice)
{
	double filled = (double)notice->done / (double)notice->total * BAR_CELLS;

	g_string_append_c(line, '[');
	for (int i = 0; i < BAR_CELLS; i++)
		g_string_append_c(line, i + 1 <= filled ? '#' : '-');
	g_string_append(line, "] ");
}

static void show_progress(tr_console *console, const struct tr_notice *notice)
{
	int64_t now_us = g_get_monotonic_time();
	g_autoptr(GString) line = NULL;

	if (notice->total && notice->done >= notice->total) {
		erase_bar(console);
		return;
	}
	if (now_us - console->progress_us <
	    (console->terminal ? BAR_INTERVAL_US : LINE_INTERVAL_US))
		return;

	console->progress_us = now_us;
	line = g_string_new("  ");
	if (console->terminal && notice->total)
		append_bar(line, notice);
	tr_text_append_printable(line, notice->text ? notice->text : "", -1);
	g_string_append_printf(line, ": %s", amount_text(notice->done, notice->unit).s);
	if (notice->total)
		g_string_append_printf(line, " of %s", amount_text(notice->total, notice->unit).s);

	if (console->terminal)
		fprintf(stderr, "\r%.*s\033[K", tr_terminal_columns(STDERR_FILENO) - 1, line->str);
	else
		fprintf(stderr, "%s\n", line->str);
	console->bar_shown = console->terminal;
}

static void show_loss(tr_console *console, const struct tr_notice *notice)
{
	int64_t now_us = g_get_monotonic_time();

	if (!notice->done || (console->loss_us && now_us - console->loss_us < LINE_INTERVAL_US))
		return;

	console->loss_us = now_us;
	print_line(console, "tracerec: warning: ", amount_text(notice->done, TR_UNIT_COUNT).s,
		   " events lost so far");
}

static void notify(void *data, const struct tr_notice *notice)
{
	tr_console *console = data;
	TR_LOCKED(&console->lock);

	if (notice->kind == TR_NOTICE_WARNING) {
		print_line(console, "tracerec: warning: ", notice->text, "");
	} else if (notice->kind == TR_NOTICE_LOSS) {
		show_loss(console, notice);
	} else if (console->quiet) {
		return;
	} else if (notice->kind == TR_NOTICE_PROGRESS) {
		show_progress(console, notice);
	} else if (notice->kind == TR_NOTICE_PHASE) {
		print_line(console, "", notice->text, " ...");
		console->progress_us = g_get_monotonic_time();
	} else {
		print_line(console, "  ", notice->text, "");
	}
}

/* A terminal hands over one whole line at a time. */
static char *read_answer(const struct tr_call *call)
{
	struct pollfd fds[] = { { .fd = STDIN_FILENO, .events = POLLIN },
				{ .fd = tr_cancel_get_fd(call->stop), .events = POLLIN } };
	char line[MAX_ANSWER_BYTES + 1] = { 0 };
	char *answer = NULL;

	if (tr_wait_poll(&call->wait, fds, G_N_ELEMENTS(fds), -1, NULL) > 0 && !fds[1].revents &&
	    read(STDIN_FILENO, line, MAX_ANSWER_BYTES) > 0)
		answer = g_strndup(line, strcspn(line, "\r\n"));
	explicit_bzero(line, sizeof(line));
	return answer;
}

static char *ask(void *data, const char *question, bool secret)
{
	tr_console *console = data;
	TR_LOCKED(&console->lock);
	g_autofree char *printable = tr_text_printable_lines_new(question);
	struct termios before;
	struct termios during;
	char *answer;

	if (tcgetattr(STDIN_FILENO, &before) < 0)
		return NULL;

	during = before;
	during.c_lflag |= ICANON;
	if (secret)
		during.c_lflag &= ~(tcflag_t)ECHO;
	/* Flushing drops what was typed before the question could be read. */
	if (tcsetattr(STDIN_FILENO, TCSAFLUSH, &during) < 0)
		return NULL;

	erase_bar(console);
	fprintf(stderr, "%s%s", printable, g_str_has_suffix(printable, " ") ? "" : " ");
	answer = read_answer(console->call);
	tcsetattr(STDIN_FILENO, TCSANOW, &before);
	if (secret || !answer)
		fputc('\n', stderr);
	return answer;
}

tr_console *tr_console_new(const struct tr_call *call, bool quiet)
{
	tr_console *console = g_new0(tr_console, 1);
	bool interactive = isatty(STDIN_FILENO) && isatty(STDERR_FILENO);

	console->observer = (struct tr_observer){ notify, interactive ? ask : NULL, console };
	console->call = call;
	console->quiet = quiet;
	/* The log's lines would run into a progress bar. */
	console->terminal = tr_terminal_is_capable(STDERR_FILENO) && !tr_log_is_on();
	console->progress_us = g_get_monotonic_time();
	tr_lock_init(&console->lock);
	return console;
}

void tr_console_free(tr_console *console)
{
	if (!console)
		return;

	erase_bar(console);
	tr_lock_clear(&console->lock);
	g_free(console);
}

const struct tr_observer *tr_console_get_observer(const tr_console *console)
{
	return &console->observer;
}
