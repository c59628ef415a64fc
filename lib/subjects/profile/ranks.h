/* SPDX-License-Identifier: Apache-2.0 */
/* The value of --train-profile-ranks: "all", or ranks and ranges such as "0,8-9". */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct ranks {
	bool all;
	uint64_t highest; /* of those named; 0 for "all" */
	uint64_t leading; /* every rank below this one is named, and this one is not */
};

/*
 * Returns 0, or -1 with the cause in ERROR. Adds the list without blanks, as the Python hook reads
 * it, to PLAIN, which may be NULL.
 */
int ranks_parse(const char *value, struct ranks *out, struct text *plain, struct error *error);

/* LIST is as ranks_parse() spells it. */
bool ranks_include(const char *list, uint64_t rank);
