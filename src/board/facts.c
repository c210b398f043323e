#include "board/facts.h"

#include "base/text.h"
#include "base/units.h"

#include <string.h>

#define MAX_CPUS 8192

static const char *first_line(GHashTable *files, const char *path)
{
	GString *text = g_hash_table_lookup(files, path);

	return text ? g_string_truncate(text, strcspn(text->str, "\n"))->str : "";
}

static GPtrArray *split(GHashTable *files, const char *path, const char *separators)
{
	g_auto(GStrv) parts = g_strsplit_set(tr_dump_get(files, path), separators, -1);
	GPtrArray *words = g_ptr_array_new_with_free_func(g_free);

	for (char **part = parts; *part; part++) {
		if (**part)
			g_ptr_array_add(words, g_strdup(*part));
	}
	return words;
}

/* Of a list such as "0-3,6": how many CPUs it holds, and the highest plus 1. */
static unsigned int count_cpus(const char *list, unsigned int *limit)
{
	uint64_t count = 0;
	uint64_t last = 0;

	while (g_ascii_isdigit(*list)) {
		char *end;
		uint64_t first = g_ascii_strtoull(list, &end, 10);

		last = *end == '-' ? g_ascii_strtoull(end + 1, &end, 10) : first;
		count += MIN(last - first, MAX_CPUS) + 1;
		list = end + (*end == ',');
	}
	*limit = MAX(*limit, MIN(last, MAX_CPUS - 1) + 1);
	return CLAMP(count, 1, MAX_CPUS);
}

static uint64_t memory_bytes(GHashTable *files, const char *label)
{
	const char *at = strstr(tr_dump_get(files, "/proc/meminfo"), label);

	return at ? g_ascii_strtoull(at + strlen(label), NULL, 10) * 1024 : 0;
}

static int64_t count_oom_kills(GHashTable *files)
{
	const char *at = strstr(tr_dump_get(files, "/proc/vmstat"), "\noom_kill ");

	return at ? g_ascii_strtoll(at + strlen("\noom_kill "), NULL, 10) : -1;
}

/* From the paths "events/SYSTEM/NAME", which include a system's own two files. */
static void add_listed_events(GHashTable *files, GPtrArray *events)
{
	g_autoptr(GPtrArray) paths = split(files, "listed_events", " \n");

	for (size_t i = 0; i < paths->len; i++) {
		g_auto(GStrv) parts = g_strsplit(paths->pdata[i], "/", -1);

		if (g_strv_length(parts) == 3 &&
		    !g_strv_contains((const char *const[]){ "enable", "filter", "*", NULL },
				     parts[2]))
			g_ptr_array_add(events, g_strconcat(parts[1], ":", parts[2], NULL));
	}
}

struct tr_facts *tr_facts_parse(const char *dump, bool through_sudo)
{
	struct tr_facts *facts = g_new0(struct tr_facts, 1);
	/* The shell's start-up files may have printed anything before. */
	GHashTable *files = tr_dump_parse(strstr(dump, "\nfacts:\n") ?: dump);

	facts->files = files;
	facts->hostname = first_line(files, "/proc/sys/kernel/hostname");
	facts->kernel = first_line(files, "/proc/sys/kernel/osrelease");
	facts->version = first_line(files, "/proc/sys/kernel/version");
	facts->arch = first_line(files, "/proc/sys/kernel/arch");
	facts->boot_id = first_line(files, "/proc/sys/kernel/random/boot_id");
	facts->user = first_line(files, "user");
	facts->tracefs = first_line(files, "tracefs");
	facts->scratch = first_line(files, "scratch");
	facts->sha256 = first_line(files, "sha256");
	facts->sudo_problem = "";
	facts->access = through_sudo			? TR_ACCESS_SUDO :
			*first_line(files, "root")	? TR_ACCESS_ROOT :
			*first_line(files, "can_trace") ? TR_ACCESS_GROUP :
							  TR_ACCESS_NONE;
	facts->mounts_tracefs = *first_line(files, "mounts_tracefs");
	facts->scratch_in_ram = *first_line(files, "scratch_in_ram");
	facts->oom_kills = count_oom_kills(files);
	facts->lockdown =
		strstr(tr_dump_get(files, "/sys/kernel/security/lockdown"), "[confidentiality]");
	facts->cpus = count_cpus(first_line(files, "/sys/devices/system/cpu/online"),
				 &facts->possible_cpus);
	count_cpus(first_line(files, "/sys/devices/system/cpu/possible"), &facts->possible_cpus);
	facts->memory_bytes = memory_bytes(files, "MemTotal:");
	facts->available_bytes = memory_bytes(files, "MemAvailable:");
	if (!facts->available_bytes)
		facts->available_bytes = memory_bytes(files, "MemFree:");
	facts->cma_bytes = memory_bytes(files, "CmaTotal:");
	facts->cma_free_bytes = memory_bytes(files, "CmaFree:");
	facts->cma_factor = strverscmp(facts->kernel, "5.8") >= 0 ? 2 : 1;
	facts->events = split(files, "available_events", "\n");
	facts->listed_systems = split(files, "listed_systems", " \n");
	add_listed_events(files, facts->events);
	tr_strings_sort(facts->events);
	facts->tracers = split(files, "available_tracers", " \n");
	facts->clocks = split(files, "trace_clock", " []\n");
	facts->programs = split(files, "programs", "\n");
	facts->tracefs_files = split(files, "tracefs_files", "\n");
	facts->leftovers = split(files, "leftovers", "\n");
	return facts;
}

void tr_facts_free(struct tr_facts *facts)
{
	if (!facts)
		return;

	g_ptr_array_unref(facts->events);
	g_ptr_array_unref(facts->listed_systems);
	g_ptr_array_unref(facts->tracers);
	g_ptr_array_unref(facts->clocks);
	g_ptr_array_unref(facts->programs);
	g_ptr_array_unref(facts->tracefs_files);
	g_ptr_array_unref(facts->leftovers);
	g_hash_table_unref(facts->files);
	g_free(facts);
}

void tr_facts_set_sudo_problem(struct tr_facts *facts, const char *text)
{
	tr_dump_set(facts->files, "sudo", text);
	facts->sudo_problem = first_line(facts->files, "sudo");
}

/* NULL if there are none. */
static GPtrArray *disks_new(GHashTable *files)
{
	static const char folder[] = "/sys/block/";
	g_autoptr(GList) paths =
		g_list_sort(g_hash_table_get_keys(files), (GCompareFunc)strverscmp);
	GPtrArray *disks = NULL;

	for (const GList *item = paths; item; item = item->next) {
		const char *path = item->data;
		struct tr_disk *disk;

		if (!g_str_has_prefix(path, folder))
			continue;
		disk = g_new0(struct tr_disk, 1);
		disk->name = g_strndup(path + strlen(folder), strcspn(path + strlen(folder), "/"));
		disk->device = g_strdup(first_line(files, path));
		disks = disks ?: g_ptr_array_new();
		g_ptr_array_add(disks, disk);
	}
	return disks;
}

tr_board_identity *tr_board_identity_new(const struct tr_facts *facts, const char *name,
					 const char *address)
{
	tr_board_identity *board = g_new0(tr_board_identity, 1);

	board->name = g_strdup(name);
	board->address = g_strdup(address);
	board->hostname = g_strdup(facts->hostname);
	board->kernel = g_strdup(facts->kernel);
	board->version = g_strdup(facts->version);
	board->arch = g_strdup(facts->arch);
	board->cpus = facts->cpus;
	board->disks = disks_new(facts->files);
	return board;
}

bool tr_facts_has_program(const struct tr_facts *facts, const char *name)
{
	return tr_strings_contain(facts->programs, name);
}

bool tr_facts_has_module(const struct tr_facts *facts, const char *name)
{
	g_autofree char *start = g_strconcat("\n", name, " ", NULL);
	const char *modules = tr_dump_get(facts->files, "/proc/modules");

	return g_str_has_prefix(modules, start + 1) || strstr(modules, start);
}

bool tr_facts_require_file(const struct tr_facts *facts, const char *file, const char *option,
			   const char *what, const char *config, GError **error)
{
	if (tr_strings_contain(facts->tracefs_files, file))
		return true;

	tr_fail(error, TR_ERROR_REFUSED, "%s needs %s, which the board's kernel lacks", option,
		what);
	return tr_remedy(error, "build it with %s", config);
}

bool tr_facts_check_tracefs(const struct tr_facts *facts, GError **error)
{
	if (*tr_dump_get(facts->files, "mount_failed")) {
		tr_fail(error, TR_ERROR_REFUSED,
			"tracefs is not mounted on the board, and could not be mounted");
		return tr_remedy(
			error,
			"'mount -t tracefs nodev /sys/kernel/tracing' there says why; the kernel needs CONFIG_FTRACE and CONFIG_EVENT_TRACING");
	}
	if (!*facts->tracefs) {
		tr_fail(error, TR_ERROR_REFUSED, "tracefs is not mounted on the board");
		return tr_remedy(
			error,
			"as root there, run 'mount -t tracefs nodev /sys/kernel/tracing', or add it to /etc/fstab; if that fails, the kernel needs CONFIG_FTRACE and CONFIG_EVENT_TRACING");
	}
	if (facts->access == TR_ACCESS_NONE) {
		tr_fail(error, TR_ERROR_LOGIN, "the account '%s' may not write to %s, and %s%s",
			facts->user, facts->tracefs,
			*facts->sudo_problem ? "sudo is no way in: " : "sudo is turned off",
			facts->sudo_problem);
		return tr_remedy(
			error,
			"log in as root, let the account run sh through sudo with NOPASSWD, or put it in a group that may write to tracefs (mount -o remount,gid=GID, then chmod -R g+rwX)");
	}
	if (facts->lockdown) {
		tr_fail(error, TR_ERROR_REFUSED,
			"kernel lockdown is at confidentiality, which closes tracefs even to root");
		return tr_remedy(error, "boot with lockdown=integrity or lockdown=none");
	}
	if (!facts->events->len) {
		tr_fail(error, TR_ERROR_REFUSED, "%s/available_events lists no events",
			facts->tracefs);
		return tr_remedy(error, "build the kernel with CONFIG_EVENT_TRACING");
	}
	return true;
}

uint64_t tr_facts_usable_bytes(const struct tr_facts *facts)
{
	uint64_t rest = facts->available_bytes - MIN(facts->cma_free_bytes, facts->available_bytes);

	return MIN(rest * facts->cma_factor, facts->available_bytes);
}

bool tr_facts_check_memory(const struct tr_facts *facts, uint64_t bytes, GError **error)
{
	uint64_t most = facts->available_bytes / 2 / facts->cpus;

	if (bytes <= most || !facts->available_bytes)
		return true;

	tr_fail(error, TR_ERROR_REFUSED,
		"a buffer of %s on each of %u CPUs would take over half of the board's free memory (%s)",
		tr_size_text(bytes).s, facts->cpus, tr_size_text(facts->available_bytes).s);
	return tr_remedy(error, "ask for at most %s", tr_size_text(most).s);
}

GPtrArray *tr_facts_persistent_buffers_new(const struct tr_facts *facts, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	GHashTableIter iterator;
	void *path;

	g_hash_table_iter_init(&iterator, facts->files);
	while (g_hash_table_iter_next(&iterator, &path, NULL)) {
		g_auto(GStrv) parts = g_strsplit(path, "/", 3);

		if (g_strv_length(parts) == 3 && g_str_equal(parts[0], "instances") &&
		    g_str_equal(parts[2], "last_boot_info"))
			g_ptr_array_add(names, g_strdup(parts[1]));
	}
	tr_strings_sort(names);
	if (names->len)
		return g_steal_pointer(&names);

	tr_fail(error, TR_ERROR_REFUSED, "the board has no trace buffer that survives a reset");
	tr_remedy(
		error,
		"%sadd 'reserve_mem=12M:2M:trace trace_instance=persistent^traceoff@trace' to the kernel's command line",
		strverscmp(facts->kernel, "6.12") < 0 ? "use Linux 6.12 or later, and " : "");
	return NULL;
}
