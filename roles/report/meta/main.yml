---
galaxy_info:
  author: Berth contributors
  description: Draw a site, before and after a plan, as one HTML page
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
dependencies:
  - role: berth.placement.common
