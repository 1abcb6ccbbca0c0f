#include "scheduler/ledger.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"

#define SPARE_LINES 256

struct Ledger {
    char *path;
    gsize lines;
    gboolean damaged;
};

static gsize count_lines(const GString *text)
{
    gsize count = 0;
    for (gsize i = 0; i < text->len; i++)
        count += text->str[i] == '\n';
    return count;
}

Ledger *ledger_open(const char *directory, const char *name, LedgerReader reader, void *data)
{
    Ledger *ledger = g_new(Ledger, 1);
    *ledger = (Ledger){g_build_filename(directory, name, NULL)};
    FILE *file = fopen(ledger->path, "re");
    if (!file)
        return ledger;
    char *line = NULL;
    size_t room = 0;
    for (gssize length; (length = getline(&line, &room, file)) > 0; ledger->lines++) {
        ledger->damaged = line[length - 1] != '\n';
        line[length - 1] = '\0';
        if (!ledger->damaged)
            reader(data, line);
    }
    free(line);
    fclose(file);
    return ledger;
}

void ledger_close(Ledger *ledger)
{
    g_free(ledger->path);
    g_free(ledger);
}

/* Nothing follows a torn line, which could make it look whole. */
void ledger_append(Ledger *ledger, const GString *lines)
{
    if (ledger->damaged || lines->len == 0)
        return;
    auto_descriptor file = open(ledger->path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    ledger->damaged = file < 0 || !file_write_all(file, lines->str, lines->len);
    ledger->lines += count_lines(lines);
}

gboolean ledger_is_stale(const Ledger *ledger, guint live_lines)
{
    return ledger->damaged || ledger->lines > 2 * (gsize)live_lines + SPARE_LINES;
}

void ledger_replace(Ledger *ledger, const GString *lines)
{
    ledger->damaged = !file_replace(ledger->path, lines->str, lines->len, FILE_ATOMIC, NULL);
    ledger->lines = count_lines(lines);
}
