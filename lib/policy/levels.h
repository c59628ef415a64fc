/* SPDX-License-Identifier: Apache-2.0 */
/* How the site's lists of rules, --train-ignore and the mode change a finding's level. */
#pragma once

#include "policy/policy.h"

/*
 * A list of rules is ids or globs, with commas or blanks between them. Returns how closely its best
 * item fits ID, more for a more exact item, or 0 if none does. LIST may be NULL. AS_SCRIPT also
 * tries "script." + ID, which names the rule as applied to what a script says.
 */
size_t rule_list_fit(const char *list, const char *id, bool as_script);

/* Fails on an item that fits no rule, and names the nearest id. */
int rule_list_validate(const struct policy_schema *schema, const char *list, struct error *error);

/*
 * Changes FINDING's level as the site's refuse, warn and ignore lists say. The most exact item
 * decides, and the milder on a tie. A glob raises no guess. Returns false if the site ignores the
 * finding.
 */
bool level_by_site(const struct settings *settings, struct finding *finding);

/* True if `--train-ignore=LIST` lifts this rule. LIST may be NULL. */
bool level_is_overridden(const struct settings *settings, const char *list,
			 const struct rule *rule);

/* FINDING's level under MODE: at most a warning under warn, and a note under audit. */
enum level level_by_mode(enum mode mode, const struct finding *finding);
