# find_package(solvemill) gives the target solvemill::solvemill.
get_filename_component(_solvemill_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NOT TARGET solvemill::solvemill)
  add_library(solvemill::solvemill SHARED IMPORTED)
  set_target_properties(solvemill::solvemill PROPERTIES
    IMPORTED_LOCATION "${_solvemill_prefix}/lib/libsolvemill.so"
    IMPORTED_SONAME libsolvemill.so
    INTERFACE_INCLUDE_DIRECTORIES "${_solvemill_prefix}/include")
endif()
unset(_solvemill_prefix)
