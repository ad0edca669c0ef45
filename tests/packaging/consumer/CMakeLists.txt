cmake_minimum_required(VERSION 3.16)
project(consumer C)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(scopestats GIT_REPOSITORY "${REPOSITORY}" GIT_TAG main)
  FetchContent_MakeAvailable(scopestats)
elseif(FOLDER)
  add_subdirectory("${FOLDER}")
else()
  find_package(scopestats ${WANTED} REQUIRED)
  # Projects often ask again, from a subfolder.
  find_package(scopestats REQUIRED)
endif()

add_executable(shared main.c work.c)
target_link_libraries(shared PRIVATE scopestats::scopestats)

add_executable(static main.c work.c)
target_link_libraries(static PRIVATE scopestats::static)
