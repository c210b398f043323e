tracerec-verify(1)

# NAME

tracerec-verify - check a recording against its hashes

# SYNOPSIS

*tracerec verify* _DIR_

# DESCRIPTION

Hashes each file that the manifest lists, and checks that _SHA256SUMS_ agrees.
It exits with 4 if a file is *missing*, *changed* or *unreadable*, or if a
*foreign* one has appeared inside _ctf/_. Other files that were *added* later,
such as reports, are listed and do no harm. _DIR_ may also be an archive of a
recording.

The hashes guard against accidents; they are not a signature.

# SEE ALSO

*tracerec-recording*(5), *sha256sum*(1)
