/* SPDX-License-Identifier: MIT */
/*
 * Constants lie between the instructions, and a breakpoint in one would change it. So only what
 * can be reached from the entry is taken for code.
 */
#include "record/ftrace/arm-returns.h"

#define ALWAYS 0xe
#define UNCONDITIONAL_SET 0xf
#define PC 15
/* An instruction reads the program counter as its own place plus two. */
#define AHEAD 2

enum { SEEN = 1, CONSTANT = 2 };

struct walk {
	const uint8_t *code;
	int64_t count; /* of words */
	uint8_t *marks;
	GArray *pending; /* int64_t: the starts of paths */
	GArray *returns;
	uint64_t offset;
	bool lost; /* some path cannot be followed */
};

/* Instructions are little-endian on every CPU that has uprobes. */
static uint32_t word_at(const struct walk *walk, int64_t index)
{
	const uint8_t *at = walk->code + 4 * index;

	return at[0] | at[1] << 8 | at[2] << 16 | (uint32_t)at[3] << 24;
}

static bool is(uint32_t word, uint32_t mask, uint32_t value)
{
	return word >> 28 != UNCONDITIONAL_SET && (word & mask) == value;
}

static bool is_branch(uint32_t word)
{
	return is(word, 0x0f000000, 0x0a000000);
}

/* bl, blx to a register, blx to a label. */
static bool is_call(uint32_t word)
{
	return is(word, 0x0f000000, 0x0b000000) || is(word, 0x0ffffff0, 0x012fff30) ||
	       (word & 0xfe000000) == 0xfa000000;
}

static bool is_padding(uint32_t word)
{
	return word == 0xe320f000 || word == 0xe1a00000 || !word;
}

/* -1 if it is no return. */
static int count_popped_bytes(uint32_t word)
{
	if (is(word, 0x0fffffff, 0x012fff1e) || is(word, 0x0fffffff, 0x01a0f00e))
		return 0; /* bx lr; mov pc, lr */
	if (is(word, 0x0fffffff, 0x049df004))
		return 4; /* ldr pc, [sp], #4 */
	if (is(word, 0x0fffe000, 0x08bd8000))
		return 4 * __builtin_popcount(word & 0xffff); /* pop {..., pc} */
	return -1;
}

static bool writes_pc(uint32_t word)
{
	bool into_pc = (word >> 12 & 15) == PC;
	bool computes = is(word, 0x0c000000, 0) && !is(word, 0x01800000, 0x01000000);
	bool loads = is(word, 0x0c100000, 0x04100000) && !is(word, 0x02000010, 0x02000010);

	return (into_pc && (computes || loads)) || is(word, 0x0e108000, 0x08108000) /* ldm */ ||
	       is(word, 0x0ffffff0, 0x012fff10) /* bx */;
}

/* ldr, vldr, ldrd and adr reach a constant by its distance from the instruction. */
static void mark_constant(struct walk *walk, int64_t index, uint32_t word)
{
	unsigned int rotation = (word >> 8 & 15) * 2;
	int64_t bytes;

	if (is(word, 0x0f7f0000, 0x051f0000))
		bytes = word & 0xfff;
	else if (is(word, 0x0f3f0e00, 0x0d1f0a00))
		bytes = (word & 0xff) * 4;
	else if (is(word, 0x0f7f00f0, 0x014f00d0))
		bytes = (word >> 4 & 0xf0) | (word & 15);
	else if (is(word, 0x0fff0000, 0x028f0000))
		bytes = (word & 0xff) >> rotation | (word & 0xff) << (32 - rotation) % 32;
	else
		return;

	index += AHEAD + (word & 1 << 23 ? bytes : -bytes) / 4;
	if (index >= 0 && index < walk->count)
		walk->marks[index] |= CONSTANT;
}

static void add_path(struct walk *walk, int64_t index)
{
	g_array_append_val(walk->pending, index);
}

/* Whether the next instruction can follow this one. */
static bool step(struct walk *walk, int64_t index, uint32_t word)
{
	int popped = count_popped_bytes(word);

	if (popped >= 0) {
		struct tr_arm_return found = { walk->offset + 4 * index, popped };

		g_array_append_val(walk->returns, found);
	} else if (is_branch(word)) {
		add_path(walk, index + AHEAD + ((int32_t)(word << 8) >> 8));
	} else if (is(word, 0x0ffffff0, 0x008ff100)) {
		/* A switch: "add pc, pc, rN, lsl #2" before a row of branches. */
		walk->lost |= index + AHEAD >= walk->count;
		for (int64_t at = index + AHEAD; at < walk->count; at++) {
			add_path(walk, at);
			if (word_at(walk, at) >> 24 != 0xea)
				break;
		}
	} else if (writes_pc(word)) {
		walk->lost = true;
	} else {
		mark_constant(walk, index, word);
		return !is(word, 0x0ff000f0, 0x07f000f0); /* udf */
	}
	return word >> 28 != ALWAYS;
}

static void follow(struct walk *walk, int64_t index)
{
	bool after_call = false;

	for (;; index++) {
		uint32_t word;

		/* Only a call that never returns, such as of abort(), may have no code after it. */
		if (index < 0 || index >= walk->count || walk->marks[index] & CONSTANT) {
			walk->lost |= !after_call;
			return;
		}
		if (walk->marks[index] & SEEN)
			return;

		walk->marks[index] |= SEEN;
		word = word_at(walk, index);
		after_call = is_call(word) || (after_call && is_padding(word));
		if (!step(walk, index, word))
			return;
	}
}

bool tr_arm_find_returns(GBytes *code, uint64_t offset, GArray *returns)
{
	int64_t count = (int64_t)g_bytes_get_size(code) / 4;
	g_autofree uint8_t *marks = g_malloc0(count + 1);
	g_autoptr(GArray) pending = g_array_new(false, false, sizeof(int64_t));
	struct walk walk = {
		g_bytes_get_data(code, NULL), count, marks, pending, returns, offset, false
	};
	unsigned int before = returns->len;

	/* The first round can run into constants before it has seen what loads them. */
	for (int round = 0; round < 2; round++) {
		g_array_set_size(returns, before);
		g_array_set_size(pending, 0);
		walk.lost = false;
		for (int64_t i = 0; i < count; i++)
			marks[i] &= ~SEEN;
		add_path(&walk, 0);
		for (size_t i = 0; i < pending->len; i++)
			follow(&walk, g_array_index(pending, int64_t, i));
	}
	return !walk.lost && returns->len > before;
}
