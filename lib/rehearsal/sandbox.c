/* SPDX-License-Identifier: Apache-2.0 */
#include "rehearsal/sandbox.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/securebits.h>
#include <net/if.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rehearsal/view.h"

/* The view is mounted here, in a private namespace, until it becomes the root. */
#define STAGING "/tmp"

/* This stops a fork bomb between two of the init's counts. */
#define PROCESSES_MAX 4096

struct init {
	const struct sandbox *sandbox;
	int channel, servers_end; /* of a pair of sockets */
	uid_t uid;
	gid_t gid;
};

/* A message that carries one descriptor. */
struct envelope {
	char byte;
	struct iovec data;
	struct msghdr message;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static int must(long result, const char *step)
{
	if (result < 0)
		event_exit(EVENT_TROUBLE, "cannot %s: %s", step, strerror(errno));
	return (int)result;
}

static struct msghdr *address(struct envelope *envelope)
{
	*envelope = (struct envelope){ .data = { &envelope->byte, 1 } };
	envelope->message = (struct msghdr){ .msg_iov = &envelope->data,
					     .msg_iovlen = 1,
					     .msg_control = envelope->control,
					     .msg_controllen = sizeof(envelope->control) };
	return &envelope->message;
}

static void send_descriptor(int channel, int fd)
{
	struct envelope envelope;
	struct msghdr *message = address(&envelope);
	struct cmsghdr *header = message->msg_control;

	*header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(fd)),
				    .cmsg_level = SOL_SOCKET,
				    .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	must(sendmsg(channel, message, MSG_NOSIGNAL), "reach the view's server");
}

static int receive_descriptor(int channel)
{
	struct envelope envelope;
	struct msghdr *message = address(&envelope);
	int fd = -1;

	if (recvmsg(channel, message, 0) == 1 && message->msg_controllen)
		memcpy(&fd, CMSG_DATA((struct cmsghdr *)message->msg_control), sizeof(fd));
	return fd;
}

static PRINTF_LIKE(2, 3) int write_setting(const char *path, const char *format, ...)
{
	const int fd = open(path, O_WRONLY | O_CLOEXEC);
	va_list args;
	int result;

	if (fd < 0)
		return -1;
	va_start(args, format);
	result = vdprintf(fd, format, args);
	va_end(args);
	close(fd);
	return result;
}

static void map_user(const struct init *init)
{
	static const char step[] = "use a user namespace (AppArmor may forbid it)";

	must(write_setting("/proc/self/setgroups", "deny"), step);
	must(write_setting("/proc/self/uid_map", "%u %u 1", init->uid, init->uid), step);
	must(write_setting("/proc/self/gid_map", "%u %u 1", init->gid, init->gid), step);
	must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), step);
}

static void mount_view(const struct init *init)
{
	const int fuse = must(open("/dev/fuse", O_RDWR), "open /dev/fuse");
	char options[128];

	snprintf(options, sizeof(options),
		 "fd=%d,rootmode=40000,user_id=%u,group_id=%u,allow_other", fuse, init->uid,
		 init->gid);
	must(mount("rehearsal", STAGING, "fuse", MS_NOSUID | MS_NODEV, options),
	     "mount a FUSE file system, which takes Linux 4.18");
	send_descriptor(init->channel, fuse);
}

/* A descriptor from outside would lead past the view to a real file. */
static void close_inherited(void)
{
	DIR *list = opendir("/proc/self/fd");
	const struct dirent *each;

	if (!list)
		event_exit(EVENT_TROUBLE, "cannot read /proc: %s", strerror(errno));
	while ((each = readdir(list))) {
		const int fd = (int)strtol(each->d_name, NULL, 10);

		if (fd > STDERR_FILENO && fd != dirfd(list))
			close(fd);
	}
	closedir(list);
}

/* A read-only mount lets a device or a socket work, and keeps its mode from being changed. */
static void bind_real(const char *path)
{
	unsigned long flags = MS_BIND | MS_REMOUNT | MS_RDONLY | MS_NOSUID | MS_NOEXEC;
	struct statvfs real;

	must(statvfs(path, &real), "look at a device or a socket");
	flags |= real.f_flag & ST_NODEV ? MS_NODEV : 0;
	must(mount(path, path + 1, NULL, MS_BIND, NULL), "bind a device or a socket");
	must(mount(NULL, path + 1, NULL, flags, NULL), "make a mount read-only");
}

static void make_devices(void)
{
	static const char *const devices[] = { "/dev/null",   "/dev/zero",    "/dev/full",
					       "/dev/random", "/dev/urandom", "/dev/tty",
					       "/dev/fuse" };
	static const char *const links[][2] = { { "pts/ptmx", "dev/ptmx" },
						{ "/proc/self/fd", "dev/fd" },
						{ "fd/0", "dev/stdin" },
						{ "fd/1", "dev/stdout" },
						{ "fd/2", "dev/stderr" } };
	static const char step[] = "make /dev";

	must(mount("dev", "dev", "tmpfs", MS_NOSUID, "size=512m,nr_inodes=64k,mode=755"), step);
	for (size_t i = 0; i < COUNT_OF(devices); i++) {
		must(mknod(devices[i] + 1, S_IFREG, 0), step);
		bind_real(devices[i]);
	}
	for (size_t i = 0; i < COUNT_OF(links); i++)
		must(symlink(links[i][0], links[i][1]), step);
	must(mkdir("dev/shm", 0777), step);
	must(mkdir("dev/pts", 0755), step);
	must(mount("pts", "dev/pts", "devpts", 0, "newinstance,ptmxmode=666"), step);
}

static void enter_view(void)
{
	/* Without these, a user who is in no /etc/passwd would have no name. */
	static const char *const name_services[] = { "/run/nscd/socket", "/var/lib/sss/pipes/nss" };
	/* Root, under any id, needs no capability to write the real kernel's settings. */
	const unsigned long proc_flags =
		access("/proc/sys/kernel/core_pattern", W_OK) == 0 || errno != EACCES ? MS_RDONLY
										      : 0;

	must(chdir(STAGING), "enter the view");
	must(mount("proc", "proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC | proc_flags, NULL),
	     "mount a new /proc");
	make_devices();
	must(mount("live", &KIT_LIVE[1], "tmpfs", MS_NOSUID | MS_NODEV, "size=16m,nr_inodes=64"),
	     "mount a tmpfs");
	for (size_t i = 0; i < COUNT_OF(name_services); i++)
		if (access(name_services[i], F_OK) == 0)
			bind_real(name_services[i]);
	must(syscall(SYS_pivot_root, ".", "."), "make the view the root");
	must(umount2(".", MNT_DETACH), "let go of the real files");
	must(chdir("/"), "enter the view");
	must(mknod(KIT_EVENTS, S_IFREG | 0600, 0), "make the list of events");
	must(mknod(KIT_LINE, S_IFREG | 0600, 0), "make the list of events");
}

/* With 127.0.0.1 alone, getaddrinfo() finds nothing under AI_ADDRCONFIG. */
static void start_loopback(void)
{
	static const char step[] = "start the loopback interface";
	const int fd = must(socket(AF_INET, SOCK_DGRAM, 0), step);
	const struct sockaddr_in node = { AF_INET, .sin_addr = { inet_addr(NODE_ADDRESS) } };
	struct ifreq up = { .ifr_name = "lo", .ifr_flags = IFF_UP }, alias = { .ifr_name = "lo:1" };

	memcpy(&alias.ifr_addr, &node, sizeof(node));
	must(ioctl(fd, SIOCSIFFLAGS, &up), step);
	must(ioctl(fd, SIOCSIFADDR, &alias), step);
	close(fd);
}

static void filter_calls(void)
{
	/* The user's other groups don't exist here, so a chown is let succeed and does nothing. */
	static const int ignored[] = { SCMP_SYS(chown), SCMP_SYS(fchown), SCMP_SYS(lchown),
				       SCMP_SYS(fchownat) };
	/* No namespace confines keys, and io_uring makes sockets without socket(). */
	static const int absent[] = { SCMP_SYS(add_key), SCMP_SYS(request_key), SCMP_SYS(keyctl),
				      SCMP_SYS(io_uring_setup) };
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int failed = filter ? 0 : -ENOMEM;

	for (size_t i = 0; !failed && i < COUNT_OF(ignored); i++)
		failed = seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), ignored[i], 0);
	for (size_t i = 0; !failed && i < COUNT_OF(absent); i++)
		failed = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), absent[i], 0);
	/* Some of the later families, such as vsock, reach out of a network namespace. */
	if (!failed)
		failed = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EAFNOSUPPORT), SCMP_SYS(socket), 1,
					  SCMP_A0(SCMP_CMP_GT, AF_NETLINK, 0));
	if (failed || (failed = seccomp_load(filter)))
		event_exit(EVENT_TROUBLE, "cannot filter system calls: %s", strerror(-failed));
	seccomp_release(filter);
}

static void lower_limit(int resource, rlim_t most)
{
	struct rlimit limit;

	must(getrlimit(resource, &limit), "read a limit");
	limit.rlim_cur = limit.rlim_cur < most ? limit.rlim_cur : most;
	limit.rlim_max = limit.rlim_max < most ? limit.rlim_max : most;
	must(setrlimit(resource, &limit), "set a limit");
}

/* The namespace's capabilities end at execve(), and with these bits they do for root too. */
static void confine(void)
{
	must(prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED), "drop privileges");
	must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "drop privileges");
	lower_limit(RLIMIT_NPROC, PROCESSES_MAX);
	/* A limit of 1 also keeps a core from being piped to the machine's collector. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 1, 1 });
	filter_calls();
}

static int run_init(void *data)
{
	const struct init *init = data;
	const struct sandbox *sandbox = init->sandbox;
	int output[2];
	pid_t job;

	/* If the server died before this call, then sending it the mount fails. */
	close(init->servers_end);
	must(prctl(PR_SET_PDEATHSIG, SIGKILL), "follow the server");
	must(setsid(), "leave the terminal");
	map_user(init);
	write_setting("/proc/self/oom_score_adj", "1000");
	mount_view(init);
	close_inherited();
	enter_view();
	start_loopback();
	must(sethostname(sandbox->hostname, strlen(sandbox->hostname)), "set the host name");
	must(dup2(must(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"), STDIN_FILENO),
	     "replace stdin");
	must(pipe2(output, O_CLOEXEC), "make a pipe");
	job = must(fork(), "start the job");
	if (job) {
		close(output[1]);
		sandbox_watch(sandbox->call, job, output[0]);
	}
	confine();
	must(dup2(output[1], STDERR_FILENO), "replace stderr");
	must(dup2(output[1], STDOUT_FILENO), "replace stdout");
	sandbox->start(sandbox->job);
	_exit(EXIT_FAILURE);
}

void sandbox_run(const struct sandbox *sandbox)
{
	static _Alignas(16) char stack[1 << 20];
	struct init init = { sandbox, .uid = geteuid(), .gid = getegid() };
	struct rlimit files;
	int channel[2], fuse;
	pid_t pid;

	must(socketpair(AF_UNIX, SOCK_STREAM, 0, channel), "make a socket");
	init.servers_end = channel[0];
	init.channel = channel[1];
	pid = clone(run_init, stack + sizeof(stack),
		    CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS |
			    CLONE_NEWNET | SIGCHLD,
		    &init);
	if (pid < 0)
		event_exit(EVENT_TROUBLE,
			   "cannot make user, mount, process and network namespaces: %s",
			   errno == ENOSPC ? "a user.max_*_namespaces setting forbids it"
					   : strerror(errno));
	close(channel[1]);
	/* The server holds a descriptor for each file that any process of the job has open. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	fuse = receive_descriptor(channel[0]);
	if (fuse >= 0)
		view_serve(sandbox->root, fuse);
	waitpid(pid, NULL, 0);
}
