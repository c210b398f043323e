/*
 * A TraceConfig as a tree of fields. Only the few that tracerec checks or changes are known by
 * name and number; all others pass through, in the form that the config came in.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define TR_PFC_MAX_BYTES ((size_t)1 << 20)
#define TR_PFC_MAX_DEPTH 32

enum tr_pfc_kind {
	TR_PFC_MESSAGE,
	TR_PFC_STRING,
	TR_PFC_WORD,   /* a number, a boolean or an enum's value */
	TR_PFC_OPAQUE, /* an unknown field of a binary config, with its tag */
};

typedef struct tr_pfc_node tr_pfc_node;

struct tr_pfc_node {
	enum tr_pfc_kind kind;
	char *name; /* "" for the root and for an opaque field */
	GString *value;
	GPtrArray *children;
	tr_pfc_node *parent;
	unsigned int line; /* 0 if it is not from a text */
	bool binary;	   /* of the root: it came in binary, and must go out so */
};

/* Text, perhaps with a shell's here-document around it, or binary. Errors start with `name`. */
tr_pfc_node *tr_pfc_parse(const char *name, const void *data, size_t size,
			  GError **error) TR_MUST_CHECK;
/* Strict text with a field on each line, or binary. `lines` (optional) gets each line's node. */
GString *tr_pfc_print(const tr_pfc_node *root, GPtrArray *lines);

/* A message; with a NULL parent, a root. */
tr_pfc_node *tr_pfc_add(tr_pfc_node *parent, const char *name);
tr_pfc_node *tr_pfc_add_value(tr_pfc_node *parent, const char *name, enum tr_pfc_kind kind,
			      const char *value);
/* Replaces the field. */
void tr_pfc_set_number(tr_pfc_node *parent, const char *name, uint64_t value);
/* Also takes it from its parent. Accepts NULL. */
void tr_pfc_free(tr_pfc_node *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tr_pfc_node, tr_pfc_free)

/* The fields at a path such as "data_sources.config", lent. */
GPtrArray *tr_pfc_select(const tr_pfc_node *node, const char *path);
/* The first of them, or NULL. */
tr_pfc_node *tr_pfc_find(const tr_pfc_node *node, const char *path);
/* 0 if there is none; true is 1. */
uint64_t tr_pfc_get_number(const tr_pfc_node *node, const char *path);
/* The known names of fields in that message, lent. */
GPtrArray *tr_pfc_known_names(const tr_pfc_node *message);

/* For tr_pfc_parse() and tr_pfc_print(). */
tr_pfc_node *tr_pfc_parse_text(const char *name, const char *text, GError **error) TR_MUST_CHECK;
void tr_pfc_print_text(const tr_pfc_node *root, GString *out, GPtrArray *lines);
