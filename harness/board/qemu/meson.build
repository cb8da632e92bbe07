# Copy this folder to hw/auxrig in QEMU's source, and append subdir('auxrig') to hw/meson.build.
# QEMU must be configured with --enable-plugins. No other file of QEMU changes.
specific_ss.add(when: 'CONFIG_ARM_VIRT',
                if_true: [files('bridge.c', 'execution.c', 'pci.c', 'registers.c'),
                          declare_dependency(link_args: '-Wl,--wrap=arm_handle_psci_call')])

# QEMU's own root port, where its configuration has left that out.
auxrig_pci_bridges = meson.project_source_root() / 'hw/pci-bridge'
system_ss.add(when: 'CONFIG_PCIE_PORT',
              if_false: files(auxrig_pci_bridges / 'gen_pcie_root_port.c',
                              auxrig_pci_bridges / 'pcie_root_port.c'))
