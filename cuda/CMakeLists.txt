file(GLOB sources CONFIGURE_DEPENDS *.cpp *.cu)
add_library(runnel_cuda STATIC ${sources})
add_library(runnel::cuda ALIAS runnel_cuda)
set_target_properties(runnel_cuda PROPERTIES
  EXPORT_NAME cuda UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
runnel_keep_private(runnel_cuda)

target_compile_definitions(runnel_cuda PUBLIC RUNNEL_WITH_CUDA)
target_link_libraries(runnel_cuda
  PUBLIC runnel::runnel runnel::nvidia_cudart
  PRIVATE runnel::nvidia_cublasLt runnel::nvidia_cudnn runnel::nvidia_cupti runnel::nvidia_nccl runnel::nvidia_nvrtc
          ${CMAKE_DL_LIBS})

# CMake knows of cuda_std_20 only from 3.25.2 on. The ops' constexpr functions serve the GPU as they are.
target_compile_options(runnel_cuda PRIVATE
  $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20 --expt-relaxed-constexpr>
  $<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${RUNNEL_WERROR}>>:--Werror=all-warnings>
  $<$<CONFIG:>:-O2 -DNDEBUG>
  # The host only queues work.
  $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O2>)
