#include "recorder/host.h"

#include <string.h>
#include <sys/utsname.h>

#include "base/files.h"

static char *find_value(const char *cpuinfo, const char *name)
{
    g_auto(GStrv) lines = g_strsplit(cpuinfo, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) halves = g_strsplit(*line, ":", 2);
        if (halves[0] && halves[1] && g_str_equal(g_strstrip(halves[0]), name))
            return g_strdup(g_strstrip(halves[1]));
    }
    return NULL;
}

/* x86 has a model name and POWER a cpu. Arm has only numbers. */
char *host_find_processor(const char *cpuinfo)
{
    char *model = find_value(cpuinfo, "model name");
    if (model || (model = find_value(cpuinfo, "cpu")))
        return model;
    g_autofree char *implementer = find_value(cpuinfo, "CPU implementer");
    g_autofree char *part = find_value(cpuinfo, "CPU part");
    return implementer && part ? g_strdup_printf("Arm implementer %s, part %s", implementer, part) : NULL;
}

void host_init(Host *host, RecordOutput output, const char *node)
{
    struct utsname names;
    uname(&names);
    char cpuinfo[4096], boot_id[64];
    file_read_small(AT_FDCWD, "/proc/cpuinfo", cpuinfo, sizeof cpuinfo);
    file_read_small(AT_FDCWD, "/proc/sys/kernel/random/boot_id", boot_id, sizeof boot_id);
    *host = (Host){
        .output = output,
        .run = g_get_real_time(),
        .node = node ? g_strdup(node) : g_strndup(names.nodename, strcspn(names.nodename, ".")),
        .kernel = g_strdup(names.release),
        .processor = host_find_processor(cpuinfo),
        .boot_id = g_strdup(g_strchomp(boot_id)),
        .frequencies = frequencies_new(""),
    };
}

void host_clear(Host *host)
{
    capture_close(&host->capture);
    g_clear_pointer(&host->desk, desk_free);
    g_free(host->node);
    g_free(host->kernel);
    g_free(host->processor);
    g_free(host->boot_id);
    g_clear_pointer(&host->frequencies, frequencies_free);
}
