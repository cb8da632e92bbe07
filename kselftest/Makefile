# SPDX-License-Identifier: GPL-2.0-or-later
#
# Copy this folder to tools/testing/selftests/auxrig. AUXRIG_BUNDLE names the auxrig-arm64.tar.gz
# to install with it. Without one, the test uses an auxrig on the board's path, or skips.

TEST_PROGS := auxrig.sh
TEST_GEN_FILES := $(if $(AUXRIG_BUNDLE),bundle)
EXTRA_CLEAN = $(OUTPUT)/bundle

include ../lib.mk

$(OUTPUT)/bundle: $(AUXRIG_BUNDLE)
	$(RM) -r $@ $@.partial
	mkdir -p $@.partial
	tar -xzf $< -C $@.partial --strip-components=1
	mv $@.partial $@
	touch $@
