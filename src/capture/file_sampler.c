#include "capture/file_sampler.h"

#include <fcntl.h>
#include <signal.h>

#include "base/clock.h"
#include "capture/descriptor_scan.h"

/* A job whose look hangs holds one. */
enum {
    MOST_THREADS = 8
};

/* Shared with the thread, which touches it no more once it is `done`. */
typedef struct {
    gint references, done;
    GArray *processes;
    GHashTable *files;
    gint64 time_us;
    gboolean cut;
} Look;

struct FileSampler {
    Look *look;        /* NULL between looks */
    GHashTable *files; /* as the last look found them; NULL before the first */
    gboolean from_start;
    gint64 shortfalls;
};

static void look_unref(Look *look)
{
    if (!g_atomic_int_dec_and_test(&look->references))
        return;
    g_array_unref(look->processes);
    g_clear_pointer(&look->files, g_hash_table_unref);
    g_free(look);
}

static void serve(void *data, G_GNUC_UNUSED void *unused)
{
    Look *look = data;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    look->files = descriptor_scan(look->processes, &look->cut);
    look->time_us = clock_boot_us();
    g_atomic_int_set(&look->done, TRUE);
    look_unref(look);
}

FileSampler *file_sampler_new(gboolean from_start)
{
    FileSampler *sampler = g_new(FileSampler, 1);
    *sampler = (FileSampler){.from_start = from_start};
    return sampler;
}

void file_sampler_free(FileSampler *sampler)
{
    g_clear_pointer(&sampler->look, look_unref);
    g_clear_pointer(&sampler->files, g_hash_table_unref);
    g_free(sampler);
}

void file_sampler_look(FileSampler *sampler, GArray *processes)
{
    static GThreadPool *pool;
    if (sampler->look) {
        sampler->shortfalls++;
        g_array_unref(processes);
        return;
    }
    if (!pool)
        pool = g_thread_pool_new(serve, NULL, MOST_THREADS, FALSE, NULL);
    sampler->look = g_new(Look, 1);
    *sampler->look = (Look){.references = 2, .processes = processes};
    g_thread_pool_push(pool, sampler->look, NULL);
}

/* Takes out of `earlier` what the opening was at the last look: that of the same holder, or else the nearest
 * that it can have grown from, since its holders may have changed. Returns its offset, or UNKNOWN. */
static gint64 take_earlier(GArray *earlier, const Opening *opening, gboolean by_holder)
{
    gint64 offset = UNKNOWN;
    guint found = 0;
    for (guint i = 0; earlier && i < earlier->len; i++) {
        const Opening *other = &g_array_index(earlier, Opening, i);
        if (by_holder ? other->process == opening->process && other->descriptor == opening->descriptor
                      : other->offset <= opening->offset && other->offset > offset) {
            offset = other->offset;
            found = i;
        }
    }
    if (offset != UNKNOWN)
        g_array_remove_index_fast(earlier, found);
    return offset;
}

/* Of a file that is open both ways, the guess is the way in which its holders' total is nearer above it. */
static gboolean is_written(const OpenFile *file, const Opening *opening)
{
    gint64 read = opening->holders.all_read_bytes, written = opening->holders.all_write_bytes;
    if ((file->flags & O_ACCMODE) != O_RDWR)
        return (file->flags & O_ACCMODE) == O_WRONLY;
    if ((read >= opening->offset) == (written >= opening->offset))
        return written >= opening->offset ? written <= read : written > read;
    return written >= opening->offset;
}

/* A seek moves the offset too, so no more counts than its holders have ever read or written. */
static void count_growth(const OpenFile *file, const Opening *opening, gint64 from, FileUse *use)
{
    gboolean written = is_written(file, opening);
    gint64 most = written ? opening->holders.all_write_bytes : opening->holders.all_read_bytes;
    gint64 bytes = MAX(opening->offset - from, 0);
    gint64 *total = written ? &use->write_bytes : &use->read_bytes;
    *total = known_sum(*total, most == UNKNOWN ? bytes : MIN(bytes, most));
}

static FileUse measure(const FileSampler *sampler, const OpenFile *file, GArray *earlier)
{
    FileUse use = file_use_unknown();
    use.read_bytes = use.write_bytes = 0;
    const Opening *openings = (const void *)file->openings->data;
    g_autofree gint64 *from = g_new(gint64, file->openings->len);
    for (guint i = 0; i < file->openings->len; i++)
        from[i] = take_earlier(earlier, &openings[i], TRUE);
    for (guint i = 0; i < file->openings->len; i++) {
        if (from[i] == UNKNOWN)
            from[i] = take_earlier(earlier, &openings[i], FALSE);
        gboolean began_at_zero =
            (sampler->files || sampler->from_start) && !(file->flags & O_APPEND) && !openings[i].inherited;
        if (from[i] != UNKNOWN || began_at_zero)
            count_growth(file, &openings[i], MAX(from[i], 0), &use);
    }
    return use;
}

static void report_file(const FileSampler *sampler, const char *key, const OpenFile *file,
                        const FileListener *listener)
{
    const OpenFile *earlier = sampler->files ? g_hash_table_lookup(sampler->files, key) : NULL;
    gboolean is_input = (file->flags & O_ACCMODE) != O_WRONLY;
    FileEvent event = {
        .time_us = sampler->look->time_us,
        .device = file->device,
        .file_system = file->file_system,
        .path = file->path,
        .use = measure(sampler, file, earlier ? earlier->openings : NULL),
        .size_bytes = is_input ? file->size_bytes : UNKNOWN,
        .modified_us = is_input ? file->modified_us : UNKNOWN,
        .estimated = TRUE,
    };
    /* An input may be read in ways that move no offset. */
    if ((!earlier && is_input) || event.use.read_bytes || event.use.write_bytes)
        listener->file(listener->context, &event);
}

/* A look can miss an opening that passes from one process to the next, so each is remembered for one more. */
static gboolean carry_over(void *key, void *value, void *files)
{
    GArray *openings = ((OpenFile *)value)->openings;
    for (guint i = openings->len; i-- > 0;) {
        if (g_array_index(openings, Opening, i).missing)
            g_array_remove_index_fast(openings, i);
        else
            g_array_index(openings, Opening, i).missing = TRUE;
    }
    OpenFile *now = g_hash_table_lookup(files, key);
    if (now)
        g_array_append_vals(now->openings, openings->data, openings->len);
    return !now && openings->len && g_hash_table_insert(files, key, value);
}

gboolean file_sampler_collect(FileSampler *sampler, const FileListener *listener)
{
    Look *look = sampler->look;
    if (!look || !g_atomic_int_get(&look->done))
        return FALSE;
    GHashTableIter files;
    g_hash_table_iter_init(&files, look->files);
    for (void *key, *file; g_hash_table_iter_next(&files, &key, &file);)
        report_file(sampler, key, file, listener);
    if (sampler->files) {
        g_hash_table_foreach_steal(sampler->files, carry_over, look->files);
        g_hash_table_unref(sampler->files);
    }
    sampler->files = g_steal_pointer(&look->files);
    sampler->shortfalls += look->cut;
    g_clear_pointer(&sampler->look, look_unref);
    return TRUE;
}

gint64 file_sampler_shortfalls(const FileSampler *sampler)
{
    return sampler->shortfalls;
}
