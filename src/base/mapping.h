/* SPDX-License-Identifier: MIT */
/*
 * A mapping ties the members of a struct to the keys of a stored JSON object. One table reads the
 * object, checks its types, writes it again and frees the struct:
 *
 *	struct lease {
 *		json_object *source;
 *		char *user;
 *		int64_t port;
 *	};
 *	static const struct tr_mapping lease_mapping = TR_MAPPING(struct lease,
 *		{ TR_MEMBER(struct lease, user), .required = true },
 *		{ TR_MEMBER(struct lease, port) });
 *
 * The struct begins with `source`: the object that it was read from, or NULL. From there, keys that
 * the table does not know are written back, and all keys keep their order. A key that is missing or
 * null reads as zero, and a member that is zero is not written unless its key was there.
 */
#pragma once

#include "base/error.h"
#include "base/json-type.h"

#include <stddef.h>
#include <stdint.h>

/* For members whose zero is a value too. */
struct tr_optional_int {
	bool known;
	int64_t value;
};

struct tr_optional_bool {
	bool known, value;
};

#define TR_KNOWN_INT(number) ((struct tr_optional_int){ true, (number) })
#define TR_KNOWN_BOOL(truth) ((struct tr_optional_bool){ true, (truth) })

/* Where a value stands in a document, for an error. */
struct tr_json_path {
	const struct tr_json_path *parent;
	json_object *object; /* that has the key */
	const char *key;     /* NULL for an item of a list */
	size_t index;
};

struct tr_member;

/* Converts one C type. `slot` points to the member. */
struct tr_codec {
	/* value is not null. After a failure, clear() is still called. */
	bool (*read)(void *slot, const struct tr_member *member, json_object *value,
		     const struct tr_json_path *path, GError **error);
	/* NULL leaves the key out. stored is the key's value in the source, or NULL. */
	json_object *(*write)(const void *slot, const struct tr_member *member,
			      json_object *stored);
	void (*clear)(void *slot, const struct tr_member *member); /* optional */
};

struct tr_member {
	const char *key;
	size_t offset;
	const struct tr_codec *codec;
	const struct tr_mapping *mapping; /* of a nested struct, or of a list's items */
	bool required;			  /* reading fails without it */
	bool always;			  /* a 0, false or null is written too */
};

struct tr_mapping {
	size_t size;
	const struct tr_member *members; /* a NULL key ends them */
};

extern const struct tr_codec tr_codec_string, tr_codec_int, tr_codec_bool, tr_codec_optional_int,
	tr_codec_optional_bool, tr_codec_strings, tr_codec_ints, tr_codec_object, tr_codec_struct,
	tr_codec_structs;

/* clang-format off */
#define TR_MAPPING(type, ...) \
	{ sizeof(type), (const struct tr_member[]){ __VA_ARGS__, { 0 } } }

#define TR_MEMBER_WITH(type, name, its_codec) \
	.key = #name, .offset = offsetof(type, name), .codec = (its_codec)

/*
 * The member's C type chooses the codec. A GPtrArray holds strings and frees them, a GArray holds
 * int64_t, and a json_object is an object that is kept unread.
 */
#define TR_MEMBER(type, name) \
	TR_MEMBER_WITH(type, name, _Generic(((type *)0)->name, \
		char *: &tr_codec_string, \
		int64_t: &tr_codec_int, \
		bool: &tr_codec_bool, \
		struct tr_optional_int: &tr_codec_optional_int, \
		struct tr_optional_bool: &tr_codec_optional_bool, \
		GPtrArray *: &tr_codec_strings, \
		GArray *: &tr_codec_ints, \
		json_object *: &tr_codec_object))

/* A pointer to a struct, and a GPtrArray of such pointers that has no free function. */
#define TR_MEMBER_STRUCT(type, name, its_mapping) \
	TR_MEMBER_WITH(type, name, &tr_codec_struct), .mapping = (its_mapping)
#define TR_MEMBER_STRUCTS(type, name, its_mapping) \
	TR_MEMBER_WITH(type, name, &tr_codec_structs), .mapping = (its_mapping)
/* clang-format on */

/*
 * A new struct that holds a reference to object. An error is TR_ERROR_DAMAGED, and names the file,
 * the line and the key. path is NULL for a whole document.
 */
void *tr_mapping_read(const struct tr_mapping *mapping, json_object *object,
		      const struct tr_json_path *path, GError **error) TR_MUST_CHECK;
/* Shares nothing with data, so threads may write one struct at once. NULL gives NULL. */
json_object *tr_mapping_write(const struct tr_mapping *mapping, const void *data);
void tr_mapping_free(const struct tr_mapping *mapping, void *data);

/* Fails with "FILE:LINE: KEY.KEY[INDEX] " and the complaint, such as "must be a list". */
bool tr_json_path_fail(const struct tr_json_path *path, const char *complaint, GError **error);
