/*
 * Tables of named values. One table checks a command line, a JSON-RPC request or a stored file,
 * and describes it as help and as JSON Schema.
 */
#pragma once

#include "base/error.h"
#include "base/json-type.h"

#include <stdint.h>

enum tr_type {
	TR_TYPE_STRING,
	TR_TYPE_BOOL,
	TR_TYPE_INT,
	TR_TYPE_NUMBER,
	TR_TYPE_DURATION, /* "5s"; also a timestamp, "12.000345678". A bare number is seconds. */
	TR_TYPE_SIZE,	  /* "4M" */
	TR_TYPE_CHOICE,	  /* one of choices, in any letter case */
	TR_TYPE_OBJECT,	  /* checked against members; any object when members is NULL */
	TR_TYPE_ANY,
	TR_TYPE_INCLUDE, /* not a value: stands for the entries of members */
};

enum tr_param_flag {
	TR_PARAM_REQUIRED = 1 << 0,
	TR_PARAM_LIST = 1 << 1,	      /* an array, or one value; the option may be repeated */
	TR_PARAM_COMMAS = 1 << 2,     /* a list whose strings are also split at commas */
	TR_PARAM_POSITIONAL = 1 << 3, /* on the command line, in table order */
	TR_PARAM_TRAILING = 1 << 4,   /* a list: the words after "--" */
	TR_PARAM_CLI_ONLY = 1 << 5,
	TR_PARAM_RPC_ONLY = 1 << 6,
	/* What the value gives a caller power over, for the limits set on agents and completion. */
	TR_PARAM_BOARD = 1 << 7,
	TR_PARAM_READS = 1 << 8,   /* a path on the host */
	TR_PARAM_WRITES = 1 << 9,  /* a path on the host */
	TR_PARAM_RUNS = 1 << 10,   /* a program to run */
	TR_PARAM_OWNER = 1 << 11,  /* decides where to connect or whom to trust: never for agents */
	TR_PARAM_EVENTS = 1 << 12, /* names of a board's events */

	TR_PARAM_RANGES = 1 << 13,  /* a list of whole numbers in which "2-4" stands for 2, 3, 4 */
	TR_PARAM_SOURCE = 1 << 14,  /* asks for something to be recorded */
	TR_PARAM_SEVERAL = 1 << 20, /* one value, or a list of two or more, as an option repeated */
};

/* The headings under which a long --help lists its options, in their order there. */
enum tr_group {
	TR_GROUP_NONE, /* listed last; with TR_PARAM_SOURCE, it stands for TR_GROUP_SOURCES */
	TR_GROUP_COMMON,
	TR_GROUP_SOURCES,
	TR_GROUP_SCOPE,
	TR_GROUP_SPIKES,
	TR_GROUP_SCRIPTS,
	TR_GROUP_RECORDER,
	TR_GROUP_CONNECTION,
};

/* A table ends with an entry whose name is NULL. */
struct tr_param {
	const char *name; /* the JSON key; the option is the same with dashes */
	enum tr_type type;
	unsigned int flags;
	const char *help;
	const char *metavar; /* for help; optional */
	const char *option;  /* the long option, where it differs from name */
	char short_option;
	const char *const *choices;
	const struct tr_param *members;
	int64_t min, max; /* of a number, in ns or bytes where it has a unit; both 0 for any */
	const struct tr_param *(*get_members)(void); /* of an include, in place of members */
	enum tr_group group;
};

#define TR_PARAMS_INCLUDE(table)                                        \
	{                                                               \
		.name = "", .type = TR_TYPE_INCLUDE, .members = (table) \
	}

/* The same for a table that is made at run time. */
#define TR_PARAMS_INCLUDE_FROM(function)                                       \
	{                                                                      \
		.name = "", .type = TR_TYPE_INCLUDE, .get_members = (function) \
	}

#define TR_PARAM_CHOICES(...)                                    \
	.type = TR_TYPE_CHOICE, .choices = (const char *const[]) \
	{                                                        \
		__VA_ARGS__, NULL                                \
	}

/* The entries with includes expanded, as const struct tr_param pointers. */
GPtrArray *tr_params_flatten(const struct tr_param *table);

/*
 * A copy of given (NULL is empty) in the table's own spelling: keys and choices in any case and
 * with dashes are accepted, numbers and booleans may be strings, lists become arrays, and null is
 * the same as absent. An unknown key is an error, with near names and, for a file, the line.
 * Checking the result again gives the same.
 */
json_object *tr_params_check(const struct tr_param *table, json_object *given,
			     GError **error) TR_MUST_CHECK;

/* For checked values; the tr_json_get functions read the other types. */
int64_t tr_params_get_ns(json_object *params, const char *key, int64_t fallback);
uint64_t tr_params_get_bytes(json_object *params, const char *key, uint64_t fallback);

/* The JSON Schema of the table, without the entries that have any of skip_flags. */
json_object *tr_params_schema_new(const struct tr_param *table, unsigned int skip_flags);
