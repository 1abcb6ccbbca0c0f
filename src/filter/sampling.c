#include "filter/sampling.h"

#include <math.h>

#include "base/clock.h"
#include "base/error.h"

/* A process can be reported as running for this long after its end, while its exit is on the way. */
static const gint64 late_exit_us = 5 * SECOND_US;

typedef struct {
    const char *section; /* only while it is read */
    gint64 shorter_than_us;
    double probability;
} Range;

struct Sampling {
    GArray *ranges; /* the shortest first */
};

static gboolean read_probability(const char *text, double *probability, GError **error)
{
    if (!text)
        return fail(error, ERROR_INVALID, "it has no probability (add one, such as probability = 0.01)");
    char *unit;
    *probability = g_ascii_strtod(text, &unit);
    gboolean has_number = unit != text;
    while (*unit == ' ')
        unit++;
    if (*unit == '%') {
        *probability /= 100;
        unit++;
    }
    return (has_number && !*unit && *probability >= 0 && *probability <= 1) ||
           fail(error, ERROR_INVALID,
                "probability cannot be \"%s\" (write 0 to 1, as in 0.01, or 0%% to 100%%)", text);
}

static gboolean add_range(GArray *ranges, const Config *config, const char *section, GError **error)
{
    gint64 limit_us = config_number(config, section, "shorter_than");
    Range range = {section, limit_us ? limit_us : G_MAXINT64};
    if (!read_probability(config_text(config, section, "probability"), &range.probability, error))
        return FALSE;
    guint place = 0;
    for (; place < ranges->len; place++) {
        const Range *other = &g_array_index(ranges, Range, place);
        if (other->shorter_than_us == range.shorter_than_us)
            return fail(error, ERROR_INVALID,
                        "[%s] covers the same run times (give each its own shorter_than)", other->section);
        if (other->shorter_than_us > range.shorter_than_us)
            break;
    }
    g_array_insert_val(ranges, place, range);
    return TRUE;
}

Sampling *sampling_new(const Config *config, GError **error)
{
    g_autofree const char **sections = config_sections(config, "sampling.");
    g_autoptr(Sampling) sampling = g_new(Sampling, 1);
    sampling->ranges = g_array_new(FALSE, FALSE, sizeof(Range));
    for (const char **section = sections; *section; section++) {
        if (!add_range(sampling->ranges, config, *section, error)) {
            config_blame(config, *section, "probability", error);
            return NULL;
        }
    }
    return g_steal_pointer(&sampling);
}

void sampling_free(Sampling *sampling)
{
    g_array_unref(sampling->ranges);
    g_free(sampling);
}

gboolean sampling_is_empty(const Sampling *sampling)
{
    return sampling->ranges->len == 0;
}

/* From 0 up to 1. Agents and servers of all releases must draw alike, or their shares would multiply. */
static double draw(const ProcessRecord *process)
{
    const Record *head = &process->head;
    g_autofree char *key =
        g_strdup_printf("%s %s %" G_GINT64_FORMAT " %" G_GINT64_FORMAT, head->job ? head->job : "",
                        head->node ? head->node : "", head->first_seen_us, process->number);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    digest[12] = '\0';
    return ldexp((double)g_ascii_strtoull(digest, NULL, 16), -48);
}

/* With `or_longer`, the least for that run time and all above it. */
static double probability_for(const Sampling *sampling, gint64 run_time_us, gboolean or_longer)
{
    double least = 1;
    for (guint i = 0; i < sampling->ranges->len; i++) {
        const Range *range = &g_array_index(sampling->ranges, Range, i);
        if (run_time_us >= range->shorter_than_us)
            continue;
        least = MIN(least, range->probability);
        if (!or_longer)
            break;
    }
    return least;
}

gboolean sampling_keeps(const Sampling *sampling, const ProcessRecord *process, gint64 now_us)
{
    gboolean running = process->outcome == PROCESS_RUNNING;
    /* One whose end was not seen had ended by the time of its record. */
    gint64 until_us = process->ended_us != UNKNOWN ? process->ended_us : now_us;
    if (process_record_failed(process) || process->started_us < 0 || until_us < 0)
        return TRUE;
    gint64 run_time_us = MAX(until_us - process->started_us, 0) - (running ? late_exit_us : 0);
    double probability = probability_for(sampling, run_time_us, running);
    return probability == 1 || draw(process) < probability;
}
