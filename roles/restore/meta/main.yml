---
galaxy_info:
  author: Berth contributors
  description: Put drained hosts back in service, and return their VMs
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
dependencies:
  - role: berth.placement.common
