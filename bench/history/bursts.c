#include "bursts.h"

#include <math.h>

enum {
    RECENT_WORKFLOWS = 4,
    LARGEST_BURST = 2000,
};

static const double new_workflow_chance = 0.22;

struct Year {
    GRand *random;
    double activity[YEAR_USERS]; /* a running sum */
    int workflows[YEAR_USERS];
};

double draw(guint64 seed, guint64 purpose)
{
    guint64 bits = (seed << 8 | purpose) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * G_GUINT64_CONSTANT(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * G_GUINT64_CONSTANT(0x94d049bb133111eb);
    return ldexp((double)((bits ^ bits >> 31) >> 11), -53);
}

int zipf(double chance, int count)
{
    return (int)pow(count + 1, chance) - 1;
}

Burst next_burst(Year *year)
{
    double place = g_rand_double(year->random) * year->activity[YEAR_USERS - 1];
    int user = 0;
    for (int step = 4096; step > 0; step /= 2)
        user += user + step < YEAR_USERS && year->activity[user + step - 1] < place ? step : 0;
    int *count = &year->workflows[user];
    gboolean is_new = *count == 0 || g_rand_double(year->random) < new_workflow_chance;
    int age = is_new ? 0 : zipf(g_rand_double(year->random), MIN(*count, RECENT_WORKFLOWS));
    *count += is_new;
    guint32 workflow = (*count - age) * YEAR_USERS + user;
    double size = g_rand_double(year->random) < 0.8 ? draw(workflow, 0) : g_rand_double(year->random);
    int jobs = (int)fmin(pow(1 - g_rand_double(year->random), -1 / 1.2), LARGEST_BURST);
    return (Burst){user, workflow, 1 << (int)(size * size * 9), jobs};
}

Year *year_new(void)
{
    Year *year = g_new0(Year, 1);
    year->random = g_rand_new_with_seed(1);
    for (int user = 0; user < YEAR_USERS; user++) {
        double normal = sqrt(-2 * log(1 - draw(user, 30))) * cos(2 * G_PI * draw(user, 31));
        year->activity[user] = (user ? year->activity[user - 1] : 0) + exp(1.5 * normal);
    }
    return year;
}

void year_free(Year *year)
{
    g_rand_free(year->random);
    g_free(year);
}
