/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/diagnose/explain.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "subjects/diagnose/diagnose.h"

/* The hook cuts its texts too, but anything may have written a record. */
#define TEXT_MAX 500

static void name_process(const struct cause *cause, struct text *out)
{
	const struct failure *first = cause->first;

	if (first->has_rank && first->reported_by != BY_SLURM)
		text_printf(out, "rank %u", first->rank);
	else if (cause->task->has_rank)
		text_printf(out, "task %u", cause->task->rank);
	else
		text_add(out, "the batch script");
	text_printf(out, " on %.100s", first->node);
}

static void describe_end(const struct cause *cause, struct text *out)
{
	const struct failure *first = cause->first;
	const unsigned signal = failure_signal(first);

	if (first->kind == FAILURE_LOST_PEER)
		text_add(out, cause->others ? " was the first to give up on another rank"
					    : " gave up on another rank");
	else
		text_add(out, cause->others ? " failed first" : " failed");
	if (first->function && first->function[0] != '<')
		text_printf(out, ", in %.100s()", first->function);
	if (first->exception)
		text_printf(out, ": %.*s", TEXT_MAX, first->exception);
	else if (signal)
		text_printf(out, ": it was killed by signal %u (%s)", signal,
			    strsignal((int)signal));
	else
		text_printf(out, ": it exited with status %u", first->number);
}

/* With no Python's word on it, a status says only this much. */
static const char *meaning_of(const struct failure *end)
{
	if (end->kind != FAILURE_STATUS || end->file)
		return NULL;
	if (end->number == STATUS_NOT_FOUND)
		return "that is a shell's status for a command that it can't find";
	if (end->number == STATUS_NOT_EXECUTABLE)
		return "that is a shell's status for a file that it can't run";
	if (end->number == ENOENT && end->reported_by == BY_SLURM)
		return "that is Slurm's status for a program that it can't find, and Python's for "
		       "a script";
	return NULL;
}

static void explain_waits(const struct cause *cause, struct findings *out)
{
	const struct rule *rule = &diagnose_rules[RULE_DIAGNOSE_FIRST];

	findings_add(
		out, rule,
		"the ranks gave up waiting at different lines, and none left an error of its own");
	for (const struct wait *wait = cause->waits; wait < cause->waits + cause->wait_count;
	     wait++)
		findings_add(out, rule, "rank%s %s waited at %.*s:%u", plural(wait->count),
			     wait->ranks, TEXT_MAX, wait->example->file, wait->example->line);
}

static void explain_first(const struct cause *cause, struct findings *out)
{
	const struct failure *first = cause->first;
	struct text line = { 0 };

	name_process(cause, &line);
	describe_end(cause, &line);
	out->basis.place = (struct place){ first->file, first->line };
	findings_add(out, &diagnose_rules[RULE_DIAGNOSE_FIRST], "%s", text_string(&line));
	out->basis.place = (struct place){ 0 };
	if (first->kind == FAILURE_LOST_PEER)
		findings_hint(out, "no rank left an error of its own, so look for one that hung or "
				   "ended early, or at the network");
	else if (meaning_of(first))
		findings_hint(out, "%s", meaning_of(first));
	else if (cause->task->kind == FAILURE_STATUS && !cause->task->number)
		findings_hint(out, "the script went on, so Slurm counts this as a success");
	text_free(&line);
}

static void explain_host_memory(const struct cause *cause, struct findings *out)
{
	const bool is_worker = cause->first->kind == FAILURE_EXCEPTION;

	findings_add(out, &diagnose_rules[RULE_DIAGNOSE_HOST_MEMORY],
		     "the kernel killed %s for lack of memory (RAM, not the GPU's)",
		     is_worker ? "its data loader's worker" : "it");
	findings_hint(out, "ask for more with --mem, or use fewer data-loader workers");
}

static struct quoted size_of(uint64_t bytes)
{
	const double mebibytes = (double)bytes / (1 << 20);
	struct quoted size;

	if (mebibytes < 1024)
		snprintf(size.text, sizeof(size.text), "%.0f MiB", mebibytes);
	else
		snprintf(size.text, sizeof(size.text), "%.2f GiB", mebibytes / 1024);
	return size;
}

/* Every full GPU has some scraps. Under a hundredth of it, joining them only delays the error. */
static bool is_fragmented(const struct gpu_shortage *shortage)
{
	return shortage->unused + shortage->free >= shortage->asked &&
	       shortage->free < shortage->asked && shortage->unused >= shortage->capacity / 100;
}

static void explain_gpu_memory(const struct gpu_shortage *shortage, struct findings *out)
{
	const struct rule *rule = &diagnose_rules[RULE_DIAGNOSE_GPU_MEMORY];

	findings_add(out, rule,
		     "it asked GPU %" PRIu64 " for %s, when tensors held %s, PyTorch had reserved "
		     "%s, and %s of %s was free",
		     shortage->gpu, size_of(shortage->asked).text, size_of(shortage->held).text,
		     size_of(shortage->held + shortage->unused).text, size_of(shortage->free).text,
		     size_of(shortage->capacity).text);
	if (!is_fragmented(shortage))
		findings_hint(out,
			      "this is not fragmentation, so the rank must hold less: try a "
			      "smaller micro batch, activation checkpointing or more sharding");
	else if (shortage->expandable)
		findings_hint(out,
			      "this is fragmentation, though expandable segments are on: try a "
			      "smaller micro batch");
	else
		findings_hint(out,
			      "this is fragmentation: try --train-alloc=expandable_segments:True");
	if (shortage->snapshot) {
		findings_add(out, rule, "its memory snapshot is %s", shortage->snapshot);
		findings_hint(out, "drop it onto https://pytorch.org/memory_viz");
	}
}

static void add_count(struct text *list, uint64_t count, const char *unit, const char *words)
{
	if (!count)
		return;
	text_separate(list, "; ");
	if (count == 1)
		text_printf(list, "one other %s %s", unit, words);
	else
		text_printf(list, "%" PRIu64 " other %ss %s", count, unit, words);
}

static void explain_others(const struct cause *cause, struct findings *out)
{
	const char *unit = cause->counts_ranks ? "rank" : "task";
	struct text list = { 0 };

	add_count(&list, cause->alike, unit, "failed in the same way");
	add_count(&list, cause->unlike, unit, "failed in another way");
	add_count(&list, cause->followed, unit, "failed only because a rank was gone or late");
	add_count(&list, cause->others - cause->alike - cause->unlike - cause->followed, unit,
		  "left no error");
	findings_add(out, &diagnose_rules[RULE_DIAGNOSE_OTHERS], "%s", text_string(&list));
	text_free(&list);
}

static void explain_flight(const struct exit_facts *exit_facts, struct findings *out)
{
	const char *prefix = exit_facts->flight_prefix, *slash = strrchr(prefix, '/');

	findings_add(out, &diagnose_rules[RULE_DIAGNOSE_FLIGHT],
		     "the flight recorder left %zu dump%s, as %sRANK", exit_facts->flight_dumps,
		     plural(exit_facts->flight_dumps), prefix);
	if (slash)
		findings_hint(out,
			      "to see which rank did not join, run: torchfrtrace %.*s --prefix %s",
			      (int)(slash - prefix), prefix, slash + 1);
}

void explain_cause(const struct exit_facts *exit_facts, const struct cause *cause,
		   struct findings *out)
{
	if (cause->wait_count > 1)
		explain_waits(cause, out);
	else
		explain_first(cause, out);
	if (cause->for_host_memory)
		explain_host_memory(cause, out);
	if (cause->first->shortage.asked)
		explain_gpu_memory(&cause->first->shortage, out);
	if (cause->others && cause->wait_count <= 1 && !exit_facts->is_running)
		explain_others(cause, out);
	if (exit_facts->flight_dumps)
		explain_flight(exit_facts, out);
}
