tracerec-mcp(1)

# NAME

tracerec-mcp - serve an agent over the Model Context Protocol

# SYNOPSIS

*tracerec mcp* [*-C* _DIR_] [*--allow-board* _BOARD_] [*--allow-run*] [*--allow-read* _DIR_] [*--allow-write* _DIR_]

# DESCRIPTION

An MCP client starts this command and talks to it on standard input and output,
in protocol version 2026-07-28, or 2025-11-25 and earlier.

The agent can probe boards, record and read traces. Before each recording the
client shows you the board and the exact commands, and asks. The agent reaches
only the boards of the inventory and the emulated ones, and cannot choose
accounts, keys, jump hosts or which host keys to trust. It reads and writes only
under _./recordings_ and the folders that you allow. Symbolic links do not lead
out of them.

# OPTIONS

*-C*, *--directory* _DIR_
	Work in this folder. Recordings go to its _recordings/_.

*--allow-board* _BOARD_
	Record on this board even if the client cannot ask you. A client that can
	ask still does. May be repeated.

*--allow-run*
	Let a recording run a program on the board, or use a recorder's own
	config, whether the agent names it or a recipe does. The program has the
	rights that tracing has, usually root's.

*--allow-read* _DIR_
	Let the agent read traces and recipes under this folder. May be repeated.

*--allow-write* _DIR_
	Let the agent read, and put recordings, under this folder. May be repeated.

*--plan-lifetime* _TIME_
	How long your answer may take. The default is 5m.

*--client-timeout* _TIME_
	As in *tracerec-serve*(1), which also says how the server ends.

# SEE ALSO

*tracerec*(1), *tracerec-serve*(1), and docs/mcp.md in the source for the tools
and a client's settings
