#include "board/session.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/log.h"
#include "base/registry.h"
#include "base/text.h"
#include "base/units.h"
#include "board/library.h"
#include "board/seen.h"

#include <string.h>

#define MAX_ANSWER_BYTES ((size_t)64 << 20)
#define MAX_LINES_BYTES ((size_t)16 << 20)

struct tr_session {
	tr_board *board;
	tr_channel *channel; /* NULL once the link has failed */
	struct tr_facts *facts;
	bool sudo;
	int silence_ms;
	char *token;	       /* with a serial number, marks the end of each answer */
	unsigned int sent;     /* scripts that are answered */
	unsigned int answered; /* behind sent after a cancelled wait */
	GString *prelude;      /* goes ahead of the next script */
	char *deferred;
	struct tr_timed_script *timed;
	unsigned int timed_serial; /* once it has been sent */
	bool timed_sent, awaits_cue;
	tr_library *library;
	char *expected_script, *systems; /* see struct tr_session_purpose */
	GString *out;
	GString *lines; /* the shell's stderr, which is descriptor 4 */
};

void tr_session_load(tr_session *session, const char *embedded_path)
{
	tr_library_append_file(session->library, embedded_path, session->prelude);
}

void tr_session_load_on_demand(tr_session *session, const char *embedded_path)
{
	tr_library_add(session->library, embedded_path);
}

static bool link_failed(tr_session *session)
{
	g_clear_pointer(&session->channel, tr_channel_free);
	return false;
}

static bool has_link(const tr_session *session, GError **error)
{
	return session->channel || tr_fail(error, TR_ERROR_LINK, "the link to the board is lost");
}

static bool shell_ended(tr_session *session, GError **error)
{
	g_autofree char *said = g_strstrip(g_strndup(session->lines->str, 300));

	if (session->answered)
		tr_fail(error, TR_ERROR_LINK, "the connection to the board's shell was closed");
	else
		tr_fail(error, TR_ERROR_LOGIN, "cannot run sh on the board: %s",
			*said ? said : "it closed the session");
	return link_failed(session);
}

/* Reads once. *idle tells whether nothing came. */
static bool pump(tr_session *session, int idle_ms, bool *idle, const struct tr_wait *wait,
		 GError **error)
{
	enum tr_read got;

	if (!has_link(session, error))
		return false;

	got = tr_channel_read(session->channel, session->out, session->lines, idle_ms, wait, error);
	*idle = got == TR_READ_IDLE;
	if (got == TR_READ_END)
		return shell_ended(session, error);
	if (got == TR_READ_ERROR)
		return tr_wait_check(wait, NULL) && link_failed(session);
	if (session->out->len <= MAX_ANSWER_BYTES && session->lines->len <= MAX_LINES_BYTES)
		return true;

	tr_fail(error, TR_ERROR_RECORD, "the board's answer is larger than the limit of %s",
		tr_size_text(MAX_ANSWER_BYTES).s);
	return link_failed(session);
}

static bool went_silent(tr_session *session, GError **error)
{
	tr_fail(error, TR_ERROR_LINK, "the board has not answered for %s",
		tr_duration_text((int64_t)session->silence_ms * 1000000).s);
	return link_failed(session);
}

static void log_answer(const tr_session *session, int status, const char *text, size_t size)
{
	g_autofree char *label = g_strdup_printf("answer %u, status %d", session->answered, status);

	tr_log_text(label, text, size);
}

static int64_t raw_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static bool has_said(const tr_session *session, const char *text)
{
	return memmem(session->out->str, session->out->len, text, strlen(text));
}

/* Called whenever more of the timed script's answer may have come. */
static bool follow_timed(tr_session *session, struct tr_timed_script *timed, GError **error)
{
	static const char line[] = "#now\n";
	struct tr_wait patience = tr_wait_within(NULL, session->silence_ms);

	if (!timed->received_ns && has_said(session, timed->mark))
		timed->received_ns = raw_time_ns();
	if (!session->awaits_cue || timed->received_ns || !has_said(session, timed->cue))
		return true;

	session->awaits_cue = false;
	timed->sent_ns = raw_time_ns();
	return tr_channel_write(session->channel, line, strlen(line), &patience, error) ||
	       link_failed(session);
}

static int read_answer(tr_session *session, GString *out, const struct tr_wait *wait,
		       GError **error)
{
	g_autofree char *mark = g_strdup_printf("\n%s-%u ", session->token, session->answered);
	struct tr_timed_script *timed =
		session->timed_sent && session->timed_serial == session->answered ? session->timed :
										    NULL;
	size_t searched = 0;
	bool idle;

	for (;;) {
		GString *got = session->out;
		char *end = got->str + got->len;
		char *at = memmem(got->str + searched, got->len - searched, mark, strlen(mark));
		char *newline = at ? memchr(at + 1, '\n', end - at - 1) : NULL;

		if (timed && !follow_timed(session, timed, error))
			return -1;
		if (newline) {
			int status = (int)(g_ascii_strtoull(at + strlen(mark), NULL, 10) & 255);

			log_answer(session, status, got->str, at - got->str);
			if (out)
				g_string_append_len(out, got->str, at - got->str);
			if (timed) {
				g_string_append_len(timed->out, got->str, at - got->str);
				timed->done = true;
				tr_session_attach(session, NULL);
			}
			g_string_erase(got, 0, newline + 1 - got->str);
			session->answered++;
			return status;
		}
		searched = got->len - MIN(got->len, strlen(mark) + 8);
		if (!pump(session, session->silence_ms, &idle, wait, error) ||
		    (idle && !went_silent(session, error)))
			return -1;
	}
}

/* The text that the shell reads for a script. An answer costs a small board a millisecond or two.
 */
static char *framed_new(const tr_session *session, const char *script, bool answered)
{
	if (!answered)
		return g_strdup_printf("%s{ :\n%s\n} </dev/null >/dev/null 2>&1\n",
				       session->prelude->str, script);
	return g_strdup_printf(
		"%str_awake; { :\n%s\n} %s2>&1; tr_answer %s %u $?\n", session->prelude->str,
		script, session->awaits_cue ? "" : "</dev/null ", session->token, session->sent);
}

static bool send_script(tr_session *session, const char *script, bool answered,
			const struct tr_wait *wait, GError **error)
{
	/* Half a script would derail the shell, so only silence can interrupt the write. */
	struct tr_wait patience = tr_wait_within(NULL, session->silence_ms);
	g_autofree char *label = answered ? g_strdup_printf("script %u", session->sent) :
					    g_strdup("script that needs no answer");
	g_autofree char *all = session->deferred ? g_strdup_printf("{ %s\n} && { :\n%s\n}",
								   session->deferred, script) :
						   g_strdup(script);
	g_autofree char *text = NULL;

	if (!tr_wait_check(wait, error) || !has_link(session, error))
		return false;

	tr_library_append_named(session->library, all, session->prelude);
	text = framed_new(session, all, answered);
	tr_log_text(label, all, strlen(all));
	tr_session_drop_deferred(session);
	g_string_truncate(session->prelude, 0);
	session->sent += answered;
	if (tr_channel_write(session->channel, text, strlen(text), &patience, error))
		return true;
	if (tr_wait_check(&patience, NULL))
		return link_failed(session);
	g_clear_error(error);
	return went_silent(session, error);
}

bool tr_session_post(tr_session *session, const char *script, const struct tr_wait *wait,
		     GError **error)
{
	return send_script(session, script, false, wait, error);
}

void tr_session_defer(tr_session *session, const char *script)
{
	g_free(session->deferred);
	session->deferred = g_strdup(script);
}

bool tr_session_drop_deferred(tr_session *session)
{
	g_autofree char *script = g_steal_pointer(&session->deferred);

	return script;
}

/* Passes over the answers to the scripts before this one. */
static int await_answer(tr_session *session, unsigned int script, GString *out,
			const struct tr_wait *wait, GError **error)
{
	while (session->answered < script) {
		if (read_answer(session, NULL, wait, error) < 0)
			return -1;
	}
	return read_answer(session, out, wait, error);
}

void tr_session_attach(tr_session *session, struct tr_timed_script *timed)
{
	session->timed = timed;
	session->timed_sent = session->awaits_cue = false;
}

static bool send_timed(tr_session *session, const struct tr_wait *wait, GError **error)
{
	session->timed_serial = session->sent;
	session->timed->sent_ns = raw_time_ns();
	session->timed_sent = send_script(session, session->timed->script, true, wait, error);
	return session->timed_sent;
}

bool tr_session_run_timed(tr_session *session, struct tr_timed_script *timed, GError **error)
{
	bool ok;

	tr_session_attach(session, timed);
	session->awaits_cue = timed->cue;
	ok = send_timed(session, NULL, error) &&
	     await_answer(session, session->timed_serial, NULL, NULL, error) >= 0;
	tr_session_attach(session, NULL);
	return ok;
}

int tr_session_run(tr_session *session, const char *script, GString *out,
		   const struct tr_wait *wait, GError **error)
{
	if (session->timed && !session->timed_sent && !session->deferred &&
	    !send_timed(session, wait, error))
		return -1;
	if (!send_script(session, script, true, wait, error))
		return -1;
	return await_answer(session, session->sent - 1, out, wait, error);
}

bool tr_session_explain(int status, const char *output, GError **error)
{
	g_autofree char *text = g_strchomp(g_strndup(output, 4000));
	enum tr_error_code code = status == 2 ? TR_ERROR_REFUSED :
				  status == 3 ? TR_ERROR_BUSY :
						TR_ERROR_RECORD;

	if (*text)
		return tr_fail(error, code, "%s", text);
	return tr_fail(error, code, "a command on the board failed with status %d", status);
}

char *tr_session_check(tr_session *session, const char *script, const struct tr_wait *wait,
		       GError **error)
{
	g_autoptr(GString) out = g_string_new(NULL);
	int status = tr_session_run(session, script, out, wait, error);

	if (status > 0)
		tr_session_explain(status, out->str, error);
	return status ? NULL : g_string_free(g_steal_pointer(&out), false);
}

tr_channel *tr_session_spawn(tr_session *session, const char *script, const struct tr_wait *wait,
			     GError **error)
{
	struct tr_wait patience = tr_wait_within(wait, session->silence_ms);
	g_autofree char *command = session->sudo ? tr_script_new("exec sudo -n sh -c %s", script) :
						   tr_script_new("exec sh -c %s", script);

	return tr_link_spawn(tr_board_get_link(session->board), command, &patience, error);
}

char *tr_session_next_line(tr_session *session, int idle_ms, const struct tr_wait *wait,
			   GError **error)
{
	GString *lines = session->lines;
	bool idle = false;
	char *newline;
	char *line;

	while (!(newline = memchr(lines->str, '\n', lines->len))) {
		if (idle || !pump(session, idle_ms, &idle, wait, error))
			return NULL;
	}
	line = g_strndup(lines->str, newline - lines->str);
	g_string_erase(lines, 0, newline + 1 - lines->str);
	tr_log("the job says: %s", line);
	return line;
}

/* The board mounts tracefs only if it has a boot id, and another one than this. */
static char *host_boot_id_new(const tr_session *session)
{
	g_autoptr(GBytes) id = g_str_equal(tr_board_get_address(session->board), "local") ?
				       NULL :
				       tr_file_read("/proc/sys/kernel/random/boot_id", 64, NULL);

	return g_strchomp(g_strdup(id ? g_bytes_get_data(id, NULL) : ""));
}

/* An SSH server takes only so much before it has to acknowledge it; Dropbear takes 24 KiB. */
static bool preload(tr_session *session, const struct tr_wait *wait, GError **error)
{
	tr_library_append_named(session->library, session->expected_script, session->prelude);
	return !session->prelude->len || tr_session_post(session, ":", wait, error);
}

static char *program_names_new(void)
{
	GString *names = g_string_new(NULL);

	for (const struct tr_program_list *const *list = tr_program_lists; *list; list++)
		g_string_append_printf(names, "%s%s", names->len ? " " : "", (*list)->names);
	return g_string_free(names, false);
}

static bool probe(tr_session *session, const struct tr_wait *wait, GError **error)
{
	const char *scratch = tr_board_get_scratch(session->board);
	g_autofree char *host = host_boot_id_new(session);
	g_autofree char *programs = program_names_new();
	g_autofree char *script = tr_script_new("tr_probe %s %s %s %s", scratch ?: "", host,
						programs, session->systems);
	g_autoptr(GString) dump = g_string_new(NULL);
	unsigned int number = session->sent;
	int status;

	if (!send_script(session, script, true, wait, error) || !preload(session, wait, error))
		return false;
	status = await_answer(session, number, dump, wait, error);
	if (status)
		return status > 0 && tr_session_explain(status, dump->str, error);

	tr_facts_free(session->facts);
	session->facts = tr_facts_parse(dump->str, session->sudo);
	if (!*session->systems)
		tr_seen_events_store(tr_board_get_name(session->board), session->facts->events);
	return true;
}

bool tr_session_probe(tr_session *session, const struct tr_wait *wait, GError **error)
{
	*session->systems = '\0';
	return probe(session, wait, error);
}

static bool start_shell(tr_session *session, const struct tr_wait *wait, GError **error)
{
	struct tr_wait patience = tr_wait_within(wait, session->silence_ms);
	const char *command = session->sudo ? "exec sudo -n sh" : "exec sh";

	g_clear_pointer(&session->channel, tr_channel_free);
	session->sent = session->answered = 0;
	tr_session_attach(session, NULL);
	g_string_truncate(session->prelude, 0);
	tr_session_drop_deferred(session);
	g_string_truncate(session->out, 0);
	g_string_truncate(session->lines, 0);
	tr_library_reset(session->library);

	session->channel =
		tr_link_spawn(tr_board_get_link(session->board), command, &patience, error);
	if (!session->channel && tr_wait_check(wait, NULL) && !tr_wait_check(&patience, NULL)) {
		g_clear_error(error);
		return went_silent(session, error);
	}
	tr_session_load(session, "src/board/mounts.sh");
	tr_session_load(session, "src/board/session.sh");
	tr_session_load(session, "src/board/probe.sh");
	if (!session->channel || !probe(session, wait, error))
		return false;

	/* Drops whatever the shell's start-up files printed. */
	g_string_truncate(session->lines, 0);
	return true;
}

/* Trying first keeps a refusal by sudo apart from a link that dies. */
static bool try_sudo(tr_session *session, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GString) said = g_string_new(NULL);
	int status = tr_session_run(session, "sudo -n sh -c :", said, wait, error);

	if (status < 0)
		return false;
	if (status == 0) {
		session->sudo = true;
		return start_shell(session, wait, error);
	}

	if (!tr_facts_has_program(session->facts, "sudo"))
		g_string_assign(said, "sudo is not installed");
	tr_facts_set_sudo_problem(session->facts, g_strstrip(said->str));
	if (tr_board_get_sudo(session->board) != TR_SUDO_ALWAYS)
		return true;

	tr_fail(error, TR_ERROR_LOGIN, "cannot become root on the board: %.300s", said->str);
	return tr_remedy(error, "let %s run sh through sudo with no password (NOPASSWD)",
			 session->facts->user);
}

tr_session *tr_session_open(tr_board *board, int silence_ms, const struct tr_wait *wait,
			    GError **error)
{
	return tr_session_open_for(board, &(struct tr_session_purpose){ 0 }, silence_ms, wait,
				   error);
}

tr_session *tr_session_open_for(tr_board *board, const struct tr_session_purpose *purpose,
				int silence_ms, const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_session) session = g_new0(tr_session, 1);
	enum tr_sudo sudo = tr_board_get_sudo(board);
	enum tr_access access;

	session->board = board;
	session->expected_script = g_strdup(purpose->script ?: "");
	session->systems =
		purpose->systems ? tr_strings_join_new(purpose->systems, " ") : g_strdup("");
	session->silence_ms = silence_ms;
	session->token = tr_random_hex_new(24);
	session->prelude = g_string_new(NULL);
	session->library = tr_library_new();
	session->out = g_string_new(NULL);
	session->lines = g_string_new(NULL);
	for (const char *const *file = purpose->files; file && *file; file++)
		tr_library_add(session->library, *file);
	if (!start_shell(session, wait, error))
		return NULL;

	access = session->facts->access;
	if (access != TR_ACCESS_ROOT &&
	    (sudo == TR_SUDO_ALWAYS || (sudo == TR_SUDO_AUTO && access == TR_ACCESS_NONE)) &&
	    !try_sudo(session, wait, error))
		return NULL;
	return g_steal_pointer(&session);
}

bool tr_session_reconnect(tr_session *session, const struct tr_wait *wait, GError **error)
{
	g_clear_pointer(&session->channel, tr_channel_free);
	return tr_board_reconnect(session->board, wait, error) && start_shell(session, wait, error);
}

void tr_session_free(tr_session *session)
{
	if (!session)
		return;

	tr_channel_free(session->channel);
	tr_facts_free(session->facts);
	g_free(session->token);
	g_free(session->deferred);
	g_free(session->expected_script);
	g_free(session->systems);
	g_string_free(session->prelude, true);
	tr_library_free(session->library);
	g_string_free(session->out, true);
	g_string_free(session->lines, true);
	g_free(session);
}

tr_board *tr_session_get_board(tr_session *session)
{
	return session->board;
}

const struct tr_facts *tr_session_get_facts(const tr_session *session)
{
	return session->facts;
}

int tr_session_get_silence(const tr_session *session)
{
	return session->silence_ms;
}

int tr_session_set_silence(tr_session *session, int silence_ms)
{
	int before = session->silence_ms;

	session->silence_ms = silence_ms;
	return before;
}
