---
galaxy_info:
  author: Berth contributors
  description: Place and create VMs, and add them to the inventory
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
dependencies:
  - role: berth.placement.common
