#include "recorder/observers/allowance.h"

static const double free_ns = 1e9;

/* A job that mostly waits is allowed as much as one that uses this part of a core. */
static const double least_load = 0.05;

/* More detail comes back once it would fit with room to spare, for some rounds on end. */
static const double calm_part = 0.75;
static const int calming_rounds = 2;

/* The periods divide the default interval between samples, so that each of those has its slices. */
static const double node_debt_ns = 0.2e9;
static const int short_period = 5, long_period = 10;

Allowance allowance_new(void)
{
    return (Allowance){.credit_ns = free_ns};
}

CountingPlan allowance_plan(const Allowance *allowance)
{
    static const CountingPlan plans[DETAIL_COUNT] = {{FALSE, 0}, {TRUE, 0}, {TRUE, 4}, {TRUE, 16}};
    return plans[allowance->detail];
}

/* A job that has saved up its free second again may have changed its ways, and gets another try. */
static Detail affordable_detail(const Allowance *allowance, double calls, double allowed_ns)
{
    Detail detail = DETAIL_EXACT;
    while (allowance->credit_ns < free_ns && detail < allowance->detail &&
           calls * allowance->call_ns[detail] > calm_part * allowed_ns)
        detail++;
    return detail;
}

static void recover(Allowance *allowance, Detail affordable)
{
    allowance->calm_rounds = affordable < allowance->detail ? allowance->calm_rounds + 1 : 0;
    if (allowance->calm_rounds < calming_rounds)
        return;
    allowance->detail = affordable;
    allowance->calm_rounds = 0;
    allowance->credit_ns = MAX(allowance->credit_ns, 0);
}

void allowance_spend(Allowance *allowance, const Spending *spending, double share, NodeAllowance *node)
{
    double scale = (double)spending->elapsed_us / (double)spending->watched_us;
    double allowed_ns =
        1000 * share * MAX((double)spending->cpu_us, least_load * (double)spending->elapsed_us);
    double cost_ns = (double)spending->cost_ns;
    allowance->credit_ns += allowed_ns - cost_ns;
    gboolean is_over = allowance->credit_ns < 0 && cost_ns > allowed_ns;
    gboolean pays_its_way = allowance->detail == DETAIL_EXACT && !is_over;

    node->allowed_ns += allowed_ns;
    node->spent_ns += pays_its_way ? MIN(cost_ns, allowed_ns) : cost_ns;
    node->unbroken_ns += pays_its_way ? MIN(cost_ns * scale, allowed_ns) : cost_ns * scale;
    node->has_offender |= allowance->detail == DETAIL_THIN_SLICES && cost_ns * scale > allowed_ns;

    if (is_over && spending->calls > 0)
        allowance->call_ns[allowance->detail] = cost_ns / (double)spending->calls;
    if (is_over && allowance->detail < DETAIL_THIN_SLICES) {
        allowance->detail++;
        allowance->calm_rounds = 0;
    } else {
        recover(allowance, affordable_detail(allowance, (double)spending->calls * scale, allowed_ns));
    }
}

/* The period leaves half of the share over, to make up for the seconds that it took to get here. */
void allowance_end_round(NodeAllowance *node)
{
    gboolean is_over = node->has_offender && node->unbroken_ns > node->allowed_ns;
    double debt_ns = is_over ? MAX(node->debt_ns + node->spent_ns - node->allowed_ns, 0) : 0;
    int period = 0;
    if (is_over && (node->period || debt_ns > node_debt_ns))
        period = 2 * node->unbroken_ns > short_period * node->allowed_ns ? long_period : short_period;
    *node = (NodeAllowance){period, debt_ns};
}

gboolean allowance_parse_share(const char *text, double *share)
{
    char *end;
    *share = 0;
    if (g_ascii_strcasecmp(text, "none") == 0)
        return TRUE;
    *share = g_ascii_strtod(text, &end) / 100;
    while (*end == ' ')
        end++;
    return g_str_equal(end, "%") && *share > 0 && *share <= 1;
}
