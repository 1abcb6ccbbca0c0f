#include "seeded.h"

#include "base/text.h"

#define VARIABLE "JOBTRAIL_TEST_SEED"

GRand *seeded_random(guint32 turn)
{
    static gint64 seed = -1;
    if (seed < 0) {
        if (!text_to_integer(g_getenv(VARIABLE) ?: "0", &seed) || seed < 0 || seed > G_MAXUINT16)
            fail_msg(VARIABLE " must be a number from 0 to %d", G_MAXUINT16);
        print_message(VARIABLE "=%d\n", (int)seed);
    }
    return g_rand_new_with_seed((guint32)seed << 16 | turn);
}
