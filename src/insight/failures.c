/* Why a job failed: which processes to ask that of, and in which order to tell the answers. */
#include "insight/failures/activity.h"
#include "insight/failures/blame.h"
#include "insight/failures/families.h"
#include "insight/failures/script.h"

/* The first that knows has the word. */
static Diagnosis *const diagnoses[] = {
    diagnose_memory_refused, diagnose_full_disk,     diagnose_signal,
    diagnose_interpreter,    diagnose_library,       diagnose_command,
    diagnose_package,        diagnose_failing_mount, diagnose_file,
};

static Finding *diagnose(const Suspect *suspect)
{
    Finding *finding = NULL;
    for (gsize i = 0; !finding && i < G_N_ELEMENTS(diagnoses); i++)
        finding = diagnoses[i](suspect);
    return finding;
}

static void put_last_before(Findings *findings, const Finding *consequence)
{
    guint last = findings->len - 1;
    findings->pdata[last - 1] = findings->pdata[last];
    findings->pdata[last] = (void *)consequence;
}

/* The command that was to make the missing file, if it failed. The script's line for it names that file. */
static const Actor *find_failed_maker(const Scene *scene, const Actor *reader, const char *path)
{
    enum {
        MOST_SUSPECTS = 4
    };
    guint suspects = 0;
    for (guint i = scene->root->children->len; i > 0 && suspects < MOST_SUSPECTS; i--) {
        const Actor *command = scene->root->children->pdata[i - 1];
        if (!actor_status(command) || command->ended_us > reader->started_us || command->role >= ROLE_TOOL)
            continue;
        suspects++;
        const char *missing = missing_command_in(scene, suspect_of(scene, command, NULL).complaint);
        if (has_word(script_line(scene, missing ? missing : command->name, command), base_name(path)))
            return blame(scene, command);
    }
    return NULL;
}

/* Returns whether it is explained, now or by what was found before. */
static gboolean explain(const Suspect *suspect)
{
    const Scene *scene = suspect->scene;
    if (suspect->actor->record->killer == KILLER_OUT_OF_MEMORY) {
        examine_any_memory_kill(scene, suspect->findings);
        return TRUE;
    }
    const Finding *finding = diagnose(suspect);
    if (!finding)
        return FALSE;
    gboolean lacks_something = finding->code == CODE_COMMAND_NOT_FOUND ||
                               finding->code == CODE_MISSING_LIBRARY ||
                               finding->code == CODE_MISSING_PACKAGE || finding->code == CODE_MISSING_FILE;
    const Actor *maker = finding->code == CODE_MISSING_FILE && suspect->findings->len == 1
                             ? find_failed_maker(scene, suspect->actor, finding->subject)
                             : NULL;
    Suspect earlier = maker ? suspect_of(scene, maker, suspect->findings) : *suspect;
    if (maker ? diagnose(&earlier) || diagnose_unexplained(&earlier)
              : lacks_something && suspect->findings->len == 1 && diagnose_failed_setup(suspect))
        put_last_before(suspect->findings, finding);
    return TRUE;
}

/* A scheduler may call any job completed that ended by itself. */
static gboolean has_failed(const JobStateRecord *state)
{
    return state->state == JOB_FAILED || (state->state == JOB_COMPLETED && state->exit_code > 0);
}

static void examine_failed_job(const Scene *scene, Findings *findings)
{
    if (!has_failed(scene->state) || findings->len > 0)
        return;
    const Actor *last = actor_status(scene->root) ? blame(scene, scene->root) : NULL;
    const Actor *main_program = blame_main_program(scene);
    /* What a script does with the results of a program that failed is bound to fail too. */
    if (main_program && (!last || main_program->ended_us < last->started_us || last->role == ROLE_SHELL) &&
        main_program != last) {
        Suspect suspect = suspect_of(scene, main_program, findings);
        if (!explain(&suspect))
            diagnose_unexplained(&suspect);
    }
    Suspect suspect = suspect_of(scene, last ? last : scene->root, findings);
    if ((last && explain(&suspect)) || findings->len > 0)
        return;
    examine_failed_writes(scene, findings);
    diagnose_unexplained(&suspect);
}

static void examine_completed_job(const Scene *scene, Findings *findings)
{
    if (scene->state->state != JOB_COMPLETED || has_failed(scene->state))
        return;
    const Actor *culprit = blame_main_program(scene);
    culprit = culprit ? culprit : blame_ignored_command(scene);
    if (!culprit)
        return;
    Suspect suspect = suspect_of(scene, culprit, findings);
    if (findings->len == 0)
        explain(&suspect);
    diagnose_hidden(&suspect);
}

/* A job that has lost one of its processes may wait for that until it is stopped. */
static void examine_stopped_job(const Scene *scene, Findings *findings)
{
    JobState state = (JobState)scene->state->state;
    const Actor *culprit = (state == JOB_TIMEOUT || state == JOB_CANCELLED) && findings->len == 0
                               ? blame_main_program(scene)
                               : NULL;
    if (!culprit || culprit->ended_us > scene->state->ended_us - G_TIME_SPAN_SECOND)
        return;
    Suspect suspect = suspect_of(scene, culprit, findings);
    if (!explain(&suspect) && activity_at_end(scene).kind == ACTIVITY_IDLE)
        diagnose_unexplained(&suspect);
}

/* Causes come before what they lead to. */
static Examination *const examinations[] = {
    examine_node_failure,    examine_fatal_memory_kill, examine_hung_mount, examine_failed_job,
    examine_completed_job,   examine_stopped_job,       examine_timeout,    examine_cancellation,
    examine_any_memory_kill, examine_failed_writes,
};

/* Most jobs have nothing to look into. */
static gboolean shows_no_trouble(const Job *job)
{
    gboolean troubled =
        job->state->state != JOB_COMPLETED || has_failed(job->state) || job->failed_calls->len > 0;
    for (guint i = 0; !troubled && i < job->processes->len; i++)
        troubled = process_record_failed(job->processes->pdata[i]);
    for (guint i = 0; !troubled && i < job->nodes->len; i++)
        troubled = ((const NodeTotalsRecord *)job->nodes->pdata[i])->oom_kills > 0;
    return !troubled;
}

void examine_failures(const Case *subject, Findings *findings)
{
    if (g_strcmp0(subject->job->state->scheduler, LOGIN_SCHEDULER) == 0 || shows_no_trouble(subject->job))
        return;
    g_autoptr(Scene) scene = scene_new(subject);
    for (gsize i = 0; i < G_N_ELEMENTS(examinations); i++)
        examinations[i](scene, findings);
}
