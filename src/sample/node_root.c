#include "sample/node_root.h"

#include "base/error.h"

char *node_root(const Config *config, GError **error)
{
    g_autofree char *root = config_resolve_path(config, config_text(config, "counters", "root"));
    if (g_file_test(root, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&root);
    fail(error, ERROR_INVALID, "%s is not a directory (name the one that holds sys, proc and dev)", root);
    config_blame(config, "counters", "root", error);
    return NULL;
}
