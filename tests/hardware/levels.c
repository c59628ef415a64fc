/* SPDX-License-Identifier: Apache-2.0 */
/*
 * levels STATE_DIR [CUDA NVML NCCL]: the check behind `trainrig gpu` at each level, with timings,
 * and with none of the parts that need Slurm's headers or iniparser. It is its own probe.
 * Exits with 0 if nothing was found, 1 if anything was, and 2 if a level could not finish.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "node/gpu_check.h"
#include "node/probe.h"
#include "subjects/gpu/signs.h"

static const struct trial {
	const char *title;
	enum gpu_level level;
	double target_s; /* on an H100; 0 for none */
} stages[] = {
	{ "passive", GPU_PASSIVE, 0.5 },
	{ "active", GPU_ACTIVE, 3 },
	{ "active, remembered", GPU_ACTIVE, 0.5 },
	{ "nccl", GPU_NCCL },
};

/* Unlike the command, this counts a warning: a TMA-only failure is what it is here to find. */
static int show(const struct gpu_report *report, const char *node)
{
	struct findings findings = { 0 };
	struct text table = { 0 };
	int status = gpu_report_is_complete(report) ? EXIT_ACCEPTED : EXIT_TROUBLE;

	gpu_format_table(report, node, &table);
	fputs(text_string(&table), stdout);
	gpu_judge_node(
		&(struct facts){ STAGE_INSPECT, .allocation.node = node, .gpus = { report } },
		false, &findings);
	for (size_t i = 0; i < findings.count; i++) {
		printf("%s [%s]\n", findings.items[i].message, findings.items[i].rule->id);
		if (findings.items[i].rule != &gpu_rules[GPU_RULE_UNCHECKED])
			status = EXIT_REFUSED;
	}
	findings_free(&findings);
	text_free(&table);
	return status;
}

static int run_stage(const struct trial *stage, struct gpu_check *check)
{
	const int64_t began = monotonic_us();
	struct gpu_report *report;
	double seconds;
	int status;

	check->level = stage->level;
	report = gpu_check_run(check);
	seconds = (double)(monotonic_us() - began) / 1e6;
	if (!report)
		return cli_fail("out of memory");
	gpu_check_remember(check, report);
	printf("\n== %s: %.3f s", stage->title, seconds);
	if (stage->target_s > 0)
		printf(" (the target of %.1f s on an H100 is %s)", stage->target_s,
		       seconds <= stage->target_s ? "met" : "missed");
	if (report->gpus[0].persistence == GPU_PERSISTENCE_OFF)
		printf("; with no persistence mode, every level should take about as long as the "
		       "first");
	putchar('\n');
	status = show(report, check->node);
	free(report);
	return status;
}

int main(int argc, char **argv)
{
	struct gpu_settings settings = { .timeout_ms = 15000,
					 .timeout_is_auto = true,
					 .nccl_timeout_ms = 120000,
					 .recheck_ms = 3600000,
					 .state_dir = argv[1],
					 .sysfs = "/sys",
					 .procfs = "/proc" };
	struct gpu_check check = { &settings, "/proc/self/exe", "localhost",
				   getenv("LD_LIBRARY_PATH") };
	int worst = EXIT_ACCEPTED;

	if (streq(argv[1], PROBE_COMMAND))
		return gpu_probe_main(argc - 1, argv + 1);
	if (argc != 2 && argc != 5)
		return cli_fail("usage: levels STATE_DIR [CUDA NVML NCCL]");
	if (argc == 5) {
		settings.cuda_library = argv[2];
		settings.nvml_library = argv[3];
		settings.nccl_library = argv[4];
	}
	if (!gpu_selection_of_process(environ, &check.selection))
		return cli_fail("the environment hides every GPU");
	for (size_t i = 0; i < COUNT_OF(stages); i++) {
		int status = run_stage(&stages[i], &check);

		if (worst != EXIT_REFUSED && status != EXIT_ACCEPTED)
			worst = status;
	}
	return worst;
}
