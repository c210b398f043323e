tracerec-recipe(5)

# NAME

tracerec-recipe - a named request for tracerec record

# DESCRIPTION

A recipe is a JSON object. Its keys are the options of *tracerec-record*(1) that
say what and how to record, with underscores for dashes, and:

*schema*
	"tracerec.recipe/1". It may be left out.

*description*
	One line, for *tracerec recipes*.

*program*
	The program and its arguments, as an array.

*conditions*
	Filters in parts: objects with *event*, *field*, *op* and *value*.

The board, the output, *pid* and the timeouts belong to one run, and cannot be
in a recipe. A path is relative to the recipe. An option on the command line
replaces the recipe's value for that key; *--events* also drops its
*optional_events*.

The file _NAME.json_ in _$XDG_CONFIG_HOME/tracerec/recipes_ is the recipe _NAME_,
and wins over a shipped one.

# SYNTAX

As with every file that *tracerec* reads, a byte order mark, UTF-16, CRLF,
comments, trailing commas and other letter case in keys are accepted. A single
value may stand for a list. An unknown or repeated key is an error that names
its line. Durations are like "5s", "1.5 ms" or "1m30s"; sizes like "4M" or
"4096k", in powers of 1024.

The limits of size and nesting are in docs/limits.md in the source.

# EXAMPLE

```
{
	"description": "Where real-time threads block",
	"events": ["sched_switch", "sched_wakeup"],
	"filter": "sched_wakeup:prio < 100",
	"stacks": "sched_switch",
	"duration": "10s"
}
```

# SEE ALSO

*tracerec-recipes*(1)
