/* Tells the user's own code from the system's, and picks each stack's site. */
#ifndef GW_MODEL_SITES_H
#define GW_MODEL_SITES_H

#include "model/model.h"

/* Whether this library or program is installed, as opposed to built by the user. */
bool gw_is_system_module(const char *path);

void gw_sites_choose(struct gw_model *model);

#endif
