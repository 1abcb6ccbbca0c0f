/* toil FILE COUNT [COMMAND...]: reads COUNT mebibytes from /dev/zero, faults in COUNT pages of a new FILE
 * from its disk, and then becomes the command. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB (1024L * 1024)

static int fail(const char *what)
{
    perror(what);
    return 99;
}

int main(int argc, char **argv)
{
    static char block[MIB];
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0, page = sysconf(_SC_PAGESIZE);
    int zero = open("/dev/zero", O_RDONLY), file = open(argv[1], O_RDWR | O_CREAT | O_EXCL, 0600);
    for (long i = 0; i < count; i++) {
        if (read(zero, block, MIB) != MIB || write(file, block, page) != page)
            return fail("copy");
    }
    if (fsync(file) != 0 || posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) != 0)
        return fail("flush");
    char *pages = mmap(NULL, count * page, PROT_READ, MAP_PRIVATE, file, 0);
    if (pages == MAP_FAILED || madvise(pages, count * page, MADV_RANDOM) != 0)
        return fail("mmap");
    for (long i = 0; i < count; i++)
        (void)((volatile char *)pages)[i * page];
    if (argc > 3)
        execvp(argv[3], argv + 3);
    return argc > 3 ? fail(argv[3]) : 0;
}
