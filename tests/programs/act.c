/* act VERB[=VALUE]...: does each thing in turn, in exactly known amounts. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB (1024L * 1024)

static _Thread_local char **rest; /* the verbs that are still to do */
static void act(void);

static void require(int success, const char *what)
{
    if (!success) {
        perror(what);
        exit(99);
    }
}

static long number(const char *value)
{
    return strtol(value, NULL, 10);
}

static long thread_cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void burn(const char *milliseconds)
{
    for (long until = thread_cpu_ms() + number(milliseconds); thread_cpu_ms() < until;) {
        for (volatile int i = 0; i < 20000; i++)
            continue;
    }
}

static char *memory;
static size_t memory_size;

/* A child of fork has shared memory in its resident set only once it has used it. */
static void use_memory(__attribute__((unused)) const char *unused)
{
    memset(memory, 1, memory_size);
}

static void fill(const char *mebibytes, int sharing)
{
    memory_size = number(mebibytes) * MIB;
    memory = mmap(NULL, memory_size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    use_memory(NULL);
}

static void hold(const char *mebibytes)
{
    fill(mebibytes, MAP_PRIVATE);
}

static void share(const char *mebibytes)
{
    fill(mebibytes, MAP_SHARED);
}

static void write_null(const char *mebibytes)
{
    static char block[MIB];
    int file = open("/dev/null", O_WRONLY);
    for (long left = number(mebibytes); left > 0; left--)
        require(write(file, block, MIB) == MIB, "write");
    close(file);
}

static void touch(const char *path)
{
    require(close(open(path, O_WRONLY | O_CREAT, 0644)) == 0, path);
}

/* A test that has ended may remove its directory before the file is seen. */
static void await(const char *path)
{
    for (struct stat here; access(path, F_OK) != 0; usleep(20000))
        require(stat(".", &here) != 0 || here.st_nlink > 0, "the working directory has gone");
}

static void nap(const char *milliseconds)
{
    usleep(number(milliseconds) * 1000);
}

static void *act_in_thread(void *verbs)
{
    rest = verbs;
    act();
    return NULL;
}

/* This and the next do the remaining verbs in that many threads or children, and then end. */
static void threads(const char *count)
{
    pthread_t all[64] = {0};
    for (long i = 0; i < number(count); i++)
        require(pthread_create(&all[i], NULL, act_in_thread, rest) == 0, "pthread_create");
    for (long i = 0; i < number(count); i++)
        pthread_join(all[i], NULL);
    exit(0);
}

/* Does the verbs up to "end" in a thread, and waits for that. */
static void in_thread(__attribute__((unused)) const char *unused)
{
    pthread_t thread;
    char **verbs = rest;
    while (strcmp(*rest, "end") != 0)
        rest++;
    *rest++ = NULL;
    require(pthread_create(&thread, NULL, act_in_thread, verbs) == 0, "pthread_create");
    pthread_join(thread, NULL);
}

static void children(const char *count)
{
    for (long i = 0; i < number(count); i++) {
        if (fork() == 0)
            return;
    }
    while (wait(NULL) > 0)
        continue;
    exit(0);
}

static void daemonise(__attribute__((unused)) const char *unused)
{
    if (fork() != 0 || setsid() < 0 || fork() != 0)
        _exit(0);
}

static void become(const char *path)
{
    rest[-1] = (char *)path;
    execv(path, rest - 1);
    require(0, path);
}

static void load(const char *path)
{
    require(dlopen(path, RTLD_NOW) != NULL, path);
}

static void leave(const char *status)
{
    _exit((int)number(status));
}

static void crash(__attribute__((unused)) const char *unused)
{
    *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

static void raise_signal(const char *signal)
{
    raise((int)number(signal));
}

static void exit_with(const char *status)
{
    exit((int)number(status));
}

static const struct {
    const char *name;
    void (*perform)(const char *value);
} verbs[] = {
    {"burn", burn},          {"hold", hold},        {"share", share}, {"write", write_null},
    {"touch", touch},        {"await", await},      {"nap", nap},     {"threads", threads},
    {"children", children},  {"daemon", daemonise}, {"exec", become}, {"crash", crash},
    {"raise", raise_signal}, {"exit", exit_with},   {"load", load},   {"_exit", leave},
    {"use", use_memory},     {"thread", in_thread},
};

static void act(void)
{
    for (const char *word; (word = *rest++);) {
        size_t length = strcspn(word, "="), i = 0, count = sizeof verbs / sizeof *verbs;
        while (i < count && (strlen(verbs[i].name) != length || strncmp(verbs[i].name, word, length) != 0))
            i++;
        require(i < count, word);
        verbs[i].perform(word + length + (word[length] == '='));
    }
}

int main(__attribute__((unused)) int argc, char **argv)
{
    act_in_thread(argv + 1);
    return 0;
}
