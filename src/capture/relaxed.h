/* For atomic fields that threads may race on, where a lost update does no harm and order does not matter. */
#ifndef GW_CAPTURE_RELAXED_H
#define GW_CAPTURE_RELAXED_H

#include <stdatomic.h>

#define GW_GET(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define GW_SET(field, value) atomic_store_explicit(&(field), (value), memory_order_relaxed)
#define GW_ADD(field, amount) GW_SET(field, GW_GET(field) + (amount))

#endif
