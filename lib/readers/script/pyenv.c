/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/script/pyenv.h"

#include <glob.h>
#include <unistd.h>

#include "base/file.h"
#include "readers/script/files.h"

/* The environment called NAME, if just one of the usual places has it. */
static const char *find_conda(const struct command_context *context, const char *name)
{
	static const char *const places[][2] = {
		{ "CONDA_ENVS_PATH", "" },	{ "HOME", "/.conda/envs" },
		{ "HOME", "/miniconda3/envs" }, { "HOME", "/anaconda3/envs" },
		{ "HOME", "/miniforge3/envs" }, { "HOME", "/micromamba/envs" },
	};
	const char *found = NULL;

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		const char *root = walk_getenv(context, places[i][0]), *path;

		if (!shell_known(root))
			continue;
		path = arena_printf(&context->state->arena, "%s%s/%s", root, places[i][1], name);
		if (access(path, F_OK) == 0 && found)
			return NULL;
		found = access(path, F_OK) == 0 ? path : found;
	}
	return found;
}

void pyenv_activate(const struct command_context *context, const char *name)
{
	struct script_state *state = context->state;

	state->python = NULL;
	state->has_loaded = true;
	if (!shell_known(name) || !shell_is_certain(context->shell))
		return;
	name = strchr(name, '/') ? files_resolve(context, name) : find_conda(context, name);
	state->python = arena_copy(&state->out->arena, span_of(name));
	state->path_line = shell_assigned_at(context->shell, "PATH");
}

/* What torch/version.py assigns to NAME, without quotes. Empty if it doesn't. */
static struct span assigned(const char *source, const char *name)
{
	struct span rest = span_of(source), line, left, right, annotation;

	while (span_next(&rest, '\n', &line)) {
		span_split(line, '=', &left, &right);
		span_split(left, ':', &left, &annotation);
		if (!span_is(left, name) || !right.length)
			continue;
		if (right.length >= 2 && strchr("'\"", *right.at))
			return (struct span){ right.at + 1, right.length - 2 };
		return right;
	}
	return span_of("");
}

unsigned pyenv_parse_release(const char *text)
{
	struct span digits = { text, strspn(text, "0123456789.") };
	unsigned version = 0;

	if (digits.length && text[digits.length - 1] == '.')
		digits.length--;
	parse_version(digits, &version, NULL);
	return version;
}

static void take_version(const char *source, struct pytorch *out, struct arena *arena)
{
	const struct span xpu = assigned(source, "xpu");

	out->name = arena_copy(arena, assigned(source, "__version__"));
	out->version = out->name ? pyenv_parse_release(out->name) : 0;
	parse_version(assigned(source, "cuda"), &out->cuda, NULL);
	out->cpu_only = span_is(assigned(source, "cuda"), "None") &&
			span_is(assigned(source, "hip"), "None") &&
			(!xpu.length || span_is(xpu, "None"));
}

static const char *prefix_of(const struct command_context *context, const char *program)
{
	struct script_state *state = context->state;
	const char *path = strchr(program, '/') ? files_resolve(context, program) : NULL;
	struct span folder;

	if (!strchr(program, '/'))
		return state->path_line == shell_assigned_at(context->shell, "PATH") &&
				       state->python &&
				       access(arena_printf(&state->arena, "%s/bin/%s",
							   state->python, program),
					      F_OK) == 0
			       ? state->python
			       : NULL;
	if (!path)
		return NULL;
	folder = (struct span){ path, (size_t)(base_name(path).at - path) };
	return name_fits(folder, "*/bin/")
		       ? arena_copy(&state->out->arena,
				    (struct span){ path, folder.length - strlen("/bin/") })
		       : NULL;
}

/* The last path under PREFIX's site-packages that fits PATTERN, or NULL. */
static const char *find_installed(struct arena *arena, const char *prefix, const char *pattern)
{
	const char *wanted =
		arena_printf(arena, "%s/lib/python3*/site-packages/%s", prefix, pattern);
	const char *path = NULL;
	glob_t found = { 0 };

	if (glob(wanted, 0, NULL, &found) == 0)
		path = arena_copy(arena, span_of(found.gl_pathv[found.gl_pathc - 1]));
	globfree(&found);
	return path;
}

/* NULL if it is unknown, or if an earlier command may have installed other releases there. */
static const char *environment_of(const struct command_context *context)
{
	const struct script_state *state = context->state;
	const char *prefix = prefix_of(context, state->program);

	if (!prefix || strpbrk(prefix, "*?[\\") || state->contained || state->may_have_written ||
	    shell_has_forgotten(context->shell))
		return NULL;
	return prefix;
}

/* pip and conda name a folder after each release, as in trl-0.16.1.dist-info. */
unsigned pyenv_release_of(const struct command_context *context, const char *package)
{
	struct arena *arena = &context->state->arena;
	const char *prefix = environment_of(context), *path;

	if (!prefix)
		return 0;
	path = find_installed(arena, prefix, arena_printf(arena, "%s-[0-9]*.dist-info", package));
	return path ? pyenv_parse_release(base_name(path).at + strlen(package) + 1) : 0;
}

void pyenv_read(const struct command_context *context, struct command *command)
{
	struct script_state *state = context->state;
	const char *prefix = environment_of(context), *path, *alloc;
	struct pytorch *pytorch = &command->pytorch;
	struct arena *arena = &state->arena;
	struct text source = { 0 };

	if (!prefix)
		return;
	path = find_installed(arena, prefix, "torch/version.py");
	if (path && file_read(path, VALUE_MAX, &source, NULL) == 0) {
		pytorch->prefix = prefix;
		take_version(text_string(&source), pytorch, &state->out->arena);
		alloc = walk_getenv(context, "PYTORCH_CUDA_ALLOC_CONF");
		if (shell_known(alloc))
			pytorch->alloc = arena_copy(&state->out->arena, span_of(alloc));
	}
	text_free(&source);
}
