# SPDX-License-Identifier: Apache-2.0
lib_libcore_la_SOURCES += lib/script/helper.h lib/script/rules.c lib/script/rules.h
cli_trainrig_SOURCES += cli/script.c cli/script.h
plugin_spank_trainrig_la_SOURCES += plugin/script.c plugin/script.h

lib_libcommand_la_SOURCES += \
	lib/script/command.c lib/script/frameworks.c \
	lib/script/judge.c lib/script/judge.h \
	lib/script/launch_check.c lib/script/launcher.c lib/script/launcher.h \
	lib/script/programs.c lib/script/programs.h \
	lib/script/reading.h lib/script/script.c lib/script/script.h \
	lib/script/step.c lib/script/step.h \
	lib/script/trainer.c lib/script/trainer.h \
	lib/script/words.c lib/script/words.h \
	lib/script/written.c lib/script/written.h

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

unit_tests += tests/unit/test_script tests/unit/test_shell tests/unit/test_shell_bash
test_tools += tests/bench/script_turns tests/tools/script_reach
tests_tools_script_reach_SOURCES = tests/tools/script_reach.c cli/cli.c cli/directives.c cli/request.c
