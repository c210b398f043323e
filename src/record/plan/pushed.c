#include "record/plan/pushed.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/units.h"

#include <elf.h>
#include <string.h>

/* Each file takes a channel and a process on the board. */
#define MAX_FILES 64

/* A kernel whose "uname -m" starts with one of these may run such a program. */
static const struct machine {
	unsigned int number;
	const char *name;
	const char *kernels[5];
} machines[] = {
	{ EM_AARCH64, "arm64", { "aarch64", "arm64", "armv8" } },
	{ EM_ARM, "32-bit ARM", { "arm", "aarch64" } },
	{ EM_X86_64, "x86-64", { "x86_64" } },
	{ EM_386, "32-bit x86", { "i386", "i586", "i686", "x86_64" } },
	{ EM_RISCV, "RISC-V", { "riscv" } },
	{ EM_S390, "s390", { "s390" } },
	{ EM_PPC, "32-bit PowerPC", { "ppc" } },
	{ EM_PPC64, "64-bit PowerPC", { "ppc64" } },
	{ EM_MIPS, "MIPS", { "mips" } },
};

static bool runs_on(const struct machine *machine, const char *arch)
{
	for (const char *const *kernel = machine->kernels; *kernel; kernel++) {
		if (g_str_has_prefix(arch, *kernel))
			return true;
	}
	return false;
}

/* The CPU that a program is built for, if both that and the board's are known, and differ. */
static const char *find_foreign_cpu(const char *path, const struct tr_facts *facts)
{
	g_auto(tr_fd) fd = tr_file_open_regular(path, NULL);
	const struct machine *found = NULL;
	bool board_is_known = false;
	Elf32_Ehdr header; /* a 64-bit one starts alike */
	unsigned int number;

	if (fd < 0 || read(fd, &header, sizeof(header)) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return NULL;

	number = header.e_ident[EI_DATA] == ELFDATA2MSB ? GUINT16_FROM_BE(header.e_machine) :
							  GUINT16_FROM_LE(header.e_machine);
	for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
		board_is_known |= runs_on(&machines[i], facts->arch);
		if (machines[i].number == number)
			found = &machines[i];
	}
	return found && board_is_known && !runs_on(found, facts->arch) ? found->name : NULL;
}

const char *tr_pushed_find(const tr_request *request, const char *word)
{
	for (char **path = request->push; word && *path; path++) {
		g_autofree char *name = g_path_get_basename(*path);

		if (g_str_equal(word, *path) ||
		    g_str_equal(word + (g_str_has_prefix(word, "./") ? 2 : 0), name))
			return *path;
	}
	return NULL;
}

void tr_pushed_suggest(const char *program, const struct tr_facts *facts, GError **error)
{
	g_autofree char *path = g_file_test(program, G_FILE_TEST_IS_REGULAR) ?
					g_strdup(program) :
					g_find_program_in_path(program);
	g_autofree char *word = path ? tr_script_new("%s", path) : NULL;
	const char *cpu = path ? find_foreign_cpu(path, facts) : NULL;

	if (!path)
		return;

	g_clear_error(error);
	tr_fail(error, TR_ERROR_REFUSED,
		"the board has no program '%s', or it is not executable; this host has it%s%s",
		program, cpu ? ", built for " : "", cpu ?: "");
	if (cpu)
		tr_remedy(error, "build it for %s, and copy it to the board with --push FILE",
			  facts->arch);
	else
		tr_remedy(error, "add --push %s, which copies it to the board for this recording",
			  word);
}

static bool check_program(const tr_request *request, tr_session *session,
			  const struct tr_wait *wait, GError **error)
{
	const struct tr_facts *facts = tr_session_get_facts(session);
	const char *word = request->program[0];
	const char *path = tr_pushed_find(request, word);
	const char *cpu = path ? find_foreign_cpu(path, facts) : NULL;
	g_autofree char *said = NULL;

	if (!path && word && *word != '/' && strchr(word, '/')) {
		tr_fail(error, TR_ERROR_REFUSED,
			"the program starts in the folder of the pushed files, which has no '%s'",
			word);
		return tr_remedy(error, "push it too, or give its full path on the board");
	}
	if (cpu) {
		tr_fail(error, TR_ERROR_REFUSED, "%s is built for %s, and the board is %s", path,
			cpu, facts->arch);
		return tr_remedy(error, "build it with the board's cross compiler");
	}
	return !path || (said = tr_session_check(session, "tr_check_exec", wait, error));
}

static bool add_file(tr_plan *plan, const char *path, GHashTable *names, uint64_t *total,
		     const struct tr_wait *wait, GError **error)
{
	char *name = g_path_get_basename(path);
	struct tr_digest digest;
	uint64_t bytes;

	if (!g_hash_table_add(names, name))
		return tr_fail(error, TR_ERROR_USAGE, "two files of --push have the name '%s'",
			       name);
	if (!tr_digest_of_file(path, &digest, &bytes, wait, error))
		return false;
	if (!tr_path_is_contained(name))
		return tr_fail(error, TR_ERROR_USAGE,
			       "--push cannot copy a file with a name like '%s'", name);

	*total += bytes;
	tr_plan_add(plan, TR_STAGE_SETUP, "tr_accept_pushed %s %s", name, digest.hex);
	return true;
}

bool tr_pushed_plan(tr_plan *plan, tr_session *session, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	const struct tr_facts *facts = tr_session_get_facts(session);
	const tr_request *request = plan->request;
	uint64_t total = 0;

	if (!request->push[0])
		return true;
	if (g_strv_length(request->push) > MAX_FILES) {
		tr_fail(error, TR_ERROR_USAGE, "--push takes at most %d files", MAX_FILES);
		return tr_remedy(error, "push one archive, and let the program unpack it");
	}

	tr_plan_add(plan, TR_STAGE_SETUP, "tr_await_pushed");
	for (char **path = request->push; *path; path++) {
		if (!add_file(plan, *path, names, &total, wait, error))
			return false;
	}
	if (facts->scratch_in_ram && facts->available_bytes &&
	    total > tr_facts_usable_bytes(facts) / 4) {
		tr_fail(error, TR_ERROR_REFUSED,
			"the files of --push have %s, which is over a quarter of the board's free memory, and its scratch folder %s is in RAM",
			tr_size_text(total).s, facts->scratch);
		return tr_remedy(error, "give --scratch a folder on a disk, or strip the files");
	}
	return check_program(request, session, wait, error);
}
