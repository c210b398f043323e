/* The first argument of the "board" commands. */
#pragma once

#include "base/params.h"

#define TR_BOARD_ARGUMENT                                                                 \
	{                                                                                 \
		.name = "board",                                                          \
		.flags = TR_PARAM_REQUIRED | TR_PARAM_POSITIONAL | TR_PARAM_BOARD,        \
		.metavar = "BOARD", .help = "a board's name, address or ssh_config alias" \
	}
