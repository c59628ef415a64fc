/* SPDX-License-Identifier: Apache-2.0 */
#include "admin/doctor.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/child.h"
#include "base/file.h"
#include "engine/evaluate.h"
#include "node/gpu_check.h"
#include "subjects/rehearse/rehearse.h"
#include "submit/rehearse.h"

#define CHILD_DEADLINE_MS 20000
#define GPUS_DEADLINE_MS 60000

/* Looks for NAME in DIRS, which have colons between them. */
static bool search(const char *dirs, const char *name, int access_mode, char path[PATH_MAX])
{
	struct span rest = span_of(dirs), dir;

	while (span_next(&rest, ':', &dir))
		if (dir.length && dir.at[0] == '/' &&
		    snprintf(path, PATH_MAX, "%.*s/%s", SPAN_ARGS(dir), name) < PATH_MAX &&
		    access(path, access_mode) == 0)
			return true;
	return false;
}

/* Runs the command that users get, which need not be of the Slurm that trainrig was built for. */
static int run_slurm(const char *conf_path, const char *name, const char *option,
		     struct text *output, struct error *error)
{
	char program[PATH_MAX], conf[PATH_MAX + 16], libraries[PATH_MAX + 16];
	const char *library_path = getenv("LD_LIBRARY_PATH");
	const char *const argv[] = { program, option, NULL };
	const char *const envp[] = { conf, library_path ? libraries : NULL, NULL };
	struct child child = { argv, envp, .timeout_ms = CHILD_DEADLINE_MS };

	if (!search(getenv("PATH"), name, X_OK, program) &&
	    !search(SLURM_BINDIR, name, X_OK, program))
		return error_set(error, "there is no %s on PATH or in %s", name, SLURM_BINDIR);
	if (conf_path)
		snprintf(conf, sizeof(conf), "SLURM_CONF=%s", conf_path);
	else
		snprintf(conf, sizeof(conf), "SLURM_CONF_SERVER=%s", getenv("SLURM_CONF_SERVER"));
	snprintf(libraries, sizeof(libraries), "LD_LIBRARY_PATH=%s",
		 library_path ? library_path : "");
	child_run(&child, 1);
	*output = child.output;
	if (!child_succeeded(&child))
		return error_set(error, "%s %s %s", program, option, child_describe(&child).text);
	return 0;
}

/* From "slurm-wlm 24.11.5" or "slurm 25.05.0-0rc1". */
static int read_release(const char *said, unsigned *release, struct error *error)
{
	const char *number = said + strcspn(said, "0123456789");

	if (parse_version((struct span){ number, strspn(number, "0123456789.") }, release, NULL) <
	    0)
		return error_set(error, "its version reads %s", QUOTE(said));
	return 0;
}

/* Not sbatch, which fails on a bad plugin before it reads --version. */
static void survey_release(struct installation *out)
{
	struct text said = { 0 };

	if (run_slurm(out->conf_path, "sinfo", "--version", &said, &out->slurm_error) == 0)
		read_release(text_string(&said), &out->slurm_release, &out->slurm_error);
	text_free(&said);
}

static uid_t admin_of(const char *conf_path)
{
	struct stat info;

	return conf_path && stat(conf_path, &info) == 0 ? info.st_uid : 0;
}

static void survey_plugin(struct installation *out)
{
	const char *listed = out->stack.count ? out->stack.plugin : SPANKDIR "/" PLUGIN_FILE;
	const char *dirs = out->conf.plugin_dirs[0] ? out->conf.plugin_dirs : SPANKDIR;
	struct text help = { 0 };

	if (listed[0] == '/' || !search(dirs, listed, F_OK, out->plugin))
		snprintf(out->plugin, sizeof(out->plugin), "%s", listed);
	if (plugin_file_release(out->plugin, &out->plugin_release, &out->plugin_error) == 0)
		file_check_trusted(out->plugin, admin_of(out->conf_path), &out->plugin_trust);
	if ((out->stack.count || !out->conf_path) && !out->plugin_trust.text[0] &&
	    run_slurm(out->conf_path, "sbatch", "--help", &help, NULL) == 0)
		out->options_offered = strstr(text_string(&help), "--train-tp") != NULL;
	text_free(&help);
}

static void want_library(struct installation *out, const char *key, const char *named,
			 const char *soname)
{
	const char *name = named ? named : soname;
	struct survey_library *library = &out->libraries[out->library_count];

	for (size_t i = 0; i < out->library_count; i++)
		if (streq(out->libraries[i].name, name))
			return;
	if (out->library_count == SURVEY_LIBRARIES_MAX)
		return;
	*library = (struct survey_library){ key, .named = named != NULL };
	snprintf(library->name, sizeof(library->name), "%s", name);
	out->library_count++;
}

static void take_settings(const struct settings *settings, void *data)
{
	const struct gpu_settings values = gpu_settings_of(settings), *gpu = &values;
	uint64_t deadline =
		gpu_check_limit_ms(gpu) + (gpu->check == GPU_NCCL ? gpu->nccl_timeout_ms : 0);
	struct installation *out = data;

	if (settings->mode == MODE_OFF || gpu->check == GPU_OFF || !out->conf_path)
		return;
	if (gpu->check > out->gpu_level)
		out->gpu_level = gpu->check;
	if (deadline > out->gpu_deadline_ms)
		out->gpu_deadline_ms = deadline;
	want_library(out, "nvml_library", gpu->nvml_library, "libnvidia-ml.so.1");
	if (gpu->check >= GPU_ACTIVE)
		want_library(out, "cuda_library", gpu->cuda_library, "libcuda.so.1");
	if (gpu->check >= GPU_NCCL)
		want_library(out, "nccl_library", gpu->nccl_library, "libnccl.so.2");
}

/* True if other users lack the NEEDED access to the file, or the way to it. */
static bool is_private(const char *path, mode_t needed)
{
	char real[PATH_MAX], *slash;
	struct stat info;

	if (!realpath(path, real) || stat(real, &info) < 0)
		return false;
	if (!(info.st_mode & needed))
		return true;
	while ((slash = strrchr(real, '/')) != NULL && slash != real) {
		*slash = '\0';
		if (stat(real, &info) == 0 && !(info.st_mode & S_IXOTH))
			return true;
	}
	return false;
}

/* sbatch writes the record as the user who submits. */
static void survey_log(const char *log, struct installation *out)
{
	const char *socket = streq(log, "syslog") ? "/dev/log" : after_prefix(log, "syslog:");
	const char *path = socket ? socket : log;
	struct stat info;

	snprintf(out->log, sizeof(out->log), "%s", path);
	if (lstat(path, &info) == 0 && !socket && (!S_ISREG(info.st_mode) || info.st_nlink != 1))
		error_set(&out->log_trouble, "%s is a link, or not a regular file", path);
	else if (stat(path, &info) < 0)
		error_set(&out->log_trouble, "%s: %s", path, strerror(errno));
	else if (socket && !S_ISSOCK(info.st_mode))
		error_set(&out->log_trouble, "%s is not a socket", path);
	else if (is_private(path, S_IWOTH))
		error_set(&out->log_trouble, "not all users can write %s", path);
	else
		out->log_is_readable = !socket && info.st_mode & S_IROTH;
}

/* Without persistence mode each GPU takes seconds to open, so this outwaits the site's deadline. */
static void survey_gpus(const char *self, const struct settings *settings, struct installation *out)
{
	struct gpu_settings gpu = gpu_settings_of(settings);
	struct gpu_report *report;

	gpu.timeout_ms = GPUS_DEADLINE_MS;
	report = gpu_check_run(&(struct gpu_check){ &gpu, self, .level = GPU_PASSIVE,
						    .selection = { "", .shared = true } });
	for (size_t i = 0; report && i < report->count; i++)
		out->gpus_not_persistent += report->gpus[i].persistence == GPU_PERSISTENCE_OFF &&
					    report->gpus[i].instance <= 1;
	free(report);
}

static void survey_policy(const char *self, struct installation *out)
{
	const char *named = out->stack.policy[0] ? out->stack.policy : NULL;
	const struct selectors unknown = { 0 };
	struct settings settings;
	struct policy site;

	snprintf(out->policy, sizeof(out->policy), "%s", named ? named : POLICY_DEFAULT_PATH);
	if (policy_open(&policy_schema, named, POLICY_AS_GIVEN, &site) < 0)
		out->policy_error = site.error;
	memcpy(out->policy_hash, site.hash, sizeof(out->policy_hash));
	if (site.hash[0]) {
		out->policy_private = is_private(out->policy, S_IROTH);
		/* The plugin would use none of it, and root must load no library that it names. */
		if (file_check_trusted(out->policy, admin_of(out->conf_path), &out->policy_trust) <
		    0)
			policy_close(&site);
	}
	policy_settings(&site, NULL, &settings);
	out->mode = mode_names[settings.mode];
	out->allows_rehearsals = !rehearse_settings_of(&settings).is_denied;
	if (settings.mode != MODE_OFF && !streq(settings.log, "off"))
		survey_log(settings.log, out);
	take_settings(&settings, out);
	policy_alternatives(&site, &unknown, take_settings, out);
	if (out->gpu_level)
		survey_gpus(self, &settings, out);
	policy_close(&site);
}

int survey_load(const char *library, struct error *error)
{
	return dlopen(library, RTLD_NOW | RTLD_LOCAL) ? 0 : error_set(error, "%s", dlerror());
}

/* With an empty environment, as the prolog has: an admin's LD_LIBRARY_PATH would hide a fault. */
static void survey_library(const char *self, struct survey_library *library)
{
	char option[PATH_MAX + 16];
	const char *const argv[] = { self, "doctor", option, NULL };
	struct child child = { argv, .timeout_ms = CHILD_DEADLINE_MS };

	snprintf(option, sizeof(option), "--load=%s", library->name);
	child_run(&child, 1);
	if (child.end == CHILD_EXITED && child.code != 0 && child.output.length)
		error_set(&library->trouble, "%s", text_string(&child.output));
	else if (!child_succeeded(&child))
		error_set(&library->trouble, "%s: loading it %s", library->name,
			  child_describe(&child).text);
	text_free(&child.output);
}

int survey(const char *conf_path, const char *self, struct installation *out, struct error *error)
{
	*out = (struct installation){ conf_path };
	if (conf_path && (slurm_conf_read(conf_path, &out->conf, error) < 0 ||
			  plugstack_read(out->conf.plugstack, &out->stack, error) < 0))
		return -1;
	survey_release(out);
	survey_plugin(out);
	survey_policy(self, out);
	if (out->allows_rehearsals)
		rehearsal_probe(&out->rehearsal_trouble);
#ifdef HAVE_CUDA
	out->probes_built = true;
#endif
	out->has_driver = access("/proc/driver/nvidia", F_OK) == 0;
	for (size_t i = 0; i < out->library_count; i++)
		survey_library(self, &out->libraries[i]);
	return 0;
}
