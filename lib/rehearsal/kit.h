/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The kit is the directory that a rehearsal adds to the job's view of the files. watch.bash,
 * start.py and the Python hook spell these paths too.
 */
#pragma once

#include "model/rehearsal.h"

#define KIT "/run/rehearsal"
#define KIT_JOB KIT "/job"	      /* a record of struct job */
#define KIT_LIVE KIT "/live"	      /* a small tmpfs */
#define KIT_EVENTS KIT_LIVE "/events" /* every process appends its events here */
#define KIT_LINE KIT_LIVE "/line"     /* bash keeps its latest EVENT_AT here */

/*
 * With this before its name, a directory has the real programs and no stand-ins. They keep their
 * names and their depth, by which some find their own files.
 */
#define REAL_PREFIX ".real."

/* Children of the script learn from these which line, and which step, started them. */
#define ENV_LINE "TRAINRIG_REHEARSAL_LINE"
#define ENV_STEP "TRAINRIG_REHEARSAL_STEP"

/* Every node has this address, from a range for examples. A loopback one would look like a slip. */
#define NODE_ADDRESS "192.0.2.1"

/* Outside the job: writes EVENT to stdout. */
void event_print(const struct event *event);

/* Outside the job: prints an event of this KIND that ends the rehearsal, and exits. */
_Noreturn void event_exit(enum event_kind kind, const char *format, ...) PRINTF_LIKE(2, 3);

/* Inside the job: adds EVENT to KIT_EVENTS. */
void kit_record(struct event event);

void kit_guess(enum guess guess, const char *text);

/* Inside the job: records an event of this KIND, and waits for the sandbox to end. */
_Noreturn void kit_stop(enum event_kind kind, const char *format, ...) PRINTF_LIKE(2, 3);

/* How often this was called with PATH before, by any process. */
uint64_t kit_count(const char *path);
