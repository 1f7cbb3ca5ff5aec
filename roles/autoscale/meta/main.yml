---
galaxy_info:
  author: Berth contributors
  description: Resize VMs within their bounds, to suit what they use
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
dependencies:
  - role: berth.placement.common
