/* SPDX-License-Identifier: MIT */
/*
 * Traces inside a trace: the kernel's text in Chrome's JSON, JSON in a systrace page, the output of
 * `atrace -z`. A format's extract() writes them to a temporary folder, and they are then opened
 * together, as the parts of one trace.
 */
#pragma once

#include "trace/trace.h"

struct tr_extraction;

/* Each has one file, to which all that is extracted of it is appended. */
enum tr_content { TR_CONTENT_TEXT, TR_CONTENT_JSON, TR_N_CONTENTS };

/* After a failure these do nothing, and it is reported once extract() has returned. */
void tr_extraction_write(struct tr_extraction *to, enum tr_content content, const void *data,
			 size_t size);
/* The next piece of a zlib or gzip stream, whose first bytes tell its content. */
void tr_extraction_inflate(struct tr_extraction *to, const void *data, size_t size);
/* The stream must be whole by now. Another may follow. */
void tr_extraction_end_stream(struct tr_extraction *to);
/* The file also has events of that content which its format reads in place. */
void tr_extraction_keep_file(struct tr_extraction *to, enum tr_content content);
/* False after a failure, a cancel or the deadline. */
bool tr_extraction_goes_on(struct tr_extraction *to);

/* For a recognised trace. If anything is extracted, its path and format become those of that. */
bool tr_trace_extract(struct tr_trace *trace, const struct tr_wait *wait, GError **error);
