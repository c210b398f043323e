AC_PREREQ([2.69])
AC_INIT([tracerec], [0.2.0])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects dist-xz no-dist-gzip tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
m4_pattern_forbid([^PKG_CHECK], [install pkgconf, then run autoreconf again])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_SYS_LARGEFILE

PKG_CHECK_MODULES([DEPS], [glib-2.0 >= 2.74 json-c >= 0.16 libssh >= 0.10 libcrypto
	libtracefs >= 1.6 libtraceevent >= 1.7 babeltrace2 >= 2.0 sqlite3 >= 3.38 libzstd zlib
	libseccomp >= 2.5 libelf libdw libxxhash >= 0.8 libarchive >= 3.4
	libmicrohttpd >= 0.9.75])
PKG_CHECK_EXISTS([babeltrace2 >= 2.1],
	[AC_DEFINE([HAVE_CTF2], [1], [Define if libbabeltrace2 reads CTF 2.])])
# Other people's headers are not held to our warnings.
DEPS_CFLAGS=$(echo " $DEPS_CFLAGS" | sed 's/ -I/ -isystem /g')

AC_CHECK_PROG([ESBUILD], [esbuild], [esbuild], [false])
AS_IF([test "$ESBUILD" = false && test ! -e "$srcdir/generated/page.js"],
	[AC_MSG_ERROR([esbuild is needed to build from a checkout])])

AC_CHECK_PROG([SCDOC], [scdoc], [scdoc])
AM_CONDITIONAL([HAVE_SCDOC], [test -n "$SCDOC"])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_ARG_ENABLE([fuzzers],
	[AS_HELP_STRING([--enable-fuzzers], [build the libFuzzer targets (needs CC=clang)])])
AM_CONDITIONAL([FUZZERS], [test "$enable_fuzzers" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
