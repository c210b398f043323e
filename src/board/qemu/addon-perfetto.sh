# shellcheck shell=bash
# A recipe for build.sh: Perfetto, which only Debian unstable has. It runs on the board's libraries.

build() {
	use sid arm64
	step 'unpacking Perfetto'
	new_root root
	install_into root perfetto
	done_downloading
	pack_addon root 'perfetto --version'
}
