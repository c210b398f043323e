/* The names of Linux's system calls, from libseccomp. */
#include <glib.h>
#include <seccomp.h>
#include <stdlib.h>

#include "trace/event.h"

#define ABI_NUMBERS 1000
#define ARM_PRIVATE_BASE 0xf0000
#define X32_BASE 0x40000000

/* An ABI's calls are numbered from `base`. Byte order changes no number. */
struct abi {
	const char *machine; /* a pattern for `uname -m` */
	uint32_t token;
	int32_t base;
};

static const struct abi abis[] = {
	{ "aarch64*", SCMP_ARCH_AARCH64, 0 },	{ "arm64*", SCMP_ARCH_AARCH64, 0 },
	{ "arm*", SCMP_ARCH_ARM, 0 },		{ "arm*", SCMP_ARCH_ARM, ARM_PRIVATE_BASE },
	{ "i?86*", SCMP_ARCH_X86, 0 },		{ "x86_64*", SCMP_ARCH_X86_64, 0 },
	{ "x86_64*", SCMP_ARCH_X32, X32_BASE }, { "riscv64*", SCMP_ARCH_RISCV64, 0 },
	{ "ppc64*", SCMP_ARCH_PPC64, 0 },	{ "ppc*", SCMP_ARCH_PPC, 0 },
	{ "s390x", SCMP_ARCH_S390X, 0 },	{ "s390", SCMP_ARCH_S390, 0 },
	{ "mips*", SCMP_ARCH_MIPS, 4000 },	{ "mips*", SCMP_ARCH_MIPS64, 5000 },
	{ "mips*", SCMP_ARCH_MIPS64N32, 6000 },
};

/* What libseccomp 2.5 lacks, or calls otherwise than the kernel's events do. */
static const struct {
	uint32_t token; /* 0 for all: since 424, a new call has one number everywhere */
	int32_t offset;
	const char *name;
} extras[] = {
	{ SCMP_ARCH_ARM, 341, "sync_file_range2" },
	{ SCMP_ARCH_RISCV64, 258, "riscv_hwprobe" },
	{ 0, 451, "cachestat" },
	{ 0, 452, "fchmodat2" },
	{ 0, 453, "map_shadow_stack" },
	{ 0, 454, "futex_wake" },
	{ 0, 455, "futex_wait" },
	{ 0, 456, "futex_requeue" },
	{ 0, 457, "statmount" },
	{ 0, 458, "listmount" },
	{ 0, 459, "lsm_get_self_attr" },
	{ 0, 460, "lsm_set_self_attr" },
	{ 0, 461, "lsm_list_modules" },
	{ 0, 462, "mseal" },
	{ 0, 463, "setxattrat" },
	{ 0, 464, "getxattrat" },
	{ 0, 465, "listxattrat" },
	{ 0, 466, "removexattrat" },
	{ 0, 467, "open_tree_attr" },
};

/* The first ABI of the machine. Its others follow, under the same pattern. */
static const struct abi *find_machine(const char *arch)
{
	for (size_t i = 0; arch && i < G_N_ELEMENTS(abis); i++)
		if (g_pattern_match_simple(abis[i].machine, arch))
			return &abis[i];
	return NULL;
}

static bool has_extra(const struct abi *abi, size_t index)
{
	return abi->base != ARM_PRIVATE_BASE &&
	       (!extras[index].token || extras[index].token == abi->token);
}

static const char *name_in(const struct abi *abi, int32_t number)
{
	const char *name;
	char *copy;

	for (size_t i = 0; i < G_N_ELEMENTS(extras); i++)
		if (has_extra(abi, i) && abi->base + extras[i].offset == number)
			return extras[i].name;

	copy = seccomp_syscall_resolve_num_arch(abi->token, number);
	name = g_intern_string(copy);
	free(copy);
	return name;
}

const char *tr_syscall_name(const char *arch, int32_t number)
{
	const struct abi *first = find_machine(arch), *end = abis + G_N_ELEMENTS(abis);

	/* The range also keeps out libseccomp's negative numbers, which no kernel has. */
	for (const struct abi *abi = first;
	     abi && abi < end && g_str_equal(abi->machine, first->machine); abi++)
		if (number >= abi->base && number - abi->base < ABI_NUMBERS)
			return name_in(abi, number);
	return NULL;
}

int32_t tr_syscall_number(const char *arch, const char *name)
{
	const struct abi *abi = find_machine(arch);
	int number;

	/* A 64-bit MIPS kernel serves three ABIs, and a name does not say which. */
	if (!abi || g_str_has_prefix(arch, "mips64"))
		return -1;

	for (size_t i = 0; i < G_N_ELEMENTS(extras); i++)
		if (has_extra(abi, i) && g_str_equal(extras[i].name, name))
			return abi->base + extras[i].offset;

	number = seccomp_syscall_resolve_name_arch(abi->token, name);
	if (number >= __NR_SCMP_ERROR)
		return number;

	/* A call that socketcall or ipc also offers gets a negative number, even if it has its own.
	 */
	for (number = abi->base; number < abi->base + ABI_NUMBERS; number++)
		if (g_strcmp0(name_in(abi, number), name) == 0)
			return number;
	return -1;
}
