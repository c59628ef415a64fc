/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/gpu/gpu.h"

#include <inttypes.h>

#include "base/keyval.h"
#include "subjects/gpu/events.h"
#include "subjects/gpu/features.h"
#include "subjects/gpu/signs.h"
#include "subjects/tma/tma.h"

#define OPTION_GPU "train-gpu"
#define AUTO_TIMEOUT_MS 15000

/* Far above the usual defaults of 64 KiB and 8 MiB, and far below what a site sets on purpose. */
#define LOCKABLE_MIN ((uint64_t)1 << 30)

/* No GPU or driver is near version 50, so "cc=90" and "cuda=124" have lost their dot. */
static int parse_need_version(struct span value, void *member, struct error *error)
{
	unsigned *version = member;

	if (parse_version(value, version, NULL) < 0 || *version < VERSION_OF(1, 0) ||
	    *version >= VERSION_OF(50, 0))
		return error_set(error, "expected a version such as 9.0 or 12.4");
	return 0;
}

static int parse_memory(struct span value, void *member, struct error *error)
{
	return parse_bytes(value, member, error);
}

int gpu_needs_parse(const char *list, struct gpu_needs *out, struct error *error)
{
	static const struct field fields[] = {
		{ FIELD(struct gpu_needs, tma, FLAG) },
		{ FIELD(struct gpu_needs, cc, CUSTOM), .parse = parse_need_version },
		{ "mem", FIELD_CUSTOM, MEMBER(struct gpu_needs, memory), .parse = parse_memory },
		{ FIELD(struct gpu_needs, cuda, CUSTOM), .parse = parse_need_version },
		{ FIELD(struct gpu_needs, nccl, FLAG) },
		{ 0 },
	};
	struct gpu_needs needs = { 0 };

	*out = needs;
	if (keyval_parse(span_of(list), ',', fields, 0, &needs, error) < 0)
		return -1;
	*out = needs;
	return 0;
}

static int validate_needs(const char *value, struct error *error)
{
	return gpu_needs_parse(value, &(struct gpu_needs){ 0 }, error);
}

static const struct option_row options[] = {
	{ OPTION_GPU, "LIST", "what the GPUs must have: tma, cc=9.0, mem=80G, cuda=12.4, nccl",
	  validate_needs },
	{ 0 },
};

bool gpu_needs_of(const struct facts *facts, struct gpu_needs *out)
{
	const char *list = options_get(&facts->options, OPTION_GPU);
	const char *specs = options_get(&facts->options, OPTION_TMA);
	const bool has_list = gpu_needs_parse(list, out, NULL) == 0 && list;
	const bool has_specs = specs && tma_validate(specs, NULL) == 0;

	out->tma |= has_specs;
	return has_list || has_specs;
}

bool gpu_job_spans_nodes(const struct facts *facts)
{
	return facts->allocation.nodes > 1 || facts->request.allocated_nodes > 1 ||
	       facts->request.heterogeneous;
}

enum gpu_level gpu_needs_level(const struct gpu_needs *needs)
{
	if (needs->nccl)
		return GPU_NCCL;
	return needs->tma ? GPU_ACTIVE : GPU_PASSIVE;
}

static int parse_capability(struct span value, void *member, struct error *error)
{
	if (!memchr(value.at, '.', value.length))
		return error_set(error, "expected a compute capability with a point, such as 9.0");
	return parse_version(value, member, error);
}

static int parse_duration(struct span value, void *member, struct error *error)
{
	return parse_duration_ms(value, member, error);
}

static int parse_deadline(struct span value, void *member, struct error *error)
{
	if (parse_duration_ms(value, member, error) < 0)
		return -1;
	return *(uint64_t *)member ? 0 : error_set(error, "a deadline cannot be 0");
}

/* `auto` leaves it at 0. */
static int parse_timeout(struct span value, void *member, struct error *error)
{
	*(uint64_t *)member = 0;
	return span_is(value, "auto") ? 0 : parse_deadline(value, member, error);
}

static int parse_drain_limit(struct span value, void *member, struct error *error)
{
	struct drain_limit *limit = member;

	*limit = (struct drain_limit){ 0 };
	if (span_is(value, "none"))
		return 0;
	limit->is_percentage = value.length && value.at[value.length - 1] == '%';
	value.length -= limit->is_percentage;
	if (parse_number(value, 1, limit->is_percentage ? 100 : COUNT_MAX, &limit->number, NULL) <
	    0)
		return error_set(error,
				 "expected a number of nodes, a percentage such as 5%%, or none");
	return 0;
}

/* A relative path would let the working directory choose what root loads. */
static int validate_library(const char *value, struct error *error)
{
	if (value[0] != '/' && strchr(value, '/'))
		return error_set(error, "expected an absolute path or a soname");
	return 0;
}

static int validate_root(const char *value, struct error *error)
{
	if (value[0] != '/' || strpbrk(value, "*?[\\"))
		return error_set(error, "expected an absolute path with no wildcard");
	return 0;
}

#define AT(member) MEMBER(struct gpu_settings, member)

static const struct policy_key keys[] = {
	{ { "gpu_cc", FIELD_CUSTOM, AT(cc), .parse = parse_capability }, "" },
	{ { "gpu_check", FIELD_CHOICE, AT(check), .choices = gpu_level_names }, "passive" },
	{ { "gpu_fault", FIELD_CHOICE, AT(drain),
	    .choices = (const char *const[]){ "report", "drain", NULL } },
	  "report" },
	{ { "gpu_drain_limit", FIELD_CUSTOM, AT(drain_limit), .parse = parse_drain_limit },
	  "none" },
	{ { "gpu_timeout", FIELD_CUSTOM, AT(timeout_ms), .parse = parse_timeout }, "auto" },
	{ { "nccl_timeout", FIELD_CUSTOM, AT(nccl_timeout_ms), .parse = parse_deadline }, "120s" },
	{ { "gpu_recheck", FIELD_CUSTOM, AT(recheck_ms), .parse = parse_duration }, "6h" },
	{ { "cuda_library", FIELD_STRING, AT(cuda_library) }, "", validate_library },
	{ { "nvml_library", FIELD_STRING, AT(nvml_library) }, "", validate_library },
	{ { "nccl_library", FIELD_STRING, AT(nccl_library) }, "", validate_library },
	{ { "sysfs", FIELD_STRING, AT(sysfs) }, "/sys", validate_root },
	{ { "procfs", FIELD_STRING, AT(procfs) }, "/proc", validate_root },
	{ { "kernel_log", FIELD_STRING, AT(kernel_log) }, "/dev/kmsg", validate_root },
	{ .field.name = NULL },
};

struct gpu_settings gpu_settings_of(const struct settings *settings)
{
	struct gpu_settings out = { .state_dir = settings->state_dir };

	settings_read(settings, keys, &out);
	out.timeout_is_auto = !out.timeout_ms;
	if (out.timeout_is_auto)
		out.timeout_ms = AUTO_TIMEOUT_MS;
	/* The policy may have said off, or named other libraries. */
	if (settings->broken)
		out.check = GPU_OFF;
	return out;
}

/* Before the job has nodes, only the policy's gpu_cc can rule a need out. */
static void check_site(const struct gpu_needs *needs, unsigned cc, struct findings *out)
{
	const struct rule *rule = &gpu_rules[GPU_RULE_CAPABILITY];

	if (cc && needs->tma && cc < GPU_TMA_CC)
		findings_add(out, rule,
			     "TMA needs compute capability 9.0, but the site's GPUs for this job "
			     "have %u.%u",
			     VERSION_ARGS(cc));
	if (cc && cc < needs->cc)
		findings_add(out, rule,
			     "the job needs compute capability %u.%u, but the site's GPUs for it "
			     "have %u.%u",
			     VERSION_ARGS(needs->cc), VERSION_ARGS(cc));
}

static bool has_rdma(const struct gpu_report *report)
{
	for (size_t i = 0; report && i < report->port_count; i++)
		if (report->ports[i].is_up)
			return true;
	return false;
}

/* RDMA sends only from locked memory. */
static void check_locking(const struct gpu_facts *gpus, const char *node, struct findings *out)
{
	if (!gpus->locking_limited || gpus->lockable >= LOCKABLE_MIN || !has_rdma(gpus->report))
		return;
	findings_add(out, &gpu_rules[GPU_RULE_MEMLOCK],
		     "%s: tasks may lock only %" PRIu64 " KiB of memory, too little for RDMA", node,
		     gpus->lockable >> 10);
	findings_hint(out,
		      "run 'ulimit -l unlimited' before you submit, or ask the site to raise it");
}

/* NEEDS is NULL if the job states none. */
static void check_step(const struct facts *facts, const struct gpu_settings *settings,
		       const struct gpu_needs *needs, struct findings *out)
{
	const struct rule *unchecked = &gpu_rules[GPU_RULE_UNCHECKED];
	const char *node = facts->allocation.node;

	out->basis.evidence = EVIDENCE_NODE;
	if (settings->check != GPU_OFF && gpu_job_spans_nodes(facts))
		check_locking(&facts->gpus, node, out);
	if (settings->check != GPU_OFF && facts->gpus.report)
		gpu_judge_job(&facts->gpus, node, needs, out);
	else if (needs && settings->check == GPU_OFF)
		findings_add(out, unchecked,
			     "%s: the site has turned GPU checks off, so the job's needs were not "
			     "checked",
			     node);
	else if (needs && facts->gpus.none)
		findings_add(out, unchecked,
			     "%s: the job has no GPU here that trainrig can check, so its needs "
			     "were not checked",
			     node);
}

static void check(const struct context *context, struct verdict *out)
{
	const struct facts *facts = context->facts;
	const struct gpu_settings settings = gpu_settings_of(context->settings);
	struct gpu_needs needs;
	const bool has_needs = gpu_needs_of(facts, &needs);

	if (!facts_on_node(facts))
		check_site(&needs, settings.cc, &out->findings);
	else if (facts->stage == STAGE_STEP)
		check_step(facts, &settings, has_needs ? &needs : NULL, &out->findings);
	else if (BIT(facts->stage) & END_STAGES)
		gpu_judge_events(facts, &out->findings);
	else if (facts->gpus.report)
		gpu_judge_node(facts, settings.drain && settings.check != GPU_OFF, &out->findings);
	if (BIT(facts->stage) & JOB_STAGES && !context->size.no_gpus && !facts->gpus.none)
		gpu_judge_features(facts, settings.cc, &out->findings);
}

const struct subject gpu_subject = { JOB_STAGES | STAGE(PROLOG) | STAGE(INSPECT) | END_STAGES,
				     gpu_rules, options, keys, check };
