/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/launch/rules.h"

#include "subjects/diagnose/diagnose.h"

/* The option casts doubt on the command's other findings, but not on this one. */
static void check_option(const struct command *command, struct findings *out)
{
	const struct launch *launch = &command->launch;
	const struct value *option = &launch->given[LAUNCH_UNKNOWN];
	const struct basis basis = out->basis;

	if (!has(launch, LAUNCH_UNKNOWN))
		return;
	if (!command->is_guess && !command->is_wrapped)
		out->basis.caveat = NULL;
	findings_add(out, &launch_rules[RULE_OPTION], "%s has no option %s", launch->launcher,
		     QUOTE(option->origin.key));
	if (option->text)
		findings_hint(out, "try --%s", option->text);
	else
		findings_hint(out, "if it is the program's, move it after the program");
	out->basis = basis;
}

static void check_command(const struct command *command, struct findings *out)
{
	const struct launch *launch = &command->launch;
	const size_t before = out->count;

	if (launch->needs_tasks)
		check_tasks(command, out);
	check_option(command, out);
	check_trainer(command, out);
	if (launch->launcher && !launch->has_unseen_options) {
		check_ranks(command, out);
		check_hangs(command, out);
	}
	if (out->count == before && !launch->has_unseen_options)
		advise_on_idling(command, out);
}

static void check_issue(const struct context *context, const struct script_issue *seen,
			struct findings *out)
{
	static const int rule_of[ISSUE_KIND_COUNT] = {
		[ISSUE_LIMIT] = RULE_LIMIT,
		[ISSUE_UNREAD] = RULE_UNREAD,
		[ISSUE_SYNTAX] = RULE_SYNTAX,
		[ISSUE_CONTINUATION] = RULE_CONTINUATION,
		[ISSUE_DIRECTIVE] = RULE_DIRECTIVE,
		[ISSUE_LINE_ENDS] = RULE_LINE_ENDS,
		[ISSUE_MISSPELT] = RULE_MISSPELT,
		[ISSUE_MISSING] = RULE_MISSING,
		[ISSUE_BROKEN_FILE] = RULE_BROKEN_FILE,
		[ISSUE_PYTHONPATH] = RULE_PYTHONPATH,
		[ISSUE_REJECTED] = RULE_REJECTED,
		[ISSUE_ARGUMENTS] = RULE_ARGUMENTS,
		[ISSUE_NODE_LIST] = RULE_MASTER,
		[ISSUE_NOT_EXECUTABLE] = RULE_NOT_EXECUTABLE,
		[ISSUE_EXIT] = RULE_EXIT,
		[ISSUE_ARRAY] = RULE_ARRAY,
		[ISSUE_NO_WAIT] = RULE_NO_WAIT,
		[ISSUE_LATE_TRAP] = RULE_LATE_TRAP,
		[ISSUE_TIME_LIMIT] = RULE_TIME_LIMIT,
	};

	if (!rule_of[seen->kind] ||
	    (seen->kind == ISSUE_PYTHONPATH && !diagnose_is_asked(context->facts)))
		return;
	out->basis = script_basis(context, seen->place);
	if (seen->kind == ISSUE_MISSING)
		out->basis.caveat = "it may be made before the job starts";
	/* This is sbatch's own refusal, which no policy changes. */
	if (seen->kind == ISSUE_REJECTED)
		out->basis = (struct basis){ EVIDENCE_DECLARED, seen->place };
	findings_add(out, &launch_rules[rule_of[seen->kind]], "%s", seen->text);
	if (seen->name)
		findings_hint(out, "%s", seen->name);
}

static void check(const struct context *context, struct verdict *out)
{
	const struct script_facts *reading = &context->facts->script;

	for (const struct command *command = reading->commands; command; command = command->next) {
		out->findings.basis = command_basis(context, command);
		check_command(command, &out->findings);
		check_pytorch(context, command, &out->findings);
	}
	for (const struct script_issue *seen = reading->issues; seen; seen = seen->next)
		check_issue(context, seen, &out->findings);
}

static const char *const check_levels[] = { "off", "warn", "strict", NULL };

static int validate_check(const char *value, struct error *error)
{
	return *value && parse_choice(span_of(value), check_levels, error) < 0 ? -1 : 0;
}

static const struct option_row options[] = {
	{ "train-check", "[=LEVEL]", "read the job's script: warn (the default), strict or off",
	  validate_check, .help_place = 1 },
	{ 0 },
};

static const char *asked_level(const struct facts *facts)
{
	const char *value = options_get(&facts->options, options[0].name);

	return value ? value : nonempty(env_get(facts->env, "TRAINRIG_CHECK"));
}

enum script_check script_check_of(const struct facts *facts)
{
	const char *value = asked_level(facts);
	int level;

	if (!value)
		return facts->options.count ? CHECK_WARN : CHECK_OFF;
	level = parse_choice(span_of(value), check_levels, NULL);
	return level < 0 ? CHECK_WARN : (enum script_check)level;
}

bool script_check_is_declined(const struct facts *facts)
{
	return asked_level(facts) && script_check_of(facts) == CHECK_OFF;
}

const struct subject launch_subject = { STAGE(SUBMIT), launch_rules, options, .check = check };
