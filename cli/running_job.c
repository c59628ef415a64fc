/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/running_job.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "slurm/commands.h"
#include "watch/question.h"

/* A watcher looks for questions every five seconds, and py-spy may take two more. */
#define ANSWER_WAIT_US 8500000
#define POLL_NS 100000000

static bool has_answers_of_all(struct running_step *step, const char *question)
{
	const size_t count = question_count_answers(step->prefix, question);

	/* The first answer says how many there are to be. */
	if (count && !step->roll.nodes)
		question_collect(step->prefix, question, &step->roll);
	return count && count >= step->roll.nodes;
}

int running_steps_ask(struct running_step *steps, size_t count, const char *question)
{
	const int64_t end_us = monotonic_us() + ANSWER_WAIT_US;
	struct error error = { "" };
	sigset_t endings, before;
	size_t asked = 0;
	int signal = -1;

	/* An interrupt takes effect only once the questions are withdrawn. */
	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigaddset(&endings, SIGHUP);
	sigprocmask(SIG_BLOCK, &endings, &before);
	while (asked < count && question_ask(steps[asked].prefix, question, &error) == 0)
		roll_free(&steps[asked++].roll);
	for (size_t done = 0;
	     asked == count && done < count && signal < 0 && monotonic_us() < end_us;) {
		if (has_answers_of_all(&steps[done], question))
			done++;
		else
			signal = sigtimedwait(&endings, NULL, &(struct timespec){ 0, POLL_NS });
	}
	for (size_t i = 0; i < asked; i++) {
		roll_free(&steps[i].roll);
		question_collect(steps[i].prefix, question, &steps[i].roll);
		question_withdraw(steps[i].prefix, question);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (signal > 0)
		raise(signal);
	return asked == count ? EXIT_ACCEPTED : cli_fail("cannot ask the job: %s", error.text);
}

static int run_squeue(const char *job, const char *format, const char *which, struct text *out)
{
	static const char squeue[] = SLURM_BINDIR "/squeue";
	const char *const argv[] = { squeue, "-h", "-j", job, "-o", format, which, NULL };

	return slurm_command_read(getenv("SLURM_CONF"), argv, out, NULL);
}

static void add_step(struct running_job *job, struct span name, const char *stem,
		     struct span job_id, struct span step_id)
{
	if (job->count < RUNNING_STEPS_MAX)
		job->steps[job->count++] =
			(struct running_step){ arena_copy(&job->arena, name),
					       arena_printf(&job->arena, "%s%.*s.%.*s", stem,
							    SPAN_ARGS(job_id),
							    SPAN_ARGS(step_id)) };
}

/* JOB_ID is the plain number, which names the files also for an array's task. */
static void list_steps(struct span job_id, struct span wanted, const char *dir, bool is_named,
		       struct running_job *out)
{
	struct span rest, name, job, step;
	struct text listing = { 0 };

	run_squeue(arena_copy(&out->arena, job_id), "%i", "--steps", &listing);
	rest = span_of(text_string(&listing));
	while (span_next(&rest, '\n', &name)) {
		if (!span_split(name, '.', &job, &step) || span_is(step, "extern") ||
		    (wanted.length && !span_equals(step, wanted)))
			continue;
		if (span_is(step, "interactive"))
			step = span_of("batch");
		add_step(out, name, arena_printf(&out->arena, "%s/trainrig-", dir), job_id, step);
		/* That is how the files are named under --train-profile-dir. */
		if (is_named)
			add_step(out, name, arena_printf(&out->arena, "%s/", dir), job_id, step);
	}
	text_free(&listing);
}

static int find_steps(const char *id, const char *dir, struct running_job *out)
{
	struct span job, step = { 0 }, rest, line, job_id, state, owner;
	struct text found = { 0 };
	uint64_t uid;

	if (!span_split(span_of(id), '.', &job, &step))
		step.length = 0;
	if (!job.length || strspn(id, "0123456789_+") != job.length)
		return cli_fail("%s is not a job's id, such as 41, 41.0 or 195_3", QUOTE(id));
	run_squeue(arena_copy(&out->arena, job), "%A %T %U %Z", NULL, &found);
	rest = span_of(arena_copy(&out->arena, span_of(text_string(&found))));
	text_free(&found);
	if (!span_next(&rest, '\n', &line) || !span_next(&line, ' ', &job_id) ||
	    !span_next(&line, ' ', &state) || !span_next(&line, ' ', &owner))
		return cli_fail("squeue knows no job %s that is queued or running", id);
	if (parse_number(owner, 0, UINT32_MAX, &uid, NULL) < 0 || uid != geteuid())
		return cli_fail("job %s is another user's, and only its owner can ask it", id);
	if (!span_is(state, "RUNNING"))
		return cli_fail("job %s is not running, but %.*s", id, SPAN_ARGS(state));
	list_steps(job_id, step, dir ? dir : arena_copy(&out->arena, line), dir != NULL, out);
	return out->count ? EXIT_ACCEPTED : cli_fail("%s has no running step", id);
}

int running_job_find(const char *id, const char *dir, struct running_job *out)
{
	const char *question = arena_printf(&out->arena, QUESTION_STATUS "%d-%lld", getpid(),
					    (long long)monotonic_us());
	bool has_answer = false;

	if (find_steps(id, dir, out) || running_steps_ask(out->steps, out->count, question))
		return EXIT_TROUBLE;
	for (size_t i = 0; i < out->count; i++) {
		if (out->steps[i].roll.count)
			return EXIT_ACCEPTED;
		has_answer |= out->steps[i].roll.answers != 0;
	}
	if (has_answer)
		return cli_fail("job %s is watched, but has no Python that has imported PyTorch",
				id);
	return cli_fail(
		"job %s gives no answer: it needs --train-diagnose, and if it has "
		"--train-profile-dir or --chdir, give --dir that directory or the one that it "
		"was submitted from",
		id);
}

void running_job_free(struct running_job *job)
{
	for (size_t i = 0; i < job->count; i++)
		roll_free(&job->steps[i].roll);
	arena_release(&job->arena, (struct arena){ 0 });
}
