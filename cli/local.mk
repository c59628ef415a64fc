# SPDX-License-Identifier: Apache-2.0
bin_PROGRAMS += cli/trainrig
cli_trainrig_SOURCES += cli/main.c cli/cli.c cli/cli.h \
	cli/check.c cli/explain.c cli/plan.c cli/read_config.c \
	cli/directives.c cli/directives.h cli/request.c cli/request.h
cli_trainrig_LDADD = lib/libcommand.la lib/libcore.la
