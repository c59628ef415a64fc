/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/gpu/signs.h"

#include <stdio.h>

#define GIGABYTE 1000000000U
#define TIME_OUT_CAVEAT "a time-out proves nothing"

static enum gpu_weight weight_of(const struct gpu_sign *sign)
{
	return gpu_symptoms[sign->symptom].weight;
}

bool gpu_sign_proves_fault(const struct gpu_sign *sign)
{
	return weight_of(sign) == GPU_FAULT && sign->repeated;
}

static bool is_gap(const struct gpu_sign *sign)
{
	return gpu_symptoms[sign->symptom].rule == GPU_RULE_UNCHECKED;
}

bool gpu_report_is_complete(const struct gpu_report *report)
{
	for (size_t i = 0; i < report->sign_count; i++)
		if (is_gap(&report->signs[i]))
			return false;
	return report->count > 0;
}

bool gpu_report_is_notable(const struct gpu_report *report)
{
	for (size_t i = 0; i < report->sign_count; i++)
		if (weight_of(&report->signs[i]) != GPU_ORDINARY)
			return true;
	return false;
}

struct quoted gpu_label(const struct gpu *gpu)
{
	struct quoted label;

	if (gpu->instance)
		snprintf(label.text, sizeof(label.text), "%u.%u", gpu->index, gpu->instance - 1);
	else
		snprintf(label.text, sizeof(label.text), "%u", gpu->index);
	return label;
}

/* Eight GPUs with one complaint get one line. A number alone would not find the card. */
static void name_gpus(struct text *out, const char *node, const struct gpu *first, size_t count)
{
	struct text aside = { 0 };

	text_add(&aside, first->uuid);
	if (first->pci[0]) {
		text_separate(&aside, " ");
		text_printf(&aside, "at %s", first->pci);
	}
	if (count > 1) {
		text_separate(&aside, ", ");
		text_printf(&aside, "and %zu more", count - 1);
	}
	text_printf(out, "%s: GPU %s", node, gpu_label(first).text);
	if (aside.length)
		text_printf(out, " (%s)", text_string(&aside));
	text_free(&aside);
}

struct gpu_list {
	const struct gpu *items[GPU_MAX];
	size_t count;
};

/* Gives the finding that was just added its own copy of the GPUs. */
static void attach_gpus(const struct gpu_list *list, struct findings *out)
{
	struct finding *finding = findings_last(out);
	struct gpu *copies = finding && list->count
				     ? arena_take(&out->arena, list->count * sizeof(*copies))
				     : NULL;

	if (!copies)
		return;
	for (size_t i = 0; i < list->count; i++)
		copies[i] = *list->items[i];
	finding->gpus = copies;
	finding->gpu_count = list->count;
}

void gpu_finding_add(struct findings *out, enum gpu_rule rule, const char *node,
		     const struct gpu *gpu, const char *format, ...)
{
	struct text line = { 0 };
	va_list args;

	if (gpu)
		name_gpus(&line, node, gpu, 1);
	else
		text_add(&line, node);
	text_add(&line, " ");
	va_start(args, format);
	text_vprintf(&line, format, args);
	va_end(args);
	findings_add_at(out, &gpu_rules[rule], LEVEL_WARN, "%s", text_string(&line));
	attach_gpus(&(struct gpu_list){ { gpu }, gpu != NULL }, out);
	text_free(&line);
}

void gpu_blame_node(const char *node, struct findings *out)
{
	findings_hint(out, "this points to the node, which --exclude=%s avoids", node);
}

static bool are_alike(const struct gpu_sign *a, const struct gpu_sign *b)
{
	return a->symptom == b->symptom && a->repeated == b->repeated &&
	       (a->gpu == GPU_WHOLE_NODE) == (b->gpu == GPU_WHOLE_NODE) &&
	       streq(a->detail, b->detail);
}

/* False if it added no finding, as when an earlier sign's has this one's GPU too. */
static bool tell_sign(const struct gpu_report *report, const struct gpu_sign *sign,
		      const char *node, enum level level, struct findings *out)
{
	const struct gpu_symptom_row *row = &gpu_symptoms[sign->symptom];
	struct gpu_list alike = { 0 };
	struct text line = { 0 };

	for (const struct gpu_sign *other = report->signs;
	     other < report->signs + report->sign_count; other++) {
		if (!are_alike(other, sign))
			continue;
		if (other < sign)
			return false;
		if (other->gpu != GPU_WHOLE_NODE && alike.count < GPU_MAX)
			alike.items[alike.count++] = &report->gpus[other->gpu];
	}
	if (alike.count)
		name_gpus(&line, node, alike.items[0], alike.count);
	else
		text_add(&line, node);
	text_printf(&line, " %s%s%s", row->words, sign->detail[0] ? ": " : "", sign->detail);
	if (!sign->repeated && (row->weight == GPU_FAULT || sign->symptom == GPU_TMA_FAILED))
		text_add(&line, " (not confirmed)");
	findings_add_at(out, &gpu_rules[row->rule], level, "%s", text_string(&line));
	text_free(&line);
	if (!findings_last(out))
		return false;
	attach_gpus(&alike, out);
	findings_last(out)->proves_fault = gpu_sign_proves_fault(sign);
	return true;
}

void gpu_judge_node(const struct facts *facts, bool drains, struct findings *out)
{
	const struct gpu_report *report = facts->gpus.report;

	for (const struct gpu_sign *sign = report->signs; sign < report->signs + report->sign_count;
	     sign++) {
		const bool proven = gpu_sign_proves_fault(sign);

		out->basis = (struct basis){ EVIDENCE_NODE };
		if (facts->stage == STAGE_PROLOG && !drains)
			out->basis.caveat = "the policy does not drain";
		else if (facts->stage == STAGE_PROLOG && !proven && weight_of(sign) != GPU_WEAR)
			out->basis.caveat = "only a proven fault drains";
		else if (facts->gpus.drain_withheld)
			out->basis.caveat = "gpu_drain_limit is reached, or could not be checked";
		tell_sign(report, sign, facts->allocation.node, proven ? LEVEL_REFUSE : LEVEL_WARN,
			  out);
	}
}

static bool lacks_tma(const struct gpu *gpu, const struct gpu_needs *needs, struct text *why)
{
	bool too_old = gpu->cc && gpu->cc < GPU_TMA_CC;

	if (!needs->tma || (!too_old && gpu->tma != GPU_ABSENT))
		return false;
	if (too_old)
		text_printf(why, "has no TMA: it has compute capability %u.%u, and TMA needs 9.0",
			    VERSION_ARGS(gpu->cc));
	else
		text_add(why, "has a driver that offers no TMA");
	return true;
}

static bool lacks_cc(const struct gpu *gpu, const struct gpu_needs *needs, struct text *why)
{
	if (!gpu->cc || gpu->cc >= needs->cc)
		return false;
	text_printf(why, "has compute capability %u.%u, but the job needs %u.%u",
		    VERSION_ARGS(gpu->cc), VERSION_ARGS(needs->cc));
	return true;
}

static bool lacks_memory(const struct gpu *gpu, const struct gpu_needs *needs, struct text *why)
{
	/* In tenths, and rounded apart, so that the two never print as equal. */
	const unsigned long long has = gpu->memory / (GIGABYTE / 10);
	const unsigned long long wants = (needs->memory - 1) / (GIGABYTE / 10) + 1;

	if (!gpu->memory || gpu->memory >= needs->memory)
		return false;
	text_printf(why, "has %llu.%llu GB of memory, but the job needs %llu.%llu GB", has / 10,
		    has % 10, wants / 10, wants % 10);
	return true;
}

static const struct shortfall {
	enum gpu_rule rule;
	bool (*found)(const struct gpu *gpu, const struct gpu_needs *needs, struct text *why);
} shortfalls[] = {
	{ GPU_RULE_CAPABILITY, lacks_tma },
	{ GPU_RULE_CAPABILITY, lacks_cc },
	{ GPU_RULE_MEMORY, lacks_memory },
};

static void tell_shortfall(const struct shortfall *shortfall, const struct gpu_report *report,
			   const char *node, const struct gpu_needs *needs, struct findings *out)
{
	struct text why = { 0 }, others = { 0 }, line = { 0 };
	struct gpu_list short_of = { 0 };

	for (const struct gpu *gpu = report->gpus; gpu < report->gpus + report->count; gpu++)
		if (shortfall->found(gpu, needs, short_of.count ? &others : &why))
			short_of.items[short_of.count++] = gpu;
	if (short_of.count) {
		const struct gpu *first = short_of.items[0];

		name_gpus(&line, node, first, short_of.count);
		if (first->name[0])
			text_printf(&line, ", %s,", first->name);
		findings_add(out, &gpu_rules[shortfall->rule], "%s %s", text_string(&line),
			     text_string(&why));
		attach_gpus(&short_of, out);
	}
	text_free(&why);
	text_free(&others);
	text_free(&line);
}

static void tell_version(const struct gpu_report *report, const char *node,
			 const struct gpu_needs *needs, struct findings *out)
{
	if (report->cuda && report->cuda < needs->cuda)
		findings_add(out, &gpu_rules[GPU_RULE_VERSION],
			     "%s: driver %s supports CUDA %u.%u, but the job needs %u.%u", node,
			     report->driver, VERSION_ARGS(report->cuda), VERSION_ARGS(needs->cuda));
	if (needs->nccl && report->collective == GPU_SKIPPED)
		findings_add(out, &gpu_rules[GPU_RULE_UNCHECKED],
			     "%s: the all-reduce test is left out on GPUs that are shared, "
			     "partitioned or in use",
			     node);
}

static bool is_pass(enum gpu_outcome outcome)
{
	return outcome == GPU_PASSED || outcome == GPU_REMEMBERED;
}

/* A GPU that others are using is not tested, so its compute capability has to speak for it. */
static bool shows_tma(const struct gpu_report *report, const struct gpu *gpu)
{
	return is_pass(gpu->tma) ||
	       (gpu->cc && (gpu->active == GPU_SKIPPED || report->level < GPU_ACTIVE));
}

/* The first need that the report neither meets nor rules out, or NULL. */
static const char *unverified_need(const struct gpu_report *report, const struct gpu_needs *needs)
{
	static const struct gpu unknown = { 0 };

	for (size_t i = 0; i == 0 || i < report->count; i++) {
		const struct gpu *gpu = report->count ? &report->gpus[i] : &unknown;

		if (needs->tma && !shows_tma(report, gpu))
			return "tma";
		if (needs->cc && !gpu->cc)
			return "cc";
		if (needs->memory && !gpu->memory)
			return "mem";
	}
	if (needs->nccl && report->level == GPU_NCCL && !is_pass(report->collective) &&
	    report->collective != GPU_SKIPPED)
		return "nccl";
	return NULL;
}

/* Any other fault makes a job fail by itself, but this one would spoil its results unnoticed. */
static bool proves_wrong_data(const struct gpu_sign *sign)
{
	return sign->repeated &&
	       (sign->symptom == GPU_WRONG_DATA || sign->symptom == GPU_WRONG_SUMS);
}

static bool stops_job(const struct gpu_sign *sign, const struct gpu_needs *needs)
{
	if (proves_wrong_data(sign))
		return true;
	return needs && sign->repeated &&
	       (weight_of(sign) == GPU_FAULT || sign->symptom == GPU_UNAVAILABLE ||
		(needs->tma && sign->symptom == GPU_TMA_FAILED));
}

static bool is_time_out(const struct gpu_sign *sign)
{
	if (sign->symptom == GPU_KERNEL_HUNG || sign->symptom == GPU_FABRIC_DOWN)
		return !sign->repeated;
	return sign->symptom == GPU_TIMED_OUT || sign->symptom == GPU_FABRIC_STARTING;
}

/* Why a need that could not be verified stops no job, or NULL. */
static const char *excuse_for_gap(const struct gpu_report *report)
{
	if (report->other_vendor && !report->count)
		return "trainrig checks only NVIDIA's GPUs";
	for (size_t i = 0; i < report->sign_count; i++)
		if (is_time_out(&report->signs[i]))
			return TIME_OUT_CAVEAT;
	return NULL;
}

/* Any need stops a job on a proven fault, so the one to suggest is one that every GPU meets. */
static void advise_on_fault(const char *node, bool is_stopped, struct findings *out)
{
	if (is_stopped)
		findings_hint(out, "the fault is proven: submit again with --exclude=%s", node);
	else
		findings_hint(out,
			      "the fault is proven, so this job may fail: "
			      "--exclude=%s avoids the node, and --train-gpu=mem=1G stops a job "
			      "on such a GPU",
			      node);
}

void gpu_judge_job(const struct gpu_facts *gpus, const char *node, const struct gpu_needs *needs,
		   struct findings *out)
{
	const struct gpu_report *report = gpus->report;
	const size_t first = out->count;
	const char *unverified;

	for (const struct gpu_sign *sign = report->signs; sign < report->signs + report->sign_count;
	     sign++) {
		/* Some releases don't tell the prolog about shards, so it takes their users for
		 * intruders. */
		if (gpus->shared && sign->symptom == GPU_IN_USE)
			continue;
		if (weight_of(sign) == GPU_ORDINARY && !(needs && is_gap(sign)))
			continue;
		if (is_gap(sign) && report->other_vendor && !report->count)
			out->basis.caveat = excuse_for_gap(report);
		else
			out->basis.caveat = sign->symptom == GPU_TIMED_OUT ? TIME_OUT_CAVEAT : NULL;
		if (tell_sign(report, sign, node,
			      stops_job(sign, needs) ? LEVEL_REFUSE : LEVEL_WARN, out) &&
		    gpu_sign_proves_fault(sign))
			advise_on_fault(node, stops_job(sign, needs), out);
	}
	out->basis.caveat = NULL;
	if (!needs)
		return;
	for (size_t i = 0; i < COUNT_OF(shortfalls); i++)
		tell_shortfall(&shortfalls[i], report, node, needs, out);
	tell_version(report, node, needs, out);

	/* A fault or a shortfall already says why the need is not met. */
	for (size_t i = first; i < out->count; i++)
		if (out->items[i].level == LEVEL_REFUSE)
			return;
	unverified = unverified_need(report, needs);
	if (!unverified)
		return;
	out->basis.caveat = excuse_for_gap(report);
	findings_add_at(out, &gpu_rules[GPU_RULE_UNCHECKED], LEVEL_REFUSE,
			"%s: the job's need '%s' could not be verified", node, unverified);
}
