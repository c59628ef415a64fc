/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/settings.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/spelling.h"
#include "readers/formats/yaml_tree.h"
#include "readers/script/commands.h"
#include "readers/script/files.h"

#define NAME_MAX_LENGTH 64
#define LOOK_AHEAD_MAX 64

static bool abbreviates(const struct grammar *grammar, struct span typed, const char *name)
{
	char start[NAME_MAX_LENGTH];

	if (!grammar->abbreviation_min || typed.length < grammar->abbreviation_min ||
	    typed.length >= sizeof(start) || strchr(name, '*'))
		return false;
	snprintf(start, sizeof(start), "%.*s", (int)typed.length, name);
	return name_fits(typed, start);
}

enum arity { ARITY_UNKNOWN, ARITY_SWITCH, ARITY_VALUED };

/* Spells ARGUMENT's name out, if it is the start of just one of the grammar's options. */
static enum arity resolve(const struct grammar *grammar, struct argument *argument)
{
	const char *const *const lists[] = {
		[ARITY_SWITCH] = grammar->switches, [ARITY_VALUED] = grammar->valued
	};
	enum arity found = ARITY_UNKNOWN;
	const char *whole = NULL;

	if (name_among(argument->name, grammar->switches))
		return ARITY_SWITCH;
	if (name_among(argument->name, grammar->valued))
		return ARITY_VALUED;
	for (enum arity arity = ARITY_SWITCH; arity <= ARITY_VALUED; arity++) {
		for (const char *const *name = lists[arity]; *name; name++) {
			if (!abbreviates(grammar, argument->name, *name))
				continue;
			if (whole)
				return ARITY_UNKNOWN;
			whole = *name;
			found = arity;
		}
	}
	if (whole)
		argument->name = span_of(whole);
	return found;
}

/* After a hole, it is not certain whose the options are. */
static void note_unknown(struct program_settings *settings, struct argument argument)
{
	struct spelling guess = { argument.name };

	if (settings->unknown.key.at || settings->has_gap || !shell_known_span(argument.key))
		return;
	for (const char *const *name = settings->grammar->switches; *name; name++)
		spelling_offer(&guess, *name);
	for (const char *const *name = settings->grammar->valued; *name; name++)
		spelling_offer(&guess, *name);
	settings->unknown = (struct argument){ argument.key };
	if (guess.distance <= 3 && guess.distance < argument.name.length)
		settings->unknown.value = guess.best;
}

/* argparse takes a word that starts with a dash for a value if it has a blank or is a number. */
static bool looks_like_option(const char *word)
{
	return word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]) && !strchr(word, ' ');
}

/* True if the option at the front of WORDS has the next word for its value. */
static bool takes_next_word(const struct grammar *grammar, enum arity arity, struct words words)
{
	if (words.count < 2 || arity == ARITY_SWITCH)
		return false;
	if (arity == ARITY_VALUED && grammar->valued_letters)
		return true;
	if (looks_like_option(words.at[1]) || name_fits(span_of(words.at[1]), "*.py"))
		return false;
	/* An option that is not in the tables must not swallow the program. */
	return arity == ARITY_VALUED ||
	       (words.count > 2 && !command_is_known(words_after(words, 1)));
}

/* These two return how many of WORDS the option takes up. */
static size_t take_option(struct program_settings *settings, struct words words)
{
	struct argument argument = argument_of(words.at[0]);
	const enum arity arity = resolve(settings->grammar, &argument);
	const bool takes_next = !argument.value && takes_next_word(settings->grammar, arity, words);

	if (arity == ARITY_UNKNOWN && after_prefix(words.at[0], "--"))
		note_unknown(settings, argument);
	if (takes_next)
		argument.value = words.at[1];
	settings->arguments[settings->count++] = argument;
	return 1 + takes_next;
}

/* Of a cluster such as -lN2, only the letter that has a value is kept, or else the last. */
static size_t take_cluster(struct program_settings *settings, struct words words)
{
	const char *word = words.at[0];
	const char *letter = word + strcspn(word, settings->grammar->valued_letters);
	const bool takes_next = *letter && !letter[1] && words.count > 1;
	struct argument argument = { span_of(word), .name = { letter - !*letter, 1 } };

	if (*letter)
		argument.value = takes_next ? words.at[1] : letter + 1;
	settings->arguments[settings->count++] = argument;
	return 1 + takes_next;
}

/* A hole that holds nothing that matters is options if a script follows it, and else the script. */
static bool is_before_script(struct words words)
{
	for (size_t i = 1; i < words.count && i < LOOK_AHEAD_MAX; i++)
		if (name_fits(span_of(words.at[i]), "*.py") || streq(words.at[i], "-m"))
			return true;
	return false;
}

static void parse_leading_options(struct program_settings *settings)
{
	const bool is_getopt = settings->grammar->valued_letters != NULL;
	struct words words = settings->words;

	while (words.count) {
		const char *word = words.at[0];
		size_t taken = 1;

		if (streq(word, "--")) {
			words = words_after(words, 1);
			break;
		}
		if (word_is_gap(word) &&
		    (is_getopt || word_is_open(word) || is_before_script(words)))
			settings->has_gap = true;
		else if (word[0] == '-' && word[1] && word[1] != '-' && is_getopt)
			taken = take_cluster(settings, words);
		else if (word[0] == '-' && word[1])
			taken = take_option(settings, words);
		else
			break;
		settings->has_open_gap |= word_is_open(word);
		words = words_after(words, taken);
	}
	settings->operands = words;
}

/* Nothing says which options take a value, so a word may be both a value and an argument. */
static void parse_mixed(struct program_settings *settings)
{
	const struct words words = settings->words;

	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.at[i], *before = i ? words.at[i - 1] : "";
		const bool is_value =
			*before == '-' && !strchr(before, '=') && *word != '-' &&
			!name_among(key_name(span_of(before)), settings->grammar->switches);
		struct argument argument = argument_of(word);

		settings->has_gap |= word_is_gap(word) && !is_value;
		settings->has_open_gap |= word_is_open(word) && !is_value;
		if (*word != '-' && !argument.value)
			continue;
		if (!argument.value && i + 1 < words.count && !after_prefix(words.at[i + 1], "--"))
			argument.value = words.at[i + 1];
		settings->arguments[settings->count++] = argument;
	}
}

struct program_settings settings_parse(const struct command_context *context,
				       const struct grammar *grammar, struct words words)
{
	struct program_settings settings = { context, grammar, words, words };

	settings.arguments = calloc(words.count + 1, sizeof(*settings.arguments));
	if (!settings.arguments)
		settings.has_gap = settings.has_open_gap = true;
	else if (grammar->valued)
		parse_leading_options(&settings);
	else
		parse_mixed(&settings);
	return settings;
}

bool settings_open(struct program_settings *settings, const char *path, const char *what)
{
	settings->is_yaml |= is_yaml_name(path);
	json_object_put(settings->root);
	settings->root = files_document(settings->context, path, settings->is_yaml, what);
	settings->file = files_show(settings->context, path);
	return settings->root != NULL;
}

void settings_free(struct program_settings *settings)
{
	json_object_put(settings->root);
	free(settings->arguments);
	*settings = (struct program_settings){ 0 };
}

struct argument setting_argument(const struct program_settings *settings, const char *name)
{
	const bool is_resolved = settings->count && settings->grammar->valued;

	for (size_t i = settings->count; i-- > 0;) {
		const struct argument *argument = &settings->arguments[i];

		if (name_fits(argument->name, name) ||
		    (!is_resolved && abbreviates(settings->grammar, argument->name, name)))
			return *argument;
	}
	return (struct argument){ 0 };
}

struct value setting_value(const struct program_settings *settings, const char *name)
{
	struct arena *arena = walk_arena(settings->context);
	const struct argument argument = setting_argument(settings, name);
	struct json_object *found = document_find(settings->root, name);
	struct value value = { 0 };

	if (argument.key.at || !found)
		return argument_value(&argument, arena);
	value.origin = (struct origin){ settings->is_yaml ? ORIGIN_YAML : ORIGIN_JSON, name,
					.place = { settings->file, yaml_tree_line(found) } };
	if (json_object_is_type(found, json_type_object) ||
	    json_object_is_type(found, json_type_array))
		return value;
	value.text = arena_copy(arena, span_of(json_object_get_string(found)));
	parse_number(span_of(value.text), 1, COUNT_MAX, &value.number, NULL);
	return value;
}

struct value setting_of_any(const struct program_settings *settings, const char *const *names)
{
	struct value value = { 0 };

	for (; *names && !value_is_stated(&value); names++)
		value = setting_value(settings, *names);
	return value;
}

struct value setting_switch(const struct program_settings *settings, const char *name)
{
	const struct argument argument = setting_argument(settings, name);
	struct value value = setting_value(settings, name);
	bool on = true;

	value.number = 0;
	if ((argument.key.at && !argument.value) ||
	    (value.text && parse_bool(span_of(value.text), &on, NULL) == 0))
		value.number = on ? SWITCH_YES : SWITCH_NO;
	return value;
}

const char *setting_text(const struct program_settings *settings, const char *name)
{
	const struct argument argument = setting_argument(settings, name);

	return argument.key.at ? argument.value : setting_value(settings, name).text;
}

bool settings_mention(const struct program_settings *settings, const char *const *patterns)
{
	struct json_object_iter entry;

	for (size_t i = 0; i < settings->count; i++)
		if (name_among(settings->arguments[i].name, patterns))
			return true;
	if (!settings->root)
		return false;
	json_object_object_foreachC(settings->root, entry)
	{
		if (name_among(span_of(entry.key), patterns))
			return true;
	}
	return false;
}

const struct key *keys_find(const struct key *keys, struct span name)
{
	for (; keys && keys->name; keys++)
		if (name_fits(name, keys->name))
			return keys;
	return NULL;
}

bool settings_take(const struct program_settings *settings, const struct key *keys,
		   bool with_overrides, struct argument *given)
{
	bool is_identified = false;

	for (size_t i = 0; i < settings->count; i++) {
		const struct argument *argument = &settings->arguments[i];
		const struct key *key = keys_find(keys, argument->name);

		if (!key || key->meaning == LOOKED_UP ||
		    (*argument->key.at != '-' && !with_overrides))
			continue;
		given[key->meaning] = *argument;
		is_identified |= key->flags & KEY_IDENTIFIES;
	}
	return is_identified;
}

static bool surely_takes_value(const char *word, const struct key *keys)
{
	/* clang-format off */
	static const char *const valued[] = {
		"*_path", "*_paths", "*_dir", "*_file", "*_name", "*_project", "*_prefix", "*_id",
		"*_type", "*_size", "*_iters", "*_steps", "*_samples", "*_interval", "*_length",
		"*_rate", "*_lr", "*_mins", "*_workers", "*_config", "*_entity", "*_epochs",
		"*_folder", "*_decay", "*_std", "max_*", "tokenizer*", "lr", "config", "save", "load",
		"seed", "split", "model", "recipe", "dataset", NULL,
	};
	/* clang-format on */
	const struct span name = key_name(span_of(word));
	const struct key *key;

	if (!after_prefix(word, "--") || strchr(word, '='))
		return false;
	key = keys_find(keys, name);
	if (key && key->meaning != LOOKED_UP)
		return !(key->flags & KEY_SWITCH);
	return name_among(name, valued) &&
	       !name_among(name, NAMES("no_*", "use_*", "overwrite_*", "disable_*"));
}

bool settings_may_hide(const struct program_settings *settings, const struct key *keys)
{
	const struct words words = settings->words;

	for (size_t i = 0; i < words.count; i++)
		if (word_is_open(words.at[i]) &&
		    !(i && *words.at[i] != '-' && surely_takes_value(words.at[i - 1], keys)))
			return true;
	return !settings->arguments;
}

bool settings_may_hide_switches(const struct program_settings *settings)
{
	const struct words words = settings->words;

	for (size_t i = 0; i < words.count; i++)
		if (word_is_gap(words.at[i]) && !(i && surely_takes_value(words.at[i - 1], NULL)))
			return true;
	return false;
}
