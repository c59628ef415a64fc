# SPDX-License-Identifier: Apache-2.0
lib_libcommand_la_SOURCES += \
	lib/config/config.c lib/config/config.h \
	lib/config/document.c lib/config/document.h

unit_tests += tests/unit/test_config
test_tools += tests/tools/print_config
