# SPDX-License-Identifier: Apache-2.0
lib_libcommand_la_SOURCES += \
	lib/admin/diagnose.c lib/admin/doctor.h lib/admin/survey.c \
	lib/admin/plugin_file.c lib/admin/plugin_file.h \
	lib/admin/slurm_conf.c lib/admin/slurm_conf.h \
	lib/admin/summary.c lib/admin/summary.h lib/admin/summary_formats.c \
	lib/admin/tally.c lib/admin/tally.h

cli_trainrig_SOURCES += cli/admin.h cli/doctor.c cli/report.c

unit_tests += tests/unit/test_doctor tests/unit/test_summary
