auxrig_library(inspect HOT
  SOURCES branch_log.cpp check.cpp check_aux.cpp check_ids.cpp diff.cpp divergence.cpp
          event_printer.cpp findings.cpp json.cpp overview.cpp progress.cpp spool.cpp text.cpp
          event_settings.cpp record_diff.cpp record_lines.cpp record_printer.cpp
          snapshot_writer.cpp window.cpp
  LINKS auxrig::decode)
target_link_libraries(auxrig_inspect PRIVATE nlohmann_json::nlohmann_json)
