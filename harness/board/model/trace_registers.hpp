// The registers of an ETMv4 or ETE trace unit, by their offsets and without their TRC prefix.
#pragma once

#include <cstdint>

#include "board/model/field.hpp"

namespace auxrig::board::trc {

constexpr std::uint32_t kPrgCtlr = 0x004;
constexpr std::uint32_t kPrgCtlrEn = bit(0);

constexpr std::uint32_t kStatr = 0x00c;
constexpr std::uint32_t kStatrIdle = bit(0);
constexpr std::uint32_t kStatrPmStable = bit(1);

constexpr std::uint32_t kConfigr = 0x010;
constexpr std::uint32_t kConfigrBb = bit(3);
constexpr std::uint32_t kConfigrCci = bit(4);
constexpr std::uint32_t kConfigrCid = bit(6);
constexpr std::uint32_t kConfigrVmid = bit(7);
constexpr std::uint32_t kConfigrTs = bit(11);
constexpr std::uint32_t kConfigrRs = bit(12);
constexpr std::uint32_t kConfigrVmidOpt = bit(15);  // the VMID is CONTEXTIDR_EL2

// An event is named by a resource selector. Selector 0 is never active, and selector 1 always.
constexpr Field kEvent{7, 0};
constexpr Field kEventSelector{4, 0};
constexpr Field kEventPair{3, 0};
constexpr std::uint32_t kEventOfPair = bit(7);  // both selectors of that pair
constexpr std::uint32_t kEventAlways = 1;
constexpr std::uint32_t kFirstProgrammableSelector = 2;

constexpr std::uint32_t kEventCtl0r = 0x020;
constexpr std::uint32_t kEventCtl1r = 0x024;

constexpr std::uint32_t kTsCtlr = 0x030;  // holds an event

constexpr std::uint32_t kSyncPr = 0x034;
constexpr Field kSyncPrPeriod{4, 0};  // the log of a number of bytes, or zero for never

constexpr std::uint32_t kCcCtlr = 0x038;
constexpr Field kCcCtlrThreshold{11, 0};
constexpr std::uint32_t kCycleCounterBits = 12;

constexpr std::uint32_t kBbCtlr = 0x03c;

constexpr std::uint32_t kTraceIdr = 0x040;
constexpr Field kTraceIdrId{6, 0};

constexpr std::uint32_t kViCtlr = 0x080;  // holds an event
constexpr std::uint32_t kViCtlrSsStatus = bit(9);
constexpr Field kViCtlrExLevelNs{22, 20};  // bit n excludes ELn

constexpr std::uint32_t kViIeCtlr = 0x084;  // a bit for each pair of address comparators
constexpr Field kViIeCtlrInclude{7, 0};
constexpr Field kViIeCtlrExclude{23, 16};

constexpr std::uint32_t kViSsCtlr = 0x088;  // a bit for each address comparator
constexpr Field kViSsCtlrStart{15, 0};
constexpr Field kViSsCtlrStop{31, 16};

constexpr std::uint32_t kSeqEvr0 = 0x100;  // holds the event that leads from state n to n + 1
constexpr Field kSeqEvrBack{15, 8};
constexpr std::uint32_t kSeqRstEvr = 0x118;  // holds an event
constexpr std::uint32_t kSeqStr = 0x11c;
constexpr Field kSeqStrState{1, 0};

constexpr std::uint32_t kMostCounters = 4;
constexpr Field kCntValue{15, 0};
constexpr std::uint32_t kCntRldVr0 = 0x140;
constexpr std::uint32_t kCntCtlr0 = 0x150;  // holds the event that counts down
constexpr Field kCntCtlrReloadEvent{15, 8};
constexpr std::uint32_t kCntCtlrRldSelf = bit(16);
constexpr std::uint32_t kCntCtlrChain = bit(17);  // it counts the reloads of the one before
constexpr std::uint32_t kCntVr0 = 0x160;

constexpr std::uint32_t kIdr8 = 0x180;  // MAXSPEC. From here to kIdr7, all are read-only

constexpr std::uint32_t kIdr0 = 0x1e0;
constexpr std::uint32_t kIdr0Res1 = bit(0);
constexpr std::uint32_t kIdr0TrcBb = bit(5);
constexpr std::uint32_t kIdr0TrcCond = bit(6);
constexpr std::uint32_t kIdr0TrcCci = bit(7);
constexpr std::uint32_t kIdr0RetStack = bit(9);
constexpr Field kIdr0NumEvent{11, 10};
constexpr Field kIdr0QSupp{16, 15};
constexpr Field kIdr0TsSize{28, 24};  // in bytes
constexpr std::uint32_t kIdr0CommOpt = bit(29);

constexpr std::uint32_t kIdr1 = 0x1e4;
constexpr Field kIdr1Version{11, 4};
constexpr std::uint32_t kVersionEtm44 = 0x44;
constexpr std::uint32_t kVersionInDevArch = 0xff;
constexpr std::uint32_t kIdr1Res1 = Field{15, 12}.mask();
constexpr std::uint32_t kIdr1DesignerArm = Field{31, 24}.holding('A');

constexpr std::uint32_t kIdr2 = 0x1e8;  // sizes in bytes
constexpr Field kIdr2IaSize{4, 0};
constexpr Field kIdr2CidSize{9, 5};
constexpr Field kIdr2VmidSize{14, 10};
constexpr Field kIdr2VmidOpt{30, 29};
constexpr std::uint32_t kVmidOptChosen = 1;  // by TRCCONFIGR.VMIDOPT
constexpr std::uint32_t kVmidOptAlways = 2;

constexpr std::uint32_t kIdr3 = 0x1ec;
constexpr Field kIdr3CcItMin{11, 0};
constexpr Field kIdr3ExLevelNs{22, 20};  // bit n says that ELn exists
constexpr std::uint32_t kIdr3TrcErr = bit(24);
constexpr std::uint32_t kIdr3StallCtl = bit(26);
constexpr std::uint32_t kIdr3SysStall = bit(27);
constexpr std::uint32_t kIdr3NoOverflow = bit(31);

constexpr std::uint32_t kIdr4 = 0x1f0;
constexpr Field kIdr4NumAcPairs{3, 0};
constexpr Field kIdr4NumPc{15, 12};
constexpr Field kIdr4NumSsCc{23, 20};
constexpr Field kIdr4NumCidC{27, 24};
constexpr Field kIdr4NumVmidC{31, 28};
constexpr Field kIdr4NumRsPair{19, 16};  // one fewer than there are

constexpr std::uint32_t kIdr5 = 0x1f4;
constexpr Field kIdr5TraceIdSize{21, 16};  // in bits
constexpr Field kIdr5NumExtInSel{11, 9};
constexpr std::uint32_t kIdr5AtbTrig = bit(22);
constexpr std::uint32_t kIdr5LpOverride = bit(23);
constexpr Field kIdr5NumSeqState{27, 25};
constexpr Field kIdr5NumCntr{30, 28};

constexpr std::uint32_t kIdr7 = 0x1fc;

constexpr std::uint32_t kRsCtlr0 = 0x200;
constexpr Field kRsCtlrSelect{15, 0};
constexpr Field kRsCtlrGroup{19, 16};
constexpr std::uint32_t kRsCtlrInv = bit(20);
constexpr std::uint32_t kRsCtlrPairInv = bit(21);
constexpr std::uint32_t kGroupCounters = 2;  // each at zero, and then the sequencer's states
constexpr std::uint32_t kGroupSingleShots = 3;
constexpr std::uint32_t kGroupAddresses = 4;
constexpr std::uint32_t kGroupRanges = 5;
constexpr std::uint32_t kGroupContextIds = 6;
constexpr std::uint32_t kGroupVmids = 7;
constexpr std::uint32_t kGroups = 16;

constexpr std::uint32_t kSsCcr0 = 0x280;
constexpr Field kSsCcrSingles{15, 0};
constexpr Field kSsCcrRanges{23, 16};
constexpr std::uint32_t kSsCcrRst = bit(24);  // it may fire again
constexpr std::uint32_t kSsCsr0 = 0x2a0;
constexpr std::uint32_t kSsCsrStatus = bit(31);

constexpr std::uint32_t kOsLar = 0x300;
constexpr std::uint32_t kOsLarLock = bit(0);

constexpr std::uint32_t kOsLsr = 0x304;
constexpr std::uint32_t kOsLsrLocked = bit(1);
constexpr std::uint32_t kOsLsrOwnLock = bit(3);
constexpr std::uint32_t kOsLsrCpuLock = bit(4);

constexpr std::uint32_t kPdCr = 0x310;
constexpr std::uint32_t kPdSr = 0x314;
constexpr std::uint32_t kPdSrPower = bit(0);

// These are 64 bits wide.
constexpr std::uint32_t kAddressComparators = 16;  // at most
constexpr std::uint32_t kComparatorBytes = 8;
constexpr std::uint32_t kAcVr0 = 0x400;
constexpr std::uint32_t kAcAtr0 = 0x480;
constexpr std::uint32_t kAcAtrContextId = bit(2);  // that comparator must match too
constexpr std::uint32_t kAcAtrVmid = bit(3);
constexpr Field kAcAtrContext{6, 4};      // which of them
constexpr Field kAcAtrExLevelNs{14, 12};  // bit n excludes ELn

constexpr std::uint32_t kCidCVr0 = 0x600;  // eight of them, and then the eight of the VMID
constexpr std::uint32_t kVmidCVr0 = 0x640;

constexpr std::uint32_t kCidCCtlr0 = 0x680;
constexpr std::uint32_t kCidCCtlr1 = 0x684;
constexpr std::uint32_t kVmidCCtlr0 = 0x688;
constexpr std::uint32_t kVmidCCtlr1 = 0x68c;

}  // namespace auxrig::board::trc
