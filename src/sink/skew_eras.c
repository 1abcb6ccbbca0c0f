#include "sink/skew_eras.h"

#include "base/log.h"
#include "base/units.h"
#include "store/binding.h"

enum {
    MOST_ERAS = 64
};

/* A smaller step is a correction by NTP, or a pause between the two clocks' readings. */
#define LEAST_STEP_US (SKEW_TOLERANCE_US / 2)

typedef struct {
    gint64 boot;
    gint64 booted_us; /* when the machine started, by this era's clock */
    gint64 from_us;
    gint64 until_us;
    gint64 shift_us; /* UNKNOWN until a server has answered */
    int used;
} Era;

static Era *era_at(const Eras *eras, guint index)
{
    return &g_array_index(eras->list, Era, index);
}

static Era *latest(const Eras *eras)
{
    return era_at(eras, eras->list->len - 1);
}

static void begin_era(Eras *eras, gint64 from_us, gint64 shift_us)
{
    if (eras->list->len >= MOST_ERAS)
        g_array_remove_index(eras->list, 0);
    Era era = {eras->boot, eras->last.real_us - eras->last.boot_us, from_us, eras->last.real_us, shift_us};
    g_array_append_val(eras->list, era);
    eras->changed = TRUE;
}

static gboolean was_set(const Eras *eras, ClockReading now)
{
    return ABS(now.real_us - now.boot_us - latest(eras)->booted_us) > LEAST_STEP_US;
}

/* An agent that was killed did not say how long its era had lasted. */
static void resume(Eras *eras, ClockReading now)
{
    gint64 booted_us = now.real_us - now.boot_us;
    Era *last = eras->list->len > 0 ? latest(eras) : NULL;
    if (last && last->boot == eras->boot) {
        eras_observe(eras, now);
        return;
    }
    if (last)
        last->until_us = MAX(last->until_us, booted_us);
    begin_era(eras, booted_us, UNKNOWN);
}

void eras_load(Eras *eras, const json_t *saved, gint64 boot, ClockReading now)
{
    *eras = (Eras){g_array_new(FALSE, FALSE, sizeof(Era)), boot, now};
    for (gsize i = 0; i < MIN(json_array_size(saved), MOST_ERAS); i++) {
        const json_t *item = json_array_get(saved, i);
        gint64 shift_us = json_get_number(item, "shift_us");
        Era era = {json_get_number(item, "boot"),
                   time_bounded(json_get_number(item, "booted_us")),
                   json_get_number(item, "from_us"),
                   json_get_number(item, "until_us"),
                   shift_us == UNKNOWN ? UNKNOWN : time_bounded(shift_us),
                   json_is_true(json_object_get(item, "used"))};
        g_array_append_val(eras->list, era);
    }
    resume(eras, now);
}

json_t *eras_save(const Eras *eras)
{
    json_t *saved = json_array();
    for (guint i = 0; i < eras->list->len; i++) {
        const Era *era = era_at(eras, i);
        json_t *item = json_pack("{sb}", "used", era->used);
        json_put_number(item, "boot", era->boot);
        json_put_number(item, "booted_us", era->booted_us);
        json_put_number(item, "from_us", era->from_us);
        json_put_number(item, "until_us", era->until_us);
        json_put_number(item, "shift_us", era->shift_us);
        json_array_append_new(saved, item);
    }
    return saved;
}

/* The clock was set at some time since the last reading, so both eras take in all of that time. */
gboolean eras_observe(Eras *eras, ClockReading now)
{
    gint64 passed_us = now.boot_us - eras->last.boot_us;
    eras->last = now;
    latest(eras)->until_us = latest(eras)->booted_us + now.boot_us;
    if (was_set(eras, now))
        begin_era(eras, now.real_us - passed_us, UNKNOWN);
    latest(eras)->until_us = now.real_us;
    return latest(eras)->shift_us != UNKNOWN;
}

/* Whole seconds, and none for an error that does no harm. */
static gint64 shift_for(gint64 error_us)
{
    gint64 seconds = (error_us + (error_us < 0 ? -SECOND_US : SECOND_US) / 2) / SECOND_US;
    return ABS(error_us) <= SKEW_TOLERANCE_US ? 0 : seconds * SECOND_US;
}

/* Within a boot, the step between two eras tells the earlier one's error. Across a reboot, the best guess is
 * that the clock was as wrong before. */
static void settle_earlier(Eras *eras, gint64 error_us)
{
    for (guint i = eras->list->len - 1; i-- > 0 && era_at(eras, i)->shift_us == UNKNOWN;) {
        Era *era = era_at(eras, i);
        const Era *next = era_at(eras, i + 1);
        if (era->boot == next->boot)
            error_us = time_bounded(error_us + next->booted_us - era->booted_us);
        era->shift_us = shift_for(error_us);
    }
}

static void tell(gint64 shift_us)
{
    g_autofree char *amount = units_format_duration(ABS(shift_us));
    log_line("this node's clock is %s %s the cluster's, so the times of its records are shifted (set up NTP)",
             amount, shift_us > 0 ? "behind" : "ahead of");
}

void eras_measure(Eras *eras, gint64 error_us, gint64 doubt_us)
{
    Era *era = latest(eras);
    if (era->shift_us != UNKNOWN && ABS(error_us - era->shift_us) <= SKEW_TOLERANCE_US + doubt_us)
        return;
    gint64 shift_us = ABS(error_us) <= SKEW_TOLERANCE_US + doubt_us ? 0 : shift_for(error_us);
    if (era->used)
        begin_era(eras, eras->last.real_us, shift_us);
    latest(eras)->shift_us = shift_us;
    eras->changed = TRUE;
    settle_earlier(eras, error_us);
    if (shift_us != 0)
        tell(shift_us);
}

gint64 eras_shift(Eras *eras, gint64 time_us, gboolean fix)
{
    Era *nearest = latest(eras);
    for (guint i = eras->list->len; i-- > 0;) {
        Era *era = era_at(eras, i);
        if (era->shift_us != UNKNOWN && time_distance(time_us, era->from_us, era->until_us) <
                                            time_distance(time_us, nearest->from_us, nearest->until_us))
            nearest = era;
    }
    eras->changed |= fix && !nearest->used;
    nearest->used |= fix;
    return nearest->shift_us;
}

gboolean eras_agree(const Eras *eras)
{
    for (guint i = 0; i < eras->list->len; i++) {
        if (era_at(eras, i)->shift_us != latest(eras)->shift_us)
            return FALSE;
    }
    return TRUE;
}
