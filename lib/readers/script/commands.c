/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/script/commands.h"

#include "readers/programs/programs.h"

static const struct {
	enum command_kind kind;
	const char *const *names;
	const char *const *verbs; /* one of which must come next, or NULL */
} tools[] = {
	{ COMMAND_INERT,
	  NAMES("echo", "printf", "cat", "ls", "test", "[", "set", "mkdir", "chmod", "date", "true",
		":", "eval", "unset", "source", ".", "exit", "return", "wait", "sleep", "shift",
		"trap", "ulimit", "umask", "hostname", "nvidia-smi", "which", "pwd", "scontrol",
		"squeue", "grep", "head", "tail", "wc", "sort", "df", "free", "whoami", "uname",
		"nvcc", "let", "read", "false", "cd", "pushd", "popd") },
	{ COMMAND_MODULE, NAMES("module", "ml", "deactivate") },
	{ COMMAND_ACTIVATE, NAMES("conda", "mamba", "micromamba"),
	  NAMES("activate", "deactivate") },
	{ COMMAND_SBATCH, NAMES("sbatch") },
	{ COMMAND_SRUN, NAMES("srun") },
	{ COMMAND_SHELL, NAMES("bash", "sh", "dash") },
	{ COMMAND_ENV, NAMES("env") },
	{ COMMAND_PYTHON_SCRIPT, NAMES("*.py") },
	{ COMMAND_PYTHON, NAMES("python", "python3*") },
	{ COMMAND_PREFIX,
	  NAMES("exec", "time", "nohup", "timeout", "nice", "numactl", "taskset", "stdbuf") },
	{ COMMAND_PREFIX, NAMES("nsys"), NAMES("profile") },
	{ COMMAND_WRAPPER, NAMES("shifter", "ch-run") },
	{ COMMAND_WRAPPER, NAMES("conda", "mamba", "micromamba", "uv", "poetry", "pixi"),
	  NAMES("run") },
	{ COMMAND_WRAPPER, NAMES("enroot"), NAMES("start") },
	{ COMMAND_SPREADER, NAMES("docker", "podman*"), NAMES("run") },
	{ COMMAND_COPIER,
	  NAMES("cp", "mv", "ln", "install", "tee", "tar", "unzip", "gunzip", "unsquashfs", "rsync",
		"scp", "sbcast", "git", "svn", "wget", "curl", "aws", "gsutil", "rclone", "make",
		"cmake", "patch", "jupyter*", "enroot", "virtualenv", "uv", "conda", "mamba",
		"micromamba", "xargs", "find", "ssh", "hf", "huggingface-cli") },
};

/* A VERB of NULL fits any. */
static enum command_kind find(struct span name, const char *verb)
{
	for (size_t i = 0; i < COUNT_OF(tools); i++)
		if (name_among(name, tools[i].names) &&
		    (!tools[i].verbs || !verb || name_among(span_of(verb), tools[i].verbs)))
			return tools[i].kind;
	return COMMAND_OTHER;
}

enum command_kind command_kind(struct words words)
{
	return find(base_name(words.at[0]), words.count > 1 ? words.at[1] : "");
}

bool command_is_known(struct words words)
{
	const enum command_kind kind = command_kind(words);

	return programs_find(&words) || (kind != COMMAND_OTHER && kind != COMMAND_COPIER);
}

struct words command_among(struct words args)
{
	for (; args.count && !command_is_known(args); args = words_after(args, 1)) {
		/* What another script does with its arguments is anyone's guess. */
		if (name_fits(span_of(args.at[0]), "*.sh"))
			return words_after(args, args.count);
	}
	return args;
}

static bool word_matters(const char *word)
{
	return find(base_name(word), NULL) >= COMMAND_SRUN || name_fits(span_of(word), "*.sh") ||
	       srun_knows(word) || programs_know(word);
}

bool command_text_matters(struct span text)
{
	char word[128];
	size_t length = 0;

	for (size_t i = 0; i <= text.length; i++) {
		char c = (char)(i < text.length ? text.at[i] : ' ');

		/* Text that may be parsed again can hold whole commands. */
		if (c == ';' || c == '|' || c == '&' || c == '`')
			return true;
		if ((unsigned char)c > ' ' && c != '"' && c != '\'' && c != '\\') {
			word[length] = c;
			length += length < sizeof(word) - 1;
		} else if (length) {
			word[length] = '\0';
			length = 0;
			if (word_matters(word))
				return true;
		}
	}
	return false;
}
