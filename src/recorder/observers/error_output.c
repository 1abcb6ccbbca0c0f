/* A reader with the job's identity opens the standard error of the stay's first process, and holds it until
 * that process ends. */
#include "recorder/observers/error_output.h"

#include <unistd.h>

#include "base/clock.h"
#include "capture/proc_reader.h"
#include "recorder/observers/trouble.h"
#include "recorder/report.h"
#include "recorder/roster.h"
#include "software/error_file.h"

enum {
    MOST_LOOKS = 5
};

static const ConfigKey keys[] = {
    {"capture", "error_output", CONFIG_BOOLEAN, "yes"},
    {0},
};

static const GapText unread = {"error-output-unread",
                               "the job's error output was gone, unreadable or slow when it was to be read"};

/* One stay's. */
typedef struct {
    Stay *stay;
    enum {
        SEEKING, /* the first process */
        FOLLOWING,
        ENDED,
    } phase;
    ProcessId first;
    char *step;
    Identity *identity; /* NULL until it is known */
    char *path;         /* where the kernel has told it */
    ErrorFileQuestion question;
    Inquiry *inquiry; /* NULL while no reader is needed */
    int looks;
    gboolean must_look;
    gboolean is_stream; /* its errors go to no regular file */
    Trouble trouble;
    gboolean lacks_tail;
    ErrorOutputRecord *output; /* for the next report */
} Watch;

typedef struct {
    Roster *roster;
    GHashTable *watches;     /* by Stay */
    gint64 own_errors_bytes; /* before a launch; UNKNOWN unless they go to a regular file */
} Watcher;

static void watch_free(void *data)
{
    Watch *watch = data;
    g_clear_pointer(&watch->inquiry, inquiry_free);
    record_unref(watch->output);
    g_free(watch->identity);
    g_free(watch->path);
    g_free(watch->step);
    g_free(watch);
}

static Watch *watch_of(Watcher *watcher, Stay *stay)
{
    Watch *watch = g_hash_table_lookup(watcher->watches, stay);
    if (watch)
        return watch;
    watch = g_new(Watch, 1);
    *watch = (Watch){stay};
    g_hash_table_insert(watcher->watches, stay, watch);
    return watch;
}

/* A reader runs as the user, so nothing that it says about whose record this is counts. */
static void take_tail(Watch *watch, const ErrorOutputRecord *answer)
{
    if (!answer->tail || g_bytes_get_size(answer->tail) > ERROR_OUTPUT_BYTES)
        return;
    watch->output = record_new(RECORD_ERROR_OUTPUT);
    watch->output->step = g_strdup(watch->step);
    watch->output->path = g_strdup(answer->path);
    watch->output->size_bytes = answer->size_bytes;
    watch->output->tail = g_bytes_ref(answer->tail);
    watch->lacks_tail = FALSE;
}

/* A shell sends its own errors to /dev/null for as long as a command like `module load x 2>/dev/null` runs.
 */
static void on_answer(void *context, const Query *query, const RecordBatch *answer)
{
    Watch *watch = context;
    const ErrorOutputRecord *output = answer && answer->len == 1 ? answer->pdata[0] : NULL;
    if (output && output->head.kind != RECORD_ERROR_OUTPUT)
        output = NULL;
    if (output)
        watch->is_stream = output->size_bytes == UNKNOWN;
    watch->must_look = !output || (watch->is_stream && g_strcmp0(output->path, "/dev/null") == 0);
    if (!query->subject)
        return;
    survey_expect(watch->stay->survey, -1);
    if (output)
        take_tail(watch, output);
}

static void ask(Watch *watch, gboolean wants_tail)
{
    if (!watch->inquiry) {
        watch->inquiry = inquiry_new(watch->stay->host->desk, on_answer, watch);
        inquiry_keep_readers(watch->inquiry);
    }
    watch->question.wants_tail = wants_tail;
    watch->must_look = FALSE;
    survey_expect(watch->stay->survey, wants_tail);
    g_autoptr(GBytes) details = g_bytes_new(&watch->question, sizeof watch->question);
    inquiry_ask(watch->inquiry,
                &(Query){INSPECT_ERROR_FILE, watch->path ? watch->path : "", .details = details,
                         watch->identity, .urgent = TRUE, .subject = wants_tail ? watch : NULL});
}

static void set_identity(Watch *watch, const Identity *identity)
{
    if (watch->identity || !stay_has_owner(watch->stay, identity->uid))
        return;
    watch->identity = g_new(Identity, 1);
    *watch->identity = *identity;
    watch->identity->mount_namespace = 0;
}

static void look_at_first(Watch *watch)
{
    g_autoptr(Description) description = watch->identity ? NULL : proc_describe(watch->first);
    if (description)
        set_identity(watch, &description->identity);
    watch->looks++;
    if (watch->identity)
        ask(watch, FALSE);
}

/* A launched command inherits this program's own standard error, which stays open. */
static void adopt_own_errors(Watch *watch, gint64 size_bytes)
{
    set_identity(watch, &(Identity){geteuid(), getegid()});
    watch->is_stream = size_bytes == UNKNOWN;
    watch->question = (ErrorFileQuestion){getpid(), UNKNOWN, .from_bytes = size_bytes};
}

/* A launched command's own note may be the first word of it, and its file does not depend on what that says.
 */
static void adopt(const Watcher *watcher, Watch *watch, const Process *process)
{
    if (watch->phase != SEEKING || !process->run.executable || process->parent ||
        (process->claimed && watch->stay->scheduler) || !stay_has_owner(watch->stay, process->uid))
        return;
    watch->phase = FOLLOWING;
    watch->first = process->id;
    watch->step = g_strdup(process->step->name);
    watch->must_look = watch->stay->scheduler != NULL;
    watch->question.pid = process_id_pid(process->id);
    watch->question.start_ticks = process_id_start_us(process->id) / TICK_US;
    if (!watch->stay->scheduler)
        adopt_own_errors(watch, watcher->own_errors_bytes);
}

static void conclude(Watch *watch, gboolean is_bad)
{
    watch->phase = ENDED;
    watch->lacks_tail = is_bad;
    if (is_bad && watch->identity && !watch->is_stream)
        ask(watch, TRUE);
    else
        g_clear_pointer(&watch->inquiry, inquiry_free);
}

static void follow(const Watcher *watcher, Watch *watch)
{
    const Stay *stay = watch->stay;
    for (const GList *item = stay->processes.head; item && watch->phase == SEEKING; item = item->next)
        adopt(watcher, watch, item->data);
    if (watch->phase == FOLLOWING && watch->must_look && watch->looks == 0)
        look_at_first(watch);
    /* Only a source that misses exits leaves the first process behind. */
    if (watch->phase == FOLLOWING && stay->ended_us && !stay->host->capture.type->exact)
        conclude(watch, watch->trouble.certain || report_oom_kills(stay) > 0);
    if (watch->inquiry && (watch->phase == ENDED || (watch->is_stream && !watch->must_look)) &&
        inquiry_hurry(watch->inquiry) == 0)
        g_clear_pointer(&watch->inquiry, inquiry_free);
}

static void look(void *self)
{
    Watcher *watcher = self;
    for (guint i = 0; i < watcher->roster->stays->len; i++)
        follow(watcher, watch_of(watcher, watcher->roster->stays->pdata[i]));
}

static void tick(void *self, G_GNUC_UNUSED gint64 now_us)
{
    GHashTableIter watches;
    g_hash_table_iter_init(&watches, ((Watcher *)self)->watches);
    for (Watch *watch; g_hash_table_iter_next(&watches, NULL, (void **)&watch);) {
        if (watch->phase != FOLLOWING || !watch->must_look || watch->looks == 0)
            continue;
        if (watch->looks < MOST_LOOKS)
            look_at_first(watch);
        else
            watch->must_look = FALSE;
    }
}

/* The kernel's name for the file counts also after a look, which can have come between two of its messages,
 * since the process may be gone by the time that a reader gets to look. */
static void described(void *self, const Process *process, const ProcessEvent *event)
{
    Watch *watch = watch_of(self, process->stay);
    adopt(self, watch, process);
    if (watch->phase != FOLLOWING || process->id != watch->first || event->claimed)
        return;
    if (event->type == EVENT_ERROR_FILE && !watch->path && (!watch->identity || process->stay->scheduler)) {
        watch->path = g_strdup(event->path ? event->path : "");
        watch->question.inode = event->stamp.inode;
        watch->is_stream = FALSE;
    } else if (event->identity && !watch->identity) {
        set_identity(watch, event->identity);
        watch->is_stream = !watch->path && process->stay->host->capture.type->exact;
    }
}

static void run_ended(void *self, const Process *process, const RunEnd *end)
{
    Watcher *watcher = self;
    Stay *stay = process->stay;
    Watch *watch = watch_of(watcher, stay);
    adopt(watcher, watch, process);
    if (watch->phase != FOLLOWING || !process->run.executable || end->outcome == PROCESS_REPLACED)
        return;
    if (end->outcome == PROCESS_KILLED || end->exit_code > 0) {
        const Process *parent = tracker_find(&watcher->roster->tracker, process->parent);
        trouble_note(&watch->trouble,
                     &(Ended){process_executable(process), parent ? process_executable(parent) : NULL,
                              process->run.arguments, process->run.forked, process->run.usage.cpu_us},
                     end);
    }
    if (process->id != watch->first)
        return;
    conclude(watch, report_oom_kills(stay) > 0 ||
                        (end->outcome != PROCESS_GONE &&
                         trouble_is_bad(&watch->trouble, end, end->time_us - stay->started_us,
                                        stay->meter.seen.cpu_us)));
}

static void report(void *self, Stay *stay, G_GNUC_UNUSED NodeTotalsRecord *totals, gboolean final)
{
    Watch *watch = g_hash_table_lookup(((Watcher *)self)->watches, stay);
    if (watch && watch->output)
        stay_queue(stay, g_steal_pointer(&watch->output));
    if (watch && final)
        stay_report_gap(stay, &unread, watch->lacks_tail && !watch->is_stream);
}

static void *open_watcher(Roster *roster, const Config *config, CaptureSettings *capture,
                          G_GNUC_UNUSED GError **error)
{
    if (!roster->host.desk || !config_number(config, "capture", "error_output"))
        return NULL;
    Watcher *watcher = g_new(Watcher, 1);
    *watcher = (Watcher){roster, g_hash_table_new_full(NULL, NULL, NULL, watch_free), UNKNOWN};
    struct stat status;
    if (capture->launched && fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode))
        watcher->own_errors_bytes = status.st_size;
    return watcher;
}

static void forget(void *self, Stay *stay)
{
    g_hash_table_remove(((Watcher *)self)->watches, stay);
}

static void close_watcher(void *self)
{
    g_hash_table_unref(((Watcher *)self)->watches);
    g_free(self);
}

const ObserverType error_output_observer = {
    .keys = keys,
    .open = open_watcher,
    .look = look,
    .tick = tick,
    .report = report,
    .described = described,
    .run_ended = run_ended,
    .forget = forget,
    .close = close_watcher,
};
