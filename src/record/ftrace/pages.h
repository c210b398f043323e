/* Raw ring buffer pages, as far as the recorder has to look into them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct tr_page_layout {
	size_t page_bytes;
	size_t long_bytes;
	bool big_endian;
	bool order_known; /* the first page with events tells the byte order */
};

bool tr_page_layout_parse(const char *header_page, struct tr_page_layout *layout);

/* The most bytes of events that a page holds. */
size_t tr_page_get_capacity(const struct tr_page_layout *layout);

/* Room for a page, and for what kbuffer may read beyond a damaged one. */
uint8_t *tr_page_new(const struct tr_page_layout *layout);

/* A number of size bytes, in the board's byte order. */
uint64_t tr_page_load(const struct tr_page_layout *layout, const uint8_t *at, size_t size);

/* For a page that has been tallied. */
void tr_page_each_event(const struct tr_page_layout *layout, uint8_t *page,
			void (*visit)(const uint8_t *event, size_t size, void *data), void *data);

struct tr_page_tally {
	uint64_t pages;
	uint64_t events;
	uint64_t bytes;
	uint64_t largest;	    /* the bytes of one event */
	uint64_t first_ns, last_ns; /* of the events tallied */
	uint8_t seen[65536 / 8];    /* a bit for each event id */
};

/* Adds a page's events to the tally; false if it is no sound page. */
bool tr_page_tally(struct tr_page_layout *layout, uint8_t *page, struct tr_page_tally *tally);

/* Sets the kernel's flag for "an unknown number of events was lost before this page". */
void tr_page_mark_gap(const struct tr_page_layout *layout, uint8_t *page);

/* Removes the events before from_ns, and a mark of loss before that; false if none is left. */
bool tr_page_trim(const struct tr_page_layout *layout, uint8_t *page, uint64_t from_ns);
/* Removes the events after to_ns; false if none is left. */
bool tr_page_cut(const struct tr_page_layout *layout, uint8_t *page, uint64_t to_ns);
