tracerec-recipes(1)

# NAME

tracerec-recipes - list the recipes for recording

# SYNOPSIS

*tracerec recipes* [*--schema*]

# DESCRIPTION

Lists the shipped recipes, and yours in _$XDG_CONFIG_HOME/tracerec/recipes_. One
of yours that does not load is listed with its error. *--json* includes each
recipe's content, as a starting point for your own. *--schema* prints the JSON
Schema of a recipe file, for an editor.

# SEE ALSO

*tracerec-recipe*(5), *tracerec-record*(1)
