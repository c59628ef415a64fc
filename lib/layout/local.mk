# SPDX-License-Identifier: Apache-2.0
lib_libcore_la_SOURCES += \
	lib/layout/check.c lib/layout/figures.c lib/layout/rules.c lib/layout/layout.h \
	lib/layout/divisors.c lib/layout/divisors.h \
	lib/layout/fix.c lib/layout/fix.h \
	lib/layout/framework.c lib/layout/framework.h \
	lib/layout/worlds.c lib/layout/worlds.h
lib_libcommand_la_SOURCES += lib/layout/plan.c lib/layout/plan.h

unit_tests += tests/unit/test_layout
