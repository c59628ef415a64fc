/* SPDX-License-Identifier: Apache-2.0 */
#include "admin/doctor.h"

#include <inttypes.h>

#define SNIPPET PKGDATADIR "/plugstack.conf"
#define OUR_PROLOG PKGLIBEXECDIR "/prolog"
#define RELEASE "%u.%02u"

/* One check at work. It may speak several times, or not at all. */
struct visit {
	const char *check;
	struct error fix;
	enum health worst;
	diagnosis_fn *tell;
	void *data;
};

/* Say how to fix it first, then what was found. */
#define FIX(visit, ...) error_set(&(visit)->fix, __VA_ARGS__)

static PRINTF_LIKE(3, 4) void say(struct visit *visit, enum health health, const char *format, ...)
{
	struct text message = { 0 };
	va_list args;

	va_start(args, format);
	text_vprintf(&message, format, args);
	va_end(args);
	visit->tell(&(struct diagnosis){ visit->check, health, text_string(&message),
					 health == HEALTH_OK ? NULL : visit->fix.text },
		    visit->data);
	text_free(&message);
	if (health > visit->worst)
		visit->worst = health;
}

static void check_listed(const struct installation *it, struct visit *visit)
{
	const struct plugstack *stack = &it->stack;

	if (!it->conf_path) {
		FIX(visit, "run trainrig doctor on a compute node too");
		say(visit, HEALTH_WARNING,
		    "this configless machine has no plugstack.conf, so its line and any policy= "
		    "are not checked");
	} else if (stack->count == 1) {
		say(visit, HEALTH_OK, "%s lists trainrig", stack->place);
	} else if (stack->count) {
		FIX(visit, "keep one line, and remove the others");
		say(visit, HEALTH_FAULT, "trainrig is listed %u times, first at %s", stack->count,
		    stack->place);
	} else {
		if (stack->included_dir[0])
			FIX(visit, "ln -s " SNIPPET " %strainrig.conf, then restart slurmd",
			    stack->included_dir);
		else
			FIX(visit, "add 'include " SNIPPET "' to that file, then restart slurmd");
		say(visit, HEALTH_FAULT, "%s does not list trainrig, so no job is checked",
		    it->conf.plugstack);
	}
}

static void check_required(const struct installation *it, struct visit *visit)
{
	if (!it->stack.count || it->stack.required)
		return;
	FIX(visit, "change 'optional' to 'required'; to refuse nothing, set mode = warn");
	say(visit, HEALTH_FAULT, "%s says 'optional', so Slurm runs the jobs that trainrig refuses",
	    it->stack.place);
}

static void check_arguments(const struct installation *it, struct visit *visit)
{
	FIX(visit,
	    "the arguments are policy=/PATH and helper=/PATH; until then trainrig only warns");
	if (it->stack.stray_argument[0])
		say(visit, HEALTH_FAULT, "%s has the unknown argument %s", it->stack.place,
		    QUOTE(it->stack.stray_argument));
	if (it->stack.policy[0] && it->stack.policy[0] != '/')
		say(visit, HEALTH_FAULT, "%s names the policy by a relative path", it->stack.place);
}

/* pyxis sets the image's variables in task_init, and plugins are called in the order listed. */
static void check_order(const struct installation *it, struct visit *visit)
{
	if (!it->stack.later_pyxis[0])
		return;
	FIX(visit,
	    "list trainrig after pyxis; included files are read in the order of their names");
	say(visit, HEALTH_FAULT,
	    "pyxis (%s) comes after trainrig, so an image's variables replace trainrig's",
	    it->stack.later_pyxis);
}

static bool is_wrong_release(const struct installation *it)
{
	return it->plugin_release && it->slurm_release && it->plugin_release != it->slurm_release;
}

static void check_plugin_file(const struct installation *it, struct visit *visit)
{
	if (it->plugin_error.text[0] && !it->options_offered) {
		FIX(visit, "install trainrig on this machine, or list its absolute path; while a "
			   "required plugin is missing, every job fails");
		say(visit, HEALTH_FAULT, "%s", it->plugin_error.text);
	}
	if (it->plugin_trust.text[0]) {
		FIX(visit, "give it and its directories to root, with no write access for others");
		say(visit, HEALTH_FAULT, "users can replace the plugin, which runs as root: %s",
		    it->plugin_trust.text);
	}
}

static void check_release(const struct installation *it, struct visit *visit)
{
	if (!it->slurm_release) {
		FIX(visit, "put Slurm's commands on PATH, and see what 'sinfo --version' says");
		say(visit, HEALTH_WARNING, "Slurm's release is unknown: %s", it->slurm_error.text);
	} else if (is_wrong_release(it)) {
		FIX(visit,
		    "build trainrig against the headers of Slurm " RELEASE ", and install it",
		    VERSION_ARGS(it->slurm_release));
		say(visit, HEALTH_FAULT,
		    "%s was built for Slurm " RELEASE ", and will not load in this Slurm " RELEASE,
		    it->plugin, VERSION_ARGS(it->plugin_release), VERSION_ARGS(it->slurm_release));
	} else if (it->plugin_release) {
		say(visit, HEALTH_OK, "%s was built for this Slurm, " RELEASE, it->plugin,
		    VERSION_ARGS(it->slurm_release));
	}
}

/* Catches what the checks above can't see, such as a missing library or another broken plugin. */
static void check_loads(const struct installation *it, struct visit *visit)
{
	if (it->options_offered) {
		say(visit, HEALTH_OK, "sbatch offers the --train-* options");
	} else if ((it->stack.count || !it->conf_path) && it->slurm_release &&
		   !is_wrong_release(it) && !it->plugin_error.text[0] &&
		   !it->plugin_trust.text[0]) {
		FIX(visit, "see what 'sbatch --help' and 'ldd %s' say", it->plugin);
		say(visit, HEALTH_FAULT, "sbatch does not offer the --train-* options");
	}
}

static void check_policy_valid(const struct installation *it, struct visit *visit)
{
	if (it->policy_error.text[0]) {
		FIX(visit,
		    "correct it, and try it with 'trainrig check --policy=%s'; until then trainrig "
		    "only warns, on its defaults",
		    it->policy);
		say(visit, HEALTH_FAULT, "%s", it->policy_error.text);
	} else if (!it->policy_hash[0]) {
		say(visit, HEALTH_OK, "there is no %s, so the defaults hold (mode = %s)",
		    it->policy, it->mode);
	} else if (!it->policy_trust.text[0]) {
		say(visit, HEALTH_OK, "%s is valid (mode = %s, hash %s)", it->policy, it->mode,
		    it->policy_hash);
	}
}

static void check_policy_access(const struct installation *it, struct visit *visit)
{
	if (it->policy_trust.text[0]) {
		FIX(visit, "chown root and chmod go-w what is named; until then trainrig only "
			   "warns, on its defaults");
		say(visit, HEALTH_FAULT, "the policy is writable by users: %s",
		    it->policy_trust.text);
	}
	if (it->policy_private) {
		FIX(visit, "chmod o+r the file, and o+x the directories above it");
		say(visit, HEALTH_WARNING,
		    "not all users can read %s, and sbatch only warns those who can't", it->policy);
	}
}

static void check_log(const struct installation *it, struct visit *visit)
{
	FIX(visit,
	    "start syslog, or set log = off; or create the file with mode 622 in a directory "
	    "that all can enter, and run chattr +a on it, so that users can only append");
	if (it->log_trouble.text[0])
		say(visit, streq(it->log, "/dev/log") ? HEALTH_WARNING : HEALTH_FAULT,
		    "decisions are not logged: %s", it->log_trouble.text);
	else if (it->log_is_readable)
		say(visit, HEALTH_WARNING, "all users can read each other's records in %s",
		    it->log);
	else if (it->log[0])
		say(visit, HEALTH_OK, "all users can log to %s", it->log);
}

static bool prolog_runs_at_allocation(const struct slurm_conf *conf)
{
	static const char *const flags[] = { "Alloc",	 "Contain", "DeferBatch",	 "NoHold",
					     "RunInJob", "X11",	    "ForceRequeueOnFail" };

	for (size_t i = 0; i < COUNT_OF(flags); i++)
		if (slurm_conf_has_flag(conf, flags[i]))
			return true;
	return false;
}

static void check_prolog_skipped(const struct installation *it, struct visit *visit)
{
	if (!it->gpu_level || !slurm_conf_has_flag(&it->conf, "RunInJob") ||
	    it->conf.runs_our_prolog)
		return;
	FIX(visit, "add Prolog=" OUR_PROLOG " to slurm.conf, or drop RunInJob");
	say(visit, HEALTH_FAULT,
	    "with PrologFlags=RunInJob, Slurm skips the plugin's prolog and its GPU check");
}

static void check_prolog_delayed(const struct installation *it, struct visit *visit)
{
	if (!it->gpu_level)
		return;
	if (!prolog_runs_at_allocation(&it->conf)) {
		FIX(visit, "add Alloc to PrologFlags in slurm.conf");
		say(visit, HEALTH_WARNING,
		    "without PrologFlags=Alloc, a node's GPUs are checked only when the job's "
		    "first step reaches it");
	}
	if (slurm_conf_has_flag(&it->conf, "NoHold")) {
		FIX(visit, "change NoHold to Alloc in PrologFlags");
		say(visit, HEALTH_WARNING,
		    "with PrologFlags=NoHold, salloc starts before the GPUs have been checked");
	}
	if (slurm_conf_has_flag(&it->conf, "Serial")) {
		FIX(visit, "remove Serial from PrologFlags, or set gpu_check = passive");
		say(visit, HEALTH_WARNING,
		    "with PrologFlags=Serial, the jobs on a node wait for each other's GPU checks");
	}
}

static void check_deadline(const struct installation *it, struct visit *visit)
{
	const char *keys = it->gpu_level == GPU_NCCL ? "gpu_timeout + nccl_timeout" : "gpu_timeout";
	const struct slurm_conf *conf = &it->conf;
	uint64_t seconds = (it->gpu_deadline_ms + 999) / 1000;
	/* srun 22.05 gives up on a launch that a prolog holds up for this long. */
	uint64_t patience = 2 * conf->message_timeout;

	if (!it->gpu_level)
		return;
	if (conf->prolog_key && seconds >= conf->prolog_timeout) {
		FIX(visit, "raise %s above %" PRIu64 " in slurm.conf, or lower %s",
		    conf->prolog_key, seconds, keys);
		say(visit, HEALTH_FAULT,
		    "the GPU check may take %" PRIu64
		    " s (%s), but Slurm drains a node after %s=%" PRIu64,
		    seconds, keys, conf->prolog_key, conf->prolog_timeout);
	} else if (it->slurm_release && it->slurm_release < VERSION_OF(24, 11) &&
		   !prolog_runs_at_allocation(conf) && seconds >= patience) {
		FIX(visit, "add Alloc to PrologFlags in slurm.conf, or lower %s", keys);
		say(visit, HEALTH_FAULT,
		    "the GPU check may take %" PRIu64 " s (%s), but srun gives up after %" PRIu64
		    " s (twice MessageTimeout)",
		    seconds, keys, patience);
	} else {
		say(visit, HEALTH_OK, "the GPU check's %" PRIu64 " s are within Slurm's limits",
		    seconds);
	}
}

/* The controller applies it when a node registers, as each does after `scontrol reconfigure`. */
static void check_batch_start(const struct installation *it, struct visit *visit)
{
	const uint64_t seconds = (it->gpu_deadline_ms + 999) / 1000;

	if (!it->gpu_level || seconds < it->conf.batch_timeout)
		return;
	FIX(visit, "raise BatchStartTimeout above %" PRIu64 " in slurm.conf", seconds);
	say(visit, HEALTH_WARNING,
	    "the GPU check may take %" PRIu64 " s, and Slurm may requeue a batch job that has not "
	    "started within BatchStartTimeout=%" PRIu64,
	    seconds, it->conf.batch_timeout);
}

static void check_persistence(const struct installation *it, struct visit *visit)
{
	if (!it->gpus_not_persistent)
		return;
	FIX(visit, "enable and start nvidia-persistenced, or run 'nvidia-smi -pm 1' at boot");
	say(visit, HEALTH_WARNING,
	    "persistence mode is off on %zu GPU%s, so every check waits for the driver to start",
	    it->gpus_not_persistent, plural(it->gpus_not_persistent));
}

static void check_probes(const struct installation *it, struct visit *visit)
{
	if (!it->gpu_level || it->probes_built)
		return;
	FIX(visit, "build it again with --with-cuda, or set gpu_check = off");
	say(visit, it->has_driver ? HEALTH_FAULT : HEALTH_WARNING,
	    "trainrig was built without NVIDIA's headers, so it checks no GPU");
}

static void check_libraries(const struct installation *it, struct visit *visit)
{
	for (size_t i = 0; i < it->library_count; i++) {
		const struct survey_library *library = &it->libraries[i];
		bool needed = it->has_driver || library->named;

		FIX(visit, "%sinstall it where ldconfig finds it, or give its path as %s",
		    needed ? "" : "nothing, on a machine without GPUs; on others, ", library->key);
		if (library->trouble.text[0])
			say(visit, needed ? HEALTH_FAULT : HEALTH_WARNING, "%s",
			    library->trouble.text);
		else
			say(visit, HEALTH_OK, "%s loads", library->name);
	}
}

static void check_rehearsal(const struct installation *it, struct visit *visit)
{
	if (!it->allows_rehearsals)
		return;
	FIX(visit, "nothing, on a compute node; on a login node, let users open /dev/fuse and make "
		   "user and network namespaces, or set rehearse = deny");
	if (it->rehearsal_trouble.text[0])
		say(visit, HEALTH_WARNING, "no job can be rehearsed here: %s",
		    it->rehearsal_trouble.text);
	else
		say(visit, HEALTH_OK, "jobs can be rehearsed here");
}

static const struct check {
	const char *id;
	void (*run)(const struct installation *it, struct visit *visit);
} checks[] = {
	{ "plugstack.listed", check_listed },
	{ "plugstack.required", check_required },
	{ "plugstack.arguments", check_arguments },
	{ "plugstack.order", check_order },
	{ "plugin.file", check_plugin_file },
	{ "plugin.release", check_release },
	{ "plugin.loads", check_loads },
	{ "policy.valid", check_policy_valid },
	{ "policy.access", check_policy_access },
	{ "log.writable", check_log },
	{ "prolog.skipped", check_prolog_skipped },
	{ "prolog.delayed", check_prolog_delayed },
	{ "prolog.deadline", check_deadline },
	{ "prolog.batch_start", check_batch_start },
	{ "driver.probes", check_probes },
	{ "driver.library", check_libraries },
	{ "driver.persistence", check_persistence },
	{ "rehearse.sandbox", check_rehearsal },
};

enum health diagnose(const struct installation *installation, diagnosis_fn *tell, void *data)
{
	struct visit visit = { .tell = tell, .data = data };

	for (size_t i = 0; i < COUNT_OF(checks); i++) {
		visit.check = checks[i].id;
		checks[i].run(installation, &visit);
	}
	return visit.worst;
}
