#include "store/paging.h"

#include <string.h>

#include "base/text.h"

void job_cursor_clear(JobCursor *cursor)
{
    g_free(cursor->job);
    g_free(cursor->cluster);
    *cursor = (JobCursor){0};
}

char *job_cursor_format(const JobCursor *cursor)
{
    g_autofree char *job = g_uri_escape_string(cursor->job, NULL, FALSE);
    g_autofree char *plain = g_strdup_printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %s %s",
                                             cursor->queued_us, cursor->passed, job, cursor->cluster);
    char *text = g_base64_encode((const guchar *)plain, strlen(plain));
    text[strcspn(text, "=")] = '\0';
    return g_strdelimit(g_strdelimit(text, "+", '-'), "/", '_');
}

gboolean job_cursor_parse(const char *text, JobCursor *cursor)
{
    g_autofree char *padded = g_strconcat(text, &"==="[(strlen(text) + 3) % 4], NULL);
    gsize size;
    g_autofree guchar *bytes = g_base64_decode(g_strdelimit(g_strdelimit(padded, "-", '+'), "_", '/'), &size);
    g_autofree char *plain = g_strndup(size > 0 ? (const char *)bytes : "", size);
    g_auto(GStrv) words = g_strsplit(plain, " ", 4);
    if (g_strv_length(words) < 4 || !text_to_integer(words[0], &cursor->queued_us) ||
        !text_to_integer(words[1], &cursor->passed) || cursor->passed < 0 ||
        !(cursor->job = g_uri_unescape_string(words[2], NULL)))
        return FALSE;
    cursor->cluster = g_strdup(words[3]);
    return TRUE;
}
