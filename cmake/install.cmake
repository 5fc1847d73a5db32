include(CMakePackageConfigHelpers)

set(runnel_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/runnel)

install(TARGETS runnel runnel_testing EXPORT runnel-targets)
install(DIRECTORY include/runnel TYPE INCLUDE)
# So that <runnel/implementation.hpp> works from an install too.
install(DIRECTORY detail/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/runnel/compiled
        REGEX "/detail/(mpi|remote|testing)$" EXCLUDE)
install(FILES CHANGELOG.md LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
if(TARGET runnel_program)
  install(TARGETS runnel_program EXPORT runnel-targets)
endif()
if(TARGET runnel_cuda_program)
  # NVIDIA's libraries are seldom where the loader looks.
  set_target_properties(runnel_cuda_program PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS runnel_cuda_program)
endif()

install(FILES cmake/add_model.cmake DESTINATION ${runnel_package_dir})
install(EXPORT runnel-targets NAMESPACE runnel:: DESTINATION ${runnel_package_dir})
if(RUNNEL_CUDA)
  # A set of its own, so that a project which does not ask for it needs nothing of CUDA.
  install(TARGETS runnel_cuda EXPORT runnel-cuda-targets)
  install(EXPORT runnel-cuda-targets NAMESPACE runnel:: DESTINATION ${runnel_package_dir})
  install(FILES cmake/nvidia.cmake DESTINATION ${runnel_package_dir})
endif()
if(RUNNEL_REMOTE)
  install(TARGETS runnel_remote EXPORT runnel-remote-targets)
  install(EXPORT runnel-remote-targets NAMESPACE runnel:: DESTINATION ${runnel_package_dir})
  install(FILES cmake/nghttp2.cmake DESTINATION ${runnel_package_dir})
endif()
if(RUNNEL_MPI)
  install(TARGETS runnel_mpi EXPORT runnel-mpi-targets)
  install(EXPORT runnel-mpi-targets NAMESPACE runnel:: DESTINATION ${runnel_package_dir})
endif()
configure_package_config_file(cmake/runnel-config.cmake.in runnel-config.cmake INSTALL_DESTINATION ${runnel_package_dir})
write_basic_package_version_file(runnel-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/runnel-config.cmake ${PROJECT_BINARY_DIR}/runnel-config-version.cmake
        DESTINATION ${runnel_package_dir})

include(${CMAKE_CURRENT_LIST_DIR}/pkg_config.cmake)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME runnel-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_SOURCE_IGNORE_FILES /\\\\.git/ /build[^/]*/)
  include(CPack)
endif()
