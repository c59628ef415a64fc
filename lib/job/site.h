/* SPDX-License-Identifier: Apache-2.0 */
#ifndef TRAINRIG_JOB_SITE_H
#define TRAINRIG_JOB_SITE_H

#include <sys/types.h>

#include "job/settings.h"
#include "policy/policy.h"

#define SITE_DEFAULT_PATH SYSCONFDIR "/trainrig.conf"

/* A valid policy. All zeroes is the site that has none. */
struct site {
	struct policy policy;
	struct scope *scopes; /* [site] first, then the scopes in the file's order */
	size_t scope_count;
	char hash[17]; /* of the file's bytes; empty if there is no file */
	bool broken;   /* the file can't be used, and `error` says why: the defaults hold, in warn
			  mode */
	struct error error;
};

enum site_trust {
	SITE_AS_GIVEN,
	SITE_TRUSTED, /* only if no ordinary user can write it: for all but `trainrig check` */
};

/*
 * Loads PATH, or for NULL the default path, which need not exist. Returns -1 if the site is
 * `broken`. Either way it can be used, and must be closed.
 */
int site_open(const char *path, enum site_trust trust, struct site *site);

/* The same for a file's content. */
int site_parse(const char *name, struct span content, struct site *site);

void site_close(struct site *site);

/* The owner of slurm.conf, who is trusted like root. */
uid_t site_admin(void);

/* True if the policy has any [scope]. */
bool site_has_scopes(const struct site *site);

/* What scopes select a job by. What is unknown leaves a scope open. */
struct selectors {
	const char *partition; /* or several with commas, of which the job will get one; or NULL */
	const char *account;   /* or NULL */
	uid_t uid;
	bool uid_known;
	uint64_t min_gpus, max_gpus;
	bool gpus_known;
};

/* The settings from [site] and the scopes that surely match. SITE and SELECTORS may be NULL. */
void site_settings(const struct site *site, const struct selectors *selectors,
		   struct settings *out);

/* Calls VISIT with the settings that would hold if one open scope matched, then if all did. */
void site_alternatives(const struct site *site, const struct selectors *selectors,
		       void (*visit)(const struct settings *settings, void *data), void *data);

/* The login name, or failing that the number. May ask the name service. */
struct quoted site_user_name(uid_t uid);

#endif
