/* SPDX-License-Identifier: Apache-2.0 */
/* Whether a step's ranks can meet: their interfaces, the master's name and its port. */
#pragma once

#include "subjects/subject.h"

extern const struct subject net_subject;

/* True for a job whose script is read. */
bool net_is_wanted(const struct context *context);

/*
 * What to find out for the task of FACTS, which is about to get the variables in EXPORTS and may be
 * a job's script. False if that is nothing.
 */
bool net_query_of(const struct facts *facts, const struct env_changes *exports, bool is_script,
		  struct net_query *out);
