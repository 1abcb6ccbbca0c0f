/* ClassAds, and HTCondor's logs and configuration. */
#include "scheduler/htcondor/bulletin.h"
#include "scheduler/htcondor/chirp.h"
#include "scheduler/htcondor/conf.h"
#include "scheduler/htcondor/cron.h"
#include "scheduler/htcondor/history.h"
#include "scheduler/htcondor/job_ad.h"
#include "scheduler/htcondor/starter_log.h"
#include "scheduler/htcondor/tracker.h"
#include "schedulers.h"

static gboolean ad(Input input)
{
    g_autoptr(ClassAd) parsed = classad_parse(input.text);
    auto_record JobStateRecord *state = job_ad_describe(parsed, "test", "ap");
    auto_record SubmissionRecord *submission = record_new(RECORD_SUBMISSION);
    submission->environment = job_ad_environment(parsed);
    g_bytes_unref(job_ad_nodes(parsed));
    g_free(job_ad_executable(parsed));
    g_free(job_ad_claimed_schedd(parsed));
    return check_record(submission) && check_record(state);
}

/* No text can end its literal, and so add an attribute. */
static gboolean quote(Input input)
{
    g_autofree char *literal = classad_quote(input.text), *line = g_strconcat("A = ", literal, NULL);
    g_autoptr(ClassAd) parsed = classad_parse(line);
    g_autofree char *text = classad_text(parsed, "A"), *again = text ? classad_quote(text) : NULL;
    REQUIRE(!strchr(literal, '\n') && g_strcmp0(literal, again) == 0);
    return TRUE;
}

static gboolean history(Input input)
{
    return read_accounting(&htcondor_accounting, input);
}

static void look(void *tracker, const ClassAd *job)
{
    condor_tracker_look(tracker, job);
}

/* With the spool, and the ledger of an earlier run. */
static gboolean queue_log(Input input)
{
    guint count = 0;
    input = input_make_files(input);
    SchedulerSettings settings = {fuzz_default_config(), NULL, "/", checking_output(&count)};
    LogPlaces places;
    CondorTracker *tracker =
        condor_tracker_new(&settings, (TrackerOptions){"test", "ap", "/spool", "ledger"}, &places);
    g_autoptr(CondorQueue) queue = condor_queue_new(look, tracker);
    while (input.size > 0) {
        g_autofree char *line = g_strdup(input_take_line(&input));
        condor_queue_apply(queue, line);
    }
    condor_queue_settle(queue);
    for (int round = 0; round < 2; round++)
        condor_tracker_sweep(tracker, queue);
    outbox_flush_now(condor_tracker_outbox(tracker));
    condor_tracker_save(tracker, &places);
    condor_tracker_free(tracker);
    g_free(places.queue);
    g_free(places.history);
    return count > 0;
}

static gboolean starter_log(Input input)
{
    g_auto(StarterWord) word = {0};
    return starter_log_parse(input.text, 59, G_TIME_SPAN_SECOND, &word);
}

static gboolean starter_call(Input input)
{
    g_autoptr(GBytes) arguments = input_list(input);
    StarterCall call = {0};
    starter_call_parse(arguments, &call);
    gboolean understood = !starter_is_query(arguments) && (call.slot || call.number);
    starter_call_clear(&call);
    return understood;
}

static gboolean conf(Input input)
{
    input_save((Input){0}, "/bin/condor_config_val");
    stand_ins_say(input);
    g_autoptr(CondorConf) loaded = condor_conf_load(input_save(input, "/condor_config"), NULL);
    return loaded && loaded->schedds->len > 0;
}

static gboolean bulletin(Input input)
{
    input_save(input, "/log/" BULLETIN_NAME);
    gboolean is_current;
    g_autoptr(NodeSummary) summary = bulletin_read("/log", &is_current, NULL);
    g_autoptr(GString) ads = g_string_new(NULL);
    cron_write_ads(ads, summary, TRUE, FUZZ_NOW_US);
    return summary && summary->jobs->len > 0;
}

static gboolean chirp_conf(Input input)
{
    g_setenv("_CONDOR_CHIRP_CONFIG", input_save(input, "/chirp"), TRUE);
    Chirp *chirp = chirp_new();
    if (!chirp)
        return FALSE;
    chirp_finish(chirp, NULL);
    return TRUE;
}

FUZZ_TARGET("htcondor", {"ad", ad}, {"quote", quote}, {"history", history}, {"queue-log", queue_log},
            {"starter-log", starter_log}, {"starter-call", starter_call}, {"conf", conf},
            {"bulletin", bulletin}, {"chirp-conf", chirp_conf})
