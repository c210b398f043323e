#include "record/deliver/deliver.h"

#include "base/text.h"
#include "record/deliver/fetch.h"
#include "record/deliver/publish.h"

#define MAX_TRIES 3
#define MAX_RECONNECTS 10

bool tr_deliver_offer(const struct tr_delivery *delivery, bool *last, GError **error)
{
	tr_remote *remote = delivery->remote;

	for (int tries = 1;; tries++) {
		g_autoptr(tr_offer) offer = g_steal_pointer(&remote->offer);
		g_autoptr(GError) cause = NULL;
		bool live = offer->kind == TR_OFFER_LIVE;

		*last = offer->kind == TR_OFFER_LAST;
		if (tr_fetch(remote->session, offer, delivery->journal->staging,
			     live ? NULL : delivery->observer, delivery->wait, &cause))
			return *last ||
			       (tr_fetch_release(remote->session, offer, delivery->wait, error) &&
				(live || tr_remote_post(remote, "next", delivery->wait, error)));

		if (!g_error_matches(cause, TR_ERROR, TR_ERROR_CHECKSUM) || tries == MAX_TRIES) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return false;
		}
		/* A list is also unsound when a delivered file goes while the job is listing it. */
		if (offer->sound)
			tr_notify(delivery->observer, TR_NOTICE_WARNING, "%s; copying it again",
				  cause->message);
		if (!tr_remote_await_offer(remote, delivery->wait, error))
			return false;
	}
}

static bool follow_up(const struct tr_delivery *delivery, size_t index, GError **error)
{
	const struct tr_recorder *recorder = tr_journal_get_recorder(delivery->journal, index);
	struct tr_draft draft =
		tr_journal_get_draft(delivery->journal, index, delivery->observer, delivery->wait);
	g_autoptr(GString) script = g_string_new(NULL);
	tr_remote *remote = delivery->remote;
	g_autofree char *said = NULL;
	bool last;

	if (!recorder || (!recorder->follow_up && !recorder->look_up) || (index && !draft.whole))
		return true;

	/* The job hears nothing from us while these run, so its watchdog is given more time. */
	if (!tr_remote_post(remote, "alive 20", delivery->wait, error) ||
	    (recorder->look_up && !recorder->look_up(&draft, remote->session, error)) ||
	    (recorder->follow_up && !recorder->follow_up(&draft, script, error)))
		return false;
	if (!script->len)
		return true;

	g_string_prepend(script, "tr_follow_up() {\n");
	g_string_append(script, "\n}\ntr_audibly tr_follow_up");
	said = tr_session_check(remote->session, script->str, delivery->wait, error);
	return said && tr_remote_await_offer(remote, delivery->wait, error) &&
	       tr_deliver_offer(delivery, &last, error);
}

static void warn(const struct tr_delivery *delivery, const char *text)
{
	tr_manifest_warn(delivery->journal->manifest, text);
	tr_notify(delivery->observer, TR_NOTICE_WARNING, "%s", text);
}

void tr_deliver_warn_unclean(const struct tr_delivery *delivery, const GError *error)
{
	g_autofree char *cause = tr_error_cause_new(error);
	g_autofree char *text = g_strdup_printf(
		"the board may not be clean (%s); run 'tracerec board clean'", cause);

	warn(delivery, text);
}

/* A failure of the board's own would come again at each try, and the events have arrived. */
static bool follow_up_or_warn(const struct tr_delivery *delivery, size_t index, GError **error)
{
	g_autoptr(GError) failure = NULL;
	g_autofree char *cause = NULL;
	g_autofree char *text = NULL;

	if (follow_up(delivery, index, &failure))
		return true;
	if (!g_error_matches(failure, TR_ERROR, TR_ERROR_RECORD) &&
	    !g_error_matches(failure, TR_ERROR, TR_ERROR_REFUSED)) {
		g_propagate_error(error, g_steal_pointer(&failure));
		return false;
	}

	cause = tr_error_cause_new(failure);
	text = g_strdup_printf("functions may lack their names, which the board could not give: %s",
			       cause);
	warn(delivery, text);
	return true;
}

static void note_outcome(const tr_remote *remote, tr_journal *journal)
{
	tr_manifest *manifest = journal->manifest;

	journal->whole = TR_KNOWN_BOOL(remote->collected);
	tr_string_replace(&manifest->ended_by, remote->ended ? remote->ended : "lost");
	if (remote->program_status >= 0) {
		if (!manifest->program)
			manifest->program = g_new0(struct tr_manifest_program, 1);
		manifest->program->exit_status = remote->program_status;
		manifest->program->terminated = remote->program_ended_by_us;
	}
	if (remote->program_lingers)
		tr_manifest_warn(
			manifest,
			"the program left a process that cannot be told from other people's, so that still runs and the program's output is lost");
}

static bool fetch_rest(const struct tr_delivery *delivery, GError **error)
{
	tr_remote *remote = delivery->remote;
	const char *boot_id = delivery->journal->boot_id;
	/* Symbols are worthless after a reboot, which moves the kernel. */
	bool same_boot = g_str_equal(tr_session_get_facts(remote->session)->boot_id, boot_id);
	bool last;

	if (remote->offer && !tr_deliver_offer(delivery, &last, error))
		return false;

	note_outcome(remote, delivery->journal);
	if (remote->salvage && !same_boot && !remote->ended)
		tr_string_replace(&delivery->journal->manifest->ended_by, "reset");
	if (remote->gone || remote->failure || !same_boot ||
	    !tr_publish_is_possible(delivery->journal))
		return true;

	for (size_t i = 0; i < tr_journal_count_recorders(delivery->journal); i++) {
		g_autoptr(GError) cause = NULL;
		bool ok =
			(delivery->recovering ? follow_up_or_warn : follow_up)(delivery, i, &cause);

		/* Publishing reports a companion's damaged file, and keeps the others. */
		if (!ok && !(i && tr_draft_is_damage(cause))) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return false;
		}
	}
	return true;
}

bool tr_deliver_reconnect(const struct tr_delivery *delivery, GError **error)
{
	struct tr_wait patience =
		tr_wait_within(delivery->wait, delivery->journal->request->link_timeout_ms);
	g_autoptr(GError) cause = NULL;

	while (!tr_session_reconnect(delivery->remote->session, &patience, &cause)) {
		/* A board that is booting may refuse a login, but its key will not change back. */
		if (g_error_matches(cause, TR_ERROR, TR_ERROR_UNTRUSTED)) {
			g_autofree char *text = tr_error_cause_new(cause);

			return tr_fail(error, TR_ERROR_LINK,
				       "the link to the board was lost, and then: %s", text);
		}
		g_clear_error(&cause);
		if (!tr_wait_sleep(&patience, 500, NULL))
			return tr_wait_check(delivery->wait, error) &&
			       tr_fail(error, TR_ERROR_LINK,
				       "the link to the board was lost, and did not come back");
	}
	return tr_remote_resume(delivery->remote, delivery->wait, error);
}

bool tr_deliver_rest(const struct tr_delivery *delivery, GError **error)
{
	g_autoptr(GError) cause = NULL;

	for (int reconnects = 0; !fetch_rest(delivery, &cause); reconnects++) {
		if (!g_error_matches(cause, TR_ERROR, TR_ERROR_LINK) ||
		    reconnects == MAX_RECONNECTS) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return false;
		}
		tr_notify(delivery->observer, TR_NOTICE_WARNING, "%s; reconnecting",
			  cause->message);
		g_clear_error(&cause);
		if (!tr_deliver_reconnect(delivery, error))
			return false;
	}
	/* A board that rebooted in the middle of the copy has taken the rest with it. */
	if (delivery->remote->gone)
		delivery->journal->whole = TR_KNOWN_BOOL(false);
	delivery->journal->fetched = true;
	return tr_journal_save(delivery->journal, error);
}
