/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A rehearsal's libcuda.so.1. Every library that uses a GPU starts with one of these calls, and
 * each ends the rehearsal, so no library needs a patch of its own.
 */
#include <fcntl.h>
#include <unistd.h>

#include "rehearsal/kit.h"

static _Noreturn void stop(void)
{
	static const char event[] = "reached\ttext=\"its first call to the GPU driver\"\n";

	if (write(open(KIT_EVENTS, O_WRONLY | O_APPEND), event, sizeof(event) - 1) < 0)
		_exit(1);
	for (;;)
		pause();
}

#define STOPS(name)                                                                                \
	void name(void);                                                                           \
	void name(void)                                                                            \
	{                                                                                          \
		stop();                                                                            \
	}

STOPS(cuInit)
STOPS(cuDriverGetVersion)
STOPS(cuGetProcAddress)
STOPS(cuGetProcAddress_v2)
STOPS(cuGetExportTable)
STOPS(cuDeviceGet)
STOPS(cuDeviceGetCount)
STOPS(cuCtxGetCurrent)
