/* SPDX-License-Identifier: Apache-2.0 */
/* Prints what was found of a step that hangs or has died. */
#pragma once

#include "model/verdict.h"

/* Adds a paragraph for each rule: its first finding, and its others indented below that. */
void print_diagnosis(const struct verdict *verdict, struct text *out);
