# Finds the libraries that runnel::cuda links, both for Runnel's build and for a project that uses an install. Each is
# looked for in the CUDA toolkit, in the usual places, and last where pip's nvidia-* wheels put it. The driver's library
# is not among them, so that a program starts on a machine without one.

# The folders of the nvidia-* wheels of the Python on the path.
function(runnel_nvidia_wheels result)
  execute_process(COMMAND python3 -c "import nvidia; print(*nvidia.__path__, sep=';', end='')"
                  OUTPUT_VARIABLE roots ERROR_QUIET)
  set(folders)
  foreach(root IN LISTS roots)
    file(GLOB found LIST_DIRECTORIES true "${root}/*")
    list(APPEND folders ${found})
  endforeach()
  set(${result} ${folders} PARENT_SCOPE)
endfunction()

# Makes runnel::nvidia_NAME, or adds to `lacking`. A wheel has only the file with the version in its name.
macro(runnel_import_nvidia name header version)
  string(TOUPPER RUNNEL_${name} variable)
  string(REPLACE - _ variable ${variable})
  find_library(${variable}_LIBRARY NAMES ${name} lib${name}.so.${version} NAMES_PER_DIR
               HINTS ${CUDAToolkit_LIBRARY_DIR} ${cupti_folder} PATHS ${wheels} PATH_SUFFIXES lib64 lib)
  get_filename_component(library_folder "${${variable}_LIBRARY}" DIRECTORY)
  find_path(${variable}_INCLUDE ${header} HINTS ${library_folder}/../include ${CUDAToolkit_INCLUDE_DIRS})
  if(NOT ${variable}_LIBRARY OR NOT ${variable}_INCLUDE)
    list(APPEND lacking "lib${name}.so.${version} and <${header}> (${variable}_LIBRARY, ${variable}_INCLUDE)")
  elseif(NOT TARGET runnel::nvidia_${name})
    add_library(runnel::nvidia_${name} SHARED IMPORTED)
    # The toolkit's headers come first, since a wheel may have those of another release beside its own.
    set_target_properties(runnel::nvidia_${name} PROPERTIES IMPORTED_LOCATION "${${variable}_LIBRARY}"
                          INTERFACE_INCLUDE_DIRECTORIES "${CUDAToolkit_INCLUDE_DIRS};${${variable}_INCLUDE}")
  endif()
endmacro()

# Sets `complaint` to a sentence that names what is missing, or to nothing.
function(runnel_find_nvidia_libraries complaint)
  find_package(CUDAToolkit 13 QUIET)
  if(NOT CUDAToolkit_FOUND)
    set(${complaint} "runnel::cuda needs the CUDA toolkit, 13 or later. Set CUDAToolkit_ROOT to its folder." PARENT_SCOPE)
    return()
  endif()

  set(lacking)
  set(cupti_folder ${CUDAToolkit_BIN_DIR}/../extras/CUPTI)
  runnel_nvidia_wheels(wheels)
  runnel_import_nvidia(cudart cuda_runtime_api.h ${CUDAToolkit_VERSION_MAJOR})
  runnel_import_nvidia(cublasLt cublasLt.h ${CUDAToolkit_VERSION_MAJOR})
  runnel_import_nvidia(nvrtc nvrtc.h ${CUDAToolkit_VERSION_MAJOR})
  # NVRTC opens this by its bare name, which finds a wheel's only if the program has loaded it already.
  runnel_import_nvidia(nvrtc-builtins nvrtc.h ${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR})
  if(TARGET runnel::nvidia_nvrtc AND TARGET runnel::nvidia_nvrtc-builtins)
    set_property(TARGET runnel::nvidia_nvrtc PROPERTY INTERFACE_LINK_LIBRARIES
                 "-Wl,--push-state,--no-as-needed,${RUNNEL_NVRTC_BUILTINS_LIBRARY},--pop-state")
  endif()
  runnel_import_nvidia(cupti cupti.h ${CUDAToolkit_VERSION_MAJOR})
  runnel_import_nvidia(cudnn cudnn.h 9)
  runnel_import_nvidia(nccl nccl.h 2)

  set(${complaint} "" PARENT_SCOPE)
  if(lacking)
    list(JOIN lacking ", " lacking)
    set(${complaint} "runnel::cuda needs ${lacking}. Install them, or set those variables." PARENT_SCOPE)
  endif()
endfunction()
