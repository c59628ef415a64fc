/* SPDX-License-Identifier: Apache-2.0 */
/* trainrig status: where the ranks of a running job are. */
#include <getopt.h>
#include <stdio.h>

#include "base/json.h"
#include "cli/cli.h"
#include "cli/running_job.h"
#include "subjects/diagnose/describe.h"

static const char usage[] =
	"Usage: trainrig status [--json] [--dir=DIR] JOB[.STEP]\n"
	"Shows a running job's step, its pace, and the line that each rank is at.\n"
	"The job must be yours, and be diagnosed. An answer takes up to ten seconds.\n\n"
	"  --json      print one line of JSON for each of the job's steps\n"
	"  --dir=DIR   where the job's files go, if that is not its working directory\n";

static const struct option options[] = {
	{ "json", no_argument, NULL, 'j' },
	{ "dir", required_argument, NULL, 'd' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static void print_text(const struct running_step *step, const struct groups *groups)
{
	struct text line = { 0 }, shown = { 0 };

	describe_step(groups, &line);
	if (groups->step_us)
		text_printf(&line, ", at %.3g s a step", (double)groups->step_us / 1e6);
	if (!groups->with[STANDING_ADVANCES])
		text_printf(&line, "; no progress for %s", describe_duration(groups->idle_ms).text);
	text_add(&line, "; ");
	describe_write(groups, &line);
	printf("%s: %s\n", step->name, text_string(&line));
	if (groups->absent_count)
		printf("  no word from rank%s %s\n", plural(groups->absent_count),
		       text_string(&groups->absent));
	for (size_t i = 0; i < groups->count; i++) {
		text_free(&line);
		describe_group(groups, &groups->items[i], &line);
		text_add(&shown, "  ");
		text_add_printable(&shown, text_string(&line));
		text_add(&shown, "\n");
	}
	fputs(text_string(&shown), stdout);
	if (step->roll.answers < step->roll.nodes)
		printf("  only %u of %u nodes answered\n", step->roll.answers, step->roll.nodes);
	text_free(&line);
	text_free(&shown);
}

static void print_json_group(const struct group *group, struct json *json)
{
	const struct rank_state *first = group->members->state;

	json_open(json, NULL, '{');
	json_string(json, "state", standing_names[group->members->standing]);
	json_string(json, "file", first->file);
	json_number(json, "line", first->file != NULL, first->line);
	json_string(json, "function", first->function);
	json_open(json, "ranks", '[');
	for (size_t i = 0; i < group->count; i++) {
		const struct rank_state *rank = group->members[i].state;

		json_open(json, NULL, '{');
		json_number(json, "rank", !rank->is_launcher, rank->rank);
		json_string(json, "node", rank->node);
		json_number(json, "pid", true, rank->pid);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

static void print_json_step(const struct running_step *step, const struct groups *groups)
{
	struct text line = { 0 };
	struct json json = { &line };

	json_open(&json, NULL, '{');
	json_number(&json, "schema", true, 1);
	json_string(&json, "id", step->name);
	json_number(&json, "nodes", true, step->roll.nodes);
	json_number(&json, "answered", true, step->roll.answers);
	json_number(&json, "last_step", groups->steps, groups->steps - 1);
	json_number(&json, "step_us", groups->step_us, groups->step_us);
	json_number(&json, "idle_ms", true, groups->idle_ms);
	json_number(&json, "write_age_ms", groups->writer,
		    groups->writer ? groups->writer->write_age_ms : 0);
	json_open(&json, "groups", '[');
	for (size_t i = 0; i < groups->count; i++)
		print_json_group(&groups->items[i], &json);
	json_close(&json, ']');
	json_close(&json, '}');
	puts(text_string(&line));
	text_free(&line);
}

int status_main(int argc, char **argv)
{
	struct running_job job = { 0 };
	const char *dir = NULL;
	bool as_json = false;
	int status;

	for (int found; (found = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
		if (found == 'h') {
			fputs(usage, stdout);
			return EXIT_ACCEPTED;
		}
		if (found == 'j')
			as_json = true;
		else if (found == 'd')
			dir = optarg;
		else
			return cli_bad_option(found, argv);
	}
	if (optind != argc - 1)
		return cli_fail("give one job; see 'trainrig status --help'");
	status = running_job_find(argv[optind], dir, &job);
	for (size_t i = 0; status == EXIT_ACCEPTED && i < job.count; i++) {
		struct groups groups;

		groups_make(&job.steps[i].roll, &groups);
		if (groups.count)
			(as_json ? print_json_step : print_text)(&job.steps[i], &groups);
		groups_free(&groups);
	}
	running_job_free(&job);
	return status;
}
