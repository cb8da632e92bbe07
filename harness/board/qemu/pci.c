/*
 * -device auxrig-pci: a PCI Express function with the IDs that it is given. With `registers`, it
 * also has one MSI, and a BAR whose accesses reach the models as if made from that address up.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

/* The order of these headers matters. */
/* clang-format off */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "hw/pci/msi.h"
#include "hw/pci/pci_device.h"
#include "hw/qdev-properties.h"
#include "migration/vmstate.h"
#include "bridge.h"
/* clang-format on */

#define TYPE_AUXRIG_PCI "auxrig-pci"
OBJECT_DECLARE_SIMPLE_TYPE(AuxrigPci, AUXRIG_PCI)

struct AuxrigPci {
  PCIDevice parent;
  uint16_t vendor;
  uint16_t device;
  uint16_t class;
  uint8_t bar;
  uint32_t bar_size;
  uint64_t registers;
};

static GSList* interrupters;

void auxrig_send_msi(uint64_t registers) {
  for (GSList* item = interrupters; item; item = item->next) {
    AuxrigPci* function = item->data;

    if (function->registers == registers && msi_enabled(&function->parent)) {
      msi_notify(&function->parent, 0);
    }
  }
}

static void realize(PCIDevice* device, Error** errp) {
  enum { ANYWHERE = 0, VECTORS = 1 };
  AuxrigPci* function = AUXRIG_PCI(device);

  pci_config_set_vendor_id(device->config, function->vendor);
  pci_config_set_device_id(device->config, function->device);
  pci_config_set_class(device->config, function->class);
  if (pcie_endpoint_cap_init(device, ANYWHERE) < 0) {
    error_setg(errp, "it must be on a PCI Express bus");
    return;
  }
  if (!function->registers) {
    return;
  }
  if (!auxrig_model || function->bar >= PCI_ROM_SLOT || !is_power_of_2(function->bar_size)) {
    error_setg(errp, "registers need an auxrig-board, a BAR from 0 to 5, and a power of 2 as size");
    return;
  }
  if (msi_init(device, ANYWHERE, VECTORS, true, false, errp) < 0) {
    return;
  }
  pci_register_bar(device, function->bar, PCI_BASE_ADDRESS_SPACE_MEMORY,
                   auxrig_new_registers(OBJECT(device), function->registers, function->bar_size));
  interrupters = g_slist_prepend(interrupters, function);
}

static void class_init(ObjectClass* class, void* data) {
  static const Property properties[] = {
      DEFINE_PROP_UINT16("vendor", AuxrigPci, vendor, 0),
      DEFINE_PROP_UINT16("device", AuxrigPci, device, 0),
      DEFINE_PROP_UINT16("class", AuxrigPci, class, PCI_CLASS_OTHERS << 8),
      DEFINE_PROP_UINT8("bar", AuxrigPci, bar, 0),
      DEFINE_PROP_UINT32("bar-size", AuxrigPci, bar_size, 0),
      DEFINE_PROP_UINT64("registers", AuxrigPci, registers, 0),
  };
  static const VMStateField fields[] = {VMSTATE_PCI_DEVICE(parent, AuxrigPci),
                                        VMSTATE_END_OF_LIST()};
  static const VMStateDescription state = {
      .name = TYPE_AUXRIG_PCI, .version_id = 1, .fields = fields};
  DeviceClass* device = DEVICE_CLASS(class);

  device->desc = "A PCI function of an auxrig-board";
  device->vmsd = &state;
  device->hotpluggable = false;
  device_class_set_props(device, properties);
  PCI_DEVICE_CLASS(class)->realize = realize;
}

static const TypeInfo types[] = {{
    .name = TYPE_AUXRIG_PCI,
    .parent = TYPE_PCI_DEVICE,
    .instance_size = sizeof(AuxrigPci),
    .class_init = class_init,
    .interfaces = (InterfaceInfo[]){{INTERFACE_PCIE_DEVICE}, {}},
}};
DEFINE_TYPES(types)
