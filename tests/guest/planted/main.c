/* SPDX-License-Identifier: MIT */
/*
 * planted SCENE: runs a loop in which a few frames are slow for a known reason, and then prints the
 * truth as one line of JSON, with times on CLOCK_MONOTONIC. Without an argument it lists the
 * scenes. It needs root and two CPUs.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "planted.h"

#define ROUNDS 36
#define PERIOD_MS 40
#define WORK_MS 6
/* An emulator is slow the first time that it runs any code, so these are not marked or timed. */
#define WARM_UP_ROUNDS 2

static const int slow_rounds[SLOW_CASES] = { 13, 21, 28 };

struct round {
	int64_t from_ns, to_ns;
	const char *cause; /* or NULL, if it was not made slow */
	char culprit[32];
	pid_t culprit_tid;
};

static struct round *rounds;
static int marker = -1;

static void begin_section(const char *name)
{
	if (marker >= 0)
		dprintf(marker, "B|%d|%s", getpid(), name);
}

static void end_section(void)
{
	if (marker >= 0)
		dprintf(marker, "E|%d", getpid());
}

static const char *loop_name(const struct scene *scene)
{
	return scene->flags & CYCLES ? "control" : "render";
}

static void work(const struct scene *scene, struct delay *delays, int count, int round)
{
	bool nested = scene->flags & NESTED;

	compute(WORK_MS / 2 + (scene->flags & UNEVEN ? round * 7 % 4 : 0));
	for (int i = 0; i < count; i++) {
		if (nested)
			begin_section(i ? "swap" : "layout");
		delays[i].route->call(&delays[i]);
		if (nested)
			end_section();
	}
	if (nested)
		begin_section("paint");
	compute(WORK_MS / 2);
	if (nested)
		end_section();
}

static int set_up_delays(const struct scene *scene, struct delay *delays)
{
	int count = 0;

	for (; count < (int)COUNT(scene->delays) && scene->delays[count].route; count++) {
		struct delay *delay = &delays[count];

		delay->route = scene->delays[count].route;
		delay->action = scene->delays[count].action;
		/* The action comes first, so that a server inherits its descriptors. */
		if (delay->action && delay->action->setup)
			delay->action->setup(delay);
		if (delay->route->setup)
			delay->route->setup(delay);
	}
	return count;
}

static void play(const struct scene *scene)
{
	struct delay *delays = shared_new(COUNT(scene->delays) * sizeof(*delays));
	int count = set_up_delays(scene, delays), turn = 0;
	int64_t release_ns;

	if (scene->start_decoy)
		scene->start_decoy();
	become(loop_name(scene), LOOP_CPU, scene->flags & REALTIME ? LOOP_PRIORITY : 0);
	for (int i = 0; i < WARM_UP_ROUNDS; i++)
		work(scene, delays, count, i);
	if (!(scene->flags & CYCLES)) {
		marker = open(getenv("TRACEREC_MARKER") ?: "/sys/kernel/tracing/trace_marker",
			      O_WRONLY);
	}

	release_ns = now_ns();
	for (int i = 0; i < ROUNDS; i++) {
		struct delay *slow = NULL;

		while (release_ns <= now_ns())
			release_ns += PERIOD_MS * MS;
		if (count && delays[0].action && turn < SLOW_CASES && i == slow_rounds[turn]) {
			slow = &delays[turn % count];
			slow->turn = turn++;
			slow->release_ns = release_ns;
			if (slow->action->before)
				slow->action->before(slow);
		}
		sleep_until(release_ns);

		rounds[i].from_ns = scene->flags & CYCLES ? release_ns : now_ns();
		if (slow)
			slow->due = true;
		begin_section("frame");
		work(scene, delays, count, i);
		end_section();
		rounds[i].to_ns = now_ns();
		if (slow) {
			slow->due = false;
			rounds[i].cause = slow->action->cause;
			rounds[i].culprit_tid = slow->culprit_tid;
			memcpy(rounds[i].culprit, slow->culprit, sizeof(slow->culprit));
		}
	}
}

static void print_truth(const struct scene *scene, pid_t tid)
{
	printf("{\"scene\": \"%s\", \"kind\": \"%s\", \"thread\": \"%s\", \"tid\": %d, ",
	       scene->name, scene->flags & CYCLES ? "cycle" : "section", loop_name(scene), tid);
	printf("\"period_ns\": %lld, \"delay_ns\": %lld, \"rounds\": [", PERIOD_MS * MS,
	       DELAY_MS * MS);
	for (const struct round *round = rounds; round < rounds + ROUNDS; round++) {
		printf("%s{\"from_ns\": %lld, \"to_ns\": %lld", round == rounds ? "" : ", ",
		       (long long)round->from_ns, (long long)round->to_ns);
		if (round->cause) {
			printf(", \"cause\": \"%s\", \"culprit\": {\"name\": \"%s\", \"id\": %d}",
			       round->cause, round->culprit, round->culprit_tid);
		}
		printf("}");
	}
	printf("]}\n");
}

/* The scene has a process of its own, so that this one can clean up however that ends. */
static int run(const struct scene *scene)
{
	int status;
	pid_t loop;

	if (sysconf(_SC_NPROCESSORS_ONLN) <= LOOP_CPU)
		errx(UNSUPPORTED, "the scenes need two CPUs");
	rounds = shared_new(ROUNDS * sizeof(*rounds));
	settings_init();
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	loop = MUST(fork());
	if (!loop) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		play(scene);
		_exit(0);
	}
	MUST(waitpid(loop, &status, 0));
	while (wait(NULL) > 0)
		continue;
	settings_restore();
	if (status)
		return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
	if (!rounds[ROUNDS - 1].to_ns)
		errx(1, "%s ended early", scene->name);
	print_truth(scene, loop);
	return 0;
}

int main(int argc, char **argv)
{
	for (const struct scene *scene = scenes; scene->name; scene++) {
		if (argc == 1)
			puts(scene->name);
		else if (!strcmp(argv[1], scene->name))
			return run(scene);
	}
	if (argc > 1)
		errx(2, "there is no scene %s; without an argument, all are listed", argv[1]);
	return 0;
}
