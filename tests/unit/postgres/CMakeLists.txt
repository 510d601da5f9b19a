add_executable(test_postgres login_test.cpp messages_test.cpp)
target_link_libraries(test_postgres PRIVATE test_main tidemark_protocol)
add_test(NAME postgres_wire COMMAND test_postgres)
