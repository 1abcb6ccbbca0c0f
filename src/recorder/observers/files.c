#include "recorder/observer.h"

static void *open_nothing(G_GNUC_UNUSED Roster *roster, G_GNUC_UNUSED const Config *config,
                          G_GNUC_UNUSED CaptureSettings *capture, G_GNUC_UNUSED GError **error)
{
    return NULL;
}

const ObserverType files_observer = {.open = open_nothing};
