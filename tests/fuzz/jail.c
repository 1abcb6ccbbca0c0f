#include "jail.h"

#include <dlfcn.h>
#include <sanitizer/common_interface_defs.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "fuzz.h"

static char *scratch;
static int outside, inside;

static void map_to_root(const char *path, guint id)
{
    g_autofree char *line = g_strdup_printf("0 %u 1", id);
    auto_descriptor file = open(path, O_WRONLY | O_CLOEXEC);
    file_write_all(file, line, strlen(line));
}

static gboolean become_root_of_namespace(void)
{
    guint uid = geteuid(), gid = getegid();
    if (unshare(CLONE_NEWUSER) != 0)
        return FALSE;
    auto_descriptor groups = open("/proc/self/setgroups", O_WRONLY | O_CLOEXEC);
    file_write_all(groups, "deny", strlen("deny"));
    map_to_root("/proc/self/uid_map", uid);
    map_to_root("/proc/self/gid_map", gid);
    return chroot("/") == 0;
}

/* What is loaded on first use could not be found from inside. */
static void load_ahead(void)
{
    static const char *const encodings[] = {"UTF-16", "UTF-16LE", "UTF-16BE", "WINDOWS-1252"};
    static volatile G_GNUC_UNUSED GIConv converters[G_N_ELEMENTS(encodings)];
    for (gsize i = 0; i < G_N_ELEMENTS(encodings); i++)
        converters[i] = g_iconv_open("UTF-8", encodings[i]);
    dlopen("libcurl.so.4", RTLD_LAZY);
    char name[256];
    __sanitizer_symbolize_pc(__builtin_return_address(0), "%f", name, sizeof name);
}

static void demolish(void)
{
    directory_remove(scratch);
}

const char *jail_build(void)
{
    if (chroot("/") != 0 && !become_root_of_namespace())
        return NULL;
    load_ahead();
    /* In memory, a sync costs nothing. */
    const char *parent = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : g_get_tmp_dir();
    scratch = g_build_filename(parent, "jobtrail-fuzz.XXXXXX", NULL);
    REQUIRE(g_mkdtemp(scratch) && chdir(scratch) == 0 && mkdir("jail", 0700) == 0 && chdir("jail") == 0);
    atexit(demolish);
    outside = open("/", O_PATH | O_CLOEXEC);
    inside = open(".", O_PATH | O_CLOEXEC);
    return scratch;
}

void jail_enter(void)
{
    REQUIRE(chroot(".") == 0);
}

void jail_leave(void)
{
    g_autoptr(GDir) listing = g_dir_open("/", 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));)
        REQUIRE(g_str_equal(name, FUZZ_KEPT) || unlink(name) == 0 || directory_remove(name));
    REQUIRE(fchdir(outside) == 0 && chroot(".") == 0 && fchdir(inside) == 0);
}
