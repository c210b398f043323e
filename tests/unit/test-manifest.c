/* SPDX-License-Identifier: MIT */
#include "base/json-file.h"
#include "trace/manifest.h"

/* With ' for ". It has every key, and at each level one that this version does not know. */
static const char whole[] =
	"{'schema':'tracerec.recording/1','status':'complete','id':'i','started':'s','later':{'a':[1.5]},"
	"'tracerec':'1','scratch':'/tmp','tool':'tracefs','reason':'r',"
	"'board':{'name':'n','address':null,'later':1,'hostname':'h','kernel':'k','version':'v','arch':'a','cpus':2},"
	"'request':{'events':['sched']},'settings':{'x':1},'commands':['c'],'warnings':[],"
	"'folder':'/f','ended_by':'goal','program':{'exit_status':0,'terminated':false,'later':1},"
	"'loss':{'status':'lost','events':5,'later':1,'details':[{'cause':'overrun','cpu':1,'events':5}]},"
	"'event_bytes':0,'events':9,'own_threads':[{'id':7,'name':'sh','owner':'ssh','later':1}],"
	"'own_threads_complete':false,'program_pid':8,'oom_kills':0,"
	"'until':{'condition':'c','wakeup_ns':1000,'overwritten':0,'caught':true,'why':{'y':1},'later':1},"
	"'files':[{'path':'trace.dat','bytes':3,'sha256':'00','later':1},{'path':'../x','bytes':4,'sha256':'11'}]}";

static char *quoted_new(const char *text)
{
	return g_strdelimit(g_strdup(text), "'", '"');
}

static tr_manifest *parse(const char *text, GError **error)
{
	g_autofree char *quoted = quoted_new(text);
	g_autoptr(json_object) document = tr_json_file_parse("m.json", quoted, NULL);

	g_assert_nonnull(document);
	return tr_manifest_from_json(document, error);
}

static void assert_written(const tr_manifest *manifest, const char *text)
{
	g_autoptr(json_object) written = tr_manifest_to_json(manifest);
	g_autofree char *expected = quoted_new(text);

	g_assert_cmpstr(tr_json_get_text(written, false), ==, expected);
}

static void test_members_are_read(void)
{
	g_autoptr(tr_manifest) manifest = parse(whole, NULL);

	g_assert_cmpstr(manifest->board->kernel, ==, "k");
	g_assert_null(manifest->board->address);
	g_assert_cmpstr(manifest->commands->pdata[0], ==, "c");
	g_assert_true(manifest->oom_kills.known && manifest->until->caught.value);
	g_assert_cmpint(tr_loss_get_detail(manifest->loss, 0)->cpu, ==, 1);
	g_assert_cmpint(tr_manifest_count_bytes(manifest), ==, 7);
	g_assert_cmpstr(tr_manifest_find_file(manifest, "trace.dat")->sha256, ==, "00");
	g_assert_null(tr_manifest_find_file(manifest, "../x"));
}

static void test_it_is_written_as_it_was_read(void)
{
	const char *const texts[] = { whole, "{}",
				      "{'events':1,'loss':{'status':'none'},'id':null}" };

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		g_autoptr(tr_manifest) manifest = parse(texts[i], NULL);
		g_autoptr(tr_manifest) copy = tr_manifest_copy(manifest);

		assert_written(manifest, texts[i]);
		assert_written(copy, texts[i]);
	}
}

static void test_changes_are_written_among_unknown_keys(void)
{
	g_autoptr(tr_manifest) manifest =
		parse("{'events':1,'later':2,'id':'i','loss':{'status':'lost'}}", NULL);

	manifest->events.value = 0;
	g_clear_pointer(&manifest->id, g_free);
	tr_manifest_warn(manifest, "w");
	tr_manifest_set_loss(manifest, &(struct tr_loss){ .known = true });
	assert_written(
		manifest,
		"{'events':0,'later':2,'warnings':['w'],'loss':{'status':'none','events':0,'lower_bound':false,'details':[]}}");
}

static void test_lost_without_details_is_a_loss(void)
{
	g_autoptr(tr_manifest) manifest = parse("{'loss':{'status':'lost','events':5}}", NULL);

	g_assert_cmpstr(tr_manifest_get_loss_status(manifest), ==, "lost");
	g_assert_cmpint(tr_loss_events(manifest->loss), ==, 5);
}

static void test_a_wrong_key_is_named(void)
{
	static const char *const cases[][2] = {
		{ "{'id':'i',\n'status':1}", "m.json:2: status must be a string" },
		{ "{'events':1.5}", "m.json:1: events must be a whole number" },
		{ "{'board':[]}", "m.json:1: board must be an object" },
		{ "{'board':\n{\n'cpus':'2'}}", "m.json:3: board.cpus must be a whole number" },
		{ "{'request':'x'}", "m.json:1: request must be an object" },
		{ "{'warnings':'x'}", "m.json:1: warnings must be a list" },
		{ "{'warnings':['x',null]}", "m.json:1: warnings[1] must be a string" },
		{ "{'until':{'caught':1}}", "m.json:1: until.caught must be true or false" },
		{ "{'files':[\n{'sha256':''}]}", "m.json:2: files[0].path is missing" },
		{ "{'loss':{'status':'some'}}",
		  "m.json:1: loss.status must be none, lost or unknown" },
		{ "{'loss':{'status':'lost','details':[{'cause':'c','events':'9'}]}}",
		  "m.json:1: loss.details[0].events must be a whole number" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;

		g_assert_null(parse(cases[i][0], &error));
		g_assert_error(error, TR_ERROR, TR_ERROR_DAMAGED);
		g_assert_cmpstr(error->message, ==, cases[i][1]);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/manifest/members-are-read", test_members_are_read);
	g_test_add_func("/manifest/it-is-written-as-it-was-read",
			test_it_is_written_as_it_was_read);
	g_test_add_func("/manifest/changes-are-written-among-unknown-keys",
			test_changes_are_written_among_unknown_keys);
	g_test_add_func("/manifest/lost-without-details-is-a-loss",
			test_lost_without_details_is_a_loss);
	g_test_add_func("/manifest/a-wrong-key-is-named", test_a_wrong_key_is_named);
	return g_test_run();
}
