/* The numbers of the question "rollups". docs/single-files.md has their layout. */
#pragma once

#include "api/rollups/gather.h"

/* Uses up the terms and parts. */
GBytes *columns_pack(Gathered *gathered);
