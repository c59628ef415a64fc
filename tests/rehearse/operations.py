# SPDX-License-Identifier: Apache-2.0
"""operations.py DIR SEED COUNT: changes DIR at random, and prints all that it then sees."""

import errno
import hashlib
import os
import random
import stat
import sys

os.chdir(sys.argv[1])
dice = random.Random(int(sys.argv[2]))


def path():
    return "/".join(dice.choice("abcd") for _ in range(dice.choice((1, 1, 2, 2, 3))))


def data():
    return dice.randbytes(dice.choice((1, 100, 5000, 200000)))


def write(name, flags, offset=None):
    fd = os.open(name, flags, 0o644)
    try:
        return os.write(fd, data()) if offset is None else os.pwrite(fd, data(), offset)
    finally:
        os.close(fd)


def read(name):
    """The kernel would otherwise answer from its cache, and not ask the view."""
    with open(name, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return hashlib.md5(file.read()).hexdigest()


def read_removed(name):
    with open(name, "rb") as file:
        os.unlink(name)
        return hashlib.md5(file.read()).hexdigest()


def look(name):
    info = os.lstat(name)
    if stat.S_ISDIR(info.st_mode):
        return oct(info.st_mode), sorted(os.listdir(name))
    return oct(info.st_mode), info.st_size, info.st_nlink


def chmod(name):
    return os.chmod(name, dice.choice((0o755, 0o555) if os.path.isdir(name) else (0o644, 0o444, 0)))


OPERATIONS = {
    "create": lambda name: write(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL),
    "replace": lambda name: write(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC),
    "append": lambda name: write(name, os.O_WRONLY | os.O_APPEND),
    "overwrite": lambda name: write(name, os.O_RDWR, dice.randrange(300000)),
    "truncate": lambda name: os.truncate(name, dice.randrange(300000)),
    "read": read,
    "read_removed": read_removed,
    "look": look,
    "chmod": chmod,
    "mkdir": os.mkdir,
    "rmdir": os.rmdir,
    "unlink": os.unlink,
    "rename": lambda name: os.rename(name, path()),
    "link": lambda name: os.link(path(), name, follow_symlinks=False),
    "symlink": lambda name: os.symlink(dice.choice("abcd"), name),
    "readlink": os.readlink,
}

if sys.argv[3] == "fill":
    for directory in ("a", "b", "a/a", "a/b", "b/c"):
        os.mkdir(directory)
    for _ in range(60):
        try:
            OPERATIONS["create"](path())
        except OSError:
            pass
    sys.exit()

for _ in range(int(sys.argv[3])):
    operation, name = dice.choice(list(OPERATIONS)), path()
    try:
        print(operation, name, OPERATIONS[operation](name))
    except OSError as error:
        # Where two things are wrong, the kernel names the type's before it asks the view.
        is_either = error.errno in (errno.EACCES, errno.ENOTDIR, errno.EISDIR)
        removes = operation in ("rmdir", "unlink", "rename")
        print(operation, name, "no" if is_either and removes else errno.errorcode[error.errno])
for directory, _, files in sorted(os.walk(".")):
    for name in sorted(f"{directory}/{file}" for file in files):
        print(name, look(name), os.access(name, os.R_OK) and read(name))
