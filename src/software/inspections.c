#include "software/inspections.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/list.h"
#include "software/build_id.h"
#include "software/link.h"
#include "software/packages.h"
#include "software/system_package.h"
#include "software/user_file.h"

json_t *inspections_ask(Inspection inspection, const char *path, const FileStamp *stamp, json_t *details)
{
    json_t *question = json_pack("{si}", "inspection", inspection);
    json_put_text(question, "path", path);
    if (stamp && stamp->inode)
        json_object_set_new(question, "stamp",
                            json_pack("[III]", stamp->inode, stamp->size, stamp->modified_ns));
    if (details)
        json_object_set(question, "details", details);
    return question;
}

/* An overlay can show another inode than the kernel's. */
static gboolean is_same_file(const json_t *question, const char *path)
{
    FileStamp seen;
    struct stat status;
    if (json_unpack(json_object_get(question, "stamp"), "[III]", &seen.inode, &seen.size,
                    &seen.modified_ns) != 0)
        return !g_str_has_suffix(path, ".pyc") || stat(path, &status) == 0;
    return stat(path, &status) == 0 && status.st_size == seen.size &&
           file_stamp(&status).modified_ns == seen.modified_ns;
}

/* Python replaces bytecode as it imports an edited source. In a source tree, that is no upgrade. */
static gboolean is_rewritten_in_use(const char *path)
{
    return g_str_has_suffix(path, ".pyc") && !strstr(path, "-packages/") &&
           g_file_test(path, G_FILE_TEST_EXISTS);
}

static GBytes *list_of(const char *item)
{
    return item ? list_new(item, strlen(item)) : NULL;
}

/* Finds one that the job ran by path, without activating it. */
static char *find_conda_environment(const char *path)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *prefix = g_path_get_dirname(directory);
    g_autofree char *metadata = g_build_filename(prefix, "conda-meta", NULL);
    return g_str_has_suffix(directory, "/bin") && g_file_test(metadata, G_FILE_TEST_IS_DIR)
               ? g_steal_pointer(&prefix)
               : NULL;
}

/* The kernel maps the loader itself, so no hook reports it. */
static gboolean inspect_program(const char *path, RecordBatch *answer)
{
    auto_descriptor file = user_file_open(path);
    if (file < 0)
        return FALSE;
    g_autofree char *build_id = elf_build_id(file);
    g_autofree char *loader = elf_loader(file);
    g_autofree char *real_loader = loader && *loader == '/' ? realpath(loader, NULL) : NULL;
    g_autofree char *environment = find_conda_environment(path);
    UsesRecord *uses = record_new(RECORD_USES);
    uses->build_ids = list_of(build_id);
    uses->libraries = list_of(real_loader);
    uses->environments = list_of(environment);
    g_ptr_array_add(answer, uses);
    return TRUE;
}

static void inspect_system_package(const char *path, RecordBatch *answer)
{
    UsesRecord *uses = record_new(RECORD_USES);
    system_package_of(path, &uses->system_package, &uses->system_version);
    g_ptr_array_add(answer, uses);
}

gboolean inspections_answer(const json_t *question, RecordBatch *answer)
{
    g_autofree char *path = json_dup_text(question, "path");
    const json_t *details = json_object_get(question, "details");
    Inspection inspection = (Inspection)json_get_number(question, "inspection");
    if (!path)
        return FALSE;
    if (!is_rewritten_in_use(path) && !is_same_file(question, path))
        return inspection == INSPECT_SYSTEM_PACKAGE;
    if (inspection == INSPECT_PROGRAM)
        return inspect_program(path, answer);
    if (inspection == INSPECT_SYSTEM_PACKAGE)
        inspect_system_package(path, answer);
    else if (inspection == INSPECT_PACKAGES)
        packages_inspect(details, answer);
    else
        link_inspect(details, answer);
    return TRUE;
}
