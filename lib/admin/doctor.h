/* SPDX-License-Identifier: Apache-2.0 */
/* Checks an installation: survey() gathers the facts, and diagnose() judges them. */
#pragma once

#include "base/parse.h"
#include "slurm/conf.h"
#include "subjects/gpu/gpu.h"

#define SURVEY_LIBRARIES_MAX 16

struct survey_library {
	const char *key; /* of the policy */
	char name[PATH_MAX];
	bool named;	      /* by the policy, not by default */
	struct error trouble; /* empty if it loads */
};

/* An error's text is empty where nothing went wrong. Large: allocate it. */
struct installation {
	const char *conf_path; /* NULL on a configless login node, which has no files of Slurm's */
	struct slurm_conf conf;
	struct plugstack stack;

	unsigned slurm_release; /* as VERSION_OF(); 0 if Slurm's commands gave none */
	struct error slurm_error;

	char plugin[PATH_MAX]; /* the listed one, or else the one that was installed */
	unsigned plugin_release;
	struct error plugin_error; /* it can't be read */
	struct error plugin_trust; /* users can replace it */
	bool options_offered;	   /* sbatch --help lists them */

	char policy[PATH_MAX];
	char policy_hash[17]; /* empty if there is no file */
	const char *mode;     /* of [site] */
	struct error policy_error, policy_trust;
	bool policy_private; /* users can't read it */

	struct error log_trouble; /* why records would be lost */
	bool log_is_readable;	  /* by any user */
	char log[PATH_MAX];	  /* of [site]; empty if it is off */

	/* The most that any scope asks. */
	enum gpu_level gpu_level;
	uint64_t gpu_deadline_ms;

	bool allows_rehearsals;		/* by the policy's [site] */
	struct error rehearsal_trouble; /* what this machine lacks for them */

	bool probes_built;
	size_t gpus_not_persistent;
	bool has_driver; /* NVIDIA's kernel module is loaded here */
	struct survey_library libraries[SURVEY_LIBRARIES_MAX];
	size_t library_count;
};

/*
 * Looks at the machine, and runs `sinfo --version` and `sbatch --help`; no daemon is asked.
 * CONF_PATH must outlive OUT. SELF is a program that, run as `SELF doctor --load=LIBRARY`, does
 * survey_load(). Fails only if Slurm's own files can't be read.
 */
int survey(const char *conf_path, const char *self, struct installation *out, struct error *error);

/* Loads a driver library into this process, which should then end. */
int survey_load(const char *library, struct error *error);

enum health { HEALTH_OK, HEALTH_WARNING, HEALTH_FAULT };

struct diagnosis {
	const char *check; /* a stable id */
	enum health health;
	const char *message;
	const char *fix; /* NULL if it is ok */
};

typedef void diagnosis_fn(const struct diagnosis *diagnosis, void *data);

/* Calls TELL with the result of each check that applies. Returns the worst. */
enum health diagnose(const struct installation *installation, diagnosis_fn *tell, void *data);

/*
 * The Slurm release that the SPANK plugin at PATH was built for, as VERSION_OF(). Reads the file
 * and runs none of it. Returns 0, or -1 with "PATH: cause" in ERROR.
 */
int plugin_file_release(const char *path, unsigned *release, struct error *error);

/* The same for a file's bytes. False unless they are a plugin for this machine's word size. */
bool plugin_image_release(struct span image, unsigned *release);
