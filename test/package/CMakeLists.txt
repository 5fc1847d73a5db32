# Each way to use Runnel, tried from outside the checkout with this build's compiler.

# `cost` is about how many seconds it takes, so that the slow ones start first.
function(runnel_add_package_test name cost)
  add_test(NAME package/${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh ${PROJECT_BINARY_DIR})
  set(environment CXX=${CMAKE_CXX_COMPILER} CMAKE_GENERATOR=${CMAKE_GENERATOR})
  set_tests_properties(package/${name} PROPERTIES ENVIRONMENT "${environment}" LABELS package COST ${cost})
endfunction()

runnel_add_package_test(headers_alone 120)
runnel_add_package_test(fetch_content 60)
if(RUNNEL_INSTALL)
  runnel_add_package_test(install 10)
  runnel_add_package_test(archive 10)
  # Both write the build folder's install manifest.
  set_tests_properties(package/install package/archive PROPERTIES RESOURCE_LOCK install_manifest)
  if(RUNNEL_REMOTE)
    runnel_add_package_test(remote 5)
    set_tests_properties(package/remote PROPERTIES RESOURCE_LOCK install_manifest)
  endif()
  if(RUNNEL_CUDA)
    runnel_add_package_test(cuda 20)
    set_tests_properties(package/cuda PROPERTIES RESOURCE_LOCK install_manifest LABELS "package;cuda")
  endif()
endif()

# The scripts build these outside the checkout. They are listed here so that clang-tidy reads them.
add_library(runnel_package_testing OBJECT EXCLUDE_FROM_ALL testing/main.cpp)
target_link_libraries(runnel_package_testing PRIVATE runnel::testing)
if(RUNNEL_REMOTE)
  add_library(runnel_package_remote OBJECT EXCLUDE_FROM_ALL remote/main.cpp)
  target_link_libraries(runnel_package_remote PRIVATE runnel::remote)
endif()
