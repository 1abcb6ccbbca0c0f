/* Values whose name gives them away: NAME=value, --name value, "name": "value" and Name: value. */
#include "record/secrets.h"

#include <string.h>

#include "record/redact.h"

#define MAX_NAME_BYTES 128
#define MAX_PLAIN_BYTES 8
#define MAX_PATH_LOOK_BYTES 256

typedef enum {
    NAME_PLAIN,
    NAME_DOUBTFUL, /* secret unless its value is a path or short: SORT_KEY=2 */
    NAME_KEY,      /* secret unless its value is a path */
    NAME_SECRET,
} NameClass;

/* Each is tried on the name's words in lower case, with a space on both sides of each word and a dot at the
 * end. The first that occurs decides. */
static const struct {
    const char *const *parts;
    NameClass class;
} name_rules[] = {
    /* Names of something about a secret, and the tokens of language models. */
    {(const char *const[]){
         "file .",       "files .",     "path .",      " dir .",        " directory .", " url .",
         " uri .",       " sock .",     " socket .",   " name .",       " id .",        " ids .",
         " type .",      " length .",   " len .",      " size .",       " limit .",     " count .",
         " stdin .",     " fd .",       " env .",      " command .",    " cmd .",       " helper .",
         " timeout .",   " ttl .",      " lifetime .", " no password ", " ask pass",    " public key ",
         " max token ",  " per token ", " pad token ", " eos token ",   " bos token ",  " unk token ",
         " mask token ", NULL},
     NAME_PLAIN},
    {(const char *const[]){"token ", "password ", "passwords ", "passwd ", "passphrase ", "secret ",
                           " secretkey ", " jwt ", " sshpass ", " authorization ", NULL},
     NAME_SECRET},
    {(const char *const[]){"apikey ", "accesskey ", "privatekey ", " api key ", " api keys ", " access key ",
                           " private key ", " secrets ", "credential ", "credentials ", " creds ", " pwd .",
                           " pass .", " pw .", "dbpass .", NULL},
     NAME_KEY},
    {(const char *const[]){" key .", "authkey .", "accountkey .", " auth .", " cookie .", " pat .", " sig .",
                           " signature .", NULL},
     NAME_DOUBTFUL},
};

static gboolean is_name_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || byte == '-' || byte == '.';
}

/* "AWS_secretKey2" gives " aws secret key .". Digits only part words. */
static void split_words(const char *name, const char *end, char *out)
{
    *out++ = ' ';
    for (const char *at = name; at < end; at++) {
        gboolean hump = at > name && g_ascii_isupper(*at) && g_ascii_islower(at[-1]);
        if ((hump || !g_ascii_isalpha(*at)) && out[-1] != ' ')
            *out++ = ' ';
        if (g_ascii_isalpha(*at))
            *out++ = g_ascii_tolower(*at);
    }
    if (out[-1] != ' ')
        *out++ = ' ';
    *out++ = '.';
    *out = '\0';
}

static NameClass classify(const SecretScan *scan, const char *name, const char *end)
{
    for (guint i = 0; i < scan->names->len; i++) {
        if (g_regex_match_full(scan->names->pdata[i], name, end - name, 0, 0, NULL, NULL))
            return NAME_SECRET;
    }
    char words[2 * MAX_NAME_BYTES + 4];
    split_words(end - name > MAX_NAME_BYTES ? end - MAX_NAME_BYTES : name, end, words);
    for (gsize i = 0; i < G_N_ELEMENTS(name_rules); i++) {
        for (const char *const *part = name_rules[i].parts; *part; part++) {
            if (strstr(words, *part))
                return name_rules[i].class;
        }
    }
    return NAME_PLAIN;
}

/* Base64 may begin with a slash too, but has no dot, and hardly a first folder without capitals. */
static gboolean is_path(const char *value)
{
    value += is_one_of(*value, "\"'");
    if (g_str_has_prefix(value, "~/") || g_str_has_prefix(value, "./") || g_str_has_prefix(value, "../"))
        return TRUE;
    if (*value != '/')
        return FALSE;
    const char *at = value + 1;
    while (at - value < MAX_PATH_LOOK_BYTES && (g_ascii_islower(*at) || g_ascii_isdigit(*at)))
        at++;
    if (!*at || (*at == '/' && at - value > 2))
        return TRUE;
    while (at - value < MAX_PATH_LOOK_BYTES && (g_ascii_isalnum(*at) || *at == '/'))
        at++;
    return is_one_of(*at, "._-");
}

static gboolean is_spared(NameClass class, const char *value, const char *end)
{
    /* No key is one character long, but `ffmpeg -pass 2` is common. */
    return (class == NAME_KEY && end - value == 1) ||
           (class == NAME_DOUBTFUL && end - value < MAX_PLAIN_BYTES);
}

/* In `sh -c 'TOKEN=x ./run'` the value ends at the space. In `env 'TOKEN=x y'` it does not. */
static gboolean is_shell_command(const SecretScan *scan, const char *item)
{
    if (!scan->arguments || item == scan->text)
        return FALSE;
    const char *before = item - 1;
    while (!secret_starts_item(scan, before))
        before--;
    return g_str_equal(before, "--wrap") || (before[0] == '-' && item - before <= 6 && item[-2] == 'c');
}

typedef enum {
    VALUE_WORD,
    VALUE_ITEM,   /* all the rest of the item */
    VALUE_LINE,   /* up to a quote or the end of the line */
    VALUE_HEADER, /* an item of a command that was split at its blanks, or the one after "Bearer" */
} ValueExtent;

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, " \t");
}

/* What follows an option that has quotes of its own: "--token" "x", or ['--token', 'x']. */
static const char *word_after_quoted_option(const SecretScan *scan, const char *quote)
{
    if (quote[1] != ',')
        return quote[1] ? secret_next_word(scan, quote + 1) : NULL;
    const char *word = quote + 2 + strspn(quote + 2, " \t\r\n");
    return is_one_of(*word, "\"'") ? word : NULL;
}

static gboolean is_option(const char *word)
{
    word += is_one_of(*word, "\"'") && word[1] == '-' && word[2] == '-';
    return g_str_has_prefix(word, "--") || (word[0] == '-' && word[1] && !g_ascii_isgraph(word[2]));
}

/* Returns NULL if no value follows the name. */
static const char *find_value(const SecretScan *scan, const char *name, const char *end, ValueExtent *extent)
{
    gboolean own_item = secret_starts_item(scan, name);
    if (*end == '=' && own_item && !is_shell_command(scan, name)) {
        *extent = VALUE_ITEM;
        return end + 1;
    }
    *extent = VALUE_WORD;
    if (*end == '=')
        return end + 1;
    /* ${NAME:-value} and ${NAME:=value} */
    if (!own_item && name[-1] == '{' && end[0] == ':' && is_one_of(end[1], "-="))
        return end + 2;

    const char *sign = end + (end[0] == '\\' && end[1] == '"');
    gboolean quoted = is_one_of(*sign, "\"'");
    sign = skip_blanks(sign + quoted + (quoted && sign[1] == ']'));
    if (*sign == '=')
        return sign[1] == '=' ? NULL : skip_blanks(sign + 1);
    /* A bare colon is a header's only where it cannot be part of a search path. */
    if (*sign == ':' && (quoted || sign[1] == ' ' || own_item || is_one_of(name[-1], "\"'"))) {
        const char *value = skip_blanks(sign + 1);
        if (!*value && !quoted && own_item && scan->arguments) {
            *extent = VALUE_HEADER;
            return secret_next_word(scan, value);
        }
        *extent = quoted || is_one_of(*value, "\"'") ? VALUE_WORD : VALUE_LINE;
        return value;
    }
    if (*name != '-' || !(own_item || !g_ascii_isgraph(name[-1]) || is_one_of(name[-1], "=\"'")))
        return NULL;
    const char *word = quoted && !own_item && name[-1] == *end ? word_after_quoted_option(scan, end)
                                                               : secret_next_word(scan, end);
    if (word && secret_starts_item(scan, word))
        *extent = VALUE_ITEM;
    return word && !is_option(word) ? word : NULL;
}

static const char *find_value_end(const char *value, ValueExtent extent)
{
    if (extent == VALUE_WORD && value[0] == '\\' && value[1] == '"') {
        const char *closing = strstr(value + 2, "\\\"");
        return closing ? closing + 2 : value + strlen(value);
    }
    if (extent == VALUE_WORD)
        return secret_word_end(value);
    return value + strcspn(value, extent == VALUE_LINE ? "\"'\r\n" : "");
}

static NameClass classify_once(SecretScan *scan, const char *name, const char *end)
{
    gsize length = end - name;
    if (scan->plain_name && length == scan->plain_length && memcmp(name, scan->plain_name, length) == 0)
        return NAME_PLAIN;
    NameClass class = classify(scan, name, end);
    if (class == NAME_PLAIN) {
        scan->plain_name = name;
        scan->plain_length = length;
    }
    return class;
}

/* $NAME or ${NAME}, perhaps in double quotes: a script that says this keeps its secret elsewhere. */
static gboolean is_reference(const char *value, const char *end)
{
    const char *at = value + (*value == '"');
    if (*at++ != '$')
        return FALSE;
    at += *at == '{';
    while (at < end && (g_ascii_isalnum(*at) || *at == '_'))
        at++;
    at += at < end && *at == '}';
    return at + (*value == '"' && *at == '"') == end;
}

static gboolean is_scheme(const char *word)
{
    return g_ascii_strcasecmp(word, "Bearer") == 0 || g_ascii_strcasecmp(word, "Basic") == 0 ||
           g_ascii_strcasecmp(word, "Token") == 0;
}

static void judge_value(SecretScan *scan, const char *name, const char *end, const char *value,
                        ValueExtent extent)
{
    if (!value || g_str_has_prefix(value, REDACTED))
        return;
    /* PWD is a password in a database's connection string, and elsewhere any directory at all. */
    if (*value == '/' && end - name >= 3 && g_str_has_prefix(end - 3, "PWD"))
        return;
    NameClass class = classify_once(scan, name + strspn(name, "-"), end);
    if (class == NAME_PLAIN || (class != NAME_SECRET && is_path(value)))
        return;
    if (extent == VALUE_HEADER && is_scheme(value) &&
        !(value = secret_next_word(scan, value + strlen(value))))
        return;
    const char *value_end = find_value_end(value, extent);
    if (!is_spared(class, value, value_end) && !(scan->is_script && is_reference(value, value_end)))
        secret_hide(scan, value, value_end);
}

static const char *skip_name(const char *at)
{
    while (is_name_byte(*at))
        at++;
    return at;
}

static void judge_name(SecretScan *scan, const char *at, G_GNUC_UNUSED const SecretCue *cue)
{
    if (at < scan->name_end)
        return;
    const char *name = at, *end = skip_name(at);
    while (name > scan->text && is_name_byte(name[-1]))
        name--;
    scan->name_end = end + 1;

    ValueExtent extent = VALUE_WORD;
    const char *value = end > name ? find_value(scan, name, end, &extent) : NULL;
    judge_value(scan, name, end, value, extent);
}

/* The C shell's "setenv NAME value". */
static void judge_setenv(SecretScan *scan, const char *at, const SecretCue *cue)
{
    const char *command_end = at + strlen(cue->text);
    const char *name = skip_blanks(command_end), *end = name > command_end ? skip_name(name) : name;
    if (end > name && *end)
        judge_value(scan, name, end, secret_next_word(scan, end), VALUE_WORD);
}

/* "login USER password PASSWORD", as a script writes it into .netrc. */
static void find_netrc_password(SecretScan *scan, const char *at, const SecretCue *cue)
{
    const char *user = skip_blanks(at + strlen(cue->text));
    const char *name = user + strcspn(user, " \t\n");
    name += strspn(name, " \t\n");
    if (g_str_has_prefix(name, "password ")) {
        const char *end = name + strlen("password");
        judge_value(scan, name, end, secret_next_word(scan, end), VALUE_WORD);
    }
}

/* Every name that name_rules holds secret has one of judge_name's cues in it. */
const SecretCue secret_name_cues[] = {
    {"token", judge_name},
    {"pass", judge_name},
    {"secret", judge_name},
    {"jwt", judge_name},
    {"auth", judge_name},
    {"key", judge_name},
    {"cred", judge_name},
    {"pw", judge_name},
    {"cookie", judge_name},
    {"pat=", judge_name},
    {"sig=", judge_name},
    {"signature", judge_name},
    {"setenv", judge_setenv},
    {"login ", find_netrc_password},
    {0},
};

const SecretCue secret_site_name_cues[] = {
    {"=", judge_name},
    {"--", judge_name},
    {0},
};
