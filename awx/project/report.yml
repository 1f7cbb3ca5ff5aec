---
- name: Begin the job
  ansible.builtin.import_playbook: berth.placement.awx_job

- name: Draw the site
  ansible.builtin.import_playbook: berth.placement.report
