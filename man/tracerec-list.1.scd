tracerec-list(1)

# NAME

tracerec-list - list recordings

# SYNOPSIS

*tracerec list* [*--newest* _N_] [_DIR_]

# DESCRIPTION

Lists the recordings in _DIR_ (by default _./recordings_) and up to six levels
below it, oldest first, with board, recorders, status, size and loss. It reads
only manifests; *tracerec-verify*(1) checks the data. Hidden folders and
symbolic links are passed over. *--newest* keeps only the last _N_.

# SEE ALSO

*tracerec-recording*(5)
