/* Secrets that show what they are, whatever they are called. */
#include "record/secrets.h"

#include <string.h>

#define MIN_URL_TOKEN_BYTES 20
#define MIN_BEARER_BYTES 8
#define MAX_LOOK_BYTES 256

static gboolean starts_word(const SecretScan *scan, const char *at)
{
    return at == scan->text || !g_ascii_isalnum(at[-1]);
}

/* Passes letters, digits and the bytes of `others`, but no more than `most`. */
static const char *skip_run(const char *at, const char *others, gsize most)
{
    for (; most > 0 && (g_ascii_isalnum(*at) || is_one_of(*at, others)); most--)
        at++;
    return at;
}

/* Names such as sk-learn-benchmarks-2024 have no capitals, and random text of this length always has. */
static gboolean has_capital(const char *at, const char *end)
{
    while (at < end && !g_ascii_isupper(*at))
        at++;
    return at < end;
}

/* The cue's detail is the punctuation that may follow the prefix, and its length the least that must. */
static void find_token(SecretScan *scan, const char *at, const SecretCue *cue)
{
    if (!starts_word(scan, at) || !g_str_has_prefix(at, cue->text))
        return;
    const char *body = at + strlen(cue->text);
    const char *seen = skip_run(body, cue->detail, MAX_LOOK_BYTES);
    gboolean hexadecimal = strspn(body, "0123456789abcdef") >= 32;
    if ((gsize)(seen - body) >= cue->length && (hexadecimal || has_capital(body, seen)))
        secret_hide(scan, at, skip_run(seen, cue->detail, G_MAXSIZE));
}

/* Its prefixes begin ordinary words too, so the length must be exact. */
static void find_amazon_key(SecretScan *scan, const char *at, const SecretCue *cue)
{
    const char *body = at + strlen(cue->text);
    if (skip_run(body, "", cue->length + 1) == body + cue->length)
        find_token(scan, at, cue);
}

static void find_web_token(SecretScan *scan, const char *at, const SecretCue *cue)
{
    if (!starts_word(scan, at) || !g_str_has_prefix(at, cue->text))
        return;
    const char *header_end = skip_run(at, "_-", MAX_LOOK_BYTES);
    if (header_end - at == MAX_LOOK_BYTES ||
        (header_end - at >= 12 && *header_end == '.' && skip_run(header_end, "._-", 16) == header_end + 16))
        secret_hide(scan, at, skip_run(header_end, "._-", G_MAXSIZE));
}

static void find_bearer(SecretScan *scan, const char *at, const SecretCue *cue)
{
    const char *token = at + strlen(cue->text);
    const char *end = skip_run(token, "._~+/=-", G_MAXSIZE);
    if (end - token >= MIN_BEARER_BYTES && starts_word(scan, at))
        secret_hide(scan, token, end);
}

static void find_private_key(SecretScan *scan, const char *at, const SecretCue *cue)
{
    const char *label = at + strlen(cue->text);
    const char *label_end = skip_run(label, " ", MAX_LOOK_BYTES);
    if (!memmem(label, label_end - label, "PRIVATE KEY", strlen("PRIVATE KEY")))
        return;
    const char *end = strstr(label_end, "-----END ");
    if (end) {
        end = skip_run(end + strlen("-----END "), " ", MAX_LOOK_BYTES);
        end += strspn(end, "-");
    }
    secret_hide(scan, at, end ? end : at + strlen(at));
}

static gboolean ends_url(const char *at)
{
    return (guchar)*at <= ' ' || *at == '"' || (at[0] == ':' && at[1] == '/' && at[2] == '/');
}

/* People leave @ and / in passwords unescaped, so this takes the last @ before the host's end. */
static const char *find_host_sign(const char *at, gboolean past_slashes)
{
    const char *sign = NULL;
    for (; !ends_url(at) && (!is_one_of(*at, "/?,") || (past_slashes && !sign)); at++) {
        if (*at == '@')
            sign = at;
    }
    /* docker://ubuntu:24.04@sha256:... names an image. */
    return sign && g_str_has_prefix(sign, "@sha256:") ? NULL : sign;
}

static void find_url_credentials(SecretScan *scan, const char *at, const SecretCue *cue)
{
    const char *user = at + strlen(cue->text), *colon = user;
    while (!ends_url(colon) && !is_one_of(*colon, ":/?,["))
        colon++;
    if (*colon != ':' || ends_url(colon)) {
        const char *sign = find_host_sign(user, FALSE);
        if (sign && sign - user >= MIN_URL_TOKEN_BYTES)
            secret_hide(scan, user, sign);
        return;
    }
    const char *after_digits = colon + 1 + strspn(colon + 1, "0123456789");
    gboolean port = after_digits > colon + 1 && is_one_of(*after_digits, "/?,;:");
    const char *sign = port ? NULL : find_host_sign(colon + 1, TRUE);
    if (sign)
        secret_hide(scan, colon + 1, sign);
}

/* The cue's detail is the option. A length of 0 means that its value is never a word of its own. */
static void hide_option(SecretScan *scan, const char *word, const char *end, const SecretCue *cue)
{
    const char *value = word + strlen(cue->detail);
    if (value == end && cue->length > 0 && (value = secret_next_word(scan, end)))
        end = secret_argument_end(scan, value);
    if (value)
        secret_hide(scan, value, end);
}

static void hide_login(SecretScan *scan, const char *word, const char *end)
{
    gboolean apart = (end - word == 2 && is_one_of(word[1], "uU")) ||
                     (end - word == 6 && g_str_has_prefix(word, "--user"));
    const char *login = apart ? secret_next_word(scan, end) : is_one_of(word[1], "uU") ? word : NULL;
    if (!login)
        return;
    end = apart ? secret_argument_end(scan, login) : end;
    const char *colon = memchr(login, ':', end - login);
    if (colon)
        secret_hide(scan, colon + 1, end - (is_one_of(*login, "\"'") && end[-1] == *login));
}

/* Programs that take a password behind an option that elsewhere means something else. */
static void find_program_password(SecretScan *scan, const char *at, const SecretCue *cue)
{
    const char *end = skip_run(at, "", MAX_LOOK_BYTES);
    if (at < scan->command_end || !starts_word(scan, at))
        return;
    for (const char *word; (word = secret_next_word(scan, end));) {
        scan->command_end = end = secret_argument_end(scan, word);
        if (!cue->detail && *word == '-') {
            hide_login(scan, word, end);
        } else if (cue->detail && g_str_has_prefix(word, cue->detail)) {
            hide_option(scan, word, end, cue);
            return;
        }
    }
}

const SecretCue secret_shape_cues[] = {
    {"://", find_url_credentials},
    {"eyJ", find_web_token},
    {"bearer ", find_bearer},
    {"-----BEGIN ", find_private_key},

    {"ghp_", find_token, "", 30}, /* GitHub */
    {"gho_", find_token, "", 30},
    {"ghu_", find_token, "", 30},
    {"ghs_", find_token, "", 30},
    {"ghr_", find_token, "", 30},
    {"github_pat_", find_token, "_", 30},
    {"glpat-", find_token, "_-.", 20}, /* GitLab */
    {"glrt-", find_token, "_-.", 20},
    {"hf_", find_token, "", 30},   /* Hugging Face */
    {"sk-", find_token, "_-", 32}, /* OpenAI, Anthropic and others */
    {"sk_live_", find_token, "", 20},
    {"nvapi-", find_token, "_-", 30},
    {"AKIA", find_amazon_key, "", 16}, /* AWS */
    {"ASIA", find_amazon_key, "", 16},
    {"AIza", find_token, "_-", 35}, /* Google */
    {"ya29.", find_token, "_-.", 30},
    {"xoxb-", find_token, "-", 20}, /* Slack */
    {"xoxp-", find_token, "-", 20},
    {"hooks.slack.com/services/", find_token, "/", 30},
    {"npm_", find_token, "", 36},
    {"pypi-", find_token, "_-", 50},
    {"dckr_pat_", find_token, "_-", 20},
    {"hvs.", find_token, "_-", 24}, /* Vault */
    {"AGE-SECRET-KEY-", find_token, "", 30},

    {"curl", find_program_password},
    {"sshpass", find_program_password, "-p", 1},
    {"mysql", find_program_password, "-p", 0},
    {"mariadb", find_program_password, "-p", 0},
    {0},
};
