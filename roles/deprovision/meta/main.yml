---
galaxy_info:
  author: Berth contributors
  description: Delete VMs that Berth made or adopted
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
dependencies:
  - role: berth.placement.common
