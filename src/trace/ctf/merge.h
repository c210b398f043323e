/* In the decoding process: the messages of all streams, merged by time and written out. */
#pragma once

#include <babeltrace2/babeltrace.h>
#include <glib.h>

/* `iterators` holds one bt_message_iterator for each stream. Ends the process. */
G_NORETURN void tr_ctf_merge(const GPtrArray *iterators);

/* Tells the parent, after the events so far, and ends the process. */
G_NORETURN void tr_ctf_give_up(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Restarts the allowance of CPU time that ends a decoder which has gone into a loop. */
void tr_ctf_note_progress(void);
