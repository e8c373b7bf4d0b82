file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(gpuwhy_capture PRIVATE ${sources})
target_include_directories(gpuwhy_capture SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
set_source_files_properties(dlsym.c TARGET_DIRECTORY gpuwhy_capture PROPERTIES
  COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all")
