/* SPDX-License-Identifier: Apache-2.0 */
#ifndef TRAINRIG_POLICY_POLICY_H
#define TRAINRIG_POLICY_POLICY_H

#include <stddef.h>

#include "base/error.h"

#define POLICY_SIZE_MAX ((size_t)1 << 20)

struct policy_entry {
	char *key; /* in lower case */
	char *value;
	unsigned line;
};

struct policy_section {
	char *scope; /* its name as written; NULL for [site] */
	unsigned line;
	size_t first, count; /* its entries */
};

/* A policy file as strings. What the keys mean is for the caller. */
struct policy {
	struct policy_section *sections; /* in the file's order */
	size_t section_count;
	struct policy_entry *entries;
	size_t entry_count;
};

/*
 * Reads the LENGTH bytes of a policy file. Whatever iniparser would silently misread is an error,
 * as "NAME:LINE: cause", and so is a repeated section or key. Free POLICY after success.
 */
int policy_parse(const char *name, const char *bytes, size_t length, struct policy *policy,
		 struct error *error);

void policy_free(struct policy *policy);

#endif
