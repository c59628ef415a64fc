/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/diagnose/cause.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "subjects/diagnose/groups.h"

/* A launcher may look at its ranks only every five seconds. */
#define LAUNCHER_LAG_MS 10000

/* How soon after a Python that was no rank its task must end, for its error to be the reason. */
#define INLINE_LAG_MS 3000
#define SCRIPT_LAG_MS 30000

/* One signal reaches a step's processes at slightly different moments. */
#define CANCEL_LAG_MS 1000

/* How likely a failure is to be the cause, likeliest first. */
enum weight {
	WEIGHT_OWN,	/* an exception, a crash, or a kill for memory */
	WEIGHT_UNCLEAR, /* a status, a kill or an abort, which a follower may have too */
	WEIGHT_PEER,
	WEIGHT_STOPPED,
};

/* One process, by the best record of it. */
struct candidate {
	const struct failure *failure, *task;
	enum weight weight;
};

struct analysis {
	const struct failure **sorted; /* the kills, then the others by task and rank */
	size_t kill_count, count;
	struct candidate *candidates;
	size_t candidate_count;
	const struct failure *first_end;  /* of any task */
	const struct failure *first_loss; /* of a peer; may be NULL */
	const struct failure *cancel;	  /* the earliest; may be NULL */
};

unsigned failure_signal(const struct failure *failure)
{
	const unsigned number = failure->number;

	if (failure->kind == FAILURE_SIGNAL)
		return number;
	/* A shell exits with 128 and the signal, and a Python with its negative. */
	if (failure->kind == FAILURE_STATUS && number > 128 && number <= 128 + SIGTERM)
		return number - 128;
	return failure->kind == FAILURE_STATUS && number == 256 - SIGKILL ? SIGKILL : 0;
}

static bool is_request_to_stop(unsigned signal)
{
	return signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_tasks(const struct failure *a, const struct failure *b)
{
	const int order = strcmp(a->node, b->node);

	return order ? order : compare_numbers(a->local_task, b->local_task);
}

static uint64_t rank_key(const struct failure *failure)
{
	return failure->has_rank ? failure->rank : UINT64_MAX;
}

/* Lower is better. A child's error explains its rank's exit status, but not a signal. */
static unsigned preference(const struct failure *failure)
{
	if (failure->reported_by == BY_SELF)
		return 0;
	if (failure->reported_by == BY_CHILD)
		return 2;
	return failure_signal(failure) ? 1 : 3;
}

/* Within a task, its end comes first. Within a rank, the best record does, and of two the later. */
static int compare_failures(const void *left, const void *right)
{
	const struct failure *a = *(const struct failure *const *)left;
	const struct failure *b = *(const struct failure *const *)right;
	const int orders[] = {
		compare_numbers(a->kind != FAILURE_OOM_KILL, b->kind != FAILURE_OOM_KILL),
		compare_tasks(a, b),
		compare_numbers(a->reported_by != BY_SLURM, b->reported_by != BY_SLURM),
		compare_numbers(rank_key(a), rank_key(b)),
		compare_numbers(preference(a), preference(b)),
		compare_numbers(b->time_ms, a->time_ms),
	};

	for (size_t i = 0; i < COUNT_OF(orders); i++)
		if (orders[i])
			return orders[i];
	return 0;
}

static bool has_succeeded(const struct failure *task)
{
	return task->kind == FAILURE_STATUS && !task->number;
}

/* False if the task's script went on after FAILURE, and then ended for some other reason. */
static bool explains(const struct failure *failure, const struct failure *task)
{
	const uint64_t lag_ms =
		task->time_ms > failure->time_ms ? task->time_ms - failure->time_ms : 0;
	const unsigned status = failure->kind == FAILURE_STATUS ? failure->number : 1;
	const unsigned signal = failure_signal(task);

	if (failure->reported_by == BY_CHILD && (signal || has_succeeded(task)))
		return false;
	if (failure->reporter_pid && failure->reporter_pid == task->pid)
		return !has_succeeded(task);
	/* A script that ends with `echo done` succeeds whatever became of its training. */
	if (failure->role == ROLE_RANK)
		return !signal || signal == SIGKILL || is_request_to_stop(signal) ||
		       lag_ms < SCRIPT_LAG_MS;
	if (signal || task->number == STATUS_NOT_FOUND || task->number == STATUS_NOT_EXECUTABLE)
		return false;
	if (failure->role == ROLE_INLINE)
		return task->number == status && lag_ms < INLINE_LAG_MS;
	/* A script's own exit status is often the answer to a question. */
	if (has_succeeded(task))
		return failure->kind == FAILURE_EXCEPTION && lag_ms < INLINE_LAG_MS;
	return lag_ms < SCRIPT_LAG_MS;
}

/* Adds the candidates of the task that ends at AT. Returns where the next task's records start. */
static size_t take_task(struct analysis *analysis, size_t at)
{
	const struct failure *task = analysis->sorted[at], *last = NULL;

	for (at++; at < analysis->count && !compare_tasks(analysis->sorted[at], task); at++) {
		const struct failure *failure = analysis->sorted[at];

		if (failure->reported_by == BY_SLURM ||
		    (last && rank_key(last) == rank_key(failure)) || !explains(failure, task))
			continue;
		analysis->candidates[analysis->candidate_count++] =
			(struct candidate){ failure, task };
		last = failure;
	}
	if (!last && has_succeeded(task))
		return at;
	if (!last)
		analysis->candidates[analysis->candidate_count++] =
			(struct candidate){ task, task };
	if (!analysis->first_end || task->time_ms < analysis->first_end->time_ms)
		analysis->first_end = task;
	return at;
}

/* A wrapper or a container may hide the victim's id, so a kill on the same node is enough. */
static bool was_killed_for_memory(const struct analysis *analysis, const struct failure *failure)
{
	const bool is_worker = failure->kind == FAILURE_EXCEPTION && failure->number == SIGKILL;
	bool on_its_node = false;

	if (!is_worker && failure_signal(failure) != SIGKILL)
		return false;
	for (size_t i = 0; i < analysis->kill_count; i++) {
		if (!streq(analysis->sorted[i]->node, failure->node))
			continue;
		if (analysis->sorted[i]->pid == failure->pid)
			return true;
		on_its_node = true;
	}
	/* But Slurm knows its own tasks' ids, and kills the others once one has failed. */
	return on_its_node &&
	       !(failure->reported_by == BY_SLURM && failure->kind == FAILURE_SIGNAL);
}

/* Slurm and launchers kill the ranks that are left, and NCCL aborts those that wait too long. */
static bool comes_too_late(const struct analysis *analysis, const struct failure *failure)
{
	if (failure->reported_by == BY_SLURM)
		return failure != analysis->first_end;
	return analysis->first_loss &&
	       failure->time_ms > analysis->first_loss->time_ms + LAUNCHER_LAG_MS;
}

static enum weight weigh(const struct analysis *analysis, const struct failure *failure)
{
	const unsigned signal = failure_signal(failure);

	if (failure->kind == FAILURE_LOST_PEER)
		return WEIGHT_PEER;
	if (failure->kind == FAILURE_EXCEPTION || was_killed_for_memory(analysis, failure))
		return WEIGHT_OWN;
	if (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE)
		return WEIGHT_OWN;
	if (is_request_to_stop(signal) || (signal && comes_too_late(analysis, failure)))
		return WEIGHT_STOPPED;
	return WEIGHT_UNCLEAR;
}

static const struct candidate *find_first(struct analysis *analysis)
{
	struct candidate *const end = analysis->candidates + analysis->candidate_count;
	const struct candidate *first = NULL;

	for (const struct candidate *candidate = analysis->candidates; candidate < end; candidate++)
		if (candidate->failure->kind == FAILURE_LOST_PEER &&
		    (!analysis->first_loss ||
		     candidate->failure->time_ms < analysis->first_loss->time_ms))
			analysis->first_loss = candidate->failure;
	for (struct candidate *candidate = analysis->candidates; candidate < end; candidate++) {
		candidate->weight = weigh(analysis, candidate->failure);
		if (!first || candidate->weight < first->weight ||
		    (candidate->weight == first->weight &&
		     candidate->failure->time_ms < first->failure->time_ms))
			first = candidate;
	}
	return first;
}

/* scancel and a time limit reach every task at once, and whatever fails then is no news. */
static bool was_cancelled(const struct analysis *analysis, const struct candidate *first)
{
	const struct failure *failure = first->failure;

	if (first->weight == WEIGHT_STOPPED)
		return true;
	/* Slurm also stops the other tasks once one has failed, which is then the earlier event. */
	if (analysis->cancel &&
	    analysis->cancel->time_ms <=
		    failure->time_ms + (first->weight == WEIGHT_PEER ? CANCEL_LAG_MS : 0))
		return true;
	if (first->weight == WEIGHT_OWN && failure->time_ms <= analysis->first_end->time_ms)
		return false;
	if (is_request_to_stop(failure_signal(analysis->first_end)))
		return true;
	return first->weight == WEIGHT_UNCLEAR && failure->reported_by == BY_SLURM &&
	       failure_signal(failure) == SIGKILL && !analysis->first_loss;
}

/* A script mostly passes on the status of a step that has spoken for itself. */
static bool is_bare_script(const struct analysis *analysis, const struct failure *failure)
{
	return failure->reported_by == BY_SLURM && !failure->has_rank &&
	       !was_killed_for_memory(analysis, failure);
}

static bool are_alike(const struct failure *a, const struct failure *b)
{
	if (a->kind != FAILURE_EXCEPTION || b->kind != FAILURE_EXCEPTION)
		return a->kind == b->kind && a->number == b->number;
	return a->file ? streq(a->file, b->file) && a->line == b->line
		       : streq(a->exception, b->exception);
}

static void count_others(const struct analysis *analysis, const struct candidate *first,
			 struct cause *out)
{
	uint64_t ranks = 0, seen = 0;

	for (size_t i = 0; i < analysis->candidate_count; i++) {
		const struct candidate *candidate = &analysis->candidates[i];
		const struct failure *failure = candidate->failure;

		if (failure->reported_by != BY_SLURM && failure->world > ranks)
			ranks = failure->world;
		if (candidate == first || failure->has_rank != first->failure->has_rank ||
		    candidate->weight == WEIGHT_STOPPED)
			continue;
		seen++;
		if (candidate->weight == WEIGHT_PEER)
			out->followed++;
		else if (are_alike(failure, first->failure))
			out->alike++;
		else
			out->unlike++;
	}
	out->counts_ranks = ranks != 0;
	out->others = ranks ? ranks : first->task->world;
	out->others -= out->others != 0;
	if (out->others < seen)
		out->others = seen;
}

static int compare_waits(const void *left, const void *right)
{
	const struct candidate *first = left, *second = right;
	const struct failure *a = first->failure, *b = second->failure;
	const int orders[] = {
		compare_numbers(first->weight != WEIGHT_PEER, second->weight != WEIGHT_PEER),
		strcmp(a->file ? a->file : "", b->file ? b->file : ""),
		compare_numbers(a->line, b->line),
		compare_numbers(rank_key(a), rank_key(b)),
	};

	for (size_t i = 0; i < COUNT_OF(orders); i++)
		if (orders[i])
			return orders[i];
	return 0;
}

/* Keeps the smallest groups, in order. */
static void add_wait(const struct candidate *members, size_t count, struct cause *out)
{
	struct rank_list list = { 0 };
	struct text ranks = { 0 };
	size_t at = out->wait_count;

	while (at && out->waits[at - 1].count > count)
		at--;
	if (at == WAITS_MAX)
		return;
	out->wait_count += out->wait_count < WAITS_MAX;
	memmove(&out->waits[at + 1], &out->waits[at],
		(out->wait_count - at - 1) * sizeof(*out->waits));
	for (size_t i = 0; i < count; i++)
		rank_list_add(&list, members[i].failure->rank, members[i].failure->rank, &ranks);
	rank_list_end(&list, &ranks);
	out->waits[at] = (struct wait){ members->failure, count };
	snprintf(out->waits[at].ranks, sizeof(out->waits[at].ranks), "%s", text_string(&ranks));
	text_free(&ranks);
}

/* Which waiting rank gives up first is chance, but one that waits at a line of its own is not. */
static void group_waits(struct analysis *analysis, struct cause *out)
{
	const struct candidate *const all = analysis->candidates;
	const struct candidate *const end = all + analysis->candidate_count;

	qsort(analysis->candidates, analysis->candidate_count, sizeof(*all), compare_waits);
	for (const struct candidate *from = all, *to; from < end && from->weight == WEIGHT_PEER;
	     from = to) {
		for (to = from + 1; to < end && to->weight == WEIGHT_PEER &&
				    to->failure->line == from->failure->line &&
				    streq(to->failure->file, from->failure->file);)
			to++;
		if (from->failure->file && from->failure->has_rank)
			add_wait(from, (size_t)(to - from), out);
	}
}

static void sort_records(const struct exit_facts *exit_facts, struct analysis *analysis)
{
	for (size_t i = 0; i < exit_facts->failure_count; i++) {
		const struct failure *failure = &exit_facts->failures[i];

		if (failure->kind == FAILURE_CANCEL) {
			if (!analysis->cancel || failure->time_ms < analysis->cancel->time_ms)
				analysis->cancel = failure;
		} else if (failure->node) {
			analysis->sorted[analysis->count++] = failure;
			analysis->kill_count += failure->kind == FAILURE_OOM_KILL;
		}
	}
	qsort(analysis->sorted, analysis->count, sizeof(const struct failure *), compare_failures);
}

bool cause_find(const struct exit_facts *exit_facts, struct cause *out)
{
	const size_t room = exit_facts->failure_count + 1;
	struct analysis analysis = { calloc(room, sizeof(const struct failure *)),
				     .candidates = calloc(room, sizeof(struct candidate)) };
	const struct candidate *first = NULL;

	*out = (struct cause){ 0 };
	if (analysis.sorted && analysis.candidates) {
		sort_records(exit_facts, &analysis);
		/* A task that has left no end is still running, or has succeeded. */
		for (size_t at = analysis.kill_count; at < analysis.count;)
			at = analysis.sorted[at]->reported_by == BY_SLURM ? take_task(&analysis, at)
									  : at + 1;
		first = find_first(&analysis);
	}
	if (first && !exit_facts->is_running && was_cancelled(&analysis, first)) {
		out->was_cancelled = true;
	} else if (first && !is_bare_script(&analysis, first->failure)) {
		*out = (struct cause){ first->failure, first->task,
				       was_killed_for_memory(&analysis, first->failure) };
		count_others(&analysis, first, out);
		if (first->weight == WEIGHT_PEER)
			group_waits(&analysis, out);
	}
	free(analysis.sorted);
	free(analysis.candidates);
	return out->first != NULL;
}
