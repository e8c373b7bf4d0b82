#include "base/numbers.h"
#include <stdlib.h>

static int by_value(const void *a, const void *b)
{
    return gw_compare(*(const int64_t *)a, *(const int64_t *)b);
}

int64_t gw_median(int64_t *values, size_t count)
{
    if (count == 0)
        return 0;
    qsort(values, count, sizeof *values, by_value);
    return values[(count - 1) / 2] + (values[count / 2] - values[(count - 1) / 2]) / 2;
}
