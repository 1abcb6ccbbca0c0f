#include "sink/skew.h"

#include <string.h>

#include "base/files.h"
#include "base/log.h"
#include "base/units.h"
#include "record/schema.h"
#include "record/storage.h"
#include "sink/skew_eras.h"
#include "store/binding.h"

enum {
    MOST_PINS = 1024
};

/* Eras overlap when a clock is set back, so a stay is pinned to the shift that it got first. */
typedef struct {
    guint job;
    gint64 first_seen_us;
    gint64 shift_us;
} Pin;

struct Skew {
    char *path;
    Eras eras;
    GQueue pins; /* the last used first */
    gboolean pins_changed;
    LogFault fault;
};

Skew *skew_open(const char *path, const char *boot_id, ClockReading now)
{
    Skew *skew = g_new0(Skew, 1);
    skew->path = g_strdup(path);
    g_autoptr(json_t) saved = json_load_file(path, 0, NULL);
    eras_load(&skew->eras, json_object_get(saved, "eras"), g_str_hash(boot_id), now);
    const json_t *pins = json_object_get(saved, "stays");
    for (gsize i = 0; i < MIN(json_array_size(pins), MOST_PINS); i++) {
        json_int_t job, first_seen_us, shift_us;
        if (json_unpack(json_array_get(pins, i), "[III]", &job, &first_seen_us, &shift_us) != 0)
            continue;
        Pin *pin = g_new(Pin, 1);
        *pin = (Pin){(guint)job, first_seen_us, time_bounded(shift_us)};
        g_queue_push_tail(&skew->pins, pin);
    }
    return skew;
}

/* A failure must not stop delivery, which is what frees a full disk. */
static void save(Skew *skew)
{
    if (!skew->eras.changed && (!skew->pins_changed || eras_agree(&skew->eras)))
        return;
    json_t *pins = json_array();
    for (const GList *link = skew->pins.head; link; link = link->next) {
        const Pin *pin = link->data;
        json_array_append_new(pins, json_pack("[III]", (json_int_t)pin->job, (json_int_t)pin->first_seen_us,
                                              (json_int_t)pin->shift_us));
    }
    g_autoptr(json_t) saved = json_pack("{soso}", "eras", eras_save(&skew->eras), "stays", pins);
    g_autofree char *text = json_dumps(saved, JSON_COMPACT);
    g_autoptr(GError) error = NULL;
    if (file_replace(skew->path, text, strlen(text), FILE_DURABLE, &error))
        skew->eras.changed = skew->pins_changed = FALSE;
    else
        log_fault(&skew->fault, "a restart would forget how wrong this node's clock is: %s", error->message);
}

void skew_close(Skew *skew)
{
    skew->eras.changed = TRUE;
    save(skew);
    while (!g_queue_is_empty(&skew->pins))
        g_free(g_queue_pop_head(&skew->pins));
    g_array_unref(skew->eras.list);
    g_free(skew->path);
    g_free(skew);
}

gboolean skew_observe(Skew *skew, ClockReading now)
{
    gboolean known = eras_observe(&skew->eras, now);
    save(skew);
    return known;
}

void skew_measure(Skew *skew, ClockReading before, gint64 right_us, ClockReading after)
{
    gint64 doubt_us = (after.boot_us - before.boot_us) / 2;
    eras_observe(&skew->eras, after);
    eras_measure(&skew->eras, time_bounded(right_us) - (after.real_us - doubt_us), doubt_us);
    save(skew);
}

static gint64 shift_of_stay(Skew *skew, const char *job, gint64 first_seen_us)
{
    guint hash = g_str_hash(job);
    for (GList *link = skew->pins.head; link; link = link->next) {
        const Pin *pin = link->data;
        if (pin->first_seen_us == first_seen_us && pin->job == hash) {
            g_queue_unlink(&skew->pins, link);
            g_queue_push_head_link(&skew->pins, link);
            return pin->shift_us;
        }
    }
    Pin *pin = skew->pins.length < MOST_PINS ? g_new(Pin, 1) : g_queue_pop_tail(&skew->pins);
    *pin = (Pin){hash, first_seen_us, eras_shift(&skew->eras, first_seen_us, TRUE)};
    g_queue_push_head(&skew->pins, pin);
    skew->pins_changed = TRUE;
    return pin->shift_us;
}

/* A login session's state is made from its stay. */
static gint64 shift_of(Skew *skew, const Record *record)
{
    if (record->kind == RECORD_JOB_STATE) {
        const JobStateRecord *state = (const void *)record;
        gboolean own = record->job && g_strcmp0(state->scheduler, LOGIN_SCHEDULER) == 0;
        return own ? shift_of_stay(skew, record->job, state->submitted_us) : 0;
    }
    if (!record->node || g_str_has_prefix(record->node, IMPORTED_NODE_PREFIX))
        return 0;
    if (record->job && record->first_seen_us != UNKNOWN)
        return shift_of_stay(skew, record->job, record->first_seen_us);
    gint64 time_us =
        record->kind == RECORD_MOUNT_HEALTH ? ((const MountHealthRecord *)record)->since_us : record->time_us;
    return time_us == UNKNOWN ? 0 : eras_shift(&skew->eras, time_us, FALSE);
}

/* A file's modified_us is by its file system's clock, and a run is only a name. */
static void *shifted(const Record *record, gint64 shift_us)
{
    static const char *const moments[] = {"time_us",       "first_seen_us", "submitted_us",
                                          "started_us",    "ended_us",      "since_us",
                                          "first_used_us", "last_used_us",  NULL};
    Record *copy = record_copy(record);
    for (const Field *field = record_schema(copy->kind)->fields; field->name; field++) {
        if (field->type == FIELD_INTEGER && FIELD_NUMBER(copy, field) != UNKNOWN &&
            g_strv_contains(moments, field->name))
            FIELD_NUMBER(copy, field) = time_bounded(FIELD_NUMBER(copy, field)) + shift_us;
    }
    return copy;
}

/* It is the same each time. */
static GapRecord *gap_for(const Record *totals, gint64 shift_us)
{
    g_autofree char *amount = units_format_duration(ABS(shift_us));
    GapRecord *gap = record_new_like(RECORD_GAP, totals);
    gap->head.time_us = totals->first_seen_us;
    gap->cause = g_strdup("clock-wrong");
    gap->detail = g_strdup_printf("the node's clock was %s %s; its times are corrected to within seconds",
                                  amount, shift_us > 0 ? "behind" : "ahead");
    gap->count = 1;
    return gap;
}

RecordBatch *skew_correct(Skew *skew, const RecordBatch *records)
{
    RecordBatch *corrected = record_batch_new();
    for (guint i = 0; i < records->len; i++) {
        gint64 shift_us = shift_of(skew, records->pdata[i]);
        Record *record = shift_us != 0 ? shifted(records->pdata[i], shift_us) : record_ref(records->pdata[i]);
        if (shift_us != 0 && record->kind == RECORD_NODE_TOTALS)
            g_ptr_array_add(corrected, gap_for(record, shift_us));
        g_ptr_array_add(corrected, record);
    }
    save(skew);
    return corrected;
}
