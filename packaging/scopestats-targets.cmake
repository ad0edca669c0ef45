# The targets, which are the same for an installed copy and a vendored one.
function(_scopestats_add_targets include_dir lib_dir)
  add_library(scopestats::scopestats SHARED IMPORTED GLOBAL)
  set_target_properties(scopestats::scopestats PROPERTIES
    IMPORTED_LOCATION "${lib_dir}/libscopestats.so.0"
    IMPORTED_SONAME libscopestats.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${include_dir}")

  add_library(scopestats::static STATIC IMPORTED GLOBAL)
  set_target_properties(scopestats::static PROPERTIES
    IMPORTED_LOCATION "${lib_dir}/libscopestats.a"
    INTERFACE_INCLUDE_DIRECTORIES "${include_dir}"
    INTERFACE_LINK_LIBRARIES "pthread;dl;m;rt;util")
endfunction()
