#include "software/inspections.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/list.h"
#include "software/build_id.h"
#include "software/error_file.h"
#include "software/failed_exec.h"
#include "software/link.h"
#include "software/packages.h"
#include "software/system_package.h"
#include "software/system_package_sources.h"
#include "software/user_file.h"

enum {
    REMOVAL_US = 20000
};

GBytes *inspections_ask(Inspection inspection, const char *path, const FileStamp *stamp, GBytes *details)
{
    gsize size = 0;
    const char *text = details ? g_bytes_get_data(details, &size) : "";
    QuestionHead head = {strlen(path) + 1 + size, inspection, stamp ? *stamp : (FileStamp){0}};
    GString *question = g_string_sized_new(sizeof head + head.size);
    g_string_append_len(question, (const char *)&head, sizeof head);
    list_append(question, path);
    return g_string_free_to_bytes(g_string_append_len(question, text, (gssize)size));
}

/* An overlay can show another inode than the kernel's. */
static gboolean is_same_file(const FileStamp *seen, const char *path)
{
    struct stat status;
    if (!seen->inode)
        return !g_str_has_suffix(path, ".pyc") || stat(path, &status) == 0;
    return stat(path, &status) == 0 && status.st_size == seen->size &&
           file_stamp(&status).modified_ns == seen->modified_ns;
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

/* The kernel maps the loader itself, so no hook reports it. */
static gboolean inspect_program(const char *path, RecordBatch *answer)
{
    auto_descriptor file = user_file_open(path);
    if (file < 0)
        return FALSE;
    g_auto(Binary) binary = binary_open(file);
    g_autofree char *build_id = binary_build_id(&binary);
    g_autofree char *loader = binary_loader(&binary);
    g_autofree char *real_loader = loader && *loader == '/' ? realpath(loader, NULL) : NULL;
    g_autofree char *environment = conda_prefix_of(path);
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

static gboolean is_there(const QuestionHead *head, const char *path)
{
    return is_rewritten_in_use(path) || is_same_file(&head->stamp, path);
}

/* Metadata may be missing because the whole tree is being removed, as an unpacked container's is at its end.
 */
static gboolean inspect_packages(const QuestionHead *head, const char *path, GBytes *details,
                                 RecordBatch *answer)
{
    g_autoptr(json_t) question =
        json_loadb(g_bytes_get_data(details, NULL), g_bytes_get_size(details), 0, NULL);
    packages_inspect(question, answer);
    for (guint i = 0; i < answer->len; i++) {
        if (!((const PackageRecord *)answer->pdata[i])->version) {
            g_usleep(REMOVAL_US);
            return is_there(head, path);
        }
    }
    return TRUE;
}

static gboolean inspect_error_file(const char *path, GBytes *details, RecordBatch *answer)
{
    ErrorFileQuestion question;
    memcpy(&question, g_bytes_get_data(details, NULL), sizeof question);
    return error_file_inspect(path, &question, answer);
}

gboolean inspections_answer(const QuestionHead *head, GBytes *rest, RecordBatch *answer)
{
    const char *path = g_bytes_get_data(rest, NULL);
    gsize path_size = strlen(path) + 1;
    g_autoptr(GBytes) details = g_bytes_new_from_bytes(rest, path_size, head->size - path_size);
    Inspection inspection = (Inspection)head->inspection;
    if (inspection == INSPECT_ERROR_FILE)
        return inspect_error_file(path, details, answer);
    if (inspection == INSPECT_FAILED_EXEC) {
        failed_exec_inspect(path, answer);
        return TRUE;
    }
    if (!is_there(head, path))
        return inspection == INSPECT_SYSTEM_PACKAGE;
    if (inspection == INSPECT_PROGRAM)
        return inspect_program(path, answer);
    if (inspection == INSPECT_PACKAGES)
        return inspect_packages(head, path, details, answer);
    if (inspection == INSPECT_SYSTEM_PACKAGE)
        inspect_system_package(path, answer);
    else
        link_inspect(details, answer);
    return TRUE;
}
