#include "frames/clip.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef HAVE_STB
#include <errno.h>
#include <stb/stb_image.h>
#endif

/* A prime, so that a buffer never holds the same frame twice running and a stale one is noticed. */
enum { MADE_FRAMES = 17, MAX_SIDE = 16384 };

const int32_t CONVOLUTION[CONVOLUTIONS][10] = {
    {0, -1, 0, -1, 5, -1, 0, -1, 0, 0}, /* sharpen */
    {-2, -1, 0, -1, 1, 1, 0, 1, 2, 0},  /* emboss */
};

static void size_clip(struct clip *clip, int width, int height, int count)
{
    *clip = (struct clip){width, height, count, (size_t)width * height, NULL, NULL};
    clip->frames = allocate(count, clip->frame_bytes);
    clip->filtered = allocate(count, clip->frame_bytes);
}

/* A chequerboard that drifts over a gradient, with noise. */
static void make_frames(struct clip *clip, int width, int height)
{
    size_clip(clip, width, height, MADE_FRAMES);
    uint8_t *pixel = clip->frames;
    for (int frame = 0; frame < clip->count; frame++) {
        float *noise = seeded_floats(clip->frame_bytes, 20, frame);
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++)
                *pixel++ = 30 + ((x + 7 * frame) / 64 + (y + 3 * frame) / 64) % 2 * 120 + 80 * x / width +
                           (int)noise[y * width + x];
        free(noise);
    }
}

static void read_frames(struct clip *clip, char **paths, int count)
{
#ifdef HAVE_STB
    for (int i = 0; i < count; i++) {
        FILE *file = fopen(paths[i], "rb");
        if (!file)
            fail_usage("cannot open %s: %s", paths[i], strerror(errno));
        int width, height, channels;
        uint8_t *pixels = stbi_load_from_file(file, &width, &height, &channels, 1);
        fclose(file);
        if (!pixels)
            fail_usage("cannot read %s as an image: %s", paths[i], stbi_failure_reason());
        if (width < 1 || height < 1 || width > MAX_SIDE || height > MAX_SIDE)
            fail_usage("%s is %dx%d, but each side must be from 1 to %d", paths[i], width, height, MAX_SIDE);
        if (i == 0)
            size_clip(clip, width, height, count);
        if (width != clip->width || height != clip->height)
            fail_usage("%s is %dx%d, but %s is %dx%d", paths[i], width, height, paths[0], clip->width, clip->height);
        memcpy(clip->frames + i * clip->frame_bytes, pixels, clip->frame_bytes);
        stbi_image_free(pixels);
    }
#else
    (void)clip;
    (void)count;
    fail_usage("cannot read %s: this build lacks stb_image (libstb-dev)", paths[0]);
#endif
}

static int clamp(int value, int least, int most)
{
    return value < least ? least : value > most ? most : value;
}

/* Beyond the frame, the edge repeats. */
static int index_of(const struct clip *clip, int x, int y)
{
    return clamp(y, 0, clip->height - 1) * clip->width + clamp(x, 0, clip->width - 1);
}

static void box_filter(const struct clip *clip, const uint8_t *in, uint8_t *out)
{
    enum { AREA = (2 * BOX_RADIUS + 1) * (2 * BOX_RADIUS + 1) };
    int *column_sums = allocate(clip->width, sizeof *column_sums);
    for (int y = 0; y < clip->height; y++) {
        memset(column_sums, 0, clip->width * sizeof *column_sums);
        for (int dy = -BOX_RADIUS; dy <= BOX_RADIUS; dy++) {
            const uint8_t *row = in + index_of(clip, 0, y + dy);
            for (int x = 0; x < clip->width; x++)
                column_sums[x] += row[x];
        }
        for (int x = 0; x < clip->width; x++) {
            int sum = 0;
            for (int dx = -BOX_RADIUS; dx <= BOX_RADIUS; dx++)
                sum += column_sums[clamp(x + dx, 0, clip->width - 1)];
            *out++ = sum / AREA;
        }
    }
    free(column_sums);
}

static void convolve(const struct clip *clip, const uint8_t *in, uint8_t *out, const int32_t *weights)
{
    for (int y = 0; y < clip->height; y++) {
        for (int x = 0; x < clip->width; x++) {
            int sum = weights[9];
            for (int i = 0; i < 9; i++)
                sum += weights[i] * in[index_of(clip, x + i % 3 - 1, y + i / 3 - 1)];
            *out++ = clamp(sum, 0, 255);
        }
    }
}

struct clip clip_create(const struct options *options)
{
    struct clip clip = {0};
    if (options->file_count)
        read_frames(&clip, options->files, options->file_count);
    else
        make_frames(&clip, options->small ? 320 : 1920, options->small ? 180 : 1080);

    double start_ms = now_ms();
    uint8_t *between = allocate(clip.frame_bytes, 1);
    for (int i = 0; i < clip.count; i++) {
        uint8_t *filtered = clip.filtered + i * clip.frame_bytes;
        box_filter(&clip, clip.frames + i * clip.frame_bytes, filtered);
        convolve(&clip, filtered, between, CONVOLUTION[0]);
        convolve(&clip, between, filtered, CONVOLUTION[1]);
    }
    free(between);
    printf("CPU reference: %.1f ms a frame of %dx%d\n", (now_ms() - start_ms) / clip.count, clip.width, clip.height);
    return clip;
}

void clip_free(struct clip *clip)
{
    free(clip->frames);
    free(clip->filtered);
}
