/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/net/task_text.h"

#include <ctype.h>
#include <stdio.h>

#include "subjects/shell_code.h"

bool task_text_skip_past(struct span *line, const char *command)
{
	const size_t length = strlen(command);

	for (const char *at = line->at; (at = shell_code_find(*line, at, command)); at++) {
		if ((at == line->at || strchr(" \t/;&|('\"`=", at[-1])) &&
		    strchr(" \t\n;'\"", at[length])) {
			line->length -= (size_t)(at + length - line->at);
			line->at = at + length;
			return true;
		}
	}
	return false;
}

bool task_text_runs(const struct task_text *text, const char *const *commands)
{
	const char *rest = text->code;
	struct span line;

	while (shell_code_next_line(&rest, &line))
		for (const char *const *command = commands; *command; command++)
			if (task_text_skip_past(&line, *command))
				return true;
	return false;
}

struct task_text task_text_of(const struct facts *facts, const struct env_changes *exports)
{
	static const char *const loaders[] = { "source",     ".",     "eval",	"module",
					       "ml",	     "spack", "conda",	"mamba",
					       "micromamba", "pixi",  "env -i", "--env-file",
					       NULL };
	struct task_text text = { facts->task.shell_code, facts->env, exports };

	text.loads_variables = task_text_runs(&text, loaders);
	return text;
}

/* Any use but $NAME or ${NAME} may be an assignment, a default, unset or read. */
static bool may_change(const struct task_text *text, const char *name)
{
	const char *rest = text->code;
	struct span line;

	if (text->loads_variables && !after_prefix(name, "SLURM_"))
		return true;
	while (shell_code_next_line(&rest, &line))
		for (const char *at = line.at; (at = shell_code_find(line, at, name)); at++)
			if (at == line.at ||
			    (at[-1] != '$' && (at[-1] != '{' || at[strlen(name)] != '}')))
				return true;
	return false;
}

const char *task_text_value(const struct task_text *text, const char *name)
{
	const struct env_change *exported = env_changes_find(text->exports, name);
	const char *value = exported ? exported->value : env_get(text->env, name);

	return value && !may_change(text, name) ? value : NULL;
}

/* AT is at an opening bracket. Returns what follows the one that closes it. */
static const char *skip_brackets(const char *at, const char *end)
{
	int depth = 0;

	do {
		depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
	} while (++at < end && depth > 0);
	return at;
}

/* AT follows a dollar sign. Returns what follows the expansion. */
static const char *expand_dollar(const struct task_text *text, const char *at, const char *end,
				 struct text *out)
{
	const bool has_braces = *at == '{';
	const char *value = NULL;
	size_t length = 0;
	char name[64];

	while (isalnum((unsigned char)at[has_braces + length]) || at[has_braces + length] == '_')
		length++;
	snprintf(name, sizeof(name), "%.*s", (int)length, at + has_braces);
	if (length && (!has_braces || at[1 + length] == '}'))
		value = task_text_value(text, name);
	text_add(out, value ? value : TEXT_UNKNOWN);
	return has_braces || *at == '(' ? skip_brackets(at, end) : at + length;
}

void task_text_expand(const struct task_text *text, struct span line, struct text *out)
{
	const char *const end = line.at + line.length;

	for (const char *at = line.at; at < end;) {
		const char character = *at++;

		if (character == '$')
			at = expand_dollar(text, at, end, out);
		else if (character == '`' || character == '{')
			text_add(out, TEXT_UNKNOWN);
		else if (strchr(";&|<>#", character))
			text_add(out, " " TEXT_END " ");
		else if (isspace((unsigned char)character))
			text_add(out, " ");
		else if (!strchr("'\"\\", character))
			text_append(out, &character, 1);
	}
}
