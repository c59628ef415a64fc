# SPDX-License-Identifier: Apache-2.0
lib_libcore_la_SOURCES += \
	lib/tma/check.c lib/tma/repair.c lib/tma/rules.h lib/tma/spec.c lib/tma/tma.h

unit_tests += tests/unit/test_tma
