#include "sample/frequency.h"

#include <string.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

enum {
    MOST_PROCESSORS = 8192
};

/* Older x86 kernels sleep in each read of cpufreq, but only once for all of /proc/cpuinfo. */
static const gint64 most_cpufreq_us = 50 * MILLISECOND_US;

struct Frequencies {
    char *root;
    GArray *khz; /* gint64 by processor; 0 until read */
    gint64 cpufreq_us;
    gboolean has_read_cpuinfo;
};

Frequencies *frequencies_new(const char *root)
{
    Frequencies *frequencies = g_new(Frequencies, 1);
    *frequencies = (Frequencies){g_strdup(root), g_array_new(FALSE, TRUE, sizeof(gint64))};
    return frequencies;
}

void frequencies_free(Frequencies *frequencies)
{
    g_free(frequencies->root);
    g_array_unref(frequencies->khz);
    g_free(frequencies);
}

void frequencies_expire(Frequencies *frequencies)
{
    *frequencies = (Frequencies){frequencies->root, g_array_set_size(frequencies->khz, 0)};
}

static gint64 *slot(Frequencies *frequencies, guint processor)
{
    if (processor >= frequencies->khz->len)
        g_array_set_size(frequencies->khz, processor + 1);
    return &g_array_index(frequencies->khz, gint64, processor);
}

static gint64 read_cpufreq(Frequencies *frequencies, guint processor)
{
    if (frequencies->cpufreq_us > most_cpufreq_us)
        return UNKNOWN;
    g_autofree char *path = g_strdup_printf("%s/sys/devices/system/cpu/cpu%u/cpufreq/scaling_cur_freq",
                                            frequencies->root, processor);
    char text[32];
    gint64 khz, began_us = g_get_monotonic_time();
    file_read_small(AT_FDCWD, path, text, sizeof text);
    frequencies->cpufreq_us += g_get_monotonic_time() - began_us;
    return text_to_integer(g_strchomp(text), &khz) && khz > 0 ? khz : UNKNOWN;
}

/* x86 has "cpu MHz : 2400.000", and POWER "clock : 2300.000000MHz". Arm has neither. */
static void read_cpuinfo(Frequencies *frequencies)
{
    g_autofree char *path = g_strconcat(frequencies->root, "/proc/cpuinfo", NULL);
    g_autoptr(GBytes) text = file_read(AT_FDCWD, path, 16 * MIB);
    char *rest = text ? (char *)g_bytes_get_data(text, NULL) : NULL;
    guint64 processor = MOST_PROCESSORS;
    frequencies->has_read_cpuinfo = TRUE;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        const char *colon = strchr(line, ':');
        if (colon && g_str_has_prefix(line, "processor"))
            processor = g_ascii_strtoull(colon + 1, NULL, 10);
        if (!colon || processor >= MOST_PROCESSORS ||
            (!g_str_has_prefix(line, "cpu MHz") && !g_str_has_prefix(line, "clock")))
            continue;
        double mhz = g_ascii_strtod(colon + 1, NULL);
        if (mhz >= 1 && mhz < 1e6 && *slot(frequencies, processor) <= 0)
            *slot(frequencies, processor) = (gint64)(mhz * 1000);
    }
}

gint64 frequencies_khz(Frequencies *frequencies, gint64 processor)
{
    if (processor < 0 || processor >= MOST_PROCESSORS)
        return UNKNOWN;
    if (!*slot(frequencies, processor))
        *slot(frequencies, processor) = read_cpufreq(frequencies, processor);
    if (*slot(frequencies, processor) == UNKNOWN && !frequencies->has_read_cpuinfo)
        read_cpuinfo(frequencies);
    return *slot(frequencies, processor);
}
