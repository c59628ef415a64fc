/* SPDX-License-Identifier: Apache-2.0 */
#include <errno.h>
#include <stdio.h>

#include "base/spelling.h"

#include "cli/cli.h"

#include "node/failures.h"
#include "node/probe.h"
#include "submit/gather.h"

static const struct subcommand {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary; /* NULL for the helpers that trainrig runs itself */
} commands[] = {
	{ "check", check_main, "read a job, and say what would be refused; needs no Slurm" },
	{ "rehearse", rehearse_main, "run a job's start in a sandbox, and say if it would fail" },
	{ "status", status_main, "show a running job's step, and where its ranks are" },
	{ "profile", profile_main, "record a few steps of a running job, and sum them up" },
	{ "trace", trace_main, "say why the steps of a PyTorch trace are slow" },
	{ "plan", plan_main, "list the layouts that pass for a model, a batch and some nodes" },
	{ "explain", explain_main, "say why a rule exists and how to get past it" },
	{ "lint", lint_main, "find hard-coded device APIs in source files" },
	{ "gpu", gpu_main, "check this node's GPUs" },
	{ "doctor", doctor_main, "check this machine's installation, and say how to fix it" },
	{ "report", report_main, "sum up the decision log" },
	{ PROBE_COMMAND, gpu_probe_main },
	{ FAILURES_COMMAND, sum_failures_main },
	{ FAILURES_LEAVE_COMMAND, leave_failures_main },
	{ CONFIG_COMMAND, read_config_main },
	{ SCRIPT_COMMAND, read_script_main },
	{ 0 },
};

static void print_usage(FILE *to)
{
	fputs("Usage: trainrig COMMAND [OPTION]...\n\n", to);
	for (const struct subcommand *command = commands; command->name; command++)
		if (command->summary)
			fprintf(to, "  %-9s %s\n", command->name, command->summary);
	fputs("\n'trainrig COMMAND --help' lists a command's options.\n"
	      "Exit status: 0 accepted or healthy, 1 refused or faulty, 2 could not run.\n",
	      to);
}

static int dispatch(int argc, char **argv)
{
	struct spelling guess = { span_of(argv[0]) };
	struct error error;

	if (streq(argv[0], "--help") || streq(argv[0], "-h") || streq(argv[0], "help")) {
		print_usage(stdout);
		return EXIT_ACCEPTED;
	}
	if (streq(argv[0], "--version") || streq(argv[0], "-V")) {
		puts("trainrig " PACKAGE_VERSION " (for Slurm " SLURM_RELEASE ")");
		return EXIT_ACCEPTED;
	}
	for (const struct subcommand *command = commands; command->name; command++) {
		if (streq(argv[0], command->name))
			return command->run(argc, argv);
		if (command->summary)
			spelling_offer(&guess, command->name);
	}
	spelling_reject(&guess, "command", &error);
	return cli_fail("%s", error.text);
}

int main(int argc, char **argv)
{
	int status;

	if (argc < 2) {
		print_usage(stderr);
		return EXIT_TROUBLE;
	}
	status = dispatch(argc - 1, argv + 1);
	if (fflush(stdout) != 0 || ferror(stdout))
		return cli_fail("cannot write the output: %s", strerror(errno));
	return status;
}
