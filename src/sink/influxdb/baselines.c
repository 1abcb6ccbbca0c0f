#include "sink/influxdb/baselines.h"

#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "base/units.h"
#include "sink/influxdb/baseline_log.h"

/* The file is written anew once this much, and as much as it began with, has been added to it. */
#define LEAST_GROWTH (256 * KIB)

typedef struct {
    char *key;
    GHashTable *series; /* to Baseline */
    gboolean ended;
    GList link; /* in `live` or `ended` */
} Stay;

typedef struct {
    GQueue stays; /* the one that was edited longest ago first */
    guint series;
} Shelf;

struct Baselines {
    char *path;
    guint most, most_ended;
    GHashTable *stays;
    Shelf live, ended;
    GHashTable *edits; /* Stay, with copies of the baselines that were edited */
    gsize room;        /* for how much may still be added to the file */
    LogFault file_fault, size_fault;
};

static void stay_free(void *data)
{
    Stay *stay = data;
    g_hash_table_unref(stay->series);
    g_free(stay->key);
    g_free(stay);
}

static Stay *stay_add(GHashTable *stays, const char *key)
{
    Stay *stay = g_new(Stay, 1);
    *stay =
        (Stay){g_strdup(key), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free), .link = {stay}};
    g_hash_table_insert(stays, stay->key, stay);
    return stay;
}

static Baseline *stay_put(Stay *stay, const char *series, const Baseline *baseline)
{
    Baseline *copy = g_new(Baseline, 1);
    *copy = *baseline;
    g_hash_table_insert(stay->series, g_strdup(series), copy);
    return copy;
}

static void stay_visit(const Stay *stay, BaselineVisitor visit, void *context)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, stay->series);
    for (void *series, *baseline; g_hash_table_iter_next(&all, &series, &baseline);)
        visit(context, stay->key, series, baseline);
    if (stay->ended)
        visit(context, stay->key, NULL, NULL);
}

static void take_off(Baselines *baselines, Stay *stay)
{
    Shelf *shelf = stay->ended ? &baselines->ended : &baselines->live;
    g_queue_unlink(&shelf->stays, &stay->link);
    shelf->series -= g_hash_table_size(stay->series);
}

static void forget_oldest(Baselines *baselines, Shelf *shelf)
{
    Stay *stay = g_queue_peek_head(&shelf->stays);
    take_off(baselines, stay);
    g_hash_table_remove(baselines->stays, stay->key);
}

static void apply(void *context, const char *key, const char *series, const Baseline *baseline)
{
    Baselines *baselines = context;
    Stay *stay = g_hash_table_lookup(baselines->stays, key);
    if (stay)
        take_off(baselines, stay);
    else if (series)
        stay = stay_add(baselines->stays, key);
    else
        return;
    if (series)
        stay_put(stay, series, baseline);
    stay->ended |= !series;
    Shelf *shelf = stay->ended ? &baselines->ended : &baselines->live;
    g_queue_push_tail_link(&shelf->stays, &stay->link);
    shelf->series += g_hash_table_size(stay->series);
}

static void trim_live(Baselines *baselines)
{
    if (baselines->live.series > baselines->most)
        log_fault(&baselines->size_fault,
                  "an influxdb sink has over %u series, so some lack their per-interval values (raise "
                  "max_series)",
                  baselines->most);
    while (baselines->live.series > baselines->most)
        forget_oldest(baselines, &baselines->live);
}

Baselines *baselines_open(const BaselineSettings *settings)
{
    Baselines *baselines = g_new(Baselines, 1);
    *baselines = (Baselines){g_strdup(settings->path), settings->most, settings->most_ended,
                             g_hash_table_new_full(g_str_hash, g_str_equal, NULL, stay_free),
                             .edits = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, stay_free)};
    g_autoptr(GError) error = NULL;
    if (baselines->path && !baseline_log_read(baselines->path, apply, baselines, &error)) {
        log_line("%s, so running tasks lack the per-interval values of one sample", error->message);
        g_hash_table_remove_all(baselines->stays);
        baselines->live = baselines->ended = (Shelf){0};
    }
    trim_live(baselines);
    return baselines;
}

void baselines_close(Baselines *baselines)
{
    g_hash_table_unref(baselines->edits);
    g_hash_table_unref(baselines->stays);
    g_free(baselines->path);
    g_free(baselines);
}

static Stay *edit_stay(Baselines *baselines, const Record *record)
{
    g_autoptr(GString) key = g_string_new(NULL);
    const char *names[] = {record->cluster, record->job, record->node};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        g_string_append_c(g_string_append_uri_escaped(key, names[i] ? names[i] : "", NULL, FALSE), ',');
    g_string_append_printf(key, "%" G_GINT64_FORMAT, record->first_seen_us);
    Stay *stay = g_hash_table_lookup(baselines->edits, key->str);
    return stay ? stay : stay_add(baselines->edits, key->str);
}

Baseline *baselines_edit(Baselines *baselines, const Record *record, const char *series)
{
    Stay *edits = edit_stay(baselines, record);
    Baseline *edited = g_hash_table_lookup(edits->series, series);
    if (edited)
        return edited;
    const Stay *stay = g_hash_table_lookup(baselines->stays, edits->key);
    const Baseline *known = stay ? g_hash_table_lookup(stay->series, series) : NULL;
    Baseline unknown = baseline_unknown();
    return stay_put(edits, series, known ? known : &unknown);
}

void baselines_end_stay(Baselines *baselines, const Record *record)
{
    edit_stay(baselines, record)->ended = TRUE;
}

static void format(void *text, const char *stay, const char *series, const Baseline *baseline)
{
    baseline_log_format(text, stay, series, baseline);
}

static void visit_edits(const Baselines *baselines, BaselineVisitor visit, void *context)
{
    GHashTableIter edits;
    g_hash_table_iter_init(&edits, baselines->edits);
    for (void *stay; g_hash_table_iter_next(&edits, NULL, &stay);)
        stay_visit(stay, visit, context);
}

static gboolean write_file(Baselines *baselines, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    visit_edits(baselines, format, text);
    if (text->len < baselines->room) {
        baselines->room -= text->len;
        return baseline_log_append(baselines->path, text, error);
    }
    g_string_truncate(text, 0);
    const Shelf *shelves[] = {&baselines->ended, &baselines->live};
    for (gsize i = 0; i < G_N_ELEMENTS(shelves); i++) {
        for (const GList *link = shelves[i]->stays.head; link; link = link->next)
            stay_visit(link->data, format, text);
    }
    baselines->room = MAX(text->len, (gsize)LEAST_GROWTH);
    return baseline_log_replace(baselines->path, text, error);
}

/* A file that has fallen behind would make a spike after a restart, so it goes. */
static void save(Baselines *baselines)
{
    g_autoptr(GError) error = NULL;
    if (!file_may_replace())
        return;
    if (write_file(baselines, &error)) {
        log_recovery(&baselines->file_fault, "an influxdb sink keeps its baselines on disk again");
        return;
    }
    if (file_may_replace())
        unlink(baselines->path);
    baselines->room = 0;
    log_fault(&baselines->file_fault, "%s, so a restart would cost each task one per-interval value",
              error->message);
}

/* Stays that end now outlast this commit, however large they are. */
void baselines_commit(Baselines *baselines)
{
    if (g_hash_table_size(baselines->edits) == 0)
        return;
    while (baselines->ended.series > baselines->most_ended)
        forget_oldest(baselines, &baselines->ended);
    visit_edits(baselines, apply, baselines);
    trim_live(baselines);
    if (baselines->path)
        save(baselines);
    baselines_roll_back(baselines);
}

void baselines_roll_back(Baselines *baselines)
{
    g_hash_table_remove_all(baselines->edits);
}
