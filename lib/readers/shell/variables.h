/* SPDX-License-Identifier: Apache-2.0 */
/* The shell's variables, with a trail of changes so that subshells and branches can be undone. */
#pragma once

#include "base/arena.h"
#include "readers/shell/shell.h"

enum export { EXPORT_NO, EXPORT_YES, EXPORT_MAYBE };

struct value {
	struct span text; /* `at` is NULL if unset. Each element of an array ends in MARK_END */
	bool is_array;
	bool presumed; /* unset only if the job is submitted with the environment seen here */
	bool local, read_only;
	bool lasting; /* shell_forget() spares it */
	enum export export;
	unsigned line;

	bool assigned;	/* else the client is asked */
	unsigned epoch; /* it is unknown once the shell has moved to a later one */
	unsigned level; /* of the child shell that assigned it */
};

struct variable {
	struct value value;
	char *free_at, *free_end; /* room behind the newest value, so appending needs no copy */
	bool unstable;		  /* a function, a trap or an attribute can change it at any time */
	bool is_function, was_array;
	bool is_running; /* a function that is not followed now: it is being called, or was unset */
	uint64_t visit;
	struct change *outcome;
	struct variable *next;
	char name[];
};

/* Zero it to start and variables_free() it to end. */
struct variables {
	struct arena arena;
	struct variable **buckets;
	size_t bucket_count, count;
	struct change *trail, *spare;
	unsigned open_scopes, epoch, last_epoch, level;
	uint64_t visits;
	bool aliased; /* a nameref exists, so any assignment may change any variable */
};

/* The positional parameters are an array of this name. */
#define POSITIONAL span_of("@")

struct variable *variable_find(struct shell *shell, struct span name);
struct value variable_get(struct shell *shell, struct span name);

/* Stores VALUE as it is, attributes included. Its text must outlive the current command. */
void variable_store(struct shell *shell, struct span name, struct value value);

/* These copy, and keep the variable's attributes. A NULL TEXT unsets it. */
void variable_set(struct shell *shell, struct span name, const char *text);
void variable_append(struct shell *shell, struct span name, const char *text);
void variable_set_array(struct shell *shell, struct span name, const char *const *items,
			size_t count, bool append);

/* Replaces the first element, as assigning a string to an array does. False if NAME is no such
 * array. */
bool variable_set_first(struct shell *shell, struct span name, const char *text);
void variable_export(struct shell *shell, struct span name, enum export export);

struct scope {
	struct change *trail;
	unsigned epoch, open_scopes;
};

/* Ending a scope undoes all that happened in it, in scopes left open too. */
struct scope scope_begin(struct shell *shell);
void scope_end(struct shell *shell, struct scope scope);

/* Collects what the arms of a branch assign. Zero it to start. */
struct branch {
	struct change *outcomes;
	unsigned arms;
	bool forgot;
};

/* Ends SCOPE, as one of the ways that BRANCH may go. */
void branch_add_arm(struct shell *shell, struct branch *branch, struct scope scope);

/* Notes that BRANCH may end here, with what was assigned since STAGE, a trail seen inside SCOPE. */
void branch_add_stage(struct shell *shell, struct branch *branch, struct scope scope,
		      const struct change *stage);

/* Leaves in each variable only what holds whichever arm ran, or none unless EXHAUSTIVE. */
void branch_end(struct shell *shell, const struct branch *branch, bool exhaustive);

void variables_free(struct variables *variables);
