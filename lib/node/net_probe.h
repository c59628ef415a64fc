/* SPDX-License-Identifier: Apache-2.0 */
/* Finds out whether a step's ranks can meet. It looks up names, but connects to no other rank. */
#pragma once

#include "model/network.h"

/*
 * For a task, as its user. Answers NET's query in a child, within a second: what the resolver has
 * not said by then stays unknown. ENV is the task's. NODES are all of the job's, with commas
 * between, or NULL if they are not known.
 */
void net_probe(struct net_facts *net, char *const *env, const char *nodes);
