tracerec-recover(1)

# NAME

tracerec-recover - finish recordings that were cut off

# SYNOPSIS

*tracerec recover* *--board* _BOARD_ [*--output* _DIR_]

# DESCRIPTION

After a timeout, a lost link, a full disk or a crash of the host, part of a
recording waits in a hidden folder on the host and the rest on the board. This
command fetches the rest, verifies it, and publishes the recording with the
status *recovered*, in the folder that it was meant for. With *-o* _DIR_ it
finishes only the newest, into that folder, which may be on another disk.
If something else has taken the folder meanwhile, the recording's id is added
to the name.

Of a recording with *--persistent*, it brings the last moments before a panic, a
watchdog or a reboot, with the symbols of that boot.

A recording that cannot be read is reported once, with exit status 4. Its data
moves to _FOLDER_*.unreadable-*_ID_, which is yours to examine or remove.

A board that is missing from a recording of several is added to that, unless
*--output* is given. Run it for each such board.

Run it as the user who recorded, and name the board in the same way. It exits
with 4 if nothing usable is left of a recording. With the board out of reach it
finishes those that had arrived whole, and keeps the others: it then exits with
3. To discard interrupted recordings instead, use *tracerec board clean*.

# SEE ALSO

*tracerec-record*(1), *tracerec-board*(1)
