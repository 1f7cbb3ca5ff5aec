---
galaxy_info:
  author: Berth contributors
  description: Show what is out of service, unfinished or left over
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
dependencies:
  - role: berth.placement.common
