#include "wrapper/helper/drop.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "record/redact.h"
#include "record/wire.h"
#include "software/link_line.h"

#define DEFAULT_DIRECTORY "/var/spool/jobtrail/links"

char *drop_find_directory(const char *working_directory)
{
    const char *given = g_getenv("JOBTRAIL_LINKS");
    if (given)
        return *given ? link_path(working_directory, given) : NULL;
    return g_strdup(DEFAULT_DIRECTORY);
}

/* The site's own patterns are applied by the import, which reads its configuration. */
static void redact(LinkRecord *link)
{
    static const ConfigKey *const tables[] = {redact_keys, NULL};
    g_autoptr(Config) config = config_load(NULL, tables, NULL);
    g_autoptr(Redactor) redactor = redactor_new(config);
    redactor_apply(redactor, link);
}

/* Others can write to the directory, so the name is one that nobody can have taken beforehand. */
void drop_record(const char *directory, LinkRecord *link)
{
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *path = g_strdup_printf("%s/link.%s.jsonl", directory, unique);
    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    umask(0077);
    int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    redact(link);
    wire_encode(link, line);
    gboolean written = file_write_all(file, line->str, line->len);
    if (close(file) != 0 || !written || rename(draft, path) != 0)
        unlink(draft);
}
