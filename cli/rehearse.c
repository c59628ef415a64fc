/* SPDX-License-Identifier: Apache-2.0 */
/* trainrig rehearse: runs a job's start in a sandbox, and judges how that ended. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/job_args.h"

#include "report/print.h"
#include "report/rehearsal.h"
#include "report/understood.h"
#include "slurm/conf.h"
#include "subjects/rehearse/rehearse.h"
#include "submit/rehearse.h"

struct rehearse {
	struct facts typed;
	struct policy site;
	struct rehearsal_wish wish;
	const char *policy;
	bool json, strict;
	char *workdir;
};

static void print_help(void)
{
	puts("Usage: trainrig rehearse [RESOURCES] [--train-...] [OPTION]... SCRIPT [ARGUMENT]...\n"
	     "Runs the job's start here, as rank 0, up to its first use of a GPU, and says if it "
	     "would\n"
	     "fail. It runs in a sandbox with no network, and changes no file.\n\n"
	     "      --timeout=DURATION        in place of the policy's rehearse_timeout\n"
	     "      --verbose                 show the job's own output, on stderr\n"
	     "      --gpu-memory=SIZE         the largest GPU, in place of the policy's "
	     "gpu_memory\n"
	     "      --policy=FILE             the site's policy (default: the plugin's)\n"
	     "      --strict                  exit with 1 on a warning too\n"
	     "      --json                    print one JSON object");
	job_args_print_help();
}

static void show(const struct rehearse *rehearse, const struct facts *job,
		 const struct verdict *verdict)
{
	struct text out = { 0 };
	struct json json = { &out };

	if (rehearse->json) {
		json_open(&json, NULL, '{');
		print_json(verdict, &json);
		print_json_understood(&job->script, &json);
		if (rehearse->wish.words[0])
			json_string(&json, "script", rehearse->wish.words[0]);
		print_json_rehearsal(&job->rehearsal, &json);
		json_close(&json, '}');
		text_add(&out, "\n");
	} else {
		print_verdict(verdict, &out);
		print_rehearsal(&job->rehearsal, verdict, &out);
	}
	fputs(text_string(&out), stdout);
	text_free(&out);
}

static int judge(const struct rehearse *rehearse, struct facts *components, size_t count)
{
	const struct rehearsal *rehearsal = &components->rehearsal;
	struct verdict verdict;
	bool fails;

	job_args_gather(&rehearse->site, rehearse->workdir, components, count);
	gather_script("/proc/self/exe", &rehearse->site,
		      &(struct script_source){ &components->request, rehearse->wish.words },
		      components);
	gather_rehearsal("/proc/self/exe", &rehearse->site, &rehearse->wish, components);
	if (!rehearsal->last || rehearsal->last->kind == EVENT_TROUBLE)
		return cli_fail("nothing was rehearsed: %s",
				rehearsal->last ? rehearsal->last->text : "out of memory");
	evaluate_components(components, count, &rehearse->site, &verdict);
	show(rehearse, components, &verdict);
	fails = rehearsal_outcome(rehearsal).ending == ENDING_FAILED ||
		findings_worst(&verdict.findings) >= (rehearse->strict ? LEVEL_WARN : LEVEL_REFUSE);
	verdict_free(&verdict);
	return fails ? EXIT_REFUSED : EXIT_ACCEPTED;
}

static int rehearse_job(const struct rehearse *rehearse)
{
	struct facts *components = calloc(REQUEST_COMPONENTS_MAX, sizeof(*components));
	size_t count = components ? job_args_assemble(&rehearse->typed, rehearse->wish.words[0],
						      components)
				  : 0;
	int status = components ? EXIT_TROUBLE : cli_fail("out of memory");

	if (count)
		status = judge(rehearse, components, count);
	while (count)
		facts_free(&components[--count]);
	free(components);
	return status;
}

static int read_timeout(const char *value, uint64_t *out)
{
	struct error error;

	if (rehearse_parse_timeout(span_of(value), out, &error) == 0)
		return 0;
	return cli_fail("--timeout=%s: %s", QUOTE(value), error.text);
}

/* As in sbatch, all that follows the script is the script's. */
static int run(struct rehearse *rehearse, int argc, char **argv)
{
	static const struct option extras[] = { { "policy", required_argument, NULL, 'P' },
						{ "gpu-memory", required_argument, NULL, 'g' },
						{ "timeout", required_argument, NULL, 'U' },
						{ "verbose", no_argument, NULL, 'R' },
						{ "strict", no_argument, NULL, 'T' },
						{ "json", no_argument, NULL, 'j' },
						{ "help", no_argument, NULL, 'h' },
						{ 0 } };
	struct job_args parser;
	int code;

	job_args_init(&parser, extras);
	while ((code = job_args_next(&parser, argc, argv, &rehearse->typed)) != -1 && code != 1) {
		if (code == 'h') {
			print_help();
			return EXIT_ACCEPTED;
		}
		if (code == '?' ||
		    (code == 'U' && read_timeout(optarg, &rehearse->wish.timeout_ms)) ||
		    (code == 'g' && job_args_gpu_memory(optarg, &rehearse->typed) < 0))
			return EXIT_TROUBLE;
		rehearse->policy = code == 'P' ? optarg : rehearse->policy;
		rehearse->wish.is_verbose |= code == 'R';
		rehearse->strict |= code == 'T';
		rehearse->json |= code == 'j';
	}
	argv += optind - (code == 1);
	/* `trainrig check` has a -- before the arguments. */
	if (argv[0] && streq(argv[1], "--")) {
		argv[1] = argv[0];
		argv++;
	}
	if (!argv[0] == !rehearse->typed.request.value[RESOURCE_WRAP])
		return cli_fail("rehearse takes either a script or --wrap; see 'trainrig rehearse "
				"--help'");
	rehearse->wish.words = (const char *const *)argv;
	rehearse->wish.asks_slurm = slurm_conf_find() || getenv("SLURM_CONF_SERVER");
	if (cli_open_policy(rehearse->policy, POLICY_AS_GIVEN, &rehearse->site))
		return EXIT_TROUBLE;
	return rehearse_job(rehearse);
}

int rehearse_main(int argc, char **argv)
{
	struct rehearse rehearse = { .workdir = get_current_dir_name() };
	const int status = run(&rehearse, argc, argv);

	facts_free(&rehearse.typed);
	policy_close(&rehearse.site);
	free(rehearse.workdir);
	return status;
}
