#include "runner/patch_trial.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "runfolder/gcov.hpp"
#include "runner/ranking.hpp"
#include "runner/readings.hpp"
#include "target/virtual_board.hpp"

namespace auxrig::runner {
namespace {

using coverage::Lines;
using Kind = target::ChangedFile::Kind;

constexpr std::size_t kMostNamedResults = 3;

std::unique_ptr<Site> base_site(SiteChoice choice, const target::Progress& progress) {
  choice.kernel.without_change = true;
  choice.gdb = false;
  return open_site(choice, progress);
}

std::set<std::string> paths_of(const std::vector<target::ChangedFile>& change) {
  std::set<std::string> paths;
  for (const target::ChangedFile& file : change) paths.insert(file.path);
  return paths;
}

// Another size of page takes another build. Debian has a kernel for 16 KiB, so that needs only the
// drivers built, and it shows nearly all that one for 64 KiB would.
bool is_worth_building(const board::Spec& spec, const target::Kernel& kernel) {
  if (spec.page_kib == 0 || spec.page_kib == kernel.page_kib) return true;
  const std::vector<std::string_view> words =
      spec.page_kib == 64 ? std::vector<std::string_view>{"64K"}
                          : std::vector<std::string_view>{"PAGE", "page", "SZ_4K", "16K"};
  for (const target::ChangedFile& file : kernel.change) {
    for (const target::ChangedFile::Line& line : file.lines) {
      const auto is_there = [&](std::string_view word) {
        return line.text.find(word) != std::string::npos;
      };
      if (line.sign != ' ' && std::ranges::any_of(words, is_there)) return true;
    }
  }
  return false;
}

}  // namespace

PatchTrial::PatchTrial(Site& site, SiteChoice choice, const target::Progress& progress,
                       std::chrono::seconds timeout)
    : site_(site),
      base_(base_site(std::move(choice), progress)),
      timeout_(timeout),
      build_(*site.build()),
      change_(base_->build()->kernel, build_.kernel, build_.code()),
      index_(base_->build()->kernel),
      perf_code_(build_.kernel.perf.gcov_notes, paths_of(build_.kernel.change)) {}

// A scenario that brings its own kernel or perf does not test the user's.
bool PatchTrial::is_under_test_throughout(const Job& job) const {
  // A sweep is all about the kernel, and the session that ends it is a plain one.
  const bool uses_perf = job.scenario->perf.empty() && !job.planned.plan.has_sweep() &&
                         runfolder::find_pmu_kind(job.planned.plan.pmu)->known_to_perf;
  return (change_.in_image() && job.scenario->kernel.empty()) || (change_.in_perf() && uses_perf);
}

bool PatchTrial::may_reach(const Job& job) const {
  if (!job.planned.skip.empty() || !is_worth_building(*job.board, build_.kernel)) return false;
  if (is_under_test_throughout(job)) return true;
  if (!job.scenario->kernel.empty()) return false;
  if (std::optional<Lines> lines = index_.lines(job)) {
    return !change_.reached_by(std::move(*lines)).empty();
  }
  return loads_change(*job.board);
}

bool PatchTrial::loads_change(const board::Spec& board) const {
  const target::Kernel& kernel = build_.kernel;
  return std::ranges::any_of(
      kernel.modules.load_order(target::drivers(board, kernel)),
      [&](const target::Module& module) { return change_.modules().contains(module.name); });
}

void PatchTrial::choose(std::vector<Job>& jobs) const {
  std::vector<Job> reaching;
  std::ranges::copy_if(jobs, std::back_inserter(reaching),
                       [&](const Job& job) { return may_reach(job); });
  std::erase_if(jobs, std::not_fn(is_quick));
  if (!reaching.empty()) jobs = std::move(reaching);
}

std::vector<std::size_t> PatchTrial::ranks(const std::vector<Job>& jobs) const {
  std::vector<Reach> reach;
  for (const Job& job : jobs) {
    const Lines lines = index_.lines(job).value_or(Lines{});
    reach.push_back({change_.reached_by(lines), change_.reached_nearby(lines)});
  }
  return ranks_for_change(jobs, reach);
}

void PatchTrial::take_coverage(const Job& job, const runfolder::Folder& folder, bool is_well) {
  Lines lines = coverage::read_lines(folder.executed_lines());
  const Lines relative = by_function(build_.code(), lines);
  const bool reached = is_under_test_throughout(job) || !change_.reached_by(relative).empty();
  // A run that met none of the change is what it would have been on the base.
  if (!reached && is_well && !lines.empty()) index_.keep(job, relative);
  const std::lock_guard lock(mutex_);
  ran_[job.planned.name] = std::move(lines);
  if (reached) reached_.insert(job.planned.name);
}

Behaviour PatchTrial::behaviour_on(Site& site, const Job& job) const {
  const TempDir scratch;
  const runfolder::Folder folder(scratch.path());
  folder.write(job.planned);
  site.run(job, folder, timeout_);
  if (&site != &site_) index_.learn(job, folder, site.build()->code());
  return behaviour_of(folder);
}

Behaviour PatchTrial::base_behaviour(const Job& job) const {
  const std::optional<Behaviour> known = index_.behaviour(job);
  return known ? *known : behaviour_on(*base_, job);
}

void PatchTrial::compare_with_base(const Job& job, const runfolder::Folder& folder) {
  std::unique_lock lock(mutex_);
  if (!reached_.contains(job.planned.name)) return;
  lock.unlock();
  Job as_run = job;
  as_run.planned = folder.read_case();
  std::set<Difference> found = differences(base_behaviour(as_run), behaviour_of(folder));
  const std::optional<Command>& old_perf = base_->build()->kernel.perf.host;
  const std::optional<Command>& new_perf = build_.kernel.perf.host;
  std::set<Difference> read_otherwise;
  if (change_.in_perf() && job.scenario->perf.empty() && old_perf && new_perf) {
    read_otherwise = compare_readings(*old_perf, *new_perf, folder);
  }

  lock.lock();
  const auto is_new = [&](const Difference& one) { return !differences_.contains(one); };
  const bool same_recording = build_.kernel.perf.only_decodes && !build_.kernel.origin.patched;
  if (!same_recording && std::ranges::any_of(found, is_new)) {
    // Any change shifts when interrupts fall. What comes only of that differs from seed to seed.
    lock.unlock();
    ++as_run.planned.seed;
    const std::set<Difference> again =
        differences(base_behaviour(as_run), behaviour_on(site_, as_run));
    lock.lock();
    std::erase_if(found,
                  [&](const Difference& one) { return is_new(one) && !again.contains(one); });
  }
  ++compared_;
  found.merge(read_otherwise);
  for (const Difference& one : found) differences_[one].insert(job.planned.name);
}

Lines PatchTrial::perfs_lines(const Job& job, const runfolder::Folder& folder) const {
  Lines lines = perf_code_.executed(gcov_counts(folder));
  for (const auto& entry : job.planned.sessions) {
    coverage::add(lines, perf_code_.executed(gcov_counts(folder.session(entry.first))));
  }
  return lines;
}

void PatchTrial::take_lines(const std::string& result, const Lines& lines) {
  const std::lock_guard lock(mutex_);
  coverage::add(ran_[result], lines);
}

void PatchTrial::take_perfs_coverage(const Job& job, const runfolder::Folder& folder) {
  const Lines lines = perfs_lines(job, folder);
  if (lines.empty()) return;
  const std::lock_guard lock(mutex_);
  coverage::add(ran_[job.planned.name], lines);
  coverage::write_lines(folder.executed_lines(), ran_[job.planned.name]);
}

Lines PatchTrial::changed_lines() const {
  Lines changed;
  for (const target::ChangedFile& file : build_.kernel.change) {
    for (const target::ChangedFile::Line& line : file.lines) {
      if (line.sign != ' ') changed[file.path].insert(line.number);
    }
  }
  return changed;
}

std::vector<const coverage::Function*> PatchTrial::changed_functions() const {
  std::vector<const coverage::Function*> functions(change_.functions().begin(),
                                                   change_.functions().end());
  const Lines changed = changed_lines();
  for (const coverage::Function& function : perf_code_.functions()) {
    if (function.has_any(changed)) functions.push_back(&function);
  }
  return functions;
}

report::PatchVerdict::File PatchTrial::marked(const target::ChangedFile& file) const {
  report::PatchVerdict::File marked{file.path};
  for (const target::ChangedFile::Line& line : file.lines) {
    marked.lines.push_back({std::string(1, line.sign), line.number, line.text});
    report::PatchVerdict::Line& shown = marked.lines.back();
    const Lines& executable =
        file.kind == Kind::kPerf ? perf_code_.executable() : build_.code().executable();
    if (line.sign != '+' || !coverage::contains(executable, file.path, line.number)) continue;
    shown.runs = 0;
    for (const auto& [result, lines] : ran_) {
      if (!coverage::contains(lines, file.path, line.number)) continue;
      if (++*shown.runs <= kMostNamedResults) shown.run_by.push_back(result);
    }
  }
  return marked;
}

report::PatchVerdict PatchTrial::verdict() const {
  report::PatchVerdict verdict{.compared = compared_};
  const bool alters_kernel = change_.in_image() || !change_.modules().empty();
  for (const target::ChangedFile& file : build_.kernel.change) {
    for (const report::PatchVerdict::Line& line : verdict.files.emplace_back(marked(file)).lines) {
      verdict.lines += line.runs ? 1 : 0;
      verdict.lines_run += line.runs > 0U ? 1 : 0;
    }
    // A header with no function leaves no mark but the code that it alters.
    const bool is_measured = perf_code_.executable().contains(file.path);
    const bool must_be_measured =
        file.path.ends_with(".c") && !build_.kernel.perf.gcov_notes.empty();
    const bool is_built =
        file.kind == Kind::kPerf
            ? change_.in_perf() && (is_measured || !must_be_measured)
            : build_.code().was_compiled(file.path) || (file.path.ends_with(".h") && alters_kernel);
    if ((file.kind == Kind::kKernel || file.kind == Kind::kPerf) && !is_built) {
      verdict.files_not_built.push_back(file.path);
    } else if (file.kind == Kind::kPerf && !is_measured) {
      verdict.files_not_measured.push_back(file.path);
    }
  }
  for (const coverage::Function* function : changed_functions()) {
    const bool has_run = std::ranges::any_of(
        ran_, [&](const auto& entry) { return function->has_any(entry.second); });
    (has_run ? verdict.functions_run : verdict.functions_not_run).push_back(function->name);
  }
  for (const auto& [one, results] : differences_) {
    verdict.behaviour.push_back({*results.begin(), one.what, one.before, one.after,
                                 static_cast<std::uint32_t>(results.size())});
    if (!one.after.starts_with(kBreaksDown)) continue;
    verdict.crashes.push_back(fmt::format("{} {}, in {}", one.what, one.after, *results.begin()));
  }
  std::ranges::stable_sort(verdict.behaviour, std::greater{},
                           &report::PatchVerdict::Difference::results);
  return verdict;
}

void PatchTrial::check_trees(const TreeChecker& check, report::PatchVerdict& verdict) const {
  std::map<std::string, fs::path> before;
  for (const target::ChangedFile& file : base_->build()->kernel.change) {
    before.insert(file.trees.begin(), file.trees.end());
  }
  std::set<std::string> checked;
  std::map<std::string, std::string> faults;  // each with the first tree that has it
  for (const target::ChangedFile& file : build_.kernel.change) {
    bool traces = false;
    for (const auto& [source, dtb] : file.trees) {
      const auto outcome = check(before.contains(source) ? before.at(source) : "", dtb);
      if (!outcome) continue;
      traces = true;
      if (checked.insert(source).second && outcome->ran_on_twin)
        verdict.twins_run.push_back(source);
      for (const std::string& fault : outcome->new_faults) faults.try_emplace(fault, source);
    }
    if (file.kind == Kind::kDeviceTree && !traces) verdict.files_not_built.push_back(file.path);
  }
  verdict.trees_checked.assign(checked.begin(), checked.end());
  for (const auto& [fault, source] : faults) verdict.tree_faults.push_back(source + ": " + fault);
}

}  // namespace auxrig::runner
