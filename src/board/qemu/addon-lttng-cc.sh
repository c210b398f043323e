#!/bin/bash
# The compiler for lttng-modules, tuned to be quick: addon-lttng-cc.sh FOLDER GCC ARGUMENT...
#
# Most of the time goes to reading the same kernel headers for each small file, so FOLDER/common.h
# is precompiled when PRECOMPILE is set. That header holds the module's name, which only has to be
# right in the generated NAME.mod.c.
folder=$1 gcc=$2
shift 2
source=${!#}
quick=(-Og -g0 -w -ftrack-macro-expansion=0)

case " $* " in
*.mod.c' ' | *module-common.c' ') exec "$gcc" "$@" "${quick[@]}" ;;
*' -c '*.c' ') ;;
*) exec "$gcc" "$@" ;;
esac

flags=()
for argument; do
	case $argument in
	-DKBUILD_MODNAME=* | -DKBUILD_BASENAME=*) flags+=("${argument%%=*}=\"lttng\"") ;;
	-D__KBUILD_MODNAME=*) flags+=(-D__KBUILD_MODNAME=kmod_lttng) ;;
	-include | */include/linux/*.h) ;; # common.h has these
	*) flags+=("$argument") ;;
	esac
done

# The arguments end with -o OBJECT SOURCE.
[ -z "${PRECOMPILE-}" ] ||
	"$gcc" "${flags[@]:0:${#flags[@]}-3}" "${quick[@]}" -o "$folder/common.h.gch" "$folder/common.h"
echo "$source" >>"$folder/compiled"
exec "$gcc" -include "$folder/common.h" "${flags[@]}" "${quick[@]}"
