/* SPDX-License-Identifier: MIT */
/* Every scene. Of two delays, the first makes the first and the last slow case. */
#include "planted.h"

const struct scene scenes[] = {
	{ "compute-frame", FRAMES, { { &itself, &computes } } },
	{ "compute-cycle", CYCLES | REALTIME, { { &itself, &computes } } },
	{ "compute-nested", FRAMES | NESTED, { { &itself, &computes } } },
	{ "compute-mutex", FRAMES, { { &by_mutex, &computes } } },
	{ "compute-pi-mutex", CYCLES | REALTIME, { { &by_pi_mutex, &computes } } },
	{ "compute-pipe", FRAMES, { { &by_pipe, &computes } } },
	{ "compute-tcp", FRAMES, { { &by_tcp, &computes } } },
	{ "compute-udp", CYCLES, { { &by_udp, &computes } } },
	{ "compute-work-item", FRAMES, { { &by_terminal, &computes } } },
	{ "compute-child", FRAMES, { { &by_child, &computes } } },
	{ "compute-signal", FRAMES, { { &by_signal, &computes } } },
	{ "compute-flock", FRAMES, { { &by_flock, &computes } } },
	{ "compute-chain", FRAMES, { { &by_chain, &computes } } },
	{ "compute-namesakes", FRAMES, { { &by_pool, &computes } }, start_sleepers },
	{ "compute-kernel-lock", FRAMES | REALTIME, { { &itself, &meets_inode_lock } } },
	{ "compute-disk-decoy", FRAMES, { { &by_eventfd, &computes } }, start_disk_reader },

	{ "preempt-frame", FRAMES, { { &itself, &meets_hog } } },
	{ "preempt-release", CYCLES | REALTIME, { { &itself, &wakes_under_hog } } },
	{ "preempt-rising", FRAMES, { { &itself, &meets_rising_hog } } },
	{ "preempt-inversion", CYCLES | REALTIME, { { &by_mutex, &meets_middle_hog } } },
	{ "preempt-server", FRAMES, { { &by_unix_socket, &meets_hog } } },
	{ "preempt-work-item", FRAMES, { { &itself, &flushes_under_hog } } },
	{ "preempt-namesakes", CYCLES, { { &itself, &meets_hogs } } },
	{ "preempt-decoy", FRAMES, { { &itself, &meets_hog } }, start_busy_neighbour },

	{ "interrupts-frame", FRAMES, { { &itself, &meets_interrupts } } },
	{ "interrupts-server", CYCLES | REALTIME, { { &by_eventfd, &meets_interrupts } } },
	{ "late-timer", CYCLES, { { &itself, &wakes_late } } },

	{ "sleep-frame", FRAMES | NESTED, { { &itself, &sleeps } } },
	{ "sleep-cycle", CYCLES | REALTIME, { { &itself, &sleeps } } },
	{ "sleep-mutex", CYCLES | REALTIME, { { &by_mutex, &sleeps } } },
	{ "sleep-chain", FRAMES, { { &by_chain, &times_out } } },
	{ "sleep-grandchild", FRAMES, { { &by_grandchild, &sleeps } } },
	{ "sleep-record-lock", CYCLES, { { &by_record_lock, &sleeps } } },
	{ "sleep-decoy", FRAMES | REALTIME, { { &by_rwlock, &sleeps } }, start_busy_background },

	{ "stop-frame", FRAMES, { { &itself, &is_stopped } } },
	{ "stop-server", CYCLES | REALTIME, { { &by_unix_socket, &is_stopped } } },

	{ "disk-read", CYCLES | REALTIME, { { &itself, &reads_disk } } },
	{ "disk-fsync", FRAMES, { { &itself, &syncs_disk } } },
	{ "disk-server", FRAMES, { { &by_tcp, &syncs_disk } } },
	{ "disk-work-item", FRAMES, { { &itself, &syncs_by_work_item } } },
	{ "disk-kernel-lock", FRAMES, { { &itself, &meets_file_position_lock } } },
	{ "disk-decoy", FRAMES, { { &by_mutex, &reads_disk } }, start_busy_neighbour },

	{ "reclaim-limit", FRAMES, { { &itself, &hits_memory_limit } } },
	{ "reclaim-mutex", CYCLES, { { &by_mutex, &reclaims } } },
	{ "faults-cycle", CYCLES | REALTIME, { { &itself, &touches_pages } } },
	{ "faults-server", FRAMES, { { &by_pipe, &touches_pages } } },

	{ "network-frame", FRAMES, { { &itself, &asks_host } } },
	{ "network-server", CYCLES, { { &by_pipe, &asks_host } } },

	{ "throttle-quota", FRAMES, { { &itself, &exceeds_quota } } },
	{ "throttle-server", CYCLES | REALTIME, { { &by_unix_socket, &exceeds_quota } } },
	{ "throttle-deadline", FRAMES, { { &itself, &exceeds_runtime } } },
	{ "throttle-realtime", FRAMES, { { &itself, &exceeds_realtime_share } } },

	{ "two-compute-sleep",
	  FRAMES | NESTED,
	  { { &itself, &computes }, { &by_mutex, &sleeps } } },
	{ "two-preempt-disk",
	  CYCLES | REALTIME,
	  { { &itself, &meets_hog }, { &by_pipe, &reads_disk } } },
	{ "two-servers", FRAMES, { { &by_udp, &is_stopped }, { &by_tcp, &computes } } },

	{ "healthy-frames", FRAMES | NESTED },
	{ "healthy-cycles", CYCLES | REALTIME },
	{ "healthy-uneven", FRAMES | UNEVEN, .start_decoy = start_sleepers },
	{ "healthy-chain", FRAMES, { { &by_chain } } },
	{ "healthy-busy", CYCLES | REALTIME, .start_decoy = start_busy_background },
	{ "healthy-disk", FRAMES, { { &by_mutex } }, start_disk_reader },
	{ 0 },
};
