/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Follows a bash script without running any of it, and reports each simple command with its
 * arguments as far as they can be proven. It knows no program but the shell.
 */
#pragma once

#include "base/parse.h"
#include "base/text.h"

#define SHELL_SCRIPT_MAX ((size_t)4 << 20)
#define SHELL_EXPANSION_MAX ((size_t)1 << 20)
#define SHELL_DEPTH_MAX 64

/*
 * Text that can't be known is a hole: one byte that stands for any number of bytes. The text around
 * a hole stays usable, so one $(hostname) doesn't hide the rest of a command line.
 */
#define HOLE_ARGS '\001'  /* anything, further arguments included */
#define HOLE_VALUE '\002' /* anything for which the client's matters() is false */
#define HOLE_WORD '\007'  /* the same, but one word for certain, such as a host name */
#define UNKNOWN_ARGS "\001"
#define UNKNOWN_VALUE "\002"
#define UNKNOWN_WORD "\007"

/* True if TEXT is there and has no hole. */
bool shell_known(const char *text);
bool shell_known_span(struct span text);

/* Valid during the client's command() alone. */
struct shell_command {
	const char *const *words;
	size_t count;
	unsigned line;
	bool certain;	    /* reached, with these words, by a script that runs as planned */
	bool background;    /* the script doesn't wait for it */
	bool typed;	    /* its first word is the script's own text, and no expansion */
	bool is_function;   /* whose commands are reported next */
	const char *input;  /* its here-document or here-string, or NULL */
	const char *output; /* the file that it redirects stdout to, or NULL */
	bool appends;
	bool in_main_shell; /* not in a subshell, a pipeline or a child */
};

/* What a variable holds before the script sets it. */
struct shell_inherited {
	const char *value; /* NULL if it is unset */
	bool fixed;	   /* no sourced file would change it */
};

/* A further script. Its lines count from `first_line`, so that a number also tells the file. */
struct shell_file {
	const char *name;
	struct span text;    /* must last until shell_read() returns */
	unsigned first_line; /* 0 cites them all by the line that runs the script */
};

enum shell_source {
	SOURCE_UNKNOWN,	 /* it may do anything */
	SOURCE_HARMLESS, /* it leaves the script's variables alone */
	SOURCE_FOUND,
};

struct shell;

struct shell_client {
	void *context;
	void (*command)(void *context, struct shell *shell, const struct shell_command *command);
	/* The value need last only until the next call. */
	struct shell_inherited (*inherited)(void *context, const char *name);
	/* Could TEXT, among a command's arguments, change what the client makes of the others? */
	bool (*matters)(struct span text);

	/* The rest may be NULL. What a sourced PATH is; fills FILE if it is found. */
	enum shell_source (*source)(void *context, struct shell *shell, const char *path,
				    struct shell_file *file);
	/* Adds what COMMAND prints to OUT, or returns false. Its input is NULL if unknown. */
	bool (*output)(void *context, struct shell *shell, const struct shell_command *command,
		       struct text *out);
	/* The working directory after `cd PATH`, or NULL. It need last only until the next call. */
	const char *(*enter)(void *context, struct shell *shell, const char *path);
	/*
	 * This shell expands NAME, to which it has not assigned, and gives no default. IS_PLAIN is
	 * false for an array, for one of bash's own, and if a parent shell has assigned to it.
	 */
	void (*expands)(void *context, struct shell *shell, const char *name, bool is_plain);
	/* The script picks one of the LENGTH elements of an array, and gives no default. */
	void (*indexes)(void *context, struct shell *shell, struct span array,
			struct span subscript, size_t length);
	/* A further script has bad syntax at LINE, and ends there. */
	void (*rejects)(void *context, unsigned line);

	const char *name; /* the first script's $0, or NULL if it is unknown */
	bool guesses;	  /* a variable that nothing in sight sets is empty, not unknown */
};

enum shell_end {
	SHELL_FINISHED,
	SHELL_BAD_SYNTAX,
	SHELL_TOO_LONG,
	SHELL_TOO_DEEP,
	SHELL_TOO_MUCH_EXPANSION,
	SHELL_NO_MEMORY,
};

/* Reads SCRIPT, given ARGS (NULL-ended) for $1 onwards. LINE gets where it stopped. */
enum shell_end shell_read(const struct shell_client *client, struct span script,
			  const char *const *args, unsigned *line);

/* The rest is for the client's command(). What it changes is undone when that returns. */

/* What the command's environment holds for NAME. `at` is NULL if nothing in sight sets it. */
struct span shell_getenv(struct shell *shell, const char *name);

/* The last line that may have assigned or unset NAME, or 0 if none has. */
unsigned shell_assigned_at(struct shell *shell, const char *name);

/* Adds NAME=value to the command's environment. */
void shell_putenv(struct shell *shell, const char *assignment);

/* Makes every variable unknown, but for PWD and those that are inherited and fixed. */
void shell_forget(struct shell *shell);

/* True if that has happened on the way to the present command. */
bool shell_has_forgotten(const struct shell *shell);

/* The present command's line, and whether a script that runs as planned reaches it. */
unsigned shell_line(const struct shell *shell);
bool shell_is_certain(const struct shell *shell);

/* True if another command is tried when the present one fails. */
bool shell_has_fallback(const struct shell *shell);

/* True under set -u, where expanding a variable that is unset ends the shell. */
bool shell_rejects_unset(const struct shell *shell);

/* Reads SCRIPT as a shell that the command starts would. ARGS gives $1 onwards. */
void shell_read_child(struct shell *shell, const char *script, const char *const *args,
		      size_t count);

/* The same for a script in a file. */
void shell_read_child_file(struct shell *shell, const struct shell_file *file,
			   const char *const *args, size_t count);
