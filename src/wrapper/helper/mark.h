/* Puts the watermark into a link's output. */
#pragma once

#include "software/link.h"
#include "software/watermark.h"

/* Gives the watermark a new id, which also serves as the build id of an output that has none. Leaves alone
 * all but a program or shared library that has just been written. */
void mark_output(const LinkRun *run, const Watermark *watermark);
