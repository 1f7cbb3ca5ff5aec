---
- name: Begin the job
  ansible.builtin.import_playbook: berth.placement.awx_job

- name: Check the site
  ansible.builtin.import_playbook: berth.placement.check_site
