/* SPDX-License-Identifier: Apache-2.0 */
/* The --train-* options that a job gives. Each subject defines its own. */
#pragma once

#include "base/error.h"

/* One row of a subject's option table, which ends with a row of zeroes. */
struct option_row {
	const char *name;     /* without the dashes in front */
	const char *argument; /* for --help; NULL for a switch */
	const char *help;
	int (*validate)(const char *value, struct error *error); /* NULL takes any value */
	unsigned help_place; /* from 1 for the everyday options, which come first in --help */
};

#define EVERYDAY_OPTIONS 6

/* As getopt's has_arg. An argument in the form "[=VALUE]" may be left out. */
static inline int option_has_arg(const struct option_row *row)
{
	return !row->argument ? 0 : after_prefix(row->argument, "[=") ? 2 : 1;
}

#define OPTIONS_MAX 48

/* The values as typed. Zero it to start and options_free() it to end. */
struct options {
	struct option_value {
		char *name, *value;
	} items[OPTIONS_MAX];
	size_t count;
};

/* NULL if the option is absent. A switch that is given has an empty value. */
const char *options_get(const struct options *options, const char *name);

/* Stores a copy of VALUE, unchecked, since a later one may replace it. NULL removes the option. */
void options_set(struct options *options, const char *name, const char *value);

/* Sets each option that FROM has. */
void options_take(struct options *options, const struct options *from);

bool options_equal(const struct options *a, const struct options *b);

void options_free(struct options *options);
