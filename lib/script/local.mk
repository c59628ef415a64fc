# SPDX-License-Identifier: Apache-2.0
lib_libcore_la_SOURCES += lib/script/rules.c lib/script/rules.h

# The shell reader, which knows no program.
lib_libcommand_la_SOURCES += \
	lib/script/shell/arena.c lib/script/shell/arena.h \
	lib/script/shell/arithmetic.c lib/script/shell/builtins.c \
	lib/script/shell/condition.c lib/script/shell/expand.c \
	lib/script/shell/flow.c lib/script/shell/grammar.c lib/script/shell/lines.c \
	lib/script/shell/shell.c lib/script/shell/shell.h \
	lib/script/shell/simple.c lib/script/shell/state.h lib/script/shell/syntax.h \
	lib/script/shell/variables.c lib/script/shell/variables.h \
	lib/script/shell/words.c

unit_tests += tests/unit/test_shell tests/unit/test_shell_bash
