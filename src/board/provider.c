/* What a board's name or address tells, before anything is contacted. */
#include "board/provider.h"

#include "base/registry.h"
#include "link/ssh/address.h"

const struct tr_provider *tr_provider_find(const char *board_name)
{
	for (const struct tr_provider *const *provider = tr_providers; *provider; provider++) {
		if ((*provider)->matches(board_name))
			return *provider;
	}
	return NULL;
}

bool tr_board_check_address(const char *address, GError **error)
{
	const struct tr_provider *provider = tr_provider_find(address);
	g_auto(tr_address) parsed = { 0 };

	if (provider)
		return !provider->check || provider->check(address, error);
	return tr_address_parse(address, &parsed, error);
}

bool tr_board_is_pooled(const char *address)
{
	const struct tr_provider *provider = tr_provider_find(address);

	return provider && provider->pooled;
}

GPtrArray *tr_boards_built_in(void)
{
	GPtrArray *boards = g_ptr_array_new();

	for (const struct tr_provider *const *provider = tr_providers; *provider; provider++) {
		for (const struct tr_built_in *board = (*provider)->boards; board && board->name;
		     board++)
			g_ptr_array_add(boards, (void *)board);
	}
	return boards;
}
