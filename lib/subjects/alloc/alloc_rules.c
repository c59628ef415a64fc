/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/alloc/alloc.h"

const struct rule alloc_rules[] = {
	[ALLOC_RULE_SYNTAX] = { "alloc.syntax", LEVEL_REFUSE, RULE_QUOTES_JOB },
	[ALLOC_RULE_KEY] = { "alloc.key", LEVEL_REFUSE, RULE_QUOTES_JOB },
	[ALLOC_RULE_VALUE] = { "alloc.value", LEVEL_REFUSE, RULE_QUOTES_JOB },
	[ALLOC_RULE_MISREAD] = { "alloc.misread", LEVEL_REFUSE, RULE_QUOTES_JOB },
	[ALLOC_RULE_SIZE] = { "alloc.size", LEVEL_REFUSE },
	[ALLOC_RULE_FORM] = { "alloc.form", LEVEL_WARN, RULE_QUOTES_JOB },
	[ALLOC_RULE_UNKNOWN] = { "alloc.unknown", LEVEL_WARN, RULE_IS_GUESS | RULE_QUOTES_JOB },
	[ALLOC_RULE_VERSION] = { "alloc.version", LEVEL_NOTE },
	[ALLOC_RULE_USELESS] = { "alloc.useless", LEVEL_WARN },
	[ALLOC_RULE_HIDDEN] = { "alloc.hidden", LEVEL_WARN, RULE_QUOTES_JOB },
	[ALLOC_RULE_LOCKED] = { "alloc.locked", LEVEL_WARN },
	[ALLOC_RULE_CONFLICT] = { "alloc.conflict", LEVEL_WARN },
	[ALLOC_RULE_UNAPPLIED] = { "alloc.unapplied", LEVEL_WARN },
	{ 0 },
};
