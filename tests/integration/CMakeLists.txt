file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(integration_tests ${sources})
target_link_libraries(integration_tests PRIVATE test_support)
tidemark_database_test(integration integration_tests)
