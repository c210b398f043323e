#include "board/qemu/cache.h"

#include "base/child.h"
#include "base/digest.h"
#include "base/embedded.h"
#include "base/staged.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#define SOURCES "src/board/qemu/"

struct build {
	const char *board;
	const char
		*recipe; /* the name of its script, and the start of the names of its other files */
	const char *title;
	const char *target;
	const struct tr_observer *observer;
	char *failure; /* the script's own words */
};

static bool is_input(const struct tr_embedded *file, const char *recipe)
{
	if (!g_str_has_prefix(file->path, SOURCES))
		return false;

	const char *name = file->path + strlen(SOURCES);

	/* A recipe such as rt-image uses the files of image. */
	return g_str_equal(name, "build.sh") || g_str_has_prefix(name, recipe) ||
	       (g_str_has_suffix(recipe, "-image") && g_str_has_prefix(name, "image"));
}

static char *target_new(const char *folder, const char *name, const char *recipe)
{
	g_autoptr(tr_hasher) hasher = tr_hasher_new();

	for (const struct tr_embedded *file = tr_embedded_files; file->path; file++) {
		if (is_input(file, recipe))
			tr_hasher_add(hasher, file->text, file->size + 1);
	}
	return g_strdup_printf("%s/%s-%.12s", folder, name, tr_hasher_digest(hasher).hex);
}

static bool write_inputs(const char *folder, const char *recipe, GError **error)
{
	if (!tr_make_dirs(folder, 0700, error))
		return false;

	for (const struct tr_embedded *file = tr_embedded_files; file->path; file++) {
		if (!is_input(file, recipe))
			continue;

		g_autofree char *path =
			g_build_filename(folder, file->path + strlen(SOURCES), NULL);

		if (!tr_file_write(path, file->text, file->size, 0644, error))
			return false;
	}
	return true;
}

static void on_line(struct build *build, const char *line)
{
	g_auto(GStrv) words = g_strsplit(line, " ", 2);

	if (g_strv_length(words) != 2)
		return;

	if (g_str_equal(words[0], "step")) {
		tr_notify(build->observer, TR_NOTICE_INFO, "%s: %s", build->title, words[1]);
	} else if (g_str_equal(words[0], "progress")) {
		char *rest;
		uint64_t done = g_ascii_strtoull(words[1], &rest, 10);

		tr_notify_progress(build->observer, "compiling", done,
				   g_ascii_strtoull(rest, NULL, 10), TR_UNIT_COUNT);
	} else if (g_str_equal(words[0], "error") && !build->failure) {
		build->failure = g_strdup(words[1]);
	}
}

static bool follow(struct build *build, int fd, const struct tr_wait *wait, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (;;) {
		struct pollfd ready = { .fd = fd, .events = POLLIN };
		char buffer[1024];
		char *end;

		if (tr_wait_poll(wait, &ready, 1, -1, error) < 0)
			return false;

		ssize_t size = read(fd, buffer, sizeof(buffer));

		if (size < 0 && errno == EINTR)
			continue;
		if (size <= 0)
			return true;

		g_string_append_len(text, buffer, size);
		while ((end = strchr(text->str, '\n'))) {
			*end = '\0';
			on_line(build, text->str);
			g_string_erase(text, 0, end + 1 - text->str);
		}
	}
}

static void close_if_open(int fd)
{
	if (fd >= 0)
		close(fd);
}

/* The script ends its own process group when its input closes, and so never outlives us. */
static bool run_script(struct build *build, const char *script, const char *log,
		       const struct tr_wait *wait, GError **error)
{
	g_autofree char *downloads = tr_home_path_new(TR_HOME_CACHE, "downloads");
	const char *argv[] = { "bash", script, build->recipe, build->target, downloads, NULL };
	g_autofree char *variable = g_strconcat("BOARD=", build->board, NULL);
	g_auto(tr_fd) log_fd = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	int input[2] = { -1, -1 }, output[2] = { -1, -1 };
	bool ended = false;
	pid_t pid = -1;

	if (log_fd < 0)
		return tr_fail_errno(error, TR_ERROR_IO, "cannot write %s", log);

	if (pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0) {
		const struct tr_child child = {
			.argv = argv,
			.variables = (const char *const[]){ variable, NULL },
			.fds = (const int[]){ input[0], output[1], log_fd },
			.n_fds = 3,
		};

		pid = tr_child_start(&child, TR_ERROR_FAILED, error);
	} else {
		tr_fail_errno(error, TR_ERROR_FAILED, "cannot create a pipe");
	}
	close_if_open(input[0]);
	close_if_open(output[1]);

	if (pid > 0)
		ended = follow(build, output[0], wait, error);
	close_if_open(input[1]);
	if (pid > 0)
		tr_child_wait(pid);
	close_if_open(output[0]);
	return ended;
}

static bool ensure_built(struct build *build, const struct tr_wait *wait, GError **error)
{
	g_autofree char *inputs = g_strconcat(build->target, ".scripts", NULL);
	g_autofree char *script = g_strconcat(inputs, "/build.sh", NULL);
	g_autofree char *log = g_strconcat(build->target, ".log", NULL);

	if (g_file_test(build->target, G_FILE_TEST_IS_DIR))
		return true;

	tr_notify(build->observer, TR_NOTICE_INFO,
		  "building %s from Debian packages; this is needed only once", build->title);
	if (!write_inputs(inputs, build->recipe, error))
		return false;

	bool ended = run_script(build, script, log, wait, error);
	g_autofree char *failure = g_steal_pointer(&build->failure);

	if (!ended)
		return false;
	if (g_file_test(build->target, G_FILE_TEST_IS_DIR))
		return true;

	tr_fail(error, TR_ERROR_FAILED, "cannot build %s: %s", build->title,
		failure ? failure : "a step failed");
	return tr_remedy(error, "the details are in %s", log);
}

char *tr_qemu_cache_image_new(const struct tr_qemu_kind *kind, const struct tr_observer *observer,
			      const struct tr_wait *wait, GError **error)
{
	g_autofree char *folder = tr_home_path_new(TR_HOME_CACHE, "boards");
	g_autofree char *target = target_new(folder, kind->name, kind->recipe);
	struct build build = { kind->name, kind->recipe, kind->name, target, observer, NULL };

	return ensure_built(&build, wait, error) ? g_steal_pointer(&target) : NULL;
}

char *tr_qemu_cache_addon_new(const struct tr_qemu_kind *kind, const char *image, const char *addon,
			      const struct tr_observer *observer, const struct tr_wait *wait,
			      GError **error)
{
	g_autofree char *recipe = g_strconcat("addon-", addon, NULL);
	g_autofree char *title = g_strdup_printf("%s for %s", addon, kind->name);
	g_autofree char *target = target_new(image, recipe, recipe);
	struct build build = { kind->name, recipe, title, target, observer, NULL };

	return ensure_built(&build, wait, error) ? g_steal_pointer(&target) : NULL;
}
