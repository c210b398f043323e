/* The selftest's checks: what each records, what it plants, and what it must then find. */
#pragma once

#include "api/selftest/evidence.h"

enum tr_planting {
	TR_PLANT_PROGRAM,   /* the workload is the recording's program */
	TR_PLANT_BYSTANDER, /* it runs beside the recording, which is stopped when it is done */
	TR_PLANT_FOLLOWED,  /* the same, and the request has its pid */
	TR_PLANT_NOTHING,
};

struct tr_selftest_check {
	const char *name;
	const char *tool;
	/* The rest of the request, as JSON. NAME stands for the workload's name. */
	const char *request;
	const char *workload; /* a function of workload.sh */
	bool (*verify)(const struct tr_evidence *evidence, GError **error);
	enum tr_planting planting;
	int exit_status;   /* of the workload */
	const char *needs; /* optional: a function of workload.sh that may refuse */
};

/* A NULL name ends them. */
extern const struct tr_selftest_check tr_selftest_checks[];
