#include "wrapper/real_linker.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

/* A hash of the link's output, and then each file that the link has passed through. */
#define TRAIL_VARIABLE "JOBTRAIL_LD_TRAIL"
#define TARGET_OPTION "--target="
#define DEFAULT_PATH "/bin:/usr/bin"

enum {
    TRAIL_BYTES = 2048,
    MARK_BYTES = 48,
};

typedef struct {
    RealLinker *linker;
    const char *name;
    char self[MARK_BYTES];
    char trail[TRAIL_BYTES];
} Search;

/* Tells a file from all others, by whatever path it is reached. */
static bool mark_program(const char *path, char mark[MARK_BYTES])
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || access(path, X_OK) != 0)
        return false;
    snprintf(mark, MARK_BYTES, "<%jx:%jx>", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return true;
}

static bool extend_trail(Search *search, const char *mark)
{
    size_t length = strlen(search->trail);
    return snprintf(search->trail + length, TRAIL_BYTES - length, "%s", mark) < (int)(TRAIL_BYTES - length);
}

/* A linker may run another for a part of its work, as in link-time optimisation. That is a link of its own,
 * with another output, and must get the same linker. */
static void start_trail(Search *search, char **arguments)
{
    const char *output = "";
    for (; *arguments; arguments++) {
        if (strcmp(*arguments, "-o") == 0 && arguments[1])
            output = arguments[1];
        else if (**arguments == '@' && !*output)
            output = *arguments;
    }
    uint64_t hash = 0;
    for (; *output; output++)
        hash = hash * 131 + (unsigned char)*output;
    int length = snprintf(search->trail, TRAIL_BYTES, "%jx:", (uintmax_t)hash);
    const char *inherited = getenv(TRAIL_VARIABLE);
    search->linker->nested = inherited && strncmp(inherited, search->trail, length) == 0;
    if (search->linker->nested)
        snprintf(search->trail, TRAIL_BYTES, "%s", inherited);
}

/* Steps through directories between colons, and gives the mark of the next that has the program. */
static bool next_candidate(Search *search, const char **directories, char mark[MARK_BYTES])
{
    while (*directories) {
        const char *directory = *directories;
        int length = (int)strcspn(directory, ":");
        *directories = directory[length] ? directory + length + 1 : NULL;
        const char *joint = length == 0 ? "./" : directory[length - 1] == '/' ? "" : "/";
        if (snprintf(search->linker->path, PATH_MAX, "%.*s%s%s", length, directory, joint, search->name) <
                PATH_MAX &&
            mark_program(search->linker->path, mark))
            return true;
    }
    return false;
}

static bool holds_self(Search *search, const char *directories)
{
    for (char mark[MARK_BYTES]; next_candidate(search, &directories, mark);) {
        if (strcmp(mark, search->self) == 0)
            return true;
    }
    return false;
}

static bool search_directories(Search *search, const char *directories)
{
    for (char mark[MARK_BYTES]; next_candidate(search, &directories, mark);) {
        if (!strstr(search->trail, mark))
            return extend_trail(search, mark);
    }
    return false;
}

/* From clang's options, or else from a name such as aarch64-linux-gnu-clang. Empty for the host. */
static void read_clangs_target(char target[NAME_MAX])
{
    char path[64], *word = NULL;
    snprintf(path, sizeof path, "/proc/%d/cmdline", (int)getppid());
    FILE *words = fopen(path, "re");
    size_t room = 0;
    *target = '\0';
    for (bool first = true, follows = false; words && getdelim(&word, &room, '\0', words) > 0;
         first = false) {
        const char *slash = strrchr(word, '/'), *name = slash ? slash + 1 : word;
        const char *suffix = first ? strstr(name, "-clang") : NULL;
        if (suffix)
            snprintf(target, NAME_MAX, "%.*s", (int)(suffix - name), name);
        else if (follows || strncmp(word, TARGET_OPTION, strlen(TARGET_OPTION)) == 0)
            snprintf(target, NAME_MAX, "%s", word + (follows ? 0 : strlen(TARGET_OPTION)));
        follows = strcmp(word, "-target") == 0;
    }
    free(word);
    if (words)
        fclose(words);
}

/* Clang looks for its target's linker first, and beside itself before it looks along PATH. */
static bool search_as_clang(Search *search, const char *path)
{
    char link[64], parent[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", (int)getppid());
    char *slash = readlink(link, parent, sizeof parent - 1) > 0 ? strrchr(parent, '/') : NULL;
    if (!slash || strncmp(slash, "/clang", strlen("/clang")) != 0)
        return false;
    slash[1] = '\0';
    const char *plain_name = search->name;
    char target[NAME_MAX], name[2 * NAME_MAX];
    read_clangs_target(target);
    snprintf(name, sizeof name, "%s-%s", target, plain_name);
    search->name = name;
    bool found = *target && (search_directories(search, parent) || search_directories(search, path));
    search->name = plain_name;
    return found || search_directories(search, parent);
}

bool real_linker_find(RealLinker *linker, const char *name, char **arguments)
{
    Search search = {linker, name};
    start_trail(&search, arguments);
    if (!mark_program("/proc/self/exe", search.self))
        mark_program((const char *)getauxval(AT_EXECFN), search.self);
    const char *compiler_path = getenv("COMPILER_PATH"), *path = getenv("PATH");
    if (!path)
        path = DEFAULT_PATH;
    bool found = extend_trail(&search, search.self) &&
                 ((holds_self(&search, compiler_path) &&
                   (search_directories(&search, compiler_path) || search_as_clang(&search, path))) ||
                  search_directories(&search, path));
    if (found)
        setenv(TRAIL_VARIABLE, search.trail, 1);
    return found;
}
