/* SPDX-License-Identifier: Apache-2.0 */
/* The one lookup of a program's settings: its arguments over its file, by the program's grammar. */
#pragma once

#include "readers/script/walk.h"

struct json_object;

/* How a program reads its command line. Names are as name_fits() takes them. */
struct grammar {
	const char *const *switches; /* options that take no value, or one only after a = */
	/*
	 * If this is set, the two lists hold all of its options, and those end at its first
	 * operand. If not, options and operands may mix, and no option is unknown.
	 */
	const char *const *valued;
	const char *valued_letters; /* for getopt's clusters, such as -lN2; NULL for argparse */
	size_t abbreviation_min;    /* the shortest start of a name that it takes; 0 for none */
};

enum key_flag {
	KEY_IDENTIFIES = 1 << 0, /* only this program spells it so */
	KEY_SWITCH = 1 << 1, /* it may have no value, so a hole after it may be further options */
};

/* What one spelling means. A list of keys ends with zeroes, and the first row that fits counts. */
struct key {
	const char *name;
	int meaning; /* an index for settings_take(), or LOOKED_UP */
	unsigned flags;
};

/* The program's own function looks it up. It is listed so that a branch that sets it is noticed. */
#define LOOKED_UP (-1)

/* Fill it with settings_parse(), and settings_free() it to end. */
struct program_settings {
	const struct command_context *context;
	const struct grammar *grammar;
	struct words words;	    /* all that the program was given */
	struct words operands;	    /* where the options end at the first of them; else all words */
	struct argument *arguments; /* options and NAME=value words */
	size_t count;
	struct argument unknown; /* the first such option; its value is the nearest name, or NULL */
	bool has_gap;		 /* among the options is a word that is all holes */
	bool has_open_gap;	 /* and that may be options that matter */

	struct json_object *root; /* of its file; NULL if it has none */
	const char *file;
	bool is_yaml; /* set it before settings_open(), for a file that is YAML whatever its name */
};

struct program_settings settings_parse(const struct command_context *context,
				       const struct grammar *grammar, struct words words);

/* Adds the file at PATH, as files_document() does. */
bool settings_open(struct program_settings *settings, const char *path, const char *what);

void settings_free(struct program_settings *settings);

/* The last argument called NAME, holes and all. Its key is NULL if there is none. */
struct argument setting_argument(const struct program_settings *settings, const char *name);

/* NAME's value, from the arguments or else the file, with its strings in the facts. */
struct value setting_value(const struct program_settings *settings, const char *name);

/* The same for the first of NAMES that has one. */
struct value setting_of_any(const struct program_settings *settings, const char *const *names);

/* The same, with SWITCH_YES or SWITCH_NO for its number, or 0 if it is neither. */
struct value setting_switch(const struct program_settings *settings, const char *name);

/* The text of NAME, holes and all, or NULL. */
const char *setting_text(const struct program_settings *settings, const char *name);

/* True if an argument, or a key at the top of the file, fits one of PATTERNS. */
bool settings_mention(const struct program_settings *settings, const char *const *patterns);

const struct key *keys_find(const struct key *keys, struct span name);

/*
 * Stores each argument that one of KEYS fits in GIVEN, by its meaning. NAME=value words count only
 * WITH_OVERRIDES. Returns true if such a key identifies the program.
 */
bool settings_take(const struct program_settings *settings, const struct key *keys,
		   bool with_overrides, struct argument *given);

/*
 * True if there may be options that can't be seen. A hole is only a value if it follows one of
 * KEYS, which may be NULL, or an option whose name shows that it takes one.
 */
bool settings_may_hide(const struct program_settings *settings, const struct key *keys);

/* The same for any hole, even one that can hold no size. */
bool settings_may_hide_switches(const struct program_settings *settings);
