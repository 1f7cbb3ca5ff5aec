---
galaxy_info:
  author: Berth contributors
  description: Tell whether a site and its login are fit for Berth, and what Berth sees
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
dependencies:
  - role: berth.placement.common
