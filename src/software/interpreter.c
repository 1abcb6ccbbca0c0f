/* Finds the script among an interpreter's options. */
#include <string.h>

#include "base/list.h"
#include "base/path.h"
#include "record/redact.h"
#include "software/packages.h"
#include "software/packages/metadata.h"

/* Whole-word options are listed between spaces. Options that are not listed take no value. */
typedef struct {
    const char *name;           /* without a version */
    const char *inline_letters; /* the program is not in a file */
    const char *value_letters;  /* take the rest of the word, or else the next word */
    const char *rest_letters;   /* take the rest of the word alone */
    const char *inline_words;
    const char *value_words;
    const char *script_words; /* their value is the script, and nothing else is */
} Interpreter;

static const Interpreter interpreters[] = {
    {" python pypy platform-python ", "cm", "WXQ", .value_words = " --check-hash-based-pycs "},
    {" sh bash dash ash ksh mksh zsh ", "cs", "oO", .value_words = " --rcfile --init-file "},
    {" csh tcsh bsd-csh ", .inline_letters = "cs"},
    {" perl ", "eE", "I", "CDFMdimxV"},
    {" ruby ", "e", "CEIr", "FKWix", .value_words = " --encoding --enable --disable "},
    {" lua luajit ", .value_letters = "elj", .rest_letters = "O"},
    {" tclsh wish ", .value_words = " -encoding "},
    {" node nodejs ", "ep", "rC", .inline_words = " --eval --print --run ",
     .value_words = " --require --import --loader --experimental-loader --conditions --env-file --title "},
    {" julia ", "eE", "CHJLpt", "Og", " --eval --print -m --module ",
     " --sysimage --home --load --procs --threads --machine-file --cpu-target --gcthreads --startup-file "
     "--history-file --color --banner --compiled-modules --pkgimages --check-bounds --heap-size-hint "},
    {" octave octave-cli octave-gui ", .value_letters = "p", .inline_words = " --eval ",
     .value_words = " --path --exec-path --image-path --info-file --info-program --doc-cache-file "
                    "--texi-macros-file --built-in-docstrings-file "},
    {" Rscript ", .inline_words = " -e "},
    {" R ", .inline_words = " --args -e ", .script_words = " --file -f "},
    {" MATLAB ", .script_words = " -batch -r "},
    {" java ", .script_words = " -jar ",
     .value_words = " -cp -classpath --class-path -p --module-path --add-modules --add-opens --add-exports "
                    "--add-reads --patch-module --source "},
};

static gboolean has_word(const char *words, const char *word, gsize length)
{
    g_autofree char *spaced = g_strdup_printf(" %.*s ", (int)length, word);
    return words && length > 0 && !memchr(word, ' ', length) && strstr(words, spaced);
}

static gboolean has_letter(const char *letters, char letter)
{
    return letters && strchr(letters, letter);
}

/* A version may follow the name: python3.13t, perl5.36-x86_64-linux-gnu, octave-cli-7.3.0. */
static const Interpreter *find_interpreter(const char *executable)
{
    const char *name = path_name(executable);
    gsize length = strcspn(name, "0123456789");
    const char *rest = name + length + strspn(name + length, "0123456789.");
    if (rest[strspn(rest, "dmtu")] && strcmp(rest, "-dbg") != 0 && !strstr(rest, "-linux-"))
        return NULL;
    if (length > 0 && name[length] && name[length - 1] == '-')
        length--;
    for (gsize i = 0; i < G_N_ELEMENTS(interpreters); i++)
        if (has_word(interpreters[i].name, name, length))
            return &interpreters[i];
    return NULL;
}

typedef enum {
    OPTION_PLAIN,
    OPTION_TAKES_NEXT,
    OPTION_INLINE,
    OPTION_SCRIPT,
} OptionKind;

static OptionKind classify(const Interpreter *interpreter, const char *option)
{
    gsize length = strcspn(option, "=");
    if (has_word(interpreter->script_words, option, length))
        return OPTION_SCRIPT;
    if (has_word(interpreter->inline_words, option, length))
        return OPTION_INLINE;
    if (has_word(interpreter->value_words, option, length))
        return option[length] ? OPTION_PLAIN : OPTION_TAKES_NEXT;
    for (const char *letter = option + 1; option[1] != '-' && *letter; letter++) {
        if (has_letter(interpreter->inline_letters, *letter))
            return OPTION_INLINE;
        if (has_letter(interpreter->value_letters, *letter))
            return letter[1] ? OPTION_PLAIN : OPTION_TAKES_NEXT;
        if (has_letter(interpreter->rest_letters, *letter))
            break;
    }
    return OPTION_PLAIN;
}

static gboolean is_named(const Interpreter *interpreter, const char *name)
{
    return has_word(interpreter->name, name, strlen(name));
}

/* MATLAB is given statements. They name a script if they start with run('FILE'), or with a bare name. */
static char *matlab_script(const char *statements)
{
    char *file = metadata_match(statements, "\\A\\s*(?:try[\\s,;]+)?run\\s*\\(?\\s*['\"]([^'\"]+)['\"]");
    if (file)
        return file;
    g_autofree char *name = metadata_match(
        statements, "\\A\\s*(?:try[\\s,;]+)?(?!(?:exit|quit|ver|clear|clc)\\b)(\\w+)\\s*(?:[;,]|\\z)");
    return name ? g_strconcat(name, ".m", NULL) : NULL;
}

/* R's front end writes a space in an argument as ~+~. */
static char *script_from_option(const Interpreter *interpreter, const char *value)
{
    if (!value || is_named(interpreter, "MATLAB"))
        return matlab_script(value);
    if (!is_named(interpreter, "R"))
        return g_strdup(value);
    g_auto(GStrv) parts = g_strsplit(value, "~+~", -1);
    return g_strjoinv(" ", parts);
}

/* An option that is not listed may take a value after all. */
static char *unless_secret(const char *before, const char *word)
{
    gboolean may_be_value = g_str_has_prefix(before, "--") && !strchr(before, '=');
    return may_be_value && redact_hides_value(before, word) ? NULL : g_strdup(word);
}

static char *find_script(const Interpreter *interpreter, GBytes *arguments)
{
    gboolean shell = is_named(interpreter, "sh");
    const char *word = list_next(arguments, NULL);
    for (const char *before = word; word && (word = list_next(arguments, word)); before = word) {
        if (!interpreter->script_words && (strcmp(word, "--") == 0 || (shell && strcmp(word, "-") == 0)))
            return g_strdup(list_next(arguments, word));
        if (!(*word == '-' || (shell && *word == '+')) || !word[1]) {
            if (is_named(interpreter, "java") && *word != '@')
                return g_str_has_suffix(word, ".java") ? unless_secret(before, word) : NULL;
            if (!interpreter->script_words)
                return unless_secret(before, word);
            continue;
        }
        OptionKind kind = classify(interpreter, word);
        const char *equals = strchr(word, '=');
        if (kind == OPTION_INLINE)
            return NULL;
        if (kind == OPTION_SCRIPT)
            return script_from_option(interpreter, equals ? equals + 1 : list_next(arguments, word));
        if (kind == OPTION_TAKES_NEXT)
            word = list_next(arguments, word);
    }
    return NULL;
}

gboolean is_interpreter(const char *executable)
{
    return find_interpreter(executable) != NULL;
}

char *interpreter_script(const char *executable, GBytes *arguments)
{
    const Interpreter *interpreter = executable ? find_interpreter(executable) : NULL;
    g_autofree char *script = interpreter ? find_script(interpreter, arguments) : NULL;
    return script && *script && strcmp(script, "-") != 0 ? g_steal_pointer(&script) : NULL;
}
