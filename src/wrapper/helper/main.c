/* jobtrail-watermark: what the wrapper runs after a link, with the linker's path and its arguments for its
 * own. It marks the output and leaves a record of the link. Nobody hears of its failures, which cost only
 * those. */
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/list.h"
#include "base/text.h"
#include "software/link_tools.h"
#include "wrapper/helper/drop.h"
#include "wrapper/helper/mark.h"

enum {
    MOST_ANCESTORS = 8,
    START_TIME_FIELD = 22,
    LIFETIME_SECONDS = 120,
};

static gint64 parent_of(gint64 pid)
{
    char path[64], status[512];
    g_snprintf(path, sizeof path, "/proc/%" G_GINT64_FORMAT "/status", pid);
    file_read_small(AT_FDCWD, path, status, sizeof status);
    return text_find_number(status, "PPid:", 0);
}

/* Those of the wrapper, which is the parent, as far as they may belong to a compiler. */
static GBytes *list_ancestors(void)
{
    GString *list = g_string_new(NULL);
    gint64 pid = getppid();
    for (int i = 0; i < MOST_ANCESTORS && (pid = parent_of(pid)) > 0; i++) {
        g_autofree char *link = g_strdup_printf("/proc/%" G_GINT64_FORMAT "/exe", pid);
        g_autofree char *executable = g_file_read_link(link, NULL);
        if (!executable || !link_is_in_tool_chain(executable))
            break;
        list_append(list, executable);
    }
    return g_string_free_to_bytes(list);
}

/* When the wrapper began, less a tick. Of two records of a link the later holds, and that must be an agent's,
 * which knows the job. */
static gint64 link_start_us(void)
{
    char path[64], stat[1024];
    g_snprintf(path, sizeof path, "/proc/%d/stat", getppid());
    file_read_small(AT_FDCWD, path, stat, sizeof stat);
    const char *field = strrchr(stat, ')');
    for (int number = 2; field && number < START_TIME_FIELD; number++)
        field = strchr(field + 1, ' ');
    if (!field)
        return g_get_real_time();
    gint64 since_boot_us = (g_ascii_strtoll(field, NULL, 10) - 1) * SECOND_US / sysconf(_SC_CLK_TCK);
    gint64 now_us = g_get_real_time();
    return now_us - clock_boot_us() + since_boot_us;
}

/* As an agent on this host would name it. */
static char *name_node(void)
{
    const char *given = g_getenv("SLURMD_NODENAME");
    struct utsname names;
    uname(&names);
    return given && *given ? g_strdup(given) : g_strndup(names.nodename, strcspn(names.nodename, "."));
}

static char *name_builder(void)
{
    const struct passwd *account = getpwuid(geteuid());
    return account ? g_strdup(account->pw_name) : g_strdup_printf("%u", geteuid());
}

static void mark(const LinkRun *run, char *node)
{
    g_autofree char *builder = name_builder();
    g_autofree char *compiler = link_find_compiler(run->ancestors);
    g_autoptr(GBytes) modules = watermark_split_modules(list_lookup(run->environment, "LOADEDMODULES"));
    mark_output(run, &(Watermark){
                         .builder = builder,
                         .host = node,
                         .compiler = compiler,
                         .linker = (char *)run->linker,
                         .modules = modules,
                         .time_us = link_start_us(),
                     });
}

/* From here on the wrapper may exit, and the build go on. */
static gboolean release_wrapper(void)
{
    prctl(PR_SET_PDEATHSIG, 0);
    return chdir("/") == 0 && write(STDOUT_FILENO, "", 1) == 1;
}

static void record(GBytes *question, const char *node, const char *drop_directory)
{
    g_autoptr(RecordBatch) answer = record_batch_new();
    link_inspect(question, answer);
    if (answer->len == 0)
        return;
    LinkRecord *link = answer->pdata[0];
    link->head.node = g_strdup(node);
    link->head.time_us = link_start_us();
    if (release_wrapper())
        drop_record(drop_directory, link);
}

int main(G_GNUC_UNUSED int count, char **words)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGXFSZ, SIG_IGN);
    alarm(LIFETIME_SECONDS);
    g_autofree char *directory = getcwd(NULL, 0);
    g_autofree char *linker = words[0] ? realpath(words[0], NULL) : NULL;
    g_autoptr(GBytes) arguments = list_from_strv((const char *const *)words);
    g_autoptr(GBytes) environment = list_from_strv((const char *const *)environ);
    g_autoptr(GBytes) ancestors = list_ancestors();
    LinkRun run = {linker, arguments, directory, ancestors, environment};
    g_autoptr(GBytes) question = linker ? link_question(&run) : NULL;
    if (!question)
        return 0;

    g_autofree char *node = name_node();
    g_autofree char *drop_directory = drop_find_directory(directory);
    /* A reproducible build must give the same bytes as on a host without the wrapper. */
    if (!g_getenv("SOURCE_DATE_EPOCH"))
        mark(&run, node);
    if (drop_directory)
        record(question, node, drop_directory);
    return 0;
}
