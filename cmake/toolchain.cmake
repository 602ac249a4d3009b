set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Library headers cost more to compile than our own code, so files share them in batches.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16 CACHE STRING "Files in a batch, or 0 for a whole folder")

# Designated initializers leave fields at their defaults on purpose. g++ 12 reports overlapping
# copies and uninitialized optionals inside the standard library where there are none, and takes
# the files of a batch for headers.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers
                    "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-subobject-linkage;-Wno-maybe-uninitialized>")

find_program(CCACHE ccache)
if(CCACHE)
  # Paths relative to the checkout let a second clone reuse the first one's objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
