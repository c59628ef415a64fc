/* SPDX-License-Identifier: Apache-2.0 */
/* trainrig profile: has a running job record a few steps now, and sums them up. */
#include <dirent.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/running_job.h"
#include "subjects/diagnose/describe.h"
#include "subjects/profile/ranks.h"
#include "watch/question.h"

/* Every rank must hear of the window before its first step, so that all record the same steps. */
#define LEAD_US 12000000
#define SAVING_US 60000000
#define STEPS_MAX 1000
#define RANK_LIST_MAX 200 /* it becomes part of a file's name */

static const char usage[] =
	"Usage: trainrig profile [--ranks=LIST] [--steps=N] [--dir=DIR] JOB[.STEP]\n"
	"Records a few steps of a running job with torch.profiler, waits, and sums them up.\n"
	"The job must be yours, and be diagnosed.\n\n"
	"  --ranks=LIST   0 (the default), a list such as 0,8-9, or all\n"
	"  --steps=N      how many steps to record (3)\n"
	"  --dir=DIR      where the job's files go, if that is not its working directory\n";

static const struct option options[] = {
	{ "ranks", required_argument, NULL, 'r' },
	{ "steps", required_argument, NULL, 's' },
	{ "dir", required_argument, NULL, 'd' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

struct window {
	const char *ranks;
	uint64_t first, steps, step_us;
};

static size_t count_files(const char *directory, const char *ending)
{
	DIR *listing = opendir(directory);
	const struct dirent *entry;
	size_t count = 0;

	while (listing && (entry = readdir(listing)))
		count += streq(strrchr(entry->d_name, '.'), ending);
	if (listing)
		closedir(listing);
	return count;
}

/* The step that is furthest, and so the one that trains. NULL after saying why there is none. */
static struct running_step *plan(struct running_job *job, const char *id, struct window *window)
{
	struct running_step *chosen = NULL;
	uint64_t steps = 0;

	for (size_t i = 0; i < job->count; i++) {
		struct groups groups;

		groups_make(&job->steps[i].roll, &groups);
		if (groups.steps > steps && groups.step_us &&
		    groups.with[STANDING_ADVANCES] + groups.with[STANDING_WORKS]) {
			chosen = &job->steps[i];
			steps = groups.steps;
			window->step_us = groups.step_us;
		}
		groups_free(&groups);
	}
	if (!chosen) {
		cli_fail("job %s is taking no steps, or has only just begun to; see 'trainrig "
			 "status %s'",
			 id, id);
		return NULL;
	}
	if (chosen->roll.denies_profile) {
		cli_fail("the site's policy denies profiling to job %s", id);
		return NULL;
	}
	/* One more step is the warm-up. */
	window->first = steps + LEAD_US / window->step_us + 3;
	return chosen;
}

static int wait_for_traces(const char *directory, size_t count, const struct window *window)
{
	const int64_t end_us = monotonic_us() + SAVING_US +
			       3 * (int64_t)(LEAD_US + (window->steps + 3) * window->step_us);
	size_t found;

	while ((found = count_files(directory, ".gz")) < count && monotonic_us() < end_us)
		nanosleep(&(struct timespec){ 0, 250000000 }, NULL);
	if (!found)
		return cli_fail("no trace has come to %s; the job's log may say why", directory);
	if (found < count)
		cli_fail("only %zu of %zu traces have come so far", found, count);
	printf("traces are in %s; open them at https://ui.perfetto.dev\n", directory);
	fflush(stdout);
	return trace_print("text", directory);
}

static int record(struct running_job *job, const char *id, struct window *window)
{
	struct running_step *step = plan(job, id, window);
	const char *traces = NULL;
	size_t selected = 0, agreed = 0;

	if (!step || running_steps_ask(step, 1,
				       arena_printf(&job->arena,
						    QUESTION_PROFILE "%" PRIu64 " %" PRIu64 " %s",
						    window->first, window->steps, window->ranks)))
		return EXIT_TROUBLE;
	for (size_t i = 0; i < step->roll.count; i++) {
		const struct rank_state *rank = &step->roll.ranks[i];

		if (rank->is_launcher || !ranks_include(window->ranks, rank->rank))
			continue;
		selected++;
		agreed += rank->traces != NULL;
		traces = rank->traces ? rank->traces : traces;
	}
	if (!selected)
		return cli_fail("step %s has none of the ranks %s", step->name, window->ranks);
	if (!agreed)
		return cli_fail(
			"step %s can't be profiled now: it has a window still to come, has run a "
			"profiler of its own, or does not answer",
			step->name);
	printf("recording steps %" PRIu64 "-%" PRIu64 " on %zu rank%s of %s\n", window->first,
	       window->first + window->steps - 1, agreed, plural(agreed), step->name);
	fflush(stdout);
	return wait_for_traces(arena_printf(&job->arena, "%s/step%" PRIu64, traces, window->first),
			       agreed, window);
}

int profile_main(int argc, char **argv)
{
	struct window window = { "0", .steps = 3 };
	struct running_job job = { 0 };
	struct text ranks = { 0 };
	const char *dir = NULL;
	struct error error;
	int status;

	for (int found; (found = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
		if (found == 'h') {
			fputs(usage, stdout);
			return EXIT_ACCEPTED;
		}
		if (found == 'r')
			window.ranks = optarg;
		else if (found == 'd')
			dir = optarg;
		else if (found != 's')
			return cli_bad_option(found, argv);
		else if (parse_number(span_of(optarg), 1, STEPS_MAX, &window.steps, &error) < 0)
			return cli_fail("--steps=%s: %s", optarg, error.text);
	}
	if (optind != argc - 1)
		return cli_fail("give one job; see 'trainrig profile --help'");
	if (ranks_parse(window.ranks, &(struct ranks){ 0 }, &ranks, &error) < 0)
		status = cli_fail("--ranks: %s", error.text);
	else if (ranks.length > RANK_LIST_MAX)
		status = cli_fail("--ranks: expected at most %d characters", RANK_LIST_MAX);
	else
		status = running_job_find(argv[optind], dir, &job);
	window.ranks = text_string(&ranks);
	if (status == EXIT_ACCEPTED)
		status = record(&job, argv[optind], &window);
	running_job_free(&job);
	text_free(&ranks);
	return status;
}
