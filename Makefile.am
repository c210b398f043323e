# Each folder of src has a local.mk, which includes those of its subfolders and adds to these:
#   libtracerec_a_SOURCES  the folder's own sources and headers
#   embedded               files compiled into the program (src/base/embedded.h)
#   schemas, recipes       embedded and installed
#   manuals                man pages, each made from NAME.scd
#   check_PROGRAMS         unit tests: tests/unit/test-NAME is made from tests/unit/test-NAME.c
#   test_tools             the same for tests/tools/NAME, a program that tests run
#   fuzzers                the same for tests/fuzz/fuzz-NAME; see scripts/build-variant
# Everything under docs, scripts and tests is distributed without being listed.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src $(DEPS_CFLAGS) \
	-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wno-unused-parameter -Wshadow -Wvla \
	-Wmissing-prototypes -Wstrict-prototypes -Wformat-security $(WERROR)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr
LDADD = libtracerec.a $(DEPS_LIBS) -lm

bin_PROGRAMS = tracerec
noinst_LIBRARIES = libtracerec.a
libtracerec_a_SOURCES =
check_PROGRAMS =
embedded =
fuzzers =
manuals =
recipes =
schemas =
test_tools =
EXTRA_DIST = .clang-format .clang-tidy LICENSE NEWS README.md debian docs scripts tests $(embedded) $(manuals:=.scd)

include src/base/local.mk
include src/link/local.mk
include src/trace/local.mk
include src/analysis/local.mk
include src/index/local.mk
include src/query/local.mk
include src/store/local.mk
include src/board/local.mk
include src/record/local.mk
include src/export/local.mk
include src/lab/local.mk
include src/service/local.mk
include src/api/local.mk
include src/cli/local.mk
include src/rpc/local.mk
include src/web/local.mk

tables = generated/formats.c generated/providers.c generated/recorders.c generated/ops.c \
	generated/program_lists.c generated/modules.c generated/track_types.c
nodist_libtracerec_a_SOURCES = generated/embedded.c $(tables)
CLEANFILES = $(nodist_libtracerec_a_SOURCES)

generated/embedded.c: scripts/build/embed $(embedded) $(schemas) $(recipes) Makefile
	$(AM_V_GEN)$(MKDIR_P) generated && \
		$(srcdir)/scripts/build/embed $(srcdir) $(embedded) $(schemas) $(recipes) >$@.tmp && \
		mv $@.tmp $@

$(tables): scripts/build/list-definitions $(libtracerec_a_SOURCES) Makefile
	$(AM_V_GEN)$(MKDIR_P) generated && \
		(cd $(srcdir) && scripts/build/list-definitions $@ $(libtracerec_a_SOURCES)) >$@.tmp && \
		mv $@.tmp $@

schemadir = $(pkgdatadir)/schemas
dist_schema_DATA = $(schemas)
recipedir = $(pkgdatadir)/recipes
dist_recipe_DATA = $(recipes)

if HAVE_SCDOC
man_MANS = $(manuals)
CLEANFILES += $(manuals)

$(manuals): %: %.scd
	$(AM_V_GEN)$(MKDIR_P) man && $(SCDOC) <$< >$@.tmp && mv $@.tmp $@
endif

if FUZZERS
noinst_PROGRAMS = $(fuzzers)
$(fuzzers): AM_LDFLAGS += -fsanitize=fuzzer
endif

EXTRA_PROGRAMS = $(test_tools)
CLEANFILES += $(test_tools)
TESTS = $(check_PROGRAMS)
AM_TESTS_ENVIRONMENT = G_TEST_SRCDIR=$(abs_srcdir); export G_TEST_SRCDIR;

# "all" runs in a make of its own, so beside it two compilers would write each object at once.
unit-tests: all
	@$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS) $(test_tools)

# For clang-tidy, which must see what the compiler sees.
print-flags:
	@echo $(DEFS) -I$(abs_builddir) -I$(abs_srcdir)/src $(AM_CPPFLAGS) $(AM_CFLAGS)

# "tests" is copied from the build folder too, so what has been built there must go.
dist-hook:
	find $(distdir) \( -name __pycache__ -o -name .deps -o -name .dirstamp \) -prune \
		-exec rm -rf {} +
	cd $(distdir) && for name in $(check_PROGRAMS) $(fuzzers) $(test_tools); do \
		rm -f $$name $$name.o $$name.log $$name.trs; \
	done

.PHONY: unit-tests print-flags
