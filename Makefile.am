# SPDX-License-Identifier: Apache-2.0
# One non-recursive build. Each directory's local.mk adds to the variables declared here.
ACLOCAL_AMFLAGS = -I m4
AM_DISTCHECK_CONFIGURE_FLAGS = --enable-werror

AM_CPPFLAGS = -include config.h -I$(srcdir)/lib -I$(srcdir) $(JSON_C_CFLAGS) $(YAML_CFLAGS) $(INIPARSER_CFLAGS) \
	$(SLURM_CFLAGS) $(CUDA_CFLAGS) $(CMOCKA_CFLAGS) $(REHEARSAL_CFLAGS) -DPKGLIBDIR='"$(pkglibdir)"' \
	-DBINDIR='"$(bindir)"' -DSYSCONFDIR='"$(sysconfdir)"' -DPKGDATADIR='"$(pkgdatadir)"' \
	-DPKGLIBEXECDIR='"$(pkglibexecdir)"' -DSPANKDIR='"$(spankdir)"' \
	-DSLURM_BINDIR='"$(slurmbindir)"' -DTOP_SRCDIR='"$(abs_top_srcdir)"' \
	-DTOP_BUILDDIR='"$(abs_top_builddir)"'
AM_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wvla -Wno-missing-field-initializers -fstack-protector-strong $(WERROR)
# With a section for each function, the plugin keeps none that only the command calls.
AM_CFLAGS += -ffunction-sections -fdata-sections
AM_LDFLAGS = -Wl,-z,relro -Wl,--as-needed -Wl,--gc-sections

# libcore is what Slurm's processes may load: it needs libc and iniparser alone.
# libcommand is for the trainrig command: GPU libraries, JSON, and users' files.
noinst_LTLIBRARIES = lib/libcore.la lib/libcommand.la
lib_libcore_la_SOURCES =
lib_libcore_la_LIBADD = $(INIPARSER_LIBS)
lib_libcommand_la_SOURCES =
lib_libcommand_la_LIBADD = $(JSON_C_LIBS) $(YAML_LIBS) -ldl

bin_PROGRAMS =
pkglibexec_PROGRAMS =
check_LTLIBRARIES =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = CONTRIBUTING.md LICENSE NEWS.md

# A test program is built from the .c file of its own name, and links both libraries.
unit_tests =
test_tools =
LDADD = lib/libcommand.la lib/libcore.la $(CMOCKA_LIBS)
if HAVE_CMOCKA
check_PROGRAMS = $(unit_tests) $(test_tools)
TESTS = $(unit_tests) tests/judge_jobs
AM_TESTS_ENVIRONMENT = TRAINRIG=cli/trainrig; export TRAINRIG;
else
check-local:
	@echo "make check needs cmocka: install it and run configure again" >&2; exit 1
endif

include lib/local.mk
include cli/local.mk
include plugin/local.mk
include lib/rehearsal/local.mk
include contrib/local.mk
include docs/local.mk
include tests/local.mk
include tests/fakes/local.mk
