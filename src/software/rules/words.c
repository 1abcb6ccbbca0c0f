#include "software/rules/words.h"

#include <string.h>

#define DIGITS "0123456789"
#define HEXADECIMAL DIGITS "abcdef"
#define MAX_WORD_BYTES 32
#define SHORT_HASH_BYTES 5 /* LCG's */

static const char *const vocabulary[] = {
    [WORD_OTHER] = "",
    [WORD_SITE] = "apps app appl applications application opt sw software soft softs packages pkg programs "
                  "tools cm usrlocal easybuild",
    [WORD_USER] = "home homes users user u usrs people staff students scratch project projects proj projappl "
                  "projectnb work workspace workspaces workdir tmp ptmp temp nobackup group groups labs lab "
                  "root shm spool pscratch cfs flash fast localscratch",
    [WORD_STORAGE] = "gpfs lustre lus nfs beegfs ceph cephfs panfs vast weka afs eos data storage mnt fs pfs "
                     "net srv var",
    [WORD_LEVEL] =
        "x86_64 x86-64 amd64 x64 aarch64 arm64 ppc64le intel64 generic noarch linux amd zen epyc "
        "rome milan genoa haswell broadwell skylake skylake_avx512 cascadelake icelake "
        "sapphirerapids sandybridge ivybridge neoverse_v neoverse_n a64fx knl avx sse cpu gpu "
        "core compiler compilers mpi base all common shared pub public prod production external "
        "extern local install installs installed versions releases default current latest stages "
        "pe ohpc libs libraries utils utilities devel development dev lang languages chem "
        "chemistry bio biology bioinfo bioinformatics phys physics math maths cfd cae eng "
        "engineering geo vis viz ml ai md commercial licensed restricted manual eb serial parallel "
        "accel src build cray",
    [WORD_SYSTEM] = "rhel el centos rocky alma almalinux sles suse ubuntu debian redhat rh",
    [WORD_INSIDE] = "bin sbin lib libexec share exe exec binaries platforms installarea site-packages",
};

static void *index_vocabulary(G_GNUC_UNUSED void *unused)
{
    GHashTable *kinds = g_hash_table_new(g_str_hash, g_str_equal);
    for (gsize kind = 0; kind < G_N_ELEMENTS(vocabulary); kind++) {
        g_autofree char **words = g_strsplit(vocabulary[kind], " ", -1);
        for (char **word = words; *word; word++)
            g_hash_table_insert(kinds, *word, GSIZE_TO_POINTER(kind));
    }
    return kinds;
}

static gboolean is_platform(const char *word)
{
    static const char *const starts[] = {"linux-", "linux_", "x86_64", "x86-64", "aarch64", "rhel", "centos"};
    for (gsize i = 0; i < G_N_ELEMENTS(starts); i++) {
        if (word_starts_with(word, starts[i]))
            return TRUE;
    }
    return FALSE;
}

WordKind word_kind(const char *word)
{
    static GOnce once = G_ONCE_INIT;
    GHashTable *kinds = g_once(&once, index_vocabulary, NULL);
    char key[MAX_WORD_BYTES];
    gsize size = 0;
    for (; word[size] && size < sizeof key - 1; size++)
        key[size] = g_ascii_isupper(word[size]) ? g_ascii_tolower(word[size]) : word[size];
    key[size] = '\0';
    WordKind kind = GPOINTER_TO_SIZE(g_hash_table_lookup(kinds, key));
    if (kind != WORD_OTHER)
        return kind;
    gsize whole = size;
    while (size > 0 && (g_ascii_isdigit(key[size - 1]) || word_is_separator(key[size - 1])))
        key[--size] = '\0';
    if (size < whole)
        kind = GPOINTER_TO_SIZE(g_hash_table_lookup(kinds, key));
    return kind == WORD_SYSTEM || (kind == WORD_OTHER && is_platform(word)) ? WORD_LEVEL : kind;
}

gboolean word_is_version(const char *text)
{
    const char *number = text + (*text == 'v' || *text == 'V' || *text == 'r' || *text == 'R');
    if (!g_ascii_isdigit(*number))
        return FALSE;
    gsize digits = strspn(number, DIGITS), letters = 0;
    const char *rest = number + digits;
    while (g_ascii_isalpha(rest[letters]))
        letters++;
    /* 2023b and 2Aug2023 are versions. 3d-dna, 7zip and 64bit are not. */
    return letters == 0 || (letters == 1 && digits > 1) || g_ascii_isdigit(rest[letters]);
}

/* Whether what follows a hyphen or an underscore still tells which release it is. */
static gboolean continues_release(const char *part)
{
    static const char *const stages[] = {"rc", "alpha", "beta", "pre", "update", "patch", "sp"};
    gsize size = strcspn(part, "-_+");
    if (size >= SHORT_HASH_BYTES && strspn(part, HEXADECIMAL) == size)
        return size > SHORT_HASH_BYTES && strspn(part, DIGITS) == size;
    for (gsize i = 0; i < G_N_ELEMENTS(stages); i++) {
        gsize length = strlen(stages[i]);
        if (g_ascii_strncasecmp(part, stages[i], length) == 0 && !g_ascii_isalpha(part[length]))
            return TRUE;
    }
    /* Gaussian's revisions, as in 16-C.01. */
    return word_is_version(part) || (*part && strchr("ABCDE", *part) && part[1] && strchr(".0", part[1]));
}

char *word_release(const char *version)
{
    const char *start = version + (g_ascii_tolower(*version) == 'v' && g_ascii_isdigit(version[1]));
    const char *end = start + strcspn(start, "-_+");
    while (*end && *end != '+' && continues_release(end + 1))
        end += 1 + strcspn(end + 1, "-_+");
    char *release = g_strndup(start, end - start);
    /* ORCA's 5_0_4 and CMSSW's 13_0_5. */
    gsize size = strchr(release, '.') ? 0 : strspn(release, DIGITS "_");
    for (gsize i = 1; i + 1 < size; i++)
        release[i] = release[i] == '_' ? '.' : release[i];
    return release;
}

const char *word_find_version(const char *word)
{
    for (const char *next = word; *next && (next = strpbrk(next + 1, "-_."));) {
        gboolean within_number = *next == '.' && g_ascii_isdigit(next[-1]);
        if (!within_number && word_is_version(next + 1))
            return next + 1;
    }
    return NULL;
}
