pkg_check_modules(test_drivers REQUIRED IMPORTED_TARGET libpq libmariadb)

# The harness for tests against real servers. It brings a main() of its own, so do not link test_main beside it.
tidemark_library(test_support ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC PkgConfig::test_drivers fmt::fmt Threads::Threads)
target_compile_definitions(test_support PRIVATE
  TIDEMARK_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  TIDEMARK_BUILT_BINARY="${PROJECT_BINARY_DIR}/tidemark")

# Registers `target` once per database, as NAME.DATABASE with the labels NAME, DATABASE and `servers`.
#   tidemark_database_test(NAME target [DATABASES postgres ...] [ARGS doctest-option ...])
function(tidemark_database_test name target)
  cmake_parse_arguments(PARSE_ARGV 2 test "" "" "DATABASES;ARGS")
  if(NOT test_DATABASES)
    set(test_DATABASES postgres mariadb mysql)
  endif()
  foreach(database ${test_DATABASES})
    add_test(NAME ${name}.${database} COMMAND ${target} ${test_ARGS})
    set_tests_properties(${name}.${database} PROPERTIES
      ENVIRONMENT TIDEMARK_TEST_DATABASE=${database}
      LABELS "${name};${database};servers"
      SKIP_RETURN_CODE 77
      TIMEOUT 1200)
  endforeach()
endfunction()
