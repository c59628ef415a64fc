# SPDX-License-Identifier: Apache-2.0
unit_tests += \
	tests/unit/test_alloc_merge tests/unit/test_alloc_settings tests/unit/test_base \
	tests/unit/test_child tests/unit/test_config tests/unit/test_doctor tests/unit/test_gpu \
	tests/unit/test_gpu_select tests/unit/test_layout tests/unit/test_policy \
	tests/unit/test_profile tests/unit/test_request tests/unit/test_script \
	tests/unit/test_shell tests/unit/test_shell_bash tests/unit/test_hook_copy \
	tests/unit/test_diagnose tests/unit/test_memory tests/unit/test_parameters \
	tests/unit/test_hook tests/unit/test_script_facts tests/unit/test_summary tests/unit/test_tma
unit_tests += tests/unit/test_gpu_xids tests/unit/test_net tests/unit/test_stall
tests_unit_test_hook_copy_SOURCES = tests/unit/test_hook_copy.c plugin/hook_copy.c
# Flags of its own give it a hook_copy.o of its own, beside the plugin's.
tests_unit_test_hook_copy_CFLAGS = $(AM_CFLAGS)

test_tools += tests/tools/print_config tests/tools/print_schedule \
	tests/bench/alloc_bench tests/bench/script_turns

test_module_ldflags = -module -avoid-version -shared -rpath /nowhere

# A test that uses the mock harness sets its LDADD and LDFLAGS to these.
mock_ldadd = tests/mock/libharness.la $(LDADD)
mock_ldflags = -export-dynamic
check_LTLIBRARIES += tests/mock/libharness.la tests/mock/client.la
tests_mock_libharness_la_SOURCES = tests/mock/harness.c tests/mock/harness.h \
	tests/mock/spank.c tests/mock/spank.h
tests_mock_client_la_LDFLAGS = $(test_module_ldflags)

unit_tests += tests/mock/test_plugin
tests_mock_test_plugin_LDADD = $(mock_ldadd)
tests_mock_test_plugin_LDFLAGS = $(mock_ldflags)

test_tools += tests/bench/engine_bench tests/bench/stall_bench
check_LTLIBRARIES += tests/fakes/container.la
tests_fakes_container_la_LDFLAGS = $(test_module_ldflags)

check_LTLIBRARIES += tests/bench/empty_plugin.la
tests_bench_empty_plugin_la_LDFLAGS = $(test_module_ldflags)
check_LTLIBRARIES += tests/bench/floor_plugin.la
tests_bench_floor_plugin_la_SOURCES = tests/bench/empty_plugin.c
tests_bench_floor_plugin_la_CPPFLAGS = $(AM_CPPFLAGS) -DFLOOR
tests_bench_floor_plugin_la_LDFLAGS = $(test_module_ldflags)
tests_bench_floor_plugin_la_LIBADD = $(INIPARSER_LIBS)

# These directories go into the tarball whole, less what a build in the source tree leaves there.
dist-hook:
	cd $(srcdir) && find cli contrib docs etc lib plugin tests .ci .clang-format .clang-tidy .shellcheckrc ruff.toml \
		\( -name .deps -o -name .libs -o -name __pycache__ \) -prune -o -type f \
		! -name .dirstamp ! -name '*.o' ! -name '*.l[ao]' ! -name '*.trs' ! -name '*~' \
		! -path 'tests/*/test_*.log' ! -path cli/trainrig ! -path lib/rehearsal/stand-in \
		! -name '*.inc' -print | while read -r file; do \
		test -e "$$file.c" || test -e "$$file.in" || test -e "$(abs_builddir)/$(distdir)/$$file" || \
		cp -p --parents "$$file" "$(abs_builddir)/$(distdir)" || exit; done

# For tests/run, which counts the tests inside each program.
list-tests:
	@echo $(unit_tests)

# For clang-tidy, quoted for a shell.
list-cppflags:
	$(info $(AM_CPPFLAGS) $(LUA_CFLAGS))
	@:
.PHONY: list-tests list-cppflags
