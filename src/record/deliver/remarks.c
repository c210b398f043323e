#include "record/deliver/remarks.h"

#include "base/text.h"
#include "base/units.h"

#include <string.h>

#define NS_PER_HUNDREDTH 10000000
/* Recorders that are told to stop by a signal or a command need a moment for that. */
#define MIN_OVERRUN_NS INT64_C(1000000000)
#define MAX_NAME_BYTES 15
/* The manifest has to stay well under the limit of a JSON file. */
#define MAX_THREADS 10000
#define MAX_VICTIMS 10

struct remarks {
	GPtrArray *threads;
	GHashTable *listed;
	const char *shell;
	GPtrArray *victims;
	bool incomplete;
	int64_t halted_ns, free_kb, oom_kills, program;
};

static void add_thread(struct remarks *remarks, int64_t id, const char *name, const char *owner)
{
	g_autofree char *comm = g_strndup(name, MAX_NAME_BYTES);
	struct tr_manifest_thread *thread;

	remarks->incomplete |= g_hash_table_size(remarks->listed) >= MAX_THREADS;
	if (g_hash_table_size(remarks->listed) >= MAX_THREADS || !*comm || id <= 0 ||
	    id > INT32_MAX ||
	    !g_hash_table_add(remarks->listed, g_strdup_printf("%d %s", (int)id, comm)))
		return;

	thread = g_new0(struct tr_manifest_thread, 1);
	thread->id = id;
	thread->name = g_steal_pointer(&comm);
	thread->owner = g_strdup(owner);
	g_ptr_array_add(remarks->threads, thread);
}

/* A line is "WORD NUMBER TEXT". */
static void read_line(struct remarks *remarks, char *line)
{
	char *text = strchrnul(line, ' ');
	int64_t number;

	if (!*text)
		return;
	*text++ = '\0';
	number = g_ascii_strtoll(text, &text, 10);
	number = CLAMP(number, 0, INT32_MAX);
	text += *text == ' ';

	if (g_str_equal(line, "own")) {
		/* Until its exec, a process bears the shell's name. */
		add_thread(remarks, number, remarks->shell, "tracerec");
		add_thread(remarks, number, text, "tracerec");
	} else if (g_str_equal(line, "link")) {
		add_thread(remarks, number, text, "ssh");
	} else if (g_str_equal(line, "shell")) {
		remarks->shell = text;
	} else if (g_str_equal(line, "many")) {
		remarks->incomplete = true;
	} else if (g_str_equal(line, "program")) {
		remarks->program = number;
	} else if (g_str_equal(line, "halted")) {
		remarks->halted_ns = MIN(remarks->halted_ns, number * NS_PER_HUNDREDTH);
	} else if (g_str_equal(line, "low_memory")) {
		remarks->free_kb = number;
	} else if (g_str_equal(line, "oom_kill")) {
		remarks->oom_kills = number;
	} else if (g_str_equal(line, "oom_victim")) {
		g_ptr_array_add(remarks->victims, g_strdup_printf("%.15s (%d)", text, (int)number));
	}
}

static void review_memory(struct tr_draft *draft, const struct remarks *remarks)
{
	if (g_strcmp0(draft->manifest->ended_by, "memory") != 0)
		return;

	tr_draft_warn(
		draft,
		"the recording was stopped early, since the board was running out of memory (%s were left): its scratch folder %s is in RAM; give --scratch a folder on a disk, or record fewer events%s",
		tr_size_text((uint64_t)remarks->free_kb * 1024).s, draft->manifest->scratch ?: "",
		g_str_equal(draft->manifest->tool, "tracefs") ?
			"" :
			", or use --tool tracefs, which moves the data to the host as it comes");
}

/* The kernel's log also names the victims of earlier times, so only the last ones count. */
static void review_oom_kills(struct tr_draft *draft, struct remarks *remarks)
{
	int64_t kills = remarks->oom_kills - draft->oom_kills_before;
	g_autofree char *names = NULL;
	size_t named;

	if (remarks->oom_kills < 0 || draft->oom_kills_before < 0 || kills < 0)
		return;

	draft->manifest->oom_kills = TR_KNOWN_INT(kills);
	if (!kills)
		return;

	named = MIN(remarks->victims->len, MIN((size_t)kills, MAX_VICTIMS));
	g_ptr_array_remove_range(remarks->victims, 0, remarks->victims->len - named);
	names = tr_strings_join_new(remarks->victims, ", ");
	tr_draft_warn(
		draft,
		"the board ran out of memory during the recording, and its kernel killed %d process%s%s%s",
		(int)kills, kills == 1 ? "" : "es", named ? ": " : "", names);
}

/*
 * Each measure alone can be too long: a trace may begin while its recorder is still starting, and
 * some recorders are known to have stopped only once they have written their file.
 */
static void review_length(struct tr_draft *draft, const struct remarks *remarks, uint64_t span_ns)
{
	int64_t length_ns = MIN(remarks->halted_ns, (int64_t)MIN(span_ns, INT64_MAX));

	if (draft->duration_ns && remarks->halted_ns != INT64_MAX &&
	    length_ns - draft->duration_ns > MAX(MIN_OVERRUN_NS, draft->duration_ns / 100))
		tr_draft_warn(
			draft,
			"the trace runs for %s, past its duration of %s, since the board did not stop it in time",
			tr_duration_text(length_ns).s, tr_duration_text(draft->duration_ns).s);
}

/* Cuts the text up, which may be NULL. */
static struct remarks read_lines(tr_manifest *manifest, char *text, GPtrArray *victims)
{
	g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct remarks remarks = {
		.listed = listed,
		.shell = "sh",
		.victims = victims,
		.halted_ns = INT64_MAX,
		.oom_kills = -1,
	};

	if (text)
		remarks.threads = tr_manifest_reset_own_threads(manifest);
	for (char *rest = text; rest;)
		read_line(&remarks, strsep(&rest, "\n"));

	if (text)
		manifest->own_threads_complete = TR_KNOWN_BOOL(!remarks.incomplete);
	manifest->program_pid = remarks.program;
	remarks.listed = NULL;
	return remarks;
}

void tr_remarks_list_threads(tr_manifest *manifest, const char *lines)
{
	g_autoptr(GPtrArray) victims = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *text = g_strdup(lines);

	read_lines(manifest, text, victims);
}

void tr_remarks_review(struct tr_draft *draft, uint64_t span_ns)
{
	g_autoptr(GPtrArray) victims = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *text = tr_draft_read(draft, "work/remarks", NULL);
	struct remarks remarks = read_lines(draft->manifest, text, victims);

	review_memory(draft, &remarks);
	review_oom_kills(draft, &remarks);
	review_length(draft, &remarks, span_ns);
}
