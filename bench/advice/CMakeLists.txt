# The programs carry debug info, for source lines. The CUDA one is built only when run.py asks for it.
file(GLOB sources CONFIGURE_DEPENDS opencl/*.c)
add_executable(advice_opencl pairs.c ${sources})
target_include_directories(advice_opencl PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(advice_opencl PRIVATE -g)
target_link_libraries(advice_opencl PRIVATE OpenCL::OpenCL)
set_target_properties(advice_opencl PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
gpuwhy_embed(advice_opencl kernel_source opencl/kernels.cl)

find_program(NVCC nvcc HINTS /usr/local/cuda/bin)
if(NVCC)
  set(program ${PROJECT_BINARY_DIR}/bench/advice_cuda)
  add_custom_command(OUTPUT ${program}
    COMMAND ${NVCC} -g -O1 -D_GNU_SOURCE -I. pairs.c cuda/pairs.cu -o ${program}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS pairs.c pairs.h cuda/pairs.cu)
  add_custom_target(advice_cuda_program DEPENDS ${program})
endif()
