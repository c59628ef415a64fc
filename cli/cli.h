/* SPDX-License-Identifier: Apache-2.0 */
/* What the subcommands of trainrig share: exit statuses, errors and the policy. */
#pragma once

#include "model/findings.h"
#include "model/gpu_report.h"
#include "policy/policy.h"

enum {
	EXIT_ACCEPTED = 0, /* or healthy */
	EXIT_REFUSED = 1,  /* or faulty */
	EXIT_TROUBLE = 2,  /* could not run */
};

/* Prints "trainrig: ..." as one printable line on stderr. Returns EXIT_TROUBLE. */
int cli_fail(const char *format, ...) PRINTF_LIKE(1, 2);

/*
 * Reports the option that getopt_long() just rejected with RESULT, '?' or ':' (so start its option
 * string with ':'), and points to the subcommand's --help. Returns EXIT_TROUBLE.
 */
int cli_bad_option(int result, char **argv);

/* Prints TEXT and a newline, in lines that start at INDENT. The cursor is at COLUMN now. */
void cli_print_wrapped(const char *text, int indent, int column);

/*
 * Opens the policy at PATH, or for NULL the one that this machine's plugin uses. Returns 0, or
 * EXIT_TROUBLE after saying why not. Either way the policy must be closed.
 */
int cli_open_policy(const char *path, enum policy_trust trust, struct policy *policy);

/* Each subcommand gets its own name as argv[0], and returns the exit status. */
int check_main(int argc, char **argv);
int rehearse_main(int argc, char **argv);
int explain_main(int argc, char **argv);
int plan_main(int argc, char **argv);
int gpu_main(int argc, char **argv);
int lint_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int report_main(int argc, char **argv);
int trace_main(int argc, char **argv);
int status_main(int argc, char **argv);
int profile_main(int argc, char **argv);
int gpu_probe_main(int argc, char **argv);
int sum_failures_main(int argc, char **argv);
int leave_failures_main(int argc, char **argv);
int read_config_main(int argc, char **argv);
int read_script_main(int argc, char **argv);

/* Becomes `trainrig trace PATH`, in the FORMAT "text" or "json". It returns only on failure. */
int trace_print(const char *format, const char *path);

/* VERDICT is healthy, warn, faulty or unchecked. */
void gpu_format_table(const struct gpu_report *report, const char *node, struct text *out);
void gpu_format_json(const struct gpu_report *report, const char *node, const char *verdict,
		     const struct findings *findings, struct text *out);
void gpu_format_metrics(const struct gpu_report *report, const char *node, const char *verdict,
			const struct findings *findings, struct text *out);
