file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(differential_test ${sources})
target_link_libraries(differential_test PRIVATE test_support tidemark_protocol OpenSSL::SSL)
tidemark_database_test(differential differential_test)
