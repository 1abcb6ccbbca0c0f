/* The parameters of questions, and the text of users that findings are made from. */
#include "api/api.h"
#include "api/question.h"
#include "base/files.h"
#include "fuzz.h"
#include "insight/diff/lines.h"
#include "insight/finding.h"
#include "record/wire.h"
#include "scheduler/dialect.h"

#define JOB "{\"v\":1,\"cluster\":\"c\",\"job\":\"1\",\"time_us\":1799999000000000,"
#define STAY JOB "\"node\":\"n\",\"first_seen_us\":1799998000000000,\"run\":1,"
#define SPAN "\"uid\":7,\"started_us\":1799998000000000,\"ended_us\":1799999000000000,"

static const char failed_job[] =
    JOB SPAN "\"kind\":\"job_state\",\"scheduler\":\"slurm\",\"source\":\"queue\",\"state\":\"failed\","
             "\"attempt\":0,\"submitted_us\":1799998000000000,\"submission_job\":\"1\",\"exit_code\":1,"
             "\"nodes\":[\"n\"],\"node_count\":2,\"cpus\":8,\"gpus\":2,\"memory_bytes\":17179869184,"
             "\"time_limit_us\":5400000000}\n"                                     //
    JOB "\"kind\":\"submission\",\"script\":\"true\",\"environment\":[\"A=1\"]}\n" //
    STAY SPAN "\"kind\":\"node_totals\",\"cpu_us\":5000000}\n"                     //
    STAY SPAN "\"kind\":\"process\",\"number\":1,\"pid\":9,\"step\":\"batch\",\"executable\":\"/bin/bash\","
             "\"arguments\":[\"bash\",\"/spool/slurm_script\"],\"outcome\":\"exited\",\"exit_code\":1}\n" //
    STAY SPAN "\"kind\":\"process\",\"number\":2,\"parent_number\":1,\"pid\":10,\"step\":\"batch\","
             "\"executable\":\"/bin/python3\",\"arguments\":[\"python3\"],\"outcome\":\"exited\","
             "\"exit_code\":1}\n"                                                       //
    STAY "\"kind\":\"executable\",\"path\":\"/bin/python3\",\"runs\":1,\"cpu_us\":5}\n" //
    STAY "\"kind\":\"sample\",\"cpu_us\":5000000,\"anonymous_bytes\":4096}\n"           //
    STAY "\"kind\":\"mount\",\"path\":\"/w\",\"shared\":true,\"read_bytes\":9}\n"       //
    STAY "\"kind\":\"file\",\"mount\":\"/w\",\"path\":\"/w/a\",\"read_bytes\":9}\n"     //
    STAY "\"kind\":\"error_output\",\"step\":\"batch\",\"path\":\"/w/err\",\"tail\":\"\"}\n";

static const Viewer administrator = {.administrator = TRUE};

static Store *store_with_job(void)
{
    static Store *store;
    if (store)
        return store;
    store = store_open("/" FUZZ_KEPT, STORE_WRITE, NULL);
    g_autoptr(RecordBatch) records = record_batch_new();
    REQUIRE(wire_decode_lines(failed_job, strlen(failed_job), records, NULL) &&
            store_apply(store, records, NULL));
    return store;
}

/* A question's name, and a line of NAME=VALUE for each parameter. A stranger learns nothing of the job. */
static gboolean query(Input input)
{
    static Rules *rules;
    if (!rules)
        rules = rules_load(fuzz_default_config(), NULL);
    const char *question = input_take_line(&input);
    g_autoptr(GHashTable) parameters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    gboolean names_program = memmem(input.text, input.size, "python3", strlen("python3")) != NULL;
    while (input.size > 0) {
        char *value = input_take_line(&input), *name = strsep(&value, "=");
        g_hash_table_insert(parameters, g_strdup(name), g_strdup(value ? value : ""));
    }
    Request request = {store_with_job(), &(Viewer){.uid = 8}, parameters, rules, .most_rows = 10000};
    g_autoptr(json_t) strangers = api_answer_page(&request, question, NULL);
    g_autofree char *text = strangers ? json_dumps(strangers, 0) : g_strdup("");
    REQUIRE(text && (names_program || !strstr(text, "python3")));
    request.viewer = &administrator;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) answer = api_answer_page(&request, question, &error);
    REQUIRE(!answer != !error);
    return answer != NULL;
}

static Job *the_job(void)
{
    static Job *job;
    if (!job)
        job = store_load_job(store_with_job(), &administrator, &(JobSelector){NULL, "1", UNKNOWN}, CASE_PARTS,
                             NULL);
    return job;
}

static void replace(GBytes **bytes, GBytes *with)
{
    g_bytes_unref(*bytes);
    *bytes = with;
}

/* Returns the first finding's code. */
static FindingCode examine(const char *scheduler, Input script, Input arguments, Input errors)
{
    Job *job = the_job();
    g_free(job->state->scheduler);
    job->state->scheduler = g_strdup(scheduler);
    replace(&job->submission->script, input_exact_bytes(script));
    replace(&((ProcessRecord *)job->processes->pdata[1])->arguments, input_list(arguments));
    replace(&((ErrorOutputRecord *)job->error_outputs->pdata[0])->tail, input_exact_bytes(errors));
    g_autoptr(Findings) findings = findings_for(&(Case){job, thresholds_of_site()});
    return findings->len > 0 ? ((Finding *)findings->pdata[0])->code : CODE_UNEXPLAINED;
}

/* A scheduler's name, and a script with its directives. */
static gboolean script(Input input)
{
    const char *scheduler = input_take_line(&input);
    examine(scheduler, input, (Input){0}, (Input){0});
    const Job *job = the_job();
    g_free(dialect_spell_as_submitted(job->state, job->submission, &(Wish){1, 3, 1 << 30, 1, 1 << 30}));
    g_autoptr(Directives) directives = directives_read(job->state, job->submission);
    return directives->least.cpus != UNKNOWN;
}

/* A line with the program's arguments, and what it wrote. */
static gboolean error_output(Input input)
{
    char *arguments = g_strdelimit(input_take_line(&input), " ", '\n');
    return examine("slurm", (Input){0}, (Input){arguments, strlen(arguments)}, input) != CODE_UNEXPLAINED;
}

static gboolean script_diff(Input input)
{
    g_autoptr(GBytes) before = g_bytes_new(input.text, input.size / 2);
    g_autoptr(GBytes) after = g_bytes_new(input.text + input.size / 2, input.size - input.size / 2);
    g_autoptr(LineDiff) diff = line_diff_new(before, "a", after, "b");
    REQUIRE((g_bytes_get_size(diff->text) == 0) == g_bytes_equal(before, after));
    return diff->added > 0;
}

FUZZ_TARGET("questions", {"query", query}, {"script", script}, {"error-output", error_output},
            {"script-diff", script_diff})
