"""The process that runs a model's program: confine itself, run the tests, report.

It is run as a script with a JSON job on standard input, and imports nothing from the package.
"""

import ast
import builtins
import collections
import contextlib
import errno
import json
import os
import sys
import sysconfig
from pathlib import Path
from typing import Any

_MEMORY = 2 << 30
_FILE_SIZE = 8 << 20
_OPEN_FILES = 32

# Enough to compute, import and use scratch files. Anything else fails, and that covers sockets,
# new processes and threads, signals to other processes, and changes to file permissions.
_SYSTEM_CALLS = """
    read readv pread64 write writev pwrite64 lseek close dup dup2 dup3 ftruncate fsync
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64
    getcwd unlink unlinkat rename renameat mmap munmap mremap mprotect madvise brk futex
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack alarm setitimer restart_syscall
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage
    getrandom getpid gettid getuid geteuid getgid getegid uname sysinfo sched_getaffinity
    sched_yield getrlimit exit exit_group
"""


def _limit_resources(seconds: int) -> None:
    if sys.platform == "win32":
        return
    import resource

    for limit, most in [
        (resource.RLIMIT_CPU, seconds),
        (resource.RLIMIT_AS, _MEMORY),
        (resource.RLIMIT_FSIZE, _FILE_SIZE),
        (resource.RLIMIT_NOFILE, _OPEN_FILES),
        (resource.RLIMIT_CORE, 0),
    ]:
        with contextlib.suppress(ValueError):  # A lower limit is in force, or this is macOS.
            resource.setrlimit(limit, (most, most))


def _confine() -> None:
    import fcntl

    import pyseccomp as seccomp
    from landlock import FSAccess, Ruleset

    paths = sysconfig.get_paths()
    libraries = [paths[name] for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    libraries += [f"{sys.base_prefix}/lib", "/lib", "/lib64", "/usr/lib", "/usr/lib64"]
    files = Ruleset()
    files.allow(
        *(path for path in libraries if Path(path).is_dir()),
        rules=FSAccess.READ_FILE | FSAccess.READ_DIR,
    )
    files.allow(os.devnull, rules=FSAccess.READ_FILE | FSAccess.WRITE_FILE)
    files.allow(".")
    files.apply()

    calls = seccomp.SyscallFilter(seccomp.ERRNO(errno.EACCES))
    for name in _SYSTEM_CALLS.split():
        calls.add_rule(seccomp.ALLOW, name)
    # Before Linux 6.2, Landlock lets a read-only open truncate the file.
    for name, flags in [("open", 1), ("openat", 2)]:
        for mask, value in [
            (os.O_TRUNC, 0),
            (os.O_ACCMODE, os.O_WRONLY),
            (os.O_ACCMODE, os.O_RDWR),
        ]:
            calls.add_rule(seccomp.ALLOW, name, seccomp.Arg(flags, seccomp.MASKED_EQ, mask, value))
    for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC):
        calls.add_rule(seccomp.ALLOW, "fcntl", seccomp.Arg(1, seccomp.EQ, command))
    calls.add_rule(seccomp.ALLOW, "prlimit64", seccomp.Arg(2, seccomp.EQ, 0))  # Reading only.
    calls.load()


class _Opaque:
    """Stands in for an object that is not plain data: equal to itself and to nothing else."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Opaque) and self.value is other.value

    def __hash__(self) -> int:
        return id(self.value)


_SCALARS: dict[type, Any] = {
    int: int.__int__,
    float: float.__float__,
    complex: complex.__complex__,
    str: str.__str__,
    bytes: bytes.__bytes__,
}
_CONTAINERS = (list, tuple, set, frozenset, collections.deque)
_VALUE_TYPES = {
    "builtins": ("bool", "range", "bytearray"),
    "decimal": ("Decimal",),
    "fractions": ("Fraction",),
    "datetime": ("date", "datetime", "time", "timedelta"),
}


def _plain(value: Any) -> Any:
    """Copy a value into built-in types, whose operators a program cannot have redefined."""
    kind = type(value)
    names = _VALUE_TYPES.get(kind.__module__, ())
    if value is None or any(kind is getattr(sys.modules[kind.__module__], name) for name in names):
        return value
    for base, copy in _SCALARS.items():
        if issubclass(kind, base):
            return copy(value)
    if issubclass(kind, dict):
        return {_plain(key): _plain(item) for key, item in dict.items(value)}
    for container in _CONTAINERS:
        if issubclass(kind, container):
            return container(map(_plain, value))
    if kind is type({}.keys()) or kind is type({}.items()):
        return set(map(_plain, value))
    if kind.__module__ == "numpy":
        return _plain(value.tolist())
    return _Opaque(value)


class _PlainOperands(ast.NodeTransformer):
    """Rewrites a test so that it compares plain data. Subtraction is how floats are compared."""

    def _wrapped(self, node: ast.expr) -> ast.expr:
        return ast.Call(ast.Name("__plain__", ast.Load()), [self.visit(node)], [])

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if all(isinstance(operator, ast.Is | ast.IsNot) for operator in node.ops):
            return self.generic_visit(node)
        return ast.Compare(
            self._wrapped(node.left), node.ops, list(map(self._wrapped, node.comparators))
        )

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if not isinstance(node.op, ast.Sub):
            return self.generic_visit(node)
        return ast.BinOp(self._wrapped(node.left), node.op, self._wrapped(node.right))


def _compiled(test: str, entry_point: str | None) -> Any:
    tree = ast.parse(test)
    if entry_point and any(
        isinstance(node, ast.FunctionDef) and node.name == "check" for node in tree.body
    ):
        tree.body += ast.parse(f"check({entry_point})").body
    return compile(ast.fix_missing_locations(_PlainOperands().visit(tree)), "<test>", "exec")


def _run(job: dict[str, Any]) -> str | None:
    """Run the program and every test. Returns what went wrong, if anything did."""
    entry_point = job["entry_point"]
    tests = [_compiled(test, entry_point) for test in job["tests"]]
    # Kept from before the program runs, so that it cannot replace them.
    originals, execute = dict(vars(builtins)), exec
    module = sys.modules["solution"] = type(sys)("solution")
    stage = "program"
    try:
        execute(job["program"], vars(module))
        vars(builtins).update(originals)
        scope = {
            name: value
            for name, value in vars(module).items()
            if not (entry_point and name in originals and name != entry_point)
        }
        # Tests may call the prompt's helper functions, and must get the prompt's versions.
        execute(job["helpers"], scope)
        if entry_point in vars(module):
            scope[entry_point] = vars(module)[entry_point]
        scope["__plain__"] = _plain
        execute(job["setup"], scope)
        for number, test in enumerate(tests, start=1):
            stage = f"test {number}"
            execute(test, scope)
    except BaseException as error:
        return f"{stage}: {type(error).__name__}"
    return None


def main() -> None:
    job = json.load(sys.stdin)
    token = job.pop("token")
    report, write, leave = os.dup(1), os.write, os._exit
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1):  # The program cannot reread its job, and what it prints is discarded.
        os.dup2(nothing, stream)
    _limit_resources(job["seconds"])
    if job["confine"]:
        try:
            _confine()
        except Exception as error:
            write(report, f"{type(error).__name__}: {error}".encode())
            leave(1)
    write(report, b"started\n")
    # Only the token is a pass, so leaving early with status 0 is not one.
    write(report, (_run(job) or token).encode())
    leave(0)


if __name__ == "__main__":
    main()
