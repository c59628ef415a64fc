/* SPDX-License-Identifier: Apache-2.0 */
/* The client's own command line, which SPANK doesn't offer. */
#pragma once

#include "base/text.h"

struct cmdline {
	struct text storage;
	const char **words; /* the program's name first */
	int count;	    /* 0 if it could not be read */
};

struct cmdline cmdline_read(void);

/* True if a ':' parts it into the components of a heterogeneous job. */
bool cmdline_has_components(const struct cmdline *line);

/* In init_post_opt: where the script or command starts, or `count`. Wrong if it has components. */
int cmdline_operands(const struct cmdline *line);

/* In init_post_opt: true if an option asks for a container. Slurm shows a plugin none of pyxis's.
 */
bool cmdline_has_container(const struct cmdline *line);

void cmdline_free(struct cmdline *line);
