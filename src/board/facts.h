/* What a board is and has, from one cheap look that changes nothing. */
#pragma once

#include "board/dump.h"
#include "trace/manifest.h"

#include <stdint.h>

enum tr_access {
	TR_ACCESS_NONE,
	TR_ACCESS_ROOT,
	TR_ACCESS_SUDO,
	TR_ACCESS_GROUP, /* not root, but tracefs is open to the account */
};

/* Strings are never NULL, and empty where the board does not tell. */
struct tr_facts {
	const char *hostname;
	const char *kernel;
	const char *version;
	const char *arch;
	const char *boot_id;
	const char *user;
	const char *tracefs; /* where it is mounted, or will be */
	const char *scratch;
	const char *sha256; /* the command that hashes */
	const char *sudo_problem;
	enum tr_access access;
	bool mounts_tracefs; /* the board has not, so tracerec does, for as long as it needs it */
	bool scratch_in_ram;
	bool lockdown;
	unsigned int cpus;	    /* online */
	unsigned int possible_cpus; /* the highest number that a CPU can have, plus 1 */
	uint64_t memory_bytes;
	uint64_t available_bytes;
	uint64_t cma_bytes,
		cma_free_bytes;	   /* set aside for devices, and lent to files and programs */
	unsigned int cma_factor;   /* 2 if the kernel takes every other page of those from there */
	int64_t oom_kills;	   /* since the boot; -1 if the kernel does not count them */
	GPtrArray *events;	   /* "system:name", sorted */
	GPtrArray *listed_systems; /* if there are any, events has only theirs */
	GPtrArray *tracers;
	GPtrArray *clocks;
	GPtrArray *programs;	  /* those of probe.sh's list that are installed */
	GPtrArray *tracefs_files; /* those of probe.sh's list that the kernel has */
	GPtrArray *leftovers;	  /* folders that lost recordings keep on the board */
	GHashTable *files;	  /* everything above comes from these; see tr_dump_parse() */
};

struct tr_facts *tr_facts_parse(const char *dump, bool through_sudo);
void tr_facts_free(struct tr_facts *facts);
void tr_facts_set_sudo_problem(struct tr_facts *facts, const char *text);

/* The "board" of a manifest. */
tr_board_identity *tr_board_identity_new(const struct tr_facts *facts, const char *name,
					 const char *address);

/* "const struct tr_program_list tr_program_list_NAME = {" makes each probe look for these too. */
struct tr_program_list {
	const char *names; /* with spaces between them */
};

/* Knows only the programs of those lists, and the few that probe.sh names. */
bool tr_facts_has_program(const struct tr_facts *facts, const char *name);

bool tr_facts_has_module(const struct tr_facts *facts, const char *name);

/* Refuses option, naming what the kernel must be built with, unless tracefs has that file. */
bool tr_facts_require_file(const struct tr_facts *facts, const char *file, const char *option,
			   const char *what, const char *config, GError **error) TR_MUST_CHECK;

/* The instances that survive a reset, sorted. If there is none, it says how to set one up. */
GPtrArray *tr_facts_persistent_buffers_new(const struct tr_facts *facts,
					   GError **error) TR_MUST_CHECK;

/* Fails, saying exactly what is missing, unless this account can use tracefs. */
bool tr_facts_check_tracefs(const struct tr_facts *facts, GError **error) TR_MUST_CHECK;

/*
 * What files in RAM can still take. The kernel counts the free part of the CMA as available, but
 * cannot use it itself, and kills a process once the rest is gone.
 */
uint64_t tr_facts_usable_bytes(const struct tr_facts *facts);

/* Refuses a buffer of bytes on each CPU if together they take over half of the free memory. */
bool tr_facts_check_memory(const struct tr_facts *facts, uint64_t bytes,
			   GError **error) TR_MUST_CHECK;
