"""What a solution sees of the file system, enforced by Landlock."""

import os
import stat
import struct
import sys

from .kernel import call

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_FOLDER, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_READ = _EXECUTE | _READ_FILE | _READ_FOLDER
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_MAKE_DEVICES = 1 << 6 | 1 << 11

# Not whole prefixes: /usr/src and a virtual environment's own folder often hold the user's project.
_INSTALLED = ("bin", "lib", "lib64", "libexec", "pyvenv.cfg")
_SYSTEM = (
    *("/etc/ld.so.cache", "/etc/localtime", "/etc/fonts", "/etc/mime.types", "/etc/ssl/certs", "/etc/ssl/openssl.cnf"),
    *("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu", "/sys/fs/cgroup"),
    *("/dev/zero", "/dev/random", "/dev/urandom", "/nix/store"),
)


def ruleset(scratch: str, *readable: str) -> int:
    """Rules that allow reading the interpreter and the system's programs, and writing in `scratch` alone."""
    version = call("landlock_create_ruleset", None, 0, 1)
    known = (1 << {1: 13, 2: 14}.get(version, 15)) - 1
    rules = call("landlock_create_ruleset", struct.pack("Q", known), 8, 0)
    prefixes = {"/", "/usr", "/usr/local", sys.prefix, sys.base_prefix}
    shared = [f"{prefix}/share" for prefix in prefixes if not prefix.endswith("/.local")]
    rights = {os.path.join(prefix, name): _READ for prefix in prefixes for name in _INSTALLED}
    packages = [path for path in sys.path if path.endswith(("/site-packages", "/dist-packages"))]
    rights |= dict.fromkeys((*_SYSTEM, *shared, *readable, *packages), _READ)
    rights |= {os.devnull: _FILE_RIGHTS, scratch: ~_MAKE_DEVICES}
    for path, allowed in rights.items():
        if os.path.exists(path):
            target = os.open(path, os.O_PATH)
            allowed &= known if stat.S_ISDIR(os.fstat(target).st_mode) else known & _FILE_RIGHTS
            call("landlock_add_rule", rules, 1, struct.pack("=Qi", allowed, target), 0)
            os.close(target)
    return rules


def confine(rules: int) -> None:
    call("landlock_restrict_self", rules, 0)


def empty(folder: str) -> None:
    if os.listdir(folder):
        # Unlike shutil, these cope with any depth of nesting and with folders made unreadable.
        for command in (["chmod", "-R", "u+rwx", folder], ["find", folder, "-mindepth", "1", "-delete"]):
            os.waitpid(os.posix_spawnp(command[0], command, {}), 0)
        if os.listdir(folder):
            raise OSError(f"{folder} could not be emptied")
