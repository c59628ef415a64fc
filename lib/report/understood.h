/* SPDX-License-Identifier: Apache-2.0 */
/* What the readers made of a job, so that silence isn't taken for approval. */
#pragma once

#include "base/json.h"
#include "model/script_facts.h"

/* Adds a line for each launch that was recognised, and for each thing that was not followed. */
void print_understood(const struct script_facts *reading, struct text *out);

/* Adds the member "understood", a list of the launches. */
void print_json_understood(const struct script_facts *reading, struct json *json);
