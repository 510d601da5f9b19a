find_package(nlohmann_json REQUIRED)
pkg_check_modules(pqxx REQUIRED IMPORTED_TARGET libpqxx)
find_library(MYSQLCPPCONN mysqlcppconn REQUIRED)

tidemark_library(tidemark_verify .)
target_link_libraries(tidemark_verify PRIVATE tidemark_config tidemark_net PkgConfig::pqxx ${MYSQLCPPCONN} fmt::fmt
                                              nlohmann_json::nlohmann_json Threads::Threads)

# Distributions build libpqxx as C++17, and in 7.8 its exceptions have another ABI from C++20 on (jtv/libpqxx#732).
set_source_files_properties(postgres.cpp PROPERTIES COMPILE_OPTIONS -std=c++17)

# The benchmark's load generator uses these connections. It is declared here so that it builds without the tests.
add_executable(bench_load EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/bench/load.cpp)
target_link_libraries(bench_load PRIVATE tidemark_verify fmt::fmt)
