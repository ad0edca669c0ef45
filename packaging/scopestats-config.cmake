# What find_package(scopestats) loads. Paths are relative to this file, so the tree can move.
if(NOT TARGET scopestats::scopestats)
  include("${CMAKE_CURRENT_LIST_DIR}/scopestats-targets.cmake")
  # CMake drops ".." before it follows links, so a link such as /lib -> usr/lib is followed first.
  get_filename_component(_scopestats_lib "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
  get_filename_component(_scopestats_lib "${_scopestats_lib}/../.." ABSOLUTE)
  get_filename_component(_scopestats_include "${_scopestats_lib}/../include" ABSOLUTE)
  if(NOT EXISTS "${_scopestats_include}/scopestats.h")
    # The tree's own lib folder is a link that leads out of it.
    get_filename_component(_scopestats_include "${CMAKE_CURRENT_LIST_DIR}/../../../include" REALPATH)
  endif()
  _scopestats_add_targets("${_scopestats_include}" "${_scopestats_lib}")
  unset(_scopestats_include)
  unset(_scopestats_lib)
endif()
