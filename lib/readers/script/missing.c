/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/script/missing.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "readers/script/files.h"

#define SIBLINGS_MAX 4096

/* Missing, and not merely behind a link to a file system that only compute nodes have. */
static bool is_absent(const char *path, struct arena *arena)
{
	char *above = (char *)arena_copy(arena, span_of(path)), *slash;
	struct stat status;

	while (lstat(above, &status) < 0) {
		if (errno != ENOENT || !(slash = strrchr(above, '/')))
			return false;
		*slash = '\0';
	}
	return !streq(above, path) && stat(above, &status) == 0;
}

/* Elsewhere, the nodes may see another file system than the submitter does. */
static bool is_shared(const struct script_state *state, const char *path)
{
	const char *workdir = state->script->workdir;
	const char *below = workdir ? after_prefix(path, workdir) : NULL;

	return below && *below == '/' && !strstr(below, "/../");
}

/* `trainrig check` may be run from another directory than sbatch will be. */
static bool is_near_the_script(struct script_state *state, const char *below)
{
	char *folder = (char *)arena_copy(&state->arena, span_of(state->script->name)), *slash;

	while (!state->script->complete && (slash = strrchr(folder, '/'))) {
		*slash = '\0';
		if (!is_absent(arena_printf(&state->arena, "%s%s", folder, below), &state->arena))
			return true;
	}
	return false;
}

/* False if the script may write PATH, or does without it. */
static bool is_needed(const struct command_context *context, const char *path)
{
	const char *content;

	return !context->state->guesses && !shell_has_fallback(context->shell) &&
	       !generated_find(&context->state->generated, path, &content);
}

static bool is_missing_here(const struct command_context *context, const char *path)
{
	struct script_state *state = context->state;
	const char *full = files_resolve(context, path);

	return full && (!state->contained || state->shares_directory) &&
	       !shell_has_forgotten(context->shell) && shell_is_certain(context->shell) &&
	       is_shared(state, full) && is_absent(full, &state->arena) &&
	       !is_near_the_script(state, full + strlen(state->script->workdir));
}

/* True if TYPED is REAL with one letter dropped or added, or with two neighbours swapped. */
static bool is_typo_of(const char *typed, const char *real)
{
	size_t left, right;

	while (*typed && *typed == *real) {
		typed++;
		real++;
	}
	left = strlen(typed);
	right = strlen(real);
	while (left && right && typed[left - 1] == real[right - 1]) {
		left--;
		right--;
	}
	if (left + right == 1)
		return !isdigit((unsigned char)(left ? *typed : *real));
	return left == 2 && right == 2 && typed[0] == real[1] && typed[1] == real[0] &&
	       !isdigit((unsigned char)*typed);
}

/* Returns false if FOLDER has NAME. Else MEANT gets a file there that NAME is a typo of, if any. */
static bool lacks(struct arena *arena, const char *folder, const char *name, const char **meant)
{
	const struct dirent *entry;
	DIR *listing;

	if (access(arena_printf(arena, "%s/%s", folder, name), F_OK) == 0)
		return false;
	listing = *meant ? NULL : opendir(folder);
	for (int i = 0; listing && i < SIBLINGS_MAX && (entry = readdir(listing)); i++)
		if (is_typo_of(name, entry->d_name))
			*meant = arena_copy(arena, span_of(entry->d_name));
	if (listing)
		closedir(listing);
	return true;
}

/* The same for the folders below BASE that PATH's own folders, or the last few of them, lead to. */
static bool lacks_below(struct arena *arena, const char *base, const char *path, const char **meant)
{
	const char *name = base_name(path).at;

	for (const char *tail = path; tail <= name; tail += strcspn(tail, "/") + 1) {
		const struct span folders = { tail, (size_t)(name - tail) };

		if (shell_known_span(folders) &&
		    !lacks(arena, arena_printf(arena, "%s/%.*s", base, SPAN_ARGS(folders)), name,
			   meant))
			return false;
	}
	return true;
}

/*
 * The file that PATH is a typo of, or NULL. A path in a container, or with unknown parts, is looked
 * for in the submit directory and beside the script, which it usually leads back to.
 */
static const char *find_meant(const struct command_context *context, const char *path)
{
	struct script_state *state = context->state;
	const char *full = files_resolve(context, path), *meant = NULL;
	const char *script = state->script->name, *workdir = state->script->workdir;
	struct arena *arena = &state->arena;

	if (!workdir || !shell_known_span(base_name(path)) || strlen(path) > PATH_MAX ||
	    state->searches++ >= FILES_MAX || (full && !is_absent(full, arena)))
		return NULL;
	if (lacks_below(arena, "", full ? full : path, &meant) &&
	    lacks_below(arena, workdir, path, &meant) &&
	    lacks_below(arena,
			arena_printf(arena, "%.*s.", (int)(base_name(script).at - script), script),
			path, &meant))
		return meant;
	return NULL;
}

static void report(const struct command_context *context, const char *path, const char *what,
		   const char *meant)
{
	const unsigned line = shell_line(context->shell);
	struct arena *arena = walk_arena(context);

	if (walk_has_room(context->state, line))
		walk_note(context->state, ISSUE_MISSING, line,
			  meant ? arena_printf(arena, "try %s", QUOTE(meant))
				: "correct the path, or submit from the directory that has it",
			  arena_printf(arena, "%s %s does not exist", what,
				       QUOTE(files_show(context, path))));
}

void missing_check_file(const struct command_context *context, const char *path, const char *what)
{
	if (!context->state->may_have_written && is_needed(context, path) &&
	    is_missing_here(context, path))
		report(context, path, what, find_meant(context, path));
}

/* A name that is one keystroke from a file's is reported even where its absence proves nothing. */
void missing_check_code(const struct command_context *context, const char *path, const char *what)
{
	const char *meant;

	if (!is_needed(context, path))
		return;
	meant = find_meant(context, path);
	if (meant || (!context->state->may_have_made_code && is_missing_here(context, path)))
		report(context, path, what, meant);
}

/* A module may also be installed, so only a typo is reported. */
static void check_module(const struct command_context *context, const char *module)
{
	char *path = (char *)arena_printf(&context->state->arena, "%s.py", module);
	const size_t length = strlen(module);
	const char *meant;

	if (!shell_known(module) || strlen(path) < length || !strchr(module, '.'))
		return;
	for (size_t i = 0; i < length; i++)
		path[i] = (char)(path[i] == '.' ? '/' : path[i]);
	meant = is_needed(context, path) ? find_meant(context, path) : NULL;
	if (meant)
		report(context, path, "the module's file", meant);
}

/* A program may look for a bare name in a folder of its own, so the path's folder must be here. */
static void check_config(const struct command_context *context, struct span option,
			 const char *path)
{
	const char *full = path && strchr(path, '/') ? files_resolve(context, path) : NULL;

	if (full && name_among(span_of(path), NAMES("*.yaml", "*.yml", "*.toml", "*.json")) &&
	    name_among(option, NAMES("--config", "--cfg", "*config_file", "*config_path")) &&
	    !name_among(option, NAMES("*save*", "*out*", "*dump*")) &&
	    access(arena_copy(&context->state->arena,
			      (struct span){ full, (size_t)(base_name(full).at - full) }),
		   F_OK) == 0)
		missing_check_file(context, path, "the config");
}

void missing_check_python(const struct command_context *context,
			  const struct python_program *python)
{
	const struct words words = python->words;

	if (!words.count)
		return;
	if (python->is_module)
		check_module(context, words.at[0]);
	else if (name_fits(span_of(words.at[0]), "*.py") &&
		 (!python->is_on_path || strchr(words.at[0], '/')))
		missing_check_code(context, words.at[0], "the program");
	for (size_t i = 1; i < words.count; i++) {
		const struct argument option = argument_of(words.at[i]);

		if (*words.at[i] == '-')
			check_config(context, option.key,
				     option.value || i + 1 == words.count ? option.value
									  : words.at[i + 1]);
	}
}

void missing_check_executable(const struct command_context *context, const char *path)
{
	const struct script_state *state = context->state;
	const char *full = files_resolve(context, path);
	struct stat status;

	if (full && is_needed(context, path) && is_shared(state, full) && !state->changed_modes &&
	    !state->may_have_made_code && !state->contained &&
	    !shell_has_forgotten(context->shell) && stat(full, &status) == 0 &&
	    S_ISREG(status.st_mode) && !(status.st_mode & 0111))
		walk_report(context, ISSUE_NOT_EXECUTABLE, "run chmod +x on it",
			    "%s is not executable", QUOTE(path));
}
