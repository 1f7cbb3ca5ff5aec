---
galaxy_info:
  author: Berth contributors
  description: Drain, maintain and restore hosts, one wave at a time
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
dependencies:
  - role: berth.placement.common
