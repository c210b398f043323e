# shellcheck shell=bash
# A recipe for build.sh: Android's debug daemon. Once started, it listens on port 5555.

build() {
	use trixie arm64
	step 'unpacking adbd'
	new_root root
	install_missing root adbd
	done_downloading
	pack_addon root '[ -x /usr/sbin/adbd ] && ! LD_TRACE_LOADED_OBJECTS=1 adbd | grep "not found" >&2'
}
