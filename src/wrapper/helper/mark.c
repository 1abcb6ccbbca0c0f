#include "wrapper/helper/mark.h"

#include <elf.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/files.h"
#include "software/build_id.h"
#include "software/link_elf.h"
#include "software/link_line.h"
#include "software/user_file.h"
#include "wrapper/helper/notes.h"

/* Room for a slow link, and for a file server whose clock is off. */
#define OLDEST_OUTPUT_US HOUR_US

enum {
    ID_BYTES = 16
};

/* A linker can succeed and write nothing, and then the file of that name is someone else's work. */
static gboolean is_new_output(int file)
{
    struct stat status;
    g_auto(Binary) binary = binary_open(file);
    LinkFileKind kind = link_binary_type(&binary).kind;
    g_autoptr(GBytes) marked = binary_note(&binary, WATERMARK_OWNER, WATERMARK_TYPE);
    return (kind == LINK_FILE_PROGRAM || kind == LINK_FILE_SHARED) && !marked && fstat(file, &status) == 0 &&
           status.st_mtime > (g_get_real_time() - OLDEST_OUTPUT_US) / SECOND_US;
}

static int open_output(const LinkRun *run)
{
    g_autoptr(LinkLine) line = link_line_parse(run->arguments, run->directory);
    auto_descriptor file = line->links && line->output ? user_file_open(line->output) : -1;
    return file >= 0 && is_new_output(file) ? open(line->output, O_RDWR | O_CLOEXEC) : -1;
}

void mark_output(const LinkRun *run, const Watermark *watermark)
{
    guint8 id[ID_BYTES];
    auto_descriptor file = open_output(run);
    if (file < 0 || getrandom(id, sizeof id, GRND_NONBLOCK) != sizeof id)
        return;
    char id_text[2 * ID_BYTES + 1];
    for (gsize i = 0; i < ID_BYTES; i++)
        g_snprintf(id_text + 2 * i, 3, "%02x", id[i]);
    Watermark named = *watermark;
    named.id = id_text;

    g_autoptr(GBytes) fields = watermark_encode(&named);
    g_autoptr(GBytes) new_build_id = g_bytes_new(id, sizeof id);
    g_autofree char *build_id = elf_build_id(file);
    const Note notes[] = {
        {WATERMARK_SECTION, WATERMARK_OWNER, WATERMARK_TYPE, fields},
        {".note.gnu.build-id", "GNU", NT_GNU_BUILD_ID, new_build_id},
    };
    notes_append(file, notes, build_id ? 1 : 2);
}
