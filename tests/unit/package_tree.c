#include "package_tree.h"

#include <stdlib.h>
#include <string.h>

PackageTree *package_tree_new(const char *executable)
{
    PackageTree *tree = g_new0(PackageTree, 1);
    g_autofree char *scratch = scratch_new();
    tree->root = realpath(scratch, NULL);
    tree->watch = package_watch_new(executable);
    return tree;
}

void package_tree_free(PackageTree *tree)
{
    scratch_clear(&tree->root);
    package_watch_free(tree->watch);
    g_free(tree->found);
    g_free(tree);
}

void package_tree_write(PackageTree *tree, const char *name, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "$ROOT", -1);
    g_autofree char *filled = g_strjoinv(tree->root, parts);
    g_free(scratch_write(tree->root, name, filled, -1));
}

const char *package_tree_note(PackageTree *tree, const char *name, gboolean mapped)
{
    g_autofree char *path = g_build_filename(tree->root, name, NULL);
    g_autoptr(json_t) question = package_watch_note(tree->watch, path, mapped);
    gboolean delivered = mapped;
    for (const char *const *ending = package_endings; *ending; ending++)
        delivered = delivered || g_str_has_suffix(path, *ending);
    if (!question)
        return "";
    assert_true(delivered);
    tree->questions++;
    g_autoptr(RecordBatch) answer = record_batch_new();
    packages_inspect(question, answer);
    if (answer->len == 0)
        return "";
    assert_int_equal(answer->len, 1);
    const PackageRecord *package = answer->pdata[0];
    assert_true(g_str_has_prefix(package->path, tree->root));
    g_free(tree->found);
    tree->found = g_strjoin(" ", package->language, package->name, package->version ? package->version : "?",
                            package->path + strlen(tree->root) + 1, NULL);
    return tree->found;
}
