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

/* A program that has a stand-in is still there, with this before its name. */
#define REAL_PREFIX ".real."

/* Children of the script learn from these which line, and which step, started them. */
#define ENV_LINE "TRAINRIG_REHEARSAL_LINE"
#define ENV_STEP "TRAINRIG_REHEARSAL_STEP"

/* Every node of the pretended job has this address. */
#define NODE_ADDRESS "127.0.0.2"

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
