/* SPDX-License-Identifier: Apache-2.0 */
/* Command lines whose words may have holes (see shell/shell.h). */
#pragma once

#include "model/script_facts.h"
#include "readers/shell/shell.h"

struct words {
	const char *const *at;
	size_t count;
};

static inline struct words words_after(struct words words, size_t skipped)
{
	if (skipped > words.count)
		skipped = words.count;
	return (struct words){ words.at + skipped, words.count - skipped };
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* An option and its value as a command gives them, so that a fix can be spelled the same way. */
struct argument {
	struct span key;   /* "--nnodes", "+model.seq_length"; `at` is NULL if it is absent */
	const char *value; /* NULL if it has none */
	bool joined;	   /* by = and not by a blank */
	struct span name;  /* the key without its dashes, and spelled out if it was abbreviated */
};

/* Cuts WORD at its first equals sign, if it has one. */
struct argument argument_of(const char *word);

/* The value if it is a known number from 1 to COUNT_MAX, else 0. */
uint64_t argument_count(const struct argument *argument);

/* ARGUMENT as a fact, with its strings in ARENA. */
struct value argument_value(const struct argument *argument, struct arena *arena);

static inline struct value value_implied(uint64_t number)
{
	return (struct value){ number, .origin = { ORIGIN_IMPLIED } };
}

/* KEY without the dashes or plus signs in front. */
struct span key_name(struct span key);

/* A * at either end of PATTERN fits anything, and a _ also fits a dash. */
bool name_fits(struct span name, const char *pattern);

/* True if NAME fits one of PATTERNS, which end with NULL or are NULL. */
bool name_among(struct span name, const char *const *patterns);

/* What follows the last slash. */
struct span base_name(const char *path);

/* True for a word that is all holes, and so may be no word or several. */
bool word_is_gap(const char *word);

/* True for a word that may turn out to be options that matter. A path with a hole in it is not. */
bool word_is_open(const char *word);
