// What is wrong with a machine that shows without tracing anything.
#pragma once

#include "doctor/diagnosis.hpp"
#include "survey/survey.hpp"

namespace auxrig::doctor {

// Its device tree, drivers, connections, kernel configuration, KPTI, permissions and perf.
Diagnoses check_system(const survey::Survey& survey);

}  // namespace auxrig::doctor
