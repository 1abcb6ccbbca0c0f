"""Tells jobtrail which files Python imports, and then gives way to the sitecustomize that it hides.

It runs on Python 2.7 too, which empties a module that has left sys.modules, so what outlives the start-up
uses no global. A note has the layout of NoteHead in src/capture/preload/note.h.
"""
import sys


def may_write(posix, directory):
    """A write beyond a limit on file sizes raises SIGXFSZ."""
    posix.lstat(directory + b"/endings")
    with open("/proc/self/limits", "rb") as limits:
        unlimited = b"Maxfilesizeunlimited" in limits.read().replace(b" ", b"")
    return unlimited and posix.lstat(directory).st_uid in (0, 65534, posix.geteuid())


def has_library():
    with open("/proc/self/maps", "rb") as maps:
        return b"/libjobtrail-preload.so\n" in maps.read()


def make_reporter(posix, directory):
    """The preload library tells of what is opened, at less cost, but not of extensions until the exit."""
    only_extensions = has_library()
    mark, opened, mapped, head_bytes, most_bytes = 0x32FE65746F6EFF4A, 1, 2, 232, 32 << 20
    shifts = range(0, 64, 8) if sys.byteorder == "little" else range(56, -8, -8)
    flags = posix.O_WRONLY | posix.O_APPEND | posix.O_CREAT | posix.O_NOFOLLOW | posix.O_NONBLOCK
    encoding = sys.getfilesystemencoding() or "utf-8"
    call = type("Calls", (), dict(vars(posix)))  # a copy, which a program's mocks do not reach

    def pack(*numbers):
        return bytes(bytearray(number >> shift & 255 for number in numbers for shift in shifts))

    def open_file(uid):
        """Users in user namespaces share ids such as 0."""
        try:
            return call.open(directory + b"/%d" % uid, flags, 0o600)
        except Exception:
            ids = call.open("/proc/self/uid_map", 0)
            try:
                return call.open(directory + b"/%d-%s" % (uid, call.read(ids, 48).split()[1]), flags, 0o600)
            finally:
                call.close(ids)

    def append(note):
        """Returns False if the collector has taken the file meanwhile."""
        uid = call.geteuid()
        file = open_file(uid)
        try:
            status = call.fstat(file)
            is_private = status.st_uid == uid and status.st_mode & 0o170077 == 0o100000
            if is_private and (status.st_size + len(note) > most_bytes or call.write(file, note) < len(note)):
                call.fchmod(file, 0o700)
            return call.fstat(file).st_nlink > 0
        finally:
            call.close(file)

    def resolve(path):
        file = call.open(path, 0o10000000)  # O_PATH
        try:
            return call.readlink(b"/proc/self/fd/%d" % file)
        finally:
            call.close(file)

    def report(path):
        try:
            path = path if isinstance(path, bytes) else path.encode(encoding, "surrogateescape")
            kind = mapped if path.endswith(b".so") else opened
            if kind == opened and only_extensions:
                return
            path = resolve(path)
            head = pack(mark, kind, call.getpid(), call.stat("/proc/self/ns/pid").st_ino, len(path) + 1)
            note = head.ljust(head_bytes, b"\0") + path + b"\0" + pack(~mark)
            append(note) or append(note)
        except Exception:
            pass

    return report


def watch_python3(report):
    """The function that it wraps returns before the module runs, so no traceback shows the wrapper."""
    bootstrap = sys.modules["_frozen_importlib"]
    original = bootstrap._init_module_attrs

    def _init_module_attrs(spec, module, **options):
        result = original(spec, module, **options)
        if getattr(spec, "has_location", False):
            report(getattr(spec, "origin", None))
        return result

    bootstrap._init_module_attrs = _init_module_attrs


def watch_python2(report):
    was_loaded = "imp" in sys.modules
    import imp

    if not was_loaded:
        del sys.modules["imp"]
    search, package = imp.find_module, imp.PKG_DIRECTORY

    class Watcher(object):
        def find_module(self, name, path=None):
            try:
                file, found, (_, _, kind) = search(name.rpartition(".")[2], path)
                if file:
                    file.close()
                if file or kind == package:
                    report(found + "/__init__.py" if kind == package else found)
            except Exception:
                pass

    sys.meta_path.append(Watcher())


def watch():
    posix = sys.modules["posix"]
    directory = posix.environ.get(b"JOBTRAIL_DROP", b"/dev/shm/jobtrail")
    if may_write(posix, directory):
        (watch_python3 if sys.version_info[0] > 2 else watch_python2)(make_reporter(posix, directory))


def give_way():
    """Where there is no other, the ImportError is the one that site expects, and hides."""
    own = sys.modules.pop("sitecustomize")  # keeps Python 2 from emptying it yet
    folder = own.__file__.rpartition("/")[0]
    sys.path[:] = [entry for entry in sys.path if entry.rstrip("/") != folder]
    sys.path_importer_cache.pop(folder, None)
    __import__("sitecustomize")


try:
    watch()
except Exception:
    pass
give_way()
