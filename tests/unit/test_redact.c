#include "unit.h"

#include <string.h>

#include "base/list.h"
#include "record/redact.h"

/* Made-up credentials are put together here, so that no scanner takes this file for a leak. */
#define MIXED "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
#define JWT                                                                                                  \
    "eyJ"                                                                                                    \
    "hbGciOiJIUzI1NiJ9." MIXED "." MIXED
#define PEM(label) "-----BEGIN " label "-----\n" MIXED "\n-----END " label "-----"

static Redactor *redactor_with(const char *lines)
{
    auto_scratch char *directory = scratch_new();
    g_autofree char *path = scratch_write(directory, "jobtrail.conf", lines, -1);
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = config_load(path, (const ConfigKey *const[]){redact_keys, NULL}, &error);
    assert_no_error(error);
    return redactor_new(config);
}

/* In these tests ^ parts a list's items. */
static char *redacted(Redactor *redactor, RecordKind kind, const char *text)
{
    auto_record Record *record = record_new(kind);
    GBytes **list = kind == RECORD_PROCESS ? &((ProcessRecord *)record)->arguments
                                           : &((EnvironmentRecord *)record)->environment;
    g_autofree char *items = g_strdelimit(g_strdup(text), "^", '\0');
    *list = g_bytes_new(items, strlen(text) + 1);
    guint length = list_length(*list);
    redactor_apply(redactor, record);
    assert_int_equal(list_length(*list), length);

    g_autoptr(GBytes) once = g_bytes_ref(*list);
    redactor_apply(redactor, record);
    if (*list != once)
        fail_msg("a second redaction changed %s", text);

    GString *joined = g_string_new(NULL);
    for (const char *item = NULL; (item = list_next(once, item));)
        g_string_append_printf(joined, "%s^", item);
    return g_string_free(g_string_truncate(joined, joined->len - 1), FALSE);
}

/* In a case, what must go stands between « and ». All else must stay. */
static void check(const char *config, RecordKind kind, const char *const *cases)
{
    g_autoptr(Redactor) redactor = redactor_with(config);
    g_autoptr(GRegex) marks = g_regex_new("«|»", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) marked = g_regex_new("«.*?»", G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    guint wrong = 0;
    for (; *cases; cases++) {
        g_autofree char *given = g_regex_replace_literal(marks, *cases, -1, 0, "", 0, NULL);
        g_autofree char *expected = g_regex_replace_literal(marked, *cases, -1, 0, REDACTED, 0, NULL);
        g_autofree char *got = redacted(redactor, kind, given);
        if (!g_str_equal(got, expected)) {
            print_error("expected %s\n     got %s\n", expected, got);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

#define CHECK(config, kind, ...) check(config, kind, (const char *const[]){__VA_ARGS__, NULL})

TEST(variables_with_a_secret_name_lose_their_whole_value)
{
    CHECK("", RECORD_ENVIRONMENT, "A=1^HF_TOKEN=«x»^B=2", "PASSWORD=«two words; 'and' more»",
          "PGPASSWORD=«x»", "SLURM_JWT=«x»", "AWS_SECRET_ACCESS_KEY=«/abc/def»", "OPENAI_API_KEY=«abc»",
          "WANDB_APIKEY=«abc»", "MYSQL_PWD=«abc»", "DB_PASS=«abc»", "SSHPASS=«x»", "GITHUB_TOKEN_2=«x»",
          "PASSWORD_PROD=«x»", "clientSecret=«x»", "GITHUB_PAT=«12345678»", "LICENSE_KEY=«1234-5678»",
          "REDISCLI_AUTH=«long enough»", "SINGULARITYENV_HF_TOKEN=«x»", "GPG_PASSPHRASE=«x»",
          "API_KEY=«/Xy1/abcDEF+ghi»", "TOKEN=«caf\xe9\xff»", "\xff\xfe_TOKEN=«x»",
          "npm_config_//registry/:_authToken=«x»");
}

TEST(ordinary_variables_stay)
{
    CHECK("", RECORD_ENVIRONMENT, "PWD=/home/alice^OLDPWD=/Scratch/X", "PWD=/", "PWD=/Users/Alice",
          "TOKENIZERS_PARALLELISM=false", "SSH_AUTH_SOCK=/tmp/ssh-XXabc/agent.12", "XAUTHORITY=/run/user/1/x",
          "SSH_ASKPASS=ksshaskpass", "GOOGLE_APPLICATION_CREDENTIALS=/home/alice/key.json",
          "SSH_PRIVATE_KEY=~/.ssh/id_ed25519", "X509_USER_KEY=/Grid/userkey.pem",
          "HF_TOKEN_PATH=/home/alice/t", "PASSWORD_FILE=pw.txt", "MAX_TOKENS=4096", "EOS_TOKEN=</s>",
          "SORT_KEY=2", "TOKEN=", "KEYBOARD=us-intl-dvorak", "GIT_AUTHOR_NAME=Alice Example",
          "PATH=/opt/token:/opt/secret/bin:/opt/sk-learn-benchmarks-of-the-year-2024/bin",
          "LS_COLORS=rs=0:di=01;34:*.key=01;31:*.pw=0", "KRB5CCNAME=KEYRING:persistent:4242",
          "COMPASS=north-north-west", "X=--token^Y=1", "no equals sign", "", "=", "LANG=caf\xe9");
}

/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
TEST(secrets_are_known_by_their_shape)
{
    CHECK("", RECORD_ENVIRONMENT, "X=«" JWT "»", "X=a «ghp_" MIXED "» b", "X=«hf_" MIXED "»",
          "X=«sk-proj-" MIXED "»",
          "X=«sk-"
          "0123456789abcdef0123456789abcdef»",
          "X=«AKIA"
          "ABCDEFGHIJKLMNOP»",
          "X=«glpat-" MIXED "»",
          "X=«xoxb-"
          "12-34-" MIXED "»",
          "X=https://«hooks.slack.com/services/"
          "T0/B0/" MIXED "»",
          "X=«" PEM("OPENSSH PRIVATE KEY") "»\nrest",
          "X=«-----BEGIN "
          "PRIVATE KEY-----\ncut short»^Y=1",
          "X=" PEM("CERTIFICATE"), "X=Bearer «" MIXED "»", "X=\xff«" JWT "»\xff", "X=hf_hub_download",
          "X=task-" MIXED, "X=/data/ASIAPACIFICRAINFALL2024/in");
}

TEST(urls_lose_only_their_credentials)
{
    CHECK("", RECORD_ENVIRONMENT, "https_proxy=http://alice:«pw»@proxy:3128/", "X=redis://:«pw»@cache",
          "X=postgres://a:«p@ss»@db/x?ssl=1", "X=s3a://id:«se/cret»@bucket/x", "X=https://a@b.org:«pw»@host/",
          "X=https://«" MIXED "»@git.example/r", "X=a://u:«1»@h,b://v:«2»@i",
          "X=https://h/x?a=1&token=«abc»&b=2", "X=https://h/x?sv=1&sig=«" MIXED "»", "X=ssh://git@host:22/r",
          "X=http://host:8080/a@b", "X=docker://ubuntu:24.04@sha256:abc",
          "X=docker://reg.example/a/b:1@sha256:abc", "X=http://[::1]:80/@a", "X=file:///a:b@c", "X=://");
}
/* NOLINTEND(bugprone-suspicious-missing-comma) */

TEST(arguments_lose_only_the_secret)
{
    CHECK("", RECORD_PROCESS, "run^--password=«a b»^-v", "run^--token^«a b»^in.dat", "run^-password^«x»",
          "run^--api-key^«-abcdef»", "env^DB_PASSWORD=«a b»^run", "java^-Ddb.password=«x»^Main",
          "sbatch^--export=ALL,HF_TOKEN=«x»^job.sh", "curl^-H^Authorization: «Basic abc»^http://h",
          "curl^-H^PRIVATE-TOKEN:«abc»", "curl^-s^-u^alice:«pw»^http://h", "/usr/bin/curl^-ualice:«pw»",
          "curl^-d^{\"user\":\"a\",\"password\":«\"p w\"»,\"n\":1}", "mysql^-u^a^-p«pw»^db", "mysql^-p^db",
          "sshpass^-p^«pw»^ssh^-p^22^host", "run^--token", "run^--use-auth-token^--verbose", "run^--token^-v",
          "psql^--no-password^db", "login^--password-stdin^host", "run^--token-file^/etc/t",
          "run^--key^/etc/tls/a", "sort^--key^2,2", "ffmpeg^-pass^2", "grep^password^notes.txt",
          "mkdir^-p^dir", "cat^/etc/passwd^x", "rsync^-a^host:secret/^.", "run^my-token^x",
          "curl^-H^Authorization:^Bearer^«abc»^-v", "curl^-H^X-Api-Key:^«abc»^-v",
          "curl^-H^Authorization:^Bearer", "curl^-H^Authorization:",
          "run^--keyboard=a^--keyboard=b^--password=«c»^--password=«d»^--tokens=e^--token=«f»");
}

TEST(shell_text_keeps_all_but_the_secret)
{
    CHECK("", RECORD_PROCESS, "sh^-c^TOKEN=«abc» ./run --fast", "bash^-lc^export PASSWORD=«'a b'»; run",
          "sh^-c^run --token «\"a \\\" b\"» && next", "sh^-c^run --password \\\n  «x» -v",
          "sh^-c^X_SECRET=«'it'\\''s x'» run", "sh^-c^TOKEN=«$(cat a b)» run",
          "sh^-c^curl \"http://h?token=«abc»\" -o f",
          "sh^-c^curl -H 'X-Api-Key: «abc def»' -u 'a:«b c»' http://h", "sh^-c^cd x; sshpass -p «pw» ssh h",
          "sh^-c^curl -d \"{\\\"password\\\": «\\\"a b\\\"»}\" h", "python^-c^login(password = «'a b'», n=1)",
          "python^-c^os.environ['HF_TOKEN'] = «'abc'»", "python^-c^if token == 3: pass",
          "python^-c^run(['tool', '--token', «'abc'»], check=True)", "sh^-c^run \"--password\" «\"x y\"» -v",
          "python^-c^add_argument('--token', help='yours')",
          "python^-c^run(['tool', '--token', '--verbose'])", "sh^-c^TOKEN=«'never closed»^x");
    CHECK("", RECORD_ENVIRONMENT,
          "BASH_FUNC_get_token%%=() {  local TOKEN=«abc»;\n login --password «x»\n}^A=1");
}

TEST(a_site_adds_names_and_shapes)
{
    const char *config =
        "[redact]\nname = \\Asite_\nname = pin$\nvalue = LIC-\\d+\nvalue = code:\\K\\w+\nvalue = [a-f]{2}t\n"
        "value = q*\n";
    CHECK(config, RECORD_ENVIRONMENT, "SITE_A=«x»", "MY_SITE_A=x", "A=1^PIN=«1»", "X=«LIC-1» \xff «LIC-22»",
          "LIC-1=x", "X=code:«abc» z", "X=«act»", "TOKEN=«x»");
    CHECK(config, RECORD_PROCESS, "run^--pin^«1»^--site_b=«2»^«LIC-3»", "sh^-c^PIN=«1» run");
}

TEST(a_secret_that_a_scheduler_split_at_its_blanks_goes_whole)
{
    g_autoptr(Redactor) redactor = redactor_with("");
    g_autoptr(GBytes) expected = LIST("job.sh", "in", "--password", REDACTED, "-n", "4");
    auto_record JobStateRecord *job = record_new(RECORD_JOB_STATE);
    job->scheduler = g_strdup("slurm");
    job->command = LIST("job.sh", "in", "--password", "correct", "horse", "-n", "4");
    redactor_apply(redactor, job);
    assert_true(g_bytes_equal(job->command, expected));
}

TEST(scripts_stay_exact_and_every_list_is_covered)
{
    g_autoptr(Redactor) redactor = redactor_with("");
    auto_record SubmissionRecord *submission = record_new(RECORD_SUBMISSION);
    g_autoptr(GBytes) secret = LIST("TOKEN=x");
    g_autoptr(GBytes) expected = LIST("TOKEN=" REDACTED);
    submission->script = g_bytes_ref(secret);
    submission->environment = g_bytes_new("TOKEN=x", strlen("TOKEN=x"));
    redactor_apply(redactor, submission);
    assert_ptr_equal(submission->script, secret);
    assert_true(g_bytes_equal(submission->environment, expected));

    auto_record JobStateRecord *job = record_new(RECORD_JOB_STATE);
    redactor_apply(redactor, job);
    assert_null(job->command);
    job->command = g_bytes_ref(secret);
    redactor_apply(redactor, job);
    assert_true(g_bytes_equal(job->command, expected));
}

static const char *const pieces[] = {
    "token", "key",  "pass", "pwd",  "=",  "=",       ":",      "://",         "@",           "/",
    " ",     " ",    "^",    "^",    "--", "-",       "\"",     "'",           "\\",          "$(",
    ")",     "\n",   "-c",   "curl", "-u", "-p",      "mysql",  "sshpass",     "eyJ",         ".",
    "sk-",   "\xff", MIXED,  "a",    "1",  "Bearer ", REDACTED, "-----BEGIN ", "PRIVATE KEY",
};

TEST(random_text_keeps_its_items_and_settles)
{
    g_autoptr(Redactor) plain = redactor_with("");
    g_autoptr(Redactor) site = redactor_with("[redact]\nname = a1\nvalue = d.\n");
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint round = 0; round < 40000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (gint count = g_rand_int_range(random, 1, 14); count > 0; count--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_free(
            redacted(round % 4 ? plain : site, round % 3 ? RECORD_PROCESS : RECORD_ENVIRONMENT, text->str));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variables_with_a_secret_name_lose_their_whole_value),
        cmocka_unit_test(ordinary_variables_stay),
        cmocka_unit_test(secrets_are_known_by_their_shape),
        cmocka_unit_test(urls_lose_only_their_credentials),
        cmocka_unit_test(arguments_lose_only_the_secret),
        cmocka_unit_test(shell_text_keeps_all_but_the_secret),
        cmocka_unit_test(a_site_adds_names_and_shapes),
        cmocka_unit_test(a_secret_that_a_scheduler_split_at_its_blanks_goes_whole),
        cmocka_unit_test(scripts_stay_exact_and_every_list_is_covered),
        cmocka_unit_test(random_text_keeps_its_items_and_settles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
