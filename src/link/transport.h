/* What a kind of link supplies. Nothing here blocks on a channel: link.c does all the waiting. */
#pragma once

#include "link/link.h"

#define TR_CHANNEL_FDS 3
#define TR_CHANNEL_BATCH ((size_t)1 << 20)

struct tr_transport {
	tr_channel *(*spawn)(tr_link *link, const char *command, const struct tr_wait *wait,
			     GError **error);
	bool (*interact)(tr_link *link, const char *command, struct tr_exit *exit,
			 const struct tr_wait *wait, GError **error);
	void (*free)(tr_link *link);

	/* Takes in what has arrived, about a batch at most, and updates the channel's members. */
	bool (*step)(tr_channel *channel, GError **error);
	/* How many bytes were taken, or -1. Input that the command no longer reads is dropped. */
	gssize (*send)(tr_channel *channel, const void *data, size_t size, GError **error);
	bool (*close_input)(tr_channel *channel, GError **error);
	/* Fills in what to poll before the next step or send; returns a limit in ms, or -1. */
	int (*watch)(tr_channel *channel, bool sending, struct pollfd fds[TR_CHANNEL_FDS]);
	void (*free_channel)(tr_channel *channel);
};

struct tr_link {
	const struct tr_transport *transport;
	bool helper; /* see tr_link_new_helper() */
};

struct tr_channel {
	const struct tr_transport *transport;
	struct tr_output unread;
	bool ended;    /* no more output will arrive */
	bool finished; /* unread.exit will not change */
};

void tr_channel_init(tr_channel *channel, const struct tr_transport *transport);

/*
 * Copies between a channel and descriptors until the channel's output ends; fds[2] may be -1.
 * tick, if given, is called a few times a second.
 */
bool tr_channel_relay(tr_channel *channel, const int fds[3], void (*tick)(tr_channel *channel),
		      const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
