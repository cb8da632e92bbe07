auxrig_test(courier SOURCES real_board_test.cpp LINKS auxrig::target)
target_compile_definitions(courier_test PRIVATE COURIER="$<TARGET_FILE:auxrig-courier>")
add_dependencies(courier_test auxrig-courier)

add_executable(ssh_board ssh_board.cpp)
set_target_properties(ssh_board PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
target_link_libraries(ssh_board PRIVATE auxrig::target)
