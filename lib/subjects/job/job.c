/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/job/job.h"

enum {
	RULE_OPTION_VALUE,
	RULE_COMPONENTS,
	RULE_CONFIG_MISSING,
	RULE_CONFIG_INVALID,
	RULE_CONFIG_UNUSED,
	RULE_REQUIRE_LAYOUT,
	RULE_IGNORE,
	RULE_UNREADABLE,
};

static const struct rule rules[] = {
	[RULE_OPTION_VALUE] = { "option.value", LEVEL_REFUSE, RULE_IS_SYNTAX | RULE_QUOTES_JOB },
	[RULE_COMPONENTS] = { "layout.components", LEVEL_WARN },
	[RULE_CONFIG_MISSING] = { "config.missing", LEVEL_WARN, RULE_IS_GUESS | RULE_QUOTES_JOB },
	[RULE_CONFIG_INVALID] = { "config.invalid", LEVEL_REFUSE, RULE_QUOTES_JOB },
	[RULE_CONFIG_UNUSED] = { "config.unused", LEVEL_WARN, RULE_IS_GUESS | RULE_QUOTES_JOB },
	[RULE_REQUIRE_LAYOUT] = { "policy.require_layout", LEVEL_REFUSE, RULE_IS_SITES },
	[RULE_IGNORE] = { "policy.ignore", LEVEL_WARN, RULE_IS_SITES },
	[RULE_UNREADABLE] = { "policy.unreadable", LEVEL_WARN, RULE_IS_SITES },
	{ 0 },
};

static int validate_files(const char *value, struct error *error)
{
	struct span rest = span_of(value), path;

	while (span_next(&rest, ',', &path))
		if (!path.length)
			return error_set(error, "expected file names with commas between them");
	return 0;
}

/* The engine, which knows every rule, checks the ids. */
static int validate_rules(const char *value, struct error *error)
{
	return value[0] ? 0 : error_set(error, "expected rule ids");
}

static const struct option_row options[] = {
	{ OPTION_CONFIG, "FILE[,FILE]",
	  "take figures from a Hugging Face config.json or a DeepSpeed JSON file", validate_files },
	{ OPTION_IGNORE, "RULE[,RULE]",
	  "lift these refusals or silence these warnings, if the site allows", validate_rules,
	  .help_place = 6 },
	{ 0 },
};

static const struct policy_key keys[] = {
	{ { "require_layout", FIELD_FLAG, 0, sizeof(bool) }, "no" },
	{ .field.name = NULL },
};

const char *job_config_files(const struct facts *facts)
{
	return option_value(&(struct context){ facts }, &options[0]);
}

void job_reject_option(const struct option_row *row, const char *value, const struct error *cause,
		       struct findings *out)
{
	findings_add(out, &rules[RULE_OPTION_VALUE], "--%s=%s: %s", row->name, QUOTE(value),
		     cause->text);
}

static bool lacks_layout(const struct context *context)
{
	const struct facts *facts = context->facts;
	/* Only a client reads config files, and a job may have come without one. */
	const bool has_unread_config =
		facts->stage != STAGE_SUBMIT && job_config_files(facts) && !facts->script.configs;

	return (context->size.has_gpus || facts->allocation.node_gpus) && !facts->is_step &&
	       facts->stage != STAGE_PLAN && !facts_declare_layout(facts) && !has_unread_config;
}

static void check_policy(const struct context *context, struct findings *out)
{
	const struct facts *facts = context->facts;
	bool require_layout = false;

	settings_read(context->settings, keys, &require_layout);
	if (context->policy && context->policy->broken && facts->options.count)
		findings_add(out, &rules[RULE_UNREADABLE],
			     "the site's policy cannot be used, so trainrig only warns: %s",
			     context->policy->error.text);
	if (require_layout && lacks_layout(context)) {
		findings_add(out, &rules[RULE_REQUIRE_LAYOUT],
			     "this site wants GPU jobs to declare a layout");
		findings_hint(out, "for plain data parallelism, add --train-tp=1");
	}
	if (!context->settings->allow_ignore && options_get(&facts->options, OPTION_IGNORE))
		findings_add(out, &rules[RULE_IGNORE], "this site does not allow --train-ignore");
}

static void check_config(const struct facts *facts, const struct config *config,
			 struct findings *out)
{
	const figure_set unused = options_get(&facts->options, OPTION_MEMORY) ? 0 : MEMORY_FIGURES;
	bool has_figures = false;

	FOR_EACH_FIGURE(figure, ALL_FIGURES & ~unused)
		has_figures |= config->figures[figure].number != 0;
	if (!has_figures)
		findings_add(out, &rules[RULE_CONFIG_UNUSED],
			     "%s holds no model or batch figure that trainrig can use",
			     config->path);
	if (facts_lack_sizes_for(facts, config))
		findings_add(out, &rules[RULE_CONFIG_UNUSED],
			     "%s sets parallel sizes of its own, so its batch is checked only if "
			     "the job gives them too, as --train-tp, --train-pp or --train-cp",
			     config->path);
}

static void check_configs(const struct facts *facts, struct findings *out)
{
	for (const struct config *config = facts->script.configs; config; config = config->next)
		if (config->path)
			check_config(facts, config, out);
	for (const struct script_issue *seen = facts->script.issues; seen; seen = seen->next) {
		if (seen->kind == ISSUE_CONFIG_INVALID)
			findings_add(out, &rules[RULE_CONFIG_INVALID], "%s", seen->text);
		else if (seen->kind == ISSUE_CONFIG_UNREAD)
			findings_add_at(out, &rules[RULE_CONFIG_INVALID], LEVEL_WARN,
					"%s; its figures are not checked, and the job will fail "
					"unless its trainer can read it, as DeepSpeed reads Hjson",
					seen->text);
		else if (seen->kind == ISSUE_CONFIG_MISSING)
			findings_add(out, &rules[RULE_CONFIG_MISSING],
				     "%s; its figures are not checked", seen->text);
	}
}

static void check(const struct context *context, struct verdict *out)
{
	const struct facts *facts = context->facts;

	check_policy(context, &out->findings);
	check_configs(facts, &out->findings);
	if (facts->winning_component) {
		findings_add(&out->findings, &rules[RULE_COMPONENTS],
			     "the components have different --train-* options, but all tasks get "
			     "those of the %s",
			     facts->winning_component);
		findings_hint(&out->findings, "give them once, on the first component");
	}
}

const struct subject job_subject = { JOB_STAGES | STAGE(PLAN), rules, options, keys, check };
