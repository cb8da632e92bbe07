#include "judge/pmu_golden.hpp"

#include <fmt/core.h>

#include "config/table.hpp"
#include "inspect/record_lines.hpp"
#include "judge/golden_folder.hpp"

namespace auxrig::judge {

std::unique_ptr<PmuGolden> PmuGolden::load(const fs::path& folder) {
  const config::Value approved =
      config::Table::load(folder / kApprovalFile, {"records"}).get("records");
  auto golden = std::make_unique<PmuGolden>(runfolder::Folder(folder));
  if (golden->digest() != approved.text()) {
    approved.fail("perf.data no longer decodes to the records that were approved");
  }
  return golden;
}

std::string PmuGolden::name() const {
  if (run_.planned.plan.pmu == "arm_spe") return "spe";
  if (run_.planned.plan.pmu == "hisi_pmcu") return "pmcu";
  return run_.setting("format") == 1 ? "ptt-8dw" : "ptt-4dw";
}

std::string PmuGolden::digest() const {
  Digest digest;
  inspect::RecordLines lines(
      [&](const decode::Origin& origin, const std::string& lasting, const std::string& passing) {
        digest.mix(fmt::format("{} {} {}\n", origin.cpu ? std::to_string(number(*origin.cpu)) : "-",
                               lasting, passing));
      });
  run_.decode(lines);
  return digest.text();
}

Findings PmuGolden::objections() const {
  constexpr std::uint64_t kMaxBytes = 1 << 20;
  const auto object = [](const char* check, std::string message) {
    return Findings{{check, Evidence::kGolden, std::move(message)}};
  };
  if (!run_.planned.machine.emulated) {
    return object("no-truth", "only on a virtual board is it known what the hardware wrote");
  }
  if (records() == 0) return object("no-trace", "the capture has no record");
  if (run_.capture.aux_bytes() > kMaxBytes) {
    return object("too-large", fmt::format("it has more than {} bytes of AUX data", kMaxBytes));
  }
  return check_pmu_capture(run_);
}

void PmuGolden::save(const fs::path& destination) const {
  store_golden(run_.folder, destination,
               fmt::format("# A digest of the decoded records, which the judge found true.\n"
                           "format = 1\nrecords = \"{}\"\n",
                           digest()));
}

}  // namespace auxrig::judge
