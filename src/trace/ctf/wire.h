/*
 * What the decoding process writes to its parent: records in the host's byte order, each a
 * multiple of 8 bytes long. The first is the description, and the last is END.
 */
#pragma once

#include <stdint.h>

/* Set in the environment of the decoding process only. */
#define TR_CTF_WORKER_VARIABLE "TRACEREC_CTF_WORKER"
/* Ends each group of folders, on that process's standard input. Every item ends with a NUL. */
#define TR_CTF_GROUP_END ""
/* The first member of a structure that stands for 16 characters: see tr_ctf_metadata_speed_up(). */
#define TR_CTF_PACKED_TEXT "tracerec_text"
#define TR_CTF_MAX_RECORD (64u << 20)

enum tr_ctf_what {
	/*
	 * JSON text follows: {"clock", "clocks", "traces": [{"env", "classes": [{"name",
	 * "contexts", "fields": [[name, type]]}]}], "streams": [{"path", "cpu", "first_ns",
	 * "user", "counts_loss"}]}. Classes are numbered through all traces; context fields come
	 * first.
	 */
	TR_CTF_DESCRIPTION,
	TR_CTF_EVENT, /* one union tr_ctf_slot for each field of the class follows, then their data
		       */
	TR_CTF_DISCARDED_EVENTS,  /* two slots follow: the end, and the count or -1 */
	TR_CTF_DISCARDED_PACKETS, /* likewise */
	TR_CTF_FIRST_PACKET,	  /* it begins, and no discard was reported for it */
	TR_CTF_STEP_BACK,	  /* one slot follows: by how much the stream's clock went back */
	TR_CTF_STREAM_END,
	TR_CTF_FAILURE, /* the reason follows, as text with a NUL */
	TR_CTF_END,
};

struct tr_ctf_record {
	uint32_t size;
	uint16_t what;
	int16_t cpu;
	uint32_t stream;
	uint32_t class;
	uint64_t ts_ns;
};

enum tr_ctf_type {
	TR_CTF_INT,
	TR_CTF_UINT,
	TR_CTF_HEX,
	TR_CTF_REAL,
	/* The rest have data. */
	TR_CTF_TEXT,	 /* also structures, variants and other arrays, printed */
	TR_CTF_INT_LIST, /* of 64-bit numbers */
	TR_CTF_UINT_LIST,
	TR_CTF_HEX_LIST,
	TR_CTF_N_TYPES
};

union tr_ctf_slot {
	int64_t i;
	uint64_t u;
	double d;
	struct {
		uint32_t offset; /* from the start of the record; a multiple of 8 */
		uint32_t size;
	} data;
};

static inline const union tr_ctf_slot *tr_ctf_slots(const struct tr_ctf_record *record)
{
	return (const union tr_ctf_slot *)(record + 1);
}
