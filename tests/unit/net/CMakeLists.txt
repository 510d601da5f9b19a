add_executable(test_net loop_test.cpp stream_test.cpp tls_test.cpp)
target_link_libraries(test_net PRIVATE test_main tidemark_net OpenSSL::Crypto)
add_test(NAME net COMMAND test_net)
