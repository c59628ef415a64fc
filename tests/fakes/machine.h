/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The machine that the fake NVIDIA libraries play. Probes get no environment, so it is described by
 * a file named `machine` beside the library, a setting a line; the last that applies wins:
 *
 *   [NODE:][GPU.]KEY=[once:]VALUE        as in  model=a100   n2:gpus=4   3.cuInit=once:999
 *
 * `once:` holds only in the first process that meets it. A key that is a function's name makes the
 * call return that error code, or `hang`, `crash`, `stick` (outlive SIGKILL until a file named
 * `release` appears) or `sleep:MS`. The other keys are in each library's source.
 * Every call is appended to the file `calls`, if it exists, as "NODE UID FUNCTION GPU".
 *
 * The kernel driver's keys are `gpus`, `model`, `cgroup` (the only GPUs that the caller may use, as
 * in 2,3), `excluded`, `start` (failed, as after RmInitAdapter's error), `open_ms` (what a GPU
 * takes to start without persistence mode; each start is logged as a call of `start`) and
 * `fabric_ms` (what its registration takes from then).
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define NO_GPU (-1)
#define MACHINE_GPUS_MAX 16
#define MACHINE_SLICES_MAX 7

struct model {
	const char *key, *name;
	int major, minor;
	unsigned long long memory;
	unsigned links;
	bool has_ecc, has_mig, has_fabric;
};

/* A setting, or NULL. */
const char *machine_get(int gpu, const char *key);
long machine_number(int gpu, const char *key, long otherwise);
bool machine_is(int gpu, const char *key, const char *value);

int machine_gpus(void);
const struct model *machine_model(int gpu);

/* False for a GPU that the libraries leave out, with no error. */
bool machine_shows(int gpu);

/*
 * Opens every GPU that the caller may use, one after another, until the process ends. NVIDIA's
 * libraries do so as they start, whatever CUDA_VISIBLE_DEVICES says.
 */
void machine_open_all(void);

/* True from the GPU's start until it has joined the fabric. */
bool machine_is_registering(int gpu);

/* SLICE is a MIG instance, from 1, or 0 for the whole GPU. */
void machine_uuid(int gpu, int slice, char *out, size_t size);

/* Logs a call and acts out its setting. Returns the error code to fail with, or 0. */
int machine_call(int gpu, const char *function);

/* Writes a file beside the library. */
void machine_save(const char *name, const char *text);

/* Starts a function that returns the vendor's error type. */
#define ENTER(gpu)                                                                                 \
	do {                                                                                       \
		int injected = machine_call((gpu), __func__);                                      \
		if (injected)                                                                      \
			return injected;                                                           \
	} while (0)
