/* A verdict in words and figures. */
#include <math.h>

#include "api/storage_documents.h"
#include "base/list.h"
#include "base/units.h"

enum {
    MOST_CULPRITS = 100,
    MOST_NAMED = 3,
};

static void append_names(GString *text, const GPtrArray *names)
{
    for (guint i = 0; i < MIN(names->len, MOST_NAMED); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", (const char *)names->pdata[i]);
    if (names->len > MOST_NAMED)
        g_string_append_printf(text, " and %u more", names->len - MOST_NAMED);
}

static void append_demand(GString *text, const Demand *demand)
{
    g_autofree char *bytes = units_format_size(llround(fmin(demand->amounts[STRAIN_BYTES], 0x1p62)));
    g_string_append_printf(text, "%s/s and %.0f metadata calls/s", bytes, demand->amounts[STRAIN_METADATA]);
}

static const Load *culprit(const Verdict *verdict, guint index)
{
    return g_array_index(verdict->culprits, JobDemand, index).job;
}

/* The path that most of the culprits are busiest with, and how many those are. */
static const char *find_common_path(const Verdict *verdict, guint *most)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    const char *common = NULL;
    *most = 0;
    for (guint i = 0; i < verdict->culprits->len; i++) {
        char *path = culprit(verdict, i)->paths[verdict->strain];
        guint count = path ? GPOINTER_TO_UINT(g_hash_table_lookup(counts, path)) + 1 : 0;
        if (path)
            g_hash_table_insert(counts, path, GUINT_TO_POINTER(count));
        common = count > *most ? path : common;
        *most = MAX(*most, count);
    }
    return common;
}

static void append_culprits(GString *text, const Verdict *verdict)
{
    g_autoptr(GPtrArray) users = g_ptr_array_new_with_free_func(g_free);
    guint count = verdict->culprits->len, sharing;
    for (guint i = 0; i < count; i++) {
        g_autofree char *user = storage_name_user(culprit(verdict, i)->job.state);
        if (user && !g_ptr_array_find_with_equal_func(users, user, g_str_equal, NULL))
            g_ptr_array_add(users, g_steal_pointer(&user));
    }
    const JobStateRecord *first = culprit(verdict, 0)->job.state;
    g_string_append(text,
                    verdict->strain == STRAIN_BYTES ? "load: reads and writes" : "load: metadata calls");
    if (count == 1)
        g_string_append_printf(text, " from job %s", first->alias ? first->alias : first->head.job);
    else
        g_string_append_printf(text, " from %u jobs", count);
    g_string_append(text, users->len > 0 ? " of " : "");
    append_names(text, users);
    const char *path = find_common_path(verdict, &sharing);
    if (path && sharing == count)
        g_string_append_printf(text, ", mostly on %s", path);
    else if (path && sharing > 1)
        g_string_append_printf(text, ", %u of them mostly on %s", sharing, path);
}

static char *summarize(const Episode *episode, const Verdict *verdict)
{
    GString *text = g_string_new(verdict->certain || verdict->cause == CAUSE_UNCLEAR ? "" : "probably ");
    if (verdict->cause == CAUSE_LOAD) {
        append_culprits(text, verdict);
    } else if (verdict->cause == CAUSE_STORAGE) {
        g_string_append(text, "the storage itself");
    } else {
        g_string_append(text, verdict->cause == CAUSE_NODE ? "a fault on " : "unclear: seen only on ");
        append_names(text, episode->troubled);
    }
    return g_string_free(text, FALSE);
}

static const char *nodes_word(guint count)
{
    return count == 1 ? "node" : "nodes";
}

/* `text` is a list of sentences. */
static void tell_of_probes(GString *text, const Episode *episode)
{
    guint troubled = episode->troubled->len, all = troubled + episode->fine + episode->unheard;
    g_autofree char *length = units_format_duration(episode->until_us - episode->since_us);
    g_autofree char *latency =
        isnan(episode->latency_us) ? NULL : units_format_duration(llround(episode->latency_us));
    g_string_append_printf(text, "It %s %s for %s on %u of %u probing %s (",
                           episode->ongoing ? "has been" : "was", mount_health_names[episode->state], length,
                           troubled, all, nodes_word(all));
    append_names(text, episode->troubled);
    g_string_append_c(text, ')');
    if (episode->state == HEALTH_SLOW && latency)
        g_string_append_printf(text, ", where a probe took %s", latency);
    if (episode->state == HEALTH_FAILING && episode->error)
        g_string_append_printf(text, ": %s", episode->error);
    list_append(text, ".");
    if (all == 1)
        list_append(text, "No other node probes it, so a fault on that node cannot be ruled out.");
    if (episode->fine > 0)
        g_string_append_printf(text, "%u other %s found it well meanwhile.%c", episode->fine,
                               nodes_word(episode->fine), 0);
    if (episode->unheard > 0)
        g_string_append_printf(text, "%u other %s may not have probed in that time.%c", episode->unheard,
                               nodes_word(episode->unheard), 0);
}

static const char *conclude(const Episode *episode, const Verdict *verdict, gboolean has_baseline)
{
    if (verdict->cause == CAUSE_LOAD)
        return episode->state == HEALTH_HUNG
                   ? "Their calls go on while probes get no answer, but may come from caches."
                   : "That is enough to keep a probe waiting behind their calls.";
    if (episode->state == HEALTH_FAILING)
        return "Load does not explain an error.";
    if (!verdict->heavy)
        return "That is too little to explain it. Work that is not recorded, such as a login's, is not "
               "counted.";
    return has_baseline ? "It was well under about as much load, or more."
                        : "No one user has most of that load.";
}

static void tell_of_demand(GString *text, const Episode *episode, const Verdict *verdict,
                           gboolean has_baseline)
{
    g_string_append(text, verdict->local ? "Jobs there did " : "Jobs did ");
    append_demand(text, &verdict->during);
    if (has_baseline) {
        g_string_append(text, " on it, against ");
        append_demand(text, &verdict->before);
    }
    list_append(text, has_baseline
                          ? " in the ten minutes before."
                          : " on it. The trouble began too long ago to compare (an earlier --since does).");
    list_append(text, conclude(episode, verdict, has_baseline));
}

static void put_demand(json_t *object, const char *name, const Demand *demand)
{
    json_t *figures = json_put_object(object, name);
    json_object_set_new(figures, "bytes_per_second",
                        document_figure(demand ? demand->amounts[STRAIN_BYTES] : NAN));
    json_object_set_new(figures, "metadata_calls_per_second",
                        document_figure(demand ? demand->amounts[STRAIN_METADATA] : NAN));
}

static void put_culprits(json_t *object, const Verdict *verdict, gboolean has_baseline)
{
    json_put_number(object, "job_count", verdict->culprits->len);
    json_t *jobs = json_put_array(object, "jobs");
    for (guint i = 0; i < MIN(verdict->culprits->len, MOST_CULPRITS); i++) {
        const JobDemand *demand = &g_array_index(verdict->culprits, JobDemand, i);
        json_t *job = storage_describe_job(demand->job);
        put_demand(job, "during", &demand->during);
        put_demand(job, "before", has_baseline ? &demand->before : NULL);
        json_array_append_new(jobs, job);
    }
}

json_t *storage_describe_verdict(const StorageSurvey *survey, const SurveyedMount *mount)
{
    static const char *const strains[] = {"bytes", "metadata", NULL};
    const Episode *episode = mount->episode;
    gboolean has_baseline = episode_has_baseline(episode, survey);
    g_autoptr(Verdict) verdict = verdict_new(episode, mount->demands, has_baseline);
    g_autofree char *summary = summarize(episode, verdict);

    json_t *object = json_object();
    document_put_choice(object, "cause", verdict->cause, cause_names);
    document_put_choice(object, "load", verdict->cause == CAUSE_LOAD ? (gint64)verdict->strain : UNKNOWN,
                        strains);
    document_put_boolean(object, "certain", verdict->certain);
    json_put_text(object, "summary", summary);
    document_put_choice(object, "state", episode->state, mount_health_names);
    document_put_time(object, "since", episode->since_us, CLOCK_SECONDS);
    document_put_time(object, "until", episode->ongoing ? UNKNOWN : episode->until_us, CLOCK_SECONDS);
    storage_put_names(object, "nodes", episode->troubled);
    put_demand(object, "during", &verdict->during);
    put_demand(object, "before", has_baseline ? &verdict->before : NULL);
    put_culprits(object, verdict, has_baseline);
    document_put_boolean(object, "estimated", verdict->estimated);

    GString *text = g_string_new(NULL);
    tell_of_probes(text, episode);
    tell_of_demand(text, episode, verdict, has_baseline);
    if (verdict->estimated)
        list_append(text, "Some of the jobs' figures are estimates.");
    g_autoptr(GBytes) evidence = g_string_free_to_bytes(text);
    json_put_list(object, "evidence", evidence);
    return object;
}
