# Each example is the C files and the one .cl file in its folder. They always carry debug info, for source lines.
add_library(example_common STATIC common/device.c common/example.c)
target_include_directories(example_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(example_common PUBLIC -g)
target_link_libraries(example_common PUBLIC OpenCL::OpenCL Threads::Threads m)

foreach(name detector frames normals backprop solver)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  add_executable(example_${name} ${sources})
  set_target_properties(example_${name} PROPERTIES
    OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  target_link_libraries(example_${name} PRIVATE example_common)
  gpuwhy_embed(example_${name} kernel_source ${name}/${name}.cl)
endforeach()

# Optional: image files for `frames`. Static if possible, so that the program can be copied to the machine with the GPU.
find_path(STB_INCLUDE_DIR stb/stb_image.h)
find_library(STB_LIBRARY NAMES libstb.a stb)
if(STB_INCLUDE_DIR AND STB_LIBRARY)
  target_compile_definitions(example_frames PRIVATE HAVE_STB)
  target_include_directories(example_frames SYSTEM PRIVATE ${STB_INCLUDE_DIR})
  target_link_libraries(example_frames PRIVATE ${STB_LIBRARY} m)
endif()

# Optional: cuRAND for `normals`.
find_package(CUDAToolkit QUIET)
if((GPUWHY_CUDA OR NOT DEFINED GPUWHY_CUDA) AND TARGET CUDA::cudart AND TARGET CUDA::curand)
  target_compile_definitions(example_normals PRIVATE HAVE_CURAND)
  target_link_libraries(example_normals PRIVATE CUDA::cudart CUDA::curand)
endif()
