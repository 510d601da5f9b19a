add_executable(test_config command_line_test.cpp load_test.cpp parts_test.cpp)
target_link_libraries(test_config PRIVATE test_support tidemark_config tidemark_net)
add_dependencies(test_config tidemark)
add_test(NAME config COMMAND test_config)
