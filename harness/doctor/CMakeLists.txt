auxrig_library(doctor LINKS auxrig::runner auxrig::survey ${FDT_LIBRARY})
