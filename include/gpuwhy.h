/* Named regions for C and C++: honest timers for GPU code.
 *
 *     gpuwhy_region_begin("forward");
 *     ... enqueue work ...
 *     gpuwhy_region_end();
 *
 * gpuwhy's report then gives what a host timer around the region would show, beside the device time of the work that
 * it enqueued and the time that it spent waiting for other regions' work.
 *
 * Copy this header into your project: there is nothing to link. Without gpuwhy a region costs one test of a pointer.
 * Regions nest, belong to the thread that began them, and never wait for the device. The name is copied at once.
 * Define GPUWHY_DISABLE to compile them out. */
#ifndef GPUWHY_H
#define GPUWHY_H

static inline void gpuwhy_ignore_begin_(const char *name)
{
    (void)name;
}

#if defined(__GNUC__) && defined(__linux__) && !defined(GPUWHY_DISABLE)

/* The library that gpuwhy preloads defines the two hooks; elsewhere they are null. Without `noplt`, GCC fixes them at
 * null when it links a program that is not position-independent. Clang does so regardless: give it -fPIE. */
#if defined(__clang__) || __GNUC__ < 6
#define GPUWHY_HOOK_ __attribute__((weak, visibility("default")))
#else
#define GPUWHY_HOOK_ __attribute__((weak, visibility("default"), noplt))
#endif

#ifdef __cplusplus
extern "C" {
#endif
GPUWHY_HOOK_ void gpuwhy_hook_region_begin(const char *name);
GPUWHY_HOOK_ void gpuwhy_hook_region_end(void);
#ifdef __cplusplus
}
#endif

/* Macros, so that a region's source line is the caller's. `name` is evaluated once, with or without gpuwhy. */
#define gpuwhy_region_begin(name) (gpuwhy_hook_region_begin ? gpuwhy_hook_region_begin : gpuwhy_ignore_begin_)(name)
#define gpuwhy_region_end() (gpuwhy_hook_region_end ? gpuwhy_hook_region_end() : (void)0)

#else

#define gpuwhy_region_begin(name) gpuwhy_ignore_begin_(name)
#define gpuwhy_region_end() ((void)0)

#endif

#ifdef __GNUC__
static inline void gpuwhy_leave_scope_(const char *guard)
{
    (void)guard;
    gpuwhy_region_end();
}

#define GPUWHY_PASTE_(a, b) a##b
#define GPUWHY_GUARD_(number) GPUWHY_PASTE_(gpuwhy_guard_, number)

/* A region that ends with the enclosing block, also on `return` or an exception. */
#define GPUWHY_SCOPED_REGION(name)                                                                                     \
    __attribute__((cleanup(gpuwhy_leave_scope_), unused)) const char GPUWHY_GUARD_(__COUNTER__) =                      \
        (gpuwhy_region_begin(name), '\0')
#else
#define GPUWHY_SCOPED_REGION(name) gpuwhy_ignore_begin_(name)
#endif

#endif
