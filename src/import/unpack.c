#include "import/unpack.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"

const char *unpack_program_for(const char *start, gsize size)
{
    static const struct {
        const char *mark, *program;
    } kinds[] = {
        {"\x1f\x8b", "gzip"},         {"\x1f\x9d", "gzip"}, /* from compress */
        {"\x28\xb5\x2f\xfd", "zstd"}, {"\xfd\x37zXZ", "xz"}, {"BZh", "bzip2"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (size >= strlen(kinds[i].mark) && memcmp(start, kinds[i].mark, strlen(kinds[i].mark)) == 0)
            return kinds[i].program;
    }
    return NULL;
}

/* Returns an errno. */
static int spawn(Unpacker *unpacker, const char *program, int input, int output)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    int cause = posix_spawnp(&unpacker->pid, program, &files, NULL, (char *[]){(char *)program, "-dc", NULL},
                             environ);
    posix_spawn_file_actions_destroy(&files);
    return cause;
}

gboolean unpacker_start(Unpacker *unpacker, int file, GError **error)
{
    *unpacker = (Unpacker){.output = -1};
    char start[8];
    gssize size = pread(file, start, sizeof start, 0);
    const char *program = unpack_program_for(start, MAX(size, 0));
    if (!program)
        return TRUE;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(error, "cannot unpack it");
    errno = spawn(unpacker, program, file, ends[1]);
    descriptor_clear(&ends[1]);
    if (errno != 0) {
        descriptor_clear(&ends[0]);
        fail_errno(error, "it is compressed, and %s cannot be run", program);
        return error_advise(error, "install %s", program);
    }
    unpacker->program = program;
    unpacker->output = ends[0];
    return TRUE;
}

gboolean unpacker_finish(Unpacker *unpacker, GError **error)
{
    const char *program = g_steal_pointer(&unpacker->program);
    if (!program)
        return TRUE;
    descriptor_clear(&unpacker->output);
    int status = -1;
    TEMP_FAILURE_RETRY(waitpid(unpacker->pid, &status, 0));
    return status == 0 || fail(error, ERROR_INVALID,
                               "it is damaged or cut short, so its end is missing (see %s -t)", program);
}
