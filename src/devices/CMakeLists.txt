# Lists and measures devices. The drivers are opened at run time, so that gpuwhy starts on a machine without them.
pkg_check_modules(DEVICES_JANSSON REQUIRED IMPORTED_TARGET jansson)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(gpuwhy_devices STATIC ${sources})
target_include_directories(gpuwhy_devices PUBLIC ${PROJECT_SOURCE_DIR}/src PRIVATE ${OpenCL_INCLUDE_DIRS})
target_link_libraries(gpuwhy_devices PRIVATE PkgConfig::DEVICES_JANSSON ${CMAKE_DL_LIBS})
gpuwhy_embed(gpuwhy_devices gw_empty_kernel_cl empty.cl)
gpuwhy_embed(gpuwhy_devices gw_empty_kernel_ptx empty.ptx)
gpuwhy_sanitize(gpuwhy_devices)
