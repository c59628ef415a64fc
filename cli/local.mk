# SPDX-License-Identifier: Apache-2.0
bin_PROGRAMS += cli/trainrig
cli_trainrig_SOURCES += cli/cli.c cli/cli.h cli/main.c
cli_trainrig_LDADD = lib/libcommand.la lib/libcore.la
