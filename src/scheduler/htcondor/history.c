#include "scheduler/htcondor/history.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "scheduler/htcondor/attempts.h"
#include "scheduler/htcondor/attributes.h"

/* Where no stars part the ads, each is sorted by name. A second ClusterId shows that another has begun, and
 * it began where the alphabet last did. */
struct HistoryReader {
    ClassAd *ad;
    ClassAd *sorted_end; /* its latest attributes, as far back as they are in order */
    char initial;        /* of the last of those */
};

HistoryReader *history_reader_new(void)
{
    HistoryReader *reader = g_new(HistoryReader, 1);
    *reader = (HistoryReader){classad_new(NULL), classad_new(NULL)};
    return reader;
}

void history_reader_free(HistoryReader *reader)
{
    classad_unref(reader->ad);
    classad_unref(reader->sorted_end);
    g_free(reader);
}

static ClassAd *take_ad(HistoryReader *reader)
{
    if (classad_is_empty(reader->ad))
        return NULL;
    ClassAd *ad = reader->ad;
    reader->ad = classad_new(NULL);
    return ad;
}

static ClassAd *take_all(HistoryReader *reader)
{
    classad_absorb(reader->ad, reader->sorted_end);
    return take_ad(reader);
}

static ClassAd *add_attribute(HistoryReader *reader, const char *name, const char *expression)
{
    if (g_ascii_tolower(*name) < reader->initial)
        classad_absorb(reader->ad, reader->sorted_end);
    reader->initial = g_ascii_tolower(*name);
    if (job_ad_wants(name))
        classad_set(reader->sorted_end, name, expression);
    else
        classad_set_aside(reader->sorted_end, name, expression);
    return classad_name_equal(name, "ClusterId") && classad_expression(reader->ad, name) ? take_ad(reader)
                                                                                         : NULL;
}

gboolean history_reader_add(HistoryReader *reader, char *line, ClassAd **ad)
{
    const char *name, *expression;
    *ad = NULL;
    if (g_str_has_prefix(line, "***"))
        *ad = take_all(reader);
    else if (!classad_split_line(line, &name, &expression))
        return *g_strchug(line) == '\0';
    else if (job_ad_wants(name) || attributes_include(name))
        *ad = add_attribute(reader, name, expression);
    return TRUE;
}

gboolean history_reader_is_amid_ad(const HistoryReader *reader)
{
    return !classad_is_empty(reader->ad) || !classad_is_empty(reader->sorted_end);
}

/* The figures are those of the last attempt that ran. A job that was removed after an eviction has a later
 * one that never started, and that says how the job ended. */
static gboolean make_entry(const ClassAd *ad, AccountingEntry *entry, GError **error)
{
    g_autofree char *schedd = job_ad_claimed_schedd(ad);
    auto_record JobStateRecord *job = schedd ? job_ad_describe(ad, NULL, schedd) : NULL;
    g_autoptr(RecordBatch) states = record_batch_new();
    if (job)
        attempts_advance(&(Progress){0}, ad, job, states);
    if (states->len == 0)
        return fail(error, ERROR_INVALID,
                    "the ad that ends here lacks ClusterId, ProcId, GlobalJobId, Owner, QDate or JobStatus");
    entry->state = record_ref(states->pdata[states->len - 1]);
    entry->cpu_us = known_sum(classad_number(ad, "RemoteUserCpu", SECOND_US),
                              classad_number(ad, "RemoteSysCpu", SECOND_US));
    gint64 memory_bytes = classad_number(ad, "ResidentSetSize_RAW", KIB);
    entry->peak_memory_bytes = memory_bytes > 0 ? memory_bytes : UNKNOWN;
    return TRUE;
}

/* A line that may have been cut could give a wrong value, and the last of a whole file gives none. */
static gboolean parse(void *reader, char *line, gboolean ended, AccountingEntry *entry, GError **error)
{
    g_autoptr(ClassAd) ad = NULL;
    if (!ended && !g_str_has_suffix(line, "\"") && !g_str_has_prefix(line, "***"))
        return TRUE;
    if (!history_reader_add(reader, line, &ad))
        return fail(error, ERROR_INVALID, "it is no attribute of a job ad");
    return !ad || make_entry(ad, entry, error);
}

static gboolean finish_file(void *reader, AccountingEntry *entry, GError **error)
{
    g_autoptr(ClassAd) ad = take_all(reader);
    return !ad || make_entry(ad, entry, error);
}

static char *local_cluster(const Config *config)
{
    return g_strdup(config_text(config, HTCONDOR_SCHEDULER, "cluster"));
}

static void *open_reader(void)
{
    return history_reader_new();
}

static void close_reader(void *reader)
{
    history_reader_free(reader);
}

const AccountingFormat htcondor_accounting = {
    .name = HTCONDOR_SCHEDULER,
    .parse = parse,
    .local_cluster = local_cluster,
    .open = open_reader,
    .close = close_reader,
    .finish_file = finish_file,
};
