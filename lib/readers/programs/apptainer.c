/* SPDX-License-Identifier: Apache-2.0 */
/* Apptainer and Singularity run a command in an image. From apptainer-exec(1), in Apptainer 1.4. */
#include <unistd.h>

#include "readers/programs/program.h"
#include "readers/script/commands.h"
#include "readers/script/files.h"
#include "readers/script/missing.h"

/* clang-format off */
static const struct grammar grammar = {
	NAMES("nv", "nvccli", "rocm", "cleanenv", "contain", "containall", "compat", "no_home",
	      "no_init", "no_eval", "no_umask", "no_privs", "writable", "writable_tmpfs", "fakeroot",
	      "pid", "ipc", "net", "userns", "uts", "unsquash", "sharens"),
	NAMES("bind", "mount", "no_mount", "env", "env_file", "home", "pwd", "cwd", "workdir",
	      "overlay", "scratch", "app", "network", "hostname", "security", "dns", "fusemount"),
	"BHWoS",
};
/* clang-format on */

/* The container has the working directory at the same path, unless it is hidden or covered. */
static bool shares_directory(const struct program_settings *settings)
{
	if (settings_mention(settings, NAMES("c", "C", "contain*", "compat", "no_mount", "pwd",
					     "cwd", "H", "home", "mount", "o", "overlay")))
		return false;
	for (size_t i = 0; i < settings->count; i++)
		if (name_among(settings->arguments[i].name, NAMES("B", "bind")) &&
		    (!shell_known(settings->arguments[i].value) ||
		     strchr(settings->arguments[i].value, ':')))
			return false;
	return true;
}

static void check_image(const struct command_context *context, struct words operands)
{
	const char *image = operands.at[0], *path = files_resolve(context, image);

	if (path && command_is_known(operands) && !strchr(image, '/') && access(path, F_OK) < 0)
		walk_report(context, ISSUE_ARGUMENTS, "name the image before the command",
			    "the container has no image, so %s is taken for one", QUOTE(image));
	else
		missing_check_code(context, image, "the image");
}

static struct words unwrap(const struct command_context *context, struct words args)
{
	struct program_settings settings = settings_parse(context, &grammar, args);
	struct script_state *state = context->state;
	const bool is_plain =
		!settings.has_gap && !settings.unknown.key.at && settings.operands.count;

	if (is_plain)
		check_image(context, settings.operands);
	state->shares_directory = is_plain && !state->contained && shares_directory(&settings) &&
				  !streq(args.at[-1], "run");
	state->contained = true;
	if (settings_mention(&settings, NAMES("e", "C", "env*", "cleanenv", "contain*", "compat")))
		walk_forget_variables(context);
	settings_free(&settings);
	return command_among(args);
}

const struct program apptainer_program = {
	"apptainer",
	ROLE_WRAPPER,
	{ NAMES("apptainer", "singularity"), NAMES("exec", "run") },
	.unwrap = unwrap,
};
