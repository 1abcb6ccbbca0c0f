/* storm KIND COUNT: does one thing to excess. COUNT bounds all that it starts or makes. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LONGEST_NAME = 255,
    LONGEST_STRING = 128 << 10,
    MOST_STRINGS = 47, /* an exec takes 6 MiB of them, however large the stack may grow */
    FILES_IN_A_DIRECTORY = 500,
    MISSES = 4,
};

static const char self[] = "/proc/self/exe";
static int gate[2];

static void require(int success, const char *what)
{
    if (!success) {
        perror(what);
        exit(99);
    }
}

/* Any bytes but NUL and the slash, which do not compress. */
static char *make_noise(const char *start, size_t size)
{
    char *text = calloc(size, 1);
    require(text != NULL, "calloc");
    for (size_t at = snprintf(text, size, "%s", start); at < size - 1; at++) {
        int byte = 1 + (int)(random() % 254);
        text[at] = (char)(byte + (byte >= '/'));
    }
    return text;
}

static char **make_strings(const char *first, int count, size_t size)
{
    char **strings = calloc(count + 3, sizeof *strings), start[16];
    require(strings != NULL, "calloc");
    strings[0] = strdup("storm");
    strings[1] = strdup(first);
    for (int i = 0; i < count; i++) {
        snprintf(start, sizeof start, "V%d=", i);
        strings[i + 2] = make_noise(start, size);
    }
    return strings;
}

static void start(const char *program, char **arguments, char **environment)
{
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        execve(program, arguments, environment);
        require(0, "execve");
    }
}

static void collect(void)
{
    for (int status; wait(&status) > 0;)
        require(status == 0, "a child");
}

static void copy_self(const char *name)
{
    static char block[1 << 16];
    int from = open(self, O_RDONLY), to = open(name, O_WRONLY | O_CREAT, 0755);
    for (ssize_t length; (length = read(from, block, sizeof block)) > 0;)
        require(write(to, block, length) == length, "write");
    require(close(from) == 0 && close(to) == 0, "copy");
}

/* At most 32 are alive at once. */
static void forks(long count)
{
    for (long made = 0; made < count; made++) {
        pid_t child = fork();
        require(child >= 0, "fork");
        if (child == 0)
            _exit(0);
        if (made % 32 == 31)
            collect();
    }
    collect();
}

/* Some names are missed twice, as in a search, so that each kind of failure is kept. */
static void miss_files(void)
{
    char name[32];
    for (int i = 0; i < 3 * MISSES; i++) {
        snprintf(name, sizeof name, "%s/absent%d", i % 2 ? "/dev" : ".", i < 2 * MISSES ? i / 2 : i);
        require(open(name, O_RDONLY) < 0 && execv(name, (char *[]){name, NULL}) < 0, name);
    }
    for (const char *const *directory = (const char *[]){"/", "/dev", "/etc", "/usr", NULL}; *directory;
         directory++)
        require(open(*directory, O_WRONLY) < 0, *directory);
}

/* The marks let a test look at the agent while all are alive. */
static void hold(void)
{
    require(close(open("gathered", O_WRONLY | O_CREAT, 0644)) == 0, "gathered");
    while (access("disperse", F_OK) != 0)
        usleep(50000);
    close(gate[1]);
}

static void linger(void)
{
    char byte;
    miss_files();
    require(write(STDOUT_FILENO, "", 1) == 1 && read(STDIN_FILENO, &byte, 1) == 0, "linger");
}

/* That many are alive at once. They are named as linkers, of which most is kept. */
static void crowd(long count)
{
    int arrivals[2];
    char byte, **arguments = make_strings("linger", 1, 20 << 10),
               **environment = make_strings("", 1, 64 << 10);
    require(pipe(arrivals) == 0 && dup2(arrivals[1], STDOUT_FILENO) >= 0, "pipe");
    require(dup2(gate[0], STDIN_FILENO) >= 0, "dup2");
    copy_self("ld");
    for (long i = 0; i < count; i++) {
        start("./ld", arguments, environment + 2);
        require(read(arrivals[0], &byte, 1) == 1, "read");
    }
    hold();
    collect();
}

/* Each run is of a new program, whose environment is therefore wanted. */
static void arguments(long count)
{
    struct rlimit stack = {32 << 20, 32 << 20};
    require(setrlimit(RLIMIT_STACK, &stack) == 0, "setrlimit");
    char name[32], **words = make_strings("nothing", MOST_STRINGS / 2, LONGEST_STRING);
    char **environment = make_strings("", MOST_STRINGS - MOST_STRINGS / 2, LONGEST_STRING);
    copy_self("program");
    for (long i = 0; i < count; i++) {
        snprintf(name, sizeof name, "./program%ld", i);
        require(link("program", name) == 0, name);
        start(name, words, environment + 2);
        collect();
    }
}

/* Runs that are cheap for the job, and take much of the agent's ring. */
static void flood(long count)
{
    char **words = make_strings("nothing", 1, 15 << 10);
    for (long i = 0; i < count; i++) {
        start(self, words, (char *[]){NULL});
        collect();
    }
}

static void *await_gate(void *waits)
{
    char byte;
    require(!waits || read(gate[0], &byte, 1) == 0, "read");
    return NULL;
}

/* That many stay, and five times as many come and go. */
static void threads(long count)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    for (long i = 0; i < 6 * count; i++) {
        pthread_t thread;
        require(pthread_create(&thread, &small, await_gate, i < count ? gate : NULL) == 0, "pthread_create");
        if (i >= count)
            pthread_join(thread, NULL);
    }
    hold();
}

static void write_byte(const char *name)
{
    int file = open(name, O_WRONLY | O_CREAT | O_EXCL, 0644);
    require(write(file, "", 1) == 1 && close(file) == 0, "a new file");
}

static void descend(size_t name_size)
{
    char *name = make_noise("d", name_size);
    require(mkdir(name, 0755) == 0 && chdir(name) == 0, "a new directory");
    free(name);
}

/* Each is cut back to nothing, since a tmpfs would take a page for it. */
static void files(long count)
{
    for (long i = 0; i < count; i++) {
        require(i == 0 || i % FILES_IN_A_DIRECTORY || chdir("..") == 0, "chdir");
        if (i % FILES_IN_A_DIRECTORY == 0)
            descend(24);
        char *name = make_noise("f", i % 100 ? 24 : LONGEST_NAME + 1);
        write_byte(name);
        require(truncate(name, 0) == 0, "truncate");
        free(name);
    }
}

/* At each level it writes a file, misses some, maps code and runs a program. */
static void paths(long levels)
{
    for (long i = 0; i < levels; i++) {
        descend(LONGEST_NAME + 1);
        char *name = make_noise("./", LONGEST_NAME + 3);
        write_byte("module.py");
        close(open("module.py", O_RDONLY));
        copy_self(name);
        int file = open(name, O_RDONLY);
        require(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0) != MAP_FAILED, "mmap");
        close(file);
        start(name, (char *[]){"storm", "fail", NULL}, (char *[]){NULL});
        wait(NULL);
        free(name);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*rage)(long count);
    } kinds[] = {{"forks", forks},     {"crowd", crowd}, {"arguments", arguments}, {"flood", flood},
                 {"threads", threads}, {"files", files}, {"paths", paths}};
    const char *kind = argc > 1 ? argv[1] : "";
    require(pipe2(gate, O_CLOEXEC) == 0, "pipe");
    for (size_t i = 0; argc == 3 && i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(kind, kinds[i].name) == 0) {
            kinds[i].rage(strtol(argv[2], NULL, 10));
            return 0;
        }
    }
    if (strcmp(kind, "linger") == 0)
        linger();
    else if (strcmp(kind, "fail") == 0)
        miss_files();
    return strcmp(kind, "linger") != 0 && strcmp(kind, "nothing") != 0;
}
