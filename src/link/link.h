/* Running commands somewhere and streaming their bytes. A link serves one thread at a time. */
#pragma once

#include "base/wait.h"

typedef struct tr_link tr_link;
typedef struct tr_channel tr_channel;

struct tr_exit {
	enum { TR_EXIT_UNKNOWN, TR_EXIT_EXITED, TR_EXIT_SIGNALLED } how;
	int status;	 /* when exited */
	char signal[16]; /* when signalled: "KILL" */
};

void tr_link_free(tr_link *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_link, tr_link_free)

/* Runs command, which must be under 8000 bytes, in the account's shell, with no terminal. */
tr_channel *tr_link_spawn(tr_link *link, const char *command, const struct tr_wait *wait,
			  GError **error) TR_MUST_CHECK;

/* Never blocks. A command that still runs sees the end of its input. */
void tr_channel_free(tr_channel *channel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_channel, tr_channel_free)

/* Output that arrives meanwhile is kept for the next read. A dead link is TR_ERROR_LINK. */
bool tr_channel_write(tr_channel *channel, const void *data, size_t size,
		      const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
bool tr_channel_close_input(tr_channel *channel, GError **error) TR_MUST_CHECK;

enum tr_read {
	TR_READ_ERROR, /* the link died (TR_ERROR_LINK), or the wait is over */
	TR_READ_DATA,
	TR_READ_IDLE, /* nothing came within idle_ms */
	TR_READ_END,  /* the command has closed its output, and all of it has been read */
};

/* Appends what has arrived on stdout and stderr, at most about 1 MiB a call. idle_ms may be -1. */
enum tr_read tr_channel_read(tr_channel *channel, GString *out, GString *err, int idle_ms,
			     const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* After TR_READ_END: how the command ended. Waits a bounded time, then says unknown. */
struct tr_exit tr_channel_finish(tr_channel *channel, const struct tr_wait *wait);

struct tr_output {
	GString *out;
	GString *err;
	struct tr_exit exit;
};

typedef struct tr_output tr_output;
void tr_output_clear(struct tr_output *output);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tr_output, tr_output_clear)

/*
 * Runs command with input (or NULL) on its stdin, to its end, and collects at most 64 MiB. It
 * fails only if the link does, or if nothing arrives for 60 s; the caller judges output->exit.
 */
bool tr_link_run(tr_link *link, const char *command, GBytes *input, struct tr_output *output,
		 const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* The error for a command that did not succeed: how it ended, and the last lines it wrote. */
bool tr_output_check(const struct tr_output *output, enum tr_error_code code, const char *what,
		     GError **error) TR_MUST_CHECK;

/* A link that runs a program on the host, with each command as its last argument. */
tr_link *tr_link_new_process(const char *const *argv, const char *const *terminal_argv);

/* The same for a program with nothing to clean up: freeing its channel kills it. */
tr_link *tr_link_new_helper(const char *const *argv);

/* Runs a program on the host as tr_link_run() runs a command, with no input. */
bool tr_process_run(const char *const *argv, struct tr_output *output, const struct tr_wait *wait,
		    GError **error) TR_MUST_CHECK;

/* Runs command with the three descriptors as its stdin, stdout and stderr, to its end. */
bool tr_link_attach(tr_link *link, const char *command, const int fds[3], struct tr_exit *exit,
		    const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* The same on this process's terminal. A NULL command is a login shell. */
bool tr_link_interact(tr_link *link, const char *command, struct tr_exit *exit,
		      const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
