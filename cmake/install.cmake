# What `cmake --install` and CPack give: libraries, headers, the command, and files for CMake and pkg-config.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# raykiln/cuda_device.h is compiled into the user's kernels, so the headers that it uses go with it.
set(inner_headers ${CMAKE_INSTALL_INCLUDEDIR}/raykiln/inner)
install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY src/base src/format src/cuda DESTINATION ${inner_headers} FILES_MATCHING PATTERN *.h PATTERN *.cuh)
target_include_directories(raykiln_cuda_device INTERFACE $<INSTALL_INTERFACE:${inner_headers}>)

install(TARGETS raykiln raykiln_static raykiln_cuda_device EXPORT raykiln INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET raykiln_cli)
  install(TARGETS raykiln_cli)
endif()
install(FILES LICENSE TYPE DOC)
install(DIRECTORY docs/ TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/raykiln)
install(EXPORT raykiln NAMESPACE raykiln:: FILE raykiln-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(raykiln-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/raykiln-config.cmake ${PROJECT_BINARY_DIR}/raykiln-config-version.cmake DESTINATION ${package_folder})

# Its paths are relative to itself, so it is right under whatever prefix it is installed.
file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/raykiln.pc.in raykiln.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/raykiln.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The raykiln authors")
  set(CPACK_PACKAGE_DESCRIPTION "The libraries, their headers, and the raykiln command.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libzstd-dev)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gcc, libassimp-dev")
  include(CPack)
endif()
