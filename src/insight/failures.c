#include "insight/finding.h"

void examine_failures(G_GNUC_UNUSED const Case *subject, G_GNUC_UNUSED Findings *findings)
{
}
