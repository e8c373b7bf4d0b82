/* A pipeline often cuts one buffer into pieces: upload a piece, launch a kernel on the whole buffer with the piece's
 * offset as a number, download the piece. Nothing but the transfers around it shows which piece a launch works on. */
#ifndef GW_ANALYSIS_CHECK_PIECES_H
#define GW_ANALYSIS_CHECK_PIECES_H

#include "analysis/check/order.h"

/* Where launches with the same argument are tied to separate pieces of it, narrows each one's touch to its piece. */
void gw_narrow_to_pieces(const struct gw_model *model, const struct gw_order *order, struct gw_usage *usage);

#endif
