/* SPDX-License-Identifier: Apache-2.0 */
/* trainrig plan: the layouts that pass for a model, a batch and some nodes. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/job_args.h"

#include "report/print.h"
#include "subjects/layout/plan.h"
#include "subjects/memory/sum.h"
#include "submit/gather.h"

#define SHOWN_BY_DEFAULT 40

struct call {
	struct facts job;
	struct policy site;
	const char *policy;
	bool json;
	uint64_t limit;
};

static void print_help(void)
{
	puts("Usage: trainrig plan RESOURCES [--train-...] [OPTION]...\n"
	     "Lists the layouts that pass every rule for a model and a batch, on a node count or "
	     "range.\n"
	     "Sizes that are given stay. With --gpu-memory or --train-memory, layouts that the\n"
	     "framework's usual weights and optimizer would not fit are left out.\n\n"
	     "      --gpu-memory=SIZE         the largest GPU, in place of the policy's "
	     "gpu_memory\n"
	     "      --limit=N                 show the first N (default 40; all for 0 or with "
	     "--json)\n"
	     "      --policy=FILE             the site's policy (default: the plugin's)\n"
	     "      --json                    print one JSON object");
	job_args_print_help();
}

static void spell_row(const struct plan_row *row, struct text *flags, struct text *advice)
{
	if (row->nodes)
		text_printf(flags, "--nodes=%" PRIu64, row->nodes);
	FOR_EACH_FIGURE(figure, row->chosen) {
		text_separate(flags, " ");
		text_printf(flags, "--%s=%" PRIu64, figure_table[figure].option,
			    row->figure[figure]);
	}
	for (enum layout_rule rule = 0; rule < LAYOUT_RULE_COUNT; rule++)
		if (row->advice & BIT(rule))
			rule_list_add(advice, &layout_rules[rule]);
}

static void print_memory_columns(const struct plan *plan, const struct plan_row *row)
{
	if (plan->has_floors)
		printf(" %11s", row ? sum_size(row->floor).text : "floor");
	if (plan->gpu_memory)
		printf(" %10s", row ? sum_size(plan->gpu_memory - row->floor).text : "room");
}

/* JSON is NULL for a line of the table. */
static void print_row(const struct plan *plan, const struct plan_row *row, struct json *json)
{
	const uint64_t steps = row->figure[FIGURE_GRAD_ACCUM];
	struct text flags = { 0 }, advice = { 0 };
	char accumulation[24] = "-", idle[24] = "-";

	spell_row(row, &flags, &advice);
	if (json) {
		json_open(json, NULL, '{');
		json_words(json, "flags", text_string(&flags));
		json_number(json, "dp", true, row->figure[FIGURE_DP]);
		json_number(json, "grad_accum", steps, steps);
		json_number(json, "idle_percent", row->idle >= 0, (uint64_t)row->idle);
		json_number(json, "floor", plan->has_floors, row->floor);
		json_number(json, "room", plan->gpu_memory, plan->gpu_memory - row->floor);
		json_words(json, "warnings", text_string(&advice));
		json_close(json, '}');
	} else {
		if (steps)
			snprintf(accumulation, sizeof(accumulation), "%" PRIu64, steps);
		if (row->idle >= 0)
			snprintf(idle, sizeof(idle), "%d%%", row->idle);
		if (row->tight) {
			text_separate(&advice, ", ");
			text_add(&advice, "little room");
		}
		printf("%7" PRIu64 " %6s %6s", row->figure[FIGURE_DP], accumulation, idle);
		print_memory_columns(plan, row);
		printf("  %s%s%s\n", text_string(&flags), advice.length ? "  # " : "",
		       text_string(&advice));
	}
	text_free(&flags);
	text_free(&advice);
}

static void print_as_json(const struct plan *plan, size_t shown)
{
	struct text out = { 0 }, assumed = { 0 };
	struct json json = { &out };

	json_open(&json, NULL, '{');
	json_number(&json, "schema", true, 1);
	json_number(&json, "total", true, plan->count);
	json_bool(&json, "complete", plan->count < PLAN_ROWS_MAX);
	figures_format(plan->assumed, &assumed);
	json_string(&json, "assumed", nonempty(text_string(&assumed)));
	text_free(&assumed);
	json_open(&json, "layouts", '[');
	for (size_t i = 0; i < shown; i++)
		print_row(plan, &plan->rows[i], &json);
	json_close(&json, ']');
	json_close(&json, '}');
	puts(text_string(&out));
	text_free(&out);
}

static void print_assumptions(const struct plan *plan, const struct facts *job)
{
	struct text assumed = { 0 };

	figures_format(plan->assumed, &assumed);
	if (plan->has_floors)
		printf("Assumed: --train-memory=%s, or %g bytes for each parameter. Activations "
		       "come on top.\n",
		       text_string(&assumed), plan->bits / 8.0);
	else if (job->gpu_memory)
		puts("Memory was not counted, since the model's parameters are unknown; add params "
		     "to --train-model.");
	if (plan->lacks_pipelines)
		puts("Pipelines are left out, since DeepSpeed rejects them under ZeRO-2 and 3.");
	text_free(&assumed);
}

static void print_as_table(const struct plan *plan, size_t shown)
{
	if (plan->count) {
		printf("%7s %6s %6s", "dp", "accum", "bubble");
		print_memory_columns(plan, NULL);
		puts("  flags");
	}
	for (size_t i = 0; i < shown; i++)
		print_row(plan, &plan->rows[i], NULL);
	if (!plan->count && plan->gpu_memory)
		printf("No layout passes with a floor under %s. Give more nodes, more sharding, "
		       "another batch or fewer fixed sizes.\n",
		       sum_size(plan->gpu_memory).text);
	else if (!plan->count)
		puts("No layout passes. Give a range of nodes, another batch or fewer fixed "
		     "sizes.");
	else if (plan->count == PLAN_ROWS_MAX)
		printf("The search stopped at %zu layouts; narrow the range or fix a size.\n",
		       plan->count);
	else if (shown < plan->count)
		printf("%zu of %zu layouts; --limit=0 shows all, and --train-tp or --train-pp "
		       "narrows them.\n",
		       shown, plan->count);
	if (plan->count && plan->has_floors && !plan->gpu_memory)
		puts("No layout was left out for its floor; --gpu-memory gives the GPU's size.");
}

/* Prints what is wrong with the options and config files. Returns true if planning can go on. */
static bool check_input(struct call *call)
{
	struct text message = { 0 };
	struct verdict verdict;
	bool usable;

	call->job.user = policy_identify(&call->site, getuid());
	gather_configs("/proc/self/exe", &call->job);
	evaluate(&call->job, &call->site, &verdict);
	print_verdict(&verdict, &message);
	fputs(text_string(&message), stderr);
	usable = !verdict_refuses(&verdict);
	text_free(&message);
	verdict_free(&verdict);
	return usable;
}

static int list_layouts(const struct call *call)
{
	struct settings settings;
	const struct context context = evaluate_context(&call->job, &call->site, &settings);
	struct error error;
	struct plan plan;
	size_t shown;

	if (plan_make(&context, &plan, &error) < 0)
		return cli_fail("%s", error.text);
	shown = call->limit && call->limit < plan.count ? call->limit : plan.count;
	if (call->json) {
		print_as_json(&plan, shown);
	} else {
		print_as_table(&plan, shown);
		print_assumptions(&plan, &call->job);
	}
	free(plan.rows);
	return plan.count ? EXIT_ACCEPTED : EXIT_REFUSED;
}

static int run(struct call *call, int argc, char **argv)
{
	static const struct option extras[] = { { "limit", required_argument, NULL, 'l' },
						{ "policy", required_argument, NULL, 'P' },
						{ "gpu-memory", required_argument, NULL, 'g' },
						{ "json", no_argument, NULL, 'j' },
						{ "help", no_argument, NULL, 'h' },
						{ 0 } };
	struct job_args parser;
	const char *limit = NULL;
	struct error error;
	int code;

	job_args_init(&parser, extras);
	while ((code = job_args_next(&parser, argc, argv, &call->job)) != -1) {
		if (code == '?')
			return EXIT_TROUBLE;
		if (code == 1)
			return cli_fail("plan takes only options, not %s", QUOTE(optarg));
		if (code == 'h') {
			print_help();
			return EXIT_ACCEPTED;
		}
		if (code == 'l')
			limit = optarg;
		else if (code == 'P')
			call->policy = optarg;
		else if (code == 'j')
			call->json = true;
		else if (job_args_gpu_memory(optarg, &call->job) < 0)
			return EXIT_TROUBLE;
	}
	call->limit = call->json ? 0 : SHOWN_BY_DEFAULT;
	if (limit && parse_number(span_of(limit), 0, COUNT_MAX, &call->limit, &error) < 0)
		return cli_fail("--limit=%s: %s", QUOTE(limit), error.text);
	if (cli_open_policy(call->policy, POLICY_AS_GIVEN, &call->site))
		return EXIT_TROUBLE;
	return check_input(call) ? list_layouts(call) : EXIT_REFUSED;
}

int plan_main(int argc, char **argv)
{
	struct call call = { .job.stage = STAGE_PLAN };
	int status = run(&call, argc, argv);

	facts_free(&call.job);
	policy_close(&call.site);
	return status;
}
