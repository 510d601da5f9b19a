add_executable(test_observe http_test.cpp log_test.cpp metrics_test.cpp server_list_test.cpp)
target_link_libraries(test_observe PRIVATE test_support tidemark_core)
add_test(NAME observe COMMAND test_observe)
