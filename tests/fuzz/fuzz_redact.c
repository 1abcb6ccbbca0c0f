/* Redaction, and the cut that keeps half a secret out of error output. */
#include "base/list.h"
#include "fuzz.h"
#include "record/redact.h"
#include "software/error_file.h"

/* Made up, and put together here, so that no scanner takes this file for a leak. */
#define SECRET "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
#define SHAPED "ghp_" SECRET

static Redactor *site_redactor(void)
{
    static Redactor *redactor;
    if (!redactor) {
        g_autoptr(Config) config = fuzz_config("[redact]\nname = ^ACME_\nvalue = ^LIC-[0-9]+$\n");
        redactor = redactor_new(config);
    }
    return redactor;
}

static gboolean has_secret(GBytes *bytes)
{
    return memmem(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), SECRET, strlen(SECRET)) != NULL;
}

/* The input stands before and after the secret, so that it can confuse the rules from either side. */
static GString *surround(Input input, const char *secret, gsize size)
{
    GString *text = g_string_new_len(input.text, (gssize)input.size);
    return g_string_append_len(g_string_append_len(text, secret, (gssize)size), input.text,
                               (gssize)input.size);
}

static gboolean redact_list(Input input, void *record, GBytes **list, const char *secrets)
{
    g_autoptr(GString) text = surround(input, secrets, strlen(secrets));
    *list = input_list((Input){text->str, text->len});
    guint items = list_length(*list);
    redactor_apply(site_redactor(), record);
    REQUIRE(list_length(*list) == items);
    REQUIRE(!has_secret(*list) || memmem(input.text, input.size, SECRET, strlen(SECRET)));
    REQUIRE(!redactor_apply(site_redactor(), record));
    return TRUE;
}

static gboolean environment(Input input)
{
    auto_record EnvironmentRecord *record = record_new(RECORD_ENVIRONMENT);
    return redact_list(input, record, &record->environment,
                       "\nHF_TOKEN=" SECRET "\nACME_A=" SECRET "\nX=" SHAPED "\nY=s3://a:" SECRET "@host\n");
}

static gboolean arguments(Input input)
{
    auto_record ProcessRecord *record = record_new(RECORD_PROCESS);
    return redact_list(input, record, &record->arguments,
                       "\n--password=" SECRET "\nx\n--api-key\n" SECRET "\n" SHAPED "\n");
}

static gboolean script(Input input)
{
    static const char secret[] = "\necho " SHAPED "\n";
    g_autoptr(GString) text = surround(input, secret, strlen(secret));
    g_autoptr(GBytes) clean = redactor_apply_to_text(site_redactor(), text->str, text->len);
    REQUIRE(clean && (!has_secret(clean) || memmem(input.text, input.size, SECRET, strlen(SECRET))));
    return TRUE;
}

static gboolean cut_output(Input input)
{
    const char *start = error_file_safe_start(input.text, input.size);
    REQUIRE(start >= input.text && start <= input.text + input.size);
    return start > input.text;
}

FUZZ_TARGET("redact", {"environment", environment}, {"arguments", arguments}, {"script", script},
            {"cut-output", cut_output})
