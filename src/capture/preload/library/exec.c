#include "capture/preload/library/exec.h"

#include <elf.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/preload/library/drop.h"
#include "capture/preload/library/notes.h"
#include "capture/preload/library/system.h"

#define PRELOAD_PREFIX "LD_PRELOAD="

enum {
    MOST_INTERPRETERS = 4,
    MOST_ROOM = 4096 /* it is on the stack, since after vfork nothing else would be freed */
};

typedef union {
    Elf64_Ehdr elf;
    char text[1024];
} FileStart;

static const char *find_preloaded(char *const *environment, const char *path)
{
    char *const *variable = system_find_variable(environment, PRELOAD_PREFIX);
    size_t length = strlen(path);
    for (const char *at = variable ? *variable : ""; (at = strstr(at, path)); at++) {
        if (strchr("=: ", at[-1]) && strchr(": ", at[length]))
            return at;
    }
    return NULL;
}

static long open_executable(const char *path)
{
    struct stat status;
    if (SYSTEM(newfstatat, AT_FDCWD, path, &status, 0) != 0 || !S_ISREG(status.st_mode) ||
        !(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        return -1;
    return SYSTEM(openat, AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static long open_along_path(const char *name)
{
    char *const *variable = system_find_variable(environ, "PATH=");
    size_t name_size = strlen(name) + 1;
    char path[1024];
    for (const char *at = variable ? *variable + strlen("PATH=") : "/bin:/usr/bin";; at++) {
        size_t length = strcspn(at, ":");
        if (length + 1 + name_size <= sizeof path) {
            memcpy(path, at, length);
            path[length] = '/';
            memcpy(path + length + (length > 0), name, name_size);
            long file = open_executable(path);
            if (file >= 0)
                return file;
        }
        at += length;
        if (!*at)
            return -1;
    }
}

/* Follows scripts to the program that the kernel will run, and takes over `file`. */
static long follow_scripts(long file, FileStart *start)
{
    for (int level = 0; file >= 0; level++) {
        memset(start, 0, sizeof *start);
        SYSTEM(read, file, start, sizeof *start - 1);
        if (memcmp(start->text, ELFMAG, SELFMAG) == 0)
            break;
        SYSTEM(close, file);
        if (memcmp(start->text, "#!", 2) != 0 || level == MOST_INTERPRETERS)
            return -1;
        char *interpreter = start->text + 2 + strspn(start->text + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        file = open_executable(interpreter);
    }
    return file;
}

static bool is_static(const FileStart *start)
{
    const Elf64_Ehdr *elf = &start->elf;
    if (elf->e_ident[EI_CLASS] != ELFCLASS64 || elf->e_phoff > sizeof *start)
        return false;
    for (size_t i = 0; i < elf->e_phnum; i++) {
        Elf64_Phdr segment;
        size_t offset = elf->e_phoff + i * sizeof segment;
        if (offset + sizeof segment > sizeof *start)
            return false;
        memcpy(&segment, start->text + offset, sizeof segment);
        if (segment.p_type == PT_INTERP)
            return false;
    }
    return true;
}

/* A second search along PATH is many calls on shared storage, too many to learn whether a program is static.
 */
bool exec_announce(const Exec *exec, const char *own_path)
{
    if (!notes_are_wanted())
        return false;
    bool inherits = find_preloaded(exec->environment, own_path) && drop_is_shared_with(exec->environment);
    bool searches = exec->searches && !strchr(exec->file, '/');
    if (inherits && searches)
        return false;
    FileStart start;
    long file = follow_scripts(searches ? open_along_path(exec->file) : open_executable(exec->file), &start);
    if (file < 0)
        return false;
    bool silent = !inherits || is_static(&start);
    if (silent)
        notes_exec((int)file, exec->arguments, exec->environment);
    SYSTEM(close, file);
    return silent;
}

static size_t count_variables(char *const *environment)
{
    size_t count = 0;
    while (environment[count])
        count++;
    return count;
}

size_t exec_room_to_leave_out(const Exec *exec, const char *own_path, bool confined)
{
    if (!find_preloaded(exec->environment, own_path) ||
        (!confined && SYSTEM(faccessat, AT_FDCWD, own_path, R_OK) == 0))
        return 0;
    const char *variable = *system_find_variable(exec->environment, PRELOAD_PREFIX);
    size_t room = count_variables(exec->environment) + 1 + strlen(variable) / sizeof(char *) + 1;
    return room <= MOST_ROOM ? room : 0;
}

void exec_leave_out(const Exec *exec, const char *own_path, char **room)
{
    size_t count = count_variables(exec->environment);
    char *const *variable = system_find_variable(exec->environment, PRELOAD_PREFIX);
    const char *own = find_preloaded(exec->environment, own_path), *rest = own + strlen(own_path);
    char *shorter = (char *)(room + count + 1);
    memcpy(shorter, *variable, own - *variable);
    memcpy(shorter + (own - *variable), rest, strlen(rest) + 1);
    memcpy(room, exec->environment, (count + 1) * sizeof *room);
    room[variable - exec->environment] = shorter;
}
