# The dashboard's page: Vite bundles web/, and the bundle becomes a source file. ./dev puts a
# suitable Node.js on PATH, and passes it here.
find_program(MUSTER_NODE node REQUIRED DOC "Node.js, with npm beside it")
cmake_path(GET MUSTER_NODE PARENT_PATH node_folder)
set(with_node ${CMAKE_COMMAND} -E env --modify PATH=path_list_prepend:${node_folder} --)
set(web ${PROJECT_SOURCE_DIR}/web)
set(bundle ${PROJECT_BINARY_DIR}/web)

file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/* ${web}/public/*)
add_custom_command(
  OUTPUT ${bundle}/bundle.cpp
  COMMAND ${with_node} node install.js
  COMMAND ${with_node} node embed.js ${bundle}
  DEPENDS ${web_sources} ${web}/index.html ${web}/package-lock.json ${web}/embed.js
          ${web}/vite.config.ts
  WORKING_DIRECTORY ${web}
  COMMENT "Bundling web/")

add_library(muster_web STATIC ${bundle}/bundle.cpp)
set_target_properties(muster_web PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(muster_web PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(muster_dashboard PRIVATE muster_web)
target_link_libraries(muster_cli PUBLIC muster_dashboard)
install(FILES ${bundle}/files/licenses.txt DESTINATION share/doc/muster
        RENAME dashboard-licenses.txt)
