/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/rehearse/rehearse.h"

/* Enough to show a cause, where a loop fails in the same way many times. */
#define COMMANDS_SHOWN 5

enum { RULE_FAILED, RULE_UNSURE, RULE_COMMAND, RULE_STOPPED };

static const struct rule rules[] = {
	[RULE_FAILED] = { "rehearse.failed", LEVEL_REFUSE, RULE_QUOTES_JOB | RULE_IS_FORECAST },
	[RULE_UNSURE] = { "rehearse.unsure", LEVEL_WARN, RULE_QUOTES_JOB | RULE_IS_GUESS },
	[RULE_COMMAND] = { "rehearse.command", LEVEL_WARN, RULE_QUOTES_JOB | RULE_IS_GUESS },
	[RULE_STOPPED] = { "rehearse.stopped", LEVEL_NOTE, RULE_QUOTES_JOB },
	{ 0 },
};

static const struct option_row options[] = {
	{ OPTION_REHEARSE, NULL, "in sbatch: first run the job's start in a sandbox",
	  .help_place = 2 },
	{ 0 },
};

int rehearse_parse_timeout(struct span value, void *member, struct error *error)
{
	if (parse_duration_ms(value, member, error) < 0)
		return -1;
	return *(uint64_t *)member ? 0 : error_set(error, "a time limit cannot be 0");
}

static int parse_memory(struct span value, void *member, struct error *error)
{
	return parse_binary_bytes(value, member, error);
}

#define AT(member) MEMBER(struct rehearse_settings, member)

static const char *const permissions[] = { "allow", "deny", NULL };

static const struct policy_key keys[] = {
	{ { "rehearse", FIELD_CHOICE, AT(is_denied), .choices = permissions }, "allow" },
	{ { "rehearse_timeout", FIELD_CUSTOM, AT(timeout_ms), .parse = rehearse_parse_timeout },
	  "120s" },
	{ { "rehearse_memory", FIELD_CUSTOM, AT(memory), .parse = parse_memory }, "8G" },
	{ .field.name = NULL },
};

struct rehearse_settings rehearse_settings_of(const struct settings *settings)
{
	struct rehearse_settings out = { 0 };

	settings_read(settings, keys, &out);
	return out;
}

static void point_at(const struct rehearsal *rehearsal, unsigned line, struct findings *out)
{
	out->basis.place = (struct place){ line ? rehearsal->script : NULL, line };
}

/* An earlier exception is shown too if the job then died, since it may be the cause. */
static void check_commands(const struct rehearsal *rehearsal, const struct outcome *outcome,
			   struct findings *out)
{
	const size_t before = out->count;

	for (const struct event *event = rehearsal->events;
	     event && out->count - before < COMMANDS_SHOWN; event = event->next) {
		const bool is_passed = event->kind == EVENT_DEATH && event != outcome->death;

		point_at(rehearsal, event->script_line, out);
		if (event->kind == EVENT_SETUP)
			findings_add(out, &rules[RULE_COMMAND],
				     "'%s' failed, and the script went on", event->text);
		else if (is_passed &&
			 (event->death == DEATH_PROGRAM || outcome->ending == ENDING_UNSURE))
			findings_add(out, &rules[RULE_COMMAND], "%s, and the script went on",
				     event->text);
	}
}

static void check(const struct context *context, struct verdict *verdict)
{
	const struct rehearsal *rehearsal = &context->facts->rehearsal;
	struct findings *out = &verdict->findings;
	struct outcome outcome;
	struct error message;

	if (!rehearsal->events)
		return;
	outcome = rehearsal_outcome(rehearsal);
	check_commands(rehearsal, &outcome, out);
	message = outcome.reason;
	if (outcome.place.file)
		error_set(&message, "%s:%u: %s", outcome.place.file, outcome.place.line,
			  message.text);
	point_at(rehearsal, outcome.script_line, out);
	if (outcome.ending == ENDING_FAILED)
		findings_add(out, &rules[RULE_FAILED], "%s", message.text);
	else if (outcome.ending == ENDING_UNSURE)
		findings_add(out, &rules[RULE_UNSURE], "%s (no proof: %s)", message.text,
			     outcome.doubt.text);
	else if (outcome.ending == ENDING_STOPPED)
		findings_add(out, &rules[RULE_STOPPED], "%s", message.text);
}

const struct subject rehearse_subject = { STAGE(SUBMIT), rules, options, keys, check };
