/*
 * Who does what is settled by file locks, since the kernel releases those of a process that dies:
 *   users    shared by all holders; whoever gets it exclusively may stop the board (see boot.sh)
 *   booting  exclusive, among holders, while one of them boots the board or waits for it
 *   running  inherited by QEMU, and so held for exactly as long as it lives
 */
#include "board/qemu/machine.h"

#include "base/child.h"
#include "base/embedded.h"
#include "base/staged.h"
#include "board/qemu/cache.h"
#include "board/qemu/monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define USERS "users"
#define BOOTING "booting"
#define RUNNING "running"
#define KEEP "keep"
#define PORTS "ports" /* exists once the board is ready */
#define KERNEL_ARGS "kernel-args"
#define PID_FILE "qemu.pid"
#define QEMU_LOG "qemu.log"

#define BOOT_LIMIT_MS 300000
#define STOP_LIMIT_MS 30000
#define PATIENCE_MS 1000 /* for a user who is just leaving */
#define POLL_MS 20
#define MAX_LOG_BYTES (16 << 20)

struct tr_machine {
	const struct tr_qemu_kind *kind;
	const char *kernel_args; /* for a boot, while it is being opened */
	char *folder;
	int folder_fd;
	int users_fd;
	bool held;
	int ports[TR_QEMU_PORT_COUNT];
};

char *tr_machine_path_new(const tr_machine *machine, const char *name)
{
	return g_build_filename(machine->folder, name, NULL);
}

static int open_file(const tr_machine *machine, const char *name, int flags)
{
	return openat(machine->folder_fd, name, flags | O_CLOEXEC, 0600);
}

static bool has_file(const tr_machine *machine, const char *name)
{
	return faccessat(machine->folder_fd, name, F_OK, 0) == 0;
}

/* Empty when it cannot be read. */
static char *file_text_new(const tr_machine *machine, const char *name)
{
	g_autofree char *path = tr_machine_path_new(machine, name);
	g_autoptr(GBytes) bytes = tr_file_read(path, MAX_LOG_BYTES, NULL);

	return g_strdup(bytes && g_bytes_get_size(bytes) ? g_bytes_get_data(bytes, NULL) : "");
}

static bool write_file(const tr_machine *machine, const char *name, const char *text,
		       GError **error)
{
	g_autofree char *path = tr_machine_path_new(machine, name);

	return tr_file_write(path, text, strlen(text), 0600, error);
}

static tr_machine *machine_new(const struct tr_qemu_kind *kind, GError **error)
{
	g_autoptr(tr_machine) machine = g_new0(tr_machine, 1);

	machine->kind = kind;
	machine->folder = tr_home_path_new(TR_HOME_STATE, kind->name);
	machine->folder_fd = machine->users_fd = -1;
	if (!tr_make_dirs(machine->folder, 0700, error))
		return NULL;

	machine->folder_fd = open(machine->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (machine->folder_fd >= 0)
		machine->users_fd = open_file(machine, USERS, O_RDWR | O_CREAT);
	if (machine->users_fd < 0) {
		tr_fail_errno(error, TR_ERROR_IO, "cannot use %s", machine->folder);
		return NULL;
	}
	return g_steal_pointer(&machine);
}

static bool is_running(const tr_machine *machine)
{
	g_auto(tr_fd) fd = open_file(machine, RUNNING, O_RDONLY);

	if (fd < 0)
		return false;
	if (flock(fd, LOCK_SH | LOCK_NB) < 0)
		return true;
	flock(fd, LOCK_UN);
	return false;
}

/* QEMU locks its pid file. The lock's owner, unlike the number in the file, is never stale. */
int tr_machine_get_pid(const tr_machine *machine)
{
	g_auto(tr_fd) fd = open_file(machine, PID_FILE, O_RDONLY);
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };

	if (fd < 0 || fcntl(fd, F_GETLK, &lock) < 0 || lock.l_type == F_UNLCK)
		return 0;
	return MAX(lock.l_pid, 0);
}

static void forget_last_boot(const tr_machine *machine)
{
	static const char *const names[] = { PORTS, KEEP, TR_MACHINE_KNOWN_HOSTS, TR_QEMU_MONITOR };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		unlinkat(machine->folder_fd, names[i], 0);
}

/* The board lives in memory alone, so there is nothing to shut down in good order. */
static bool kill_qemu(const tr_machine *machine, GError **error)
{
	struct tr_wait wait = tr_wait_within(NULL, STOP_LIMIT_MS);

	while (is_running(machine)) {
		int pid = tr_machine_get_pid(machine);

		if (pid)
			kill(pid, SIGKILL);
		if (!tr_wait_sleep(&wait, POLL_MS, NULL))
			return tr_fail(error, TR_ERROR_FAILED,
				       "the QEMU of %s (process %d) does not stop",
				       machine->kind->name, pid);
	}
	forget_last_boot(machine);
	return true;
}

static bool try_lock(const tr_machine *machine, int how)
{
	return flock(machine->users_fd, how | LOCK_NB) == 0;
}

/* The watcher would stop the board too, but QEMU should be gone by the time that we are. */
static void let_go(tr_machine *machine)
{
	struct tr_wait wait = tr_wait_within(NULL, STOP_LIMIT_MS);

	flock(machine->users_fd, LOCK_UN);
	while (!try_lock(machine, LOCK_EX)) {
		bool others_use_it = try_lock(machine, LOCK_SH);

		if (others_use_it || !tr_wait_sleep(&wait, POLL_MS, NULL))
			return;
	}
	if (!has_file(machine, KEEP))
		kill_qemu(machine, NULL);
}

void tr_machine_free(tr_machine *machine)
{
	if (!machine)
		return;
	if (machine->held)
		let_go(machine);
	if (machine->users_fd >= 0) {
		flock(machine->users_fd, LOCK_UN);
		close(machine->users_fd);
	}
	if (machine->folder_fd >= 0)
		close(machine->folder_fd);
	g_free(machine->folder);
	g_free(machine);
}

static bool hold(tr_machine *machine, const struct tr_wait *wait, GError **error)
{
	while (!try_lock(machine, LOCK_SH)) {
		if (errno != EWOULDBLOCK)
			return tr_fail_errno(error, TR_ERROR_IO, "cannot lock %s", machine->folder);
		if (!tr_wait_sleep(wait, POLL_MS, error))
			return false;
	}
	machine->held = true;
	return true;
}

static bool check_programs(const struct tr_qemu_kind *kind, GError **error)
{
	const char *const needs[][2] = {
		{ kind->emulator, "qemu-system-arm" },
		{ "setpriv", "util-linux" },
		{ "flock", "util-linux" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(needs); i++) {
		g_autofree char *path = g_find_program_in_path(needs[i][0]);

		if (!path) {
			tr_fail(error, TR_ERROR_FAILED, "%s needs %s, which this machine lacks",
				kind->name, needs[i][0]);
			return tr_remedy(error, "run 'apt install %s'", needs[i][1]);
		}
	}
	return true;
}

/* Out of reach of the terminal's Ctrl-C, which should stop a recording and not its board. */
static bool start_qemu(tr_machine *machine, const char *image, GError **error)
{
	g_auto(tr_fd) running = open_file(machine, RUNNING, O_RDWR | O_CREAT);
	g_auto(tr_fd) log = open_file(machine, QEMU_LOG, O_WRONLY | O_CREAT | O_TRUNC);
	g_autoptr(GString) ports = g_string_new(NULL);

	forget_last_boot(machine);
	unlinkat(machine->folder_fd, TR_MACHINE_CONSOLE, 0);
	unlinkat(machine->folder_fd, TR_MACHINE_IMAGE, 0);
	if (running < 0 || log < 0 || flock(running, LOCK_EX) < 0 ||
	    symlinkat(image, machine->folder_fd, TR_MACHINE_IMAGE) < 0)
		return tr_fail_errno(error, TR_ERROR_IO, "cannot write in %s", machine->folder);
	if (!write_file(machine, KERNEL_ARGS, machine->kernel_args, error))
		return false;

	for (size_t i = 0; i < TR_QEMU_PORT_COUNT; i++)
		g_string_append_printf(ports, " %d", tr_qemu_guest_ports[i]);

	const char *script = tr_embedded_get("src/board/qemu/boot.sh");
	const char *argv[] = { "/bin/sh",
			       "-c",
			       script,
			       "boot.sh",
			       machine->kind->name,
			       ports->str,
			       machine->kernel_args,
			       NULL };
	const struct tr_child child = {
		.argv = argv,
		.dir = machine->folder,
		.fds = (const int[]){ TR_CHILD_NULL, log, log, running },
		.n_fds = 4,
	};
	pid_t pid = tr_child_start(&child, TR_ERROR_FAILED, error);

	if (pid < 0)
		return false;

	tr_child_release(pid);
	return true;
}

static bool load_ports(tr_machine *machine)
{
	g_autofree char *text = file_text_new(machine, PORTS);
	char *next = text;

	for (size_t i = 0; i < TR_QEMU_PORT_COUNT; i++) {
		machine->ports[i] = (int)g_ascii_strtoll(next, &next, 10);
		if (!machine->ports[i])
			return false;
	}
	return true;
}

static bool publish_ports(const tr_machine *machine, GError **error)
{
	g_autofree char *key = file_text_new(machine, TR_MACHINE_IMAGE "/host_key.pub");
	g_autoptr(GString) known_hosts = g_string_new(NULL);
	g_autoptr(GString) ports = g_string_new(NULL);

	for (size_t i = 0; i < TR_QEMU_PORT_COUNT; i++) {
		g_string_append_printf(known_hosts, "[" TR_MACHINE_HOST "]:%d %s",
				       machine->ports[i], key);
		g_string_append_printf(ports, "%d\n", machine->ports[i]);
	}
	return write_file(machine, TR_MACHINE_KNOWN_HOSTS, known_hosts->str, error) &&
	       write_file(machine, PORTS, ports->str, error);
}

static bool fail_to_boot(const tr_machine *machine, const char *cause, GError **error)
{
	tr_fail(error, TR_ERROR_UNREACHABLE, "%s did not boot: %s", machine->kind->name, cause);
	return tr_remedy(error, "see " TR_MACHINE_CONSOLE " and " QEMU_LOG " in %s",
			 machine->folder);
}

/* QEMU accepts forwarded connections before the guest listens, so the console is the signal. */
static bool boot(tr_machine *machine, const struct tr_observer *observer,
		 const struct tr_wait *wait, GError **error)
{
	struct tr_wait limit = tr_wait_within(wait, BOOT_LIMIT_MS);
	bool started = false;

	do {
		if (!is_running(machine)) {
			if (started) {
				g_autofree char *log = file_text_new(machine, QEMU_LOG);

				return fail_to_boot(machine, *log ? g_strchomp(log) : "QEMU ended",
						    error);
			}

			g_autofree char *image =
				tr_qemu_cache_image_new(machine->kind, observer, wait, error);

			if (!image || !start_qemu(machine, image, error))
				return false;
			tr_notify(observer, TR_NOTICE_INFO, "booting %s", machine->kind->name);
			limit = tr_wait_within(wait, BOOT_LIMIT_MS);
			started = true;
		}
		if (load_ports(machine))
			return true;

		g_autofree char *console = file_text_new(machine, TR_MACHINE_CONSOLE);

		if (strstr(console, "Kernel panic"))
			return fail_to_boot(machine, "its kernel panicked", error);
		/* A QEMU that is just being stopped gives no answer; the next round replaces it. */
		if (strstr(console, "tracerec: board ready") &&
		    tr_qemu_monitor_ports(machine->folder_fd, machine->ports, &limit, NULL))
			return publish_ports(machine, error);
	} while (tr_wait_sleep(&limit, POLL_MS, NULL));

	return tr_wait_check(wait, error) && fail_to_boot(machine, "it took over 5 minutes", error);
}

static bool check_kernel_args(const tr_machine *machine, const char *wanted, GError **error)
{
	g_autofree char *args = file_text_new(machine, KERNEL_ARGS);

	if (!wanted || g_str_equal(args, wanted))
		return true;

	tr_fail(error, TR_ERROR_BUSY, "%s is already up, with other kernel arguments",
		machine->kind->name);
	return tr_remedy(error, "run 'tracerec board down %s' first", machine->kind->name);
}

tr_machine *tr_machine_open(const struct tr_qemu_kind *kind, const char *kernel_args,
			    const struct tr_observer *observer, const struct tr_wait *wait,
			    GError **error)
{
	g_autoptr(tr_machine) machine = machine_new(kind, error);

	if (!machine || !hold(machine, wait, error))
		return NULL;
	if (!is_running(machine) && !check_programs(kind, error))
		return NULL;

	g_autofree char *lock_path = tr_machine_path_new(machine, BOOTING);
	g_auto(tr_fd) lock = tr_file_lock(lock_path, wait, error);

	machine->kernel_args = kernel_args ?: "";
	if (lock < 0 || !boot(machine, observer, wait, error) ||
	    !check_kernel_args(machine, kernel_args, error))
		return NULL;

	/* A new build clears away the images that nobody has used for a long time. */
	utimensat(machine->folder_fd, TR_MACHINE_IMAGE, NULL, 0);
	return g_steal_pointer(&machine);
}

tr_machine *tr_machine_open_running(const struct tr_qemu_kind *kind, const struct tr_wait *wait,
				    GError **error)
{
	g_autoptr(tr_machine) machine = machine_new(kind, error);

	if (!machine || !hold(machine, wait, error))
		return NULL;
	if (!is_running(machine) || !load_ports(machine)) {
		tr_fail(error, TR_ERROR_UNREACHABLE, "%s is not up", kind->name);
		tr_remedy(error, "run 'tracerec board up %s'", kind->name);
		return NULL;
	}
	return g_steal_pointer(&machine);
}

bool tr_machine_keep(tr_machine *machine, GError **error)
{
	return write_file(machine, KEEP, "", error);
}

bool tr_machine_stop(const struct tr_qemu_kind *kind, bool force, bool *was_up,
		     const struct tr_wait *wait, GError **error)
{
	g_autoptr(tr_machine) machine = machine_new(kind, error);
	struct tr_wait patience = tr_wait_within(wait, PATIENCE_MS);

	if (!machine)
		return false;

	*was_up = is_running(machine);
	while (!try_lock(machine, LOCK_EX) && !force) {
		if (tr_wait_sleep(&patience, POLL_MS, NULL))
			continue;
		if (!tr_wait_check(wait, error))
			return false;
		tr_fail(error, TR_ERROR_BUSY, "another tracerec is using %s", kind->name);
		return tr_remedy(error, "wait for it to end, or add --force");
	}
	return kill_qemu(machine, error);
}

const struct tr_qemu_kind *tr_machine_get_kind(const tr_machine *machine)
{
	return machine->kind;
}

int tr_machine_get_port(const tr_machine *machine, int guest_port)
{
	for (size_t i = 0; i < TR_QEMU_PORT_COUNT; i++) {
		if (tr_qemu_guest_ports[i] == guest_port)
			return machine->ports[i];
	}
	g_assert_not_reached();
}
