add_executable(test_mysql command_test.cpp login_test.cpp packet_test.cpp reply_test.cpp)
target_link_libraries(test_mysql PRIVATE test_main tidemark_protocol)
add_test(NAME mysql_wire COMMAND test_mysql)
