/* The user's named boards: boards.json in the configuration folder, or $TRACEREC_INVENTORY. */
#pragma once

#include "board/board.h"

/* The keys of an entry: name, address, tags, description and those of tr_board_params. */
extern const struct tr_param tr_inventory_params[];

char *tr_inventory_path_new(void);

/* The checked entries as an array, with paths made absolute. Empty when there is no file. */
json_object *tr_inventory_read(GError **error) TR_MUST_CHECK;
/* Keeps each board's password_env from child processes, as reading the entries also does. */
void tr_inventory_withhold_passwords(void);
/* Lends the entry of that name, in any letter case, or NULL. */
json_object *tr_inventory_find(json_object *entries, const char *name);
/* Whether an entry has all of the tags, in any letter case. */
bool tr_inventory_has_tags(json_object *entry, const char *const *tags);
/* The names in the inventory, if it can be read, and then those of the built-in boards. */
GPtrArray *tr_board_names_new(void);

/* entry holds checked values of tr_inventory_params. Returns the entry as it was stored. */
json_object *tr_inventory_add(json_object *entry, bool replace, const struct tr_observer *observer,
			      const struct tr_wait *wait, GError **error) TR_MUST_CHECK;
/* Returns the entry that was removed. */
json_object *tr_inventory_remove(const char *name, const struct tr_observer *observer,
				 const struct tr_wait *wait, GError **error) TR_MUST_CHECK;

/*
 * Whether name is in the inventory or is an emulated board. Addresses, aliases, adb:SERIAL,
 * labgrid places and "local" are not, until the owner gives them a name in the inventory.
 */
bool tr_board_is_listed(const char *name);
/* Whether two names are one board's. Only the inventory's may differ in letter case. */
bool tr_board_is_same(const char *a, const char *b);
