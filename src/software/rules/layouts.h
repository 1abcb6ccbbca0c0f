/* The trees that installers and vendors make, wherever they are put. Each function names the software and
 * returns TRUE if the path is in such a tree. */
#pragma once

#include "software/rules/trail.h"

gboolean layout_eessi(Trail *trail);
gboolean layout_spack(Trail *trail);
gboolean layout_easybuild(Trail *trail);
gboolean layout_conda(Trail *trail);
gboolean layout_nix(Trail *trail);
gboolean layout_cvmfs(Trail *trail);
gboolean layout_intel(Trail *trail);
gboolean layout_nvidia(Trail *trail);
