/* SPDX-License-Identifier: Apache-2.0 */
/* Judges how a rehearsal ended. */
#pragma once

#include "subjects/subject.h"

#define OPTION_REHEARSE "train-rehearse"

extern const struct subject rehearse_subject;

struct rehearse_settings {
	bool is_denied;
	uint64_t timeout_ms, memory;
};

struct rehearse_settings rehearse_settings_of(const struct settings *settings);

/* Reads a time limit into the uint64_t MEMBER, for the policy and for --timeout. */
int rehearse_parse_timeout(struct span value, void *member, struct error *error);

enum ending {
	ENDING_REACHED,
	ENDING_FAILED,	/* it died, and would on a node */
	ENDING_UNSURE,	/* it died, perhaps of the rehearsal */
	ENDING_STOPPED, /* at a limit, or it was never run */
};

struct outcome {
	enum ending ending;
	unsigned script_line;
	struct place place;	   /* in the program */
	struct error reason;	   /* what it reached, died of or was stopped by */
	struct error doubt;	   /* why a death proves nothing */
	const struct event *death; /* may be NULL */
};

/* REHEARSAL has at least one event. */
struct outcome rehearsal_outcome(const struct rehearsal *rehearsal);
