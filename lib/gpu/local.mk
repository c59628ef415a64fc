# SPDX-License-Identifier: Apache-2.0
lib_libcore_la_SOURCES += \
	lib/gpu/gpu.h lib/gpu/needs.c lib/gpu/rules.c \
	lib/gpu/history.c lib/gpu/history.h \
	lib/gpu/probe.c lib/gpu/probe.h \
	lib/gpu/record.c lib/gpu/record.h \
	lib/gpu/report.c lib/gpu/report.h \
	lib/gpu/select.c lib/gpu/select.h \
	lib/gpu/state.c lib/gpu/state.h \
	lib/gpu/survey.c lib/gpu/survey.h \
	lib/gpu/symptom.c lib/gpu/symptom.h \
	lib/gpu/verdict.c lib/gpu/verdict.h
lib_libcore_la_SOURCES += \
	lib/job/allocation.c lib/job/allocation.h \
	lib/job/scheduler.c lib/job/scheduler.h

plugin_spank_trainrig_la_SOURCES += \
	plugin/abort.c plugin/abort.h \
	plugin/gpu.c plugin/gpu.h \
	plugin/prolog.c plugin/prolog.h

cli_trainrig_SOURCES += cli/gpu.c cli/gpu.h cli/gpu_format.c cli/gpu_probe.c

pkglibexec_PROGRAMS += cli/prolog
cli_prolog_LDADD = lib/libcommand.la lib/libcore.la

unit_tests += tests/unit/test_gpu tests/unit/test_gpu_select
