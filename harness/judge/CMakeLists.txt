auxrig_library(judge
  LINKS auxrig::board_log auxrig::config auxrig::inspect auxrig::ledger_book auxrig::runfolder)
