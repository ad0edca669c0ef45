# What find_package(scopestats) loads. Paths are relative to this file, so the tree can move.
if(NOT TARGET scopestats::scopestats)
  include("${CMAKE_CURRENT_LIST_DIR}/scopestats-targets.cmake")
  get_filename_component(_scopestats_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)
  _scopestats_add_targets("${_scopestats_prefix}/include" "${_scopestats_prefix}/lib")
  unset(_scopestats_prefix)
endif()
