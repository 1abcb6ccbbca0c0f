#include "sample/counter.h"

#include "base/clock.h"
#include "base/files.h"

/* Hardware counters of 32 bits stop at their largest value. */
static gboolean is_stuck(const CounterLimits *limits, guint64 value)
{
    return limits->range ? value > limits->range : value == G_MAXUINT32;
}

Growth counter_advance(Counter *counter, const CounterLimits *limits, guint64 value, gint64 time_us)
{
    Counter last = *counter;
    Growth growth = {0, last.time_us};
    if (value == COUNTER_UNREAD || is_stuck(limits, value))
        return (Growth){UNKNOWN, last.time_us, value != COUNTER_UNREAD};
    *counter = (Counter){value, time_us, value == last.value ? last.fell_from : 0};
    if (!last.time_us)
        return growth;

    /* Counters move in jumps, hence the extra second. */
    double most = (double)limits->most_per_second * (double)(time_us - last.time_us + SECOND_US) / SECOND_US;
    gboolean may_have_lapped = limits->range && most >= (double)limits->range;
    gboolean fell = value < last.value;
    /* The way back from a dip is not growth. */
    guint64 from = last.fell_from && value >= last.fell_from ? last.fell_from : last.value;
    guint64 amount = fell ? limits->range - last.value + value : value - from;
    gboolean believed = (double)amount <= most && (!fell || (limits->range && !may_have_lapped));
    if (fell && !believed)
        counter->fell_from = last.value;
    growth.amount = believed ? (gint64)amount : 0;
    growth.lost = !believed || may_have_lapped;
    return growth;
}

guint64 counter_parse(const char *text)
{
    while (text && g_ascii_isspace(*text))
        text++;
    if (!text || !g_ascii_isdigit(*text))
        return COUNTER_UNREAD;
    char *end;
    guint64 value = g_ascii_strtoull(text, &end, 10);
    while (g_ascii_isspace(*end))
        end++;
    return *end ? COUNTER_UNREAD : value;
}

guint64 counter_read(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    char text[64];
    file_read_small(AT_FDCWD, path, text, sizeof text);
    return counter_parse(text);
}

guint64 counter_sum(guint64 a, guint64 b)
{
    return a == COUNTER_UNREAD || b == COUNTER_UNREAD ? COUNTER_UNREAD : a + b;
}
