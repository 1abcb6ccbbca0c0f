#include "record/storage.h"

#include <string.h>

FileUse file_use_unknown(void)
{
    gint64 figures[FILE_USE_FIGURES];
    for (gsize i = 0; i < FILE_USE_FIGURES; i++)
        figures[i] = UNKNOWN;
    FileUse use;
    memcpy(&use, figures, sizeof use);
    return use;
}

void file_use_add(FileUse *total, const FileUse *part)
{
    for (gsize offset = 0; offset < sizeof *total; offset += sizeof(gint64)) {
        gint64 *figure = G_STRUCT_MEMBER_P(total, offset);
        *figure = known_sum(*figure, G_STRUCT_MEMBER(gint64, part, offset));
    }
}

gint64 file_use_errors(const FileUse *use)
{
    return known_sum(known_sum(use->no_space, use->over_quota), known_sum(use->denied, use->not_found));
}
