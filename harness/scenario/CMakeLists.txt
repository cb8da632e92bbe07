auxrig_library(scenario LINKS auxrig::config auxrig::record_options auxrig::runfolder)
