#include "scheduler/htcondor/profile.h"

#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "scheduler/htcondor/classad.h"

enum {
    MOST_TEXT_BYTES = 256,
    MOST_WORD_BYTES = 80,
    TOP_SOFTWARE = 3,
};

/* The starter takes a fixed list of names, so a site's own types of storage share the last. */
static const char *const storage_types[] = {"Local", "Tmpfs", "Nfs",   "Lustre",  "Gpfs", "Beegfs",
                                            "Ceph",  "Afs",   "Cvmfs", "Network", "Other"};

typedef struct {
    AttributeVisitor visit;
    void *context;
} Visit;

static void put_number(const Visit *visit, const char *prefix, const char *name, gint64 number)
{
    if (number == UNKNOWN)
        return;
    g_autofree char *whole_name = g_strconcat(prefix, name, NULL);
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, number);
    visit->visit(visit->context, whole_name, text);
}

/* With a `resource`, it is divided by what the job was given of that, which only HTCondor knows. A job's ad
 * and a slot's name that differently. */
static void put_ratio(const Visit *visit, const char *name, gint64 part, gint64 whole, const char *resource)
{
    if (part == UNKNOWN || whole <= 0)
        return;
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(number, sizeof number, "%.3f", (double)part / (double)whole);
    g_autofree char *share =
        resource ? g_strdup_printf("%s / ifThenElse(isUndefined(MY.%sProvisioned), MY.%s, MY.%sProvisioned)",
                                   number, resource, resource, resource)
                 : NULL;
    visit->visit(visit->context, name, share ? share : number);
}

static const char *type_of(const char *storage)
{
    gsize i = 0;
    while (i < G_N_ELEMENTS(storage_types) - 1 && g_ascii_strcasecmp(storage, storage_types[i]) != 0)
        i++;
    return storage_types[i];
}

static void put_storage(const Visit *visit, const JobSummary *summary)
{
    g_autoptr(JobSummary) sums = job_summary_new(NULL, 0);
    for (guint i = 0; i < summary->storage->len; i++) {
        StorageShare share = g_array_index(summary->storage, StorageShare, i);
        const char *type = type_of(share.name);
        share.name = "";
        job_summary_add_storage(sums, &share);
        share.name = (char *)type;
        job_summary_add_storage(sums, &share);
    }
    for (guint i = 0; i < sums->storage->len; i++) {
        const StorageShare *sum = &g_array_index(sums->storage, StorageShare, i);
        put_number(visit, sum->name, "ReadBytes", sum->read_bytes);
        put_number(visit, sum->name, "WriteBytes", sum->write_bytes);
        put_number(visit, sum->name, "MetadataCalls", sum->metadata_calls);
    }
    if (summary->io_estimated != UNKNOWN)
        visit->visit(visit->context, "IoEstimated", summary->io_estimated ? "true" : "false");
}

char *profile_quote_list(const GPtrArray *words)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < words->len; i++) {
        g_autofree char *word = g_strdelimit(g_strndup(words->pdata[i], MOST_WORD_BYTES), ",", '?');
        if (list->len + strlen(",") + strlen(word) <= MOST_TEXT_BYTES)
            g_string_append_printf(list, "%s%s", list->len ? "," : "", word);
    }
    /* HTCondor expands $$(...) in a job's ad when it matches the job again, and holds it if that fails. */
    return classad_quote(g_strdelimit(list->str, "$", '?'));
}

static void put_software(const Visit *visit, const GArray *software)
{
    if (!software->len)
        return;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < MIN(software->len, TOP_SOFTWARE); i++)
        g_ptr_array_add(names, g_array_index(software, SoftwareShare, i).name);
    g_autofree char *top = profile_quote_list(names);
    visit->visit(visit->context, "TopSoftware", top);
    g_ptr_array_set_size(names, 1);
    g_autofree char *first = profile_quote_list(names);
    visit->visit(visit->context, "Software", first);
}

void profile_visit(const JobSummary *summary, AttributeVisitor visitor, void *context)
{
    const Visit visit = {visitor, context};
    gint64 elapsed_us =
        summary->time_us < summary->first_seen_us ? UNKNOWN : summary->time_us - summary->first_seen_us;
    put_ratio(&visit, "ElapsedSeconds", elapsed_us, SECOND_US, NULL);
    put_ratio(&visit, "CpuSeconds", summary->cpu_us, SECOND_US, NULL);
    put_ratio(&visit, "CpuEfficiency", summary->cpu_us, elapsed_us, "Cpus");
    put_number(&visit, "", "PeakMemoryBytes", summary->peak_memory_bytes);
    put_ratio(&visit, "MemoryEfficiency", summary->peak_memory_bytes, MIB, "Memory");
    put_storage(&visit, summary);
    put_software(&visit, summary->software);
}
