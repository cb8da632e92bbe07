execute_process(COMMAND gzip -9n ${CPACK_TEMPORARY_DIRECTORY}/usr/share/man/man1/auxrig.1
  COMMAND_ERROR_IS_FATAL ANY)
