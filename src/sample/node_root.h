/* Where the node's sys/, proc/ and dev/ are, for the readers of its devices. */
#pragma once

#include "base/config.h"

#define NODE_ROOT_KEY                                                                                        \
    {                                                                                                        \
        "counters", "root", CONFIG_TEXT, "/"                                                                 \
    }

char *node_root(const Config *config, GError **error);
