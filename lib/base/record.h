/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Records are how trainrig's processes hand structs to each other, through pipes and state files.
 * A record is one line: its kind, then its fields in the table's order, with tabs between them.
 * Add new fields at the end. A reader skips those that it doesn't know, and takes missing ones
 * as empty, which only a string or a later field may be.
 */
#pragma once

#include "base/arena.h"
#include "base/field.h"

void record_write(const char *kind, const struct field *fields, const void *object,
		  struct text *out);

/*
 * The named form, for records that the Python hook writes too: each field is NAME=VALUE, in any
 * order. One that is absent leaves its member alone, and one that is unknown is skipped.
 */
void record_write_named(const char *kind, const struct field *fields, const void *object,
			struct text *out);
int record_read_named(struct span body, const struct field *fields, void *object,
		      struct arena *arena);

/* Takes the next whole line off REST, and cuts it into its KIND and the rest, its BODY. */
bool record_next(struct span *rest, struct span *kind, struct span *body);

/* Fills OBJECT from BODY. Strings go to ARENA, which may be NULL if there are none. */
int record_read(struct span body, const struct field *fields, void *object, struct arena *arena);
