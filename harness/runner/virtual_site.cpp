#include "runner/virtual_site.hpp"

#include <fmt/core.h>

#include <mutex>

#include "runner/virtual_run.hpp"

namespace auxrig::runner {
namespace {

class VirtualSite : public Site {
 public:
  VirtualSite(SiteChoice choice, target::Progress progress)
      : choice_(std::move(choice)), progress_(std::move(progress)) {}

  Board board(const std::string& name) override { return virtual_board(name); }

  std::vector<Job> plan(const Selection& selection) override { return select_jobs(selection); }

  void prepare(Job& job) override {
    runfolder::Case& planned = job.planned;
    planned.software = software();
    for (const runfolder::DeclaredDevice& device : planned.machine.devices) {
      if (!planned.skip.empty() || kernel().has_driver(device.driver)) continue;
      planned.skip = fmt::format("the kernel has no {} driver, which {} needs", device.driver,
                                 planned.machine.name);
    }
    if (planned.skip.empty())
      planned.software.qemu_version = target::Qemu::resolve(progress_).version;
  }

  void run(const Job& job, const runfolder::Folder& folder, std::chrono::seconds timeout) override {
    run_on_virtual_board(
        {*job.board, kernel(), timeout_for(job.planned.machine, timeout), progress_, choice_},
        folder);
  }

  survey::Survey survey(const Board& board) override {
    return survey_virtual_board(
        {*board.spec, kernel(), timeout_for(board.machine, {}), progress_, choice_});
  }

  [[nodiscard]] bool has_perf() override { return true; }
  [[nodiscard]] bool concurrent() const override { return true; }

  [[nodiscard]] std::vector<std::string> flags() const override {
    std::vector<std::string> argv;
    const target::KernelChoice& chosen = choice_.kernel;
    if (chosen.kernel != target::kDefaultKernel) pass_on(argv, "--kernel", chosen.kernel);
    pass_on(argv, "--modules", chosen.modules);
    pass_on(argv, "--perf", chosen.perf);
    return argv;
  }

 private:
  const target::Kernel& kernel() {
    const std::lock_guard lock(mutex_);
    if (!kernel_) kernel_ = target::Kernel::resolve(choice_.kernel, progress_);
    return *kernel_;
  }

  runfolder::Software software() {
    const auto stock = [](const std::string& name) {
      return fs::is_regular_file(name) ? "" : name;
    };
    return {.stock_kernel = choice_.kernel.modules.empty() ? stock(kernel().name) : "",
            .stock_perf = stock(kernel().perf.name),
            .kernel_version = kernel().version,
            .perf_version = kernel().perf.version};
  }

  const SiteChoice choice_;
  const target::Progress progress_;
  std::mutex mutex_;  // covers the making of kernel_
  std::optional<target::Kernel> kernel_;
};

}  // namespace

std::unique_ptr<Site> virtual_site(const SiteChoice& choice, target::Progress progress) {
  return std::make_unique<VirtualSite>(choice, std::move(progress));
}

}  // namespace auxrig::runner
