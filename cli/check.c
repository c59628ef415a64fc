/* SPDX-License-Identifier: Apache-2.0 */
/* trainrig check: the verdict that a submission would get, with no Slurm. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/job_args.h"

#include "report/print.h"
#include "report/understood.h"
#include "subjects/hook/hook.h"
#include "subjects/launch/launch.h"
#include "subjects/layout/layout.h"
#include "submit/gather.h"

struct check {
	struct facts typed;
	struct policy site;
	const char *policy;
	bool json, strict;
	char **scripts;
	const char **words; /* a place for a script, then its arguments */
	size_t script_count;
	char *workdir;
};

static void print_help(void)
{
	puts("Usage: trainrig check [RESOURCES] [--train-...] [OPTION]... [SCRIPT]... [-- "
	     "ARGUMENT...]\n"
	     "Judges a job as sbatch --train-check would, with no Slurm. Each SCRIPT is a job of "
	     "its\n"
	     "own, with its #SBATCH lines and its commands, and gets the ARGUMENTs. Nothing is "
	     "run.\n\n"
	     "      --gpu-memory=SIZE         the largest GPU, in place of the policy's "
	     "gpu_memory\n"
	     "      --policy=FILE             the site's policy (default: the plugin's)\n"
	     "      --strict                  exit with 1 on a warning too\n"
	     "      --json                    print one JSON object for each job");
	job_args_print_help();
}

/* Leaves out trainrig's own bookkeeping, and the sizes of a layout that nobody declared. */
static bool is_of_interest(const struct verdict *verdict, const char *name)
{
	FOR_EACH_FIGURE(figure, LAYOUT_FIGURES)
		if (streq(name, figure_table[figure].variable))
			return verdict->has_layout;
	if (streq(name, GPUS_PER_NODE_VARIABLE))
		return verdict->has_layout;
	return !after_prefix(name, "TRAINRIG_ALLOC_") && !streq(name, HOOK_ENV_ADDED);
}

static void describe_layout(const uint64_t *figures, struct text *out)
{
	struct text summary = { 0 };

	if (figures[FIGURE_WORLD])
		text_printf(&summary, "%" PRIu64 " rank%s", figures[FIGURE_WORLD],
			    plural(figures[FIGURE_WORLD]));
	print_batch(figures[FIGURE_DP], figures[FIGURE_GRAD_ACCUM], &summary);
	if (summary.length)
		text_printf(out, ": %s", text_string(&summary));
	text_free(&summary);
}

static void describe_accepted(const struct verdict *verdict, struct text *out)
{
	text_add(out, verdict->mode == MODE_OFF ? "trainrig: not checked: the site's mode is off"
						: "trainrig: accepted");
	if (findings_worst(&verdict->findings) == LEVEL_WARN)
		text_add(out, " with warnings");
	if (verdict->has_layout)
		describe_layout(verdict->figures, out);
	text_add(out, "\n");
	if (verdict->deferred.length)
		text_printf(out, "trainrig: left to the node: %s\n",
			    text_string(&verdict->deferred));
	for (size_t i = 0; i < verdict->env.count; i++) {
		if (!verdict->env.items[i].value ||
		    !is_of_interest(verdict, verdict->env.items[i].name))
			continue;
		text_printf(out, "  %s=", verdict->env.items[i].name);
		text_add_printable(out, verdict->env.items[i].value);
		text_add(out, "\n");
	}
	text_add(out, text_string(&verdict->details));
}

/* check reads a script unless it is told not to. sbatch does so only if it is asked. */
static bool reads_script(const struct check *check, const struct facts *job)
{
	struct settings settings;

	evaluate_context(job, &check->site, &settings);
	return settings.read_scripts || !script_check_is_declined(job);
}

static void show(const struct check *check, const char *script, const struct facts *job,
		 const struct verdict *verdict)
{
	const struct script_facts *reading = &job->script;
	struct text out = { 0 };

	if (check->json) {
		struct json json = { &out };

		json_open(&json, NULL, '{');
		print_json(verdict, &json);
		print_json_understood(reading, &json);
		if (script)
			json_string(&json, "script", script);
		json_close(&json, '}');
		text_add(&out, "\n");
	} else {
		if (check->script_count > 1) {
			text_add(&out, "== ");
			text_add_printable(&out, script);
			text_add(&out, "\n");
		}
		print_verdict(verdict, &out);
		if (!verdict_refuses(verdict))
			describe_accepted(verdict, &out);
		if (script && reads_script(check, job))
			print_understood(reading, &out);
		else if (script)
			text_add(&out,
				 "trainrig: the script was not read, since --train-check is off\n");
	}
	fputs(text_string(&out), stdout);
	text_free(&out);
}

static void gather(const struct check *check, const char *script, struct facts *components,
		   size_t count)
{
	job_args_gather(&check->site, check->workdir, components, count);
	check->words[0] = script;
	if (!reads_script(check, components))
		return;
	gather_script("/proc/self/exe", &check->site,
		      &(struct script_source){ &components->request, check->words }, components);
}

static int check_job(const struct check *check, const char *script)
{
	struct facts *components = calloc(REQUEST_COMPONENTS_MAX, sizeof(*components));
	size_t count = components ? job_args_assemble(&check->typed, script, components) : 0;
	int status = components ? EXIT_TROUBLE : cli_fail("out of memory");
	struct verdict verdict;

	if (count) {
		gather(check, script, components, count);
		evaluate_components(components, count, &check->site, &verdict);
		show(check, script, components, &verdict);
		status = findings_worst(&verdict.findings) >=
					 (check->strict ? LEVEL_WARN : LEVEL_REFUSE)
				 ? EXIT_REFUSED
				 : EXIT_ACCEPTED;
		verdict_free(&verdict);
	}
	while (count)
		facts_free(&components[--count]);
	free(components);
	return status;
}

static int run(struct check *check, int argc, char **argv)
{
	static const struct option extras[] = { { "policy", required_argument, NULL, 'P' },
						{ "gpu-memory", required_argument, NULL, 'g' },
						{ "strict", no_argument, NULL, 'T' },
						{ "json", no_argument, NULL, 'j' },
						{ "help", no_argument, NULL, 'h' },
						{ 0 } };
	struct job_args parser;
	int code, status = EXIT_ACCEPTED;

	job_args_init(&parser, extras);
	while ((code = job_args_next(&parser, argc, argv, &check->typed)) != -1) {
		if (code == '?')
			return EXIT_TROUBLE;
		if (code == 'h') {
			print_help();
			return EXIT_ACCEPTED;
		}
		if (code == 1)
			check->scripts[check->script_count++] = optarg;
		else if (code == 'P')
			check->policy = optarg;
		else if (code == 'T')
			check->strict = true;
		else if (code == 'j')
			check->json = true;
		else if (code == 'g' && job_args_gpu_memory(optarg, &check->typed) < 0)
			return EXIT_TROUBLE;
	}
	if (!check->script_count && optind < argc)
		check->scripts[check->script_count++] = argv[optind++];
	check->words = (const char **)argv + optind - 1;
	if (cli_open_policy(check->policy, POLICY_AS_GIVEN, &check->site))
		return EXIT_TROUBLE;
	for (size_t i = 0; i == 0 || i < check->script_count; i++) {
		int this = check_job(check, check->scripts[i]);

		status = this > status ? this : status;
	}
	return status;
}

int check_main(int argc, char **argv)
{
	struct check check = { .scripts = calloc((size_t)argc, sizeof(char *)),
			       .workdir = get_current_dir_name() };
	int status = check.scripts ? run(&check, argc, argv) : cli_fail("out of memory");

	facts_free(&check.typed);
	policy_close(&check.site);
	free(check.scripts);
	free(check.workdir);
	return status;
}
