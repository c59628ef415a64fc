/* SPDX-License-Identifier: Apache-2.0 */
#ifndef TRAINRIG_POLICY_LINE_H
#define TRAINRIG_POLICY_LINE_H

#include "base/parse.h"

/* iniparser takes lines of 1022 bytes, and a key goes before the value. */
#define POLICY_VALUE_MAX 1000

struct policy_line {
	enum { LINE_BLANK, LINE_SITE, LINE_SCOPE, LINE_ENTRY } kind;
	struct span name;  /* the scope's, or the key */
	struct span value; /* as written, quotes included, less any comment */
};

/* Sorts one line, without its ending. Fails on anything that iniparser might read otherwise. */
int policy_line_scan(struct span text, struct policy_line *line, struct error *error);

#endif
