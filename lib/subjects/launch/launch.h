/* SPDX-License-Identifier: Apache-2.0 */
/* Whether a script's launchers fit the steps that start them. */
#pragma once

#include "subjects/subject.h"

extern const struct subject launch_subject;

enum script_check { CHECK_OFF, CHECK_WARN, CHECK_STRICT };

/* What the user asks for, by --train-check, TRAINRIG_CHECK or any other --train-* option. */
enum script_check script_check_of(const struct facts *facts);

/* True if the user has turned it off in so many words. */
bool script_check_is_declined(const struct facts *facts);
