/*
 * The decoding process. libbabeltrace2 aborts on some damaged data, so it runs only in a second
 * copy of this program, which streams records (wire.h) to the first.
 */
#pragma once

#include "base/wait.h"
#include "trace/ctf/wire.h"

typedef struct tr_ctf_worker tr_ctf_worker;

/* `groups` is the list of folders, as wire.h describes it. */
tr_ctf_worker *tr_ctf_worker_new(const GString *groups, GError **error) TR_MUST_CHECK;
void tr_ctf_worker_free(tr_ctf_worker *worker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_ctf_worker, tr_ctf_worker_free)

/*
 * Waits until there is a whole record, which ends the life of all earlier ones. If the process
 * gave up or crashed, that is TR_ERROR_DAMAGED.
 */
bool tr_ctf_worker_wait(tr_ctf_worker *worker, const struct tr_wait *wait,
			GError **error) TR_MUST_CHECK;

/* The next record that has arrived, or NULL if it takes a wait. */
const struct tr_ctf_record *tr_ctf_worker_next(tr_ctf_worker *worker);

/* The process's own side. It runs before main() when TR_CTF_WORKER_VARIABLE is set. */
G_NORETURN void tr_ctf_worker_main(void);
