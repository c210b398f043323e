#include "trace/ctf/worker.h"

#include "base/child.h"
#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define BUFFER_BYTES (256u << 10)
#define PIPE_BYTES (1 << 20)

struct tr_ctf_worker {
	pid_t pid; /* 0 once it has been waited for */
	int output, log;
	uint8_t *data;
	size_t capacity, start, end;
};

/* A constructor, so that every program linked with the reader can be its own decoder. */
__attribute__((constructor)) static void run_if_asked(void)
{
	if (getenv(TR_CTF_WORKER_VARIABLE))
		tr_ctf_worker_main();
}

static bool spawn(tr_ctf_worker *worker, int input, int output, GError **error)
{
	const struct tr_child child = {
		.argv = (const char *const[]){ "tracerec-ctf", NULL },
		.program = "/proc/self/exe",
		.variables = (const char *const[]){ TR_CTF_WORKER_VARIABLE "=1",
						    "LIBBABELTRACE2_DISABLE_PYTHON_PLUGINS=1",
						    "BABELTRACE_TERM_COLOR=NEVER", NULL },
		.fds = (const int[]){ input, output, worker->log },
		.n_fds = 3,
	};
	pid_t pid = tr_child_start(&child, TR_ERROR_FAILED, error);

	if (pid < 0) {
		g_prefix_error(error, "cannot start the CTF decoder: ");
		return false;
	}
	worker->pid = pid;
	return true;
}

tr_ctf_worker *tr_ctf_worker_new(const GString *groups, GError **error)
{
	g_autoptr(tr_ctf_worker) worker = g_new0(tr_ctf_worker, 1);
	g_auto(tr_fd) input = memfd_create("ctf-folders", MFD_CLOEXEC);
	g_auto(tr_fd) output = -1;
	int ends[2];

	worker->output = -1;
	worker->log = memfd_create("ctf-log", MFD_CLOEXEC);
	if (input < 0 || worker->log < 0 || pipe2(ends, O_CLOEXEC)) {
		tr_fail_errno(error, TR_ERROR_FAILED, "cannot start the CTF decoder");
		return NULL;
	}
	worker->output = ends[0];
	output = ends[1];
	fcntl(output, F_SETPIPE_SZ, PIPE_BYTES);
	if (!tr_write_all(input, groups->str, groups->len, "the list of CTF folders", error))
		return NULL;
	lseek(input, 0, SEEK_SET);
	worker->capacity = BUFFER_BYTES;
	worker->data = g_malloc(worker->capacity);
	return spawn(worker, input, output, error) ? g_steal_pointer(&worker) : NULL;
}

/* Returns the signal that ended it, or 0. */
static int reap(tr_ctf_worker *worker)
{
	int status;

	if (!worker->pid)
		return 0;
	kill(worker->pid, SIGKILL);
	status = tr_child_wait(worker->pid);
	worker->pid = 0;
	return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

void tr_ctf_worker_free(tr_ctf_worker *worker)
{
	if (!worker)
		return;
	reap(worker);
	if (worker->output >= 0)
		close(worker->output);
	if (worker->log >= 0)
		close(worker->log);
	g_free(worker->data);
	g_free(worker);
}

/* The library's first complaint, without addresses. Its error causes are much vaguer. */
static char *first_complaint_new(const tr_ctf_worker *worker)
{
	g_autoptr(GRegex) line =
		g_regex_new(" [EF] \\S+ \\S+@\\S+ (?:\\[.*?\\] )?(.{1,300})", G_REGEX_RAW, 0, NULL);
	g_autoptr(GRegex) noise = g_regex_new(
		"[:,]? [\\w-]+=0x[0-9a-f]{8,}|[:,] (ret|status)=\\S+|\\.$", G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *message = NULL;
	char log[8192];
	ssize_t size = pread(worker->log, log, sizeof(log) - 1, 0);

	log[MAX(size, 0)] = '\0';
	if (!g_regex_match(line, log, 0, &match))
		return NULL;
	message = g_match_info_fetch(match, 1);
	return g_regex_replace_literal(noise, message, -1, 0, "", 0, NULL);
}

/* `reason` is the process's own, or NULL if it just ended. */
static bool fail(tr_ctf_worker *worker, const char *reason, GError **error)
{
	int signal_number = reap(worker);
	g_autofree char *complaint = first_complaint_new(worker);
	g_autoptr(GString) text = g_string_new(NULL);

	if (reason)
		tr_text_append_printable(text, reason, -1);
	else if (signal_number == SIGPROF)
		g_string_append(text, "libbabeltrace2 makes no progress with it");
	else
		g_string_printf(text, "libbabeltrace2 crashed while reading it (%s)",
				signal_number ? g_strsignal(signal_number) : "no signal");
	if (complaint) {
		g_string_append(text, ": ");
		tr_text_append_printable(text, complaint, -1);
	}
	return tr_fail(error, TR_ERROR_DAMAGED, "%s", text->str);
}

/* NULL unless the record at the start is whole and of a possible size. */
static inline const struct tr_ctf_record *peek(const tr_ctf_worker *worker)
{
	const struct tr_ctf_record *record = (const void *)(worker->data + worker->start);
	size_t size = worker->end - worker->start;

	if (size < sizeof(*record) || record->size > size || record->size < sizeof(*record) ||
	    record->size % 8)
		return NULL;
	return record;
}

const struct tr_ctf_record *tr_ctf_worker_next(tr_ctf_worker *worker)
{
	const struct tr_ctf_record *record = peek(worker);

	if (!record || record->what == TR_CTF_FAILURE)
		return NULL;
	worker->start += record->size;
	return record;
}

static bool read_more(tr_ctf_worker *worker, const struct tr_wait *wait, GError **error)
{
	struct pollfd ready = { .fd = worker->output, .events = POLLIN };
	ssize_t size;

	worker->end -= worker->start;
	memmove(worker->data, worker->data + worker->start, worker->end);
	worker->start = 0;
	if (worker->end == worker->capacity) {
		if (worker->capacity > TR_CTF_MAX_RECORD)
			return fail(worker, "an event is too large", error);
		worker->capacity *= 2;
		worker->data = g_realloc(worker->data, worker->capacity);
	}
	if (tr_wait_poll(wait, &ready, 1, -1, error) < 0)
		return false;
	size = read(worker->output, worker->data + worker->end, worker->capacity - worker->end);
	if (size == 0 || (size < 0 && errno != EINTR))
		return fail(worker, NULL, error);
	worker->end += MAX(size, 0);
	return true;
}

bool tr_ctf_worker_wait(tr_ctf_worker *worker, const struct tr_wait *wait, GError **error)
{
	const struct tr_ctf_record *record;
	g_autofree char *reason = NULL;

	while (!(record = peek(worker))) {
		if (!read_more(worker, wait, error))
			return false;
	}
	if (record->what != TR_CTF_FAILURE)
		return true;
	reason = g_strndup((const char *)(record + 1), record->size - sizeof(*record));
	return fail(worker, reason, error);
}
