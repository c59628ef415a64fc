# SPDX-License-Identifier: Apache-2.0
lib_libcore_la_SOURCES += \
	lib/alloc/advice.c \
	lib/alloc/alloc.c lib/alloc/alloc.h \
	lib/alloc/keys.c lib/alloc/keys.h \
	lib/alloc/merge.c lib/alloc/merge.h \
	lib/alloc/numbers.c \
	lib/alloc/rules.c lib/alloc/rules.h \
	lib/alloc/settings.c lib/alloc/settings.h \
	lib/alloc/values.c lib/alloc/values.h \
	lib/alloc/variables.c lib/alloc/variables.h

unit_tests += tests/unit/test_alloc_settings tests/unit/test_alloc_merge
test_tools += tests/bench/alloc_bench
