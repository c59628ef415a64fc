/* SPDX-License-Identifier: Apache-2.0 */
/* Rules, and what they find: findings and their fixes. All of it is data until report/ prints it.
 */
#pragma once

#include "base/arena.h"
#include "model/figures.h"
#include "model/gpu_report.h"

enum level { LEVEL_NOTE, LEVEL_WARN, LEVEL_REFUSE };

/* "note", "warn", "refuse", then NULL. */
extern const char *const level_names[];

enum rule_flag {
	RULE_IS_SYNTAX = 1 << 0,  /* of an option: nothing lifts it, in any mode but off */
	RULE_IS_SITES = 1 << 1,	  /* the site's own demand, which --train-ignore can't lift */
	RULE_IS_GUESS = 1 << 2,	  /* only its exact id in the site's `refuse` raises it */
	RULE_QUOTES_JOB = 1 << 3, /* its message repeats a path or a value, which may be secret */
	RULE_OF_SCRIPT =
		1 << 4, /* it refuses only under --train-check=strict, or if the site says */
	RULE_IS_FORECAST = 1 << 5, /* its refusal is printed as "would fail" */
};

/*
 * One row of a subject's rule table, which ends with a row of zeroes. The id is public, and needs
 * a row in cli/explanations.c.
 */
struct rule {
	const char *id;
	enum level level;
	unsigned flags;
};

#define FIXES_MAX 3
#define FIX_CHANGES_MAX 18

/* Changes that make a job pass if all of them are made. */
struct fix {
	struct change {
		struct origin origin;
		const char *value;
	} changes[FIX_CHANGES_MAX];
	size_t count;
	const char *aside;	 /* constant words that follow the changes, or NULL */
	uint64_t dp, grad_accum; /* that the job would then have; 0 if unknown */
};

enum evidence {
	EVIDENCE_DECLARED, /* the job's request and options */
	EVIDENCE_SCRIPT,   /* its script: the finding only warns, unless the site raises it */
	EVIDENCE_NODE,	   /* this node, of which the job's other nodes know nothing */
};

/* What a finding rests on. */
struct basis {
	enum evidence evidence;
	struct place place;
	const char *caveat; /* why it can only warn, whatever the site says; or NULL */
	bool once;	    /* it adds nothing if the same was found at another place */
};

struct finding {
	const struct rule *rule;
	enum level level;
	struct basis basis;
	const char *message; /* what is wrong: one printable line, with no full stop */
	const char *figures; /* the message with its numbers, and "..." for every other insertion */
	const char *hint;    /* what to do about it, or NULL */
	struct fix *fixes[FIXES_MAX];
	size_t fix_count;
	const struct gpu *gpus; /* those that it is about */
	size_t gpu_count;
	bool proves_fault; /* of the node or those GPUs, whatever the level */

	/* Set by the engine. */
	const char *remark; /* in brackets after the message, such as why it is no refusal */
	bool overridden;    /* --train-ignore made it a warning */
	bool would_refuse;  /* under mode = enforce */
};

/* Zero it to start and findings_free() it to end. It owns copies of all its strings. */
struct findings {
	struct finding *items;
	size_t count;
	struct basis basis; /* for the findings that are added from now on */
	bool added;	    /* the last one to be offered was not dropped */
	struct arena arena;
};

#define FINDINGS_MAX 200

/*
 * Adds a finding at its rule's level, or at LEVEL. An exact repeat is dropped, and so is one that
 * finds no memory. A full list makes room only for a more severe finding.
 */
#define findings_add(out, rule, ...) findings_add_at((out), (rule), (rule)->level, __VA_ARGS__)
void findings_add_at(struct findings *out, const struct rule *rule, enum level level,
		     const char *format, ...) PRINTF_LIKE(4, 5);

/* Adds a finding from another list, without its fixes. */
void findings_copy(struct findings *out, const struct finding *finding);

/* The message as it may be shown outside the job: the script's and the options' text stays in. */
const char *finding_public_message(const struct finding *finding);

/* The finding that was just added, or NULL if it was dropped. */
struct finding *findings_last(struct findings *findings);

/* Gives that finding its hint. */
void findings_hint(struct findings *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds a copy of FIX to FINDING, which is one of OUT or NULL. */
void findings_add_fix(struct findings *out, struct finding *finding, const struct fix *fix);

/* Adds a change to FIX: the value at ORIGIN becomes NUMBER. OUT holds the text. */
void fix_change(struct findings *out, struct fix *fix, const struct origin *origin,
		uint64_t number);

/* Gives the finding that was just added a fix of one change. */
void findings_suggest(struct findings *out, const struct origin *origin, uint64_t number);

/* LEVEL_NOTE when there are none. */
enum level findings_worst(const struct findings *findings);

void findings_free(struct findings *findings);
