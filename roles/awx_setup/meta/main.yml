---
galaxy_info:
  author: Berth contributors
  description: Set up AWX to run Berth
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
dependencies: []
