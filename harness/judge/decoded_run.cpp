#include "judge/decoded_run.hpp"

#include <algorithm>

namespace auxrig::judge {
namespace {

bool in_kernel(const decode::Origin& origin) {
  return origin.level != decode::Level::kEl0 && origin.level != decode::Level::kUnknown;
}

}  // namespace

void TraceTraits::on_timestamp(const decode::Origin& origin) {
  if (origin.cpu) timestamped.insert(*origin.cpu);
}

void TraceTraits::on_range(const decode::Origin& origin, const decode::Range& /*range*/) {
  note_level(origin);
}

// The kernel's image is seldom at hand, so its code usually shows as a gap.
void TraceTraits::on_gap(const decode::Origin& origin, const decode::Gap& gap) {
  if (decode::is_flagged_loss(gap.cause)) flagged_losses.emplace_back(gap.cause, origin);
  if (!decode::lacks_code(gap.cause)) return;
  note_level(origin);
  if (in_kernel(origin) && !kernel_gap) kernel_gap = origin;
}

void TraceTraits::note_level(const decode::Origin& origin) {
  if (in_kernel(origin) && !first_in_kernel) first_in_kernel = origin;
  if (origin.level == decode::Level::kEl0 && !first_in_user) first_in_user = origin;
}

void Tape::on_range(const decode::Origin& origin, const decode::Range& range) {
  if (wanted && !in_kernel(origin)) ranges.emplace_back(origin, range);
}

void Tape::on_branch(const decode::Origin& origin, const decode::Branch& branch) {
  if (wanted && !in_kernel(origin) && branch.kind != decode::BranchKind::kExceptionReturn)
    branches.push_back({origin, branch});
}

DecodedRun::DecodedRun(const runfolder::Folder& run_folder)
    : folder(run_folder),
      planned(folder.read_case()),
      manifest(folder.read_manifest()),
      capture(capture::Capture::open(folder.capture())),
      workload(folder.symfs() / fs::path(manifest.image).relative_path(), manifest.image),
      images(capture, {.symfs = folder.symfs()}),
      log(capture),
      tape(planned.expected),
      checked(inspect::check(capture, images, {&log, &traits, &tape})),
      windows(inspect::windows(log)) {}

bool DecodedRun::has_units_to_itself() const {
  return planned.sessions.empty() && std::ranges::count(planned.plan.steps, runfolder::Verb::kWrite,
                                                        &runfolder::Step::verb) == 0;
}

}  // namespace auxrig::judge
