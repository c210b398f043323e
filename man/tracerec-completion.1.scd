tracerec-completion(1)

# NAME

tracerec-completion - complete tracerec's command lines in bash and zsh

# SYNOPSIS

*tracerec completion* bash|zsh

# DESCRIPTION

Prints the shell's completion script. *make install* puts both scripts where
the shells look for them. To use one without installing it:

```
source <(tracerec completion bash)
```

In zsh, run *compinit* first.

The scripts complete commands, options, choices, board names, recipes and
events. They never connect to a board. The events offered are those that the
board on the command line had when tracerec last reached it; until then, those
of the built-in recipes. For *tracerec events* they come from the trace.

# FILES

_$XDG_CACHE_HOME/tracerec/events/_
	The event names of each board. It is safe to delete.

# SEE ALSO

*tracerec*(1)
