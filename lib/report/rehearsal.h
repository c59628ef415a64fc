/* SPDX-License-Identifier: Apache-2.0 */
/* A rehearsal's answer, to follow its findings. Neither adds anything if there was no rehearsal. */
#pragma once

#include "base/json.h"
#include "model/rehearsal.h"
#include "model/verdict.h"

/* Adds a line that says how far the job got, unless VERDICT refuses it for how it failed. */
void print_rehearsal(const struct rehearsal *rehearsal, const struct verdict *verdict,
		     struct text *out);

/* Adds the member "rehearsal". */
void print_json_rehearsal(const struct rehearsal *rehearsal, struct json *json);
