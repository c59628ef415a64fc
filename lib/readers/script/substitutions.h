/* SPDX-License-Identifier: Apache-2.0 */
/* What the programs that scripts use inside $(...) would print. */
#pragma once

#include "readers/script/walk.h"

/* For shell_client's output(). CONTEXT's command is the one whose output is wanted. */
bool output_of(const struct command_context *context, struct text *out);
