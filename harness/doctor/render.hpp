// An examination as text for people, as Graphviz, and as JSON.
#pragma once

#include <string>
#include <vector>

#include "doctor/examination.hpp"
#include "doctor/tree_graph.hpp"

namespace auxrig::doctor {

constexpr int kFormat = 1;

// What `--dtb` found in one file.
struct TreeReport {
  std::string file;
  std::size_t components = 0;  // that are enabled
  std::size_t trace_units = 0;
  Diagnoses diagnoses;
  std::string error;  // why it could not be read, if so
};

std::string machine_text(const Examination& examination);  // the software and the topology
std::string outcome_text(const Examination& examination);  // the matrix, diagnoses and totals
std::string trees_text(const std::vector<TreeReport>& reports);

// Components at fault are red.
std::string to_dot(const Examination& examination);
std::string to_dot(const TreeGraph& tree, const Diagnoses& diagnoses);

std::string to_json(const Examination& examination);
std::string to_json(const std::vector<TreeReport>& reports);

}  // namespace auxrig::doctor
