/* SPDX-License-Identifier: Apache-2.0 */
/* PYTHONPATH with and without the hook, and what a script would make of the difference. */
#pragma once

#include "base/env.h"

enum path_use {
	PATH_UNREAD,	/* or only printed, or read in a way that the hook can't change */
	PATH_EXTENDED,	/* $PYTHONPATH:/x, which has an empty entry if the variable is unset */
	PATH_TESTED,	/* ${PYTHONPATH:-src}, or a test for emptiness */
	PATH_AS_FOLDER, /* $PYTHONPATH/train.py, and anything else */
};

/* The last of those that shell CODE, which may be NULL, has. */
enum path_use python_path_use(const char *code);

/* The value in ENV less what trainrig has added, in ARENA. NULL if nothing is left. */
const char *python_path_of_user(char *const *env, struct arena *arena);
