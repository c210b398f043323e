tracerec-board(1)

# NAME

tracerec-board - name, reach and inspect boards

# SYNOPSIS

*tracerec board list* [*--tags* _TAG_,...]++
*tracerec board add* _NAME_ _ADDRESS_ [*--tags* _TAG_,...] [*--description* _TEXT_] [*--replace*]++
*tracerec board remove* _NAME_++
*tracerec board forget* _BOARD_ [*--accept-host-key*]++
*tracerec board probe* _BOARD_++
*tracerec board selftest* _BOARD_ [*-o* _FILE_]++
*tracerec board events* _BOARD_ [_WORD_|_GLOB_] [*--limit* _N_]++
*tracerec board functions* _BOARD_ [_WORD_|_GLOB_] [*--limit* _N_]++
*tracerec board clean* _BOARD_ [*--dry-run*]++
*tracerec board shell* _BOARD_ [*--terminal*] [*--timeout* _TIME_] [*--* _COMMAND_...]++
*tracerec board up* _BOARD_ [*--with* _ADDON_,...] [*--kernel-args* _ARGS_]++
*tracerec board down* _BOARD_ [*--force*]++
*tracerec board ssh-config* _BOARD_

# DESCRIPTION

A _BOARD_ is a name from the inventory, [_user_@]_host_[:_port_], an alias from
*ssh_config*(5), *qemu-arm64*, *qemu-armhf*, *qemu-rt*, *adb:*_SERIAL_,
*labgrid:*_TAG_*=*_VALUE_ or *local*.

*board list*
	Shows the inventory and the emulated boards, without connecting.

*board add*, *board remove*
	Change the inventory; see *tracerec-inventory*(5). *add* stores any of
	the connection options with the address.

*board forget*
	Makes the host key of a reflashed board unknown. With *--accept-host-key*
	it also trusts the present one. The files in _~/.ssh_ are not changed.

*board probe*
	Shows the kernel, the account's access to tracefs, the clocks, and which
	recorders and kernel features the board has. For each that it lacks, it
	says what to add to the image. It changes nothing.

*board selftest*
	Makes a tiny recording with each recorder and feature, looks in the trace
	for what it planted, and checks that the board is clean again. Each check
	prints *works*, *not available* or *failed*; what the board lacks, or what
	someone else is using, is no failure. No recording is kept.

	It writes one file for a bug report, with the results, the probe and the
	log of *--verbose*, also after Ctrl-C. *--output* (*-o*) names it, in place
	of _tracerec-selftest-DATE-TIME.txt_. An existing file is refused.

*board events*, *board functions*
	List the events, as _system_:_name_, and the kernel functions that can be
	traced: the names that *tracerec record* takes. A _WORD_ keeps those that
	hold it, in any letter case; a _GLOB_ keeps those that it matches.
	*--limit* prints only the first _N_.

*board clean*
	Restores the tracing state of recordings that were killed, and discards
	the data that interrupted ones keep on the board and on this host. To keep
	that data, run *tracerec-recover*(1) first. Running recordings and other
	people's tracing are left alone. *--dry-run* (*-n*) only lists.

*board shell*
	Runs a command. Several words are a program and its arguments, and arrive
	unchanged; one word is shell text. Input, output and the exit status are
	the command's own. With no command, a terminal gets a login shell.
	*--terminal* (*-t*) gives a command a terminal too.

# EMULATED BOARDS

*qemu-arm64*, *qemu-armhf* and *qemu-rt*, whose kernel has PREEMPT_RT, are built
from Debian packages at their first use.
Any command boots one that is down, and stops it afterwards.

*board up*
	Boots the board and keeps it. *--with* adds *lttng*, *perfetto* or *adbd*
	to *qemu-arm64* now, and not at its first use. *--kernel-args* adds to the
	kernel's command line.

*board down*
	Stops the board, and all its files are lost. *--force* does so even while
	another tracerec uses it.

*board ssh-config*
	Prints an *ssh_config*(5) for a board that is up. Its name leads to
	dropbear, and *qemu-arm64-openssh* to OpenSSH.

# CONNECTION OPTIONS

Every command that connects takes these. They override the inventory.

*--user* _NAME_
	The account on the board.

*--key* _FILE_
	The private key, in place of those of ssh_config and the agent.

*--password-env* _NAME_
	The environment variable that holds the password.

*--jump* _HOST_,...
	Connect through these hosts, each with the same host key and login
	rules as the board. *none* turns off a ProxyJump.

*--ssh-config* _FILE_
	Use this file, or *none*, in place of _~/.ssh/config_.

*--accept-host-key*
	Trust and remember the key of a host that has none yet. A changed key is
	still refused.

*--ignore-host-key*
	Trust whatever answers at the board's address, with a warning. For boards
	that make a new key at each boot.

*--allow-ssh-rsa*
	Accept ssh-rsa, hmac-sha1 and diffie-hellman-group14-sha1 from the board,
	and let an RSA key of yours sign with SHA-1.

*--reserve-timeout* _TIME_
	How long to wait for a free place of *labgrid:*_TAG_*=*_VALUE_. 30 minutes by default.

*--connect-timeout* _TIME_
	The limit for each step of connecting; 30s by default.

*--sudo* auto|always|never
	Whether an account other than root traces through *sudo -n*.

*--scratch* _DIR_
	A folder on the board for temporary files.

# ENVIRONMENT

*TRACEREC_PASSWORD*, *TRACEREC_JUMP_PASSWORD*
	The passwords of the board and of its jump hosts. Without them, and only
	on a terminal, there is a prompt.

*TRACEREC_INVENTORY*
	The inventory, in place of _~/.config/tracerec/boards.json_.

*TRACEREC_DEBIAN_MIRROR*
	Where the emulated boards' packages come from, in place of apt's mirror.

*SSH_AUTH_SOCK*
	The agent.

# FILES

_~/.config/tracerec/known_hosts_
	The host keys that tracerec has accepted or forgotten. For other hosts it
	reads the files that *ssh*(1) does.

# EXIT STATUS

3 if the board is unreachable or untrusted, or refuses the login; 4 if the link
is lost, or a check of *board selftest* has failed; 1 if *board clean* could not
remove something. Otherwise *board shell* exits as its command did.

# SEE ALSO

*tracerec*(1), *tracerec-record*(1), *tracerec-recover*(1),
*tracerec-inventory*(5), *ssh_config*(5)
