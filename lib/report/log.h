/* SPDX-License-Identifier: Apache-2.0 */
/* The decision log: a line of JSON for each verdict, sent to syslog or to a file. */
#pragma once

#include "engine/evaluate.h"

#define DECISION_SCHEMA 1

struct decision {
	const struct facts *job;
	const struct policy *policy;
	const struct verdict *verdict;
	time_t time;
};

/* A job is logged if it has a --train-* option or a finding, unless the mode is off. */
bool decision_is_due(const struct facts *job, const struct verdict *verdict);

/*
 * Adds the decision to OUT as one line of JSON, without the newline. Its members: schema, time,
 * stage, job, user, uid, partition, account, gpus (null where unknown), mode, verdict, rules,
 * would_refuse, overrides (arrays of rule ids), ignore (--train-ignore as typed), policy (hash),
 * node, drained, findings (each with rule, message and perhaps file, line, fault, uuid and pci).
 */
void decision_format(const struct decision *decision, struct text *out);

/*
 * Sends LINE where the policy's `log` says, or loses it. A full socket gets half a second if the
 * caller MAY_WAIT. A file on a network mount may stall, so a child writes it within two seconds.
 */
void decision_send(const char *log, const char *line, bool may_wait);

/* Both of the above. */
void decision_log(const struct decision *decision);
void decision_log_now(const struct facts *job, const struct policy *policy,
		      const struct verdict *verdict);
