/* An open CTF trace: reader.c opens it, and stream.c reads it. */
#pragma once

#include "trace/ctf/dialect.h"
#include "trace/ctf/folders.h"
#include "trace/ctf/worker.h"

#define TR_CTF_N_DIALECTS 2
extern const struct tr_ctf_dialect *const tr_ctf_dialects[TR_CTF_N_DIALECTS];

struct tr_ctf_stream {
	uint64_t first_ns;
	int cpu;
	bool user;		 /* its losses are of user-space events only */
	bool overwritten;	 /* its first packets are gone */
	int64_t first_discarded; /* the count that libbabeltrace2 withholds for a first packet */
	uint64_t first_span_ns;	 /* the time that this packet covers */
	bool cut;		 /* where it ends, so does the sound part of the trace */
};

struct tr_ctf_reader {
	const struct tr_trace_info *info;
	tr_ctf_folders *folders;
	char *description; /* every decoding process must give the same */
	GArray *classes;   /* struct tr_ctf_class */
	GArray *streams;   /* struct tr_ctf_stream */
	bool speaks[TR_CTF_N_DIALECTS];
	uint64_t start_ns;
	tr_ctf_worker *spare; /* the one that described the trace, for the first cursor */
};

/* Starts a decoding process and reads its first record. */
tr_ctf_worker *tr_ctf_reader_spawn(const struct tr_ctf_reader *reader, char **description,
				   const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/* As in struct tr_format. */
void *tr_ctf_start(void *data, struct tr_cursor *cursor, uint64_t from_ns, GError **error);
int tr_ctf_read(void *data, struct tr_event *events, int capacity, GError **error);
void tr_ctf_stop(void *data);
void tr_ctf_fields(void *data, const struct tr_event *event, struct tr_fields *fields);
bool tr_ctf_read_bound(void *data, const struct tr_event *event, struct tr_binding *binding,
		       struct tr_field *values);
void tr_ctf_frames(void *data, const struct tr_event *event, GArray *frames);
