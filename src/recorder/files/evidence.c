#include "recorder/files/evidence.h"

#include <errno.h>
#include <string.h>

#include "recorder/files/software_paths.h"

enum {
    MOST_SUSPECTS = 4096 /* processes with failed calls that wait for their end */
};

typedef enum {
    SORT_EXEC,
    SORT_OPEN,
    SORT_PROBE, /* a library or a module was not found in one place */
    SORT_WRITE,
    SORT_COUNT,
} Sort;

static const struct {
    guint per_stay, per_process;
    guint per_name; /* of those not found, which a search makes in one directory after another */
} quotas[SORT_COUNT] = {
    [SORT_EXEC] = {KEEP_FAILED_CALLS / 5, 4, 1},
    [SORT_OPEN] = {KEEP_FAILED_CALLS / 2, 12, 2},
    [SORT_PROBE] = {KEEP_FAILED_CALLS / 10, 2, 1},
    [SORT_WRITE] = {KEEP_FAILED_CALLS / 5},
};

static const GapText calls_not_kept = {"failed-calls-not-kept",
                                       "too many failed calls; the first and the latest are kept"};

typedef struct {
    GList link;
    FailedCallEvent event; /* whose path is the one below */
    gint64 process_number;
    char *executable;
    gboolean sent, changed;
    char path[];
} Failure;

/* Each queue has the oldest first. */
typedef struct {
    ProcessId process;
    GQueue failures[SORT_COUNT];
} Suspect;

struct Evidence {
    Stay *stay;
    GHashTable *suspects;
    GQueue kept[SORT_COUNT];
    guint sent[SORT_COUNT];
    gint64 lost;
};

static void drop(GQueue *queue, Failure *failure)
{
    g_queue_unlink(queue, &failure->link);
    g_free(failure->executable);
    g_free(failure);
}

static void drop_all(GQueue queues[SORT_COUNT])
{
    for (GQueue *queue = queues; queue < queues + SORT_COUNT; queue++) {
        while (queue->head)
            drop(queue, queue->head->data);
    }
}

static void suspect_free(void *suspect)
{
    drop_all(((Suspect *)suspect)->failures);
    g_free(suspect);
}

Evidence *evidence_new(Stay *stay)
{
    Evidence *evidence = g_new(Evidence, 1);
    *evidence = (Evidence){stay, g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, suspect_free)};
    return evidence;
}

void evidence_free(Evidence *evidence)
{
    g_hash_table_unref(evidence->suspects);
    drop_all(evidence->kept);
    g_free(evidence);
}

static Sort sort_of(const FailedCallEvent *event)
{
    if (event->call != CALL_OPEN)
        return event->call == CALL_EXEC ? SORT_EXEC : SORT_WRITE;
    gboolean is_probe =
        event->error == ENOENT && (software_has_name(event->path) || software_tree_length(event->path));
    return is_probe ? SORT_PROBE : SORT_OPEN;
}

/* Makes the event the queue's latest, together with any earlier one of that process and path. */
static Failure *append(GQueue *queue, const FailedCallEvent *event)
{
    GList *item = queue->tail;
    while (item && (((Failure *)item->data)->event.process != event->process ||
                    !g_str_equal(((Failure *)item->data)->path, event->path)))
        item = item->prev;
    Failure *failure = item ? item->data : g_malloc0(sizeof *failure + strlen(event->path) + 1);
    if (item)
        g_queue_unlink(queue, item);
    gint64 count = known_sum(failure->event.count, event->count);
    failure->link.data = failure;
    failure->event = *event;
    failure->event.path = memcpy(failure->path, event->path, strlen(event->path) + 1);
    failure->event.count = count;
    failure->changed = TRUE;
    g_queue_push_tail_link(queue, &failure->link);
    return failure;
}

/* strerrorname_np needs a newer C library than Rocky 8's. */
static char *name_error(int error)
{
#define NAMED(code) [code] = #code
    static const char *const names[] = {
        NAMED(EPERM),  NAMED(ENOENT),    NAMED(EINTR),        NAMED(EIO),        NAMED(ENXIO),
        NAMED(E2BIG),  NAMED(ENOEXEC),   NAMED(EBADF),        NAMED(EAGAIN),     NAMED(ENOMEM),
        NAMED(EACCES), NAMED(EFAULT),    NAMED(EBUSY),        NAMED(EEXIST),     NAMED(EXDEV),
        NAMED(ENODEV), NAMED(ENOTDIR),   NAMED(EISDIR),       NAMED(EINVAL),     NAMED(ENFILE),
        NAMED(EMFILE), NAMED(ETXTBSY),   NAMED(EFBIG),        NAMED(ENOSPC),     NAMED(EROFS),
        NAMED(ELOOP),  NAMED(EOVERFLOW), NAMED(ENAMETOOLONG), NAMED(ELIBBAD),    NAMED(ENOTCONN),
        NAMED(ESTALE), NAMED(ESHUTDOWN), NAMED(ETIMEDOUT),    NAMED(EOPNOTSUPP), NAMED(EDQUOT),
        NAMED(ENOKEY), NAMED(EREMOTEIO), NAMED(EKEYEXPIRED),
    };
#undef NAMED
    gboolean is_named = (guint)error < G_N_ELEMENTS(names) && names[error];
    return is_named ? g_strdup(names[error]) : g_strdup_printf("errno %d", error);
}

static FailedCallRecord *make_record(const Stay *stay, const Failure *failure)
{
    FailedCallRecord *record = record_new(RECORD_FAILED_CALL);
    record->head.time_us = stay_real_us(stay, failure->event.time_us);
    record->pid = process_id_pid(failure->event.process);
    record->process_number = failure->process_number;
    record->executable = g_strdup(failure->executable);
    record->call = failure->event.call;
    record->path = g_strdup(failure->path);
    record->error = name_error(failure->event.error);
    record->count = failure->event.count;
    return record;
}

/* The process has ended, so the file is read as its user's latest run would see it. */
static void ask_for_interpreter(const Stay *stay, const Failure *failure)
{
    if (!stay->survey || failure->event.call != CALL_EXEC || failure->event.error != ENOENT ||
        !stay_has_owner(stay, stay->uid))
        return;
    auto_record FailedCallRecord *exec = make_record(stay, failure);
    survey_note_failed_exec(stay->survey, (Runner){.uid = stay->uid}, exec);
}

static void keep(Evidence *evidence, Sort sort, const Process *process, const FailedCallEvent *event)
{
    GQueue *queue = &evidence->kept[sort];
    Failure *failure = append(queue, event);
    if (!failure->process_number) {
        failure->process_number = process && process->run.number ? process->run.number : UNKNOWN;
        failure->executable = process ? g_strdup(process_executable(process)) : NULL;
        ask_for_interpreter(evidence->stay, failure);
    }
    if (queue->length <= quotas[sort].per_stay)
        return;
    Failure *oldest = queue->head->data;
    evidence->lost += !oldest->sent && sort != SORT_PROBE;
    drop(queue, oldest);
}

static const char *name_of(const Failure *failure)
{
    const char *slash = strrchr(failure->path, '/');
    return slash ? slash + 1 : failure->path;
}

/* A search for one name must not push out what failed before it. */
static void trim(GQueue *queue, Sort sort)
{
    const Failure *latest = queue->tail->data;
    Failure *previous = NULL;
    guint alike = 0;
    for (GList *item = queue->head; item != queue->tail; item = item->next) {
        Failure *failure = item->data;
        if (failure->event.error == ENOENT && g_str_equal(name_of(failure), name_of(latest))) {
            previous = failure;
            alike++;
        }
    }
    if (previous && alike >= quotas[sort].per_name)
        drop(queue, previous);
    else if (queue->length > quotas[sort].per_process)
        drop(queue, queue->head->data);
}

static Suspect *suspect_for(Evidence *evidence, ProcessId process)
{
    Suspect *suspect = g_hash_table_lookup(evidence->suspects, &process);
    if (suspect || g_hash_table_size(evidence->suspects) >= MOST_SUSPECTS)
        return suspect;
    suspect = g_new(Suspect, 1);
    *suspect = (Suspect){process};
    g_hash_table_insert(evidence->suspects, &suspect->process, suspect);
    return suspect;
}

void evidence_add(Evidence *evidence, const Process *process, const FailedCallEvent *event)
{
    Sort sort = sort_of(event);
    if (sort == SORT_WRITE) {
        keep(evidence, sort, process, event);
        return;
    }
    Suspect *suspect = process ? suspect_for(evidence, process->id) : NULL;
    if (!suspect) {
        evidence->lost += process && sort != SORT_PROBE;
        return;
    }
    append(&suspect->failures[sort], event);
    trim(&suspect->failures[sort], sort);
}

/* What failed before an exec that worked was a search, or another program's affair. A fork that execs at once
 * goes on in the same run, so only the time tells. */
void evidence_end_run(Evidence *evidence, const Process *process, const RunEnd *end)
{
    const Suspect *suspect = g_hash_table_lookup(evidence->suspects, &process->id);
    if (!suspect)
        return;
    gboolean failed = end->outcome == PROCESS_KILLED || end->exit_code > 0;
    for (Sort sort = 0; sort < SORT_COUNT; sort++) {
        if (!failed && (sort != SORT_EXEC || end->outcome == PROCESS_REPLACED))
            continue;
        for (const GList *item = suspect->failures[sort].head; item; item = item->next) {
            const Failure *failure = item->data;
            if (process->run.forked || failure->event.time_us >= process->known_us)
                keep(evidence, sort, process, &failure->event);
        }
    }
    g_hash_table_remove(evidence->suspects, &process->id);
}

static void queue_failure(Stay *stay, Failure *failure)
{
    stay_queue(stay, make_record(stay, failure));
    failure->sent = TRUE;
    failure->changed = FALSE;
}

void evidence_queue(Evidence *evidence, gboolean all, gboolean last)
{
    for (Sort sort = 0; sort < SORT_COUNT; sort++) {
        for (const GList *item = evidence->kept[sort].head; item; item = item->next) {
            Failure *failure = item->data;
            if (failure->sent ? !(all && failure->changed)
                              : !last && evidence->sent[sort] >= quotas[sort].per_stay)
                continue;
            evidence->sent[sort] += !failure->sent;
            queue_failure(evidence->stay, failure);
        }
    }
    if (all)
        stay_report_gap(evidence->stay, &calls_not_kept, evidence->lost);
}
