#include "board/opencsd.hpp"

#include <gtest/gtest.h>
#include <opencsd/c_api/opencsd_c_api.h>

#include <algorithm>

namespace auxrig::board {
namespace {

struct Stream {
  Cpu cpu;
  Decoded decoded;
  std::uint32_t level = 0;
  std::uint32_t context_id = 0;
};
using Streams = std::map<std::uint8_t, Stream>;  // by trace ID

ocsd_datapath_resp_t on_element(const void* context, ocsd_trc_index_t /*index*/, std::uint8_t id,
                                const ocsd_generic_trace_elem* element) {
  Stream& stream = static_cast<Streams*>(const_cast<void*>(context))->at(id);
  std::vector<Step>& steps = stream.decoded.steps;
  switch (element->elem_type) {
    case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
      stream.level = element->context.exception_level;
      if (element->context.ctxt_id_valid) stream.context_id = element->context.context_id;
      if (element->context.vmid_valid) stream.context_id = element->context.vmid;
      break;
    case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
      for (std::uint64_t at = element->st_addr; at < element->en_addr; at += kOpcodeBytes) {
        steps.push_back({at, stream.level, stream.context_id});
      }
      break;
    case OCSD_GEN_TRC_ELEM_EXCEPTION:
      steps.push_back({element->en_addr, stream.level, stream.context_id,
                       static_cast<ExceptionType>(element->exception_number)});
      break;
    case OCSD_GEN_TRC_ELEM_TIMESTAMP:
      stream.decoded.timestamps.push_back(element->timestamp);
      break;
    case OCSD_GEN_TRC_ELEM_CYCLE_COUNT:
      stream.decoded.cycles += element->cycle_count;
      break;
    case OCSD_GEN_TRC_ELEM_TRACE_ON:
      stream.decoded.restarts.push_back(steps.size());
      stream.decoded.overflows += element->trace_on_reason == TRACE_ON_OVERFLOW;
      break;
    case OCSD_GEN_TRC_ELEM_ADDR_NACC:
      ADD_FAILURE() << "the trace leads outside the program, to " << std::hex << element->st_addr;
      break;
    default:
      break;
  }
  return OCSD_RESP_CONT;
}

template <typename Config>
Config common_config(Bench& bench, const std::string& unit) {
  Config config{};
  config.reg_idr0 = bench.read(unit, trc::kIdr0);
  config.reg_idr1 = bench.read(unit, trc::kIdr1);
  config.reg_idr2 = bench.read(unit, trc::kIdr2);
  config.reg_idr8 = bench.read(unit, trc::kIdr8);
  config.reg_configr = bench.read(unit, trc::kConfigr);
  config.reg_traceidr = bench.read(unit, trc::kTraceIdr);
  config.arch_ver = ARCH_AA64;
  config.core_prof = profile_CortexA;
  return config;
}

std::uint8_t add_decoder(dcd_tree_handle_t tree, Bench& bench, Cpu cpu) {
  const std::string unit = bench.unit_of(cpu);
  const auto etm4 = common_config<ocsd_etmv4_cfg>(bench, unit);
  auto ete = common_config<ocsd_ete_cfg>(bench, unit);
  ete.reg_devarch = bench.read(unit, cs::kDevArch);

  const bool is_ete = bench.spec.cpu(cpu).unit == Unit::kEte;
  unsigned char id = 0;
  EXPECT_EQ(ocsd_dt_create_decoder(tree, is_ete ? OCSD_BUILTIN_DCD_ETE : OCSD_BUILTIN_DCD_ETMV4I,
                                   OCSD_CREATE_FLG_FULL_DECODER,
                                   is_ete ? static_cast<const void*>(&ete) : &etm4, &id),
            OCSD_OK);
  return id;
}

}  // namespace

testing::AssertionResult same_steps(const std::vector<Step>& found,
                                    const std::vector<Step>& expected) {
  if (expected.empty()) return testing::AssertionFailure() << "nothing ran";
  const auto [ours, theirs] = std::ranges::mismatch(found, expected);
  if (ours == found.end() && theirs == expected.end()) return testing::AssertionSuccess();
  auto failure = testing::AssertionFailure();
  failure << "after " << ours - found.begin() << " of " << expected.size() << " steps";
  if (ours != found.end()) failure << ", found " << *ours;
  if (theirs != expected.end()) failure << ", expected " << *theirs;
  return failure;
}

testing::AssertionResult ends_with(std::vector<Step> whole, const std::vector<Step>& part) {
  if (part.size() >= whole.size()) return testing::AssertionFailure() << "nothing was lost";
  whole.erase(whole.begin(), whole.end() - std::ssize(part));
  return same_steps(part, whole);
}

std::map<Cpu, Decoded> decode_with_opencsd(Bench& bench, const CpuSet& cpus, const Buffer& trace,
                                           const Program& program) {
  const dcd_tree_handle_t tree =
      bench.spec.cpu(*cpus.begin()).trbe
          ? ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0)
          : ocsd_create_dcd_tree(OCSD_TRC_SRC_FRAME_FORMATTED, OCSD_DFRMTR_FRAME_MEM_ALIGN);
  Streams streams;
  for (const Cpu cpu : cpus) streams[add_decoder(tree, bench, cpu)].cpu = cpu;
  ocsd_dt_set_gen_elem_outfn(tree, on_element, &streams);
  for (const Program::Region& region : program.regions) {
    ocsd_dt_add_buffer_mem_acc(tree, region.base, OCSD_MEM_SPACE_ANY,
                               reinterpret_cast<const std::uint8_t*>(region.opcodes.data()),
                               region.opcodes.size() * kOpcodeBytes);
  }

  std::uint32_t used = 0;
  EXPECT_EQ(ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, trace.size(), trace.data(), &used),
            OCSD_RESP_CONT);
  EXPECT_EQ(used, trace.size());
  EXPECT_EQ(ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, nullptr, nullptr), OCSD_RESP_CONT);
  ocsd_destroy_dcd_tree(tree);

  std::map<Cpu, Decoded> by_cpu;
  for (auto& [id, stream] : streams) by_cpu[stream.cpu] = std::move(stream.decoded);
  return by_cpu;
}

}  // namespace auxrig::board
