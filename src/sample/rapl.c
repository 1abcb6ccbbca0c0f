#include "sample/rapl.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"

static const guint64 most_zone_uw = 2000000000, most_platform_uw = 20000000000;

typedef struct {
    char *directory;
    CounterLimits limits;
    Counter counter;
} Zone;

struct Rapl {
    GPtrArray *zones;
    Growth held; /* from the other zones, while one cannot be read */
};

static void zone_free(void *data)
{
    g_free(((Zone *)data)->directory);
    g_free(data);
}

static void add_zone(GPtrArray *zones, const char *directory, guint64 most_uw)
{
    guint64 range = counter_read(directory, "max_energy_range_uj");
    Zone *zone = g_new(Zone, 1);
    *zone = (Zone){g_strdup(directory), {most_uw, range == COUNTER_UNREAD ? 0 : range}};
    g_ptr_array_add(zones, zone);
}

/* `core` and `uncore` are parts of their package, but `dram` is not. intel-rapl-mmio repeats the packages. */
static void find_zones(const char *root, GPtrArray *parts, GPtrArray *platform)
{
    g_autofree char *class = g_build_filename(root, "sys/class/powercap", NULL);
    g_autoptr(GDir) listing = g_dir_open(class, 0, NULL);
    for (const char *entry; listing && (entry = g_dir_read_name(listing));) {
        if (!g_str_has_prefix(entry, "intel-rapl:"))
            continue;
        g_autofree char *directory = g_build_filename(class, entry, NULL);
        g_autofree char *path = g_build_filename(directory, "name", NULL);
        char name[64];
        file_read_small(AT_FDCWD, path, name, sizeof name);
        if (g_str_has_prefix(name, "package-") || g_str_has_prefix(name, "dram"))
            add_zone(parts, directory, most_zone_uw);
        else if (g_str_has_prefix(name, "psys"))
            add_zone(platform, directory, most_platform_uw);
    }
}

Rapl *rapl_open(const char *root)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(zone_free);
    g_autoptr(GPtrArray) platform = g_ptr_array_new_with_free_func(zone_free);
    find_zones(root, parts, platform);
    GPtrArray *zones = parts->len ? parts : platform;
    for (guint i = 0; i < zones->len; i++) {
        g_autofree char *path = g_build_filename(((Zone *)zones->pdata[i])->directory, "energy_uj", NULL);
        if (access(path, R_OK) != 0)
            return NULL;
    }
    if (!zones->len)
        return NULL;
    Rapl *rapl = g_new0(Rapl, 1);
    rapl->zones = g_ptr_array_ref(zones);
    return rapl;
}

void rapl_free(Rapl *rapl)
{
    g_ptr_array_unref(rapl->zones);
    g_free(rapl);
}

Growth rapl_read(Rapl *rapl, gint64 now_us)
{
    gboolean whole = TRUE;
    for (guint i = 0; i < rapl->zones->len; i++) {
        Zone *zone = rapl->zones->pdata[i];
        Growth growth = counter_advance(&zone->counter, &zone->limits,
                                        counter_read(zone->directory, "energy_uj"), now_us);
        whole &= growth.amount != UNKNOWN;
        rapl->held.amount = known_sum(rapl->held.amount, growth.amount);
        rapl->held.lost |= growth.lost;
    }
    Growth growth = rapl->held;
    if (!whole)
        return (Growth){UNKNOWN, growth.since_us};
    rapl->held = (Growth){0, now_us};
    return growth;
}

/* The first line is "cpu user nice system idle iowait irq softirq ...", and guests' time is in user's. */
gint64 node_busy_us(const char *root)
{
    static const int busy[] = {0, 1, 2, 5, 6};
    g_autofree char *path = g_build_filename(root, "proc/stat", NULL);
    char text[256];
    file_read_small(AT_FDCWD, path, text, sizeof text);
    if (!g_str_has_prefix(text, "cpu "))
        return UNKNOWN;
    g_auto(GStrv) words = g_strsplit_set(g_strchug(text + sizeof "cpu"), " \n", 8);
    guint64 ticks = g_strv_length(words) < 8 ? COUNTER_UNREAD : 0;
    for (gsize i = 0; ticks != COUNTER_UNREAD && i < G_N_ELEMENTS(busy); i++)
        ticks = counter_sum(ticks, counter_parse(words[busy[i]]));
    return ticks > G_MAXINT64 / SECOND_US ? UNKNOWN : (gint64)ticks * SECOND_US / sysconf(_SC_CLK_TCK);
}
