/* SPDX-License-Identifier: Apache-2.0 */
#include "rehearsal/kit.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/env.h"
#include "base/file.h"

static void write_event(int fd, const struct event *event)
{
	struct text line = { 0 };

	event_write(event, &line);
	file_write_all(fd, text_string(&line), line.length);
	text_free(&line);
}

void event_print(const struct event *event)
{
	write_event(STDOUT_FILENO, event);
}

void event_exit(enum event_kind kind, const char *format, ...)
{
	struct text text = { 0 };
	va_list args;

	va_start(args, format);
	text_vprintf(&text, format, args);
	va_end(args);
	event_print(&(struct event){ kind, text_string(&text) });
	_exit(EXIT_SUCCESS);
}

void kit_record(struct event event)
{
	const int fd = open(KIT_EVENTS, O_WRONLY | O_APPEND | O_CLOEXEC);

	if (fd < 0)
		return;
	event.script_line = (unsigned)env_count(environ, ENV_LINE);
	write_event(fd, &event);
	close(fd);
}

void kit_guess(enum guess guess, const char *text)
{
	kit_record((struct event){ EVENT_GUESS, text, .guess = guess });
}

void kit_stop(enum event_kind kind, const char *format, ...)
{
	struct text text = { 0 };
	va_list args;

	va_start(args, format);
	text_vprintf(&text, format, args);
	va_end(args);
	kit_record((struct event){ kind, text_string(&text) });
	for (;;)
		pause();
}

uint64_t kit_count(const char *path)
{
	const int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	off_t end = 1;

	if (fd < 0)
		return 0;
	if (write(fd, ".", 1) == 1)
		end = lseek(fd, 0, SEEK_CUR);
	close(fd);
	return (uint64_t)end - 1;
}
