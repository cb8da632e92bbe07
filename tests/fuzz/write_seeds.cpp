// write_seeds DIR: valid inputs for each fuzzer to start from, in DIR/capture, trace, pmu and
// image.
#include "decode/pmu_data.hpp"

using namespace auxrig;            // NOLINT(google-build-using-namespace)
using namespace auxrig::fixtures;  // NOLINT(google-build-using-namespace)

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  int count = 0;
  const auto write = [&](const char* target, const std::string& bytes) {
    fs::create_directories(fs::path(argv[1]) / target);
    write_file(fs::path(argv[1]) / target / ("seed-" + std::to_string(++count)), bytes);
  };
  const std::string run =
      Trace().start().timestamp(5).enter().rounds("01s1ij1s01s111s").leave().bytes;
  const std::string formatted =
      frames({{0x10, run.substr(0, 41)}, {0x12, run}, {0x10, run.substr(41)}});

  for (const bool per_thread : {false, true}) {
    CaptureBuilder builder =
        toy_capture({.version = per_thread ? 1U : 2U, .per_thread = per_thread});
    builder.kernel_mmap("[kernel.kallsyms]_text", kKernelBase, kMappedSize)
        .fork(capture::Tid{101}, false);
    builder.hardware_id(0x10).trace(formatted, 0).on(1).hardware_id(0x12).trace(run);
    write("capture", builder.file());
    write("capture", builder.pipe());
    write("capture", compressed(builder.draft, capture::RecordType::kCompressed, 100).serialize());
    write("capture", compressed(builder.draft, capture::RecordType::kCompressed2, 100).serialize());
  }
  CaptureBuilder snapshot = toy_capture({.snapshot = true});
  snapshot.aux(run.size(), run.size(), kRaw | capture::aux_flag::kOverwrite)
      .chunk(40, run.substr(40));
  write("capture", snapshot.file());

  // An A-sync, an I-sync at `main`, and some atoms.
  const std::string v7 =
      Trace().raw({0, 0, 0, 0, 0, 0x80, 0x08, 0x20, 0x00, 0x10, 0, 0, 0x84, 0x88}).bytes;
  for (char choice = 0; choice < 32; ++choice) {
    const bool v8 = (choice & 2) != 0;
    const bool raw = (choice & 4) != 0;
    write("trace", choice + (v8    ? raw ? run : barrier() + formatted
                             : raw ? v7
                                   : frames({{0x10, v7}})));
  }
  using enum capture::AuxKind;
  const std::string spe = spe_records(10) + spe_records(20) + spe_records(30);
  const std::tuple<char, capture::AuxKind, std::string> sessions[] = {
      {0, kArmSpe, spe},
      {1, kHisiPtt, ptt_entry(true, 0x40) + ptt_entry(true, 0x80)},
      {1, kHisiPtt, ptt_entry(false, 0x40) + ptt_entry(false, 0x80)},
      {2, kHisiPmcu, pmcu_header(512) + pmcu_sample(1) + std::string(80, 0) + pmcu_sample(2)},
      {3, kArmSpe, spe}};
  for (const auto& [choice, kind, bytes] : sessions) {
    write("pmu", choice + bytes);
    write("capture", pmu_capture(kind).trace(bytes, 0).file());
  }
  write("image", toy_elf());
  write("image", toy_elf({.link_base = kKernelBase}) +
                     "\nffff800000001000 T _text\nffff800000001028 t leaf\t[m]\n");
}
