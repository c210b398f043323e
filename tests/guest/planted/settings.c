/* SPDX-License-Identifier: MIT */
/* A cgroup and the real-time limit, and putting both back. */
#include <fcntl.h>
#include <linux/mount.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "planted.h"

#define GROUP "planted"
#define RT_PERIOD "/proc/sys/kernel/sched_rt_period_us"
#define RT_RUNTIME "/proc/sys/kernel/sched_rt_runtime_us"

static struct {
	bool has_group, had_controllers;
	char rt_period[32], rt_runtime[32];
} * saved;

static int root = -1, group = -1;

static void write_file(int folder, const char *name, const char *text)
{
	int fd = openat(folder, name, O_WRONLY);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		err(1, "cannot write %s to %s", text, name);
	close(fd);
}

static void read_file(int folder, const char *name, char text[32])
{
	int fd = MUST(openat(folder, name, O_RDONLY));

	text[MUST(read(fd, text, 31))] = 0;
	close(fd);
}

/* A mount that is attached nowhere goes with its last descriptor. */
static void open_root(void)
{
	int context = syscall(SYS_fsopen, "cgroup2", 0);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		err(UNSUPPORTED, "cannot mount cgroup2");
	root = MUST(syscall(SYS_fsmount, context, 0, 0));
}

void settings_init(void)
{
	saved = shared_new(sizeof(*saved));
}

void group_create(void)
{
	char controllers[32];

	open_root();
	read_file(root, "cgroup.controllers", controllers);
	if (!strstr(controllers, "cpu ") || !strstr(controllers, "memory"))
		errx(UNSUPPORTED, "cgroup2 lacks the cpu or memory controller");
	read_file(root, "cgroup.subtree_control", controllers);
	saved->had_controllers = strlen(controllers) > 1;
	MUST(mkdirat(root, GROUP, 0755));
	saved->has_group = true;
	write_file(root, "cgroup.subtree_control", "+cpu +memory");
	group = MUST(openat(root, GROUP, O_DIRECTORY));
}

void group_join(void)
{
	group_set("cgroup.procs", "0");
}

void group_set(const char *file, const char *value)
{
	write_file(group, file, value);
}

long long group_get(const char *file)
{
	char text[32];

	read_file(group, file, text);
	return atoll(text);
}

void limit_realtime(const char *period_us, const char *runtime_us)
{
	read_file(AT_FDCWD, RT_RUNTIME, saved->rt_runtime);
	read_file(AT_FDCWD, RT_PERIOD, saved->rt_period);
	write_file(AT_FDCWD, RT_RUNTIME, runtime_us);
	write_file(AT_FDCWD, RT_PERIOD, period_us);
}

void settings_restore(void)
{
	if (saved->rt_period[0]) {
		write_file(AT_FDCWD, RT_PERIOD, saved->rt_period);
		write_file(AT_FDCWD, RT_RUNTIME, saved->rt_runtime);
	}
	if (!saved->has_group)
		return;
	open_root();
	MUST(unlinkat(root, GROUP, AT_REMOVEDIR));
	if (!saved->had_controllers)
		write_file(root, "cgroup.subtree_control", "-cpu -memory");
}
