/* Names and encodings that Linux gives the same way through every tracer. */
#include <glib.h>

#include "trace/event.h"
#include "trace/syscall-tables.h"

unsigned int tr_linux_version(const char *release)
{
	uint64_t major, minor;
	char *end;

	if (!release)
		return 0;

	major = g_ascii_strtoull(release, &end, 10);
	if (*end != '.' || major > 255)
		return 0;

	minor = g_ascii_strtoull(end + 1, NULL, 10);
	return minor > 255 ? 0 : TR_LINUX(major, minor);
}

/* Before 4.14 the event held the task's own state word, and a higher bit for preemption. */
static enum tr_state state_before_4_14(uint64_t raw, unsigned int version)
{
	bool has_noload = version >= TR_LINUX(4, 2);

	if (raw & 0x1)
		return TR_STATE_SLEEPING;
	if (raw & 0x2)
		return has_noload && (raw & 0x400) ? TR_STATE_IDLE : TR_STATE_BLOCKED;
	if (raw & 0x4)
		return TR_STATE_STOPPED;
	if (raw & 0x8)
		return TR_STATE_TRACED;
	if (raw & 0x70)
		return TR_STATE_DEAD;
	if (raw == 0x200 && version >= TR_LINUX(3, 9))
		return TR_STATE_PARKED;
	return TR_STATE_PREEMPTED;
}

enum tr_state tr_state_from_linux(uint64_t raw, unsigned int version)
{
	static const enum tr_state by_bit[] = {
		TR_STATE_SLEEPING, TR_STATE_BLOCKED, TR_STATE_STOPPED, TR_STATE_TRACED,
		TR_STATE_DEAD,	   TR_STATE_ZOMBIE,  TR_STATE_PARKED,  TR_STATE_IDLE,
	};

	if (!raw)
		return TR_STATE_RUNNABLE;
	if (version && version < TR_LINUX(4, 14))
		return state_before_4_14(raw, version);
	/* Some tracers pass on the task's own word, in which idle is D with "no load". */
	if ((raw & 0x402) == 0x402)
		return TR_STATE_IDLE;
	return raw & 0xff ? by_bit[__builtin_ctzll(raw)] : TR_STATE_PREEMPTED;
}

const char *tr_softirq_name(int32_t vector)
{
	static const char *const names[] = { "HI",	 "TIMER",   "NET_TX", "NET_RX",	 "BLOCK",
					     "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };

	return (uint32_t)vector < G_N_ELEMENTS(names) ? names[vector] : NULL;
}

struct syscall_table {
	const char *arch_prefix;
	const char *const *names;
	size_t count;
};

#define TABLE(prefix, names)                       \
	{                                          \
		prefix, names, G_N_ELEMENTS(names) \
	}

static const struct syscall_table *find_table(const char *arch)
{
	static const struct syscall_table tables[] = {
		TABLE("aarch64", syscalls_generic), TABLE("arm64", syscalls_generic),
		TABLE("riscv64", syscalls_generic), TABLE("arm", syscalls_arm),
		TABLE("x86_64", syscalls_x86_64),   TABLE("i386", syscalls_i386),
		TABLE("i486", syscalls_i386),	    TABLE("i586", syscalls_i386),
		TABLE("i686", syscalls_i386),
	};

	for (size_t i = 0; arch && i < G_N_ELEMENTS(tables); i++)
		if (g_str_has_prefix(arch, tables[i].arch_prefix))
			return &tables[i];
	return NULL;
}

const char *tr_syscall_name(const char *arch, int32_t number)
{
	const struct syscall_table *table = find_table(arch);

	return table && (uint32_t)number < table->count ? table->names[number] : NULL;
}

int32_t tr_syscall_number(const char *arch, const char *name)
{
	const struct syscall_table *table = find_table(arch);

	for (size_t i = 0; table && i < table->count; i++)
		if (table->names[i] && strcmp(table->names[i], name) == 0)
			return (int32_t)i;
	return -1;
}
