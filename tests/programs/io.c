/* io VERB[=VALUE]...  Makes one system call for each word, so that a test knows what should be counted.
 *
 * `open` and `from` choose the file that the calls are on, and `to` the one that is copied to. A size may be
 * followed by @OFFSET. `times` and `until` repeat the next word. Calls that start with `try` may fail. */
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    IO_URING_SETUP = 425,
    CALLS_BETWEEN_LOOKS = 2000
};

static char buffer[2 << 20];
static int file = -1, target = -1;

static void require(int condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "io: %s: %s\n", what, strerror(errno));
    exit(99);
}

static int is(const char *word, const char *verb)
{
    size_t length = strcspn(word, "=");
    return strlen(verb) == length && strncmp(word, verb, length) == 0;
}

static ssize_t splice_through_pipe(off_t *offset, size_t size)
{
    int ends[2];
    require(pipe(ends) == 0, "pipe");
    ssize_t moved = splice(ends[0], NULL, target, NULL, splice(file, offset, ends[1], NULL, size, 0), 0);
    close(ends[0]);
    close(ends[1]);
    return moved;
}

/* Returns 0 for a word that moves no data. */
static int move_data(const char *word, const char *value)
{
    char *end;
    size_t size = strtoul(value, &end, 10);
    off_t at = *end == '@' ? strtol(end + 1, NULL, 10) : -1, *offset = at < 0 ? NULL : &at;
    struct iovec halves[] = {{buffer, size / 2}, {buffer, size - size / 2}};
    ssize_t moved;
    if (is(word, "read"))
        moved = offset ? pread(file, buffer, size, at) : read(file, buffer, size);
    else if (is(word, "write") || is(word, "try-write"))
        moved = offset ? pwrite(file, buffer, size, at) : write(file, buffer, size);
    else if (is(word, "readv"))
        moved = offset ? preadv(file, halves, 2, at) : readv(file, halves, 2);
    else if (is(word, "writev"))
        moved = offset ? pwritev(file, halves, 2, at) : writev(file, halves, 2);
    else if (is(word, "readv2"))
        moved = preadv2(file, halves, 2, at, 0);
    else if (is(word, "writev2"))
        moved = pwritev2(file, halves, 2, at, 0);
    else if (is(word, "copy"))
        moved = copy_file_range(file, offset, target, NULL, size, 0);
    else if (is(word, "sendfile"))
        moved = sendfile(target, file, offset, size);
    else if (is(word, "splice"))
        moved = splice_through_pipe(offset, size);
    else
        return 0;
    require(moved == (ssize_t)size || is(word, "try-write"), word);
    return 1;
}

/* The 32-bit getpid has the number of the 64-bit writev, and finds the file where that would look. */
static void call_as_32_bit(void)
{
#ifdef __x86_64__
    long number = 20;
    __asm__ volatile("int $0x80" : "+a"(number) : "D"((long)file) : "r8", "r9", "r10", "r11", "memory");
#endif
}

/* Each is the file of that name with a number after it. */
static void make_next_file(const char *prefix)
{
    static int made;
    char path[4096];
    snprintf(path, sizeof path, "%s%d", prefix, made++);
    int made_file = open(path, O_WRONLY | O_CREAT, 0644);
    require(write(made_file, buffer, 1) == 1 && close(made_file) == 0, path);
}

static void perform(const char *word)
{
    const char *value = word + strcspn(word, "=") + (strchr(word, '=') != NULL);
    struct stat status;
    if (move_data(word, value))
        return;
    if (is(word, "open"))
        require((file = open(value, O_RDWR | O_CREAT, 0644)) >= 0, word);
    else if (is(word, "from"))
        require((file = *value ? open(value, O_RDONLY) : STDIN_FILENO) >= 0, word);
    else if (is(word, "to"))
        require((target = open(value, O_WRONLY | O_CREAT, 0644)) >= 0, word);
    else if (is(word, "next"))
        make_next_file(value);
    else if (is(word, "try-open"))
        close(open(value, O_RDONLY));
    else if (is(word, "try-stat"))
        stat(value, &status);
    else if (is(word, "try-exec"))
        execv(value, (char *[]){"io", NULL});
    else if (is(word, "search-exec"))
        execvp(value, (char *[]){"io", NULL});
    else if (is(word, "mkdir"))
        require(mkdir(value, 0755) == 0, word);
    else if (is(word, "remove"))
        require(unlink(value) == 0, word);
    else if (is(word, "chmod"))
        require(chmod(value, 0) == 0, word);
    else if (is(word, "sync"))
        require(fsync(file) == 0, word);
    else if (is(word, "map"))
        require(mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0) != MAP_FAILED, word);
    else if (is(word, "uring"))
        require(syscall(IO_URING_SETUP, 1, memset(buffer, 0, 256)) >= 0, word);
    else if (is(word, "aio"))
        require(syscall(SYS_io_setup, 1, &(aio_context_t){0}) == 0, word);
    else if (is(word, "32-bit"))
        call_as_32_bit();
    else if (is(word, "nap"))
        usleep(1000 * strtoul(value, NULL, 10));
    else if (is(word, "exit"))
        exit((int)strtol(value, NULL, 10));
    else
        require(0, word);
}

/* Says how often it did. */
static void repeat_until(const char *path, const char *word)
{
    long done = 0;
    while (access(path, F_OK) != 0) {
        for (int i = is(word, "nap") ? 1 : CALLS_BETWEEN_LOOKS; i > 0; i--, done++)
            perform(word);
    }
    printf("%s %ld\n", word, done);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (is(argv[i], "times") && i + 1 < argc) {
            for (long left = strtol(strchr(argv[i++], '=') + 1, NULL, 10); left > 0; left--)
                perform(argv[i]);
        } else if (is(argv[i], "until") && i + 1 < argc) {
            repeat_until(strchr(argv[i], '=') + 1, argv[i + 1]);
            i++;
        } else {
            perform(argv[i]);
        }
    }
    return 0;
}
