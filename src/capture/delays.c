#include "capture/delays.h"

void delays_add(Delays *total, const Delays *part)
{
    for (Delay delay = 0; delay < DELAY_COUNT; delay++)
        total->counts[delay] = known_sum(total->counts[delay], part->counts[delay]);
}

Delays delays_advance(Delays *counted, const Delays *now)
{
    Delays more = DELAYS_UNKNOWN;
    for (Delay delay = 0; delay < DELAY_COUNT; delay++) {
        if (now->counts[delay] == UNKNOWN)
            continue;
        gint64 before = MAX(counted->counts[delay], 0);
        counted->counts[delay] = MAX(before, now->counts[delay]);
        more.counts[delay] = counted->counts[delay] - before;
    }
    return more;
}
