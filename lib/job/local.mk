# SPDX-License-Identifier: Apache-2.0
lib_libcore_la_SOURCES += \
	lib/job/carried.c lib/job/carried.h \
	lib/job/config_files.c lib/job/config_files.h \
	lib/job/decision.c lib/job/decision.h \
	lib/job/evaluate.c lib/job/evaluate.h \
	lib/job/extent.c lib/job/extent.h \
	lib/job/fixes.c \
	lib/job/job.c lib/job/job.h \
	lib/job/options.c lib/job/options.h \
	lib/job/render.c lib/job/render.h \
	lib/job/rendezvous.c lib/job/rendezvous.h \
	lib/job/rules.c lib/job/rules.h \
	lib/job/ruling.c lib/job/ruling.h \
	lib/job/scope.c lib/job/scope.h \
	lib/job/settings.c lib/job/settings.h \
	lib/job/shape.c lib/job/shape.h \
	lib/job/site.c lib/job/site.h \
	lib/job/steps.c lib/job/steps.h \
	lib/job/world.c lib/job/world.h

unit_tests += tests/unit/test_shape tests/unit/test_policy
