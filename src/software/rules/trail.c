#include "software/rules/trail.h"

#include <string.h>

#define DELETED " (deleted)" /* the kernel's mark on a file that was replaced while it ran */

void trail_init(Trail *trail, const char *path, const SoftwareClue *clue, SoftwareName *name)
{
    *trail = (Trail){clue, name, g_strdup(path)};
    if (g_str_has_suffix(path, DELETED))
        trail->text[strlen(path) - strlen(DELETED)] = '\0';
    char *piece = trail->text;
    for (char *end; (end = strchr(piece, '/')); piece = end + 1) {
        *end = '\0';
        if (*piece && trail->depth < TRAIL_MAX_DEPTH) {
            trail->directories[trail->depth] = piece;
            trail->kinds[trail->depth++] = word_kind(piece);
        }
    }
    trail->file = piece;
    trail->code = code_of_executable(piece);
}

void trail_clear(Trail *trail)
{
    g_free(trail->text);
}

const char *trail_at(const Trail *trail, int level)
{
    return level >= 0 && level < trail->depth ? trail->directories[level] : "";
}

gboolean trail_is(const Trail *trail, int level, const char *directory)
{
    return word_is(trail_at(trail, level), directory);
}

int trail_find(const Trail *trail, const char *directory)
{
    for (int level = 0; level < trail->depth; level++) {
        if (word_is(trail->directories[level], directory))
            return level;
    }
    return -1;
}

gboolean trail_name(Trail *trail, const char *software, gsize size, const char *build)
{
    const Code *code = code_named(software, size);
    trail->name->software = code ? g_strdup(code->name) : g_strndup(software, size);
    trail->name->version = build ? word_release(build) : NULL;
    trail->name->local_version = g_strdup(build);
    return TRUE;
}

gboolean trail_name_whole(Trail *trail, const char *software, const char *build)
{
    return trail_name(trail, software, strlen(software), build);
}

/* python3.11 and g16 tell their versions. python3 and namd2 tell too little. */
static const char *version_in_file(const Trail *trail)
{
    const char *version;
    if (code_of_directory(trail->file, &version) != trail->code || !version)
        return NULL;
    return version[1] && !version[strspn(version, "0123456789.")] ? version : NULL;
}

gboolean trail_name_by_file(Trail *trail)
{
    if (trail->code)
        return trail_name_whole(trail, trail->code->name, version_in_file(trail));
    trail->name->software = *trail->file ? g_strdup(trail->file) : NULL;
    return trail->name->software != NULL;
}

/* Users number their runs too, as in vasp/001 and lammps_300, so a plain number must be a year. */
static gboolean is_convincing(const char *version)
{
    if (!word_is_version(version))
        return FALSE;
    gsize digits = strspn(version, "0123456789");
    const char *rest = version + digits;
    if (digits == 0 || (digits == 4 && g_str_has_prefix(version, "20")))
        return strlen(version) > strlen("v1");
    gboolean date = digits <= 2 && g_ascii_isupper(*rest) && strlen(rest) >= strlen("Aug23");
    return date || (*rest && strchr("._", *rest) && g_ascii_isdigit(rest[1]));
}

static const char *version_in_directories(const Trail *trail)
{
    for (int level = trail->depth - 1; level >= 0; level--) {
        const char *directory = trail->directories[level], *version;
        if (code_of_directory(directory, &version) != trail->code)
            continue;
        gboolean like_amber22 = version && g_ascii_isalpha(version[-1]) && strlen(version) == 2;
        gboolean like_openfoam_11 = version && g_str_has_prefix(directory, "OpenFOAM-");
        if (version && (like_amber22 || like_openfoam_11 || is_convincing(version)))
            return version;
        if (is_convincing(trail_at(trail, level + 1)))
            return trail_at(trail, level + 1);
    }
    return NULL;
}

gboolean trail_name_by_code(Trail *trail)
{
    if (!trail->code)
        return FALSE;
    const char *version = version_in_directories(trail);
    return trail_name_whole(trail, trail->code->name, version ? version : version_in_file(trail));
}
