/* Names and encodings that Linux gives the same way through every tracer. */
#include <glib.h>

#include "trace/event.h"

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

const char *tr_log_level_name(uint64_t level)
{
	static const char *const names[] = { "emerg", "alert",	"crit", "err",
					     "warn",  "notice", "info", "debug" };

	return level < sizeof(names) / sizeof(*names) ? names[level] : "?";
}
