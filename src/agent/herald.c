#include "agent/herald.h"

#include "base/clock.h"
#include "base/config_changes.h"
#include "recorder/digest.h"
#include "software/rules.h"

enum {
    GATHER_MS = 200 /* the reports of one round of samples make one summary */
};

/* A stay that is under way. */
typedef struct {
    const SchedulerType *scheduler;
    Record *head;
    char *step;
} Subject;

struct Herald {
    const Config *config;
    RecordOutput next;
    Recorder *const *recorder;
    GArray *listeners; /* Scheduler */
    Digest *digest;    /* NULL while there are none */
    guint timer;
    gboolean is_due;
};

static void subject_clear(void *pointer)
{
    Subject *subject = pointer;
    record_unref(subject->head);
    g_free(subject->step);
}

static GArray *list_subjects(Recorder *recorder)
{
    GArray *subjects = g_array_new(FALSE, FALSE, sizeof(Subject));
    g_array_set_clear_func(subjects, subject_clear);
    const GPtrArray *stays = recorder_roster(recorder)->stays;
    for (guint i = 0; i < stays->len; i++) {
        const Stay *stay = stays->pdata[i];
        if (stay->ended_us || stay->provisional || !stay->steps->len)
            continue;
        const Step *step = stay->steps->pdata[0];
        Subject subject = {stay->scheduler->type, record_copy(stay->head), g_strdup(step->name)};
        g_array_append_val(subjects, subject);
    }
    return subjects;
}

static void tell(Herald *herald, const Scheduler *listener, const GArray *subjects)
{
    NodeSummary *node = node_summary_new();
    digest_list_mounts(herald->digest, node->mounts);
    for (guint i = 0; i < subjects->len; i++) {
        const Subject *subject = &g_array_index(subjects, Subject, i);
        JobSummary *job =
            subject->scheduler == listener->type ? digest_summarise(herald->digest, subject->head) : NULL;
        if (job) {
            job->step = g_strdup(subject->step);
            g_ptr_array_add(node->jobs, job);
        }
    }
    listener->type->publish(listener->self, node);
}

static void tell_all(Herald *herald, const GArray *subjects)
{
    for (guint i = 0; i < herald->listeners->len; i++)
        tell(herald, &g_array_index(herald->listeners, Scheduler, i), subjects);
    digest_prune(herald->digest);
}

static gboolean on_timer(void *data);

static void plan(Herald *herald, guint after_ms)
{
    if (herald->timer)
        g_source_remove(herald->timer);
    herald->timer = g_timeout_add(after_ms, on_timer, herald);
}

static gboolean on_timer(void *data)
{
    Herald *herald = data;
    herald->timer = 0;
    herald->is_due = FALSE;
    if (*herald->recorder) {
        g_autoptr(GArray) subjects = list_subjects(*herald->recorder);
        tell_all(herald, subjects);
    }
    plan(herald, SUMMARY_REFRESH_US / MILLISECOND_US);
    return G_SOURCE_REMOVE;
}

static void on_change(void *data)
{
    Herald *herald = data;
    if (!herald->is_due)
        plan(herald, GATHER_MS);
    herald->is_due = TRUE;
}

Herald *herald_new(const Config *config, RecordOutput next, Recorder *const *recorder)
{
    Herald *herald = g_new(Herald, 1);
    *herald = (Herald){config, next, recorder, g_array_new(FALSE, FALSE, sizeof(Scheduler))};
    return herald;
}

void herald_add(Herald *herald, Scheduler scheduler)
{
    if (!scheduler.type->publish)
        return;
    g_array_append_val(herald->listeners, scheduler);
    if (!herald->digest)
        herald->digest = digest_new(herald->config, herald->next, on_change, herald);
    g_autoptr(NodeSummary) earlier = scheduler.type->recall(scheduler.self);
    for (guint i = 0; earlier && i < earlier->jobs->len; i++)
        digest_resume(herald->digest, earlier->jobs->pdata[i]);
    on_change(herald);
}

gboolean herald_is_outdated(const Herald *herald, const Config *next)
{
    return herald->digest && config_differs(herald->config, next, rules_keys);
}

RecordOutput herald_output(Herald *herald)
{
    return herald->digest ? digest_output(herald->digest) : herald->next;
}

void herald_retire(Herald *herald, Recorder *recorder)
{
    g_autoptr(GArray) subjects = herald->digest ? list_subjects(recorder) : NULL;
    recorder_free(recorder);
    if (subjects)
        tell_all(herald, subjects);
}

void herald_free(Herald *herald)
{
    if (herald->timer)
        g_source_remove(herald->timer);
    g_clear_pointer(&herald->digest, digest_free);
    g_array_unref(herald->listeners);
    g_free(herald);
}
