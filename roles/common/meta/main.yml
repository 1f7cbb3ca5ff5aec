---
galaxy_info:
  author: Berth contributors
  description: Defaults and task files that Berth's other roles share
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
