/* SPDX-License-Identifier: Apache-2.0 */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

int error_set(struct error *error, const char *format, ...)
{
	int saved_errno = errno;
	struct error fresh;
	va_list args;

	if (error) {
		va_start(args, format);
		vsnprintf(fresh.text, sizeof(fresh.text), format, args);
		va_end(args);
		*error = fresh;
	}
	errno = saved_errno;
	return -1;
}
