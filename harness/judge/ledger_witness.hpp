// The BPF ledger's account of a run, set against its captures.
#pragma once

#include "capture/capture.hpp"
#include "judge/result.hpp"
#include "ledger/book.hpp"
#include "runfolder/folder.hpp"

namespace auxrig::judge {

// Adds its findings, and its name to the witnesses; or a note of why it did not run. It covers
// every session of the case, and is heard after the other witnesses. Throws BadInput.
void hear_ledger(const runfolder::Folder& folder, const runfolder::Case& planned, Result& result);

// Accounts for each byte of the capture's own events. The book may know of others.
Findings balance(const ledger::Book& book, const capture::Capture& capture);

}  // namespace auxrig::judge
