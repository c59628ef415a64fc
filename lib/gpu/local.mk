# SPDX-License-Identifier: Apache-2.0
lib_libcore_la_SOURCES += \
	lib/gpu/gpu.h lib/gpu/needs.c lib/gpu/rules.c \
	lib/gpu/record.c lib/gpu/record.h \
	lib/gpu/report.c lib/gpu/report.h \
	lib/gpu/state.c lib/gpu/state.h \
	lib/gpu/symptom.c lib/gpu/symptom.h
plugin_spank_trainrig_la_SOURCES += plugin/abort.h plugin/gpu.h plugin/prolog.h
