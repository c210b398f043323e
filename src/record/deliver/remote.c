#include "record/deliver/remote.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "record/plan/script.h"
#include "record/recorders.h"
#include "store/recording.h"

#include <string.h>
#include <unistd.h>

#define MAX_FILES 20000
#define MAX_SAID_BYTES 4000
#define BEAT_MS 500
/* Before a job that was told to close is killed, and the board restored without it. */
#define CLOSE_PATIENCE_MS 30000
/* Hashing gigabytes on a slow board is the longest that a job may rightly say nothing. */
#define MAX_QUIET_MS (10 * 60 * 1000)

static void file_clear(void *file)
{
	g_free(((struct tr_remote_file *)file)->path);
}

void tr_offer_free(tr_offer *offer)
{
	if (offer)
		g_array_unref(offer->files);
	g_free(offer);
}

static char *owner_new(void)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *time = g_date_time_format(now, "%F %T UTC");

	return g_strdup_printf("%s@%s (process %d) since %s", g_get_user_name(), g_get_host_name(),
			       (int)getpid(), time);
}

tr_remote *tr_remote_new(tr_session *session, const char *id, const char *scratch,
			 const tr_request *request)
{
	tr_remote *remote = g_new0(tr_remote, 1);
	int patience_s = (request->link_timeout_ms + 999) / 1000;
	g_autofree char *places = tr_script_variables_new(id, scratch);
	g_autofree char *owner = owner_new();
	g_autofree char *terms = tr_script_new("TR_OWNER=%s TR_PATIENCE=%d TR_KEEP=%s\n", owner,
					       patience_s, request->keeps_on_lost_link ? "1" : "");

	remote->session = session;
	remote->variables = g_strconcat(places, terms, NULL);
	remote->program_status = -1;
	remote->said = g_string_new(NULL);
	return remote;
}

void tr_remote_free(tr_remote *remote)
{
	if (!remote)
		return;

	g_free(remote->variables);
	g_clear_pointer(&remote->commands, g_ptr_array_unref);
	tr_offer_free(remote->partial);
	tr_offer_free(remote->offer);
	g_free(remote->ended);
	g_string_free(remote->said, true);
	g_clear_error(&remote->failure);
	g_free(remote->dirty);
	g_free(remote);
}

static void begin_offer(tr_remote *remote)
{
	tr_offer_free(remote->partial);
	remote->partial = g_new0(tr_offer, 1);
	remote->partial->files = g_array_new(false, true, sizeof(struct tr_remote_file));
	remote->partial->sound = true;
	g_array_set_clear_func(remote->partial->files, file_clear);
}

static void end_offer(tr_remote *remote, const char *rest)
{
	g_autoptr(tr_offer) offer = g_steal_pointer(&remote->partial);
	char *phase;

	if (g_ascii_strtoull(rest, &phase, 10) != remote->serial)
		return;

	offer->kind = g_str_equal(phase, " finished") ? TR_OFFER_LAST :
		      g_str_equal(phase, " collect")  ? TR_OFFER_MORE :
							TR_OFFER_LIVE;
	offer->sound &= offer->sizes == (offer->small ? 0 : offer->files->len) &&
			offer->digests == offer->files->len;
	tr_offer_free(remote->offer);
	remote->offer = g_steal_pointer(&offer);
}

static void hear_offer(tr_remote *remote, const char *word, const char *rest)
{
	tr_offer *offer = remote->partial;
	struct tr_remote_file *files = (struct tr_remote_file *)offer->files->data;
	struct tr_digest digest;

	if (g_str_equal(word, "offered")) {
		end_offer(remote, rest);
	} else if (g_str_equal(word, "file") && tr_path_is_contained(rest) &&
		   !tr_recording_is_own_file(rest) && offer->files->len < MAX_FILES) {
		g_array_append_vals(offer->files,
				    &(struct tr_remote_file){ .path = g_strdup(rest) }, 1);
	} else if (g_str_equal(word, "small")) {
		offer->small = true;
	} else if (g_str_equal(word, "size") && offer->sizes < offer->files->len) {
		files[offer->sizes++].bytes = g_ascii_strtoull(rest, NULL, 10);
	} else if (tr_digest_parse(word, &digest) && offer->digests < offer->files->len) {
		files[offer->digests++].digest = digest;
	} else {
		offer->sound = false;
	}
}

static char *failure_context_new(const tr_remote *remote, const char *what)
{
	g_auto(GStrv) words = g_strsplit(what, " ", 3);
	guint64 step;

	if (g_strv_length(words) == 3)
		return g_strdup_printf("%s on the board ended by itself with status %s", words[1],
				       words[2]);
	if (g_strv_length(words) == 2 && remote->commands &&
	    g_ascii_string_to_unsigned(words[1], 10, 0, remote->commands->len - 1, &step, NULL))
		return g_strdup_printf("the board failed at \"%.200s\"",
				       (char *)remote->commands->pdata[step]);
	return g_strdup("the board failed");
}

/* rest is "STATUS step N", "STATUS process NAME STATUS" or "STATUS WORD". */
static void hear_failure(tr_remote *remote, const char *rest)
{
	char *what;
	int status = (int)(g_ascii_strtoull(rest, &what, 10) & 255);
	g_autofree char *context = failure_context_new(remote, g_strchug(what));
	const char *said = g_strchomp(remote->said->str);

	if (remote->failure)
		return;

	if (remote->no_room) {
		tr_fail(&remote->failure, remote->recording ? TR_ERROR_RECORD : TR_ERROR_REFUSED,
			"the board's scratch folder %s is full or read-only%s%s",
			tr_session_get_facts(remote->session)->scratch, *said ? ": " : "", said);
		tr_remedy(&remote->failure, "make room there, or choose another with --scratch");
	} else if ((status == 2 || status == 3) && *said && !remote->recording) {
		tr_session_explain(status, said, &remote->failure);
	} else {
		tr_fail(&remote->failure, TR_ERROR_RECORD, "%s%s%s", context, *said ? ":\n" : "",
			said);
	}
}

static void hear(tr_remote *remote, char *line)
{
	const struct {
		const char *word;
		bool *flag;
	} flags[] = {
		{ "ready", &remote->ready },
		{ "push", &remote->wants_files },
		{ "waits_to_start", &remote->waits_to_start },
		{ "waits_to_collect", &remote->waits_to_collect },
		{ "recording", &remote->recording },
		{ "collected", &remote->collected },
		{ "settled", &remote->settled },
		{ "gone", &remote->gone },
		{ "closed", &remote->closed },
		{ "no_room", &remote->no_room },
		{ "program_lingers", &remote->program_lingers },
		{ "program_ended_by_us", &remote->program_ended_by_us },
	};
	char *rest = strchrnul(line, ' ');

	if (*rest)
		*rest++ = '\0';
	remote->heard_us = g_get_monotonic_time();
	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
		*flags[i].flag |= g_str_equal(line, flags[i].word);

	if (g_str_equal(line, "offer"))
		begin_offer(remote);
	else if (remote->partial)
		hear_offer(remote, line, rest);
	else if (g_str_equal(line, "ended"))
		tr_string_replace(&remote->ended, rest);
	else if (g_str_equal(line, "dirty"))
		tr_string_replace(&remote->dirty, rest);
	else if (g_str_equal(line, "program") && g_ascii_isdigit(*rest))
		remote->program_status = (int)(g_ascii_strtoull(rest, NULL, 10) & 511);
	else if (g_str_equal(line, "said") && remote->said->len < MAX_SAID_BYTES)
		g_string_append_printf(remote->said, "%.400s\n", rest);
	else if (g_str_equal(line, "failed"))
		hear_failure(remote, rest);
}

bool tr_remote_listen(tr_remote *remote, int idle_ms, const struct tr_wait *wait, GError **error)
{
	bool busy = !remote->recording || remote->ended || remote->draining;
	g_autoptr(GError) cause = NULL;

	for (;; idle_ms = 0) {
		g_autofree char *line =
			tr_session_next_line(remote->session, idle_ms, wait, &cause);

		if (!line)
			break;
		/* An empty line is only a sign of life; see tr_audibly. */
		if (*line)
			hear(remote, line);
	}
	if (!cause && busy && g_get_monotonic_time() - remote->heard_us > MAX_QUIET_MS * 1000LL)
		tr_fail(&cause, TR_ERROR_RECORD, "the recorder on the board hangs");
	if (!cause)
		return true;
	g_propagate_error(error, g_steal_pointer(&cause));
	return false;
}

static bool tell(tr_remote *remote, const char *function, const char *message,
		 const struct tr_wait *wait, GError **error)
{
	g_autofree char *script = tr_script_new("%s %s", function, message);
	int status = tr_session_run(remote->session, script, NULL, wait, error);

	if (status > 0)
		tr_fail(error, TR_ERROR_RECORD, "the recording's shell on the board was killed");
	return status == 0;
}

bool tr_remote_tell(tr_remote *remote, const char *message, const struct tr_wait *wait,
		    GError **error)
{
	return tell(remote, "tr_tell", message, wait, error);
}

bool tr_remote_tell_to_stop(tr_remote *remote, const char *message, const struct tr_wait *wait,
			    GError **error)
{
	return tell(remote, "tr_tell_to_stop", message, wait, error);
}

bool tr_remote_post(tr_remote *remote, const char *message, const struct tr_wait *wait,
		    GError **error)
{
	g_autofree char *script = tr_script_new("tr_tell %s", message);

	return tr_session_post(remote->session, script, wait, error);
}

/* Keeps the job's watchdog fed until the word that sets flag has come. */
static bool await(tr_remote *remote, bool (*came)(const tr_remote *remote),
		  const struct tr_wait *wait, GError **error)
{
	int64_t beat_us = g_get_monotonic_time();

	remote->heard_us = beat_us;
	while (!came(remote)) {
		if (!tr_remote_listen(remote, BEAT_MS, wait, error))
			return false;
		if (came(remote) || g_get_monotonic_time() - beat_us < BEAT_MS * 1000LL)
			continue;

		beat_us = g_get_monotonic_time();
		if (!remote->ready) {
			if (tr_session_run(remote->session, ":", NULL, wait, error) < 0)
				return false;
		} else if (!tr_remote_tell(remote, "alive", wait, error)) {
			/* The job's last message may still be on the way. */
			if (!tr_remote_listen(remote, BEAT_MS, wait, NULL) || !came(remote))
				return false;
			g_clear_error(error);
		}
	}
	return true;
}

static bool is_ready(const tr_remote *remote)
{
	return remote->ready;
}

static bool is_settled(const tr_remote *remote)
{
	return remote->settled;
}

static bool has_offer(const tr_remote *remote)
{
	return remote->offer;
}

static bool is_closed(const tr_remote *remote)
{
	return remote->closed;
}

static bool start(tr_remote *remote, const char *command, const struct tr_wait *wait,
		  GError **error)
{
	g_autofree char *script = g_strconcat(remote->variables, command, NULL);
	g_autofree char *said = NULL;

	if (!tr_wait_check(wait, error))
		return false;

	g_clear_pointer(&remote->partial, tr_offer_free);
	g_clear_pointer(&remote->offer, tr_offer_free);
	g_string_truncate(remote->said, 0);
	remote->ready = remote->settled = remote->closed = remote->told_to_close = false;
	remote->serial = 0;
	remote->launched = true;
	said = tr_session_check(remote->session, script, wait, error);
	return said && await(remote, is_ready, wait, error);
}

bool tr_remote_launch(tr_remote *remote, const tr_plan *plan, const struct tr_wait *wait,
		      GError **error)
{
	g_autofree char *script = tr_script_job_new(plan, tr_session_get_facts(remote->session));

	remote->commands = tr_script_commands_new(plan);
	tr_recorders_load(remote->session, plan);
	return start(remote, script, wait, error);
}

bool tr_remote_resume(tr_remote *remote, const struct tr_wait *wait, GError **error)
{
	g_autofree char *command = tr_script_new("TR_SALVAGE=%s; tr_kill_job; tr_launch tr_resume",
						 remote->salvage ?: "");

	tr_recorders_load(remote->session, NULL);
	return start(remote, command, wait, error) && await(remote, is_settled, wait, error);
}

static bool ask_offer(tr_remote *remote, const struct tr_wait *wait, GError **error)
{
	g_autofree char *message = g_strdup_printf("offer %u", ++remote->serial);

	g_clear_pointer(&remote->offer, tr_offer_free);
	return tr_remote_tell(remote, message, wait, error);
}

bool tr_remote_await_offer(tr_remote *remote, const struct tr_wait *wait, GError **error)
{
	return ask_offer(remote, wait, error) && await(remote, has_offer, wait, error);
}

void tr_remote_begin_closing(tr_remote *remote)
{
	remote->told_to_close = true;
	if (!tr_remote_post(remote, "cancel", NULL, NULL))
		tr_log("the link broke before the job was told to close");
}

bool tr_remote_close(tr_remote *remote, const struct tr_wait *wait, GError **error)
{
	/* Half of the time must be left for restoring the board without the job. */
	struct tr_wait patience =
		tr_wait_within(wait, tr_wait_timeout_ms(wait, 2 * CLOSE_PATIENCE_MS) / 2);
	bool closed;

	if (!remote->launched)
		return true;

	closed = await(remote, is_ready, &patience, NULL) &&
		 (remote->told_to_close ||
		  tr_remote_tell_to_stop(remote, "cancel", &patience, NULL)) &&
		 await(remote, is_closed, &patience, NULL);
	if (!closed) {
		g_autofree char *said =
			tr_session_check(remote->session, "tr_abandon", wait, error);

		if (!said)
			return false;
	} else if (!tr_session_post(remote->session, "TR_JOB=", wait, NULL)) {
		tr_log("the link broke after the job had closed, which does no harm");
	}

	remote->launched = false;
	if (!remote->dirty)
		return true;

	tr_fail(error, TR_ERROR_RECORD, "the board could not be restored: %s", remote->dirty);
	return tr_remedy(error, "'tracerec board clean' tries again");
}
