/* SPDX-License-Identifier: Apache-2.0 */
/* Jobs from words, for the tests of evaluate(). */
#pragma once

#include "tests/unit/unit.h"

#include "engine/evaluate.h"

/* WORDS are long options, --name=value, with spaces between them. */
static inline void job_add_words(struct facts *job, const char *words)
{
	struct span rest = span_of(words), word, name, value;

	while (span_next(&rest, ' ', &word) && word.length) {
		char text[256];

		span_split((struct span){ word.at + 2, word.length - 2 }, '=', &name, &value);
		snprintf(text, sizeof(text), "%.*s", (int)value.length, value.at ? value.at : "");
		if (after_prefix(name.at, "train-"))
			options_set(&job->options, arena_copy(&job->script.arena, name), text);
		else if (resource_find(name) == RESOURCE_COUNT ||
			 request_set(&job->request, resource_find(name), text, NULL) < 0)
			fail_msg("bad word %s in %s", QUOTE_SPAN(word), words);
	}
}

/* Judges WORDS and then MORE, which may be NULL, as root's job at SITE. */
static inline struct verdict judge_words(const struct policy *site, const char *words,
					 const char *more)
{
	struct facts job = { .user = { true, 0, "root" } };
	struct verdict verdict;

	job_add_words(&job, words);
	job_add_words(&job, more);
	evaluate(&job, site, &verdict);
	facts_free(&job);
	return verdict;
}

/* The finding that has the verdict's fixes, or else one that has none. */
static inline const struct finding *fixed_by(const struct verdict *verdict)
{
	static const struct finding none;

	for (size_t i = 0; i < verdict->findings.count; i++)
		if (verdict->findings.items[i].fix_count)
			return &verdict->findings.items[i];
	return &none;
}

static inline void spell_fix(const struct fix *fix, struct text *out)
{
	for (size_t i = 0; i < fix->count; i++) {
		text_add(out, i ? " " : "");
		origin_spell(&fix->changes[i].origin, fix->changes[i].value, out);
	}
}

/* An exported variable, or "" if it is unset. */
static inline const char *exported(const struct verdict *verdict, const char *name)
{
	const struct env_change *change = env_changes_find(&verdict->env, name);

	return change && change->value ? change->value : "";
}

/* "refuse:layout.world warn:model.heads" */
static inline void expect_findings(const struct policy *site, const char *words,
				   const char *expected)
{
	struct verdict verdict = judge_words(site, words, NULL);
	struct text found = { 0 };

	for (size_t i = 0; i < verdict.findings.count; i++) {
		text_separate(&found, " ");
		text_printf(&found, "%s:%s", level_names[verdict.findings.items[i].level],
			    verdict.findings.items[i].rule->id);
	}
	if (!streq(text_string(&found), expected))
		fail_msg("%s: found \"%s\", expected \"%s\"", words, text_string(&found), expected);
	text_free(&found);
	verdict_free(&verdict);
}
