#include "sink/sgas_record.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"

#define LEAST_SHARE 0.01
#define LONGEST_TEXT 255
#define NO_NAME "unknown"

const char sgas_opening[] =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
    "<sa:SoftwareAccountingRecords "
    "xmlns:sa=\"http://sams.snic.se/namespaces/2019/01/softwareaccountingrecords\">\n";
const char sgas_closing[] = "</sa:SoftwareAccountingRecords>\n";

typedef struct {
    char *description; /* its elements, up to the usage */
    double cpu_us;
} Share;

static void share_free(void *pointer)
{
    g_free(((Share *)pointer)->description);
    g_free(pointer);
}

/* XML cannot hold most control characters even as references. */
static char *xml_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) plain = g_string_new(NULL);
    const char *place = valid;
    for (guint count = 0; *place && count < LONGEST_TEXT; place = g_utf8_next_char(place), count++) {
        gunichar character = g_utf8_get_char(place);
        gboolean allowed = !g_unichar_iscntrl(character) && character != 0xFFFE && character != 0xFFFF;
        g_string_append_unichar(plain, allowed ? character : 0xFFFD);
    }
    return g_markup_escape_text(plain->str, -1);
}

static void append_element(GString *text, const char *name, const char *value)
{
    g_autofree char *escaped = xml_text(value);
    g_string_append_printf(text, "      <sa:%s>%s</sa:%s>\n", name, escaped, name);
}

static const char *or_else(const char *text, const char *fallback)
{
    return text && *text ? text : fallback;
}

/* NULL if the rules ignore it. */
static char *describe(const Job *job, const char *path, const UsesRecord *uses, const Rules *rules)
{
    SoftwareClue clue = {path, uses ? uses->system_package : NULL, uses ? uses->system_version : NULL,
                         job->state->user, job->state->account};
    g_auto(SoftwareName) name = {0};
    rules_identify(rules, &clue, &name);
    if (name.ignored)
        return NULL;
    GString *text = g_string_new(NULL);
    const char *version = or_else(name.version, NO_NAME);
    append_element(text, "Name", or_else(name.software, NO_NAME));
    append_element(text, "Version", version);
    append_element(text, "LocalVersion", or_else(name.local_version, version));
    append_element(text, "UserProvided", name.user_compiled ? "true" : "false");
    return g_string_free(text, FALSE);
}

static GHashTable *index_packaged(const Job *job)
{
    GHashTable *packaged = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < job->uses->len; i++) {
        UsesRecord *uses = job->uses->pdata[i];
        if (uses->path && uses->system_package)
            g_hash_table_insert(packaged, uses->path, uses);
    }
    return packaged;
}

/* Takes over the description. */
static Share *find_or_add(GPtrArray *shares, GHashTable *index, char *description)
{
    Share *share = description ? g_hash_table_lookup(index, description) : NULL;
    if (share || !description) {
        g_free(description);
        return share;
    }
    share = g_new(Share, 1);
    *share = (Share){description};
    g_ptr_array_add(shares, share);
    g_hash_table_insert(index, description, share);
    return share;
}

static int largest_first(const void *first, const void *second)
{
    const Share *a = *(void *const *)first, *b = *(void *const *)second;
    return a->cpu_us != b->cpu_us ? (a->cpu_us < b->cpu_us ? 1 : -1) : strcmp(a->description, b->description);
}

static GPtrArray *find_shares(const Job *job, const Rules *rules)
{
    GPtrArray *shares = g_ptr_array_new_with_free_func(share_free);
    g_autoptr(GHashTable) index = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) packaged = index_packaged(job);
    const char *path = NULL;
    Share *share = NULL;
    for (guint i = 0; i < job->executables->len; i++) {
        const ExecutableRecord *part = job->executables->pdata[i];
        if (!part->path || part->usage.cpu_us <= 0)
            continue;
        if (g_strcmp0(path, part->path) != 0) {
            path = part->path;
            share =
                find_or_add(shares, index, describe(job, path, g_hash_table_lookup(packaged, path), rules));
        }
        if (share)
            share->cpu_us += (double)part->usage.cpu_us;
    }
    g_ptr_array_sort(shares, largest_first);
    return shares;
}

static double total_of(const GPtrArray *shares)
{
    double total_us = 0;
    for (guint i = 0; i < shares->len; i++)
        total_us += ((const Share *)shares->pdata[i])->cpu_us;
    return total_us;
}

/* A job of nothing but small shares keeps them all, rather than vanish. */
static void drop_small(GPtrArray *shares)
{
    double total_us = total_of(shares);
    guint large = 0;
    while (large < shares->len && ((const Share *)shares->pdata[large])->cpu_us / total_us >= LEAST_SHARE)
        large++;
    if (large > 0)
        g_ptr_array_set_size(shares, (int)large);
}

/* It must equal the id of the job's usage record in SGAS, which has the start in local time. */
static char *record_id(const JobStateRecord *state, const char *machine)
{
    g_autoptr(GDateTime) start =
        state->started_us > 0 ? g_date_time_new_from_unix_local(state->started_us / SECOND_US) : NULL;
    g_autofree char *stamp = start ? g_date_time_format(start, ":%Y%m%d%H%M%S") : NULL;
    g_autofree char *id =
        g_strconcat(machine ? machine : state->head.cluster, ":", state->head.job, stamp, NULL);
    return xml_text(id);
}

gboolean sgas_append_record(GString *text, const Job *job, const Rules *rules, const char *machine)
{
    g_autoptr(GPtrArray) shares = find_shares(job, rules);
    if (shares->len == 0)
        return FALSE;
    drop_small(shares);
    double total_us = total_of(shares);
    g_autofree char *id = record_id(job->state, machine);
    g_autofree char *now = clock_format(g_get_real_time(), CLOCK_SECONDS);
    g_string_append_printf(text,
                           "  <sa:SoftwareAccountingRecord>\n"
                           "    <sa:RecordIdentity sa:createTime=\"%s\" sa:recordId=\"%s\"/>\n"
                           "    <sa:JobRecordID>%s</sa:JobRecordID>\n",
                           now, id, id);
    for (guint i = 0; i < shares->len; i++) {
        const Share *share = shares->pdata[i];
        g_string_append_printf(text,
                               "    <sa:Software>\n%s      <sa:Usage>%.2f</sa:Usage>\n    </sa:Software>\n",
                               share->description, 100 * share->cpu_us / total_us);
    }
    g_string_append(text, "  </sa:SoftwareAccountingRecord>\n");
    return TRUE;
}

GString *sgas_document(const GString *records)
{
    return g_string_append(g_string_append(g_string_new(sgas_opening), records->str), sgas_closing);
}

gboolean sgas_write_file(const char *directory, const GString *records, GError **error)
{
    g_autoptr(GString) document = sgas_document(records);
    g_autofree char *path =
        g_strdup_printf("%s/%" G_GINT64_FORMAT ".%08x.xml", directory, g_get_real_time(), g_random_int());
    return (directory_make_private(directory, error) &&
            file_replace(path, document->str, document->len, FILE_DURABLE, error)) ||
           error_advise(error, "make room there, or name another directory");
}
