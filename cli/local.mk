# SPDX-License-Identifier: Apache-2.0
bin_PROGRAMS += cli/trainrig
cli_trainrig_SOURCES = \
	cli/check.c cli/cli.c cli/doctor.c cli/explain.c cli/explanations.c cli/gpu.c cli/gpu_format.c \
	cli/gpu_metrics.c \
	cli/gpu_probe.c cli/job_args.c cli/lint_command.c cli/main.c cli/plan.c cli/read.c \
	cli/report.c cli/failures.c cli/trace.c cli/profile.c cli/running_job.c cli/status.c
cli_trainrig_LDADD = lib/libcommand.la lib/libcore.la

pkglibexec_PROGRAMS += cli/prolog
cli_prolog_LDADD = lib/libcommand.la lib/libcore.la
