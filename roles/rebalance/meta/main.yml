---
galaxy_info:
  author: Berth contributors
  description: Move VMs to even out load, repair rules or empty hosts
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
dependencies:
  - role: berth.placement.common
