/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/levels.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/spelling.h"

#define ID_MAX 80
#define EXACT_FIT (ID_MAX + 1)

static size_t item_fit(struct span item, const char *id)
{
	char pattern[ID_MAX];
	size_t literal = 0;

	if (span_is(item, id))
		return EXACT_FIT;
	if (item.length >= sizeof(pattern))
		return 0;
	snprintf(pattern, sizeof(pattern), "%.*s", SPAN_ARGS(item));
	for (size_t i = 0; i < item.length; i++)
		literal += !strchr("*?", item.at[i]);
	return literal < item.length && fnmatch(pattern, id, 0) == 0 ? literal + 1 : 0;
}

static size_t either_fit(struct span item, const char *id, bool as_script)
{
	size_t plain = item_fit(item, id), script = 0;
	char prefixed[ID_MAX];

	if (as_script) {
		snprintf(prefixed, sizeof(prefixed), "script.%s", id);
		script = item_fit(item, prefixed);
	}
	return script > plain ? script : plain;
}

size_t rule_list_fit(const char *list, const char *id, bool as_script)
{
	struct span item;
	size_t best = 0;

	while (next_word(&list, &item)) {
		size_t fit = either_fit(item, id, as_script);

		if (fit > best)
			best = fit;
	}
	return best;
}

int rule_list_validate(const struct policy_schema *schema, const char *list, struct error *error)
{
	struct span item;

	while (next_word(&list, &item)) {
		struct spelling guess = { item };
		const struct rule *rule;

		for (size_t i = 0; (rule = schema->rule_at(i)); i++)
			if (either_fit(item, rule->id, true))
				break;
		if (rule)
			continue;
		for (size_t i = 0; (rule = schema->rule_at(i)); i++)
			spelling_offer(&guess, rule->id);
		spelling_reject(&guess, "rule", error);
		return error_set(error, "%s; 'trainrig explain' lists them all", error->text);
	}
	return 0;
}

static bool is_malformed_option(const struct finding *finding)
{
	return finding->rule->flags & RULE_IS_SYNTAX;
}

bool level_by_site(const struct settings *settings, struct finding *finding)
{
	const char *id = finding->rule->id;
	const bool scripted = finding->basis.evidence == EVIDENCE_SCRIPT;
	/* What a script only suggests is a guess, whichever rule it falls under. */
	const bool is_guess = finding->level != LEVEL_REFUSE &&
			      (scripted || finding->rule->flags & RULE_IS_GUESS);
	size_t refuse =
		rule_list_fit(settings->refuse, id, scripted && finding->level == LEVEL_REFUSE);
	size_t warn = rule_list_fit(settings->warn, id, scripted);
	size_t ignore = rule_list_fit(settings->ignore, id, scripted);

	if (is_guess && refuse != EXACT_FIT)
		refuse = 0;
	if (is_malformed_option(finding))
		return true;
	if (ignore && ignore >= warn && ignore >= refuse)
		return false;
	if (finding->level == LEVEL_NOTE)
		return true;
	if (refuse > warn)
		finding->level = LEVEL_REFUSE;
	else if (warn || scripted)
		finding->level = LEVEL_WARN;
	return true;
}

bool level_is_overridden(const struct settings *settings, const char *list, const struct rule *rule)
{
	return settings->allow_ignore && !(rule->flags & (RULE_IS_SYNTAX | RULE_IS_SITES)) &&
	       rule_list_fit(list, rule->id, false);
}

enum level level_by_mode(enum mode mode, const struct finding *finding)
{
	static const enum level most[] = { [MODE_ENFORCE] = LEVEL_REFUSE,
					   [MODE_WARN] = LEVEL_WARN,
					   [MODE_AUDIT] = LEVEL_NOTE,
					   [MODE_OFF] = LEVEL_NOTE };

	if (finding->level < most[mode] || (is_malformed_option(finding) && mode != MODE_OFF))
		return finding->level;
	return most[mode];
}
