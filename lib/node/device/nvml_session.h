/* SPDX-License-Identifier: Apache-2.0 */
/* What nvml.c, which finds the GPUs, shares with nvml_health.c, which reads each one. */
#pragma once

#include <nvml.h>

#include "node/device/library.h"

/* The successors of the fabric and clock queries need newer drivers. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#ifdef nvmlEccSramErrorStatus_v1
#define SRAM_SYMBOL(X) X(nvmlDeviceGetSramEccErrorStatus, true)
#else
#define SRAM_SYMBOL(X)
#endif

#define NVML_SYMBOLS(X)                                                                            \
	X(nvmlInit_v2, false)                                                                      \
	X(nvmlErrorString, false)                                                                  \
	X(nvmlSystemGetDriverVersion, false)                                                       \
	X(nvmlSystemGetCudaDriverVersion, true)                                                    \
	X(nvmlDeviceGetCount_v2, false)                                                            \
	X(nvmlDeviceGetHandleByIndex_v2, false)                                                    \
	X(nvmlDeviceGetUUID, false)                                                                \
	X(nvmlDeviceGetMinorNumber, true)                                                          \
	X(nvmlDeviceGetPciInfo_v3, true)                                                           \
	X(nvmlDeviceGetPersistenceMode, true)                                                      \
	X(nvmlDeviceGetName, false)                                                                \
	X(nvmlDeviceGetCudaComputeCapability, false)                                               \
	X(nvmlDeviceGetMemoryInfo, false)                                                          \
	X(nvmlDeviceGetMigMode, true)                                                              \
	X(nvmlDeviceGetMaxMigDeviceCount, true)                                                    \
	X(nvmlDeviceGetMigDeviceHandleByIndex, true)                                               \
	X(nvmlDeviceGetFieldValues, true)                                                          \
	X(nvmlDeviceGetTotalEccErrors, true)                                                       \
	X(nvmlDeviceGetCurrentClocksThrottleReasons, true)                                         \
	X(nvmlDeviceGetRemappedRows, true)                                                         \
	X(nvmlDeviceGetGpuFabricInfo, true)                                                        \
	X(nvmlDeviceGetComputeRunningProcesses_v3, true)                                           \
	SRAM_SYMBOL(X)

struct nvml {
	NVML_SYMBOLS(SYMBOL_MEMBER)
};

struct nvml_session {
	struct nvml api;
	struct gpu_report *report;
	int position; /* of the GPU being read, in the report */
};

/* They differ for a partition. */
struct nvml_handles {
	nvmlDevice_t whole, own;
};

/* The result of a call that the library may lack. */
#define TRY(at, name, ...)                                                                         \
	((at)->api.name ? (at)->api.name(__VA_ARGS__) : NVML_ERROR_FUNCTION_NOT_FOUND)

#define REQUIRE(at, name, ...) nvml_succeeded(at, #name, (at)->api.name(__VA_ARGS__))
#define ASK(at, name, ...) nvml_answered(at, #name, TRY(at, name, __VA_ARGS__))

/* False, with a sign in the report, if CALL failed. */
bool nvml_succeeded(struct nvml_session *at, const char *call, nvmlReturn_t result);

/* The same, but with no sign if the GPU or the driver merely has no answer for this caller. */
bool nvml_answered(struct nvml_session *at, const char *call, nvmlReturn_t result);

/* True if this result of asking for a GPU's handle means that it has fallen off the bus. */
bool nvml_is_lost(nvmlReturn_t result);

/* Returns when the GPU is no longer registering with the fabric, or at DEADLINE_US. */
void nvml_wait_for_fabric(struct nvml_session *at, nvmlDevice_t device, int64_t deadline_us);

/* Describes the GPU at the session's position, and adds its signs. */
void nvml_read_gpu(struct nvml_session *at, const struct nvml_handles *handles);

/* Adds a sign for each GPU of the report that has fewer NVLinks than a sibling. */
void nvml_compare_links(struct gpu_report *report);
