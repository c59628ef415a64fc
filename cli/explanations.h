/* SPDX-License-Identifier: Apache-2.0 */
/* What `trainrig explain` says of each rule. It is kept out of the plugin, which every job loads.
 */
#pragma once

struct explanation {
	const char *id;
	const char *why;    /* what must hold, and what happens to a job where it doesn't */
	const char *remedy; /* how a user gets past it */
};

/* NULL if the rule has none. */
const struct explanation *explanation_of(const char *id);
