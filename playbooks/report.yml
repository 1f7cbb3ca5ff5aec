---
- name: Draw the site
  hosts: localhost
  gather_facts: false
  roles:
    - berth.placement.report
