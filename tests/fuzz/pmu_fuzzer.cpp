// Any bytes as the AUX data of SPE, PTT or PMCU. The first byte chooses which, and how it is saved.
#include <cstdlib>

#include "decode/pmu_data.hpp"
#include "inspect/event_printer.hpp"
#include "inspect/output.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace auxrig;  // NOLINT(google-build-using-namespace)
  using enum capture::AuxKind;
  static const fixtures::Scene scene(fixtures::toy_capture());
  if (size == 0) return 0;
  const capture::AuxKind kind = std::array{kArmSpe, kHisiPtt, kHisiPmcu, kArmSpe}[data[0] & 3];
  const bool snapshot = (data[0] & 3) == 3;
  const bool json = (data[0] & 4) != 0;
  const bool packets = (data[0] & 8) != 0;
  const std::size_t hole = data[0] >> 4;

  const std::string bytes(capture::as_text({data + 1, size - 1}));
  const std::size_t half = bytes.size() / 2;
  fixtures::CaptureBuilder builder = fixtures::pmu_capture(kind);
  builder.aux(snapshot ? bytes.size() : 0, bytes.size() + hole,
              snapshot ? capture::aux_flag::kOverwrite : 0);
  builder.chunk(0, bytes.substr(0, half)).chunk(half + hole, bytes.substr(half));

  const fixtures::Parsed parsed(builder.file());
  decode::ImageStore images(parsed.capture, {.symfs = scene.symfs.path()});
  inspect::EventPrinter printer({.json = json}, [](std::string_view) {});
  inspect::to_text(parsed.capture);
  inspect::to_text(inspect::check(parsed.capture, images, {&printer}, {.packets = packets}));

  const fixtures::Parsed whole(fixtures::pmu_capture(kind).trace(bytes, 0).file());
  decode::ImageStore whole_images(whole.capture, {.symfs = scene.symfs.path()});
  const inspect::DiffResult compared =
      inspect::diff({parsed.capture, images}, {whole.capture, whole_images});
  inspect::to_text(compared);
  const bool same_data = !snapshot && hole == 0 && half % 8 == 0 && parsed.capture.damage.empty();
  if (same_data && compared.verdict == inspect::DiffResult::Verdict::kDifferent) std::abort();
  return 0;
}
