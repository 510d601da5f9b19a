file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(chaos_tests ${sources})
target_link_libraries(chaos_tests PRIVATE test_support)
tidemark_database_test(chaos chaos_tests)
