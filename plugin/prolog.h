/* SPDX-License-Identifier: Apache-2.0 */
#ifndef TRAINRIG_PLUGIN_PROLOG_H
#define TRAINRIG_PLUGIN_PROLOG_H

#include <slurm/spank.h>

struct plugin_args;

/* Checks the job's GPUs and leaves its record. Returns -1 only where the policy drains the node. */
int prolog_run(spank_t spank, const struct plugin_args *args);

/* Removes the record. Always returns 0. */
int epilog_run(spank_t spank, const struct plugin_args *args);

#endif
