/* SPDX-License-Identifier: MIT */
#include "record/ftrace/probes.h"

#include "base/digest.h"
#include "base/suggest.h"
#include "base/text.h"
#include "board/catalog.h"
#include "record/ftrace/arm-returns.h"
#include "record/ftrace/choice.h"
#include "record/ftrace/pages.h"
#include "record/ftrace/probe-spec.h"
#include "record/ftrace/user-function.h"
#include "record/plan/pushed.h"
#include "trace/event.h"

#include <inttypes.h>
#include <string.h>

#define MAX_PROBES 64
#define MAX_ARM_RETURNS 64
#define MAX_ARM_FUNCTION_BYTES (1 << 20)
/* The kernel's limit on an event's name is 63. */
#define MAX_EVENT_BYTES 48
/* Calls of one kernel function that can be open at once. The default is 10, and this the limit. */
#define MAX_ACTIVE "4096"

struct planner {
	tr_plan *plan;
	tr_session *session;
	const struct tr_facts *facts;
	const struct tr_wait *wait;
	unsigned int word_bytes;
	GHashTable *files; /* from a name as it was given to its tr_board_file */
};

/* One probe on its way into the plan. */
struct attempt {
	const tr_probe_spec *spec;
	struct tr_manifest_probe *probe;
	GString *arguments, *result; /* as the kernel takes them */
	GPtrArray *commands;
	GPtrArray *tries; /* in their place for the check, if it cannot run them */
};

static void attempt_clear(struct attempt *attempt)
{
	g_string_free(attempt->arguments, true);
	g_string_free(attempt->result, true);
	g_ptr_array_unref(attempt->commands);
	g_ptr_array_unref(attempt->tries);
}

typedef struct attempt attempt_state;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(attempt_state, attempt_clear)

bool tr_probes_check(const tr_request *request, GError **error)
{
	g_auto(GStrv) texts = tr_request_get_strv_new(request, "probe");
	const char *sysroot = tr_request_get_string(request, "sysroot");

	if (g_strv_length(texts) > MAX_PROBES)
		return tr_fail(error, TR_ERROR_USAGE, "--probe: the limit is %d functions",
			       MAX_PROBES);
	for (char **text = texts; *text; text++) {
		g_autoptr(tr_probe_spec) spec = tr_probe_spec_new(*text, error);

		if (!spec)
			return false;
	}
	return !sysroot || g_file_test(sysroot, G_FILE_TEST_IS_DIR) ||
	       tr_fail(error, TR_ERROR_USAGE, "--sysroot: %s is not a folder", sysroot);
}

static bool is_since(const struct planner *planner, unsigned int major, unsigned int minor)
{
	return tr_linux_version(planner->facts->kernel) >= TR_LINUX(major, minor);
}

/* With the stack pointer, a return finds its own entry even if other returns were missed. */
static bool describe_values(const struct planner *planner, struct attempt *attempt, bool kernel,
			    bool with_sp, GError **error)
{
	const struct tr_probe_machine machine = { planner->facts->arch, planner->word_bytes,
						  kernel };
	const GArray *arguments = attempt->spec->arguments;

	for (size_t i = 0; i < arguments->len; i++) {
		if (!tr_probe_value_append(attempt->arguments,
					   &g_array_index(arguments, struct tr_probe_value, i),
					   &machine, error))
			return false;
	}
	if (!tr_probe_value_append(attempt->result, &attempt->spec->result, &machine, error))
		return false;
	if (with_sp) {
		g_string_append(attempt->arguments, " sp=$stack");
		g_string_append(attempt->result, " sp=$stack");
	}
	return true;
}

/* 1 if the kernel took every command. If it did not, said has its log's last entry. */
static int try_commands(const struct planner *planner, const struct attempt *attempt, GString *said,
			GError **error)
{
	g_autofree char *all = tr_strings_join_new(
		attempt->tries->len ? attempt->tries : attempt->commands, " &&\n");

	return tr_ftrace_try(planner->session, all, said, planner->wait, error);
}

static bool refuse_definition(const struct attempt *attempt, const char *said, const char *remedy,
			      GError **error)
{
	const char *why = strstr(said, "error: ");

	why = why ? why + strlen("error: ") : "it gives no reason";
	tr_fail(error, TR_ERROR_REFUSED, "the board's kernel refuses a probe on %s: %.*s",
		attempt->spec->function, (int)MIN(strcspn(why, "\n"), 200), why);
	return tr_remedy(error, "%s", remedy);
}

/* The code in lines of /proc/kallsyms, as "NAME", or "MODULE:NAME" if with_modules. */
static GPtrArray *parse_functions(char *text, bool with_modules)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	for (char *line; (line = strsep(&text, "\n"));) {
		g_auto(GStrv) words = g_strsplit_set(line, " \t[]", 6);
		size_t count = g_strv_length(words);

		if (count < 3 || !*words[1] || !strchr("tTwW", *words[1]))
			continue;
		g_ptr_array_add(names, count > 4 && with_modules ?
					       g_strconcat(words[4], ":", words[2], NULL) :
					       g_strdup(words[2]));
	}
	return names;
}

/* The kernel's functions whose names begin so. */
static GPtrArray *find_functions(const struct planner *planner, const char *start,
				 bool with_modules, GError **error)
{
	g_autofree char *script = tr_script_new("tr_audibly tr_find_symbols %s", start);
	g_autofree char *text = tr_session_check(planner->session, script, planner->wait, error);

	return text ? parse_functions(text, with_modules) : NULL;
}

/* Those that begin the same way are quickly had, and a mistake at the start is rarer. */
static bool refuse_unknown(const struct planner *planner, const tr_probe_spec *spec, GError **error)
{
	g_autofree char *start = g_strndup(spec->function, 2);
	g_autoptr(GPtrArray) names = tr_catalog_functions(planner->session, planner->wait, NULL);
	g_autofree char *near = NULL;

	if (!names && !(names = find_functions(planner, start, false, error)))
		return false;

	near = tr_suggest_new(spec->function, (const char *const *)names->pdata, names->len);
	tr_fail(error, TR_ERROR_REFUSED, "%s has no function '%.100s'%s",
		spec->file ?: "the board's kernel", spec->function, near);
	return tr_remedy(
		error,
		"'tracerec board functions BOARD WORD' searches them; a program's function is FILE:FUNCTION");
}

static bool check_symbol(const struct planner *planner, const tr_probe_spec *spec,
			 const char *symbol, GError **error)
{
	g_autoptr(GPtrArray) names = find_functions(planner, spec->function, spec->file, error);
	unsigned int count = 0;

	if (!names)
		return false;

	for (size_t i = 0; i < names->len; i++)
		count += g_str_equal(names->pdata[i], symbol);
	if (count < 2)
		return count || refuse_unknown(planner, spec, error);

	tr_fail(error, TR_ERROR_REFUSED, "the board's kernel has %u functions called %s", count,
		symbol);
	return tr_remedy(error,
			 "name a module's as MODULE:FUNCTION, or time all with --graph-roots");
}

static bool plan_kernel_probe(const struct planner *planner, struct attempt *attempt,
			      GError **error)
{
	const tr_probe_spec *spec = attempt->spec;
	g_autofree char *symbol = spec->file ? g_strconcat(spec->file, ":", spec->function, NULL) :
					       g_strdup(spec->function);
	g_autoptr(GString) said = g_string_new(NULL);
	/* An older kernel takes the first of several functions with one name, without a word. */
	bool looks_first = !is_since(planner, 6, 6);
	int taken;

	/* Elsewhere, the stack pointer that a kretprobe shows is not known to be the function's. */
	if (!tr_facts_require_file(planner->facts, "kprobe_events", "--probe", "kprobe events",
				   "CONFIG_KPROBE_EVENTS", error) ||
	    !describe_values(planner, attempt, true, g_str_equal(planner->facts->arch, "aarch64"),
			     error) ||
	    (looks_first && !check_symbol(planner, spec, symbol, error)))
		return false;

	g_string_prepend(attempt->arguments, symbol);
	g_string_prepend(attempt->result, symbol);
	g_ptr_array_add(attempt->commands,
			tr_script_new("tr_kprobe p %s__entry %s", attempt->probe->event,
				      attempt->arguments->str));
	g_ptr_array_add(attempt->commands,
			tr_script_new("tr_kprobe %s %s__return %s",
				      is_since(planner, 4, 12) ? "r" MAX_ACTIVE : "r",
				      attempt->probe->event, attempt->result->str));
	taken = try_commands(planner, attempt, said, error);
	if (taken)
		return taken > 0;
	return (looks_first || check_symbol(planner, spec, symbol, error)) &&
	       refuse_definition(
		       attempt, said->str,
		       "code that probes themselves need is closed to them, and on some RISC-V kernels so is every function's entry; try its caller, or --graph-roots",
		       error);
}

static bool is_pushed(const struct tr_manifest_probe *probe)
{
	return *probe->file != '/';
}

static tr_board_file *get_file(const struct planner *planner, const char *name, GError **error)
{
	const char *pushed = tr_pushed_find(planner->plan->request, name);
	tr_board_file *file = g_hash_table_lookup(planner->files, name);

	if (!file) {
		file = pushed ? tr_board_file_open_pushed(pushed, error) :
				tr_board_file_open(name, planner->session, planner->wait, error);
		g_hash_table_insert(planner->files, g_strdup(name), file);
	}
	if (!file || tr_elf_get_word_bytes(tr_board_file_get_elf(file)) == planner->word_bytes)
		return file;

	tr_fail(error, TR_ERROR_REFUSED,
		"%s is not built for the board's %u-bit kernel, and so cannot be probed",
		tr_board_file_get_path(file), planner->word_bytes * 8);
	return NULL;
}

/* A breakpoint at an offset of another build would break the program, and plans can be kept. */
static bool plan_file_check(const struct planner *planner, tr_board_file *file,
			    const GArray *offsets, GError **error)
{
	g_autoptr(tr_hasher) hasher = tr_hasher_new();
	g_autoptr(GString) blocks = g_string_new(NULL);
	int64_t last = -1;

	/* The first block has the build id. */
	for (size_t i = 0; i <= offsets->len; i++) {
		int64_t block =
			i ? g_array_index(offsets, int64_t, i - 1) / TR_BOARD_FILE_BLOCK_BYTES : 0;
		g_autoptr(GBytes) bytes = NULL;

		if (block == last)
			continue;
		last = block;
		bytes = tr_board_file_read(file, block * TR_BOARD_FILE_BLOCK_BYTES,
					   TR_BOARD_FILE_BLOCK_BYTES, error);
		if (!bytes)
			return false;
		tr_hasher_add(hasher, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
		g_string_append_printf(blocks, "%s%" PRId64, i ? " " : "", block);
	}
	tr_plan_add(planner->plan, TR_STAGE_SETUP, "tr_check_unchanged %s %s %d %s",
		    tr_board_file_get_path(file), tr_hasher_digest(hasher).hex,
		    TR_BOARD_FILE_BLOCK_BYTES, blocks->str);
	return true;
}

static void add_uprobe(struct attempt *attempt, const char *type, const char *suffix,
		       uint64_t offset, const GString *values)
{
	g_autofree char *event = g_strconcat(attempt->probe->event, suffix, NULL);
	g_autofree char *rest = g_strdup_printf("0x%" PRIx64 "%s", offset, values->str);
	const char *path = attempt->probe->file;

	if (*type == 'p')
		g_array_append_vals(attempt->probe->offsets, &(int64_t){ (int64_t)offset }, 1);
	if (!is_pushed(attempt->probe)) {
		g_ptr_array_add(attempt->commands,
				tr_script_new("tr_uprobe %s %s %s %s", type, event, path, rest));
		return;
	}
	g_ptr_array_add(attempt->commands, tr_script_new("tr_pushed_uprobe %s %s %s %s", type,
							 event, path + strlen("./"), rest));
	/* Any file will do for a probe that is never turned on. */
	g_ptr_array_add(attempt->tries,
			tr_script_new("tr_uprobe %s %s /proc/self/exe %s", type, event, rest));
}

/* Leaves returns empty if the kernel's return probe has to do. */
static bool find_arm_returns(const struct planner *planner, tr_board_file *file,
			     const GArray *places, GArray *returns, GError **error)
{
	bool found = is_since(planner, 5, 4);

	for (size_t i = 0; found && i < places->len; i++) {
		const struct tr_elf_function *place =
			&g_array_index(places, struct tr_elf_function, i);
		g_autoptr(GBytes) code = tr_board_file_read(
			file, place->offset, MIN(place->size, MAX_ARM_FUNCTION_BYTES), error);
		unsigned int first = returns->len;

		if (!code)
			return false;
		/* Two probes on one instruction fire in no fixed order. */
		found = tr_arm_find_returns(code, place->offset, returns) &&
			g_array_index(returns, struct tr_arm_return, first).offset != place->offset;
	}
	if (!found || returns->len > MAX_ARM_RETURNS)
		g_array_set_size(returns, 0);
	return true;
}

static bool add_arm_returns(const struct planner *planner, struct attempt *attempt,
			    const GArray *returns, GError **error)
{
	const struct tr_probe_machine machine = { planner->facts->arch, planner->word_bytes,
						  false };
	struct tr_probe_value result = attempt->spec->result;

	result.fetch = NULL; /* it is where the first argument was */
	for (size_t i = 0; i < returns->len; i++) {
		const struct tr_arm_return *at = &g_array_index(returns, struct tr_arm_return, i);
		g_autoptr(GString) values = g_string_new(NULL);

		if (!tr_probe_value_append(values, &result, &machine, error))
			return false;
		g_string_append_printf(values, " sp=$stack sp_popped=\\%u:u8", at->popped_bytes);
		add_uprobe(attempt, "p", "__return", at->offset, values);
	}
	return true;
}

static bool add_uprobes(const struct planner *planner, struct attempt *attempt, tr_board_file *file,
			const GArray *places, GError **error)
{
	g_autoptr(GArray) returns = g_array_new(false, false, sizeof(struct tr_arm_return));
	bool arm = g_str_has_prefix(planner->facts->arch, "arm");

	if (arm && !find_arm_returns(planner, file, places, returns, error))
		return false;
	if (arm && !returns->len)
		tr_plan_warn(
			planner->plan,
			"%s needs the kernel's return probe, which crashes a caller that is Thumb code; where that is because it ends in a jump, -fno-optimize-sibling-calls avoids it",
			attempt->spec->function);

	for (size_t i = 0; i < places->len; i++) {
		const struct tr_elf_function *place =
			&g_array_index(places, struct tr_elf_function, i);
		uint64_t offset = place->offset + place->local_entry;

		add_uprobe(attempt, "p", "__entry", offset, attempt->arguments);
		if (!returns->len)
			add_uprobe(attempt, "r", "__return", offset, attempt->result);
	}
	return add_arm_returns(planner, attempt, returns, error);
}

static bool plan_user_probe(const struct planner *planner, struct attempt *attempt, GError **error)
{
	struct tr_manifest_probe *probe = attempt->probe;
	g_autoptr(GString) said = g_string_new(NULL);
	g_autoptr(GArray) places = NULL;
	tr_board_file *file;
	int taken;

	if (!tr_facts_require_file(planner->facts, "uprobe_events", "--probe FILE:FUNCTION",
				   "uprobe events", "CONFIG_UPROBE_EVENTS", error) ||
	    !(file = get_file(planner, attempt->spec->file, error)) ||
	    !(places = tr_user_function_find(file, attempt->spec->function, planner->plan, probe,
					     error)) ||
	    !describe_values(planner, attempt, false, true, error))
		return false;

	probe->offsets = g_array_new(false, false, sizeof(int64_t));
	if (!add_uprobes(planner, attempt, file, places, error))
		return false;
	if (attempt->commands->len > 2 && !is_since(planner, 5, 4))
		return tr_fail(
			error, TR_ERROR_REFUSED,
			"%s has %u functions called %s, and before Linux 5.4 a probe has one place",
			probe->file, places->len, attempt->spec->function);
	if (!is_pushed(probe) && !plan_file_check(planner, file, probe->offsets, error))
		return false;

	taken = try_commands(planner, attempt, said, error);
	return taken ? taken > 0 :
		       refuse_definition(attempt, said->str, "check the probe's arguments", error);
}

static bool has_probe(const GPtrArray *probes, const char *name, const char *event)
{
	for (size_t i = 0; i < probes->len; i++) {
		const struct tr_manifest_probe *probe = probes->pdata[i];

		if (!g_strcmp0(probe->name, name) || !g_strcmp0(probe->event, event))
			return true;
	}
	return false;
}

/* The function's name, with its file where an earlier probe has that name too. */
static struct tr_manifest_probe *add_probe(GPtrArray *probes, const tr_probe_spec *spec)
{
	struct tr_manifest_probe *probe = g_new0(struct tr_manifest_probe, 1);
	g_autofree char *stem =
		g_strdup_printf("%s%.*s", g_ascii_isdigit(*spec->function) ? "_" : "",
				MAX_EVENT_BYTES, spec->function);

	g_strcanon(stem, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
	probe->event = has_probe(probes, NULL, stem) ? NULL : g_strdup(stem);
	for (int serial = 2; !probe->event; serial++) {
		probe->event = g_strdup_printf("%s_%d", stem, serial);
		if (has_probe(probes, NULL, probe->event))
			g_clear_pointer(&probe->event, g_free);
	}
	probe->name = has_probe(probes, spec->function, NULL) ?
			      g_strconcat(spec->file ?: "kernel", ":", spec->function, NULL) :
			      g_strdup(spec->function);
	g_ptr_array_add(probes, probe);
	return probe;
}

static bool plan_probe(const struct planner *planner, const char *text, GPtrArray *events,
		       GError **error)
{
	struct tr_ftrace_settings *settings = planner->plan->settings;
	g_autoptr(tr_probe_spec) spec = tr_probe_spec_new(text, error);
	g_autofree char *module = spec && spec->file ? g_strdup(spec->file) : NULL;
	g_auto(attempt_state) attempt = { spec,
					  NULL,
					  g_string_new(NULL),
					  g_string_new(NULL),
					  g_ptr_array_new_with_free_func(g_free),
					  g_ptr_array_new_with_free_func(g_free) };
	bool in_module = module && !strchr(module, '/') &&
			 !tr_pushed_find(planner->plan->request, module) &&
			 tr_facts_has_module(planner->facts, g_strdelimit(module, "-", '_'));

	if (!spec)
		return false;

	if (in_module)
		tr_string_replace(&spec->file, module);
	attempt.probe = add_probe(settings->probes, spec);
	/* The name becomes part of a definition, in which a space or a sign would mean more. */
	if (in_module && !g_regex_match_simple("^[\\w.$]{1,200}$", spec->function, G_REGEX_RAW, 0))
		return refuse_unknown(planner, spec, error);
	if (!(spec->file && !in_module ? plan_user_probe : plan_kernel_probe)(planner, &attempt,
									      error))
		return false;

	for (size_t i = 0; i < attempt.commands->len; i++)
		tr_plan_add_line(planner->plan, TR_STAGE_SETUP, attempt.commands->pdata[i]);
	g_ptr_array_add(events,
			g_strdup_printf(TR_PROBE_SYSTEM ":%s__entry", attempt.probe->event));
	g_ptr_array_add(events,
			g_strdup_printf(TR_PROBE_SYSTEM ":%s__return", attempt.probe->event));
	return true;
}

bool tr_probes_plan(tr_plan *plan, const GPtrArray *texts, GPtrArray *events, tr_session *session,
		    const struct tr_wait *wait, GError **error)
{
	struct tr_ftrace_settings *settings = plan->settings;
	const struct tr_facts *facts = tr_session_get_facts(session);
	g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							    (GDestroyNotify)tr_board_file_free);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	struct planner planner = { plan, session, facts, wait, 0, files };
	struct tr_page_layout layout;

	if (!texts->len)
		return true;
	if (!tr_page_layout_parse(tr_dump_get(facts->files, "events/header_page"), &layout))
		return tr_fail(error, TR_ERROR_REFUSED, "cannot understand %s/events/header_page",
			       facts->tracefs);
	if (tr_ftrace_try(session, "tr_use_probes", NULL, wait, error) < 0)
		return false;

	planner.word_bytes = layout.long_bytes;
	settings->probes = g_ptr_array_new();
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_use_probes");
	for (size_t i = 0; i < texts->len; i++) {
		if (g_hash_table_add(seen, texts->pdata[i]) &&
		    !plan_probe(&planner, texts->pdata[i], events, error))
			return false;
	}
	tr_plan_add(plan, TR_STAGE_STOP, "tr_stop_probes");
	return true;
}
