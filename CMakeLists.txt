cmake_minimum_required(VERSION 4.4)
project(tidemark VERSION 0.1.0 LANGUAGES CXX)

# Clang builds the fuzz targets.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Tidemark needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

set(TIDEMARK_SANITIZE "" CACHE STRING "Sanitizers for the product, such as address,undefined")

add_compile_options(-Wall -Wextra -Wconversion -Werror)
include_directories(${PROJECT_SOURCE_DIR})
if(TIDEMARK_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=${TIDEMARK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${TIDEMARK_SANITIZE})
  # Asio has fences that ThreadSanitizer cannot follow.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endif()

find_package(Boost 1.74 CONFIG REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)

# A static library of every source file in and below the given folders.
function(tidemark_library name)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} STATIC ${sources})
endfunction()

add_subdirectory(routing)
add_subdirectory(protocol)
add_subdirectory(proxy)
add_subdirectory(outbox)

include(cmake/packaging.cmake)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
