/* SPDX-License-Identifier: Apache-2.0 */
/*
 * After NVIDIA's Xid catalogue of October 2025. An Xid points to the node where the catalogue asks
 * for a reset, a reboot or a repair, and to the program where it asks to check the application and
 * no hardware is a likely cause. 109 is the exception: programs that hang cause it too.
 */
#include "subjects/gpu/xid_table.h"

#include "base/util.h"

static const struct xid_row rows[] = {
	{ 8, BLAME_NOBODY, "it stopped processing" },
	{ 11, BLAME_PROGRAM, "a bad stream of commands" },
	{ 13, BLAME_PROGRAM, "an exception in a kernel" },
	{ 25, BLAME_PROGRAM, "a bad stream of commands" },
	{ 31, BLAME_PROGRAM, "an illegal memory address" },
	{ 32, BLAME_NOBODY, "a corrupted stream of commands" },
	{ 37, BLAME_NOBODY, "an error in its firmware" },
	{ 38, BLAME_NOBODY, "a time-out in its firmware" },
	{ 43, BLAME_PROGRAM, "work stopped after a fault" },
	{ 44, BLAME_NOBODY, "a fault in a context switch" },
	{ 45, BLAME_EARLIER, "clean-up after an error or a kill" },
	{ 46, BLAME_GPU, "it stopped processing and needs a reset" },
	{ 48, BLAME_GPU, "a double-bit ECC error" },
	{ 54, BLAME_GPU, "its power cable is not connected" },
	{ 60, BLAME_NOBODY, "an error in a video engine" },
	{ 62, BLAME_SHARED, "its microcontroller halted" },
	{ 63, BLAME_NOBODY, "a bad memory row is being replaced" },
	{ 64, BLAME_GPU, "a bad memory row could not be replaced" },
	{ 66, BLAME_NOBODY, "an illegal access by the driver" },
	{ 67, BLAME_NOBODY, "an illegal access by the driver" },
	{ 69, BLAME_PROGRAM, "a bad command for the graphics engine" },
	{ 74, BLAME_SHARED, "an NVLink error" },
	{ 78, BLAME_NOBODY, "a virtual GPU did not start" },
	{ 79, BLAME_SHARED, "it fell off the bus" },
	{ 80, BLAME_NOBODY, "it was sent corrupted data" },
	{ 92, BLAME_NOBODY, "many single-bit ECC errors" },
	{ 93, BLAME_NOBODY, "its InfoROM is wearing out" },
	{ 94, BLAME_HARDWARE, "a contained ECC error" },
	{ 95, BLAME_GPU, "an uncontained ECC error" },
	{ 106, BLAME_NOBODY, "a test message" },
	{ 107, BLAME_NOBODY, "a test message" },
	{ 109, BLAME_NOBODY, "a context switch timed out" },
	{ 110, BLAME_GPU, "a security fault" },
	{ 119, BLAME_SHARED, "its firmware did not answer" },
	{ 120, BLAME_SHARED, "an error in its firmware" },
	{ 121, BLAME_NOBODY, "a corrected error on its link to the CPU" },
	{ 136, BLAME_SHARED, "an NVLink could not be trained" },
	{ 137, BLAME_NOBODY, "an access over NVLink was refused" },
	{ 140, BLAME_GPU, "an unrecovered ECC error" },
	{ 141, BLAME_NOBODY, "an error in CUDA's fast path" },
	{ 143, BLAME_GPU, "it could not start" },
	{ 144, BLAME_SHARED, "an NVLink error" },
	{ 145, BLAME_SHARED, "an NVLink error" },
	{ 146, BLAME_SHARED, "an NVLink error" },
	{ 147, BLAME_SHARED, "an NVLink error" },
	{ 148, BLAME_SHARED, "an NVLink error" },
	{ 149, BLAME_SHARED, "an NVLink error" },
	{ 150, BLAME_SHARED, "an NVLink error" },
	{ 151, BLAME_NOBODY, "a key rotation failed" },
	{ 154, BLAME_GPU, "the driver asks for recovery" },
	{ 155, BLAME_SHARED, "an NVLink was taken down" },
	{ 156, BLAME_GPU, "part of it was retired" },
	{ 157, BLAME_NOBODY, "a part of it could not be retired" },
	{ 158, BLAME_GPU, "a fatal time-out" },
	{ 159, BLAME_NOBODY, "an error on its link to the CPU" },
	{ 160, BLAME_NOBODY, "a memory channel was retired" },
	{ 161, BLAME_NOBODY, "a memory channel could not be retired" },
	{ 167, BLAME_GPU, "a fatal PCIe time-out" },
	{ 168, BLAME_NOBODY, "it has lost some of its memory" },
	{ 169, BLAME_GPU, "its security processor halted" },
	{ 171, BLAME_GPU, "an uncorrectable error in its DRAM" },
	{ 172, BLAME_GPU, "an uncorrectable error in its SRAM" },
};

/* Each of a GPU's engines has a number of its own. All of them point to nobody. */
static const struct range {
	unsigned first, last;
	const char *meaning;
} ranges[] = {
	{ 39, 41, "an error in a copy engine" },
	{ 68, 68, "an error in a video or image engine" },
	{ 70, 72, "an error in a copy engine" },
	{ 75, 77, "an error in a copy engine" },
	{ 82, 84, "an error in a video or image engine" },
	{ 85, 85, "an error in a copy engine" },
	{ 86, 86, "an error in a video or image engine" },
	{ 88, 89, "an error in a video or image engine" },
	{ 96, 105, "an error in a video or image engine" },
	{ 126, 135, "an error in a copy engine" },
	{ 139, 139, "an error in a video or image engine" },
	{ 142, 142, "an error in a video or image engine" },
	{ 152, 153, "an error in an inference engine" },
	{ 162, 165, "a change in power smoothing" },
	{ 166, 166, "an error in encrypted NVLink traffic" },
	{ 170, 170, "an error in encrypted NVLink traffic" },
};

struct xid_row xid_row_of(unsigned number)
{
	for (size_t i = 0; i < COUNT_OF(rows); i++)
		if (rows[i].number == number)
			return rows[i];
	for (size_t i = 0; i < COUNT_OF(ranges); i++)
		if (ranges[i].first <= number && number <= ranges[i].last)
			return (struct xid_row){ number, BLAME_NOBODY, ranges[i].meaning };
	return (struct xid_row){ number, BLAME_NOBODY };
}
