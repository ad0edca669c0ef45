# For add_subdirectory and FetchContent: builds the libraries with cargo. See docs/install.md.
cmake_minimum_required(VERSION 3.16)
project(scopestats LANGUAGES NONE)

set(SCOPESTATS_CARGO_PROFILE release CACHE STRING "The cargo profile: release, quick or dev")
set(SCOPESTATS_FEATURES sweep CACHE STRING "The cargo features: sweep, or none for the recorder alone")
set(SCOPESTATS_CARGO_TARGET "" CACHE STRING "The Rust target triple, when cross-compiling")
set(SCOPESTATS_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Cargo's build folder")

find_program(SCOPESTATS_CARGO cargo)
if(NOT SCOPESTATS_CARGO)
  message(FATAL_ERROR "Building scopestats needs cargo, from Rust 1.89 or later")
endif()
if(CMAKE_CROSSCOMPILING AND NOT SCOPESTATS_CARGO_TARGET)
  message(FATAL_ERROR "To cross-compile scopestats, set SCOPESTATS_CARGO_TARGET to a Rust triple")
endif()

set(lib_dir "${PROJECT_BINARY_DIR}/lib")
set(libs "${lib_dir}/libscopestats.a" "${lib_dir}/libscopestats.so.0")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS adapters/run/* crates/* shaders/* src/*)

add_custom_command(
  OUTPUT ${libs}
  COMMAND "${CMAKE_COMMAND}" -E env
          "CARGO=${SCOPESTATS_CARGO}" "CARGO_TARGET_DIR=${SCOPESTATS_CARGO_TARGET_DIR}"
          "SCOPESTATS_FEATURES=${SCOPESTATS_FEATURES}"
          "${PROJECT_SOURCE_DIR}/tools/build-libs.sh"
          "${lib_dir}" "${SCOPESTATS_CARGO_PROFILE}" ${SCOPESTATS_CARGO_TARGET}
  DEPENDS ${sources} Cargo.toml Cargo.lock build.rs tools/build-libs.sh
  COMMENT "Building scopestats"
  USES_TERMINAL VERBATIM)
add_custom_target(scopestats_libs DEPENDS ${libs})

include(packaging/scopestats-targets.cmake)
_scopestats_add_targets("${PROJECT_SOURCE_DIR}/include" "${lib_dir}")
add_dependencies(scopestats::scopestats scopestats_libs)
add_dependencies(scopestats::static scopestats_libs)
