/* What to record: flags over a recipe, checked as far as the host alone can. */
#pragma once

#include "base/params.h"
#include "base/wait.h"

/* The options that a recipe may set too. */
extern const struct tr_param tr_recipe_params[];
/* Those, and what belongs to one run: recipe, pid, timeout, fail_on_loss, ... */
extern const struct tr_param tr_request_params[];

struct tr_kernel_filter {
	char *event; /* a pattern, as in events */
	char *expression;
};

/* From "EVENT:EXPRESSION". */
bool tr_kernel_filter_parse(const char *text, struct tr_kernel_filter *filter,
			    GError **error) TR_MUST_CHECK;
void tr_kernel_filter_clear(void *data);

/* Lists are never NULL. An option that only one recorder knows is read with the getters below. */
typedef struct tr_request {
	json_object *json; /* the recipe with the flags over it, as the manifest shows it */
	const char *tool;  /* "auto" or a recorder's name */
	GStrv events;
	GStrv optional_events;
	GStrv stacks;
	GArray *filters;       /* struct tr_kernel_filter */
	GArray *cpus;	       /* unsigned int, ascending; empty for all */
	int pid;	       /* 0 for none */
	GStrv program;	       /* a word that is the path of a pushed file has become ./NAME */
	GStrv push;	       /* paths on the host */
	bool program_only;     /* trace the program and its children, not the whole board */
	bool follows;	       /* one process and its family: pid or program_only */
	int64_t duration_ns;   /* 0: until stopped, or until the program ends */
	uint64_t buffer_bytes; /* for each CPU; 0 leaves it to the recorder */
	bool overwrite;
	bool persistent;    /* into a buffer that survives a reset */
	int64_t timeout_ms; /* 0 for none */
	int link_timeout_ms;
	bool keeps_on_lost_link;
	bool fail_on_loss;
} tr_request;

/* params holds checked values of tr_request_params, among any others. */
tr_request *tr_request_new(json_object *params, GError **error) TR_MUST_CHECK;
/* From a request as a manifest keeps it. Keys that this version does not know are passed over. */
tr_request *tr_request_from_json(json_object *stored, GError **error) TR_MUST_CHECK;
/* The same request without the recipe's keys for which keep() is false. */
tr_request *tr_request_narrow(const tr_request *request,
			      bool (*keep)(const void *data, const char *key), const void *data);
/* A copy that shares nothing, with only the keys for which keep() is true, and no duration. */
tr_request *tr_request_new_endless(const tr_request *request, bool (*keep)(const char *key),
				   GError **error) TR_MUST_CHECK;
tr_request *tr_request_ref(tr_request *request);
void tr_request_unref(tr_request *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_request, tr_request_unref)

/* In all of these, a key that tr_request_params lacks, or has with another type, is a bug. */
bool tr_request_gives(const tr_request *request, const char *key);
/* Whether it gives key a value other than false or an empty list. */
bool tr_request_has(const tr_request *request, const char *key);
/* NULL, or an empty list, if it is not given. */
const char *tr_request_get_string(const tr_request *request, const char *key);
GStrv tr_request_get_strv_new(const tr_request *request, const char *key);
int64_t tr_request_get_int(const tr_request *request, const char *key, int64_t by_default);
int64_t tr_request_get_ns(const tr_request *request, const char *key, int64_t by_default);
uint64_t tr_request_get_bytes(const tr_request *request, const char *key, uint64_t by_default);

/* The wait, ended by the request's timeout too. */
struct tr_wait tr_request_limit(const tr_request *request, const struct tr_wait *wait);
