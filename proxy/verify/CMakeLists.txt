find_package(nlohmann_json REQUIRED)
pkg_check_modules(pqxx REQUIRED IMPORTED_TARGET libpqxx)
find_library(MYSQLCPPCONN mysqlcppconn REQUIRED)

tidemark_library(tidemark_verify .)
target_link_libraries(tidemark_verify PRIVATE PkgConfig::pqxx ${MYSQLCPPCONN} fmt::fmt nlohmann_json::nlohmann_json
                                              Threads::Threads)

# Distributions build libpqxx as C++17, and in 7.8 its exceptions have another ABI under C++20 (jtv/libpqxx#732).
set_source_files_properties(postgres.cpp PROPERTIES COMPILE_OPTIONS -std=c++17)
