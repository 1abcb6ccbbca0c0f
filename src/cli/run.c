#include "cli/run.h"

#include <pwd.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/list.h"
#include "cli/run_child.h"
#include "cli/run_preload.h"
#include "cli/run_slot.h"
#include "program/settings.h"
#include "recorder/digest.h"
#include "recorder/launch.h"

static JobStateRecord *describe_job(const RunRequest *request, const Stay *stay)
{
    JobStateRecord *state = record_new(RECORD_JOB_STATE);
    state->head.cluster = g_strdup(RUN_CLUSTER);
    state->head.job = g_strdup(stay->head->job);
    state->head.time_us = state->submitted_us = state->started_us = stay->head->first_seen_us;
    state->source = STATE_FROM_QUEUE;
    state->attempt = 0;
    state->submission_job = g_strdup(stay->head->job);
    state->name = request->name ? g_strdup(request->name) : g_path_get_basename(request->command[0]);
    const struct passwd *account = getpwuid(getuid());
    state->user = g_strdup(account ? account->pw_name : NULL);
    state->uid = getuid();
    state->state = JOB_RUNNING;
    state->nodes = list_new(stay->head->node, strlen(stay->head->node));
    state->node_count = 1;
    state->command = list_from_strv((const char *const *)request->command);
    state->directory = g_get_current_dir();
    return state;
}

static void offer(const RunSlot *slot, void *record)
{
    g_autoptr(RecordBatch) batch = record_batch_new();
    g_ptr_array_add(batch, record);
    if (slot->directory)
        slot->pipeline.output.offer(slot->pipeline.output.context, batch);
}

static void record_start(const RunSlot *slot, JobStateRecord *state, GBytes *environment)
{
    if (!slot->directory)
        return;
    SubmissionRecord *submission = record_new_like(RECORD_SUBMISSION, state);
    submission->environment = g_bytes_ref(environment);
    redactor_apply(slot->pipeline.redactor, state);
    offer(slot, submission);
    offer(slot, record_copy(state));
    run_slot_note(slot, state);
}

static JobState state_after(const LaunchEnd *end)
{
    int signal = WIFSIGNALED(end->wait_status) ? WTERMSIG(end->wait_status) : 0;
    if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP)
        return JOB_CANCELLED;
    if (signal == SIGKILL && end->out_of_memory)
        return JOB_OUT_OF_MEMORY;
    return end->wait_status == 0 ? JOB_COMPLETED : JOB_FAILED;
}

static void record_end(const RunSlot *slot, const JobStateRecord *running, const LaunchEnd *end)
{
    JobStateRecord *state = record_copy(running);
    state->head.time_us = state->ended_us = end->ended_us;
    state->state = state_after(end);
    if (WIFSIGNALED(end->wait_status))
        state->signal = WTERMSIG(end->wait_status);
    else
        state->exit_code = WEXITSTATUS(end->wait_status);
    offer(slot, state);
}

static char *find_executable(const char *name)
{
    g_autofree char *path = g_find_program_in_path(name);
    char *resolved = path ? realpath(path, NULL) : NULL;
    return resolved ? resolved : g_strdup(name);
}

typedef struct {
    const RunListener *listener;
    Digest *digest;
    const Record *running; /* names the stay while the command runs */
} Teller;

static void tell(const Teller *teller, const Record *stay, gboolean final)
{
    g_autoptr(JobSummary) summary = digest_summarise(teller->digest, stay);
    if (summary || final)
        teller->listener->take(teller->listener->context, summary, final);
}

static void on_report(void *data)
{
    const Teller *teller = data;
    if (teller->running)
        tell(teller, teller->running, FALSE);
}

static gboolean record_command(const RunRequest *request, const Config *config, const RunSlot *slot,
                               const Inspector *inspector, RunResult *result, GError **error)
{
    Teller teller = {&request->listener};
    RecordOutput output = slot->pipeline.output;
    g_autoptr(Digest) digest = teller.digest =
        request->listener.take ? digest_new(config, output, on_report, &teller) : NULL;
    RecorderSettings settings = {config, digest ? digest_output(digest) : output, .inspector = inspector};
    g_autoptr(Recorder) recorder = recorder_new(&settings, error);
    Child child;
    if (!recorder || !child_prepare(&child, error))
        return FALSE;
    auto_descriptor signal_file = child.signal_file;
    g_autofree char *executable = find_executable(request->command[0]);
    g_autoptr(GBytes) environment = list_from_strv((const char *const *)environ);
    Launch launch;
    launch_prepare(&launch, recorder, RUN_CLUSTER, slot->job);
    g_auto(GStrv) preloading = run_preload_environment(capture_drop_directory(&launch.stay->host->capture));
    if (!child_start(&child, request->command, preloading, error)) {
        launch_abandon(&launch);
        result->unstartable = TRUE;
        return FALSE;
    }
    auto_record JobStateRecord *state = describe_job(request, launch.stay);
    g_autoptr(GBytes) given = list_from_strv((const char *const *)preloading);
    launch_started(&launch, child.pid, &(Program){executable, state->directory, state->command}, given);
    record_start(slot, state, environment);

    auto_record const Record *stay = teller.running = record_copy(launch.stay->head);
    child_wait(&child);
    teller.running = NULL;
    LaunchEnd end = launch_finish(&launch);
    if (digest)
        tell(&teller, stay, TRUE);
    record_end(slot, state, &end);
    *result = (RunResult){g_strdup(slot->job), end.wait_status};
    return TRUE;
}

gboolean run_command(const RunRequest *request, RunResult *result, GError **error)
{
    *result = (RunResult){0};
    g_autoptr(Config) config = settings_load(request->config_path, error);
    Inspector inspector;
    RunSlot slot;
    if (!config || !inspector_start(&inspector, error))
        return FALSE;
    if (!request->data_directory) {
        gboolean ran = record_command(request, config, &(RunSlot){.job = "0"}, &inspector, result, error);
        inspector_stop(&inspector);
        return ran;
    }
    gboolean opened = run_slot_open(&slot, config, request->data_directory, error);
    gboolean recorded = opened && record_command(request, config, &slot, &inspector, result, error);
    inspector_stop(&inspector);
    return opened && run_slot_close(&slot, recorded ? error : NULL) && recorded;
}

int run_exit_like(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int fatal = WTERMSIG(wait_status);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, fatal);
    /* A core of this process would replace the command's. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(fatal, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    raise(fatal);
    return 128 + fatal;
}
