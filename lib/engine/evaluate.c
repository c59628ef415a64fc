/* SPDX-License-Identifier: Apache-2.0 */
#include "engine/evaluate.h"

#include "policy/levels.h"
#include "subjects/job/job.h"
#include "subjects/launch/launch.h"

static void select_by_gpus(const struct facts *facts, uint64_t site_per_node, struct selectors *out)
{
	struct job_size size = job_size_of(&facts->request, site_per_node);

	out->gpus_known =
		!facts->request.heterogeneous && !facts->is_step && (size.no_gpus || size.max_gpus);
	out->min_gpus = size.min_gpus;
	out->max_gpus = size.max_gpus;
}

/* On a node, only what Slurm itself said counts, and the other nodes are assumed to be alike. */
struct selectors evaluate_selectors(const struct facts *facts, const struct policy *policy)
{
	const struct allocation *allocation = &facts->allocation;
	const struct request *request = &facts->request;
	struct selectors out = { request->value[RESOURCE_PARTITION],
				 request->value[RESOURCE_ACCOUNT], facts->user };
	struct settings so_far;

	out.qos = facts_on_node(facts) ? allocation->qos : request->value[RESOURCE_QOS];

	if (facts_on_node(facts)) {
		out.partition = allocation->partition;
		out.account = allocation->account;
		out.gpus_known = allocation->nodes || allocation->node_gpus;
		out.min_gpus =
			times(allocation->nodes ? allocation->nodes : 1, allocation->node_gpus);
		out.max_gpus = allocation->nodes ? out.min_gpus : UINT64_MAX;
		return out;
	}
	if (!policy || policy->scope_count < 2)
		return out;
	if (!out.partition && !facts->is_step && !request->unknown) {
		policy_settings(policy, NULL, &so_far);
		out.partition = so_far.default_partition;
	}
	select_by_gpus(facts, 0, &out);
	if (!out.gpus_known && request->value[RESOURCE_EXCLUSIVE]) {
		policy_settings(policy, &out, &so_far);
		select_by_gpus(facts, so_far.gpus_per_node, &out);
	}
	return out;
}

static struct context context_of(const struct facts *facts, const struct policy *policy,
				 const struct settings *settings)
{
	return (struct context){ facts, policy, settings,
				 job_size_of(&facts->request, settings->gpus_per_node) };
}

struct context evaluate_context(const struct facts *facts, const struct policy *policy,
				struct settings *settings)
{
	const struct selectors selectors = evaluate_selectors(facts, policy);

	policy_settings(policy, &selectors, settings);
	/* These two are asked for by hand, so they answer whatever the mode. */
	if (facts->stage == STAGE_INSPECT)
		settings->mode = MODE_ENFORCE;
	if (facts->stage == STAGE_PLAN && settings->mode == MODE_OFF)
		settings->mode = MODE_AUDIT;
	return context_of(facts, policy, settings);
}

static bool is_asked(const struct subject *subject, const struct context *context)
{
	return subject->stages & BIT(context->facts->stage);
}

static void check_options(const struct options *options, struct findings *out)
{
	const struct option_row *row;
	struct error cause;

	for (size_t i = 0; options->count && (row = option_at(i)); i++) {
		const char *value = options_get(options, row->name);

		if (!value)
			continue;
		if (option_validate(row, value, &cause) < 0 ||
		    (streq(row->name, OPTION_IGNORE) &&
		     rule_list_validate(&policy_schema, value, &cause) < 0))
			job_reject_option(row, value, &cause, out);
	}
}

/*
 * Slurm puts every option into the prolog's environment. One that is too long for execve() drains
 * each of the job's nodes, so the limit holds even when trainrig is off.
 */
static void check_limits(const struct facts *facts, struct findings *out)
{
	const struct option_row *row;
	struct error cause;

	for (size_t i = 0; !facts_on_node(facts) && (row = option_at(i)); i++) {
		const char *value = options_get(&facts->options, row->name);

		if (value && strlen(value) > VALUE_MAX && option_validate(row, value, &cause) < 0)
			job_reject_option(row, value, &cause, out);
	}
}

/* Turns a refusal into a warning that says why it is one. */
static void lift(struct finding *finding, const char *reason)
{
	finding->level = LEVEL_WARN;
	finding->remark = reason;
}

/* A job that has started keeps its verdict, so its steps are not refused for the same options. */
static bool is_decided(const struct facts *facts, const struct finding *finding)
{
	return facts->decided && finding->level == LEVEL_REFUSE &&
	       finding->basis.evidence == EVIDENCE_DECLARED;
}

/* Under --train-check=strict, what a script proves refuses, unless the site lowers its rule. */
static bool is_strict_about(const struct context *context, const struct finding *finding)
{
	return finding->level == LEVEL_REFUSE && finding->basis.evidence == EVIDENCE_SCRIPT &&
	       script_check_of(context->facts) == CHECK_STRICT &&
	       !rule_list_fit(context->settings->warn, finding->rule->id, true);
}

/* Applies the site's lists and --train-ignore, as if the mode were enforce. */
static void set_levels(const struct context *context, struct findings *findings)
{
	const char *ignore = options_get(&context->facts->options, OPTION_IGNORE);
	size_t kept = 0;

	for (size_t i = 0; i < findings->count; i++) {
		struct finding finding = findings->items[i];

		if (!level_by_site(context->settings, &finding) ||
		    is_decided(context->facts, &finding))
			continue;
		if (context->facts->caveat && !(finding.rule->flags & RULE_IS_SYNTAX))
			finding.basis.caveat = context->facts->caveat;
		if (is_strict_about(context, &findings->items[i]))
			finding.level = LEVEL_REFUSE;
		if (finding.level == LEVEL_REFUSE && finding.basis.caveat)
			lift(&finding, finding.basis.caveat);
		if (level_is_overridden(context->settings, ignore, finding.rule)) {
			/* What a node proves also decides whether it is drained, so it stays. */
			if (finding.level != LEVEL_REFUSE &&
			    (finding.basis.evidence != EVIDENCE_NODE ||
			     finding.rule->flags & RULE_IS_GUESS))
				continue;
			finding.overridden = finding.level == LEVEL_REFUSE;
		}
		if (finding.overridden)
			lift(&finding, "let through by --train-ignore");
		findings->items[kept++] = finding;
	}
	findings->count = kept;
}

static void check(const struct context *context, struct verdict *out)
{
	check_options(&context->facts->options, &out->findings);
	for (const struct subject *const *subject = subjects; *subject; subject++) {
		out->findings.basis = (struct basis){ EVIDENCE_DECLARED };
		if ((*subject)->check && is_asked(*subject, context))
			(*subject)->check(context, out);
	}
	set_levels(context, &out->findings);
}

struct doubt {
	const struct context *context;
	struct verdict *verdict;
};

static bool refuses_by(const struct verdict *verdict, enum mode mode, const struct rule *rule)
{
	for (size_t i = 0; i < verdict->findings.count; i++)
		if (verdict->findings.items[i].rule == rule &&
		    level_by_mode(mode, &verdict->findings.items[i]) == LEVEL_REFUSE)
			return true;
	return false;
}

/* A refusal stands only if it also would under each scope that may yet turn out to match. */
static void doubt_refusals(const struct settings *settings, void *data)
{
	const struct doubt *doubt = data;
	const struct facts *facts = doubt->context->facts;
	const struct context context = context_of(facts, doubt->context->policy, settings);
	/* Only a milder mode than the job's lifts anything: under audit, ask what enforce would do.
	 */
	const bool is_milder = settings->mode > doubt->context->settings->mode;
	struct findings *findings = &doubt->verdict->findings;
	struct verdict other = { 0 };

	if (!verdict_refuses(doubt->verdict))
		return;
	check(&context, &other);
	for (struct finding *finding = findings->items; finding < findings->items + findings->count;
	     finding++) {
		if (finding->level != LEVEL_REFUSE || finding->rule->flags & RULE_IS_SYNTAX ||
		    refuses_by(&other, is_milder ? settings->mode : MODE_ENFORCE, finding->rule))
			continue;
		lift(finding,
		     "whether this is refused depends on the job's partition, account or size");
		if (!facts_on_node(facts))
			rule_list_add(&doubt->verdict->deferred, finding->rule);
	}
	verdict_free(&other);
}

static void doubt_under_open_scopes(const struct context *context, struct verdict *out)
{
	const struct allocation *allocation = &context->facts->allocation;
	struct selectors selectors = evaluate_selectors(context->facts, context->policy);
	struct doubt doubt = { context, out };
	struct settings proven;

	/* That the other nodes have as many GPUs is enough to choose settings, but not to refuse.
	 */
	if (allocation->nodes > 1) {
		selectors.min_gpus = allocation->node_gpus;
		selectors.max_gpus = UINT64_MAX;
		policy_settings(context->policy, &selectors, &proven);
		doubt_refusals(&proven, &doubt);
	}
	policy_alternatives(context->policy, &selectors, doubt_refusals, &doubt);
}

/* The worst come first. Within a level, those about the options precede the script's, by line. */
static bool goes_before(const struct finding *a, const struct finding *b)
{
	if (a->level != b->level)
		return a->level > b->level;
	if ((a->basis.evidence == EVIDENCE_SCRIPT) != (b->basis.evidence == EVIDENCE_SCRIPT))
		return b->basis.evidence == EVIDENCE_SCRIPT;
	return a->basis.evidence == EVIDENCE_SCRIPT && a->basis.place.line < b->basis.place.line;
}

static void sort_findings(struct findings *findings)
{
	for (size_t i = 1; i < findings->count; i++) {
		struct finding moving = findings->items[i];
		size_t at = i;

		for (; at && goes_before(&moving, &findings->items[at - 1]); at--)
			findings->items[at] = findings->items[at - 1];
		findings->items[at] = moving;
	}
}

static void apply_mode(const struct context *context, struct findings *findings)
{
	const bool is_too_late = BIT(context->facts->stage) & (STAGE(TASK) | END_STAGES);

	for (size_t i = 0; i < findings->count; i++) {
		struct finding *finding = &findings->items[i];

		if (is_too_late && finding->level == LEVEL_REFUSE)
			finding->level = LEVEL_WARN;
		finding->would_refuse = finding->level == LEVEL_REFUSE;
		finding->level = level_by_mode(context->settings->mode, finding);
	}
}

void evaluate(const struct facts *facts, const struct policy *policy, struct verdict *out)
{
	struct settings settings;
	const struct context context = evaluate_context(facts, policy, &settings);

	*out = (struct verdict){ settings.mode, settings.log };
	if (settings.mode == MODE_OFF) {
		check_limits(facts, &out->findings);
		return;
	}
	out->gpus = job_size_gpus(&context.size);
	out->gpus_known = out->gpus || context.size.no_gpus;
	check(&context, out);
	if (verdict_refuses(out) && facts->stage != STAGE_INSPECT)
		doubt_under_open_scopes(&context, out);
	for (const struct subject *const *subject = subjects; *subject; subject++)
		if ((*subject)->fix && is_asked(*subject, &context) && verdict_refuses(out))
			(*subject)->fix(&context, &out->findings);
	sort_findings(&out->findings);
	apply_mode(&context, &out->findings);
}

void evaluate_components(const struct facts *components, size_t count, const struct policy *policy,
			 struct verdict *out)
{
	evaluate(&components[0], policy, out);
	for (size_t i = 1; i < count; i++) {
		struct verdict other;

		evaluate(&components[i], policy, &other);
		for (size_t at = 0; at < other.findings.count; at++)
			findings_copy(&out->findings, &other.findings.items[at]);
		verdict_free(&other);
	}
	sort_findings(&out->findings);
}
