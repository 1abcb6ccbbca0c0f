/* A staged tree of installed packages, and an executable that opens files in it. */
#pragma once

#include "software/packages.h"
#include "unit.h"

typedef struct {
    char *root;
    PackageWatch *watch;
    guint questions;
    char *found;
} PackageTree;

PackageTree *package_tree_new(const char *executable);
void package_tree_free(PackageTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PackageTree, package_tree_free)

/* Names are relative to the root. In `text`, $ROOT stands for it. */
void package_tree_write(PackageTree *tree, const char *name, const char *text);

/* Returns what the file is evidence of, as "LANGUAGE NAME VERSION PATH" with ? for an unknown version and the
 * path relative to the root, or "". The text lasts until the next call. */
const char *package_tree_note(PackageTree *tree, const char *name, gboolean mapped);

#define assert_opened(tree, name, expected)                                                                  \
    assert_string_equal(package_tree_note(tree, name, FALSE), expected)
#define assert_mapped(tree, name, expected) assert_string_equal(package_tree_note(tree, name, TRUE), expected)
