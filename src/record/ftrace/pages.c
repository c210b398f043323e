#include "record/ftrace/pages.h"

#include <kbuffer.h>
#include <string.h>

#define TIMESTAMP_BYTES 8
#define LENGTH_MASK 0x3fffffffU
#define LOST_FLAG 0x80000000U

typedef struct kbuffer kbuffer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(kbuffer, kbuffer_free)

static uint64_t field_number(const char *header_page, const char *field, const char *key)
{
	const char *at = strstr(header_page, field);

	at = at ? strstr(at, key) : NULL;
	return at ? MIN(g_ascii_strtoull(at + strlen(key), NULL, 10), UINT32_MAX) : 0;
}

bool tr_page_layout_parse(const char *header_page, struct tr_page_layout *layout)
{
	*layout = (struct tr_page_layout){
		.long_bytes = field_number(header_page, " commit;", "size:"),
		.page_bytes = field_number(header_page, " data;", "offset:") +
			      field_number(header_page, " data;", "size:"),
	};
	return (layout->long_bytes == 4 || layout->long_bytes == 8) && layout->page_bytes >= 1024 &&
	       layout->page_bytes <= 1 << 20;
}

uint8_t *tr_page_new(const struct tr_page_layout *layout)
{
	return g_malloc0(layout->page_bytes + 16);
}

static uint64_t load(const uint8_t *at, size_t size, bool big_endian)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 | at[big_endian ? i : size - 1 - i];
	return value;
}

static void store(uint8_t *at, size_t size, bool big_endian, uint64_t value)
{
	for (size_t i = 0; i < size; i++, value >>= 8)
		at[big_endian ? size - 1 - i : i] = value & 255;
}

static size_t header_bytes(const struct tr_page_layout *layout)
{
	return TIMESTAMP_BYTES + layout->long_bytes;
}

size_t tr_page_get_capacity(const struct tr_page_layout *layout)
{
	return layout->page_bytes - header_bytes(layout);
}

static uint64_t commit_of(const struct tr_page_layout *layout, const uint8_t *page)
{
	return load(page + TIMESTAMP_BYTES, layout->long_bytes, layout->big_endian);
}

/*
 * kbuffer checks no length, so this does: the events must fill the committed part exactly. A
 * header has 5 bits of type and 27 of time; types 0 and 29 are followed by their length.
 */
static bool is_sound(const struct tr_page_layout *layout, const uint8_t *page)
{
	const uint8_t *data = page + header_bytes(layout);
	uint64_t length = commit_of(layout, page) & LENGTH_MASK;
	uint64_t at = 0;

	if (length > layout->page_bytes - header_bytes(layout))
		return false;

	while (at < length) {
		uint32_t word = load(data + at, 4, layout->big_endian);
		uint32_t type = layout->big_endian ? word >> 27 : word & 31;
		uint64_t size = type >= 30 ? 4 : type * 4;

		if (type == 0 || type == 29)
			size = load(data + at + 4, 4, layout->big_endian);
		if (size < 4 || size % 4)
			return false;
		at += 4 + size;
	}
	return at == length;
}

static kbuffer *open_page(const struct tr_page_layout *layout, uint8_t *page)
{
	kbuffer *events =
		kbuffer_alloc(layout->long_bytes == 8 ? KBUFFER_LSIZE_8 : KBUFFER_LSIZE_4,
			      layout->big_endian ? KBUFFER_ENDIAN_BIG : KBUFFER_ENDIAN_LITTLE);

	kbuffer_load_subbuffer(events, page);
	return events;
}

uint64_t tr_page_load(const struct tr_page_layout *layout, const uint8_t *at, size_t size)
{
	return load(at, size, layout->big_endian);
}

void tr_page_each_event(const struct tr_page_layout *layout, uint8_t *page,
			void (*visit)(const uint8_t *event, size_t size, void *data), void *data)
{
	g_autoptr(kbuffer) events = open_page(layout, page);

	for (uint8_t *event = kbuffer_read_event(events, NULL); event;
	     event = kbuffer_next_event(events, NULL))
		visit(event, MAX(kbuffer_event_size(events), 0), data);
}

static void learn_order(struct tr_page_layout *layout, const uint8_t *page)
{
	for (int big = 0; big <= 1 && !layout->order_known; big++) {
		layout->big_endian = big;
		layout->order_known =
			commit_of(layout, page) & LENGTH_MASK && is_sound(layout, page);
	}
	layout->big_endian &= layout->order_known;
}

bool tr_page_tally(struct tr_page_layout *layout, uint8_t *page, struct tr_page_tally *tally)
{
	g_autoptr(kbuffer) events = NULL;
	unsigned long long ns;

	learn_order(layout, page);
	if (!is_sound(layout, page))
		return false;

	events = open_page(layout, page);
	tally->pages++;
	tally->bytes += commit_of(layout, page) & LENGTH_MASK;
	for (uint8_t *event = kbuffer_read_event(events, &ns); event;
	     event = kbuffer_next_event(events, &ns)) {
		uint64_t id = load(event, 2, layout->big_endian);

		tally->seen[id / 8] |= 1 << id % 8;
		if (!tally->events++)
			tally->first_ns = ns;
		tally->last_ns = ns;
		tally->largest = MAX(tally->largest, (uint64_t)MAX(kbuffer_event_size(events), 0));
	}
	return true;
}

void tr_page_mark_gap(const struct tr_page_layout *layout, uint8_t *page)
{
	store(page + TIMESTAMP_BYTES, layout->long_bytes, layout->big_endian,
	      commit_of(layout, page) | LOST_FLAG);
}

bool tr_page_trim(const struct tr_page_layout *layout, uint8_t *page, uint64_t from_ns)
{
	g_autoptr(kbuffer) events = open_page(layout, page);
	uint8_t *data = page + header_bytes(layout);
	unsigned long long ns;
	void *event = kbuffer_read_event(events, &ns);
	size_t start, length;

	if (event && ns > from_ns)
		return true;

	while (event && ns < from_ns)
		event = kbuffer_next_event(events, &ns);
	if (!event)
		return false;

	start = kbuffer_curr_index(events);
	length = (commit_of(layout, page) & LENGTH_MASK) - start;
	memmove(data, data + start, length);
	memset(data + length, 0, layout->page_bytes - header_bytes(layout) - length);
	/* The page takes the first event's time, so that event's own delta becomes 0. */
	store(page, TIMESTAMP_BYTES, layout->big_endian, ns);
	store(page + TIMESTAMP_BYTES, layout->long_bytes, layout->big_endian, length);
	store(data, 4, layout->big_endian,
	      load(data, 4, layout->big_endian) & (layout->big_endian ? 0xf8000000 : 31));
	return true;
}

bool tr_page_cut(const struct tr_page_layout *layout, uint8_t *page, uint64_t to_ns)
{
	g_autoptr(kbuffer) events = open_page(layout, page);
	unsigned long long ns;
	void *event = kbuffer_read_event(events, &ns);

	if (!event || ns > to_ns)
		return false;

	while (event && ns <= to_ns)
		event = kbuffer_next_event(events, &ns);
	/* The number of lost events stands after the last, and goes with it. */
	if (event)
		store(page + TIMESTAMP_BYTES, layout->long_bytes, layout->big_endian,
		      (commit_of(layout, page) & LOST_FLAG) | kbuffer_curr_index(events));
	return true;
}
