add_executable(muster src/cli/main.cpp)
target_link_libraries(muster PRIVATE muster_cli CLI11::CLI11)
target_compile_definitions(muster_cli PUBLIC MUSTER_VERSION="${PROJECT_VERSION}")
# main.cpp is slow to optimize, and must be all the same: it is linked first, so the whole program
# runs its copies of the standard library's inline functions.

# kubectl finds its plugins by name.
add_custom_command(TARGET muster POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E create_symlink muster kubectl-muster)
install(TARGETS muster)
install(FILES ${PROJECT_BINARY_DIR}/kubectl-muster TYPE BIN)
install(DIRECTORY examples docs DESTINATION share/muster)
install(FILES LICENSE DESTINATION share/doc/muster RENAME copyright)

# The sandbox and ./dev install the same versions into the same cache folder.
foreach(environment control_plane prometheus)
  set(pins ${PROJECT_SOURCE_DIR}/cmake/${environment}.txt)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pins})
  file(STRINGS ${pins} packages)
  list(JOIN packages " " packages)
  file(SHA256 ${pins} digest)
  string(SUBSTRING ${digest} 0 12 digest)
  string(TOUPPER ${environment} name)
  target_compile_definitions(muster_sandbox PRIVATE MUSTER_${name}_PACKAGES="${packages}"
                                                    MUSTER_${name}_DIGEST="${digest}")
endforeach()
