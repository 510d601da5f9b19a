include(GNUInstallDirs)

install(TARGETS tidemark)

# The compiler's C++ runtime is newer than the distribution's, so the program brings it along.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6 OUTPUT_VARIABLE runtime
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${CMAKE_STRIP} --strip-unneeded -o ${PROJECT_BINARY_DIR}/libstdc++.stripped ${runtime}
                COMMAND_ERROR_IS_FATAL ANY)
install(FILES ${PROJECT_BINARY_DIR}/libstdc++.stripped DESTINATION lib/tidemark RENAME libstdc++.so.6)
set_target_properties(tidemark PROPERTIES INSTALL_RPATH $ORIGIN/../lib/tidemark)

install(FILES deploy/systemd/tidemark.service DESTINATION lib/systemd/system)
install(FILES deploy/tidemark.example.yaml deploy/grafana/dashboard.json deploy/prometheus/alerts.yaml
        DESTINATION ${CMAKE_INSTALL_DATADIR}/tidemark)
install(FILES CHANGELOG.md TYPE DOC)
install(DIRECTORY docs/ TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Tidemark maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "proxy that sends database reads to replicas without making them stale")
set(CPACK_PACKAGE_DESCRIPTION "An application uses Tidemark as if it were its MySQL, MariaDB or PostgreSQL
server. No user sees their own write missing, or the data go back in time.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/deploy/debian/postinst ${PROJECT_SOURCE_DIR}/deploy/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
