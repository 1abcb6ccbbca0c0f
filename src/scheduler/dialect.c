#include "scheduler/dialect.h"

char *dialect_spell(G_GNUC_UNUSED const JobStateRecord *job, G_GNUC_UNUSED const Wish *wish)
{
    return NULL;
}
