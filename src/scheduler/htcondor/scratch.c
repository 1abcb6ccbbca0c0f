#include "scheduler/htcondor/scratch.h"

#include <string.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
#include "scheduler/htcondor/job_ad.h"
#include "scheduler/htcondor/owner_file.h"

#define LARGEST_AD_BYTES (4 * MIB)

/* Files are stamped by a coarse clock. */
#define STAMPS_LAG_US (50 * MILLISECOND_US)

typedef struct {
    const Scratch *scratch;
    const char *name;
    struct stat directory;
    struct stat file;
} Search;

static gboolean is_directory(const char *path, struct stat *status)
{
    return lstat(path, status) == 0 && S_ISDIR(status->st_mode);
}

static ClassAd *read_in(Search *search, const char *directory)
{
    g_autofree char *path = g_build_filename(directory, search->name, NULL);
    Identity identity = {search->directory.st_uid, search->directory.st_gid};
    g_autoptr(GBytes) text = owner_file_read(
        &(OwnerFile){&identity, path, "", LARGEST_AD_BYTES, search->scratch->cancel, .refuses_link = TRUE},
        &search->file, NULL);
    return text ? classad_parse(g_bytes_get_data(text, NULL)) : NULL;
}

/* dir_PID is the user's own, or else HTCondor's with the user's inside. */
static ClassAd *read_below(Search *search, const char *execute)
{
    g_autofree char *top = g_strdup_printf("%s/dir_%d", execute, search->scratch->pid);
    struct stat status;
    if (stat(execute, &status) != 0 || !is_directory(top, &search->directory))
        return NULL;
    if (search->directory.st_uid != status.st_uid && search->directory.st_uid != 0)
        return read_in(search, top);
    ClassAd *ad = NULL;
    for (const char *const *name = (const char *const[]){"scratch", "user", NULL}; !ad && *name; name++) {
        g_autofree char *inner = g_build_filename(top, *name, NULL);
        if (is_directory(inner, &search->directory))
            ad = read_in(search, inner);
    }
    return ad;
}

static ClassAd *find_ad(Search *search)
{
    const GPtrArray *directories = search->scratch->conf->execute_directories;
    ClassAd *ad = NULL;
    for (guint i = 0; !ad && i < directories->len; i++)
        ad = read_below(search, directories->pdata[i]);
    return ad;
}

ClassAd *scratch_read_job_ad(const Scratch *scratch)
{
    return find_ad(&(Search){scratch, ".job.ad"});
}

/* A job cannot write such a file. It could bring one from an earlier job, or mount a file system that lies.
 */
static gboolean was_written_by_starter(const Search *search)
{
    const struct stat *file = &search->file;
    return (file->st_uid == 0 || file->st_uid == search->scratch->conf->daemon_uid) &&
           !(file->st_mode & (S_IWGRP | S_IWOTH)) && file->st_nlink == 1 &&
           file->st_dev == search->directory.st_dev &&
           file_stamp(file).modified_ns / 1000 >= search->scratch->started_us - STAMPS_LAG_US;
}

/* The starter also wrote .job.ad, with any attributes that the user chose. A machine's only slot is named
 * after the machine. */
static gboolean describes_slot(const ClassAd *ad, const char *slot)
{
    g_autofree char *name = classad_text(ad, "Name"), *number = job_ad_number(ad);
    g_autofree char *start = g_strconcat(slot ? slot : "", "@", NULL);
    return name && !number && (!slot || !strchr(name, '@') || g_str_has_prefix(name, start));
}

char *scratch_prove_schedd(const Scratch *scratch)
{
    Search search = {scratch, ".machine.ad"};
    g_autoptr(ClassAd) ad = find_ad(&search);
    return ad && was_written_by_starter(&search) && describes_slot(ad, scratch->slot)
               ? classad_text(ad, "RemoteScheddName")
               : NULL;
}
