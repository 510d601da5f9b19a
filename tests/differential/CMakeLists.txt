file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(differential_test ${sources})
target_link_libraries(differential_test PRIVATE test_support tidemark_protocol OpenSSL::SSL)
tidemark_database_test(differential differential_test)

tidemark_database_test(differential_lending differential_test ARGS -tc=*sequences)
foreach(database postgres mariadb mysql)
  set_property(TEST differential_lending.${database} APPEND PROPERTY ENVIRONMENT TIDEMARK_TEST_LENDING=1)
endforeach()
