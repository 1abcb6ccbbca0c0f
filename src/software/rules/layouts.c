#include "software/rules/layouts.h"

#include <string.h>

#define BASE32 "abcdefghijklmnopqrstuvwxyz234567"
#define HASH_BYTES 32
#define SHORT_HASH_BYTES 7
#define SHORTEST_HASH_BYTES 6 /* a site chooses the length */

static gboolean name_exactly(Trail *trail, const char *software, gsize size, char *version, char *local)
{
    trail_name(trail, software, size, NULL);
    trail->name->version = version;
    trail->name->local_version = local;
    return TRUE;
}

/* In NAME-VERSION, the hyphen before the version. Both may have hyphens, and a version may be a word. */
static const char *find_hyphen(const char *text)
{
    for (const char *hyphen = text; (hyphen = strchr(hyphen + 1, '-'));) {
        if (word_is_version(hyphen + 1))
            return hyphen;
    }
    return strrchr(text, '-');
}

/* The level below the last "software" outside the installation itself. */
static int below_software(const Trail *trail)
{
    int found = -1;
    for (int level = 0; level < trail->depth && trail->kinds[level] != WORD_INSIDE; level++) {
        if (trail_is(trail, level, "software"))
            found = level + 1;
    }
    return found;
}

static gboolean is_toolchain(const char *text)
{
    static const char *const toolchains[] = {
        "foss-",   "fosscuda-", "GCC-",     "GCCcore-",   "gompi-",           "gompic-",
        "gfbf-",   "gomkl-",    "gcccuda-", "iimpi-",     "iimkl-",           "iomkl-",
        "iompi-",  "iccifort-", "intel-20", "intelcuda-", "intel-compilers-", "NVHPC-",
        "nvompi-", "nvofbf-",   "cpeGNU-",  "cpeCray-",   "cpeAMD-",          "CrayGNU-",
        "gpsmpi-", "gpsfbf-",   "ipsmpi-",
    };
    for (gsize i = 0; i < G_N_ELEMENTS(toolchains); i++) {
        if (g_str_has_prefix(text, toolchains[i]))
            return TRUE;
    }
    return FALSE;
}

/* NAME/VERSION-TOOLCHAIN. */
static gboolean name_by_toolchain(Trail *trail, int level)
{
    const char *build = trail_at(trail, level + 1);
    for (const char *hyphen = build; *hyphen && (hyphen = strchr(hyphen + 1, '-'));) {
        if (!is_toolchain(hyphen + 1))
            continue;
        g_autofree char *version = g_strndup(build, hyphen - build);
        const char *software = trail_at(trail, level);
        return name_exactly(trail, software, strlen(software),
                            word_is_version(version) ? word_release(version) : g_strdup(version),
                            g_strdup(build));
    }
    return FALSE;
}

/* A version that is a word, as in master-GCC-12, counts only in software/NAME/VERSION. */
static gboolean name_by_any_toolchain(Trail *trail)
{
    for (int level = 0; level < trail->depth && trail->kinds[level] != WORD_INSIDE; level++) {
        gboolean plausible = trail->kinds[level] == WORD_OTHER && word_is_version(trail_at(trail, level + 1));
        if ((plausible || trail_is(trail, level - 1, "software")) && name_by_toolchain(trail, level))
            return TRUE;
    }
    return FALSE;
}

gboolean layout_easybuild(Trail *trail)
{
    int level = below_software(trail);
    gboolean marked = trail_find(trail, "easybuild") >= 0 || trail_find(trail, "eb") >= 0;
    if ((marked || level >= 0) && name_by_any_toolchain(trail))
        return TRUE;
    return marked && level >= 0 && trail_name_by_tree(trail, level);
}

gboolean layout_eessi(Trail *trail)
{
    if (!trail_is(trail, 0, "cvmfs") || !strstr(trail_at(trail, 1), "eessi"))
        return FALSE;
    int level = below_software(trail);
    if (level >= 0 && (name_by_any_toolchain(trail) || trail_name_by_tree(trail, level)))
        return TRUE;
    if (!trail_name_by_file(trail))
        return FALSE;
    int compatibility = trail_find(trail, "compat");
    if (compatibility >= 0) {
        g_free(trail->name->local_version);
        trail->name->local_version = g_strconcat("EESSI-", trail_at(trail, compatibility - 1), NULL);
    }
    return TRUE;
}

/* NAME-VERSION-HASH, or the projection NAME/VERSION-HASH. */
static gboolean name_by_spack_hash(Trail *trail, int level, gboolean marked)
{
    const char *directory = trail->directories[level], *hash = strrchr(directory, '-');
    if (!hash)
        return FALSE;
    gsize size = strspn(++hash, marked ? BASE32 "0189" : BASE32);
    if (hash[size] || (size != HASH_BYTES && !(marked && size >= SHORTEST_HASH_BYTES)) ||
        hash == directory + 1 || g_str_has_prefix(directory, "spack-stage-"))
        return FALSE;
    g_autofree char *rest = g_strndup(directory, hash - 1 - directory);
    gboolean projected = word_is_version(rest);
    const char *hyphen = projected ? NULL : find_hyphen(rest);
    const char *version = hyphen ? hyphen + 1 : rest, *software = hyphen ? rest : trail_at(trail, level - 1);
    /* linux-rhel8-skylake and linux-rocky9-haswell end in seven such letters too. */
    if ((!hyphen && !projected) || !*software || (size != HASH_BYTES && !word_is_version(version)))
        return FALSE;
    return name_exactly(trail, software, hyphen ? (gsize)(hyphen - rest) : strlen(software),
                        g_strdup(version), g_strdup_printf("%s-%.*s", version, SHORT_HASH_BYTES, hash));
}

/* A short hash may be a mere word, as in gcc-12-native, so the one nearest to the installation's own
 * directories counts. */
gboolean layout_spack(Trail *trail)
{
    for (int level = 0; level < trail->depth; level++) {
        if (name_by_spack_hash(trail, level, FALSE))
            return TRUE;
    }
    int mark = 0;
    while (mark < trail->depth && !strstr(trail->directories[mark], "spack"))
        mark++;
    int end = mark;
    while (end < trail->depth && trail->kinds[end] != WORD_INSIDE)
        end++;
    for (int level = end - 1; level > mark; level--) {
        if (name_by_spack_hash(trail, level, TRUE))
            return TRUE;
    }
    return FALSE;
}

gboolean layout_nix(Trail *trail)
{
    int level = trail_find(trail, "store");
    const char *directory = trail_at(trail, level + 1);
    if (level < 0 || strcspn(directory, "-") != HASH_BYTES || strlen(directory) <= HASH_BYTES + 1)
        return FALSE;
    const char *software = directory + HASH_BYTES + 1, *hyphen = find_hyphen(software);
    if (!hyphen || !word_is_version(hyphen + 1))
        return trail_name_whole(trail, software, NULL);
    return trail_name(trail, software, hyphen - software, hyphen + 1);
}

static gboolean is_conda(const char *directory)
{
    static const char *const starts[] = {"conda", "anaconda",   "miniconda", "miniforge",
                                         "mamba", "micromamba", "pixi"};
    directory += *directory == '.';
    for (gsize i = 0; i < G_N_ELEMENTS(starts); i++) {
        const char *rest = word_starts_with(directory, starts[i]) ? directory + strlen(starts[i]) : NULL;
        if (rest && (!g_ascii_isalpha(*rest) || g_str_has_prefix(rest, "forge")))
            return TRUE;
    }
    return FALSE;
}

/* The cache has NAME-VERSION-BUILD, and only the name may have hyphens. */
static gboolean name_by_conda_package(Trail *trail, const char *directory)
{
    const char *build = strrchr(directory, '-');
    const char *version = build ? memrchr(directory, '-', build - directory) : NULL;
    if (!version || version == directory)
        return FALSE;
    return name_exactly(trail, directory, version - directory, g_strndup(version + 1, build - version - 1),
                        g_strdup(version + 1));
}

/* An environment mixes its packages' files, and its own name is anyone's choice, so the file's package or
 * name decides.
 */
gboolean layout_conda(Trail *trail)
{
    gboolean marked = FALSE;
    for (int level = 0; level < trail->depth; level++) {
        if (marked && trail_is(trail, level, "pkgs") &&
            name_by_conda_package(trail, trail_at(trail, level + 1)))
            return TRUE;
        marked |= is_conda(trail->directories[level]);
    }
    int environments = trail_find(trail, "envs");
    marked |= environments >= 0 && trail_is(trail, environments + 2, "bin");
    if (!marked)
        return FALSE;
    const SoftwareClue *clue = trail->clue;
    g_autofree char *package = g_strjoin("-", clue->system_package, clue->system_version, NULL);
    return (clue->system_version && name_by_conda_package(trail, package)) || trail_name_by_file(trail);
}

gboolean layout_cvmfs(Trail *trail)
{
    static const char *const roots[] = {"releases", "external",           "cms",
                                        "lcg",      "ATLASLocalRootBase", "software"};
    if (!trail_is(trail, 0, "cvmfs"))
        return FALSE;
    int view = trail_find(trail, "views");
    if (view >= 0 && !trail->code && g_str_has_prefix(trail_at(trail, view + 1), "LCG_"))
        return trail_name_whole(trail, "LCG", trail_at(trail, view + 1) + strlen("LCG_"));
    /* A view, a whole operating system or a container's image. */
    if (view >= 0 || trail_find(trail, "usr") >= 0 || trail_find(trail, "gentoo") >= 0 ||
        g_str_has_prefix(trail_at(trail, 1), "unpacked."))
        return trail_name_by_file(trail);
    int level = 2;
    for (gsize i = 0; i < G_N_ELEMENTS(roots) && level == 2; i++)
        level = MAX(level, trail_find(trail, roots[i]) + 1);
    level += g_str_has_prefix(trail_at(trail, level), "LCG_");
    return trail_name_by_tree(trail, level) || trail_name_by_file(trail);
}

static const char *intel_product(const char *component)
{
    static const char *const products[][2] = {
        {"compiler", "Intel Compilers"}, {"mpi", "Intel MPI"},         {"mkl", "Intel MKL"},
        {"vtune", "Intel VTune"},        {"advisor", "Intel Advisor"}, {"inspector", "Intel Inspector"},
        {"intelpython", "Python"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(products); i++) {
        if (g_str_equal(component, products[i][0]))
            return products[i][1];
    }
    return NULL;
}

gboolean layout_intel(Trail *trail)
{
    for (int level = 0; level < trail->depth; level++) {
        const char *directory = trail->directories[level];
        if (*directory == 'c' && g_str_has_prefix(directory, "compilers_and_libraries_")) {
            const char *product = intel_product(trail_at(trail, level + 2));
            return trail_name_whole(trail, product ? product : "Intel Compilers",
                                    word_find_version(directory));
        }
    }
    int level = trail_find(trail, "oneapi");
    if (level < 0)
        return FALSE;
    const char *suite = word_is_version(trail_at(trail, level + 1)) ? trail_at(trail, ++level) : NULL;
    const char *product = intel_product(trail_at(trail, level + 1)), *version = trail_at(trail, level + 2);
    if (product && g_str_equal(product, "Python"))
        return trail_name_by_file(trail);
    if (product)
        return trail_name_whole(trail, product, word_is_version(version) ? version : suite);
    return suite && trail_is(trail, level + 1, "bin") && trail_name_whole(trail, "Intel oneAPI", suite);
}

/* PLATFORM/VERSION, below which it has its own CUDA and MPI. */
gboolean layout_nvidia(Trail *trail)
{
    for (int level = 1; level < trail->depth; level++) {
        const char *above = trail_at(trail, level - 1), *version = trail_at(trail, level + 1);
        if (word_is_version(version) && g_str_has_prefix(trail->directories[level], "Linux_") &&
            (g_str_equal(above, "hpc_sdk") || trail_find(trail, "nvhpc") >= 0))
            return trail_name_whole(trail, "NVIDIA HPC SDK", version);
    }
    return FALSE;
}
