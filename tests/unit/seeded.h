/* Random numbers for tests of properties. They are the same in every run, unless $JOBTRAIL_TEST_SEED gives
 * another seed than 0. */
#pragma once

#include "unit.h"

/* Those for one turn of a test. The first call prints the seed. */
GRand *seeded_random(guint32 turn);
