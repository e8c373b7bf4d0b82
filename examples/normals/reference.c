#include "normals/normals.h"
#include <math.h>
#include <stdio.h>
#include <string.h>

static void philox(uint32_t *counter, uint32_t key_low, uint32_t key_high)
{
    for (int step = 0; step < 10; step++, key_low += 0x9E3779B9, key_high += 0xBB67AE85) {
        uint64_t first = (uint64_t)counter[0] * 0xD2511F53, second = (uint64_t)counter[2] * 0xCD9E8D57;
        counter[0] = (uint32_t)(second >> 32) ^ counter[1] ^ key_low;
        counter[1] = (uint32_t)second;
        counter[2] = (uint32_t)(first >> 32) ^ counter[3] ^ key_high;
        counter[3] = (uint32_t)first;
    }
}

void draw_on_cpu(const struct job *job, float *numbers)
{
    /* What Random123, the library of Philox's authors, gives for a zero counter and key. */
    static const uint32_t KNOWN_ANSWER[4] = {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};
    uint32_t trial[4] = {0};
    philox(trial, 0, 0);
    if (memcmp(trial, KNOWN_ANSWER, sizeof trial) != 0)
        fail("the CPU reference is not Philox4x32-10");

    for (size_t i = 0; i < job->count / 4; i++) {
        uint32_t bits[4] = {i, job->batches - 1, 0, 0};
        philox(bits, job->key[0], job->key[1]);
        for (int pair = 0; pair < 4; pair += 2) {
            float radius = sqrtf(-2 * logf((float)bits[pair] * 0x1p-32f + 0x1p-33f));
            float angle = (float)(int32_t)bits[pair + 1] * 0x1p-31f * (float)M_PI;
            *numbers++ = radius * cosf(angle);
            *numbers++ = radius * sinf(angle);
        }
    }
}

enum { BINS = 66, BINS_PER_UNIT = 8, BIN_RANGE = 4 }; /* 64 between -4 and 4, and one for each tail */

static double normal_below(double x)
{
    return erfc(-x / M_SQRT2) / 2;
}

/* Pearson's chi-square, turned into a standard normal score by Wilson and Hilferty's cube root. */
static double histogram_score(const size_t *bins, double count)
{
    double chi_square = 0, below = 0, freedom = BINS - 1;
    for (int bin = 0; bin < BINS; bin++) {
        double up_to = bin == BINS - 1 ? 1 : normal_below((double)bin / BINS_PER_UNIT - BIN_RANGE);
        double expected = (up_to - below) * count;
        chi_square += pow((double)bins[bin] - expected, 2) / expected;
        below = up_to;
    }
    return (cbrt(chi_square / freedom) - 1 + 2 / (9 * freedom)) / sqrt(2 / (9 * freedom));
}

bool check_statistics(const char *what, const float *numbers, size_t count)
{
    size_t bins[BINS] = {0};
    double powers[4] = {0}, neighbours = 0, n = (double)count;
    for (size_t i = 0; i < count; i++) {
        double x = numbers[i], square = x * x;
        powers[0] += x;
        powers[1] += square - 1;
        powers[2] += square * x;
        powers[3] += square * square - 3;
        neighbours += i ? x * numbers[i - 1] : 0;
        bins[x >= BIN_RANGE ? BINS - 1 : x >= -BIN_RANGE ? 1 + (int)((x + BIN_RANGE) * BINS_PER_UNIT) : 0]++;
    }
    /* Each sum is divided by its standard deviation. A true generator fails one in about 300,000 runs. */
    const double scores[] = {powers[0] / sqrt(n),      powers[1] / sqrt(2 * n), powers[2] / sqrt(15 * n),
                             powers[3] / sqrt(96 * n), neighbours / sqrt(n),    histogram_score(bins, n)};
    bool right = true;
    for (size_t i = 0; i < COUNT_OF(scores); i++)
        right &= fabs(scores[i]) < 5;
    printf("check: %s %s (z-scores: moments %.1f %.1f %.1f %.1f, neighbours %.1f, histogram %.1f)\n", what,
           right ? "is normal" : "IS NOT NORMAL", scores[0], scores[1], scores[2], scores[3], scores[4], scores[5]);
    return right;
}
